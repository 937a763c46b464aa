"""Which exports a run makes of the promoted model."""

from typing import Literal, Self

from pydantic import model_validator

from hanying.pipeline.config.section import Section


class ExportConfig(Section):
    formats: tuple[Literal["onnx", "ctranslate2"], ...] = ()
    """The formats to export to; with none, the export stage is left out."""
    int8: bool = False
    """Quantise the CTranslate2 export to 8 bits: a quarter of the size, and faster."""

    @model_validator(mode="after")
    def _int8_needs_ctranslate2(self) -> Self:
        if self.int8 and "ctranslate2" not in self.formats:
            raise ValueError("int8 applies only to CTranslate2: add ctranslate2 to export.formats")
        return self
