"""The models that a server answers with, which follow the promotions of one name."""

import logging
import time
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

from hanying.pipeline.store import Artifact, Store
from hanying.pipeline.store.claims import claim_name
from hanying.pipeline.store.names import all_promoted, default_name, promoted
from hanying.pipeline.text.languages import DIRECTIONS, Direction
from hanying.pipeline.translate.locating import model_folder
from hanying.pipeline.translate.translator import find_model
from hanying.server.workers import Workers

log = logging.getLogger(__name__)

SECONDS_BETWEEN_TRIES = 60  # of a model that does not load; each one starts a process


class ServedModels:
    """A name is served in both directions, or only in `lang`. An id or a folder is one model that never changes."""

    def __init__(self, store: Store, model: str | None, lang: Direction | None = None, **options: Any) -> None:
        """`options` are the Translator's."""
        self.store, self.options = store, options
        self._claims: dict[Direction, ExitStack] = {}
        self.directions = (lang,) if lang else DIRECTIONS
        default = default_name(store)
        model = model or (default[0] if default else None)
        folder = model_folder(store, model, lang)
        is_name = any(name == model and a.path == folder.parent for (name, _), a in all_promoted(store).items())
        self.name = model if is_name else None
        first = self._load(folder, lang)
        self.by_direction = {first.bundle.lang: first}
        self._last_problem = ""
        self._next_try: dict[Path, float] = {}
        self.refresh()

    def refresh(self) -> None:
        """Switch to each newly promoted model once it has shown that it works. Until then the old one answers."""
        if self.name is None:
            return
        problems = []
        for direction in self.directions:
            try:
                artifact, current = promoted(self.store, self.name, direction), self.by_direction.get(direction)
                if artifact and (current is None or current.folder != artifact.path / "model"):
                    self._switch_to(artifact.path / "model", direction)
            except Exception as error:  # whatever is wrong with the store, the server goes on
                problems.append(f"The promoted {direction} model is not being served: {error}")
        if (problem := " ".join(problems)) and problem != self._last_problem:
            log.warning("%s", problem)
        self._last_problem = problem

    def _switch_to(self, folder: Path, direction: Direction) -> None:
        if time.monotonic() >= self._next_try.get(folder, 0):
            self._next_try[folder] = time.monotonic() + SECONDS_BETWEEN_TRIES
            self.by_direction = {**self.by_direction, direction: self._load(folder, direction)}
            del self._next_try[folder]

    def _load(self, folder: Path, lang: Direction | None) -> Workers:
        """The model is kept from gc until another takes its place."""
        with ExitStack() as claim:
            if version := Artifact.around(folder):
                with suppress(OSError):  # a store that is mounted read-only
                    claim.enter_context(claim_name(Store(version.path.parents[1]), None, None)).use(version)
            model = Workers(find_model(folder, lang), self.options)
            self._claims.get(model.bundle.lang, ExitStack()).close()
            self._claims[model.bundle.lang] = claim.pop_all()
        log.info("model: %s (%s)", folder, model.bundle.lang)
        return model


def model_id(model: Workers) -> str:
    """The artifact's id, or the name of a folder outside the store. Clients are told no paths."""
    return model.folder.parent.name if model.folder.name == "model" else model.folder.name
