"""Where the corpus comes from, and how it is read."""

import codecs
from pathlib import Path
from typing import Any, Literal

from pydantic import Field, PositiveInt, ValidationInfo, field_validator, model_validator

from hanying.pipeline.config.credentials import public_address, withhold_credentials
from hanying.pipeline.config.section import Section, base_folder
from hanying.pipeline.system.files import digest_value

Role = Literal["train", "valid", "test"]
ROLES: tuple[Role, ...] = ("train", "valid", "test")
ROLE_NAMES = {"train": "training", "valid": "validation", "test": "test"}
SCHEMES = ("http", "https", "hf", "opus", "package")

Format = Literal[
    "lines",
    "alternating",
    "tsv",
    "csv",
    "xlsx",
    "json",
    "parquet",
    "arrow",
    "tmx",
    "tbx",
    "xliff",
    "gettext",
    "qt",
    "android",
    "subtitles",
    "seg",
]


class ReadOptions(Section):
    format: Format | None = None
    """The format, where names and content do not show it. `lines` is an aligned file; `xlsx`, any workbook."""
    zh_column: str | None = None
    """The Chinese column: a name, a number counted from 1, or a TMX or TBX language tag."""
    en_column: str | None = None
    """The English column, in the same way."""
    encoding: str | None = None
    """The text's encoding. UTF-8, UTF-16, GB18030 (with GBK) and Big5 are recognised without it."""
    limit: PositiveInt | None = None
    """Read only the first this many pairs or sentences. A remote source is still fetched whole."""
    name: str | None = Field(None, pattern=r"^\w[\w.+ -]{0,79}$")
    """What reports call this source; by default the stem of its file."""

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, encoding: str | None) -> str | None:
        try:
            "".encode(encoding or "utf-8")  # unlike a look-up, this refuses codecs such as zlib
        except LookupError:
            raise ValueError(f"{encoding} is not a text encoding; try utf-8, utf-16, gb18030 or big5") from None
        return encoding and codecs.lookup(encoding).name


class Source(ReadOptions):
    path: str = Field(min_length=1)
    """A file, folder, glob or URL; `opus://CORPUS`; `hf://OWNER/DATASET[/CONFIG]`; or `package://DISTRIBUTION/FILE`."""
    sha256: str | None = Field(None, pattern=r"^[0-9a-fA-F]{64}$")
    """The checksum that a single file must have."""
    revision: str | None = None
    """A Hub dataset's branch, tag or commit, or an OPUS corpus's version; by default the latest."""
    split: str | None = None
    """The split of a Hub dataset to read; by default the one that is named after the role."""
    weight: float | None = Field(None, ge=0.001, le=1000)
    """How often each of its pairs is trained on in an epoch. By default 1, or more if it is outnumbered."""
    licence: str | None = Field(None, max_length=200)
    """What the model card says about the terms of this source."""

    @property
    def fingerprint(self) -> str:
        """Tells it from other sources without giving its path away."""
        return digest_value(public_address(self.path))[:16]

    @property
    def scheme(self) -> str | None:
        scheme, separator, _ = self.path.partition("://")
        return scheme.lower() if separator else None

    @model_validator(mode="before")
    @classmethod
    def _from_text(cls, value: Any) -> Any:
        return {"path": str(value)} if isinstance(value, str | Path) else value

    @field_validator("path")
    @classmethod
    def _absolute(cls, path: str, info: ValidationInfo) -> str:
        scheme, separator, _ = path.partition("://")
        if not separator:
            return str(base_folder(info) / Path(path).expanduser())
        if scheme.lower() not in SCHEMES:
            raise ValueError(f"{scheme}:// is not one of {', '.join(f'{known}://' for known in SCHEMES)}")
        return withhold_credentials(path) if scheme.lower() in ("http", "https") else path

    @model_validator(mode="after")
    def _options_fit_the_kind(self) -> Source:
        if self.revision and self.scheme not in ("hf", "opus"):
            raise ValueError("revision is for hf:// and opus:// sources")
        if self.split and self.scheme != "hf":
            raise ValueError("split is for hf:// sources")
        return self


class DataConfig(Section):
    train: tuple[Source, ...] = ()
    """The corpus: one source or a list. A source is a path, or a mapping with `path` and options."""
    valid: tuple[Source, ...] = ()
    """Validation data. If empty: a Hub dataset's own validation split, or else pairs held out from the corpus."""
    test: tuple[Source, ...] = ()
    """Test sets, each scored by itself. If empty: a Hub dataset's own test split, or else pairs held out."""
    monolingual: tuple[Source, ...] = ()
    """Text without translations. What is in the target language is back-translated; a teacher translates the rest."""

    @property
    def trained_on(self) -> dict[str, Source]:
        """By place in the config, as in `train.0`."""
        return {f"{role}.{n}": one for role in ("train", "monolingual") for n, one in enumerate(getattr(self, role))}

    @property
    def weights(self) -> dict[str, float] | None:
        """Those that are set, by their source's place."""
        return {place: source.weight for place, source in self.trained_on.items() if source.weight} or None

    @property
    def licences(self) -> dict[str, str] | None:
        return {source.fingerprint: source.licence for source in self.trained_on.values() if source.licence} or None

    @field_validator(*ROLES, "monolingual", mode="before")
    @classmethod
    def _one_or_many(cls, value: Any) -> Any:
        return [value] if isinstance(value, str | Path | dict | Source) else value or ()
