"""`hanying export`: one model, in one format, to a folder of the user's choice."""

import argparse
import logging
import shutil
import tempfile
from pathlib import Path

from hanying.commands.options import add_model_options
from hanying.pipeline.errors import HanyingError
from hanying.pipeline.stages.export.stage import LIBRARIES, export_model
from hanying.pipeline.translate.bundle import CONFIG
from hanying.pipeline.translate.translator import find_model

log = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model_options(parser)
    parser.add_argument("--format", required=True, choices=LIBRARIES)
    parser.add_argument("--int8", action="store_true", help="quantise to 8 bits (CTranslate2 only)")
    parser.add_argument("--out", required=True, type=Path, metavar="DIR", help="a new or empty folder")


def run(args: argparse.Namespace) -> None:
    folder, out = find_model(args.model, args.lang), args.out.expanduser().resolve()
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise HanyingError(f"{out} is in use. Give --out a new or empty folder, or delete that one first.")
    log.info("model: %s", folder)
    out.parent.mkdir(parents=True, exist_ok=True)
    # Nothing reaches `out` until it has passed its check.
    with tempfile.TemporaryDirectory(prefix=".export-", dir=out if out.exists() else out.parent) as draft:
        check = export_model(folder, args.format, args.int8, Path(draft))["check"]
        out.mkdir(exist_ok=True)
        for path in sorted(Path(draft).iterdir(), key=lambda path: path.name == CONFIG):  # which marks it as a model
            shutil.move(path, out)
    log.info("Checked against PyTorch: %d of %d test sentences are identical.", check["identical"], check["sentences"])
    print(out)
