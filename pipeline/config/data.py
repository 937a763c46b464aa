"""Where the corpus comes from, and how it is read."""

from typing import Any

from pydantic import ValidationInfo, field_validator, model_validator

from hanying.pipeline.config.section import Section, base_folder


class Source(Section):
    path: str
    """A file, folder, glob or URL."""

    @model_validator(mode="before")
    @classmethod
    def _from_text(cls, value: Any) -> Any:
        return {"path": value} if isinstance(value, str) else value

    @field_validator("path")
    @classmethod
    def _absolute(cls, path: str, info: ValidationInfo) -> str:
        return path if "://" in path else str(base_folder(info) / path)


class DataConfig(Section):
    train: tuple[Source, ...] = ()
    """The corpus."""
    valid: tuple[Source, ...] = ()
    """Validation data; held out from the corpus if empty."""
    test: tuple[Source, ...] = ()
    """Test sets; held out from the corpus if empty."""
