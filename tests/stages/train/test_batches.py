from itertools import islice

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from hanying.model.shape import EOS, PAD, SOS
from hanying.model.tokens import Tokens
from hanying.pipeline.stages.train.packing import fill_rows
from hanying.pipeline.stages.train.sampler import Sampler
from support.training import make_pairs, random_pairs, tiny_model


def test_labels_are_the_target_shifted_by_one_and_end_in_eos(tmp_path):
    batch = make_pairs(tmp_path, [[7, 8, 9]], [[4, 5]]).batch()
    assert batch.source.ids.tolist() == [7, 8, 9, EOS] + [PAD] * 28
    assert batch.target.ids[:3].tolist() == [SOS, 4, 5]
    assert batch.labels.tolist() == [4, 5, EOS] + [PAD] * 29


@pytest.mark.parametrize("count", [1, 2, 9, 40, 133])
def test_sizes_are_round_and_the_tokens_that_fill_them_belong_to_no_sentence(tmp_path, count):
    batch = random_pairs(tmp_path, count).batch()
    for tokens, ids in ((batch.source, batch.source.ids), (batch.target, batch.labels)):
        assert (len(ids) % 32, tokens.sentences.shape[1] % 4) == (0, 0)
        assert len(set(tokens.cells.tolist())) == len(ids)
        assert torch.equal(tokens.sentences.flatten()[tokens.cells] == 0, ids == PAD)


def test_sentences_that_share_a_row_do_not_see_each_other(tmp_path):
    pairs, model = random_pairs(tmp_path, 40), tiny_model()
    batch = pairs.batch()
    assert len(batch.source.sentences) < 30
    together = model(batch.source, batch.target).gather(1, batch.labels[:, None])[batch.labels != PAD].sum()

    def alone(source, target):
        log_p = model(Tokens.padded(torch.tensor([[*source, EOS]])), Tokens.padded(torch.tensor([[SOS, *target]])))
        return log_p.gather(1, torch.tensor([*target, EOS])[:, None]).sum()

    torch.testing.assert_close(together, sum(alone(pairs.source[i], pairs.target[i]) for i in range(40)))


@pytest.mark.parametrize(("count", "tokens"), [(1, 50), (7, 1), (50, 70), (200, 100)])
@pytest.mark.parametrize("ranks", [1, 2, 3])
def test_each_example_comes_once_an_epoch_on_any_number_of_ranks(tmp_path, count, tokens, ranks):
    pairs, seen = random_pairs(tmp_path, count), []
    for draw in Sampler(pairs).draws(tokens, seed=1, seen=0):
        seen += [index for rank in range(ranks) for index in draw[pairs.take(draw).share(rank, ranks)]]
        if len(seen) >= 2 * count:
            break
    assert sorted(seen[:count]) == sorted(seen[count:]) == list(range(count))


def test_updates_hold_the_tokens_asked_for_and_resume_anywhere(tmp_path):
    pairs = random_pairs(tmp_path, 300)
    draws = [draw.tolist() for draw in islice(Sampler(pairs).draws(200, seed=1, seen=0), 30)]
    assert all(175 < pairs.target.lengths(np.array(draw)).sum() <= 200 for draw in draws[:8])
    assert all(80 < pairs.target.lengths(np.array(draw)).sum() <= 200 for draw in draws)
    for stop in (3, 17):
        resumed = Sampler(pairs).draws(200, seed=1, seen=sum(map(len, draws[:stop])))
        assert [draw.tolist() for draw in islice(resumed, 30 - stop)] == draws[stop:]


@given(st.lists(st.tuples(st.integers(1, 24), st.integers(1, 40)), min_size=1), st.integers(0, 30), st.integers(0, 30))
def test_rows_hold_each_pair_once_within_their_room(pairs, more_source, more_target):
    lengths, room = np.array(pairs).T, (24 + more_source, 40 + more_target)
    order, per_row = fill_rows(lengths, room)
    assert sorted(order) == list(range(len(pairs))) and per_row.min() > 0
    assert all((lengths[:, row].sum(axis=1) <= room).all() for row in np.split(order, per_row.cumsum()[:-1]))


@pytest.mark.parametrize(("count", "most_tokens", "workers"), [(1, 5, 2), (3, 1, 1), (200, 300, 1), (200, 5000, 4)])
def test_micro_batches_hold_each_pair_once(tmp_path, count, most_tokens, workers):
    pairs = random_pairs(tmp_path, count)
    parts = pairs.parts(most_tokens, workers)
    found = [(part.source[index], part.target[index]) for part in parts for index in range(len(part))]
    assert sorted(found) == sorted((pairs.source[index], pairs.target[index]) for index in range(count))
    assert all(len(part) == 1 or part.target.tokens < 1.1 * most_tokens / workers for part in parts)
