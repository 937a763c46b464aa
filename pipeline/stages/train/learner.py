"""The model with its optimisers: what one update does to the weights."""

import copy
from contextlib import nullcontext
from typing import Any

import torch
from torch import Tensor, nn

from hanying.model.decoding import device_of
from hanying.model.loss import summed_loss
from hanying.model.shape import UNK
from hanying.model.transformer import Transformer
from hanying.pipeline.config.train import TrainConfig
from hanying.pipeline.stages.train.batches import Batch
from hanying.pipeline.stages.train.muon import Muon
from hanying.pipeline.stages.train.ranks import Ranks
from hanying.pipeline.stages.train.updates import Update

AVERAGED_SHARE = 0.05  # the moving average reaches back over about this share of the updates so far


class Objective(nn.Module):
    """A batch's summed loss. It is a module so that Accelerate can wrap the model and the fused loss together."""

    def __init__(
        self, model: Transformer, smoothing: float, consistency: float = 0, shortlist: list[int] | None = None
    ) -> None:
        super().__init__()
        self.model, self.smoothing, self.consistency = model, smoothing, consistency
        self.shortlist = torch.tensor(shortlist, device=device_of(model)) if shortlist else None
        if self.shortlist is not None:  # each id's place in it; only validation has labels that it lacks
            self.places = self.shortlist.new_full([model.shape.target_vocab], UNK)
            self.places[self.shortlist] = torch.arange(len(self.shortlist), device=self.shortlist.device)

    def forward(self, batch: Batch) -> Tensor:
        source, target = (tokens.twice() if self.consistency else tokens for tokens in (batch.source, batch.target))
        x = self.model.decode(target, self.model.encode(source), source)
        weight: Tensor = self.model.generator.linear.weight
        labels = batch.labels
        if self.shortlist is not None:
            weight, labels = weight.index_select(0, self.shortlist), self.places[labels]
        return summed_loss(x, weight, labels, self.smoothing, self.consistency)


def make_optimizers(model: Transformer, kind: str, weight_decay: float, precision: str) -> list[torch.optim.Optimizer]:
    hidden: list[Tensor] = [p for layers in (model.encoder, model.decoder) for p in layers.parameters() if p.dim() == 2]
    for_muon = set(hidden) if kind == "muon" else set()
    rest = [parameter for parameter in model.parameters() if parameter not in for_muon]
    groups: list[dict[str, Any]] = [
        {"params": [parameter for parameter in rest if parameter.dim() == 2], "weight_decay": weight_decay},
        {"params": [parameter for parameter in rest if parameter.dim() == 1]},
    ]
    adam = torch.optim.Adam(groups, betas=(0.9, 0.98), eps=1e-9, decoupled_weight_decay=True, fused=True)
    if kind == "adam":
        return [adam]
    return [adam, Muon(hidden, weight_decay, torch.bfloat16 if precision == "bf16" else torch.float32)]


class Learner:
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
        # What validation sees and the bundle keeps. It is never compiled, as search would need many more shapes.
        self.averaged = copy.deepcopy(model).eval().requires_grad_(False)
        self.averaged_share = AVERAGED_SHARE if config.average_weights else 0
        if config.compile:
            # Sizes stay symbolic, so all batches and all layers of a kind share one graph.
            for layer in (*model.encoder, *model.decoder):
                layer.compile(dynamic=True)
        self.objective = ranks.accelerator.prepare_model(
            Objective(model, config.label_smoothing, consistency, shortlist)
        )
        self.optimizers = make_optimizers(model, config.optimizer, weight_decay, ranks.precision)
        self.scaler = ranks.accelerator.scaler or torch.GradScaler(enabled=False)
        self.weights: list[Tensor] = list(model.parameters())
        self.averaged_weights: list[Tensor] = list(self.averaged.parameters())

    def learn(self, update: Update, step: int, rate: float) -> Tensor:
        """Take update number `step`. Returns this rank's summed loss and the gradient's norm, still on the device."""
        loss = self.accumulate_gradient(update)
        for optimizer in self.optimizers:
            self.scaler.unscale_(optimizer)
        norm = nn.utils.clip_grad_norm_(self.weights, self.clip_norm, foreach=True)
        for optimizer in self.optimizers:
            for group in optimizer.param_groups:
                group["lr"] = rate
            self.scaler.step(optimizer)
            optimizer.zero_grad()
        self.scaler.update()
        with torch.no_grad():
            torch._foreach_lerp_(self.averaged_weights, self.weights, 1 / max(1, self.averaged_share * step))
        return torch.stack([loss, norm])

    def accumulate_gradient(self, update: Update) -> Tensor:
        """The gradient of the mean loss over the real tokens of the whole update, summed across ranks once."""
        torch.default_generator.manual_seed(update.seed)
        if self.ranks.device.type == "cuda":
            torch.cuda.manual_seed(update.seed)
        losses = []
        for batch in update.batches:
            with nullcontext() if batch is update.batches[-1] else self.ranks.accelerator.no_sync(self.objective):
                loss = self.objective(batch)
                self.scaler.scale(loss * (self.ranks.count / update.tokens)).backward()  # DDP divides by the count
            losses.append(loss.detach())
        return torch.stack(losses).sum()

    def tensors(self) -> dict[str, Tensor]:
        """All that a resume needs of the weights and the optimisers, by flat names."""
        tensors = {f"weights/{index}": weight for index, weight in enumerate(self.weights)}
        tensors |= {f"averaged/{index}": weight for index, weight in enumerate(self.averaged_weights)}
        for number, optimizer in enumerate(self.optimizers):
            for index, state in optimizer.state_dict()["state"].items():
                tensors |= {f"optimizer{number}/{index}/{name}": tensor for name, tensor in state.items()}
        if self.scaler.is_enabled():
            state = self.scaler.state_dict()
            tensors["scaler"] = torch.tensor([state["scale"], state["_growth_tracker"]])
        return tensors

    @torch.no_grad()
    def restore(self, tensors: dict[str, Tensor]) -> None:
        for index, (weight, averaged) in enumerate(zip(self.weights, self.averaged_weights, strict=True)):
            weight.copy_(tensors[f"weights/{index}"])
            averaged.copy_(tensors[f"averaged/{index}"])
        for number, optimizer in enumerate(self.optimizers):
            state: dict[int, dict[str, Tensor]] = {}
            for key, tensor in tensors.items():
                if key.startswith(f"optimizer{number}/"):
                    _, parameter, name = key.split("/")
                    state.setdefault(int(parameter), {})[name] = tensor.clone()
            optimizer.load_state_dict(optimizer.state_dict() | {"state": state})
        if self.scaler.is_enabled() and "scaler" in tensors:
            scale, growth = tensors["scaler"].tolist()
            self.scaler.load_state_dict(self.scaler.state_dict() | {"scale": scale, "_growth_tracker": int(growth)})
