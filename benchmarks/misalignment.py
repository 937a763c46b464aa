"""How many shifted pairs the clean stage rejects, and how many good ones it loses.

python benchmarks/misalignment.py [--semantic MODEL] [--only split:3000 ...]
"""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl
from built_corpus import MANUAL, WORK, real_pairs, timed_stage

CORPORA = {
    "split": "tatoeba/split/train.zh",
    "manual": MANUAL,
    **{
        name: f"mixed/train/{name}.tsv.xz"
        for name in ("libreoffice-help", "wiki-bios", "blender-ui", "wesnoth", "bible")
    },
}
CASES = [*CORPORA, "split:3000", "wiki-bios:2000"]
SHARE = 0.3


def shifted(pairs: pl.DataFrame, kind: str = "next") -> tuple[pl.DataFrame, np.ndarray]:
    """The pairs with 30% given other English, and which are wrong as a result."""
    random, rows = np.random.default_rng(1), np.arange(len(pairs))
    chosen = (random.random(len(rows)) < SHARE) & (kind != "untouched")
    others = {"next": np.roll(rows, -1), "anywhere": random.permutation(rows), "nearby": rows.copy()}.get(kind, rows)
    if kind == "nearby":  # the chosen pairs pass their English on among themselves
        others[chosen] = np.roll(rows[chosen], -1)
    english = pairs["en"].gather(np.where(chosen, others, rows))
    return pairs.with_columns(english), (english != pairs["en"]).to_numpy()


def write_aligned(pairs: pl.DataFrame, folder: Path) -> list[Path]:
    for column in pairs.select("zh", "en"):
        (folder / f"in.{column.name}").write_text("".join(f"{text}\n" for text in column), encoding="utf-8")
    return [folder / "in.zh", folder / "in.en"]


def rejected_in(store: Path, pairs: int) -> np.ndarray:
    """Duplicates and leaks say nothing about a pair's quality, and do not count."""
    rejected = pl.read_parquet(store / "clean/*/rejected/*.parquet")
    return np.isin(np.arange(1, pairs + 1), rejected.filter(~pl.col("reason").is_in(["duplicate", "leak"]))["line"])


def rejected_lines(pairs: pl.DataFrame, options: list[str]) -> np.ndarray:
    with TemporaryDirectory(dir=WORK) as name:
        timed_stage(write_aligned(pairs, Path(name)), Path(name, "store"), "clean", options)
        return rejected_in(Path(name, "store"), len(pairs))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--semantic", metavar="MODEL", help="add this sentence encoder")
    parser.add_argument("--only", nargs="+", default=CASES, metavar="CORPUS[:PAIRS]")
    parser.add_argument("--kinds", nargs="+", default=["next", "nearby", "anywhere", "untouched"])
    args = parser.parse_args()
    options = ["--set", f"clean.semantic={{enabled: true, model: {args.semantic}}}"] if args.semantic else []
    WORK.mkdir(exist_ok=True)
    print("Caught / good pairs lost\n")
    print(f"| Corpus | Pairs | {' | '.join(args.kinds)} |\n|---|---|{'---|' * len(args.kinds)}")
    for case in args.only:
        name, _, size = case.partition(":")
        pairs = real_pairs(CORPORA[name]).filter(pl.col("zh").str.contains(r"\p{Han}"))[: int(size) if size else None]
        cells = []
        for kind in args.kinds:
            noisy, wrong = shifted(pairs, kind)
            rejected = rejected_lines(noisy, options)
            cells.append(f"{f'{rejected[wrong].mean():.1%} / ' if wrong.any() else ''}{rejected[~wrong].mean():.1%}")
        print(f"| {name} | {len(pairs):,} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
