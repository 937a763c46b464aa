"""Runs that train in both directions: because both are wanted, or because one back-translates for the other."""

from collections.abc import Callable

from hanying.pipeline.config import Config
from hanying.pipeline.config.section import key_settings
from hanying.pipeline.errors import HanyingError
from hanying.pipeline.sources.fetching.fetch import fetch_texts
from hanying.pipeline.store import Artifact, Store
from hanying.pipeline.store.lineage import own_versions
from hanying.pipeline.store.names import promoted
from hanying.pipeline.system.files import digest_value, read_json, write_json
from hanying.pipeline.text.languages import LANGUAGE_NAMES, Language, opposite, source_and_target

TIME_FOR_REVERSE = 0.3  # of train.max_minutes


def one_for_each_direction(config: Config, store: Store) -> list[Config]:
    """A direction that has no plain text to back-translate comes first, since its model serves the other."""
    if not config.both_directions:
        return [config]
    languages = _languages_of_text(config, store, offline=False) if config.data.monolingual else set()
    configs = []
    for lang in (config.lang, opposite(config.lang)):
        one = config.with_share_of_time(0.5).model_copy(update={"lang": lang, "both_directions": False})
        uses_text = not languages or source_and_target(lang)[1] in languages or config.train.teacher
        configs.append(one if uses_text else _without_text(one))
    return sorted(configs, key=lambda one: bool(one.data.monolingual))


def with_back_translator(
    config: Config, store: Store, clean: Artifact, train: Callable[[Config], Artifact], offline: bool = False
) -> Config:
    """Pins `train.back_translator` if there is text for one. If it has to be trained, that takes part of the time."""
    if not config.data.monolingual or config.train.back_translator:
        return config
    if (target := source_and_target(config.lang)[1]) not in _languages_of_text(config, store, offline):
        if config.train.teacher:
            return config
        raise HanyingError(
            f"The monolingual text has no {LANGUAGE_NAMES[target]}, which is what back-translation needs for "
            f"{config.lang}. Give text in {LANGUAGE_NAMES[target]}, or use this with --lang {opposite(config.lang)}."
        )
    if not (model := _stored_reverse(config, store, clean)):
        model = train(_reverse_of(config))
        config = config.with_share_of_time(1 - TIME_FOR_REVERSE)
    return config.with_training(back_translator=model.path / "model")


def _stored_reverse(config: Config, store: Store, clean: Artifact) -> Artifact | None:
    """The name's own, if it learned from these very pairs. Two that each learned from the other would never settle."""
    model = promoted(store, config.name, opposite(config.lang))
    if not model or not model.is_readable or "train.back_translator" in model.manifest.settings:
        return None
    return model if (own := own_versions(model).get("clean")) and own.digest("train") == clean.digest("train") else None


def _reverse_of(config: Config) -> Config:
    """It is trained from scratch, since a parent or a teacher translates the other way."""
    reverse = _without_text(config).with_training(init_from=None, teacher=None).with_share_of_time(TIME_FOR_REVERSE)
    if config.train.init_from:
        sections = {name: type(getattr(config, name))() for name in ("vocab", "encode", "model")}
        reverse = reverse.model_copy(update=sections)
    return reverse.model_copy(update={"lang": opposite(config.lang)})


def _without_text(config: Config) -> Config:
    data = config.data.model_copy(update={"monolingual": ()})
    return config.model_copy(update={"data": data}).with_training(back_translator=None)


def _languages_of_text(config: Config, store: Store, offline: bool) -> set[Language]:
    """Remembered by content, so that a run with nothing to build reads no text."""
    sources = fetch_texts(config.data.monolingual, store, offline)
    file = store.root / "cache" / "languages" / f"{digest_value(key_settings(sources, ''))[:16]}.json"
    if not file.is_file():
        from hanying.pipeline.stages.synthesise.monolingual import languages_in

        write_json(file, languages_in(sources))
    return set(read_json(file))
