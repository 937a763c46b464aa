"""The budget, the optimiser and the machinery of training."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field, PositiveFloat, PositiveInt, ValidationInfo, field_validator

from hanying.pipeline.config.section import Auto, Section, base_folder, run_time_only


class TrainConfig(Section):
    max_steps: PositiveInt | None = None
    """Stop after this many updates. Training ends at the first budget reached; with none, epochs fit the corpus."""
    max_epochs: PositiveInt | None = None
    """Stop after this many passes over the corpus."""
    max_minutes: PositiveFloat | None = None
    """Stop after this much training time, validation included, summed over resumes."""
    batch_tokens: PositiveInt | Auto = "auto"
    """Real target tokens in an update, whatever the number of processes."""
    optimizer: Literal["adam", "muon"] = "adam"
    """Adam (0.9, 0.98), or Muon for the hidden matrices and that Adam for the rest."""
    learning_rate: PositiveFloat | Auto = "auto"
    """The peak rate."""
    schedule: Literal["linear", "inverse_sqrt", "constant"] = "linear"
    """After the warm-up: decay to zero at the end of the budget, or by the inverse square root. Or a constant rate."""
    warmup_steps: Annotated[int, Field(ge=0)] | Auto = "auto"
    """The update at which the rate peaks. `auto` is a share of the budget, and none for a constant rate."""
    weight_decay: Annotated[float, Field(ge=0)] | Auto = "auto"
    """Decoupled decay of the weight matrices."""
    clip_norm: PositiveFloat = 1.0
    """The gradient's norm is clipped to this."""
    label_smoothing: float = Field(0.1, ge=0, lt=1)
    """The share of each target's probability that is spread over the vocabulary."""
    consistency: Annotated[float, Field(ge=0, le=100)] | Auto = "auto"
    """R-Drop's weight: each batch passes twice, and the two predictions are pulled together. 0 passes it once."""
    subword_dropout: Annotated[float, Field(ge=0, lt=1)] | Auto = "auto"
    """sentencepiece only: how often a source piece is spelled as two shorter ones; a target piece, a sixth as often."""
    average_weights: bool = True
    """Validate and keep a moving average of the weights instead of the weights themselves."""
    validate_every: PositiveInt | None = None
    """Updates between validations; by default they are spread evenly over the budget."""
    patience: PositiveInt | None = 10
    """Stop after this many validations in a row with neither a better BLEU nor a better loss."""
    init_from: str | Path | None = None
    """Fine-tune this model: a name, an id, a bundle, or a Marian model as a folder or `hf://OWNER/NAME`."""
    replay: float = Field(0.4, ge=0, le=0.9)
    """When fine-tuning, the share of the tokens that repeat what the parent knew, so that it is not forgotten."""
    teacher: str | Path | None = None
    """Learn from this model's translations too (distillation). It is given as `init_from` is, or as an export."""
    back_translator: str | Path | None = None
    """The model of the other direction for `data.monolingual`. By default the name's own, or one trained for it."""

    processes: PositiveInt | None = run_time_only(None)
    """Ranks to launch; by default one for each visible GPU, else 1."""
    device: Literal["auto", "cpu", "cuda"] = run_time_only("auto")
    """`auto` takes the GPUs if there are any."""
    precision: Literal["auto", "float32", "bf16", "fp16"] = run_time_only("auto")
    """`auto` is bf16 where the hardware has it, fp16 with loss scaling on older GPUs, and float32 on other CPUs."""
    micro_batch_tokens: PositiveInt | None = run_time_only(None)
    """About the most tokens in one forward pass of one rank. It halves by itself if a GPU's memory runs out."""
    compile: bool | Auto = run_time_only("auto")
    """Train in fixed shapes, compiled, and on a GPU as a CUDA graph. `auto`: on a GPU, if the run is long enough."""
    checkpoint_every: PositiveInt | None = run_time_only(None)
    """Also save a checkpoint after this many updates."""
    checkpoint_minutes: PositiveFloat = run_time_only(2.0)
    """Save a checkpoint after this much time."""

    @property
    def replayed(self) -> str | Path | None:
        """The model whose knowledge is replayed, if any."""
        return self.init_from if self.replay else None

    @field_validator("init_from", "teacher", "back_translator")
    @classmethod
    def _absolute_if_a_folder(cls, model: str | Path | None, info: ValidationInfo) -> str | Path | None:
        if model is not None and any((base_folder(info) / model).glob("*.json")):
            return str(base_folder(info) / model)
        return model
