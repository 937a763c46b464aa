import itertools
import multiprocessing
import time

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from hanying.model import decoding
from hanying.model.decoding import CachedDecoder, search_model, top_by_groups, translate_ids
from hanying.model.search import (
    LENGTH_PENALTY,
    Beam,
    Greedy,
    Search,
    batches_by_length,
    length_limit,
    take_top,
)
from hanying.model.shape import EOS, PAD, SOS, UNK, Shape
from hanying.model.tokens import Tokens
from hanying.model.transformer import Transformer
from hanying.pipeline.translate.engines.batches import plan_batches, run_batches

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
    return search_model(model, sources, Search(**settings))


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


@pytest.fixture
def as_on_a_gpu(monkeypatch):
    """The search stays in torch, computes every row, and only now and then looks at what is done."""
    return lambda: monkeypatch.setitem(decoding.WAYS, "cpu", decoding.WAYS["cuda"])


@pytest.mark.parametrize("settings", [{}, {"scored": True}, {"beam": 4}, {"beam": 3, "n_best": 3, "banned": (0, 1, 5)}])
@pytest.mark.parametrize("target_vocab", [12, 500])
def test_search_on_the_device_finds_the_same(as_on_a_gpu, settings, target_vocab):
    model, random = random_model(target_vocab), np.random.default_rng(0)
    model.generator.linear.weight.data[EOS] *= 3  # so that sentences end at all lengths
    sources = [random.integers(4, 12, random.integers(0, 9)).tolist() for _ in range(30)]
    expected = search(model, sources, **settings)
    as_on_a_gpu()
    found = search(model, sources, **settings)
    assert [[one.ids for one in best] for best in found] == [[one.ids for one in best] for best in expected]
    np.testing.assert_allclose(*([one.score for best in each for one in best] for each in (found, expected)), atol=1e-5)


@pytest.mark.parametrize("beam", [1, 4])
def test_on_the_device_no_step_reads_a_value(as_on_a_gpu, beam):
    """Tensors on the meta device have no values, so reading one would raise."""
    as_on_a_gpu()
    with torch.inference_mode():
        decoder = CachedDecoder(random_model(500), np.array([[5, 6, EOS], [7, EOS, PAD]]))
        decoder.model.to("meta")
        decoder.device, decoder.memory_mask = "meta", decoder.memory_mask.to("meta")
        decoder.memories = [type(memory)(*(x.to("meta") for x in memory)) for memory in decoder.memories]
        state = (Greedy if beam == 1 else Beam)(decoder, torch.tensor([9, 9], device="meta"), Search(beam))
        for length in (1, 2, 3):
            state.step(decoder, Search(beam), length)
    assert state.newest.shape == (2, beam) and state.history.shape[-1] == 4


def test_a_batch_that_runs_out_of_memory_is_halved():
    def cramped(_module, inputs):
        if len(inputs[0].sentences) > 1:
            raise torch.OutOfMemoryError

    model = random_model()
    expected = translate_ids(model, SOURCES, 3)
    model.source_embedding.register_forward_pre_hook(cramped)
    assert translate_ids(model, SOURCES, 3) == expected


def test_validation_survives_odd_sources_and_weights():
    model = random_model(max_length=8)
    assert translate_ids(model, []) == []
    assert all(1 <= len(ids) <= 7 for ids in translate_ids(model, [[], [5] * 50], beam=2))
    model.generator.linear.weight.data.fill_(torch.nan)
    assert translate_ids(model, [[5]], beam=2) == [[]]


@pytest.mark.parametrize("columns", [4, 300, 640, 1000])
def test_top_by_groups_matches_topk(columns):
    values = torch.randn(200, columns, generator=torch.Generator().manual_seed(0))
    expected = values.topk(min(6, columns))
    torch.testing.assert_close(top_by_groups(values, 6), (expected.indices, expected.values))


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
