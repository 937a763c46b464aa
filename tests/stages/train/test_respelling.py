import numpy as np
import pytest

from hanying.pipeline.stages.train.respelling import Respelling
from hanying.pipeline.text.tokenizers.subwords import SubwordTokenizer, learn_subwords
from support.toy import toy_pairs
from support.training import make_pairs

PAIRS = [*toy_pairs(300), ("<0x41><s>你好𠮷", "<0x41> <s> naïve")]


@pytest.fixture(params=["bpe", "unigram"])
def spelled(request, tmp_path):
    texts = [list(side) for side in zip(*PAIRS, strict=True)]
    tokenizers = [SubwordTokenizer(learn_subwords(side, 500, request.param, mark_start=True)) for side in texts]
    return tokenizers, make_pairs(tmp_path, *(one.encode(side) for one, side in zip(tokenizers, texts, strict=True)))


def test_respelled_pairs_say_the_same_and_the_source_changes_most(spelled):
    tokenizers, pairs = spelled
    new = Respelling(*tokenizers, 0.9, 256)(pairs, np.random.default_rng(0))
    sides = zip(tokenizers, (new.source, new.target), strict=True)
    assert list(zip(*(one.decode([side[i] for i in range(len(new))]) for one, side in sides), strict=True)) == PAIRS
    assert new.source.tokens / pairs.source.tokens > new.target.tokens / pairs.target.tokens > 1


def test_no_sentence_outgrows_the_models_positions(spelled):
    tokenizers, pairs = spelled
    each = np.arange(len(pairs))
    before = pairs.source.lengths(each)
    for limit in range(4, 16):
        after = Respelling(*tokenizers, 0.99, limit)(pairs, np.random.default_rng(0)).source.lengths(each)
        assert (after <= np.maximum(before, limit)).all()
    assert after.sum() > before.sum()
