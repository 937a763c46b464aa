"""Which exports a run makes of the promoted model."""

from typing import Literal

from hanying.pipeline.config.section import Section


class ExportConfig(Section):
    formats: tuple[Literal["onnx", "ctranslate2"], ...] = ()
    """The formats to export to; with none, the export stage is left out."""
