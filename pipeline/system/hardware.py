"""What this machine has, and what its CPU is quick at."""

import os
from typing import Literal

INSTRUCTIONS = {"bf16": "avx512_bf16", "int8": "avx512_vnni"}


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def has_fast(numbers: Literal["bf16", "int8"]) -> bool:
    """Whether torch multiplies these natively. Otherwise they are slower than float32."""
    import torch

    return bool(torch.cpu.get_capabilities().get(INSTRUCTIONS[numbers]))
