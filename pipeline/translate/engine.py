"""An engine turns source ids into target ids. The files in a model's folder decide which one runs it."""

import math
import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from itertools import chain
from pathlib import Path
from typing import Protocol

from hanying.model.search import Hypothesis, Search, batches_by_length, longest_first, source_lengths
from hanying.pipeline.bundle import Bundle, read_bundle
from hanying.pipeline.errors import HanyingError
from hanying.pipeline.store.provenance import usable_cores

ONNX_ENCODER, ONNX_DECODER = "encoder.onnx", "decoder.onnx"
CTRANSLATE2_WEIGHTS = "model.bin"
FEWEST_TOKENS_TO_SHARE = 256
FEWEST_ROWS_TO_SHARE = 32  # for each thread; with fewer, they mostly wait for the interpreter's lock
WIDTH_WORTH_THREADS = 512


class Engine(Protocol):
    """Safe to call from several threads at once."""

    name: str
    device: str

    def search(self, sources: list[list[int]], search: Search) -> list[list[Hypothesis]]:
        """Each source's translations, best first. A source has no EOS, and leaves room for one."""


def export_format(folder: Path) -> str | None:
    """Which kind of export the folder is, or None for a bundle."""
    if (folder / ONNX_ENCODER).exists():
        return "onnx"
    return "ctranslate2" if (folder / CTRANSLATE2_WEIGHTS).exists() else None


def load_engine(folder: Path, bf16: bool = False) -> Engine:
    bundle = read_bundle(folder)
    if bf16 and export_format(folder):
        raise HanyingError(f"{folder} is an export, which keeps the precision that it was made with. Leave out bf16.")
    with needs_libraries(f"Translating with {folder}"):
        match export_format(folder):
            case "onnx":
                from hanying.pipeline.translate.onnx_engine import OnnxEngine

                return OnnxEngine(folder, bundle.shape)
            case "ctranslate2":
                from hanying.pipeline.translate.ctranslate2_engine import CTranslate2Engine

                return CTranslate2Engine(folder, bundle)
            case _:
                from hanying.pipeline.translate.torch_engine import TorchEngine

                return TorchEngine(folder, bf16)


@contextmanager
def needs_libraries(task: str) -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        library = str(error.name).partition(".")[0]
        raise HanyingError(f"{task} needs {library}, which is not installed: pip install {library}") from error


def read_pieces(folder: Path, bundle: Bundle) -> list[list[str]]:
    """The names of the source's ids and of the target's, which CTranslate2 takes in place of ids."""
    source, target = bundle.tokenizers(folder)
    return [source.pieces(), target.pieces()]


def cpu_workers() -> int:
    """How many batches to decode side by side. A step's products are small, so a core each beats sharing one."""
    if (asked := os.environ.get("OMP_NUM_THREADS", "")).isdigit() and int(asked):
        return int(asked)
    return min(8, usable_cores())


def plan_batches(sources: list[list[int]], beam: int, tokens: int, workers: int) -> list[list[int]]:
    """Batches of indices whose beams hold up to about `tokens` source tokens, and that the workers can share evenly."""
    total = sum(lengths := source_lengths(sources))
    count = workers * math.ceil(beam * total / (tokens * workers))
    return batches_by_length(lengths, max(math.ceil(total / max(1, count)), FEWEST_TOKENS_TO_SHARE // beam))


def deal_batches(sources: list[list[int]], beam: int, tokens: int, workers: int) -> list[list[int]]:
    """As `plan_batches`, for a decoder that pads nothing: each round's batches are alike, and so end together."""
    total = sum(lengths := source_lengths(sources))
    hands = max(1, min(workers, beam * len(sources) // FEWEST_ROWS_TO_SHARE))
    rounds: list[list[int]] = [[] for _ in range(math.ceil(beam * total / (tokens * hands)))]
    dealt = 0
    for index, length in longest_first(lengths):
        rounds[dealt * len(rounds) // total].append(index)
        dealt += length
    return [indices[hand::hands] for indices in rounds for hand in range(min(hands, len(indices)))]


def run_batches(
    search: Callable[[list[list[int]]], list[list[Hypothesis]]],
    sources: list[list[int]],
    batches: list[list[int]],
    workers: int,
) -> list[list[Hypothesis]]:
    """Search the batches side by side, and put the results in the order of the sources."""
    side_by_side = _threads(workers, os.getpid()).map if workers > 1 and len(batches) > 1 else map
    found = side_by_side(search, ([sources[index] for index in batch] for batch in batches))
    results = dict(zip(chain(*batches), chain.from_iterable(found), strict=True))
    return [results[index] for index in range(len(sources))]


@cache
def _threads(count: int, process: int) -> ThreadPoolExecutor:
    """Kept, since each thread collects kernels and buffers of its own. A forked `process` inherits no threads."""
    return ThreadPoolExecutor(count, "decode")
