"""The software and the machine that built an artifact."""

import os
import platform
from contextlib import suppress
from typing import Any

from hanying import __version__

LIBRARIES = ("torch", "accelerate", "prefect", "datasets", "polars", "opencc", "sentencepiece", "jieba", "sacrebleu")


def library_versions() -> dict[str, str]:
    from importlib.metadata import PackageNotFoundError, version  # slow to import, and only writers need it

    versions = {"hanying": __version__, "python": platform.python_version()}
    for library in LIBRARIES:
        with suppress(PackageNotFoundError):  # a GPU node need not have them all
            versions[library] = version(library)
    return versions


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def hardware() -> dict[str, Any]:
    return {"system": platform.system(), "machine": platform.machine(), "cores": usable_cores()}
