"""Whether cleaning pays: a short training on the split with 30% of its pairs shifted, and on only its good pairs.

python benchmarks/noisy_training.py [--minutes 2] [--unfiltered]
"""

import argparse
import json
from pathlib import Path
from tempfile import TemporaryDirectory

from built_corpus import DATA, WORK, real_pairs, timed_stage
from misalignment import CORPORA, shifted, write_aligned


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=2)
    parser.add_argument("--unfiltered", action="store_true", help="also train with the rule turned off")
    args = parser.parse_args()
    noisy, wrong = shifted(real_pairs(CORPORA["split"]))
    cases = [("The good 70% alone", noisy.filter(~wrong), []), ("All of it, with the defaults", noisy, [])]
    cases += [("All of it, with the rule off", noisy, ["--set", "clean.skip=[misaligned]"])] * args.unfiltered
    options = [word for role in ("valid", "test") for word in (f"--{role}", str(DATA / f"tatoeba/split/{role}.zh"))]
    options += ["--set", f"train.max_minutes={args.minutes}"]
    WORK.mkdir(exist_ok=True)
    print("| Trained on | Validation BLEU | Test BLEU |\n|---|---|---|")
    for label, pairs, more in cases:
        with TemporaryDirectory(dir=WORK) as name:
            timing, _ = timed_stage(write_aligned(pairs, Path(name)), Path(name, "store"), "evaluate", options + more)
        scores = json.loads(timing.output)["scores"]
        print(f"| {label} | {scores['valid']['bleu']:.1f} | {scores['test']['bleu']:.1f} |", flush=True)


if __name__ == "__main__":
    main()
