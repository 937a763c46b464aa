"""The weights that training starts from."""

import torch
from torch import nn

from hanying.model.attention import CrossAttention
from hanying.model.transformer import Transformer


def initialise(model: Transformer) -> None:
    """Small weights, and smaller still where a block adds to the residual sum, so that depth starts out harmless."""
    shape = model.shape
    blocks = 2 * shape.encoder_layers + 3 * shape.decoder_layers
    for name, module in model.named_modules():
        if isinstance(module, nn.Embedding) or module is model.generator.linear:
            nn.init.normal_(module.weight, std=0.5 * shape.width**-0.5)
        elif isinstance(module, nn.Linear):
            gain = blocks**-0.5 if name.endswith(".output") else 1
            nn.init.normal_(module.weight, std=0.5 * gain * module.in_features**-0.5)
    for module in model.modules():
        if isinstance(module, CrossAttention):
            _start_by_copying(module, gain=shape.decoder_layers**-0.5)


@torch.no_grad()
def _start_by_copying(attention: CrossAttention, gain: float) -> None:
    """The output undoes the value's rotation, so the source reaches the generator from the first update on."""
    rotation = nn.init.orthogonal_(attention.output.weight, gain)
    attention.key_value.weight[len(rotation) :] = rotation.T
