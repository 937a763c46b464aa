"""From the config's sources to files on this machine with known digests. It runs on every run, so it stays light."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

from hanying.pipeline.config.credentials import public_address
from hanying.pipeline.config.data import ROLES, DataConfig, ReadOptions, Role, Source
from hanying.pipeline.config.section import Section, run_time_only
from hanying.pipeline.errors import HanyingError
from hanying.pipeline.sources.fetching.local import local_files, packaged_file, partners_beside
from hanying.pipeline.sources.fetching.located import Located, LocatedFile
from hanying.pipeline.sources.fetching.splits import paths_within, role_named
from hanying.pipeline.sources.names import FileName, Wanted, may_hold_pairs, may_hold_text
from hanying.pipeline.store import Store
from hanying.pipeline.system.files import digest_value


class FetchedSource(ReadOptions):
    content: str
    """One digest for all of its files."""
    layout: str
    """A digest of what the files' names imply: their formats, languages and roles, and which belong together."""
    titles: str | None = None
    """A digest of the names that it is scored under. A lone training source has none, and can be renamed freely."""
    located: Located = run_time_only(...)


class FetchedData(Section):
    train: tuple[FetchedSource, ...] = ()
    valid: tuple[FetchedSource, ...] = ()
    test: tuple[FetchedSource, ...] = ()


def fetch_sources(data: DataConfig, store: Store, offline: bool = False) -> FetchedData:
    """Every source as it is now; `offline`, as it was last fetched."""
    found = {role: _locate_all(getattr(data, role), role, store, offline) for role in ROLES}
    for role in ROLES[1:]:
        found[role] = found[role] or [
            (source.model_copy(update={"limit": None}), own_split)
            for source, located in found["train"]
            if (own_split := located.held_out.get(role))
        ]
    return FetchedData(
        **{
            role: _describe(_with_partners(sources), role == "test" or len(sources) > 1)
            for role, sources in found.items()
        }
    )


def fetch_texts(sources: tuple[Source, ...], store: Store, offline: bool = False) -> tuple[FetchedSource, ...]:
    """Sources of text alone, which take no partner from beside them."""
    located = [(source, _locate(source, "train", store, offline, may_hold_text)) for source in sources]
    return _describe(located, scored_by_name=True)


def _locate_all(sources: tuple[Source, ...], role: Role, store: Store, offline: bool) -> list[tuple[Source, Located]]:
    """Local files are hashed side by side. Remote ones are fetched in this thread, where Ctrl-C can stop them."""
    with ThreadPoolExecutor(4) as pool:
        local = {one: pool.submit(_locate, one, role, store, offline) for one in sources if not one.scheme}
        return [(one, local[one].result() if one in local else _locate(one, role, store, offline)) for one in sources]


def _locate(source: Source, role: Role, store: Store, offline: bool, wanted: Wanted = may_hold_pairs) -> Located:
    if source.scheme == "hf":
        from hanying.pipeline.sources.fetching.hub import fetch_dataset

        located = fetch_dataset(source, role, store, offline)
    elif source.scheme == "opus":
        from hanying.pipeline.sources.fetching.opus import fetch_opus_corpus

        located = fetch_opus_corpus(source, store, offline)
    elif source.scheme in ("http", "https"):
        from hanying.pipeline.sources.fetching.copies import fetch_url

        file = fetch_url(source.path, store, offline, source.sha256)
        located = Located(FileName(file.name).title, public_address(source.path), (file,))
    else:
        path = packaged_file(source.path) if source.scheme else Path(source.path)
        located = Located(FileName(path.as_posix()).title, source.path, local_files(path, wanted))
    if source.sha256 and source.sha256.lower() != (actual := _digest(located.files)):
        raise HanyingError(f"{located.origin} has the sha256 {actual}, but the config asks for {source.sha256}.")
    return located


def _with_partners(sources: list[tuple[Source, Located]]) -> list[tuple[Source, Located]]:
    given = [file for _, located in sources for file in located.files]
    return [
        (source, found if source.scheme else replace(found, files=found.files + partners_beside(found.files, given)))
        for source, found in sources
    ]


def _describe(sources: list[tuple[Source, Located]], scored_by_name: bool) -> tuple[FetchedSource, ...]:
    stems: dict[str, int] = {}
    described = []
    for source, located in sources:
        names = [(FileName(file.name), file.standing) for file in located.files]
        layout = [
            (name.suffixes, name.language, name.is_reference, stems.setdefault(name.stem, len(stems)), standing)
            for name, standing in names
        ]
        implied = digest_value([*layout, *_held_out_names(located.files)])[:12]
        options = {option: getattr(source, option) for option in ReadOptions.model_fields}
        if scored_by_name:
            options["titles"] = digest_value([located.title, *(name.title for name, _ in names)])[:12]
        content = f"sha256:{_digest(located.files)}"
        described.append(FetchedSource(content=content, layout=implied, located=located, **options))
    return tuple(described)


def _held_out_names(files: tuple[LocatedFile, ...]) -> list[object]:
    """In a folder, a name gives a file its role, and a test set its title."""
    paths = paths_within(files, [file.name for file in files])
    roles = [(number, path, role_named(path)) for number, path in enumerate(paths) if files[number].standing == "found"]
    return [(number, role, role[0] != "train" and FileName(path).title) for number, path, role in roles if role[0]]


def _digest(files: tuple[LocatedFile, ...]) -> str:
    return files[0].sha256 if len(files) == 1 else digest_value([file.sha256 for file in files])
