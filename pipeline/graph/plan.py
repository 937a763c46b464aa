"""What a run would do, and why, without doing it."""

from collections.abc import Mapping
from dataclasses import dataclass

from hanying.pipeline.config import Config
from hanying.pipeline.errors import NotFetchedError
from hanying.pipeline.graph.directions import with_back_translator
from hanying.pipeline.graph.job import Job
from hanying.pipeline.graph.other_models import pinned, referenced_models
from hanying.pipeline.graph.run import stages_to_run
from hanying.pipeline.store import Artifact, Store
from hanying.pipeline.store.lineage import own_versions

MOST_CHANGES_NAMED = 4


@dataclass(frozen=True)
class Step:
    stage: str
    reused: Artifact | None
    reason: str


def plan_run(
    config: Config, store: Store, until: str | None = None, rerun: str | None = None, given: Mapping[str, Artifact] = {}
) -> list[Step]:
    config = pinned(config, store)
    steps = []
    reused = {**given, **referenced_models(config, store)}

    def cached_reverse(reverse: Config) -> Artifact:
        if not (model := trained_before(reverse, store, reused["clean"])):
            raise _UntrainedError(reverse.lang)
        return model

    for stage in (stage for stage in stages_to_run(config, until, rerun) if stage.name not in given):
        try:
            if stage.name == "synthesise" and "clean" in reused:
                config = with_back_translator(config, store, reused["clean"], cached_reverse, offline=True)
                reused |= referenced_models(config, store)
            step = _plan(Job(stage, config, store, stage.fill(reused), offline=True), forced=stage.name == rerun)
        except _UntrainedError as error:
            step = Step(stage.name, None, f"would run, after training a model for {error} to back-translate with")
        except NotFetchedError as error:
            step = Step(stage.name, None, f"would run: {error}")
        if step.reused:
            reused[stage.name] = step.reused
        steps.append(step)
    return steps


def trained_before(config: Config, store: Store, clean: Artifact) -> Artifact | None:
    """The model that this config gives on this data, if the store has it."""
    return plan_run(config, store, "train", given=own_versions(clean))[-1].reused


class _UntrainedError(Exception):
    pass


def _plan(job: Job, forced: bool) -> Step:
    name = job.stage.name
    if forced:
        return Step(name, None, "would run: asked for with --rerun")
    pending = [stage for slot, stage in job.stage.needs(job.config).items() if slot not in job.inputs]
    if not pending and (current := job.current()):
        return Step(name, current, "cached")
    earlier = sorted(job.store.versions(name), key=lambda version: version.manifest.created, reverse=True)
    if not earlier:
        return Step(name, None, "would run: it has never been built")
    nearest = min(earlier, key=lambda version: (version.manifest.name != job.config.name, len(_changes(job, version))))
    if changes := _changes(job, nearest):
        more = f"; and {len(changes) - MOST_CHANGES_NAMED} more" if len(changes) > MOST_CHANGES_NAMED else ""
        return Step(name, None, f"would run: {'; '.join(changes[:MOST_CHANGES_NAMED])}{more} (since {nearest.id})")
    return Step(name, None, f"would run if what it reads from {' or '.join(pending)} changes")


def _changes(job: Job, earlier: Artifact) -> list[str]:
    manifest = earlier.manifest
    changes = describe_changes(manifest.settings, job.settings)
    if manifest.revision != job.stage.revision:
        changes.append("this version of Hanying builds it differently")
    if job.stage.needs(job.config).keys() <= job.inputs.keys():
        changes += [f"{part} changed" for part, digest in job.reads.items() if manifest.reads.get(part) != digest]
    return changes


def describe_changes(old: dict[str, object], new: dict[str, object]) -> list[str]:
    """One phrase for each setting that differs."""
    return [
        f"the content of {name} changed"
        if str(new.get(name)).startswith("sha256:")
        else f"{name} changed from {old.get(name, 'unset')} to {new.get(name, 'unset')}"
        for name in {**old, **new}
        if old.get(name) != new.get(name)
    ]
