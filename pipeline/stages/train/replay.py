"""Updates in fixed shapes. The layers are compiled, and on a GPU the whole update is replayed as one CUDA graph.

The code that is recorded is the Learner's own, and it has to give what the Learner gives before it is trusted.
"""

import gc
import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import torch
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel

from hanying.model.dropout import Dropout
from hanying.pipeline.stages.train.grids import Grid
from hanying.pipeline.stages.train.learner import Learner
from hanying.pipeline.stages.train.updates import Update

log = logging.getLogger(__name__)

# cuDNN's is the quickest, but plans anew for each shape, so only this path uses it.
ATTENTION = [SDPBackend.CUDNN_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.FLASH_ATTENTION, SDPBackend.MATH]
TOLERANCE = {
    "float32": 0.002,
    "bf16": 0.1,
}  # of the gradient's length, of which late in a run rounding is a larger part
SAMPLES = 300  # updates that the grid is fitted to
LOSS_TOLERANCE = 0.01
OUT_OF_MEMORY = "memory ran out"


class Unusable(Exception):
    """Every rank raises it together."""


class Plain:
    """Takes each update in the shape that it happens to have."""

    def __init__(self, learner: Learner) -> None:
        self.learner = learner

    def prepared(self, update: Update) -> Update:
        return update

    def learn(self, update: Update, step: int, rate: float) -> Tensor:
        with torch.compiler.set_stance("force_eager"):
            return self.learner.learn(update, step, rate)


class Replay(Plain):
    """Takes each update in one grid, but for the rare one that does not fit."""

    def __init__(self, learner: Learner, samples: list[Update]) -> None:
        super().__init__(learner)
        self.ranks = learner.ranks
        self.on_gpu = self.ranks.device.type == "cuda"
        self.grid = Grid.fitting([update.pairs for update in samples], self.ranks.micro_batch_tokens)
        self.packed = torch.zeros(3 * sum(self.grid.cells), dtype=torch.int32, device=self.ranks.device)
        self.graph: torch.cuda.CUDAGraph | None = None

    def prepared(self, update: Update) -> Update:
        return update._replace(grids=self.grid.pack(update.pairs, pinned=self.on_gpu))

    def learn(self, update: Update, step: int, rate: float) -> Tensor:
        (some_do_not_fit,) = self.ranks.largest(update.grids is None)  # NCCL needs all ranks to replay, or none
        if update.grids is None or some_do_not_fit:
            return super().learn(update, step, rate)
        self._get_ready(update, step, rate)
        if self.graph is None:
            return self._update()
        self.graph.replay()
        return self.result.clone()

    def prove(self, samples: list[Update]) -> None:
        """Compile, record, and take one update both ways. That changes the weights."""
        if self.learner.scaler.is_enabled():
            raise Unusable("fp16 has to look at each gradient before it steps")
        learner, prepared = self.learner, map(self.prepared, samples)
        update = next((each for each in prepared if not self.ranks.largest(each.grids is None)[0]), None)
        if update is None:
            raise Unusable("the updates fit no grid")
        learner.model.eval()
        expected = self._outcome(self.learn(update._replace(grids=None), 1, 0))
        learner.model.train()
        self._get_ready(update, 1, 0)
        self._together("compiling", self._compile)
        if self.on_gpu:
            self._together("recording a CUDA graph", self._record)
        with _without_dropout(learner.model):
            found = self._outcome(self.learn(update, 1, 0))
        self._together("checking", lambda: _compare(found, expected, TOLERANCE[self.ranks.precision]))

    def _get_ready(self, update: Update, step: int, rate: float) -> None:
        assert update.grids is not None
        self.learner.get_ready(update, step, rate)
        self.packed.copy_(update.grids, non_blocking=True)

    def _gradient(self, alone: bool = False) -> Tensor:
        with sdpa_kernel(ATTENTION, set_priority=self.on_gpu):
            return self.learner.accumulate_gradient(self.grid.batches(self.packed), alone)

    def _update(self) -> Tensor:
        return self.learner.change_weights(self._gradient())

    def _compile(self) -> None:
        self.learner.objective.compile_parts()
        self._gradient(alone=True)  # a rank that fails here must leave no other waiting for it

    def _record(self) -> None:
        try:
            with _recording() as graph:
                self.result = self._update()
        except Exception:
            with _recording():  # until a recording has ended well, torch draws no random numbers on the GPU
                self.packed.zero_()
            raise
        self.graph = graph

    def _outcome(self, result: Tensor) -> tuple[Tensor, Tensor]:
        gradients = [weight.grad.flatten() for weight in self.learner.weights if weight.grad is not None]
        return result, torch.cat(gradients)

    def _together(self, doing: str, work: Callable[[], None]) -> None:
        reason = None
        try:
            work()
        except torch.OutOfMemoryError:
            reason = OUT_OF_MEMORY
        except Exception as error:  # compilers and drivers fail in every way
            reason = f"{doing} failed: {' '.join(str(error).strip().splitlines()[:2]) or type(error).__name__}"
        if reasons := [reason for reason in self.ranks.gather(reason) if reason]:
            raise Unusable(reasons[0])


