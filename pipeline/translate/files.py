"""Translating files and folders. Nothing is written until all of them are translated."""

import logging
import shutil
import uuid
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import batched
from pathlib import Path
from typing import NamedTuple

from hanying.pipeline.errors import HanyingError
from hanying.pipeline.system.files import files_under, rename_durably
from hanying.pipeline.system.progress import report_progress
from hanying.pipeline.text.languages import Language
from hanying.pipeline.translate.documents.formats import SUFFIXES, check_size, format_of, rewrite
from hanying.pipeline.translate.documents.passages import Passage, Translate, UnsupportedError
from hanying.pipeline.translate.prose.texts import Origin, Translation

log = logging.getLogger(__name__)

CHARACTERS_AT_ONCE = 60_000


class TranslatedPassage(NamedTuple):
    file: str
    place: str
    source: str
    text: str
    origin: Origin
    confidence: float
    flags: list[str]


@dataclass
class Task:
    """One file. Without passages it is copied."""

    path: Path
    out: Path | None
    passages: list[Passage] = field(default_factory=list)


class FileJob:
    """Reads and checks every file at once, so that a mistake is named before any time is spent."""

    def __init__(self, paths: Sequence[Path], out: Path | None, in_place: bool = False) -> None:
        self.tasks: list[Task] = []
        for path, target, is_named in _destinations(paths, out, in_place):
            self.tasks.append(task := Task(path, target))
            if is_named or path.suffix.lower() in SUFFIXES:
                try:
                    task.passages = _passages(path)
                except UnsupportedError as error:
                    if is_named:
                        raise
                    log.info("copied as it is: %s", error)
        self.texts = list(dict.fromkeys(passage.text for task in self.tasks for passage in task.passages))
        self.known: dict[str, Translation] = {}

    def translate(self, assess: Callable[[Sequence[str]], list[Translation]], bulk: int) -> list[TranslatedPassage]:
        texts, done = sorted(self.texts, key=len, reverse=True), 0  # like lengths batch well
        total = sum(map(len, texts))
        for batch in batched(texts, max(1, bulk * CHARACTERS_AT_ONCE * len(texts) // (total + 1))):
            report_progress("Translating", done / total)
            self.known.update(zip(batch, assess(batch), strict=True))
            done += sum(map(len, batch))
        report_progress("Translating", 1)
        return [
            TranslatedPassage(str(task.path), place, text, *self.known[text])
            for task in self.tasks
            for text, place in task.passages
        ]

    def content(self, task: Task, target: Language) -> bytes:
        data, translate = task.path.read_bytes(), Translate(str(task.path), target, self.known)
        translate.saved_as = str(task.out or task.path)
        return rewrite(data, translate) if task.passages else data

    def write(self, target: Language) -> None:
        """Each file is written under another name first."""
        drafts: dict[Path, Path] = {}
        made: list[Path] = []
        try:
            for task in self.tasks:
                if task.out and (task.passages or task.out != task.path):
                    made += [folder for folder in reversed(task.out.parents) if not folder.exists()]
                    task.out.parent.mkdir(parents=True, exist_ok=True)
                    drafts[task.out] = draft = task.out.with_name(f".{uuid.uuid4().hex}.tmp")
                    if task.passages:
                        draft.write_bytes(self.content(task, target))
                    else:
                        shutil.copy(task.path, draft)
                    if task.out.exists():
                        shutil.copymode(task.out, draft)
        except BaseException:
            for draft in drafts.values():
                draft.unlink(missing_ok=True)
            for folder in filter(Path.is_dir, reversed(made)):
                folder.rmdir()
            raise
        for out, draft in drafts.items():
            rename_durably(draft, out)


def trust(translation: Translation | TranslatedPassage) -> tuple[bool, float]:
    """Sorts those first that a person should check first."""
    return not translation.flags, translation.confidence


def _passages(path: Path) -> list[Passage]:
    format_of(str(path))
    check_size(str(path), path.stat().st_size)
    rewrite(path.read_bytes(), translate := Translate(str(path)))
    return translate.passages


def _destinations(paths: Sequence[Path], out: Path | None, in_place: bool) -> list[tuple[Path, Path | None, bool]]:
    """Each file, where it goes, and whether it was named rather than found in a folder."""
    for path in paths:
        if not path.is_dir() and not path.is_file():
            raise HanyingError(f"{path} is not a file or a folder. To translate a text, give it after --src.")
    found = list(_files(paths, out))
    if in_place:
        return [(path, path.resolve() if is_named else path, is_named) for path, _, is_named in found]
    if out is None:
        return [(path, None, is_named) for path, _, is_named in found]
    is_one_file = len(paths) == 1 and paths[0].is_file() and not out.is_dir()
    if (
        is_one_file
        and out.suffix
        and SUFFIXES.get(out.suffix.lower(), format_of(str(paths[0]))) != format_of(str(paths[0]))
    ):
        raise HanyingError(f"A translation keeps its format, so {out} cannot hold that of {paths[0]}.")
    if out.exists() and not out.is_dir() and not (is_one_file and out.is_file()):
        raise HanyingError(f"{out} is in the way: it has to be a {'regular file' if is_one_file else 'folder'}.")
    targets = [(path, out if is_one_file else out / name, is_named) for path, name, is_named in found]
    inputs, taken = {_identity(path) for path, _, _ in found}, dict[Path, Path]()
    for path, target, _ in targets:
        if target.exists() and _identity(target) in inputs:
            raise HanyingError(f"{target} is an input. Give another --out, or --in-place to overwrite it.")
        if taken.setdefault(target, path) != path or target.is_dir():
            raise HanyingError(f"{path} would go to {target}, which is taken. Give it an --out of its own.")
    return list(targets)


def _files(paths: Sequence[Path], out: Path | None) -> Iterator[tuple[Path, str, bool]]:
    for path in paths:
        if path.is_file():
            yield path, path.name, True
            continue
        own_output = out.resolve() if out and path.resolve() in out.resolve().parents else None
        files = {
            name: file
            for name, file in files_under(path).items()
            if "/." not in f"/{name}" and not file.name.startswith("~$") and own_output not in file.resolve().parents
        }
        if not any(file.suffix.lower() in SUFFIXES for file in files.values()):
            raise HanyingError(f"{path} holds no file in a format that Hanying translates.")
        prefix = f"{path.resolve().name}/" if len(paths) > 1 else ""
        yield from ((file, prefix + name, False) for name, file in files.items())


def _identity(path: Path) -> tuple[int, int]:
    """The same for every link to a file."""
    status = path.stat()
    return status.st_dev, status.st_ino
