"""Which GPUs can be used, and how quick they are."""

import logging
import time
import warnings

import torch

from hanying.pipeline.errors import HanyingError

log = logging.getLogger(__name__)

PROBE_SIZE, PROBE_REPEATS = 4096, 20


class UnusableGpus(HanyingError):
    pass


def usable_gpus() -> int:
    """How many there are. The driver's library counts GPUs that PyTorch's own CUDA may be too new to start."""
    with warnings.catch_warnings(record=True, action="always") as heard:
        count, usable = torch.cuda.device_count(), torch.cuda.is_available()
    if count and not usable:
        said = f" PyTorch says: {str(heard[-1].message).split('. Please')[0].rstrip('.')}." if heard else ""
        raise UnusableGpus(
            f"This machine has {count} GPUs, but its NVIDIA driver cannot run PyTorch's CUDA {torch.version.cuda}."
            f"{said} Update the driver, or install the wheel for the CUDA version that `nvidia-smi` shows, such as: "
            "pip install --force-reinstall torch --index-url https://download.pytorch.org/whl/cu126"
        )
    return count


def torch_devices(kind: str | None) -> list[torch.device]:
    """Every GPU, or the CPU. With no `kind`, the GPUs if there are any that work."""
    try:
        count = 0 if kind == "cpu" else usable_gpus()
    except UnusableGpus as error:
        if kind:
            raise
        log.warning("Using the CPU. %s", error)
        count = 0
    if kind == "cuda" and not count:
        raise HanyingError("The device is cuda, but PyTorch sees no GPU here.")
    return [torch.device("cuda", index) for index in range(count)] or [torch.device("cpu")]


def peak_flops(device: torch.device, dtype: torch.dtype) -> float:
    """What this card does in a second on large products. A table would lack new cards, and slices of one."""
    x = torch.randn(PROBE_SIZE, PROBE_SIZE, device=device, dtype=dtype)
    seconds = []
    for _ in range(3):
        torch.cuda.synchronize(device)
        started = time.perf_counter()
        for _ in range(PROBE_REPEATS):
            torch.mm(x, x.T)
        torch.cuda.synchronize(device)
        seconds.append(time.perf_counter() - started)
    return PROBE_REPEATS * 2 * PROBE_SIZE**3 / min(seconds)
