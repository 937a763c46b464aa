"""What this machine's CPU is quick at."""

from typing import Literal

import torch

INSTRUCTIONS = {"bf16": "avx512_bf16", "int8": "avx512_vnni"}


def has_fast(numbers: Literal["bf16", "int8"]) -> bool:
    """Whether torch multiplies these natively. Otherwise they are slower than float32."""
    return bool(torch.cpu.get_capabilities().get(INSTRUCTIONS[numbers]))
