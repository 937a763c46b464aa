"""Hanying: from raw parallel text to a scored, usable Chinese-English translation model."""

import os
from typing import TYPE_CHECKING

from hanying.pipeline import __version__

if TYPE_CHECKING:
    from hanying.pipeline.translate.translator import Translator

__all__ = ["Translator", "__version__"]

# Libraries read these when they are imported, and every process of ours imports this file first.
os.environ.update(
    DO_NOT_TRACK="1",
    HF_HUB_DISABLE_TELEMETRY="1",
    HF_UPDATE_DOWNLOAD_COUNTS="0",
    ORT_DISABLE_TELEMETRY="1",
    PREFECT_SERVER_ANALYTICS_ENABLED="false",
    PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY="false",
    PREFECT_TELEMETRY_ENABLE_RESOURCE_METRICS="false",
    PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT="false",
)


def __getattr__(name: str) -> type[Translator]:
    if name != "Translator":
        raise AttributeError(f"module 'hanying' has no attribute {name!r}")
    from hanying.pipeline.translate.translator import Translator

    return Translator
