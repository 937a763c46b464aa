"""A model with a joint vocabulary writes only what training saw on the target side."""

import pytest
import torch

from hanying import Translator
from hanying.model.shape import Shape
from hanying.model.tokens import Tokens
from hanying.model.transformer import Transformer
from hanying.pipeline.pages.inspection import inspect_page, inspect_sentence, sentences_of
from hanying.pipeline.stages.export.stage import export_model
from hanying.pipeline.stages.train.batches import Batch
from hanying.pipeline.stages.train.learner import Objective
from hanying.pipeline.store import Store
from hanying.pipeline.system.files import read_json
from hanying.pipeline.translate.bundle import read_bundle
from hanying.pipeline.translate.shortlist import narrowed
from support.toy import toy_pairs, write_corpus
from support.versions import run_in_process

ZH, EN = map(list, zip(*toy_pairs(40, seed=9), strict=True))


def train(folder, pairs, *settings):
    corpus = write_corpus(folder / "pairs.tsv", pairs)
    return (
        run_in_process(Store(folder / "store"), corpus, *settings, until="train").stages["train"].artifact.path
        / "model"
    )


@pytest.fixture(scope="module")
def joint(tmp_path_factory):
    return train(tmp_path_factory.mktemp("joint"), toy_pairs(900), "vocab.joint=true")


@pytest.mark.parametrize("tied", [True, False])
def test_a_narrowed_model_gives_the_same_odds_among_the_rest(tied):
    torch.manual_seed(0)
    model = Transformer(Shape(12, 12, 1, 1, 16, 2, 16, share_embeddings=True, tie_output=tied)).eval()
    source, shortlist = Tokens.padded(torch.tensor([[4, 11, 2]])), [0, 1, 2, 3, 7, 9]
    expected = model(source, Tokens.padded(torch.tensor([[1, 9, 7]])))[:, shortlist].log_softmax(dim=1)
    torch.testing.assert_close(narrowed(model, shortlist)(source, Tokens.padded(torch.tensor([[1, 5, 4]]))), expected)
    batch = Batch(source, Tokens.padded(torch.tensor([[1, 9, 7]])), torch.tensor([9, 7, 11]))  # 11 counts as UNK
    torch.testing.assert_close(Objective(model, 0, shortlist=shortlist)(batch), -expected[range(3), [5, 4, 3]].sum())


def test_english_is_written_with_no_chinese_piece(joint):
    translator = Translator(joint, beam=1)
    assert all(piece.lstrip("▁").isascii() for piece in translator.model.target_tokenizer.pieces())
    assert sum(map(str.__eq__, translator.translate_batch(ZH), EN)) > 30
    assert read_json(joint.parent / "manifest.json")["figures"]["valid_bleu"] > 80
    page = inspect_page(translator, inspect_sentence(translator, *sentences_of(translator, ZH[0])))
    assert f"each of the {translator.model.target_tokenizer.size} tokens" in page


@pytest.mark.parametrize("kind", ["onnx", "ctranslate2"])
def test_exports_keep_the_shortlist(joint, tmp_path, kind):
    export_model(joint, kind, False, tmp_path / kind)
    assert Translator(tmp_path / kind, beam=1).translate_batch(ZH) == Translator(joint, beam=1).translate_batch(ZH)


def test_subword_dropouts_halves_are_on_the_shortlist(joint, tmp_path):
    model = train(tmp_path, toy_pairs(900), "vocab.joint=true", "train.subword_dropout=0.3", "train.max_steps=2")
    shortlist, halves = set(read_bundle(model).shortlist), Translator(model).model.source_tokenizer.halves()
    assert shortlist > set(read_bundle(joint).shortlist)
    assert shortlist >= {half for index in shortlist for half in halves[index]}


def test_fine_tuning_adds_to_the_parents_shortlist(joint, tmp_path):
    pairs = [(zh, en.replace("books", "QQ")) for zh, en in toy_pairs(900, seed=5)]
    tuned = train(tmp_path, pairs, f"train.init_from={joint}", "train.replay=0", "train.max_steps=2")
    assert set(read_bundle(tuned).shortlist) > set(read_bundle(joint).shortlist)
