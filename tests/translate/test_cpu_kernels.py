"""The PyTorch engine's quicker ways on a CPU, each against the plain one."""

import itertools
from functools import partial

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from hanying.model.decoding import CachedDecoder
from hanying.model.search import Search, search_batch
from hanying.model.shape import Shape
from hanying.model.transformer import Transformer
from hanying.pipeline.translate.engines import table_decoder
from hanying.pipeline.translate.engines.batches import deal_batches
from hanying.pipeline.translate.engines.products import SMALL_INPUT, Product, SparseProduct, rounded_up
from hanying.pipeline.translate.engines.screening import Screen
from hanying.pipeline.translate.engines.streamlining import streamlined
from hanying.pipeline.translate.engines.table_decoder import TableDecoder, Tables


def normal(*size, seed=0):
    return torch.randn(*size, generator=torch.Generator().manual_seed(seed))


@pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="needs oneDNN")
@pytest.mark.parametrize("kind", [Product, SparseProduct])
@pytest.mark.parametrize("rows", [1, 5, SMALL_INPUT // 48 + 1])
@pytest.mark.parametrize(("outputs", "threshold"), [(64, -9), (37, 0), (64, 2), (37, 9)])  # from no zeros to all
def test_each_way_of_multiplying(kind, rows, outputs, threshold):
    weight, x = normal(outputs, 48), torch.threshold(normal(rows, 48, seed=1), threshold, 0)
    torch.testing.assert_close(kind(weight, torch.float32)(x), x @ weight.T)


def test_rounding_leaves_few_sizes_and_little_waste():
    rounded = [rounded_up(np.arange(count)) for count in range(1, 1025)]
    assert len(set(map(len, rounded))) == 112
    for count, rows in enumerate(rounded, 1):
        assert (rows == np.arange(len(rows)) % count).all() and count <= len(rows) <= count * 17 / 16


def test_screening_finds_the_float32_best_where_int8_does_not():
    weight, x = normal(250, 32), normal(300, 32, seed=1)
    weight = torch.cat([weight, weight + 0.002 * normal(250, 32, seed=2)])  # twins that int8 cannot tell apart
    logits, banned = x @ weight.T, [*range(20)]
    logits[:, banned] = -torch.inf
    ids, values = Screen(weight).likeliest(x, banned)
    assert ids[:, 0].tolist() == logits.argmax(dim=1).tolist()
    assert 100 < (ids >= 250).sum() < 200
    np.testing.assert_allclose(values[:, 0], logits.amax(dim=1), atol=1e-5)


@pytest.mark.parametrize("value", [0, 1, torch.nan])
def test_screening_stands_aside_where_no_token_stands_out(value):
    assert Screen(torch.full((500, 32), value, dtype=torch.float32)).likeliest(normal(40, 32), []) is None


@pytest.mark.parametrize("options", [{"norm": "pre"}, {"norm": "post", "positions": "learned", "heads": 1}])
@pytest.mark.parametrize("search", [Search(), Search(scored=True), Search(4), Search(3, n_best=3, banned=(0, 1, 5))])
def test_tables_give_what_the_cache_does(options, search, monkeypatch):
    monkeypatch.setattr(table_decoder, "ENCODER_TOKENS", 70)
    torch.manual_seed(3)
    model = Transformer(Shape(20, 12, 2, 2, 16, **{"heads": 2, **options}, feed_forward=32, tie_output=False)).eval()
    screen = Screen(model.generator.linear.weight.data)
    with_tables = partial(TableDecoder, streamlined(model), Tables(model.shape), screen)
    random = np.random.default_rng(0)
    for count in (2, 41, 3):  # the tables grow, and are used again
        sources = [random.integers(4, 20, random.integers(0, 9)).tolist() for _ in range(count)]
        found, expected = (
            search_batch(decoder, sources, search, 256) for decoder in (with_tables, partial(CachedDecoder, model))
        )
        assert [[one.ids for one in best] for best in found] == [[one.ids for one in best] for best in expected]
        scores = ([one.score for best in each for one in best] for each in (found, expected))
        np.testing.assert_allclose(*scores, atol=1e-5)


@given(st.lists(st.integers(0, 40)), st.integers(1, 8), st.integers(1, 400), st.integers(1, 8))
def test_dealt_batches_hold_each_source_once_within_the_budget(lengths, beam, tokens, workers):
    batches = deal_batches([[5] * length for length in lengths], beam, tokens, workers)
    assert sorted(itertools.chain(*batches)) == list(range(len(lengths))) and all(batches)
    for batch in batches:
        assert sum(lengths[index] + 1 for index in batch) <= tokens / beam + 2 * 41


def test_workers_are_dealt_like_shares_and_a_little_work_is_not_shared():
    sources = [[5] * (6 + index % 7) for index in range(1000)]
    totals = [sum(len(sources[index]) + 1 for index in batch) for batch in deal_batches(sources, 1, 3000, 2)]
    assert len(totals) == 4 and max(totals) - min(totals) < 40
    assert len(deal_batches(sources[:60], 1, 3000, 2)) == 1
