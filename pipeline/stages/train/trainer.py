"""The training loop: update, report, validate, save, stop. Every rank runs it, and all take each decision alike."""

import logging
import math
import time
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path

import torch
from torch import Tensor

from hanying.pipeline.config.train import TrainConfig
from hanying.pipeline.errors import HanyingError
from hanying.pipeline.stages.train.checkpoints import load_checkpoint, newest_sound_checkpoint, save_checkpoint
from hanying.pipeline.stages.train.costs import flops_per_token
from hanying.pipeline.stages.train.learner import Learner
from hanying.pipeline.stages.train.metrics import Metrics
from hanying.pipeline.stages.train.replay import SAMPLES, Plain, proven_replay
from hanying.pipeline.stages.train.sampler import Sampler
from hanying.pipeline.stages.train.schedule import State, budget_used, learning_rate
from hanying.pipeline.stages.train.sizing import Recipe
from hanying.pipeline.stages.train.stopping import stop_request
from hanying.pipeline.stages.train.updates import Change, updates
from hanying.pipeline.stages.train.validation import Validation
from hanying.pipeline.system.progress import report_progress

log = logging.getLogger(__name__)

CHECKPOINTS = "checkpoints"
REPORT_EVERY = 10  # updates; reading a loss waits for the GPU, so they are read in groups


