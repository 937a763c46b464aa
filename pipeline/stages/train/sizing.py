"""Settling every `auto`: a model, a batch and a schedule that suit the corpus, the hardware and the budget.

The same config on the same kind of machine gets the same answer.
"""

import math
from dataclasses import asdict, dataclass, replace
from typing import Any

from hanying.model.shape import Shape
from hanying.pipeline.config.model import ModelConfig
from hanying.pipeline.config.train import TrainConfig
from hanying.pipeline.stages.train.costs import Machine

LARGE_CORPUS_TOKENS = 1e7  # from here on, a model has little chance to learn its corpus by heart
R_DROP_EPOCHS, R_DROP_TOKENS = 12, 1.5e6  # a shorter run needs every update that it can get
BUSY_SECONDS = 0.015  # a GPU idles through much of a shorter update
UPDATES_OF_A_LONG_RUN = 20_000  # an update grows to keep GPUs busy only while this many are left
SHORT_SENTENCE, STEADY_UPDATE = 13, 8000  # target tokens
STUDENT_WIDTH = 0.75  # at most, of the teacher's
GPU_SECONDS_BETWEEN_VALIDATIONS = 20  # each takes about a second, however quick the card


@dataclass(frozen=True)
class Size:
    encoder_layers: int
    decoder_layers: int
    width: int
    heads: int
    feed_forward: int
    least_corpus_tokens: float  # less text than this cannot feed it
    least_training_tokens: float  # in less training than this, the size below does better


SIZES = (
    Size(2, 2, 128, 4, 384, 0, 0),
    Size(3, 2, 160, 4, 480, 1e5, 1.5e6),
    Size(3, 2, 192, 4, 640, 2e5, 4e6),
    Size(4, 3, 256, 4, 1024, 1e6, 2e7),
    Size(6, 3, 384, 6, 1536, 4e6, 1e8),
    Size(6, 6, 512, 8, 2048, 1e7, 3e8),
)
SMALLEST_FOR_A_STUDENT = Size(2, 2, 96, 3, 288, 0, 0)


@dataclass(frozen=True)
class Situation:
    """What the choices depend on, besides the config."""

    corpus_tokens: int  # target side
    valid_tokens: int
    machine: Machine
    has_subwords: bool
    fixed: dict[str, Any]  # the fields of Shape that the vocabulary and the encoding decide
    sentence_tokens: float = 1  # the mean of the targets
    passes: int = 1  # of each batch
    teacher: Shape | None = None
    reverse: Shape | None = None  # of the model that back-translated


@dataclass(frozen=True)
class Recipe:
    """The settings that training runs with, none of them `auto`."""

    shape: Shape
    batch_tokens: int
    learning_rate: float
    warmup_steps: int
    weight_decay: float
    consistency: float
    subword_dropout: float
    validate_every: int
    max_steps: int | None
    max_epochs: int | None
    max_minutes: float | None

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> Recipe:
        return replace(cls(**fields), shape=Shape(**fields["shape"]))

    @property
    def passes(self) -> int:
        return 2 if self.consistency else 1

    def repays_compiling(self, machine: Machine, corpus_tokens: int, share_left: float) -> bool:
        steps = min(self.max_steps or math.inf, (self.max_epochs or math.inf) * corpus_tokens / self.batch_tokens)
        seconds = machine.plain_seconds(steps, self.batch_tokens, self.shape, self.passes)
        return machine.repays_compiling(share_left * min(seconds, 60 * (self.max_minutes or math.inf)))

    def choices(self, model: ModelConfig, train: TrainConfig) -> dict[str, Any]:
        """The settings that were left open, and what they came to."""
        return {
            f"{section}.{name}": value
            for section, config, values in (("model", model, asdict(self.shape)), ("train", train, asdict(self)))
            for name, value in values.items()
            if getattr(config, name, value) != value
        }


