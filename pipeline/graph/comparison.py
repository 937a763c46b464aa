"""Two models side by side, in the detail that their page shows."""

from collections import Counter
from pathlib import Path
from typing import Any

import polars as pl

from hanying.pipeline.errors import HanyingError
from hanying.pipeline.graph.diff import settings_between, translations_in, with_relatives
from hanying.pipeline.graph.shared_set import SharedSet
from hanying.pipeline.pages.analysis import Row
from hanying.pipeline.pages.comparison import comparison_page
from hanying.pipeline.store import Artifact, Store
from hanying.pipeline.store.pair_files import read_shard, read_sources, split_files
from hanying.pipeline.text.languages import LANGUAGES, Language, source_and_target
from hanying.pipeline.text.scoring import compare

MOST_EXAMPLES = 10

type Versions = dict[str, Artifact]
type Rows = list[tuple[Row, Row]]


def compare_models(store: Store, first: Artifact, second: Artifact) -> str:
    old, new = with_relatives(store, first), with_relatives(store, second)
    for version, side in ((first, old), (second, new)):
        if "train" not in side:
            raise HanyingError(f"The page compares two models, and {version.id} is a {version.stage} artifact.")
    if (lang := old["train"].manifest.settings["lang"]) != new["train"].manifest.settings["lang"]:
        raise HanyingError(f"{first.id} and {second.id} translate in different directions, so they cannot be compared.")
    source, target = source_and_target(lang)
    sets = _evaluated_by_both(old, new) or _translated_by_both(
        SharedSet(store, [new["train"], old["train"]], lang), old, new
    )
    origins = _origins(old, source) | _origins(new, source)
    return comparison_page(
        old["train"],
        new["train"],
        [row for rows in sets.values() for row in rows],
        scores={name: _scores(rows, origins, target) for name, rows in sets.items()},
        pairs={"came": _only_in(new, old), "went": _only_in(old, new)} if "clean" in old and "clean" in new else None,
        settings=settings_between(old, new),
    )


def _evaluated_by_both(old: Versions, new: Versions) -> dict[str, Rows]:
    sets = {}
    for name in old["evaluate"].manifest.figures["scores"] if "evaluate" in old and "evaluate" in new else ():
        before, after = (translations_in(side["evaluate"], name) for side in (old, new))
        sets[name] = [
            (Row(key[0], before[key], list(key[1])), Row(key[0], after[key], list(key[1])))
            for key in before
            if key in after
        ]
    return {name: rows for name, rows in sets.items() if rows}


def _translated_by_both(shared: SharedSet, old: Versions, new: Versions) -> dict[str, Rows]:
    sides = (
        [
            Row(pair[shared.source], text, [pair[shared.target]])
            for pair, text in zip(shared.pairs, shared.translations(side["train"]), strict=True)
        ]
        for side in (old, new)
    )
    return {"valid": list(zip(*sides, strict=True))} if shared.pairs else {}


def _origins(versions: Versions, language: Language) -> dict[str, str | None]:
    """The source that each held-out sentence came from."""
    files = (
        [file for split in ("valid", "test") for file in split_files(versions["clean"].path, split)]
        if "clean" in versions
        else []
    )
    return {
        text: origin
        for file in files
        for text, origin in zip(read_shard(file)[language], read_sources(file), strict=True)
    }


def _scores(rows: Rows, origins: dict[str, str | None], target: Language) -> dict[str, Any]:
    def paired(part: Rows) -> dict[str, Any]:
        old, new = ([row.translation for row in side] for side in zip(*part, strict=True))
        references = [list(column) for column in zip(*(row.references for row, _ in part), strict=True)]
        return compare(old, new, references, target) | {"sentences": len(part)}

    names = sorted({name for row, _ in rows if (name := origins.get(row.source))})
    parts = {name: [row for row in rows if origins.get(row[0].source) == name] for name in names}
    return paired(rows) | {"by_source": {name: paired(part) for name, part in parts.items() if len(parts) > 1}}


def _training_files(versions: Versions) -> list[Path]:
    corpora = [versions[stage] for stage in ("clean", "synthesise") if stage in versions]
    for corpus in corpora:
        corpus.check("train")
    return [file for corpus in corpora for file in split_files(corpus.path, "train")]


def _only_in(versions: Versions, other: Versions) -> dict[str, Any]:
    """Its training pairs that the other lacks. Only their hashes are in memory at once."""
    theirs = pl.concat(read_shard(file).hash_rows() for file in _training_files(other)).implode()
    by_source, examples = Counter[str](), []
    for file in _training_files(versions):
        pairs = read_shard(file)
        own = pairs.with_columns(read_sources(file).fill_null("")).filter(~pairs.hash_rows().is_in(theirs))
        by_source.update(dict(own["source"].value_counts().iter_rows()))
        examples.append(own.sample(min(len(own), MOST_EXAMPLES), seed=0))
    sample = pl.concat(examples)
    return {
        "count": by_source.total(),
        "by_source": dict(by_source.most_common()),
        "examples": sample.sample(min(len(sample), MOST_EXAMPLES), seed=0).select(*LANGUAGES, "source").to_dicts(),
    }
