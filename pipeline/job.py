"""A job is one stage with its settings and inputs: enough to know its key, find its result, or build it."""

import shutil
import time
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pkgutil import resolve_name
from typing import Any

from hanying.pipeline.config import Config
from hanying.pipeline.config.section import key_settings
from hanying.pipeline.files import digest_value
from hanying.pipeline.graph import Stage
from hanying.pipeline.store import Artifact, Store
from hanying.pipeline.store.artifact import Figures


@dataclass(frozen=True)
class Outcome:
    artifact: Artifact
    cached: bool
    seconds: float


@dataclass(frozen=True)
class Job:
    stage: Stage
    config: Config
    store: Store
    inputs: Mapping[str, Artifact]  # by stage name; it may hold more than the stage reads
    offline: bool = False  # take remote sources as they were last fetched

    @cached_property
    def sections(self) -> dict[str, Any]:
        sections = {name: getattr(self.config, name) for name in self.stage.sections}
        if "data" in sections:  # sources count by what they hold now, not by their address
            from hanying.pipeline.download.fetch import fetch_sources

            sections["data"] = fetch_sources(self.config.data, self.store, self.offline)
        return sections

    @cached_property
    def settings(self) -> dict[str, Any]:
        return {key: value for name, item in self.sections.items() for key, value in key_settings(item, name).items()}

    @cached_property
    def reads(self) -> dict[str, str]:
        return {
            f"{stage}/{part}".removesuffix("/."): self.inputs[stage].digest(part)
            for stage, parts in self.stage.reads.items()
            for part in parts
        }

    @cached_property
    def key(self) -> str:
        return digest_value([self.stage.name, self.stage.revision, self.settings, self.reads])

    def current(self) -> Artifact | None:
        return self.store.current(self.stage.name, self.key)

    def run(self, force: bool = False) -> Outcome:
        """Reuse the current version, or build one. `force` adds an attempt."""
        started = time.monotonic()
        known = self.current()
        if known and not force:
            artifact, cached = known, True
        elif self.stage.name == "train":  # its ranks take the lock and publish, so it is only launched from here
            from hanying.pipeline.train.launch import launch_training

            artifact, cached = launch_training(self, known)
        else:
            artifact, cached = self._build(known)
        return Outcome(artifact, cached, time.monotonic() - started)

    def _build(self, known: Artifact | None) -> tuple[Artifact, bool]:
        with self.store.building(self.stage.name, self.key):
            if (current := self.current()) and current != known:
                return current, True
            out = self.store.partial(self.stage.name, self.key)
            shutil.rmtree(out, ignore_errors=True)
            out.mkdir(parents=True)
            started = time.monotonic()
            try:
                return self.publish(self.call(), time.monotonic() - started), False
            finally:
                shutil.rmtree(out, ignore_errors=True)

    def call(self, **extras: Any) -> Figures:
        """Run the stage's function into the key's partial folder."""
        inputs = [self.inputs[stage] for stage in self.stage.reads]
        out = self.store.partial(self.stage.name, self.key)
        return resolve_name(self.stage.function)(*self.sections.values(), *inputs, out, **extras)

    def publish(self, figures: Figures, seconds: float) -> Artifact:
        return self.store.publish(
            self.stage.name,
            self.key,
            name=self.config.name,
            seconds=round(seconds, 3),
            revision=self.stage.revision,
            settings=self.settings,
            reads=self.reads,
            inputs={stage: self.inputs[stage].id for stage in self.stage.reads},
            figures=figures,
        )
