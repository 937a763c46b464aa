"""This process's place among the ranks: its device, its precision, and how it talks to the others."""

import os
from typing import Any

import torch
import torch.distributed as dist
from accelerate import Accelerator, DistributedDataParallelKwargs

from hanying.pipeline.config.train import TrainConfig
from hanying.pipeline.errors import HanyingError
from hanying.pipeline.system.hardware import has_fast

CPU_MICRO_BATCH_TOKENS = 2500
GPU_MICRO_BATCH_TOKENS_PER_GIB = 600


def uses_gpu(config: TrainConfig) -> bool:
    if config.device == "cuda" and not torch.cuda.is_available():
        raise HanyingError("train.device is cuda, but PyTorch sees no GPU here.")
    asked_for_cpu = config.device == "cpu" or os.environ.get("ACCELERATE_USE_CPU", "").lower() in ("true", "1")
    return torch.cuda.is_available() and not asked_for_cpu


def choose_precision(config: TrainConfig, on_gpu: bool) -> str:
    if config.precision == "fp16" and not on_gpu:
        raise HanyingError("train.precision=fp16 needs a GPU. Use float32 or bf16 on a CPU.")
    if config.precision != "auto":
        return config.precision
    launcher_choice = os.environ.get("ACCELERATE_MIXED_PRECISION")
    if launcher_choice == "bf16" or (launcher_choice == "fp16" and on_gpu):
        return launcher_choice
    if on_gpu:
        return "bf16" if torch.cuda.is_bf16_supported(including_emulation=False) else "fp16"
    return "bf16" if has_fast("bf16") else "float32"


class Ranks:
    def __init__(self, config: TrainConfig) -> None:
        on_gpu = uses_gpu(config)
        self.precision = choose_precision(config, on_gpu)
        # Looking for unused parameters stops DDP from regrouping gradients after the first update, which would change
        # the order of their sums, and so the last bits, after a resume. Only CPU runs are promised to be exact.
        ddp = DistributedDataParallelKwargs(
            gradient_as_bucket_view=True, broadcast_buffers=False, find_unused_parameters=not on_gpu
        )
        self.accelerator = Accelerator(
            cpu=not on_gpu,
            mixed_precision="no" if self.precision == "float32" else self.precision,
            kwargs_handlers=[ddp],
        )
        self.index: int = self.accelerator.process_index
        self.count: int = self.accelerator.num_processes
        self.device = torch.device("cuda", torch.cuda.current_device()) if on_gpu else torch.device("cpu")
        torch.backends.cuda.enable_cudnn_sdp(False)  # it plans anew for each shape, and nearly every batch is a new one
        self.micro_batch_tokens = config.micro_batch_tokens or self._tokens_that_fit()
        # Decisions travel between CPUs, so that agreeing on one never waits for a GPU.
        self._control: Any = dist.new_group(backend="gloo") if self.count > 1 else None

    @property
    def is_main(self) -> bool:
        return self.index == 0

    @property
    def device_name(self) -> str:
        return torch.cuda.get_device_name(self.device) if self.device.type == "cuda" else "CPU"

    def select_device(self) -> None:
        """A new thread starts on GPU 0."""
        torch.cuda.set_device(self.device)

    def _tokens_that_fit(self) -> int:
        if self.device.type == "cpu":
            return CPU_MICRO_BATCH_TOKENS
        return int(torch.cuda.get_device_properties(self.device).total_memory / 2**30 * GPU_MICRO_BATCH_TOKENS_PER_GIB)

    def gather[T](self, value: T) -> list[T]:
        """Every rank's value, on every rank."""
        values: list[Any] = [value] * self.count
        if self.count > 1:
            dist.all_gather_object(values, value, group=self._control)
        return values

    def from_main[T](self, value: T) -> T:
        return self.gather(value)[0]

    def largest(self, *numbers: float) -> list[float]:
        """For each number, the largest that any rank has."""
        tensor = torch.tensor(numbers, dtype=torch.float64)
        if self.count > 1:
            dist.all_reduce(tensor, dist.ReduceOp.MAX, group=self._control)
        return tensor.tolist()
