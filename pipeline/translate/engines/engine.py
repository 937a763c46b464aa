"""An engine turns source ids into target ids. The files in a model's folder decide which one runs it."""

from pathlib import Path
from typing import Protocol

from hanying.model.search import Hypothesis, Search
from hanying.pipeline.errors import HanyingError, needs_libraries, suggest
from hanying.pipeline.translate.bundle import export_format, read_bundle

DEVICES = ("cpu", "cuda")


class Engine(Protocol):
    """Safe to call from several threads at once."""

    name: str
    device: str
    bulk: int  # how many times a CPU's share of text keeps it busy

    def search(self, sources: list[list[int]], search: Search) -> list[list[Hypothesis]]:
        """Each source's translations, best first. A source has no EOS, and leaves room for one."""


def load_engine(folder: Path, bf16: bool = False, device: str | None = None) -> Engine:
    bundle = read_bundle(folder)
    if bf16 and export_format(folder):
        raise HanyingError(f"{folder} is an export, which keeps the precision that it was made with. Leave out bf16.")
    if device not in (None, *DEVICES):
        raise HanyingError(f"{device} is not a device. {suggest(device, DEVICES)}")
    if device == "cuda" and export_format(folder):
        raise HanyingError(f"{folder} is an export, which Hanying runs on the CPU. For a GPU, use the model itself.")
    with needs_libraries(f"Translating with {folder}"):
        match export_format(folder):
            case "onnx":
                from hanying.pipeline.translate.engines.onnx_engine import OnnxEngine

                return OnnxEngine(folder, bundle.shape)
            case "ctranslate2":
                from hanying.pipeline.translate.engines.ctranslate2_engine import CTranslate2Engine

                return CTranslate2Engine(folder, bundle)
            case _:
                from hanying.pipeline.translate.engines.torch_engine import TorchEngine

                return TorchEngine(folder, bf16, device)
