"""Copies the Transformer's weights into CTranslate2's own implementation of it."""

from pathlib import Path
from typing import Any

import numpy as np
from ctranslate2.specs import Activation, TransformerSpec
from ctranslate2.specs.model_spec import visit_spec
from torch import nn

from hanying.model.embedding import Embedding
from hanying.model.transformer import Transformer
from hanying.pipeline.errors import HanyingError

LARGEST_TABLE = 2**32 - 1  # bytes: the file format counts them in 32 bits


def write_ctranslate2(
    model: Transformer, source_pieces: list[str], target_pieces: list[str], int8: bool, out: Path
) -> None:
    shape = model.shape
    for name, weight in model.named_parameters():
        if weight.numel() * (1 if int8 else 4) > LARGEST_TABLE:
            raise HanyingError(
                f"CTranslate2 cannot store {name}, which is {' x '.join(map(str, weight.shape))}: its limit is 4 GiB "
                "a table. Export with --int8, or train with a smaller vocabulary."
            )
    spec = TransformerSpec.from_config(
        (shape.encoder_layers, shape.decoder_layers),
        shape.heads,
        pre_norm=shape.norm == "pre",
        activation=Activation[shape.activation.upper()],
    )
    _copy_stack(spec.encoder, spec.encoder.embeddings[0], model.source_embedding, model.encoder, model.encoder_norm)
    _copy_stack(spec.decoder, spec.decoder.embeddings, model.target_embedding, model.decoder, model.decoder_norm)
    _copy_linear(spec.decoder.projection, model.generator.linear)
    spec.config.add_source_eos = True
    spec.register_source_vocabulary(source_pieces)
    spec.register_target_vocabulary(target_pieces)
    if int8:
        visit_spec(spec, _quantise)
    spec.validate()
    spec.optimize()
    spec.save(str(out))


def _quantise(spec: Any, path: str, weight: Any) -> None:
    """Scale each row so that its largest weight, or its largest sum of two neighbours, comes to 127.

    A CPU without VNNI adds two neighbours' products in 16 bits. With CTranslate2's own scales those sums overflow.
    """
    if path.endswith("/weight"):
        neighbours = np.add.reduceat(weight, np.arange(0, weight.shape[1], 2), axis=1)
        spec.weight_scale = 127 / np.abs(np.hstack([weight, neighbours])).max(axis=1).clip(min=1e-20)
        spec.weight = np.rint(weight * spec.weight_scale[:, None]).astype(np.int8)


def _copy_stack(spec: Any, words_spec: Any, embedding: Embedding, layers: Any, norm: nn.Module) -> None:
    words_spec.weight = _array(embedding.words.weight)
    spec.position_encodings.encodings = _array(embedding.positions.table)
    if isinstance(norm, nn.LayerNorm):
        _copy_norm(spec.layer_norm, norm)
    for into, layer in zip(spec.layer, layers, strict=True):
        block = layer.self_attention
        _copy_attention(into.self_attention, layer.around_self_attention.norm, block.query_key_value, block.output)
        if block := getattr(layer, "cross_attention", None):
            _copy_attention(
                into.attention, layer.around_cross_attention.norm, block.query, block.key_value, block.output
            )
        _copy_norm(into.ffn.layer_norm, layer.around_feed_forward.norm)
        _copy_linear(into.ffn.linear_0, layer.feed_forward.expand)
        _copy_linear(into.ffn.linear_1, layer.feed_forward.output)


def _copy_attention(spec: Any, norm: nn.LayerNorm, *linears: nn.Linear) -> None:
    _copy_norm(spec.layer_norm, norm)
    for into, linear in zip(spec.linear, linears, strict=True):
        _copy_linear(into, linear)


def _copy_linear(spec: Any, linear: nn.Linear) -> None:
    spec.weight = _array(linear.weight)
    if linear.bias is not None:
        spec.bias = _array(linear.bias)


def _copy_norm(spec: Any, norm: nn.LayerNorm) -> None:
    spec.gamma, spec.beta = _array(norm.weight), _array(norm.bias)


def _array(tensor: Any) -> np.ndarray:
    return tensor.detach().numpy()
