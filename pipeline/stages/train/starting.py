"""The weights that a run starts from: fresh ones, its parent's, or those of the other direction."""

import logging
from pathlib import Path

import torch
from torch import Tensor

from hanying.model.initialisation import initialise
from hanying.model.shape import Shape
from hanying.model.transformer import Transformer
from hanying.pipeline.config.train import TrainConfig
from hanying.pipeline.text.languages import Direction, source_and_target
from hanying.pipeline.text.tokenizers import Tokenizer, load_tokenizer
from hanying.pipeline.translate.bundle import VOCAB, WEIGHTS, check_model, load_weights, read_bundle

log = logging.getLogger(__name__)

WORD_TABLES = ("source_embedding.words.weight", "target_embedding.words.weight")
NOISE = 0.3  # of a table's spread; it tells apart new pieces that are spelled with the same old ones


def starting_model(
    shape: Shape, lang: Direction, tokenizers: tuple[Tokenizer, Tokenizer], config: TrainConfig
) -> Transformer:
    model = Transformer(shape)
    if config.init_from:
        _take_over(model, lang, tokenizers, Path(config.init_from))
    elif config.back_translator and _fits(shape, Path(config.back_translator)):
        log.info("train: starting from the weights of the other direction")
        _take_over(model, lang, tokenizers, Path(config.back_translator))
    else:
        initialise(model)
    return model


def _fits(shape: Shape, folder: Path) -> bool:
    return (folder / WEIGHTS).is_file() and shape.tie_output and shape.has_layers_of(read_bundle(folder).shape)


@torch.no_grad()
def _take_over(model: Transformer, lang: Direction, tokenizers: tuple[Tokenizer, Tokenizer], folder: Path) -> None:
    """The layers are copied. Each language's table follows its language, and each row its piece."""
    check_model(folder)
    bundle = read_bundle(folder)
    earlier = Transformer(bundle.shape)
    load_weights(earlier, folder)
    weights = earlier.state_dict()
    if bundle.lang != lang:
        weights |= dict(zip(WORD_TABLES, [weights[name] for name in reversed(WORD_TABLES)], strict=True))
    old = [load_tokenizer(folder / VOCAB, language) for language in source_and_target(lang)]
    taken: set[Tensor] = set()
    for name, weight in model.named_parameters(remove_duplicate=False):
        side = 0 if name == WORD_TABLES[0] else 1 if name == WORD_TABLES[1] or name.startswith("generator") else None
        if weight not in taken:
            weight.copy_(weights[name] if side is None else _rows_for(tokenizers[side], old[side], weights[name]))
        taken.add(weight)


def _rows_for(new: Tokenizer, old: Tokenizer, table: Tensor) -> Tensor:
    """A new piece starts as the mean of those that spelled it."""
    ids = {piece: index for index, piece in enumerate(old.pieces())}
    pieces, noise = new.pieces(), NOISE * table.std()
    rows = table[[ids.get(piece, 0) for piece in pieces]]
    for index, piece in enumerate(pieces):
        if piece not in ids:
            rows[index] = table[old.spelling(piece)].mean(dim=0) + noise * torch.randn(table.shape[1:])
    return rows
