"""The `misaligned` rule: learn from a sample of the corpus, then judge it shard by shard."""

from dataclasses import dataclass, field
from functools import partial
from itertools import pairwise

import numpy as np
import polars as pl

from hanying.pipeline.config.clean import CleanConfig
from hanying.pipeline.config.workers import WorkersConfig
from hanying.pipeline.errors import HanyingError
from hanying.pipeline.stages.clean.alignment.judge import Judge, Lesson, Pairs, learn
from hanying.pipeline.stages.clean.alignment.slips import bad_stretches, slip_by_lengths
from hanying.pipeline.stages.clean.shards import PAIRS_IN_CACHE, Shard
from hanying.pipeline.store.pair_files import read_shard
from hanying.pipeline.system.executor import map_shards

FEWEST_PAIRS = 100
FEWEST_IN_A_GROUP = 500  # smaller files share their source's estimate
SAMPLE_PAIRS, SAMPLE_BYTES, BLOCK = 50_000, 7_000_000, 50
SENTENCE_BYTES = 20  # in English; shorter texts are terms, whose lengths say little
HOPELESS, FEWEST_TO_REFUSE = 0.75, 300
STRETCH_CHECKED, MOST_NAMED = 500, 5


@dataclass(frozen=True)
class Part:
    """A shard's usable pairs."""

    shard: Shard
    rows: np.ndarray
    groups: np.ndarray

    def pairs(self, chosen: np.ndarray | slice) -> pl.DataFrame:
        return self.shard.normalised_pairs()[self.rows[chosen]]

    def place(self, index: int) -> tuple[str, str, int]:
        """The source, file and line of a pair."""
        return self.shard.origins(pl.Series(self.rows[[index]]), self.pairs(np.array([index]))["line"]).row(0)


@dataclass(frozen=True)
class Verdicts:
    misaligned: pl.Series = field(default_factory=lambda: pl.Series(dtype=pl.UInt32))  # rows of the ledger
    unjudged: int = 0  # kept for lack of evidence
    slips: list[dict[str, object]] = field(default_factory=list)

    def warnings(self) -> list[str]:
        more = [f"{len(self.slips) - MOST_NAMED} more slips are in report.json."] * (len(self.slips) > MOST_NAMED)
        return [*map(_describe_slip, self.slips[:MOST_NAMED]), *more]


def find_misaligned(
    shards: list[Shard], usable: pl.Series, config: CleanConfig, workers: WorkersConfig, processes: bool
) -> Verdicts:
    parts, group_count = _parts(shards, usable.to_numpy())
    total = sum(len(part.rows) for part in parts)
    if total < FEWEST_PAIRS:
        return Verdicts(unjudged=total)
    sample, groups = _sample(parts, group_count)
    lesson = learn(sample, groups, group_count, config)
    # An encoder uses every core, or the GPU, by itself.
    workers = workers.model_copy(update={"count": 1}) if config.semantic.enabled else workers
    judged = map_shards(partial(_judge_part, lesson.judge), parts, workers, "Finding misaligned pairs", processes)
    rows = np.concatenate(
        [part.shard.start + part.rows[wrong] for part, (wrong, _, _) in zip(parts, judged, strict=True)]
    )
    verdicts = Verdicts(
        pl.Series(rows, dtype=pl.UInt32),
        sum(unjudged for _, unjudged, _ in judged),
        _slips(parts, [stretches for _, _, stretches in judged]),
    )
    if len(rows) > total / 2 or _is_hopeless(lesson, sample):
        raise _refusal(parts, [wrong for wrong, _, _ in judged], verdicts)
    return verdicts


def _parts(shards: list[Shard], usable: np.ndarray) -> tuple[list[Part], int]:
    """A group is a file, or all the small files of a source."""
    parts, groups = [], dict[tuple[str, str], int]()
    for shard in shards:
        rows = np.flatnonzero(usable[shard.start : shard.start + shard.size]).astype(np.int32)
        sizes = np.diff([shard.first_row, *shard.file_ends.values()])
        keys = [
            (shard.source, file * bool(size >= FEWEST_IN_A_GROUP))
            for file, size in zip(shard.file_ends, sizes, strict=True)
        ]
        numbers = np.array([groups.setdefault(key, len(groups)) for key in keys], np.uint16)
        parts += [Part(shard, rows, numbers[shard.files_of(rows)])] * bool(len(rows))
    return parts, len(groups)


