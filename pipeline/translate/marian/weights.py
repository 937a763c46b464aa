"""A Marian model's weights, in our own layers."""

import pickle
from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load
from torch import Tensor

from hanying.model.embedding import sinusoids
from hanying.model.shape import PAD, Shape
from hanying.model.transformer import Transformer
from hanying.pipeline.errors import HanyingError
from hanying.pipeline.translate.marian.files import weights_file

# Each part of one of our layers, and the parts of theirs that it stacks.
LAYER = {
    "self_attention.query_key_value": ("self_attn.q_proj", "self_attn.k_proj", "self_attn.v_proj"),
    "self_attention.output": ("self_attn.out_proj",),
    "around_self_attention.norm": ("self_attn_layer_norm",),
    "cross_attention.query": ("encoder_attn.q_proj",),
    "cross_attention.key_value": ("encoder_attn.k_proj", "encoder_attn.v_proj"),
    "cross_attention.output": ("encoder_attn.out_proj",),
    "around_cross_attention.norm": ("encoder_attn_layer_norm",),
    "feed_forward.expand": ("fc1",),
    "feed_forward.output": ("fc2",),
    "around_feed_forward.norm": ("final_layer_norm",),
}
TABLES = (
    "model.shared.weight",
    "model.encoder.embed_tokens.weight",
    "model.decoder.embed_tokens.weight",
    "lm_head.weight",
)
NEVER = -30.0  # the bias of our own PAD, which must take no probability from the rest


@torch.no_grad()
def as_transformer(folder: Path, shape: Shape, rows: list[int]) -> Transformer:
    """`rows` has their id for each of ours."""
    theirs, model = _read(folder), Transformer(shape)
    for name, weight in model.named_parameters():
        if name.startswith(("encoder.", "decoder.")):
            stack, number, rest = name.split(".", 2)
            part, _, kind = rest.rpartition(".")
            weight.copy_(torch.cat([theirs[f"model.{stack}.layers.{number}.{one}.{kind}"] for one in LAYER[part]]))
    table = next((theirs[name] for name in TABLES if name in theirs), None)
    if table is None:
        raise KeyError(TABLES[0])
    model.target_embedding.words.weight.copy_(table[rows])
    model.generator.linear.bias.copy_(theirs.get("final_logits_bias", torch.zeros(1, len(table)))[0, rows])
    model.target_embedding.words.weight[PAD], model.generator.linear.bias[PAD] = 0, NEVER
    waves = sinusoids(shape.max_length, shape.width)
    for embedding in (model.source_embedding, model.target_embedding):
        embedding.positions.table.copy_(torch.cat([waves[:, 0::2], waves[:, 1::2]], dim=1))
    return model


def _read(folder: Path) -> dict[str, Tensor]:
    file = weights_file(folder)
    assert file
    try:
        if file.suffix == ".safetensors":
            return load(file.read_bytes())
        return torch.load(file, map_location="cpu", weights_only=True)  # so a pickle can run no code
    except (SafetensorError, pickle.UnpicklingError, EOFError, RuntimeError) as error:
        raise HanyingError(f"{file} is damaged, or holds more than weights, and so is not loaded.") from error
