"""The base of every config section, and the rule for what enters an artifact's key."""

from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationInfo

from hanying.pipeline.system.files import digest_path

Auto = Literal["auto"]


class Section(BaseModel):
    """A docstring under a field is its description in the manual and in the Prefect UI."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        coerce_numbers_to_str=True,
        use_attribute_docstrings=True,
        defer_build=True,
    )


def run_time_only(default: Any, **constraints: Any) -> Any:
    """A field that says how or where a stage runs, not what it makes, and so enters no key."""
    return Field(default, json_schema_extra={"run_time_only": True}, **constraints)


def base_folder(info: ValidationInfo) -> Path:
    """What relative paths resolve against: the config file's folder, or the working folder for the command line."""
    return (info.context or {}).get("base", Path.cwd())


def _existing_file(path: Path, info: ValidationInfo) -> Path:
    path = base_folder(info) / path.expanduser()
    if not path.exists():
        raise ValueError(f"{path} does not exist")
    return path


ExistingPath = Annotated[Path, AfterValidator(_existing_file)]


def key_settings(value: Any, name: str) -> dict[str, Any]:
    """Flatten a section to the dotted settings that enter a key. A path enters as the digest of its content."""
    if isinstance(value, Section):
        fields = type(value).model_fields.items()
        parts = {field: getattr(value, field) for field, info in fields if not is_run_time_only(info)}
    elif isinstance(value, list | tuple) and any(isinstance(item, Section | Path) for item in value):
        parts = {str(index): item for index, item in enumerate(value)}
    elif isinstance(value, Path):
        return {name: f"sha256:{digest_path(value)}"}
    else:
        # Unset options stay out, so that a new optional setting leaves old keys as they were.
        return {} if value is None else {name: list(value) if isinstance(value, tuple) else value}
    return {key: item for part, child in parts.items() for key, item in key_settings(child, f"{name}.{part}").items()}


def is_run_time_only(field: Any) -> bool:
    return bool((field.json_schema_extra or {}).get("run_time_only"))
