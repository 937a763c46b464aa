"""What training minimises."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from hanying.model.decoding import device_of
from hanying.model.loss import SummedLoss
from hanying.model.shape import UNK
from hanying.model.transformer import Transformer
from hanying.pipeline.stages.train.batches import Batch

ROUND_WIDTH = 8  # a GPU multiplies other widths slowly


class Objective(nn.Module):
    """A batch's summed loss."""

    def __init__(
        self, model: Transformer, smoothing: float, consistency: float = 0, shortlist: list[int] | None = None
    ) -> None:
        super().__init__()
        self.model, self.loss, self.passes_twice = model, SummedLoss(smoothing, consistency), bool(consistency)
        self.shortlist = torch.tensor(shortlist, device=device_of(model)) if shortlist else None
        if self.shortlist is not None:  # each id's place in it; only validation has labels that it lacks
            self.places = self.shortlist.new_full([model.shape.target_vocab], UNK)
            self.places[self.shortlist] = torch.arange(len(self.shortlist), device=self.shortlist.device)

    def forward(self, batch: Batch) -> Tensor:
        source, target = (tokens.twice() if self.passes_twice else tokens for tokens in (batch.source, batch.target))
        x = self.model.decode(target, self.model.encode(source), source)
        weight: Tensor = self.model.generator.linear.weight
        if (bias := self.model.generator.linear.bias) is not None:  # as the weight of an input that is always 1
            x = F.pad(x, (0, ROUND_WIDTH), value=1)
            weight = torch.cat([weight, F.pad(bias[:, None], (0, ROUND_WIDTH - 1))], dim=1)
        labels = batch.labels
        if self.shortlist is not None:
            weight, labels = weight.index_select(0, self.shortlist), self.places[labels]
        return self.loss(x, weight, labels)

    def compile_parts(self) -> None:
        """Layers of a kind share their compiled code, so part by part takes a fraction of the whole model's time."""
        model = self.model
        ends = model.source_embedding, model.target_embedding, model.encoder_norm, model.decoder_norm
        parts = [*model.encoder, *model.decoder, *ends, self.loss.with_gradients]
        for owner, method in [(model, "remember"), *((part, "forward") for part in parts)]:
            setattr(owner, method, torch.compile(getattr(owner, method), dynamic=False))
