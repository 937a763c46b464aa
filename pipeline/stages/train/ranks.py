"""This process's place among the ranks: its device, its precision, and how it talks to the others."""

import logging
import os
from functools import cached_property
from typing import Any

import torch
import torch.distributed as dist
from accelerate import Accelerator

from hanying.pipeline.config.train import TrainConfig
from hanying.pipeline.errors import HanyingError
from hanying.pipeline.stages.train.batches import Pairs
from hanying.pipeline.system.gpus import UnusableGpus, peak_flops, usable_gpus
from hanying.pipeline.system.hardware import has_fast
from hanying.pipeline.system.network import interface_towards

log = logging.getLogger(__name__)

DTYPES = {"float32": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16}
MOST_WORKERS = 8  # more would wait for the interpreter's lock
FEWEST_TOKENS_FOR_A_WORKER = 200
CPU_MICRO_BATCH_TOKENS = 2500
GPU_MICRO_BATCH_TOKENS_PER_GIB = 600


def uses_gpu(config: TrainConfig) -> bool:
    asked_for_cpu = config.device == "cpu" or os.environ.get("ACCELERATE_USE_CPU", "").lower() in ("true", "1")
    if asked_for_cpu and config.device != "cuda":
        return False
    try:
        gpus = usable_gpus()
    except UnusableGpus as error:
        raise HanyingError(f"{error}\nTo train on the CPU instead, set train.device=cpu.") from error
    if config.device == "cuda" and not gpus:
        raise HanyingError("train.device is cuda, but PyTorch sees no GPU here.")
    return gpus > 0 and not asked_for_cpu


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


def _point_gloo_at_the_main_node() -> None:
    """By itself, gloo listens on the address that this node's name resolves to."""
    ranks, here = (int(os.environ.get(name, 1)) for name in ("WORLD_SIZE", "LOCAL_WORLD_SIZE"))
    if ranks > 1 and (interface := interface_towards(os.environ.get("MASTER_ADDR", "localhost"), ranks > here)):
        os.environ.setdefault("GLOO_SOCKET_IFNAME", interface)


class Ranks:
    def __init__(self, config: TrainConfig) -> None:
        on_gpu = uses_gpu(config)
        self.precision = choose_precision(config, on_gpu)
        _point_gloo_at_the_main_node()
        mixed_precision = "no" if self.precision == "float32" else self.precision
        self.accelerator = Accelerator(cpu=not on_gpu, mixed_precision=mixed_precision)
        self.index: int = self.accelerator.process_index
        self.count: int = self.accelerator.num_processes
        self.device = torch.device("cuda", torch.cuda.current_device()) if on_gpu else torch.device("cpu")
        if on_gpu:
            torch.cuda.set_stream(torch.cuda.Stream())  # a CUDA graph cannot be recorded on the default one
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

    @cached_property
    def peak_flops(self) -> float | None:
        """Of one rank's GPU."""
        return peak_flops(self.device, DTYPES[self.precision]) if self.device.type == "cuda" else None

    def workers_for(self, pairs: Pairs) -> int:
        """How many threads to share these pairs among, so that every core is used and each share is worth its while."""
        threads = torch.get_num_threads() if self.device.type == "cpu" else 1
        most = max(1, min(MOST_WORKERS, pairs.target.tokens // FEWEST_TOKENS_FOR_A_WORKER))
        return max(range(1, most + 1), key=lambda workers: (threads // workers * workers, workers))

    def halve_micro_batches(self, pairs: Pairs) -> bool:
        """For when memory ran out on these pairs. False if they already went one by one."""
        lengths = pairs.lengths().max(axis=0)
        tokens = min(self.micro_batch_tokens, int(lengths.sum()))
        if tokens <= lengths.max(initial=0):
            return False
        self.micro_batch_tokens = -(-tokens // 2)
        log.warning("train: memory ran out, so going on with %d tokens at a time", self.micro_batch_tokens)
        return True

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

    def copy_from_main(self, tensor: torch.Tensor) -> torch.Tensor:
        if self.count > 1:
            dist.broadcast(tensor, 0)
        return tensor

    def largest(self, *numbers: float) -> list[float]:
        """For each number, the largest that any rank has."""
        if self.count == 1:
            return [float(number) for number in numbers]
        tensor = torch.tensor(numbers, dtype=torch.float64)
        dist.all_reduce(tensor, dist.ReduceOp.MAX, group=self._control)
        return tensor.tolist()
