"""The typed config: one section for each concern, checked before any work starts."""

import re
from typing import Any, Self

from pydantic import Field, field_validator, model_validator

from hanying.pipeline.config.clean import CleanConfig
from hanying.pipeline.config.data import DataConfig
from hanying.pipeline.config.evaluate import EvaluateConfig
from hanying.pipeline.config.export import ExportConfig
from hanying.pipeline.config.model import ModelConfig
from hanying.pipeline.config.schedule import ScheduleConfig
from hanying.pipeline.config.section import Section
from hanying.pipeline.config.train import TrainConfig
from hanying.pipeline.config.vocab import EncodeConfig, VocabConfig
from hanying.pipeline.config.workers import WorkersConfig
from hanying.pipeline.text.languages import Direction

NOT_IN_FILE_NAMES = re.compile(r'[\\/:*?"<>|%&\x00-\x1f]')


class Config(Section):
    name: str = Field("model", min_length=1, max_length=80)
    """What its models are called; by default the stem of the recipe, YAML file or corpus, if that is free."""
    lang: Direction = "zh2en"
    """The direction to translate in. `both` stands for zh2en with `both_directions`."""
    both_directions: bool = False
    """Train the other direction too, from the same data stages. The two share `train.max_minutes`."""
    seed: int = Field(1, ge=0, lt=2**32)
    """Seeds the weights, the order of the batches and dropout."""
    data: DataConfig = DataConfig()
    clean: CleanConfig = CleanConfig()
    vocab: VocabConfig = VocabConfig()
    encode: EncodeConfig = EncodeConfig()
    model: ModelConfig = ModelConfig()
    train: TrainConfig = TrainConfig()
    evaluate: EvaluateConfig = EvaluateConfig()
    export: ExportConfig = ExportConfig()
    workers: WorkersConfig = WorkersConfig()
    schedule: ScheduleConfig = ScheduleConfig()

    _named_after: tuple[str, ...] = ()  # where a default name came from, until a store has been asked if it is free

    @model_validator(mode="before")
    @classmethod
    def _both_as_a_language(cls, settings: Any) -> Any:
        is_both = isinstance(settings, dict) and settings.get("lang") == "both"
        return settings | {"lang": "zh2en", "both_directions": True} if is_both else settings

    def with_training(self, **settings: Any) -> Self:
        return self.model_copy(update={"train": self.train.model_copy(update=settings)})

    def with_share_of_time(self, share: float) -> Self:
        minutes = self.train.max_minutes
        return self.with_training(max_minutes=round(share * minutes, 6)) if minutes else self

    @field_validator("name")
    @classmethod
    def _fit_for_a_file_name(cls, name: str) -> str:
        if found := NOT_IN_FILE_NAMES.search(name):
            raise ValueError(f"a name cannot contain {found[0]!r}")
        return name
