"""BLEU on the mixed corpus, en2zh, with the defaults, in all and for each of its ten held-out sources.

    python benchmarks/mixed.py [--checkout FOLDER] [--minutes 10] [--eole RATE...] [--store FOLDER]

With --checkout, that version of the code runs. Eole gets Hanying's cleaned pairs, vocabularies, shape, batch and time.
"""

import argparse
from itertools import batched
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl
from built_corpus import DATA
from eole_runs import train_eole_like, translate_with_eole
from splits import run_with, write_split

from hanying.pipeline.sources.readers.text import read_lines
from hanying.pipeline.store.pair_files import split_files
from hanying.pipeline.text.scoring import bleu, score

PAIRS_OF_A_SOURCE = 100  # they lie one after another
SETS = ("valid", "test")


def report(label: str, translations: list[str], references: list[str]) -> None:
    whole = score(translations, [references], "zh")
    parts = zip(batched(translations, PAIRS_OF_A_SOURCE), batched(references, PAIRS_OF_A_SOURCE), strict=True)
    by_source = (f"{bleu(list(written), [list(wanted)], 'zh'):.1f}" for written, wanted in parts)
    print(f"{label}: {whole['bleu']:.1f} ± {whole['bleu_interval']:.1f}; by source", *by_source, flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--checkout", type=Path)
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--eole", type=float, nargs="*", default=[], metavar="RATE", help="also train Eole at each")
    parser.add_argument("--store", type=Path, help="keep Hanying's model here, for the next call")
    args = parser.parse_args()
    files = {"--corpus": "train", "--valid": "valid.tsv", "--test": "test.tsv"}
    data = [word for flag, name in files.items() for word in (flag, DATA / "mixed" / name)]
    with TemporaryDirectory() as scratch:
        settings, folder = ["--lang", "en2zh", "--set", f"train.max_minutes={args.minutes}"], Path(scratch)
        store, checkout = (args.store or folder / "store").resolve(), args.checkout and args.checkout.resolve()
        stages = run_with(str(store), *data, *settings, checkout=checkout)[1]["stages"]
        clean, trained, evaluation = (Path(stages[name]["path"]) for name in ("clean", "train", "evaluate"))
        for split in ("train", *SETS):
            pairs = pl.read_parquet(split_files(clean, split))
            write_split(pairs.sample(fraction=1, shuffle=True, seed=0) if split == "train" else pairs, folder, split)
        references = {split: read_lines(folder / f"{split}.zh") for split in SETS}
        print(f"Hanying: {stages['train']['tokens_per_second']:,.0f} tokens a second")
        for split in SETS:
            report(f"Hanying, {split}", read_lines(evaluation / "translations" / f"{split}.txt"), references[split])
        for rate in args.eole:
            timing, model = train_eole_like(f"mixed-{rate}", trained, folder, "en2zh", 60 * args.minutes, rate)
            for split in SETS:
                label = f"Eole at {rate}, {timing.seconds:.0f} s, {split}"
                report(label, translate_with_eole(model, folder / f"{split}.en"), references[split])


if __name__ == "__main__":
    main()
