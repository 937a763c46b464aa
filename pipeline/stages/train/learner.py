"""The model with its optimisers: what one update does to the weights."""

import copy
from contextlib import nullcontext
from typing import Any

import torch
from torch import Tensor, nn

from hanying.model.dropout import thread_generator
from hanying.model.transformer import Transformer
from hanying.pipeline.config.train import TrainConfig
from hanying.pipeline.stages.train.batches import Batch, Pairs
from hanying.pipeline.stages.train.gradient_sum import GradientSum
from hanying.pipeline.stages.train.muon import Muon
from hanying.pipeline.stages.train.objective import Objective
from hanying.pipeline.stages.train.ranks import Ranks
from hanying.pipeline.stages.train.updates import Update
from hanying.pipeline.system.threads import side_by_side, torch_threads

AVERAGED_SHARE = 0.05  # the moving average reaches back over about this share of the updates so far


def make_optimizers(
    model: Transformer, kind: str, rate: Tensor, weight_decay: float, precision: str
) -> list[torch.optim.Optimizer]:
    hidden: list[Tensor] = [p for layers in (model.encoder, model.decoder) for p in layers.parameters() if p.dim() == 2]
    for_muon = set(hidden) if kind == "muon" else set()
    rest = [parameter for parameter in model.parameters() if parameter not in for_muon]
    groups: list[dict[str, Any]] = [
        {"params": [parameter for parameter in rest if parameter.dim() == 2], "weight_decay": weight_decay},
        {"params": [parameter for parameter in rest if parameter.dim() == 1]},
    ]
    adam = torch.optim.Adam(
        groups, rate, (0.9, 0.98), eps=1e-9, decoupled_weight_decay=True, fused=True, capturable=rate.is_cuda
    )
    if kind == "adam":
        return [adam]
    return [adam, Muon(hidden, rate, weight_decay, torch.bfloat16 if precision == "bf16" else torch.float32)]


