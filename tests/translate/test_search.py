import itertools
import multiprocessing
import time
from functools import partial

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from hanying.model.decoding import CachedDecoder, translate_ids
from hanying.model.search import LENGTH_PENALTY, Search, batches_by_length, length_limit, search_batch, take_top
from hanying.model.shape import EOS, PAD, SOS, UNK, Shape
from hanying.model.tokens import Tokens
from hanying.model.transformer import Transformer
from hanying.pipeline.translate.engines.batches import plan_batches, run_batches
from hanying.pipeline.translate.engines.streamlining import streamlined

SOURCES = [[5, 6, 7], [8], [4, 9, 9, 10, 11, 6, 5, 4], [7, 7]]


def random_model(target_vocab=12, **options):
    torch.manual_seed(3)
    return Transformer(Shape(12, target_vocab, 2, 2, 16, 2, 32, tie_output=False, **options)).eval()


@torch.no_grad()
def uncached(model, source, target):
    """The log-probabilities after SOS and after each target token, from one whole pass."""
    return model(Tokens.padded(torch.tensor([[*source, EOS]])), Tokens.padded(torch.tensor([[SOS, *target]])))


def rescore(model, source, ids):
    chosen = [*ids, EOS][: length_limit(len(source), model.shape.max_length)]
    return uncached(model, source, ids)[range(len(chosen)), chosen].sum().item() / len(chosen) ** LENGTH_PENALTY


def search(model, sources, **settings):
    return search_batch(partial(CachedDecoder, model), sources, Search(**settings), model.shape.max_length)


@pytest.mark.parametrize("norm", ["pre", "post"])
def test_cached_greedy_search_matches_uncached(norm):
    model = random_model(norm=norm)
    for source, found in zip(SOURCES, translate_ids(model, SOURCES), strict=True):
        expected = []
        while len(expected) < 3 * len(source) + 10:
            row = uncached(model, source, expected)[-1]
            row[[PAD, SOS, UNK] if expected else [PAD, SOS, UNK, EOS]] = -torch.inf
            if row.argmax() == EOS:
                break
            expected.append(int(row.argmax()))
        assert found == expected


@pytest.mark.parametrize("beam", [1, 4])
def test_padding_and_company_change_nothing(beam):
    model = random_model()
    assert translate_ids(model, SOURCES, beam) == [translate_ids(model, [source], beam)[0] for source in SOURCES]


def test_beam_scores_are_the_models_own():
    model = random_model()
    for source, found in zip(SOURCES, search(model, SOURCES, beam=4, n_best=4), strict=True):
        scores = [hypothesis.score for hypothesis in found]
        assert len({tuple(hypothesis.ids) for hypothesis in found}) == 4
        assert scores == sorted(scores, reverse=True)
        assert scores == pytest.approx([rescore(model, source, hypothesis.ids) for hypothesis in found], abs=1e-4)


def test_a_beam_wider_than_the_vocabulary_finds_the_best_of_all_translations():
    model = random_model(target_vocab=7, max_length=4)
    everything = [list(ids) for length in (1, 2, 3) for ids in itertools.product((4, 5, 6), repeat=length)]
    (found,) = search(model, [[5, 6]], beam=64, n_best=len(everything))
    assert [hypothesis.ids for hypothesis in found] == sorted(everything, key=lambda ids: -rescore(model, [5, 6], ids))


def test_a_scored_beam_of_one_is_no_worse_than_greedy_search():
    model = random_model()
    scored, greedy = search(model, SOURCES, scored=True), translate_ids(model, SOURCES)
    for source, best, ids in zip(SOURCES, scored, greedy, strict=True):
        assert best[0].score >= rescore(model, source, ids) - 1e-5


def test_rows_out_of_use_change_nothing_for_the_others():
    sources = np.array([[5, 6, EOS], [7, EOS, PAD]])
    whole, thinned = CachedDecoder(random_model(), sources), CachedDecoder(random_model(), sources)
    in_use = np.array([True, False, True, True])
    for position, ids in enumerate(np.array([[4, 5, 6, 7], [8, 9, 10, 11]])):
        expected = whole.likeliest(ids, position, 3, [], scored=True)
        found = thinned.likeliest(np.where(in_use, ids, PAD), position, 3, [], scored=True)
        np.testing.assert_array_equal(found[0], expected[0][in_use])
        np.testing.assert_allclose(found[1], expected[1][in_use], atol=1e-5)


def test_validation_survives_odd_sources_and_weights():
    model = random_model(max_length=8)
    assert translate_ids(model, []) == []
    assert all(1 <= len(ids) <= 7 for ids in translate_ids(model, [[], [5] * 50], beam=2))
    model.generator.linear.weight.data.fill_(torch.nan)
    assert translate_ids(model, [[5]], beam=2) == [[]]


@pytest.mark.parametrize("options", [{"norm": "pre"}, {"norm": "post", "positions": "learned"}])
@pytest.mark.parametrize("length", [0, 4, 20, 140])
def test_a_streamlined_model_computes_the_same(options, length):
    model, ids = random_model(**options).requires_grad_(False), [5, 6, 7, 8] * (length // 4)
    torch.testing.assert_close(uncached(streamlined(model), ids, ids), uncached(model, ids, ids))


def test_take_top_matches_a_sort():
    values = np.random.default_rng(0).normal(size=(9, 50)).astype(np.float32)
    columns, top = take_top(values.copy(), 6, [0, 1])
    assert (columns == 2 + np.argsort(-values[:, 2:])[:, :6]).all()
    assert (top == np.take_along_axis(values, columns, axis=1)).all()


@given(st.lists(st.integers(0, 40)), st.integers(0, 200))
def test_batches_hold_each_source_once_within_the_budget(lengths, tokens):
    batches = batches_by_length([length + 1 for length in lengths], tokens)
    assert sorted(itertools.chain(*batches)) == list(range(len(lengths)))
    for batch in batches:
        sizes = [lengths[index] + 1 for index in batch]
        assert len(batch) == 1 or (sum(sizes[:-1]) < tokens and len(batch) * max(sizes) <= 2 * tokens)


@pytest.mark.parametrize("beam", [1, 5])
def test_every_worker_gets_as_many_batches(beam):
    sources = [[5] * (6 + index % 7) for index in range(1000)]
    assert len(plan_batches(sources, beam, tokens=3000, workers=2)) == {1: 4, 5: 18}[beam]


def test_an_interrupted_call_leaves_no_batches_queued():
    begun = []

    def interrupted(batch):
        begun.append(batch)
        time.sleep(0.02)
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run_batches(interrupted, [[4]] * 100, [[index] for index in range(100)], workers=2)
    assert run_batches(list, [[4], [5]], [[1], [0]], workers=2) == [[4], [5]]
    assert len(begun) < 50


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
@pytest.mark.filterwarnings("ignore:This process:DeprecationWarning")
def test_a_forked_process_does_not_wait_for_its_parents_threads():
    arguments = (list, [[4], [5]], [[1], [0]], 2)
    expected = run_batches(*arguments)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(run_batches, arguments).get(timeout=30) == expected
