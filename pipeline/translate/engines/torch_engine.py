"""Translation with the PyTorch model itself, on the CPU's cores or on the GPUs."""

import copy
from pathlib import Path
from queue import LifoQueue

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel

from hanying.model.decoding import batch_tokens, search_model
from hanying.model.search import Hypothesis, Search, source_lengths
from hanying.model.transformer import Transformer
from hanying.pipeline.system.gpus import torch_devices
from hanying.pipeline.system.hardware import has_fast
from hanying.pipeline.system.threads import torch_threads
from hanying.pipeline.translate.bundle import load_transformer
from hanying.pipeline.translate.engines.batches import WIDTH_WORTH_THREADS, cpu_workers, plan_batches, run_batches

BULK_OF_A_GPU = 16
FEWEST_TOKENS_FOR_A_GPU = 100_000  # times the beam; a smaller batch mostly waits for Python, which threads share
# Not cuDNN's, which plans anew for each shape.
ATTENTION = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]


class TorchEngine:
    name = "PyTorch"

    def __init__(self, folder: Path, bf16: bool, device: str | None) -> None:
        self.devices = torch_devices(device)
        self.device = self.devices[0].type
        self.model = load_transformer(folder).to(self.devices[0])
        if self.device == "cpu":
            self.precision = torch.bfloat16 if bf16 and has_fast("bf16") else None  # elsewhere it would only be slower
        else:
            self.precision = torch.bfloat16 if bf16 else torch.float16
        self.replicas = [_rounded(self.model, self.precision) if self.precision else self.model]
        self.bulk = 1 if self.device == "cpu" else BULK_OF_A_GPU * len(self.devices)

    def search(self, sources: list[list[int]], search: Search) -> list[list[Hypothesis]]:
        on_cpu = self.device == "cpu"
        models = self.replicas * cpu_workers() if on_cpu else self._on_gpus(search.beam * sum(source_lengths(sources)))
        batches = plan_batches(sources, search.beam, batch_tokens(self.model), len(models))
        is_wide = self.model.shape.width >= WIDTH_WORTH_THREADS
        threads = max(1, len(models) // len(batches)) if on_cpu and is_wide else 1
        idle: LifoQueue[Transformer] = LifoQueue()
        for model in reversed(models):
            idle.put(model)

        def search_one(batch: list[list[int]]) -> list[list[Hypothesis]]:
            model = idle.get()
            try:
                with torch_threads(threads), torch.autocast(self.device, self.precision, self.precision is not None):
                    return search_model(model, batch, search)
            finally:
                idle.put(model)

        # Here too, so that the caller's number of threads is the last to be put back.
        with torch_threads(threads), sdpa_kernel(ATTENTION):
            return run_batches(search_one, sources, batches, len(models))

    def _on_gpus(self, tokens: int) -> list[Transformer]:
        """The model on as many GPUs as this much work keeps busy. A GPU is touched only when it is first needed."""
        count = max(1, min(len(self.devices), tokens // FEWEST_TOKENS_FOR_A_GPU))
        replicas = self.replicas
        self.replicas = replicas + [copy.deepcopy(replicas[0]).to(gpu) for gpu in self.devices[len(replicas) : count]]
        return self.replicas[:count]


def _rounded(model: Transformer, precision: torch.dtype) -> Transformer:
    """A copy with its linear layers in that type, which autocast would convert again at every step."""
    model = copy.deepcopy(model, memo={id(weight): weight for weight in model.parameters()})
    for module in model.modules():
        if isinstance(module, torch.nn.Linear):
            for name, weight in list(module.named_parameters()):
                setattr(module, name, torch.nn.Parameter(weight.to(precision), requires_grad=False))
    return model
