"""Sources on this machine: a file, a folder, a glob, or a data file of an installed package."""

import glob
import os
from collections.abc import Iterator
from difflib import get_close_matches
from pathlib import Path

from hanying.pipeline.errors import HanyingError
from hanying.pipeline.sources.fetching.located import LocatedFile
from hanying.pipeline.sources.names import FileName, Standing, Wanted, may_hold_pairs
from hanying.pipeline.system.files import digest_files


def local_files(path: Path, wanted: Wanted = may_hold_pairs) -> tuple[LocatedFile, ...]:
    if path.is_file():
        return _located([path], "named")
    if path.is_dir():
        files = list(_files_in(path, wanted))
    elif path.exists():
        raise HanyingError(f"{path} is a pipe or a device. Save what it gives to a file, and name that.")
    elif matches := _matches(path):
        files = [file for match in matches for file in (_files_in(match, wanted) if match.is_dir() else [match])]
        files = [file for file in files if wanted(file.name) or file.suffix == path.suffix != ""]
    else:
        near = get_close_matches(path.name, [file.name for file in path.parent.glob("*")], n=1)
        raise HanyingError(f"No file matches {path}." + (f" Did you mean {near[0]}?" if near else ""))
    if not files:
        raise HanyingError(f"{path} holds no file of a format that Hanying reads, such as .tsv, .json or .zh and .en.")
    return _located(sorted(set(files), key=Path.as_posix), "found")


def partners_beside(files: tuple[LocatedFile, ...], given: list[LocatedFile]) -> tuple[LocatedFile, ...]:
    """`train.en`, when `train.zh` is given without it."""
    name = FileName(files[0].name)
    if files[0].standing != "named" or not name.language or not name.may_be_one_language:
        return ()
    if len(given) == 2 and {FileName(file.name).language for file in given if file.standing == "named"} == {"zh", "en"}:
        return ()

    def is_partner(other: str) -> bool:
        partner = FileName(other)
        is_alike = partner.format == name.format or {partner.format, name.format} <= {None, "seg"}
        return is_alike and partner.stem == name.stem and partner.language not in (None, name.language)

    if any(is_partner(file.name) for file in given):
        return ()
    beside = sorted(file for file in files[0].path.parent.iterdir() if may_hold_pairs(file.name))
    beside = [file for file in beside if is_partner(_name(file)) and file.is_file()]
    packed_alike = [file for file in beside if FileName(file.name).suffixes == name.suffixes]
    return _located(packed_alike or beside, "partner")


def packaged_file(address: str) -> Path:
    """The file behind package://DISTRIBUTION/FILE. None of the package's code is imported."""
    from importlib.metadata import PackageNotFoundError, distribution

    name, _, file = address.partition("://")[2].partition("/")
    if not name or not file:
        raise HanyingError(f"{address} needs the form package://DISTRIBUTION/FILE.")
    try:
        return Path(str(distribution(name).locate_file(file)))
    except PackageNotFoundError:
        raise HanyingError(f"{address} needs a package that is not installed: pip install {name}") from None


def _matches(pattern: Path) -> list[Path]:
    root = next(folder for folder in pattern.parents if folder.is_dir())  # whose own brackets are no wildcards
    names = glob.glob(str(pattern.relative_to(root)), root_dir=root, recursive=True)  # noqa: PTH207
    return [root / name for name in names]


def _files_in(folder: Path, wanted: Wanted) -> Iterator[Path]:
    for parent, folders, names in os.walk(folder):
        # A store inside the folder holds copies of the corpus, and hidden folders can be huge.
        folders[:] = [name for name in folders if name[0] != "." and not Path(parent, name, "locks").is_dir()]
        files = (Path(parent, name) for name in names)
        yield from (file for file in files if wanted(file.relative_to(folder).as_posix()) and file.is_file())


def _located(paths: list[Path], standing: Standing) -> tuple[LocatedFile, ...]:
    digests = digest_files(paths)
    return tuple(LocatedFile(path, _name(path), sha, standing) for path, sha in zip(paths, digests, strict=True))


def _name(path: Path) -> str:
    return Path(os.path.normpath(path)).as_posix()