def choose_recipe(model: ModelConfig, train: TrainConfig, situation: Situation) -> Recipe:
    unbounded = not (train.max_steps or train.max_epochs or train.max_minutes)
    max_epochs = _enough_epochs(situation, fine_tuning=bool(train.init_from)) if unbounded else train.max_epochs
    at_half_speed = replace(situation, passes=2)
    consistency = _given(train.consistency, _consistency(model, train, at_half_speed, max_epochs))
    situation = at_half_speed if consistency else situation
    size = _largest_size_that_pays(model, train, situation, max_epochs)
    tokens = _training_tokens(_shape(model, size, situation), train, situation, max_epochs)
    epochs = tokens / situation.corpus_tokens
    dropout = _dropout(epochs, situation.corpus_tokens, lighter=bool(consistency) and train.optimizer == "adam")
    shape = _shape(model, size, situation, dropout)
    batch_tokens = _given(train.batch_tokens, _batch_tokens(tokens, shape, train, situation))
    steps = min(train.max_steps or math.inf, tokens / batch_tokens)
    rate = _given(train.learning_rate, _learning_rate(shape, train, situation.sentence_tokens, batch_tokens))
    affordable = tokens / situation.valid_tokens  # one costs about as much as training on its tokens
    validations = min(max(0.03 * affordable, min(0.06 * affordable, 3), 1), 100)
    if situation.machine.on_gpu:
        seconds = tokens / situation.machine.tokens_per_second(shape, situation.passes)
        validations = min(validations, max(seconds / GPU_SECONDS_BETWEEN_VALIDATIONS, 3))
    return Recipe(
        shape=shape,
        batch_tokens=batch_tokens,
        learning_rate=rate,
        warmup_steps=_given(train.warmup_steps, 0 if train.schedule == "constant" else min(int(0.1 * steps), 4000)),
        weight_decay=_given(train.weight_decay, 0.01 if train.init_from else _weight_decay(rate, steps, epochs)),
        consistency=consistency,
        subword_dropout=_given(train.subword_dropout, _subword_dropout(shape, train, situation, epochs)),
        validate_every=train.validate_every or max(50, math.ceil(steps / validations)),
        max_steps=train.max_steps,
        max_epochs=max_epochs,
        max_minutes=train.max_minutes,
    )


def _given[T](setting: T | str, choice: T) -> T:
    return choice if isinstance(setting, str) else setting


def _enough_epochs(situation: Situation, fine_tuning: bool) -> int:
    """About 40 for a small corpus, falling to 5 for one of WMT's size."""
    epochs = min(40, max(5, 30 * (situation.corpus_tokens / 2.5e5) ** -0.25))
    return round(epochs / 2 if fine_tuning else epochs)


def _consistency(model: ModelConfig, train: TrainConfig, at_half_speed: Situation, epochs: int | None) -> float:
    """R-Drop passes each batch twice. That pays once a small corpus would be seen many times even so."""
    if model.dropout == 0 or train.init_from or at_half_speed.corpus_tokens >= LARGE_CORPUS_TOKENS:
        return 0.0
    shape = _shape(model, _largest_size_that_pays(model, train, at_half_speed, epochs), at_half_speed)
    tokens = _training_tokens(shape, train, at_half_speed, epochs)
    return 3.0 if tokens >= max(R_DROP_EPOCHS * at_half_speed.corpus_tokens, R_DROP_TOKENS) else 0.0


def _largest_size_that_pays(model: ModelConfig, train: TrainConfig, situation: Situation, epochs: int | None) -> Size:
    def pays(size: Size) -> bool:
        shape = _shape(model, size, situation)
        tokens = _training_tokens(shape, train, situation, epochs)
        within_a_night = train.max_minutes or tokens < situation.machine.tokens_in(12 * 3600, shape, situation.passes)
        enough = situation.corpus_tokens >= size.least_corpus_tokens and tokens >= size.least_training_tokens
        return bool(enough and within_a_night)

    sizes = _students(situation.teacher) if situation.teacher else SIZES
    place = next((place for place in reversed(range(len(sizes))) if pays(sizes[place])), 0)
    # Starting from the other direction's weights is worth more than one size.
    smaller = sizes[max(0, place - 1)]
    is_reverse = situation.reverse and _shape(model, smaller, situation).has_layers_of(situation.reverse)
    return smaller if is_reverse else sizes[place]


