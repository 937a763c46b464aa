"""What this machine has, and what its CPU is quick at."""

import ctypes
import os
import sys
from pathlib import Path
from typing import Literal

INSTRUCTIONS = {"bf16": "avx512_bf16", "int8": "avx512_vnni"}


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def has_fast(numbers: Literal["bf16", "int8"]) -> bool:
    """Whether torch multiplies these natively. Otherwise they are slower than float32."""
    import torch

    return bool(torch.cpu.get_capabilities().get(INSTRUCTIONS[numbers]))


def has_gpu_driver() -> bool:
    """Without NVIDIA's library or AMD's device, torch can see no GPU. Asking torch itself takes seconds."""
    try:
        ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return Path("/dev/kfd").exists()
    return True