class Trainer:
    def __init__(
        self, learner: Learner, sampler: Sampler, validation: Validation, config: TrainConfig, recipe: Recipe, out: Path
    ) -> None:
        self.learner, self.sampler, self.validation = learner, sampler, validation
        self.config, self.recipe = config, recipe
        self.ranks = learner.ranks
        self.checkpoints = out / CHECKPOINTS
        self.state = State()
        self.best_weights = learner.all_averaged.clone()
        self._resume()
        self.resumed_from = self.state.step
        self.metrics = Metrics(out, self.state.step) if self.ranks.is_main else None
        self.unreported: list[tuple[Tensor, int]] = []  # each update's loss and gradient norm, and its tokens
        self.rate, self.stopped_early = 0.0, False
        scored = replace(recipe.shape, target_vocab=len(learner.shortlist or range(recipe.shape.target_vocab)))
        self.flops_per_token = recipe.passes * flops_per_token(scored, sampler.source_tokens / sampler.target_tokens)
        self.clock_zero = time.monotonic() - self.state.seconds
        self.saved_at = self.state.seconds
        self.reported_at = time.monotonic()

    def run(self, seed: int, changes: list[Change], compiled: bool) -> None:
        """Train to the end of the budget, and leave the best weights in `learner.averaged`."""
        state, recipe = self.state, self.recipe
        coming = partial(updates, self.sampler, recipe.batch_tokens, seed, ranks=self.ranks, changes=changes)
        way = proven_replay(self.learner, list(islice(coming(0), SAMPLES))) if compiled else Plain(self.learner)
        stream = map(way.prepared, coming(state.sentences))
        update = next(stream)
        while not self._finished():
            peak, used = recipe.learning_rate, self._used()
            self.rate = learning_rate(self.config.schedule, peak, recipe.warmup_steps, state.step + 1, used)
            state.step += 1
            state.sentences += update.sentences
            self.unreported.append((way.learn(update, state.step, self.rate), update.tokens))
            update = next(stream)  # while a GPU works
            if state.step % REPORT_EVERY == 0 or state.step == self.resumed_from + 1:
                self._report()
            if state.step % recipe.validate_every == 0:
                self._validate()
            must_stop = self._agree_on_time_and_stop()
            if must_stop or self._checkpoint_is_due():
                self._save()
            if must_stop:
                raise HanyingError(f"Training was stopped, and saved at step {state.step}. Run it again to resume.")
        if state.validated_step != state.step:
            self._validate()
        self._agree_on_time_and_stop()
        report_progress("train", 1)
        self.learner.all_averaged.copy_(self.best_weights)

    def _used(self) -> float:
        return budget_used(self.state, self.recipe, len(self.sampler))

    def _finished(self) -> bool:
        if self.config.patience and self.state.stale_validations >= self.config.patience:
            self.stopped_early = True
            log.info("train: stopping early, with no gain in the last %d validations", self.config.patience)
            return True
        return self._used() >= 1

    def _agree_on_time_and_stop(self) -> bool:
        self.state.seconds, stop = self.ranks.largest(time.monotonic() - self.clock_zero, stop_request.is_set())
        return bool(stop)

    def _report(self) -> None:
        """Check and record the updates since the last report."""
        if not self.unreported:
            return
        results, tokens = zip(*self.unreported, strict=True)
        self.unreported = []
        by_rank = torch.tensor(self.ranks.gather(torch.stack(results).tolist()), dtype=torch.float64)
        losses, norms = by_rank[:, :, 0].sum(dim=0), by_rank[0, :, 1]
        # Under loss scaling an infinite gradient is routine, and that update is skipped.
        sound = losses.isfinite() & (norms.isfinite() | self.learner.scaler.is_enabled())
        if not sound.all():
            raise _diverged(self.state.step - len(sound) + 1 + int(sound.int().argmin()))
        seconds, self.reported_at = time.monotonic() - self.reported_at, time.monotonic()
        if self.state.step > self.resumed_from + 1 or (not self.state.steady_tokens and self._used() >= 1):
            self.state.steady_tokens += sum(tokens)  # a start's first update also pays for warming up
            self.state.steady_seconds += seconds
        loss, speed = float(losses.sum()) / sum(tokens), sum(tokens) / seconds
        self._record(loss=loss, learning_rate=self.rate, gradient_norm=float(norms.mean()), tokens_per_second=speed)
        note = f"step {self.state.step}, loss {loss:.2f}, {speed:,.0f} tokens/s"
        if self.ranks.peak_flops:
            note += (
                f", {speed * self.flops_per_token / (self.ranks.count * self.ranks.peak_flops):.0%} of the GPU's peak"
            )
        report_progress("train", min(self._used(), 0.999), note)

    def _validate(self) -> None:
        self._report()
        state, started = self.state, time.monotonic()
        loss, bleu = self.validation.measure(self.learner.averaged, self.learner.shortlist)
        if not math.isfinite(loss):
            raise _diverged(state.step)
        is_best = (bleu, -loss) > (state.best_bleu, -state.best_loss)
        state.stale_validations = 0 if is_best or loss < state.lowest_loss else state.stale_validations + 1
        state.validated_step, state.lowest_loss = state.step, min(loss, state.lowest_loss)
        if is_best:
            state.best_step, state.best_bleu, state.best_loss = state.step, bleu, loss
            self.best_weights.copy_(self.learner.all_averaged)
        (state.validation_seconds,) = self.ranks.largest(time.monotonic() - started)
        self._record(valid_loss=loss, valid_bleu=bleu)
        epoch = state.sentences / len(self.sampler)
        log.info("train: step %d, epoch %.1f, validation loss %.3f, greedy BLEU %.1f", state.step, epoch, loss, bleu)
        self.reported_at = time.monotonic()

    def _record(self, **values: float) -> None:
        if self.metrics:
            self.metrics.write(self.state.step, time.monotonic() - self.clock_zero, **values)

    def _checkpoint_is_due(self) -> bool:
        every = self.config.checkpoint_every
        by_time = self.state.seconds - self.saved_at >= 60 * self.config.checkpoint_minutes
        return by_time or bool(every and self.state.step % every == 0)

    def _save(self) -> None:
        self._report()
        if not self.learner.all_weights.isfinite().all():
            raise _diverged(self.state.step)
        if self.ranks.is_main:
            save_checkpoint(self.checkpoints, self.state, self.learner.tensors() | {"best": self.best_weights})
        # No rank may exit while the save is under way, or the launcher would end the rest.
        (self.saved_at,) = self.ranks.largest(time.monotonic() - self.clock_zero)
        self.reported_at = time.monotonic()

    def _resume(self) -> None:
        name = self.ranks.from_main(newest_sound_checkpoint(self.checkpoints) if self.ranks.is_main else None)
        if name:
            self.state, tensors = load_checkpoint(self.checkpoints / name)
            self.learner.restore(tensors)
            self.best_weights.copy_(tensors["best"])
            log.info("train: resuming from step %d", self.state.step)


def _diverged(step: int) -> HanyingError:
    return HanyingError(
        f"Training diverged: the loss stopped being finite at step {step}. Nothing after the last good checkpoint was "
        "saved. Lower train.learning_rate, or lengthen train.warmup_steps."
    )
