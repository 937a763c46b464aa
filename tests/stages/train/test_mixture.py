"""Weights for sources."""

from itertools import islice

import numpy as np
import pytest

from hanying.pipeline.stages.train.mixture import weighted_sampler
from hanying.pipeline.stages.train.sampler import Sampler
from support.toy import toy_pairs, write_corpus
from support.training import make_pairs, random_pairs
from support.versions import run_in_process


def weights(folder, *sources, given=None, replay=0.3):
    """Each source is its kind and its size. All sentences have one length."""
    sentences = [[5, 6, 7]] * sum(size for _, size in sources)
    runs = [{"kind": kind, "given": f"train.{n}", "pairs": size} for n, (kind, size) in enumerate(sources)]
    return [
        drawn / size
        for size, drawn in weighted_sampler(make_pairs(folder, sentences, sentences), runs, given, replay).sources
    ]


def test_a_source_is_drawn_as_often_as_its_weight_says_and_its_pairs_take_turns(tmp_path):
    sampler = Sampler(random_pairs(tmp_path, 100), [(20, 50), (80, 20)])
    counts = [np.bincount(sampler.epoch(1, number), minlength=100) for number in range(4)]
    assert len(sampler) == 70 and all(set(one[:20]) == {2, 3} and set(one[20:]) == {0, 1} for one in counts)
    assert sum(counts).tolist() == [10] * 20 + [1] * 80


def test_weighted_draws_resume_anywhere(tmp_path):
    sampler = Sampler(random_pairs(tmp_path, 100), [(20, 50), (80, 20)])
    draws = [draw.tolist() for draw in islice(sampler.draws(100, 1, 0), 30)]
    resumed = sampler.draws(100, 1, seen=sum(map(len, draws[:13])))
    assert [draw.tolist() for draw in islice(resumed, 17)] == draws[13:]


def test_only_an_outnumbered_source_is_repeated_and_a_stated_weight_holds(tmp_path):
    sources = ("real", 10_000), ("real", 4000), ("real", 100), ("real", 2)
    large, fair, small, tiny = weights(tmp_path, *sources)
    assert large == fair == 1 and 3 <= small < tiny <= 10
    assert weights(tmp_path, *sources, given={"train.0": 0.25, "train.2": 1})[:3] == [0.25, 1, 1]


def test_back_translations_do_not_drown_the_real_pairs(tmp_path):
    real, synthetic = weights(tmp_path, ("real", 1000), ("back-translated", 12_000))
    assert synthetic == 1 and real * 1000 > 12_000 / 5


@pytest.mark.parametrize("size", [300, 50_000])
def test_replay_has_its_share_whatever_the_size_of_the_parents_data(tmp_path, size):
    new, old = weights(tmp_path, ("real", 700), ("replayed", size), replay=0.3)
    assert (new * 700, old * size) == pytest.approx((700, 300), abs=1)


def test_a_weight_reaches_its_own_source_and_changes_only_training(store, tmp_path):
    pairs = toy_pairs(900)
    for language, side in (("zh", 0), ("en", 1)):
        (tmp_path / f"a.{language}").write_text("".join(f"{pair[side]}\n" for pair in pairs[:600]), "utf-8")
    own = write_corpus(tmp_path / "own.tsv", pairs[600:])

    def run(weight):
        sources = f"data.train=[{tmp_path}/a.zh, {tmp_path}/a.en, {{path: {own}, weight: {weight}}}]"
        return run_in_process(store, own, sources, "train.max_steps=1", until="train").stages

    first, second = run(3), run(5)
    assert [stages["train"].artifact.manifest.figures["weights"] for stages in (first, second)] == [[1, 3], [1, 5]]
    assert all(second[stage].cached for stage in ("download", "clean", "vocab", "encode"))