def _students(teacher: Shape) -> tuple[Size, ...]:
    """Narrower than the teacher, and with half the decoder, which is where translation spends its time."""
    sizes = [SMALLEST_FOR_A_STUDENT, *(size for size in SIZES if size.width <= STUDENT_WIDTH * teacher.width)]
    return tuple(
        replace(size, encoder_layers=size.encoder_layers + 1, decoder_layers=size.decoder_layers // 2) for size in sizes
    )


def _shape(model: ModelConfig, size: Size, situation: Situation, dropout: float = 0.1) -> Shape:
    step = 2 * _given(model.heads, 1)
    width = _given(model.width, -(-size.width // step) * step)
    heads = _given(model.heads, math.gcd(width, size.heads if model.width == "auto" else max(4, width // 64)))
    return Shape(
        encoder_layers=_given(model.encoder_layers, size.encoder_layers),
        decoder_layers=_given(model.decoder_layers, size.decoder_layers),
        width=width,
        heads=heads,
        feed_forward=_given(model.feed_forward, size.feed_forward * width // size.width),
        dropout=_given(model.dropout, dropout),
        norm=model.norm,
        positions=model.positions,
        tie_output=model.tie_output,
        **situation.fixed,
    )


def _training_tokens(shape: Shape, train: TrainConfig, situation: Situation, epochs: int | None) -> float:
    """How many target tokens the tightest budget is likely to allow."""
    limits = []
    if epochs:
        limits.append(float(epochs * situation.corpus_tokens))
    if train.max_minutes:
        limits.append(situation.machine.tokens_in(60 * train.max_minutes, shape, situation.passes))
    if train.max_steps:
        limits.append(
            train.max_steps * _given(train.batch_tokens, _batch_tokens(2000 * train.max_steps, shape, train, situation))
        )
    return min(limits)


def _batch_tokens(training_tokens: float, shape: Shape, train: TrainConfig, situation: Situation) -> int:
    """Longer runs bear larger updates, and so does Muon. GPUs are idle on small ones."""
    tokens = min(max((0.9 if train.optimizer == "muon" else 0.55) * training_tokens**0.5, 500), 25_000)
    if situation.machine.on_gpu:
        busy = BUSY_SECONDS * situation.machine.tokens_per_second(shape, situation.passes)
        tokens = max(tokens, 2000, min(busy, training_tokens / UPDATES_OF_A_LONG_RUN))
    return max(50, int(round(min(tokens, situation.corpus_tokens / 10), -1)))


def _learning_rate(shape: Shape, train: TrainConfig, sentence_tokens: float, batch_tokens: int) -> float:
    if train.schedule == "constant":
        return 1e-4
    rate = 0.55 / shape.width
    if train.optimizer == "muon":
        rate *= 2.8
    if shape.norm == "post":
        rate /= 2
    # In small updates of long sentences, a new model finds the alignment only at a lower rate.
    calm = min(1, max((SHORT_SENTENCE / sentence_tokens) ** 1.5, batch_tokens / STEADY_UPDATE, 0.4))
    return float(f"{rate * (0.25 if train.init_from else calm):.2g}")


def _weight_decay(rate: float, steps: float, epochs: float) -> float:
    """Decay forgets an update in 1 / (rate * decay) steps. That should be three epochs, or a fifth of a longer run."""
    remembered_steps = steps * max(3 / epochs, 0.2)
    return round(min(1 / (rate * remembered_steps), 0.5), 3)


def _subword_dropout(shape: Shape, train: TrainConfig, situation: Situation, epochs: float) -> float:
    """More spellings take longer to learn, which pays only when a small corpus is seen very many times."""
    suits = situation.has_subwords and situation.corpus_tokens < LARGE_CORPUS_TOKENS and not train.init_from
    return 0.3 if suits and shape.dropout and epochs >= 30 else 0.0


def _dropout(epochs: float, corpus_tokens: int, lighter: bool) -> float:
    """Dropout only slows a model that sees each sentence a few times; a small corpus seen many times needs a lot.

    It is `lighter` where R-Drop already holds Adam back, which learns by heart later than Muon does.
    """
    if epochs < 4:
        return 0.0
    rate = min(0.07 * math.log2(epochs / 4), 0.3 if corpus_tokens < LARGE_CORPUS_TOKENS else 0.1)
    return round(0.7 * rate if lighter else rate, 2)