def _sample(parts: list[Part], group_count: int) -> tuple[pl.DataFrame, np.ndarray]:
    """Evenly spaced blocks of consecutive pairs, with enough of every group to judge that group by itself."""
    sizes = sum((np.bincount(part.groups, minlength=group_count) for part in parts), np.zeros(group_count))
    probes = pl.concat(part.shard.copy_of(part.rows[:: 1 + int(sizes.sum()) // 1000]) for part in parts)
    pair_bytes = probes.select((pl.col("zh").str.len_bytes() + pl.col("en").str.len_bytes()).mean()).item()
    wanted = min(SAMPLE_PAIRS, SAMPLE_BYTES / pair_bytes)
    least = min(2 * FEWEST_IN_A_GROUP, wanted / group_count)
    rates = np.maximum(wanted / sizes.sum(), least / np.maximum(sizes, 1))
    frames, groups, passed = [], [], 0
    for part in parts:
        blocks, rate = (passed + np.arange(len(part.rows))) // BLOCK, rates[part.groups]
        chosen = np.flatnonzero(np.floor((blocks + 1) * rate) > np.floor(blocks * rate))
        frames.append(part.shard.copy_of(part.rows[chosen]))
        groups.append(part.groups[chosen])
        passed += len(part.rows)
    return pl.concat(frames).rechunk(), np.concatenate(groups)


def _judge_part(judge: Judge, part: Part) -> tuple[np.ndarray, int, list[slice]]:
    """The misaligned pairs, the number that could not be judged, and the stretches that have slipped."""
    results = []
    for start in range(0, len(part.rows), PAIRS_IN_CACHE):
        chosen = slice(start, start + PAIRS_IN_CACHE)
        pairs = Pairs(part.pairs(chosen), judge.encoder)
        own, informed = judge.scores(pairs)
        results.append((own, informed, informed & judge.doubts(pairs, own, part.groups[chosen])))
    scores, informed, wrong = map(np.concatenate, zip(*results, strict=True))
    edges = [0, *np.flatnonzero(np.diff(part.shard.files_of(part.rows))) + 1, len(scores)]
    suspects = [
        slice(low + one.start, low + one.stop)
        for low, high in pairwise(edges)
        for one in bad_stretches(scores[low:high])
    ]
    stretches = [one for one in suspects if informed[one].mean() > 0.25 and _has_slipped(judge, part, one, scores)]
    stretches.sort(key=lambda stretch: stretch.start)
    for stretch in stretches:
        wrong[stretch] = True
    return np.flatnonzero(wrong), int((~informed & ~wrong).sum()), stretches


def _has_slipped(judge: Judge, part: Part, stretch: slice, scores: np.ndarray) -> bool:
    """Loose translations score low too, but they beat the sentences around them."""
    start = slice(stretch.start, min(stretch.stop, stretch.start + STRETCH_CHECKED))
    pairs = Pairs(part.pairs(start), judge.encoder)
    return bool((scores[start] > judge.scores(pairs, pairs.nearby())[0]).mean() < 0.67)


def _slips(parts: list[Part], stretches: list[list[slice]]) -> list[dict[str, object]]:
    slips: list[dict] = []
    goes_on = False  # from the end of the last shard
    for part, own in zip(parts, stretches, strict=True):
        for stretch in own:
            (source, file, first), (*_, last) = part.place(stretch.start), part.place(stretch.stop - 1)
            if goes_on and stretch.start < BLOCK and (slips[-1]["source"], slips[-1]["file"]) == (source, file):
                first = slips.pop()["line"]
            slips.append({"source": source, "file": file, "line": first, "last_line": last})
            goes_on = False
        goes_on = bool(own) and own[-1].stop > len(part.rows) - BLOCK
    return slips


def _describe_slip(slip: dict[str, object]) -> str:
    return (
        f"{slip['file']} slips at about line {slip['line']}: from there to line {slip['last_line']}, the two sides do "
        "not belong together, and those pairs are rejected. Look there for a lost or an extra line."
    )


def _is_hopeless(lesson: Lesson, sample: pl.DataFrame) -> bool:
    """With no true pairs there is nothing to learn from. But true sentences would show by their lengths alone."""
    are_sentences = np.median(sample["en"].str.len_bytes()) >= SENTENCE_BYTES
    return bool(are_sentences and len(sample) >= FEWEST_TO_REFUSE and lesson.like_mismatches > HOPELESS)


def _refusal(parts: list[Part], wrong: list[np.ndarray], verdicts: Verdicts) -> HanyingError:
    part, rows = max(zip(parts, wrong, strict=True), key=lambda judged: len(judged[1]))
    rows = rows if len(rows) > len(part.rows) / 2 else np.arange(len(part.rows))
    lines = ["Most pairs of this corpus are misaligned: their two sides do not translate each other. For example:"]
    for index in rows[np.arange(1, 4) * len(rows) // 4].tolist():
        (_, file, line), pair = part.place(index), part.pairs(np.array([index])).row(0, named=True)
        lines.append(f"  {file}, line {line}: {pair['zh'][:40]!r} / {pair['en'][:60]!r}")
    read = read_shard(part.shard.as_read).fill_null("")
    if (row := slip_by_lengths(*(read[side].str.len_bytes().to_numpy() for side in ("zh", "en")))) is not None:
        _, file, line = part.shard.origins(pl.Series([row]), read["line"].gather([row])).row(0)
        lines.append(f"{file} slips at about line {line}. Look there for a lost or an extra line.")
    else:
        lines += verdicts.warnings()
    return HanyingError(
        "\n".join([*lines, "If the pairs are good, turn the rule off: --set 'clean.skip=[misaligned]'."])
    )
