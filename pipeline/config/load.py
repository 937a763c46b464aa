"""From a recipe or a YAML file, plus the command line's overrides, to a checked Config."""

import re
from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path
from typing import Any, Literal

import yaml
from pydantic import ValidationError

from hanying.pipeline.config import NOT_IN_FILE_NAMES, Config
from hanying.pipeline.config.credentials import public_address, without_secrets
from hanying.pipeline.config.mistakes import explain
from hanying.pipeline.errors import HanyingError, suggest
from hanying.pipeline.text.languages import Direction

RECIPES = Path(str(files("hanying.configs")))


class _UniqueKeyLoader(yaml.SafeLoader):
    """YAML lets a second `train:` block silently replace the first."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        names = [key.value for key, _ in node.value]
        for index, (key, _) in enumerate(node.value):
            if key.value in names[:index]:
                raise yaml.MarkedYAMLError(problem=f"`{key.value}` is given twice", problem_mark=key.start_mark)
        return super().construct_mapping(node, deep)


def recipe_names() -> list[str]:
    return sorted(recipe.stem for recipe in RECIPES.glob("*.yaml"))


def locate_config(config: str) -> Path:
    """The file that CONFIG stands for."""
    if (file := Path(config).expanduser()).is_file():
        return file.absolute()
    if config in recipe_names():
        return RECIPES / f"{config}.yaml"
    raise HanyingError(
        f"{without_secrets(config)} is neither a file nor a shipped recipe. {suggest(config, recipe_names())}"
    )


def load_config(
    config: str | None = None,
    corpus: Sequence[str] = (),
    valid: Sequence[str] = (),
    test: Sequence[str] = (),
    lang: Direction | Literal["both"] | None = None,
    overrides: Sequence[str] = (),
    monolingual: Sequence[str] = (),
) -> Config:
    """The arguments are those of `hanying run`."""
    settings: dict[str, Any] = {}
    if file := None if config is None and corpus else locate_config(config or "starter"):
        settings = _read_file(file)
        if file.parent == RECIPES and any(override.strip().startswith("train.max_") for override in overrides):
            # The user's budget replaces the recipe's, which might otherwise end training first.
            settings["train"] = {key: value for key, value in settings.get("train", {}).items() if key[:4] != "max_"}
    if corpus:
        settings["data"] = {}  # the recipe's validation and test sets go with its corpus
    for role, paths in (("train", corpus), ("valid", valid), ("test", test), ("monolingual", monolingual)):
        if paths:
            settings.setdefault("data", {})[role] = [{"path": path} for path in paths]
    if lang:
        settings |= {"lang": lang, "both_directions": False}
    is_named = "name" in settings or any(override.partition("=")[0].strip() == "name" for override in overrides)
    settings.setdefault("name", name_after(file.name if file else corpus[0]))
    for override in overrides:
        _apply(override, settings)
    checked = _validate(settings, Path.cwd(), "the settings")
    if not checked.data.train:
        raise HanyingError(f"{config} names no corpus. Give one with --corpus PATH, or set data.train.")
    if not is_named:
        own_file = [str(file.resolve())] if file and file.parent != RECIPES else []
        sources = [source.path for source in checked.data.train] if corpus or not own_file else []
        checked._named_after = (*sources, *own_file)
    return checked


def _read_file(file: Path) -> dict[str, Any]:
    """The file's own settings, with its relative paths made absolute."""
    try:
        with file.open("rb") as stream:
            settings = yaml.load(stream, _UniqueKeyLoader) or {}
    except yaml.YAMLError as error:
        advice = "Indent with spaces, and follow each key with an ASCII colon and a space."
        raise HanyingError(f"{file} is not valid YAML in UTF-8: {without_secrets(str(error))}\n{advice}") from error
    if not isinstance(settings, dict):
        raise HanyingError(f"{file} is not a config, which has `key: value` lines. For a corpus, use --corpus.")
    settings = {key: value for key, value in settings.items() if value is not None}  # a heading with nothing under it
    return _validate(settings, file.parent, str(file)).model_dump(mode="json", exclude_unset=True)


def name_after(location: str) -> str:
    stem = re.split(r"[\\/]", public_address(location).rstrip("\\/"))[-1].partition(".")[0]
    return NOT_IN_FILE_NAMES.sub("", stem)[:80] or "model"


def _apply(override: str, settings: dict[str, Any]) -> None:
    key, equals, text = override.partition("=")
    if not equals:
        raise HanyingError(f"--set {without_secrets(override)} needs the form KEY=VALUE, as in train.max_minutes=10.")
    *parents, leaf = key.strip().split(".")
    section: Any = settings
    try:
        for parent in parents:
            section = section[int(parent)] if isinstance(section, list) else section.setdefault(parent, {})
        section[int(leaf) if isinstance(section, list) else leaf] = _parse_value(text.strip())
    except ValueError, LookupError, TypeError, AttributeError, yaml.YAMLError:
        raise HanyingError(
            without_secrets(f"--set {override} does not fit: {'.'.join(parents) or key} cannot take that.")
        ) from None


def _parse_value(text: str) -> Any:
    """Scalars stay text for their field to convert: YAML would make `007` a 7 and `no` a False."""
    if text.lower() in ("null", "none", ""):
        return None
    return yaml.safe_load(text) if text[0] in "[{'\"" else text


def _validate(settings: dict[str, Any], base: Path, origin: str) -> Config:
    try:
        return Config.model_validate(settings, context={"base": base})
    except ValidationError as error:
        raise HanyingError(f"Cannot use {origin}:\n{explain(error)}") from None
