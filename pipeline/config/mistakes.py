"""Pydantic's validation errors as one short line for each setting."""

from collections.abc import Iterator
from typing import Any, get_args

from pydantic import ValidationError
from pydantic.fields import FieldInfo

from hanying.pipeline.config import Config
from hanying.pipeline.config.credentials import without_secrets
from hanying.pipeline.config.section import Section
from hanying.pipeline.errors import NOT_IN_THE_LOCALE, suggest


def all_settings(section: type[Section] = Config, prefix: str = "") -> Iterator[tuple[str, FieldInfo]]:
    """Every dotted name in the schema, sections included."""
    for name, field in section.model_fields.items():
        yield prefix + name, field
        for child in _sections_in(field.annotation):
            yield from all_settings(child, f"{prefix}{name}.")


def _sections_in(annotation: Any) -> Iterator[type[Section]]:
    if arguments := get_args(annotation):
        for argument in arguments:
            yield from _sections_in(argument)
    elif isinstance(annotation, type) and issubclass(annotation, Section):
        yield annotation


def explain(error: ValidationError) -> str:
    known = [name for name, _ in all_settings()]
    problems: dict[str, list[str]] = {}
    for detail in error.errors():
        parts = [part for part in detail["loc"] if isinstance(part, str)]
        name = ".".join(parts)
        if detail["type"] == "extra_forbidden":
            problems[name] = [f"no such setting. {_nearest(name, known)}"]
            continue
        while parts and name not in known:  # a union's error names its branch too
            name = ".".join(parts := parts[:-1])
        message = detail["msg"].removeprefix("Value error, ").removeprefix("Input ")
        if detail["type"] == "string_unicode":
            message = NOT_IN_THE_LOCALE
        if detail["type"] != "value_error" and not isinstance(detail["input"], dict | list):
            name = f"{name} = {detail['input']}"
        problems.setdefault(name or "config", []).append(message)
    return "\n".join(
        f"  {without_secrets(name)}: {without_secrets(', or '.join(messages))}" for name, messages in problems.items()
    )


def _nearest(name: str, known: list[str]) -> str:
    section, _, leaf = name.rpartition(".")
    elsewhere = [other for other in known if other.endswith(f".{leaf}")]
    if elsewhere:
        return f"Did you mean {' or '.join(elsewhere)}?"
    prefix = name.removesuffix(leaf)
    return suggest(leaf, [other.removeprefix(prefix) for other in known if other.rpartition(".")[0] == section], prefix)
