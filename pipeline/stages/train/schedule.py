"""How far training has come, and the learning rate there."""

from dataclasses import dataclass

from hanying.pipeline.stages.train.sizing import Recipe

DECAY_SHARE = 0.7  # the linear schedule holds its peak until this much of the budget is left


@dataclass
class State:
    """Every counter of a training run. It is the same on all ranks, and saved with each checkpoint."""

    step: int = 0
    sentences: int = 0  # seen over all epochs: the position in the data
    seconds: float = 0
    validation_seconds: float = 0  # the last one's; a time budget keeps this much for the final one
    validated_step: int = 0
    best_step: int = 0
    best_bleu: float = -1
    best_loss: float = 1e30  # of the best step, to break a tie in BLEU
    lowest_loss: float = 1e30
    stale_validations: int = 0
    steady_tokens: int = 0
    steady_seconds: float = 0


def budget_used(state: State, recipe: Recipe, pairs: int) -> float:
    """The share spent of whichever budget is nearest its end."""
    return max(shares_used(state, recipe, pairs).values())


def shares_used(state: State, recipe: Recipe, pairs: int) -> dict[str, float]:
    seconds = state.seconds + state.validation_seconds
    return {
        "max_steps": state.step / recipe.max_steps if recipe.max_steps else 0,
        "max_epochs": state.sentences / (pairs * recipe.max_epochs) if recipe.max_epochs else 0,
        "max_minutes": seconds / (60 * recipe.max_minutes) if recipe.max_minutes else 0,
    }


def learning_rate(schedule: str, peak: float, warmup_steps: int, step: int, used: float) -> float:
    """The rate for update number `step`, counted from 1, with the share `used` of the budget spent before it."""
    if step <= warmup_steps:
        return peak * step / warmup_steps
    if schedule == "inverse_sqrt":
        return peak * (max(warmup_steps, 1) / step) ** 0.5
    if schedule == "linear":
        return peak * min(1, max(0, 1 - used) / DECAY_SHARE)
    return peak
