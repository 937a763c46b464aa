"""The software that built an artifact."""

import platform
from contextlib import suppress

from hanying.pipeline import __version__

LIBRARIES = ("torch", "accelerate", "prefect", "datasets", "polars", "opencc", "sentencepiece", "jieba", "sacrebleu")


def library_versions() -> dict[str, str]:
    from importlib.metadata import PackageNotFoundError, version  # slow to import, and only writers need it

    versions = {"hanying": __version__, "python": platform.python_version()}
    for library in LIBRARIES:
        with suppress(PackageNotFoundError):  # a GPU node need not have them all
            versions[library] = version(library)
    return versions
