"""The corpora that training is measured on, each a folder of {train,valid,test}.{zh,en}, and one run on them."""

import argparse
import json
import os
import shutil
import sys
from pathlib import Path

import polars as pl
from built_corpus import DATA, MANUAL, WORK, Timing, real_pairs, timed

from hanying.pipeline.text.languages import DIRECTIONS, LANGUAGES

TATOEBA = DATA / "tatoeba" / "split"
FEW_PAIRS = 5000


def add_data_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--data", type=data_folder, default="tatoeba", help="tatoeba, few, manual, mixed, or a folder of your own"
    )
    parser.add_argument("--lang", choices=DIRECTIONS, default="zh2en")


def data_folder(name: str) -> Path:
    WORK.mkdir(exist_ok=True)
    built = {"few": _first_pairs, "manual": _long_sentences, "mixed": _mixed}
    if name not in built:
        return TATOEBA if name == "tatoeba" else Path(name).resolve()
    folder = WORK / name
    folder.mkdir(exist_ok=True)
    built[name](folder)
    return folder


def _first_pairs(folder: Path) -> None:
    shutil.copytree(TATOEBA, folder, dirs_exist_ok=True, copy_function=shutil.copyfile)
    for language in LANGUAGES:
        file = folder / f"train.{language}"
        file.write_bytes(b"".join(file.read_bytes().splitlines(keepends=True)[:FEW_PAIRS]))


def _long_sentences(folder: Path) -> None:
    """The Python manual's paragraphs of 15 to 60 words."""
    pairs = real_pairs(MANUAL).filter(pl.col("en").str.count_matches(r"\S+").is_between(15, 60))
    pairs = pairs.unique("zh", keep="first", maintain_order=True).sample(fraction=1, shuffle=True, seed=0)
    for split, part in {"valid": pairs[:100], "test": pairs[100:200], "train": pairs[200:]}.items():
        write_split(part, folder, split)


def _mixed(folder: Path) -> None:
    for split, name in {"train": "train", "valid": "valid.tsv", "test": "test.tsv"}.items():
        write_split(real_pairs(f"mixed/{name}").sample(fraction=1, shuffle=True, seed=0), folder, split)


def write_split(pairs: pl.DataFrame, folder: Path, split: str) -> None:
    for language in LANGUAGES:
        (folder / f"{split}.{language}").write_bytes("".join(pairs[language] + "\n").encode())


def run_hanying(store: str, data: Path, *arguments: object, checkout: Path | None = None) -> tuple[Timing, dict]:
    roles = {"--corpus": "train", "--valid": "valid", "--test": "test"}
    sources = [word for flag, split in roles.items() for word in (flag, data / f"{split}.zh")]
    return run_with(store, *arguments, *sources, checkout=checkout)


def run_with(store: str, *arguments: object, checkout: Path | None = None) -> tuple[Timing, dict]:
    """With `checkout`, that version of the code runs."""
    command = [sys.executable, "-m", "hanying", "run", *arguments, "--no-prefect", "--json"]
    timing = timed(
        command, env=os.environ | {"HANYING_ARTIFACTS": store} | ({"PYTHONPATH": str(checkout)} if checkout else {})
    )
    return timing, json.loads(timing.output)