def proven_replay(learner: Learner, samples: list[Update]) -> Plain:
    """A Replay for updates like these, or else the plain way, with the reason logged. The learner is left as it was."""
    started, ranks = time.monotonic(), learner.ranks
    before = {name: tensor.to("cpu", copy=True) for name, tensor in learner.tensors().items()}
    while True:
        replay = Replay(learner, samples)
        try:
            replay.prove(samples)
        except Unusable as unusable:
            reason = str(unusable)
        else:
            grid, seconds = replay.grid, time.monotonic() - started
            shape = f"{grid.passes} x {grid.rows} rows of {grid.source_columns} and {grid.target_columns} tokens"
            log.info("train: compiled for %s in %.0f s, and checked against the plain way", shape, seconds)
            return replay
        finally:
            learner.restore(before)
        del replay
        torch.compiler.reset()
        gc.collect()
        if learner.gradient_sum:
            learner.gradient_sum.sent.clear()
        can_split = reason == OUT_OF_MEMORY and all(ranks.gather(ranks.halve_micro_batches(samples[0].pairs)))
        if not can_split:
            log.warning("train: going on without compiling, which is slower, since %s", reason)
            return Plain(learner)


@contextmanager
def _recording() -> Iterator[torch.cuda.CUDAGraph]:
    graph = torch.cuda.CUDAGraph()
    # NCCL's own threads go on calling CUDA meanwhile.
    with torch.cuda.graph(graph, stream=torch.cuda.current_stream(), capture_error_mode="thread_local"):
        yield graph


@contextmanager
def _without_dropout(model: torch.nn.Module) -> Iterator[None]:
    """Unlike `eval`, this leaves the compiled code as it is."""
    dropouts = [module for module in model.modules() if isinstance(module, Dropout)]
    for dropout in dropouts:
        dropout.compiled_rate.zero_()
    try:
        yield
    finally:
        for dropout in dropouts:
            dropout.compiled_rate.fill_(dropout.rate)


def _compare(found: tuple[Tensor, Tensor], expected: tuple[Tensor, Tensor], tolerance: float) -> None:
    (loss, norm), (expected_loss, expected_norm) = found[0].tolist(), expected[0].tolist()
    if not abs(loss - expected_loss) <= LOSS_TOLERANCE * expected_loss:
        raise ArithmeticError(f"its loss is {loss:.6g}, and the plain way's {expected_loss:.6g}")
    error = float((found[1] - expected[1]).norm() / expected[1].norm()) + abs(norm / expected_norm - 1)
    if not error <= tolerance:
        raise ArithmeticError(f"its gradient is {error:.1%} off the plain way's")
