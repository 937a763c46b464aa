"""Validation and test sets that the user gives. They pass through whole, so that scores stay comparable."""

import re
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from hanying.pipeline.stages.clean.overlap import matches, sentence_keys
from hanying.pipeline.store.pair_files import origins_file, read_shard, write_shard
from hanying.pipeline.text.languages import LANGUAGES, Language
from hanying.pipeline.text.normalise import Settings
from hanying.pipeline.text.normalise.script import SCRIPTS, script_of_most

SET_NAMES = {"valid": "validation set", "test": "test set"}


@dataclass(frozen=True)
class SuppliedSet:
    name: str
    role: str
    pairs: pl.DataFrame

    @classmethod
    def read(cls, name: str, role: str, shards: list[Path]) -> SuppliedSet:
        pairs = pl.concat((read_shard(path) for path in shards), how="diagonal")
        return cls(name, role, _without_nulls(pairs.drop("line", "problem")))

    def warnings(self, script: str) -> list[str]:
        found = []
        if script in SCRIPTS and (other := script_of_most(self.pairs["zh"].to_list())) not in (None, script):
            found.append(
                f"The {SET_NAMES[self.role]} {self.name} is in {other} characters, and the model's are {script}. "
                "Chinese input is converted, but references are not, so English-to-Chinese scores will be too low. "
                f"Give a {script} set, or --set clean.normalise.script={other}."
            )
        if blank := len(self.pairs.filter(pl.any_horizontal(pl.col(LANGUAGES).str.strip_chars() == ""))):
            found.append(f"The {SET_NAMES[self.role]} {self.name} has {blank:,} pairs with an empty side; they stay.")
        return found


def reserved_keys(sets: list[SuppliedSet], settings: Settings) -> dict[Language, pl.Series]:
    """The match keys of every sentence that training must not see."""
    none = pl.Series(dtype=pl.UInt64)
    return {
        language: pl.concat([none, *(keys for one in sets for keys in sentence_keys(one.pairs, language, settings))])
        for language in LANGUAGES
    }


def shared_sentences(sets: list[SuppliedSet], settings: Settings) -> list[str]:
    """A warning for each test set that is largely in the validation set."""
    valid, warnings = reserved_keys([one for one in sets if one.role == "valid"], settings), []
    for one in (one for one in sets if one.role == "test"):
        zh, en = (matches(sentence_keys(one.pairs, side, settings)[0], valid[side]) for side in LANGUAGES)
        if (shared := (zh | en).sum()) > len(one.pairs) / 10:
            warnings.append(
                f"{shared:,} of the {len(one.pairs):,} pairs of the test set {one.name} are in the validation set too. "
                "The weights are chosen on those, so its score will be too high. Give two separate sets."
            )
    return warnings


def write_supplied(sets: list[SuppliedSet], out: Path) -> None:
    if valid := [one for one in sets if one.role == "valid"]:
        path = out / "valid" / "supplied.parquet"
        write_shard(_without_nulls(pl.concat((one.pairs for one in valid), how="diagonal")), path)
        write_shard(
            pl.DataFrame({"source": [one.name for one in valid for _ in range(len(one.pairs))]}), origins_file(path)
        )
    for number, one in enumerate(one for one in sets if one.role == "test"):
        stem = re.sub(r"[^\w.-]+", "-", one.name).strip(".-")[:60] or "test"
        write_shard(one.pairs, out / "test" / f"{number:03d}.{stem}.parquet")


def _without_nulls(pairs: pl.DataFrame) -> pl.DataFrame:
    """A missing further reference becomes a copy of the first, which changes no score."""
    return pairs.select(pl.coalesce(name, name.partition(".")[0], pl.lit("")) for name in pairs.columns)
