"""A job is one stage with its settings and inputs: enough to know its key, find its result, or build it."""

import shutil
import time
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from operator import attrgetter
from pkgutil import resolve_name
from typing import Any

from hanying.pipeline.config import Config
from hanying.pipeline.config.section import key_settings
from hanying.pipeline.errors import writing_to
from hanying.pipeline.graph.declaration import Stage
from hanying.pipeline.store import Artifact, Store
from hanying.pipeline.store.artifact import Figures
from hanying.pipeline.store.folders import RESUMED
from hanying.pipeline.system.files import digest_value
from hanying.pipeline.system.progress import format_duration


@dataclass(frozen=True)
class Outcome:
    artifact: Artifact
    cached: bool
    seconds: float

    @property
    def status(self) -> str:
        return "cached" if self.cached else f"built in {format_duration(self.seconds)}"

    def __str__(self) -> str:
        return f"{self.artifact.stage}: {self.artifact.id}, {self.status}"


@dataclass(frozen=True)
class Job:
    stage: Stage
    config: Config
    store: Store
    inputs: Mapping[str, Artifact]  # by slot
    offline: bool = False  # take remote sources as they were last fetched

    @cached_property
    def sections(self) -> dict[str, Any]:
        sections = {name: attrgetter(name)(self.config) for name in self.stage.sections}
        if sections.keys() & {"data", "data.monolingual"}:  # sources count by what they hold now, not by their address
            from hanying.pipeline.sources.fetching.fetch import fetch_sources, fetch_texts

            for name, fetch in (("data", fetch_sources), ("data.monolingual", fetch_texts)):
                if name in sections:
                    sections[name] = fetch(sections[name], self.store, self.offline)
        return sections

    @cached_property
    def settings(self) -> dict[str, Any]:
        return {key: value for name, item in self.sections.items() for key, value in key_settings(item, name).items()}

    @cached_property
    def reads(self) -> dict[str, str]:
        return {
            f"{name}/{part}".removesuffix("/."): artifact.digest(part)
            for name, artifact in self.inputs.items()
            for part in self.stage.slots[name].parts
        }

    @cached_property
    def key(self) -> str:
        return digest_value([self.stage.name, self.stage.revision, self.settings, self.reads])

    def current(self) -> Artifact | None:
        return self.store.current(self.stage.name, self.key)

    def check_inputs(self) -> None:
        for name, artifact in self.inputs.items():
            artifact.check(*self.stage.slots[name].parts)

    def run(self, force: bool = False) -> Outcome:
        """Reuse the current version, or build one. `force` adds an attempt."""
        started = time.monotonic()
        known = self.current()
        if known and not force:
            artifact, cached = known, True
        elif self.stage.launcher:
            artifact, cached = resolve_name(self.stage.launcher)(self, known)
        else:
            artifact, cached = self._build(known)
        return Outcome(artifact, cached, time.monotonic() - started)

    def _build(self, known: Artifact | None) -> tuple[Artifact, bool]:
        with writing_to(self.store.root / self.stage.name), self.store.building(self.stage.name, self.key):
            if (current := self.current()) and current != known:
                return current, True
            self.check_inputs()
            out = self.store.partial(self.stage.name, self.key)
            if not (resumes := self.stage.name in RESUMED):
                shutil.rmtree(out, ignore_errors=True)
            out.mkdir(parents=True, exist_ok=True)
            started = time.monotonic()
            try:
                return self.publish(self.call(), time.monotonic() - started), False
            finally:
                if not resumes:
                    shutil.rmtree(out, ignore_errors=True)

    def call(self, **extras: Any) -> Figures:
        """Run the stage's function into the key's partial folder."""
        inputs = [self.inputs.get(name) for name, slot in self.stage.slots.items() if slot.parts]
        out = self.store.partial(self.stage.name, self.key)
        # Named, not imported, so that a cached stage loads none of its libraries.
        function = resolve_name(f"hanying.pipeline.stages.{self.stage.name}.stage:{self.stage.name}")
        return function(*self.sections.values(), *inputs, out, **extras)

    def publish(self, figures: Figures, seconds: float) -> Artifact:
        return self.store.publish(
            self.stage.name,
            self.key,
            name=self.config.name,
            seconds=round(seconds, 3),
            revision=self.stage.revision,
            settings=self.settings,
            reads=self.reads,
            inputs={
                name: one.id if name == one.stage else f"{one.stage}/{one.id}" for name, one in self.inputs.items()
            },
            figures=figures,
        )
