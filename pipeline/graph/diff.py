"""How two versions differ, in their settings, their data and their scores."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from hanying.pipeline.graph.declaration import STAGES
from hanying.pipeline.store.artifact import Artifact
from hanying.pipeline.store.folders import Store
from hanying.pipeline.store.lineage import built_from, direction_of, own_versions
from hanying.pipeline.system.files import read_json_lines
from hanying.pipeline.text.languages import source_and_target

Changes = dict[str, tuple[Any, Any]]


@dataclass(frozen=True)
class Difference:
    versions: Changes  # ids by stage, for all stages
    settings: Changes
    data: Changes
    scores: dict[str, dict[str, Any]]  # by set: each side's BLEU, and the paired test on the sentences that both have


def diff_versions(store: Store, first: Artifact, second: Artifact) -> Difference:
    old, new = with_relatives(store, first), with_relatives(store, second)
    shared = [stage for stage in STAGES if stage in old and stage in new]
    return Difference(
        versions=_paired(*({stage: side[stage].id for stage in STAGES if stage in side} for side in (old, new))),
        settings=settings_between(old, new),
        data=_between(old, new, _data),
        scores=_scores(old["evaluate"], new["evaluate"]) if "evaluate" in shared else {},
    )


def settings_between(old: dict[str, Artifact], new: dict[str, Artifact], resolved: bool = True) -> Changes:
    """With `resolved`, an `auto` counts as what it came to."""
    return _between(old, new, partial(_settings, resolve=resolved))


def _between(
    old: dict[str, Artifact], new: dict[str, Artifact], facts: Callable[[Artifact], dict[str, Any]]
) -> Changes:
    """Of the stages that both have, and of synthesise, which is a change by being there at all."""
    stages = [
        stage
        for stage in STAGES
        if (stage in old and stage in new) or (stage == "synthesise" and "train" in old.keys() & new.keys())
    ]
    return changed(
        *(
            {key: value for stage in stages if stage in side for key, value in facts(side[stage]).items()}
            for side in (old, new)
        )
    )


def with_relatives(store: Store, artifact: Artifact) -> dict[str, Artifact]:
    """Its lineage, and for a model its latest evaluation."""
    versions = own_versions(artifact)
    if "train" in versions and (evaluations := built_from(store, versions["train"], "evaluate")):
        versions.setdefault("evaluate", evaluations[-1])
    return versions


def _settings(version: Artifact, resolve: bool) -> dict[str, Any]:
    """Download's settings are digests, which `_data` puts more plainly."""
    manifest = version.manifest
    resolved = {name: f"{value} (auto)" for name, value in manifest.figures.get("resolved", {}).items() if resolve}
    return {
        name: resolved.get(name, value)
        if value == "auto"
        else value[:15]
        if str(value).startswith("sha256:")
        else value
        for name, value in manifest.settings.items()
        if not name.endswith((".layout", ".titles", ".sha256"))
        and not (version.stage == "download" and name.endswith(".content"))
    }


def _data(version: Artifact) -> dict[str, Any]:
    figures = version.manifest.figures
    if version.stage == "download":
        return {
            f"{source['role']} source {source['name']}": f"{source['pairs']:,} pairs, sha256 {source['sha256'][:8]}"
            for source in figures["sources"]
        }
    if version.stage == "clean":
        splits = {
            f"{split} split": f"{figures[split]:,} pairs, sha256 {version.digest(split)[:8]}"
            for split in ("train", "valid", "test")
        }
        return splits | {f"rejected as {rule}": count for rule, count in figures["by_rule"].items() if count}
    return {}


def _paired(old: dict[str, Any], new: dict[str, Any]) -> Changes:
    return {name: (old.get(name), new.get(name)) for name in old | new}


def changed(old: dict[str, Any], new: dict[str, Any]) -> Changes:
    return {name: values for name, values in _paired(old, new).items() if values[0] != values[1]}


def _scores(old: Artifact, new: Artifact) -> dict[str, dict[str, Any]]:
    from hanying.pipeline.text.scoring import compare

    lang = direction_of(old) or direction_of(new)
    scores = {}
    for name, sides in _paired(old.manifest.figures["scores"], new.manifest.figures["scores"]).items():
        before, after = translations_in(old, name), translations_in(new, name)
        shared = [row for row in before if row in after]
        comparison = None
        if shared and lang:
            references = [list(column) for column in zip(*(row[1] for row in shared), strict=True)]
            outputs = [before[row] for row in shared], [after[row] for row in shared]
            comparison = compare(*outputs, references, source_and_target(lang)[1])
        scores[name] = {"bleu": [side and side["bleu"] for side in sides], "shared": len(shared), "paired": comparison}
    return scores


def translations_in(evaluation: Artifact, name: str) -> dict[tuple[str, tuple[str, ...]], str]:
    file = evaluation.path / "translations" / f"{name}.jsonl"
    rows = read_json_lines(file) if file.is_file() else []
    return {(row["source"], tuple(row["references"])): row["translation"] for row in rows}
