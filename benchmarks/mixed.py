"""BLEU on the mixed corpus, en2zh, with the defaults, in all and for each of its ten held-out sources.

    python benchmarks/mixed.py [--checkout FOLDER] [--minutes 10]

With FOLDER, that version of the code runs.
"""

import argparse
from itertools import batched
from pathlib import Path
from tempfile import TemporaryDirectory

from built_corpus import DATA
from splits import run_with

from hanying.pipeline.system.files import read_json_lines
from hanying.pipeline.text.scoring import bleu

PAIRS_OF_A_SOURCE = 100  # they lie one after another


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--checkout", type=Path)
    parser.add_argument("--minutes", type=float, default=10)
    args = parser.parse_args()
    files = {"--corpus": "train", "--valid": "valid.tsv", "--test": "test.tsv"}
    data = [word for flag, name in files.items() for word in (flag, DATA / "mixed" / name)]
    with TemporaryDirectory() as store:
        settings = ["--lang", "en2zh", "--set", f"train.max_minutes={args.minutes}"]
        _, result = run_with(store, *data, *settings, checkout=args.checkout and args.checkout.resolve())
        print(f"{result['stages']['train']['tokens_per_second']:,.0f} tokens a second")
        for name, score in result["scores"].items():
            rows = read_json_lines(Path(result["stages"]["evaluate"]["path"], "translations", f"{name}.jsonl"))
            parts = (
                bleu([row["translation"] for row in part], [[row["references"][0] for row in part]], "zh")
                for part in batched(rows, PAIRS_OF_A_SOURCE)
            )
            print(
                f"{name}: {score['bleu']:.1f} ± {score['bleu_interval']:.1f}; by source",
                *(f"{one:.1f}" for one in parts),
            )


if __name__ == "__main__":
    main()
