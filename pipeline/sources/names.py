"""What a file's name says: its format, its language, and which other files it belongs with."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePosixPath
from typing import TYPE_CHECKING, Literal

from hanying.pipeline.sources.tags import TAG
from hanying.pipeline.text.languages import Language

if TYPE_CHECKING:
    from hanying.pipeline.config.data import Format

# Named by the user; found in a folder or an archive; or lying beside a named file as its other language.
Standing = Literal["named", "found", "partner"]
Wanted = Callable[[str], bool]  # of a path inside a folder or an archive

FORMATS: dict[str, Format] = {
    ".tsv": "tsv",
    ".tab": "tsv",
    ".csv": "csv",
    ".xlsx": "xlsx",
    ".xlsm": "xlsx",
    ".xlsb": "xlsx",
    ".xls": "xlsx",
    ".ods": "xlsx",
    ".arb": "json",
    ".json": "json",
    ".jsonl": "json",
    ".ndjson": "json",
    ".parquet": "parquet",
    ".arrow": "arrow",
    ".tmx": "tmx",
    ".xliff": "xliff",
    ".xlf": "xliff",
    ".sdlxliff": "xliff",
    ".mqxliff": "xliff",
    ".mxliff": "xliff",
    ".tbx": "tbx",
    ".po": "gettext",
    ".ts": "qt",
    ".srt": "subtitles",
    ".vtt": "subtitles",
    ".ass": "subtitles",
    ".ssa": "subtitles",
    ".sgm": "seg",
    ".sgml": "seg",
}
COMPRESSIONS = (".gz", ".bz2", ".xz", ".zst")
ARCHIVES = (".zip", ".tar", ".tgz", ".tbz2", ".txz", ".tzst")
OTHER_OFFICE_FILES = (".numbers", ".et")  # never passed over in silence, though they cannot be read
DOCUMENTS = (".md", ".markdown", ".html", ".htm", ".xhtml", ".docx")
SUFFIXES = {*FORMATS, *COMPRESSIONS, *ARCHIVES, *OTHER_OFFICE_FILES, ".txt", ".text", ".xml"}

CLUTTER = re.compile(
    r"(^|/)(\.[^./]|__MACOSX/|~\$|node_modules/)"
    rf"|(^|/)_?(read_?me([._-]({TAG.pattern}))*|licen[cs]e|copying)(\.te?xt)?$"
    r"|(^|/)(dataset_(info|infos|dict)|state)\.json$",
    re.IGNORECASE,
)
NOTES = re.compile(
    r"_?(read_?me|licen[cs]e|copying|copyright|notice|change(log|s)|authors|citation|about|requirements|(使用)?说明)([._-]|$)",
    re.IGNORECASE,
)
ANDROID_FOLDER = re.compile(r"(?<![^/])values-([^/]+)$")
SYSTEM_OUTPUT = re.compile(r"[._-]hyp[._-][^/]*$")
SIDE = re.compile(
    r"(?<![a-z])(?:(?P<reference>ref(?:erence)?(?:[._-]?(?:\d+|[a-d])(?![a-z]))?)|src|source|tgt|trg|target)(?![a-z])"
    r"|原文|译文",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class FileName:
    path: str  # with forward slashes

    @cached_property
    def suffixes(self) -> str:
        """The endings that name a format or a packing, as in `.tsv.gz`."""
        name, suffixes = PurePosixPath(self.path.lower()), ""
        while name.suffix in SUFFIXES:
            name, suffixes = name.with_suffix(""), name.suffix + suffixes
        return suffixes

    @property
    def format(self) -> Format | None:
        return next(
            (FORMATS[suffix] for suffix in re.findall(r"\.\w+", self.suffixes)[::-1] if suffix in FORMATS), None
        )

    @property
    def language(self) -> Language | None:
        """By the last tag in the name, or else by the folder's name."""
        folder, base = self._folder_and_base
        tag = self._last_tag(base) or TAG.fullmatch(folder.rpartition("/")[2])
        return tag and ("zh" if tag["zh"] else "en")

    @property
    def sole_language(self) -> Language | None:
        """The same, unless the name has both, as `news.zh-en.json` does."""
        return self.language if len({tag.lastgroup for tag in TAG.finditer(self._folder_and_base[1])}) < 2 else None

    @property
    def may_be_one_language(self) -> bool:
        return self.format in (None, "seg", "json", "subtitles")

    @property
    def is_notes(self) -> bool:
        """Whether, if it has one language and no partner, it is surely no half of a corpus."""
        return bool(NOTES.match(self._folder_and_base[1]))

    @property
    def is_reference(self) -> bool:
        return any(side["reference"] for side in SIDE.finditer(self._folder_and_base[1]))

    @cached_property
    def stem(self) -> str:
        """The path without what tells the files of one corpus apart: the language, `src` and `ref`."""
        folder, base = self._folder_and_base
        if tag := self._last_tag(base):
            base = base[: tag.start()] + re.sub(r"^[._-]?\d$", "", base[tag.end() :])
        base = re.sub(r"([._ -])[._ -]+", r"\1", SIDE.sub("", base)).strip("._ -")
        return "/".join([*(part for part in folder.split("/") if not TAG.fullmatch(part)), base])

    @property
    def title(self) -> str:
        """A short name for reports, fit for a file name."""
        base = self._folder_and_base[1]
        pair_of_tags = len(TAG.findall(base)) == 2 and not SIDE.search(base)
        candidates = [base] if pair_of_tags or self.format not in (None, "seg") else []
        candidates += self.stem.split("/")[::-1]
        cleaned = (re.sub(r"[^\w.+-]+", "-", candidate).strip("._-") for candidate in candidates)
        return next(filter(None, cleaned), "corpus")[:80]

    @cached_property
    def _folder_and_base(self) -> tuple[str, str]:
        folder, _, base = self.path[: len(self.path) - len(self.suffixes)].rpartition("/")
        return ANDROID_FOLDER.sub(_as_plain_folders, folder), base

    @staticmethod
    def _last_tag(base: str) -> re.Match[str] | None:
        return next(reversed(list(TAG.finditer(base))), None)


def _as_plain_folders(android: re.Match[str]) -> str:
    """`values-zh-rCN` as `values/zh-rCN`."""
    locale = android[1].removeprefix("b+").replace("+", "-")
    return f"values/{locale}" if TAG.fullmatch(locale) else android[0]


def may_hold_pairs(relative_path: str) -> bool:
    """Whether a file that was found in a folder or an archive is worth opening."""
    if CLUTTER.search(relative_path) or SYSTEM_OUTPUT.search(relative_path):
        return False
    ending = re.sub(r"[._-]?\d+$", "", relative_path.rpartition("/")[2]).rpartition(".")[2]
    return bool(FileName(relative_path).suffixes or TAG.fullmatch(ending) or SIDE.fullmatch(ending))


def may_hold_text(relative_path: str) -> bool:
    is_document = relative_path.lower().endswith(DOCUMENTS) and not CLUTTER.search(relative_path)
    return is_document or may_hold_pairs(relative_path)