class Learner:
    """Whatever changes from update to update is in a tensor that stays where it is, so an update can be replayed."""

    def __init__(
        self,
        model: Transformer,
        config: TrainConfig,
        weight_decay: float,
        consistency: float,
        ranks: Ranks,
        shortlist: list[int] | None = None,
    ) -> None:
        self.ranks, self.clip_norm, self.shortlist = ranks, config.clip_norm, shortlist
        self.model = model.to(ranks.device)
        # What validation sees and the bundle keeps.
        self.averaged = copy.deepcopy(model).eval().requires_grad_(False)
        self.averaged_share = AVERAGED_SHARE if config.average_weights else 0
        self.weights: list[Tensor] = list(model.parameters())
        self.all_weights, self.all_averaged = _in_one_tensor(model), _in_one_tensor(self.averaged)
        self.all_averaged.copy_(ranks.copy_from_main(self.all_weights))
        self.objective = Objective(model, config.label_smoothing, consistency, shortlist)
        self.rate, self.per_token, self.newest_share = (torch.zeros((), device=ranks.device) for _ in range(3))
        self.optimizers = make_optimizers(model, config.optimizer, self.rate, weight_decay, ranks.precision)
        self._create_optimizer_state()
        self.scaler = ranks.accelerator.scaler or torch.GradScaler(enabled=False)
        self.gradient_sum = GradientSum(_last_used_first(model)) if ranks.count > 1 else None

    def learn(self, update: Update, step: int, rate: float) -> Tensor:
        """Take update number `step`. Returns this rank's summed loss and the gradient's norm, still on the device."""
        self.get_ready(update, step, rate)
        return self.change_weights(self._gradient_within_memory(update))

    def get_ready(self, update: Update, step: int, rate: float) -> None:
        torch.default_generator.manual_seed(update.seed)
        if self.ranks.device.type == "cuda":
            torch.cuda.manual_seed(update.seed)
        self.rate.fill_(rate)
        self.per_token.fill_(1 / update.tokens)
        self.newest_share.fill_(1 / max(1, self.averaged_share * step))

    def accumulate_gradient(self, batches: list[Batch], alone: bool = False) -> Tensor:
        """The gradient of the mean loss over the whole update's real tokens; unless `alone`, summed across ranks."""
        for weight in self.weights:
            weight.grad = None
        summed = torch.zeros((), device=self.ranks.device)
        across_ranks = None if alone else self.gradient_sum
        for batch in batches:
            with self.ranks.accelerator.autocast():
                loss = self.objective(batch)
            with across_ranks.overlapping() if across_ranks and batch is batches[-1] else nullcontext():
                self.scaler.scale(loss * self.per_token).backward()
            summed += loss.detach()
        return summed

    def change_weights(self, loss: Tensor) -> Tensor:
        if self.gradient_sum:
            self.gradient_sum.finish()
        for optimizer in self.optimizers:
            self.scaler.unscale_(optimizer)
        norm = nn.utils.clip_grad_norm_(self.weights, self.clip_norm, foreach=True)
        # The scaler skips only the optimiser whose own gradients overflowed, and clipping has spoilt the other's too.
        if not self.scaler.is_enabled() or len(self.optimizers) == 1 or norm.isfinite():
            for optimizer in self.optimizers:
                self.scaler.step(optimizer)
        self.scaler.update()
        self.all_averaged.lerp_(self.all_weights, self.newest_share)
        return torch.stack([loss, norm])

    def _gradient_within_memory(self, update: Update) -> Tensor:
        ranks, pairs = self.ranks, update.pairs
        if (workers := ranks.workers_for(pairs)) > 1:
            return self._gradient_on_cores(update, workers)
        while True:
            try:
                return self.accumulate_gradient(
                    [part.batch(ranks.device) for part in pairs.parts(ranks.micro_batch_tokens)]
                )
            except torch.OutOfMemoryError:
                if not ranks.halve_micro_batches(pairs):
                    raise

    def _gradient_on_cores(self, update: Update, workers: int) -> Tensor:
        """Each worker takes micro-batches of its own, and their gradients are added in a fixed order."""
        threads = torch.get_num_threads() // workers

        def work(numbered: tuple[int, Pairs]) -> tuple[Tensor, ...]:
            thread_generator.set(torch.Generator().manual_seed(update.seed + numbered[0]))
            with torch_threads(threads):
                with self.ranks.accelerator.autocast():
                    loss = self.objective(numbered[1].batch())
                return loss.detach(), *torch.autograd.grad(loss * self.per_token, self.weights)

        for weight in self.weights:
            weight.grad = None
        parts = update.pairs.parts(self.ranks.micro_batch_tokens, workers)
        with torch_threads(threads):
            results = side_by_side(work, enumerate(parts), workers)
            loss, *gradients = next(results)
            for more in results:
                for total, part in zip((loss, *gradients), more, strict=True):
                    total += part
        for weight, gradient in zip(self.weights, gradients, strict=True):
            weight.grad = gradient
        return loss

    def tensors(self) -> dict[str, Tensor]:
        """All that a resume needs of the weights and the optimisers, by flat names."""
        tensors = {"weights": self.all_weights, "averaged": self.all_averaged}
        for number, optimizer in enumerate(self.optimizers):
            for index, state in optimizer.state_dict()["state"].items():
                tensors |= {f"optimizer{number}/{index}/{name}": tensor for name, tensor in state.items()}
        if self.scaler.is_enabled():
            tensors["scale"] = torch.tensor(self.scaler.get_scale())
        return tensors

    def restore(self, tensors: dict[str, Tensor]) -> None:
        for name, tensor in self.tensors().items():
            if name != "scale":
                tensor.copy_(tensors[name])
        if self.scaler.is_enabled() and "scale" in tensors:
            self.scaler.load_state_dict(self.scaler.state_dict() | {"scale": float(tensors["scale"])})

    def _create_optimizer_state(self) -> None:
        """An optimiser makes its state in its first step, so it takes one at a rate of zero."""
        for weight in self.weights:
            weight.grad = torch.zeros_like(weight)
        for optimizer in self.optimizers:
            optimizer.step()
            for state in optimizer.state.values():
                for tensor in state.values():
                    tensor.zero_()


@torch.no_grad()
def _in_one_tensor(model: nn.Module) -> Tensor:
    """The model's weights become views of the tensor that is returned."""
    flat = nn.utils.parameters_to_vector(model.parameters())
    nn.utils.vector_to_parameters(flat, model.parameters())
    return flat


def _last_used_first(model: Transformer) -> list[Tensor]:
    """The order in which a backward pass finishes with the weights. The memories are made before the decoder runs."""
    named = list(model.named_parameters())[::-1]
    late = [one for name, one in named if name.startswith(("generator", "decoder")) and ".key_value." not in name]
    return list(dict.fromkeys([*late, *(one for _, one in named)]))
