"""Scoring any models of a store on one set that none of them trained on.

Each step is cached by content under `cache/scores/`, so a new night costs only what is new, and no libraries load once
all is known.
"""

import logging
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from hanying.pipeline.errors import HanyingError
from hanying.pipeline.store import Artifact, Store
from hanying.pipeline.store.lineage import built_from, own_versions, training_data
from hanying.pipeline.system.files import digest_value, read_json, read_json_lines, write_json
from hanying.pipeline.text.languages import LANGUAGES, Direction, source_and_target

log = logging.getLogger(__name__)

BEAM = 5
FEWEST_SENTENCES = 5


class SharedSet:
    """The validation set of the first of `models` that has one to share. A test set is never used to choose."""

    def __init__(self, store: Store, models: Sequence[Artifact], lang: Direction) -> None:
        self.store, (self.source, self.target) = store, source_and_target(lang)
        corpora = {one.digest("train"): one for model in models for one in training_data(model) if one}
        owners = {one.digest("valid"): one for model in models if (one := own_versions(model).get("clean"))}
        candidates = (self._unseen(clean, corpora) for clean in owners.values())
        self.pairs = next((pairs for pairs in candidates if len(pairs) >= FEWEST_SENTENCES), [])
        self.digest = digest_value(self.pairs)

    def scores(self, model: Artifact) -> dict[str, Any] | None:
        """None if there is no set, or the model is damaged."""

        def work() -> dict[str, Any]:
            from hanying.pipeline.text.scoring import score

            return score(self.translations(model), [[pair[self.target] for pair in self.pairs]], self.target)

        try:
            return self._cached(["scores", model.digest("model"), self.digest], work) if self.pairs else None
        except HanyingError as error:
            log.warning("%s has no score: %s", model.id, error)
            return None

    def translations(self, model: Artifact) -> list[str]:
        key, sources = ["translations", model.digest("model")], [pair[self.source] for pair in self.pairs]
        known = self._cached(key, lambda: self._evaluated(model))
        if missing := [text for text in dict.fromkeys(sources) if text not in known]:
            from hanying.pipeline.translate.translator import Translator

            log.info("Translating %s sentences with %s", f"{len(missing):,}", model.id)
            translator = Translator(model.path / "model", beam=BEAM).fixed
            known |= zip(missing, translator.translate_batch(text.replace("\n", " ") for text in missing), strict=True)
            self._keep(key, known)
        return [known[text] for text in sources]

    def _evaluated(self, model: Artifact) -> dict[str, str]:
        evaluations = [
            one for one in built_from(self.store, model, "evaluate") if one.manifest.settings["evaluate.beam"] == BEAM
        ]
        files = (one.path / "translations/valid.jsonl" for one in evaluations[-1:])
        return {row["source"]: row["translation"] for file in files if file.is_file() for row in read_json_lines(file)}

    def _unseen(self, clean: Artifact, corpora: dict[str, Artifact]) -> list[dict[str, str]]:
        def read() -> Any:
            from hanying.pipeline.store.pair_files import read_validation

            clean.check("valid")
            return read_validation(clean.path).select(LANGUAGES)

        def seen_in(corpus: Artifact) -> list[int]:
            from hanying.pipeline.stages.clean.overlap import seen_in_training

            return seen_in_training(read(), [corpus], apart_from=clean).arg_true().to_list()

        valid, seen = clean.digest("valid"), set[int]()
        for digest, corpus in corpora.items():
            seen.update(self._cached(["seen", valid, digest], partial(seen_in, corpus)))
        pairs = self._cached(["pairs", valid], lambda: read().to_dicts())
        return [pair for number, pair in enumerate(pairs) if number not in seen]

    def _cached[T](self, key: list[str], work: Callable[[], T]) -> T:
        try:
            return read_json(self._file(key))
        except OSError, ValueError:
            return self._keep(key, work())

    def _keep[T](self, key: list[str], value: T) -> T:
        with suppress(OSError):  # a store that is mounted read-only
            write_json(self._file(key), value)
        return value

    def _file(self, key: list[str]) -> Path:
        return self.store.root / "cache" / "scores" / f"{digest_value(key)[:24]}.json"
