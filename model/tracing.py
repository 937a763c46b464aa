"""One pass of the real model over a sentence and its translation, watched through forward hooks."""

from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from hanying.model.attention import ScaledDotProduct, attention_weights
from hanying.model.decoding import device_of
from hanying.model.shape import EOS, SOS
from hanying.model.tokens import Tokens
from hanying.model.transformer import Transformer


class Step(NamedTuple):
    name: str
    values: Tensor  # a row for each token


@dataclass(frozen=True)
class Trace:
    encoder: list[Step]
    decoder: list[Step]  # ends with the generator's log-probabilities
    attention: dict[str, Tensor]  # "cross", "encoder" and "decoder": [layers, heads, queries, keys]


@torch.inference_mode()
def trace(model: Transformer, source: list[int], translation: list[int]) -> Trace:
    """Both sentences come without SOS or EOS. No other thread may use the model meanwhile."""
    inputs: dict[str, tuple[Any, ...]] = {}
    outputs: dict[str, Tensor] = {}
    names = {module: name for name, module in model.named_modules()}

    def record(module: nn.Module, arguments: tuple[Any, ...], output: Tensor) -> None:
        inputs[names[module]], outputs[names[module]] = arguments, output

    with ExitStack() as hooks:
        for module in names:
            hooks.enter_context(module.register_forward_hook(record))
        grids = (torch.tensor([ids], device=device_of(model)) for ids in ([*source, EOS], [SOS, *translation]))
        model(*map(Tokens.padded, grids))

    def steps(stack: str, embedding: str) -> list[Step]:
        layers = range(len(getattr(model, stack)))
        return [
            Step("Embedding × √width", inputs[f"{embedding}.positions"][0]),
            Step("+ positions", outputs[f"{embedding}.positions"]),
            *(Step(f"Layer {index + 1}", outputs[f"{stack}.{index}"]) for index in layers),
            *([Step("Final LayerNorm", outputs[f"{stack}_norm"])] if model.shape.norm == "pre" else []),
        ]

    def weights(stack: str, block: str) -> Tensor:
        calls = (
            inputs[name]
            for module, name in names.items()
            if isinstance(module, ScaledDotProduct) and name.startswith(stack) and block in name
        )
        return torch.cat([attention_weights(query, key, mask) for query, key, _, mask in calls])

    return Trace(
        encoder=steps("encoder", "source_embedding"),
        decoder=[*steps("decoder", "target_embedding"), Step("Generator", outputs["generator"])],
        attention={
            "cross": weights("decoder", "cross_attention"),
            "encoder": weights("encoder", "self_attention"),
            "decoder": weights("decoder", "self_attention"),
        },
    )
