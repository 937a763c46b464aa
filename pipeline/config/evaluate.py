"""How a trained model is scored."""

from pydantic import Field

from hanying.pipeline.config.section import Section


class EvaluateConfig(Section):
    beam: int = Field(default=5, ge=1, le=64)
    """The beam size; 1 is greedy search."""
