"""What becomes of each pair, decided for the whole corpus at once from hashes alone: 25 bytes a pair.

The ledger has a row for each pair read, in reading order: `zh_key`, `en_key`, `pair_key` and `reason`.
"""

from dataclasses import dataclass

import polars as pl

from hanying.pipeline.config.clean import CleanConfig, HoldOutConfig
from hanying.pipeline.stages.clean.overlap import Keys, matches
from hanying.pipeline.text.languages import LANGUAGES

# A sentence's key fixes for good which set it may join, by its lowest bit, and its place in the queue, by the rest.
PARITY = {"test": 0, "valid": 1}
# A tiny corpus gives a larger share, so that neither set is empty.
FEWEST_PAIRS = 5
LARGEST_FRACTION = 0.2
PAIRS_PER_HASH_TABLE = 2_000_000


@dataclass(frozen=True)
class Split:
    reasons: pl.Series  # null where a pair is kept
    rows: dict[str, pl.Series]  # the ledger's rows for "train" and for each set that was held out


def split_corpus(
    ledger: pl.DataFrame, reserved: Keys, barred: Keys, to_hold_out: list[str], learned: pl.Series, config: CleanConfig
) -> Split:
    """`reserved` holds the keys of the validation and test sentences that the user gave.

    For a fine-tuning, `barred` holds those that an ancestor held out, which may be held out again but not trained on,
    and `learned` marks the pairs that one trained on.
    """
    reasons = ledger["reason"]
    usable = reasons.is_null()
    # Another night's corpus may judge a pair otherwise, so a misaligned one keeps its place in the queue.
    queueing = (usable | reasons.eq_missing("misaligned")) & ~learned
    rows = {}
    for name in sorted(to_hold_out, key=PARITY.__getitem__):
        chosen = _lowest_hashes(ledger, queueing, PARITY[name], config.hold_out).filter(pl.col("reason").is_null())
        rows[name] = chosen["row"].filter(~_leaks(chosen, reserved))
        # One that an earlier set displaces stays out of training too, since it may be held out later.
        reserved = {side: pl.concat([reserved[side], chosen[f"{side}_key"]]) for side in LANGUAGES}
    for held_out in rows.values():
        usable = usable.scatter(held_out, False)
    leaks = _leaks(ledger, reserved) | _leaks(ledger, barred)
    reasons = reasons.scatter((usable & leaks).arg_true(), "leak")
    return Split(reasons, {"train": (usable & ~leaks).arg_true(), **rows})


def repeated_rows(keys: pl.Series, usable: pl.Series) -> pl.Series:
    """The usable rows whose key an earlier one has, found a part of the keys at a time to bound the hash table."""
    parts = 1 + len(keys) // PAIRS_PER_HASH_TABLE
    part_of = (keys % parts).cast(pl.UInt16)
    repeated = []
    for part in range(parts):
        rows = (usable & (part_of == part)).arg_true()
        repeated.append(rows.filter(~keys.gather(rows).is_first_distinct()))
    return pl.concat(repeated)


def _lowest_hashes(ledger: pl.DataFrame, usable: pl.Series, parity: int, config: HoldOutConfig) -> pl.DataFrame:
    """One pair for each of the lowest Chinese keys.

    More pairs can only lower the highest key taken, so a sentence that was once trained on is never held out.
    """

    def under(fraction: float) -> pl.Expr:
        return pl.col("zh_key") < pl.lit(int(2 * fraction * 2**64), pl.UInt64)  # half the keys have this parity

    rows = (usable & ledger.select(under(LARGEST_FRACTION) & (pl.col("zh_key") % 2 == parity)).to_series()).arg_true()
    keys = ledger["zh_key"].gather(rows)
    lowest = keys.unique().bottom_k(config.max_pairs)
    rows = rows.filter(keys.is_in(lowest.implode()))
    queue = ledger[rows].with_columns(row=rows).sort("zh_key", pl.col("reason").is_not_null(), "en_key", "row")
    queue = queue.filter(pl.col("zh_key").is_first_distinct())
    return queue.filter(under(config.fraction) | (pl.int_range(pl.len()) < FEWEST_PAIRS))


def _leaks(ledger: pl.DataFrame, reserved: Keys) -> pl.Series:
    return matches(ledger["zh_key"], reserved["zh"]) | matches(ledger["en_key"], reserved["en"])
