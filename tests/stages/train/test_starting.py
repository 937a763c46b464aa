"""The weights that a run takes over from another model."""

import torch

from hanying.model.shape import Shape
from hanying.pipeline.config.train import TrainConfig
from hanying.pipeline.stages.train.starting import starting_model
from hanying.pipeline.text.tokenizers import load_tokenizer
from hanying.pipeline.text.tokenizers.subwords import SubwordTokenizer, learn_subwords
from hanying.pipeline.translate.bundle import VOCAB, load_transformer
from support.models import TEXTS, make_bundle


def start(folder, lang, tokenizers, **setting):
    shape = Shape(*(one.size for one in tokenizers), 1, 1, 48, 2, 64, max_length=48)
    return starting_model(shape, lang, tokenizers, TrainConfig(**setting)), load_transformer(folder)


def test_from_the_other_direction_each_table_follows_its_language(tmp_path):
    folder = make_bundle(tmp_path / "model", lambda *_: None)
    tokenizers = tuple(load_tokenizer(folder / VOCAB, language) for language in ("en", "zh"))
    new, old = start(folder, "en2zh", tokenizers, back_translator=folder)
    assert torch.equal(new.source_embedding.words.weight, old.target_embedding.words.weight)
    assert torch.equal(new.target_embedding.words.weight, old.source_embedding.words.weight)
    torch.testing.assert_close(new.decoder.state_dict(), old.decoder.state_dict())


def test_a_new_piece_starts_near_those_that_spelled_it(tmp_path):
    folder = make_bundle(tmp_path / "model", lambda *_: None)
    chinese, english = (load_tokenizer(folder / VOCAB, language) for language in ("zh", "en"))
    larger = SubwordTokenizer(learn_subwords([*TEXTS["en"], *["bookshats"] * 900], 500, "bpe", True))
    new, old = start(folder, "zh2en", (chinese, larger), init_from=folder)
    ours, theirs = (model.target_embedding.words.weight for model in (new, old))
    row = ours[larger.pieces().index("▁bookshats")]
    assert torch.cosine_similarity(row, theirs[english.spelling("▁bookshats")].mean(dim=0), dim=0) > 0.6
    assert torch.equal(ours[larger.pieces().index("▁hats")], theirs[english.pieces().index("▁hats")])
