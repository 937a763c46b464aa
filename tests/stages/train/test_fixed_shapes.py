"""Training in fixed shapes, as far as it goes without a GPU: all but the CUDA graph."""

import logging
from functools import partial
from itertools import islice

import numpy as np
import pytest
import torch

from hanying.pipeline.config.load import load_config
from hanying.pipeline.graph.run import run_pipeline
from hanying.pipeline.stages.train.batches import Pairs
from hanying.pipeline.stages.train.grids import Grid
from hanying.pipeline.stages.train.replay import SAMPLES, Replay, proven_replay
from hanying.pipeline.stages.train.sampler import Sampler
from hanying.pipeline.stages.train.updates import updates
from support.commands import real_data
from support.training import make_pairs, random_pairs, run_out_of_memory, tiny_learner, whole_update


@pytest.fixture
def compile_with(monkeypatch):
    """Tracing is real, but no C++ is built, which would take a minute for each test."""
    torch.compiler.reset()
    yield lambda backend, compile=torch.compile: monkeypatch.setattr(
        torch, "compile", partial(compile, backend=backend)
    )
    torch.compiler.reset()


def stream(tmp_path, learner, count=12):
    return list(islice(updates(Sampler(random_pairs(tmp_path, 2000)), 300, 1, 0, learner.ranks), count))


def assert_learns_as_the_plain_way(way, plain, coming):
    for step, update in enumerate(coming, 1):
        torch.testing.assert_close(way.learn(way.prepared(update), step, 1e-3), plain.learn(update, step, 1e-3))
        for ours, theirs in zip(way.learner.weights, plain.weights, strict=True):
            torch.testing.assert_close(ours.grad, theirs.grad, atol=1e-5, rtol=1e-3)


@pytest.mark.parametrize("settings", [{}, {"optimizer": "muon", "consistency": 2, "micro_batch_tokens": 140}])
def test_it_gives_the_plain_loss_and_gradient_and_compiles_nothing_after_the_warm_up(tmp_path, compile_with, settings):
    graphs = []
    compile_with(lambda graph, _: graphs.append(graph) or graph)
    learner, plain = tiny_learner(**settings), tiny_learner(**settings)
    coming = stream(tmp_path, learner)
    way, after_warm_up = proven_replay(learner, coming), len(graphs)
    assert isinstance(way, Replay) and way.grid.passes == (3 if settings else 1)
    torch.testing.assert_close(learner.tensors(), plain.tensors(), atol=0, rtol=0)

    too_long, too_many = make_pairs(tmp_path, [[5] * 200], [[6] * 3]), random_pairs(tmp_path.parent, 90)
    odd = [whole_update(pairs) for pairs in (too_long, too_many, too_many.take(np.arange(1)))]
    assert [way.prepared(update).grids is None for update in odd] == [True, True, False]
    assert_learns_as_the_plain_way(way, plain, [*coming[:3], *odd, *coming[3:6]])
    assert 0 < len(graphs) == after_warm_up


def test_dropout_is_back_after_the_proof_and_follows_the_seed(tmp_path, compile_with):
    compile_with("eager")
    learner = tiny_learner(dropout=0.2)
    coming = stream(tmp_path, learner)
    way = proven_replay(learner, coming)
    update = way.prepared(coming[0])
    losses = [float(way.learn(update._replace(seed=seed), 1, 0)[0]) for seed in (1, 2, 1)]
    assert isinstance(way, Replay) and losses[0] == losses[2] != losses[1]


def without_a_compiler(graph, inputs):
    raise OSError("no C compiler")


def with_wrong_results(graph, inputs):
    return lambda *values: [1.2 * x if x.is_floating_point() else x for x in graph(*values)]


def with_wrong_gradients(graph, inputs):
    return lambda *values: [2 * x - x.detach() if x.requires_grad else x for x in graph(*values)]


@pytest.mark.parametrize(
    ("backend", "reason"),
    [
        (without_a_compiler, "no C compiler"),
        (with_wrong_results, "its loss is"),
        (with_wrong_gradients, "its gradient"),
    ],
)
def test_after_a_failure_the_run_goes_on_the_plain_way_and_says_why(tmp_path, compile_with, caplog, backend, reason):
    compile_with(backend)
    learner = tiny_learner()
    coming = stream(tmp_path, learner)
    with caplog.at_level(logging.WARNING):
        way = proven_replay(learner, coming)
    assert not isinstance(way, Replay)
    assert "going on without compiling" in caplog.text and reason in caplog.text
    assert_learns_as_the_plain_way(way, tiny_learner(), coming[:3])


def test_a_grid_that_runs_out_of_memory_is_split(tmp_path, compile_with):
    compile_with("eager")
    learner = tiny_learner()
    coming = stream(tmp_path, learner)
    run_out_of_memory(learner.model, above_tokens=300, only_whole_grids=True)
    way = proven_replay(learner, coming)
    assert isinstance(way, Replay) and way.grid.passes > 1
    assert_learns_as_the_plain_way(way, tiny_learner(), coming[:3])


@pytest.mark.parametrize("corpus", ["tatoeba/split/train.zh", "mixed/train"])
def test_grids_are_nine_tenths_full_on_real_corpora(store, corpus):
    config = load_config(corpus=[str(real_data(corpus))])
    encoded = run_pipeline(config, store, until="encode").stages["encode"].artifact.path
    pairs, ranks = Pairs.open(encoded, "train", "zh2en"), tiny_learner().ranks
    for tokens in (2000, 8000):
        coming = (update.pairs for update in updates(Sampler(pairs), tokens, 1, 0, ranks))
        grid = Grid.fitting(list(islice(coming, SAMPLES)), most_tokens=50_000)
        fitting = [unseen for unseen in islice(coming, 200) if grid.pack(unseen, pinned=False) is not None]
        assert len(fitting) >= 194
        assert np.mean([unseen.lengths().sum() for unseen in fitting]) / sum(grid.cells) >= 0.9
