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
    parser.add_argument("--data", type=_folder, default="tatoeba", help="tatoeba, few, manual, or a folder of your own")
    parser.add_argument("--lang", choices=DIRECTIONS, default="zh2en")


def _folder(name: str) -> Path:
    WORK.mkdir(exist_ok=True)
    built = {"few": _first_pairs, "manual": _long_sentences}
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
        for language in LANGUAGES:
            (folder / f"{split}.{language}").write_bytes("".join(part[language] + "\n").encode())


def run_hanying(store: str, data: Path, *arguments: object) -> tuple[Timing, dict]:
    roles = {"--corpus": "train", "--valid": "valid", "--test": "test"}
    sources = [word for flag, split in roles.items() for word in (flag, data / f"{split}.zh")]
    command = [sys.executable, "-m", "hanying", "run", *arguments, *sources, "--no-prefect", "--json"]
    timing = timed(command, env=os.environ | {"HANYING_ARTIFACTS": store})
    return timing, json.loads(timing.output)
