"""Checkpoints: `step-N/` folders, written whole or not at all, with no pickles and nothing particular to a rank."""

import logging
import shutil
from dataclasses import asdict
from pathlib import Path

from safetensors import SafetensorError
from safetensors.torch import load, save_file
from torch import Tensor

from hanying.pipeline.stages.train.schedule import State
from hanying.pipeline.system.files import digest_file, read_json, rename_durably, write_json

log = logging.getLogger(__name__)

TENSORS = "tensors.safetensors"
STATE = "state.json"
KEPT = 2


def _newest_first(folder: Path) -> list[Path]:
    return sorted(folder.glob("step-*"), key=lambda path: int(path.name.removeprefix("step-")), reverse=True)


def save_checkpoint(folder: Path, state: State, tensors: dict[str, Tensor]) -> None:
    final, draft = folder / f"step-{state.step}", folder / "draft"
    if final.exists():
        return
    shutil.rmtree(draft, ignore_errors=True)
    draft.mkdir(parents=True)
    try:
        save_file({name: tensor.detach().cpu() for name, tensor in tensors.items()}, draft / TENSORS)
        write_json(draft / STATE, {"state": asdict(state), "sha256": digest_file(draft / TENSORS)})
        rename_durably(draft, final)
    except SafetensorError as error:
        raise OSError(f"cannot write {final}: {error}") from error
    finally:
        shutil.rmtree(draft, ignore_errors=True)
    for old in _newest_first(folder)[KEPT:]:
        shutil.rmtree(old)


def newest_sound_checkpoint(folder: Path) -> str | None:
    """Its name. Damaged newer ones are removed, so that training can write those steps again."""
    for checkpoint in _newest_first(folder):
        try:
            if read_json(checkpoint / STATE)["sha256"] == digest_file(checkpoint / TENSORS):
                return checkpoint.name
        except FileNotFoundError, ValueError, KeyError:
            pass
        log.warning("train: checkpoint %s is damaged; going back to the one before", checkpoint.name)
        shutil.rmtree(checkpoint)
    return None


def load_checkpoint(checkpoint: Path) -> tuple[State, dict[str, Tensor]]:
    return State(**read_json(checkpoint / STATE)["state"]), load((checkpoint / TENSORS).read_bytes())
