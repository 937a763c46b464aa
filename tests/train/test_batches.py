from itertools import islice

import numpy as np
import pytest
import torch

from hanying.model.shape import EOS, SOS
from hanying.model.tokens import Tokens
from support.training import make_pairs, random_pairs, tiny_model


def test_labels_are_the_target_shifted_by_one_and_end_in_eos(tmp_path):
    batch = make_pairs(tmp_path, [[7, 8, 9]], [[4, 5]]).batch(np.array([0]))
    assert batch.source.ids.tolist() == [7, 8, 9, EOS]
    assert batch.target.ids.tolist() == [SOS, 4, 5]
    assert batch.labels.tolist() == [4, 5, EOS]


def test_sentences_that_share_a_row_do_not_see_each_other(tmp_path):
    pairs, model = random_pairs(tmp_path, 40), tiny_model()
    (indices,) = pairs.share(np.arange(40), 0, 1, 10_000)
    batch = pairs.batch(indices)
    assert len(batch.source.sentences) < 30
    together = model(batch.source, batch.target).gather(1, batch.labels[:, None]).sum()

    def alone(source, target):
        log_p = model(Tokens.padded(torch.tensor([[*source, EOS]])), Tokens.padded(torch.tensor([[SOS, *target]])))
        return log_p.gather(1, torch.tensor([*target, EOS])[:, None]).sum()

    torch.testing.assert_close(together, sum(alone(pairs.source[i], pairs.target[i]) for i in range(40)))


@pytest.mark.parametrize(("count", "tokens"), [(1, 50), (7, 1), (50, 70), (200, 100)])
@pytest.mark.parametrize("ranks", [1, 2, 3])
def test_each_example_comes_once_an_epoch_on_any_number_of_ranks(tmp_path, count, tokens, ranks):
    pairs, seen = random_pairs(tmp_path, count), []
    for draw in pairs.draws(tokens, seed=1, seen=0):
        seen += [index for rank in range(ranks) for part in pairs.share(draw, rank, ranks, 30) for index in part]
        if len(seen) >= 2 * count:
            break
    assert sorted(seen[:count]) == sorted(seen[count:]) == list(range(count))


def test_updates_hold_the_tokens_asked_for_and_resume_anywhere(tmp_path):
    pairs = random_pairs(tmp_path, 300)
    draws = [draw.tolist() for draw in islice(pairs.draws(200, seed=1, seen=0), 30)]
    assert all(200 - 16 < pairs.target.lengths(np.array(draw)).sum() <= 200 for draw in draws[:8])
    for stop in (3, 17):
        resumed = pairs.draws(200, seed=1, seen=sum(map(len, draws[:stop])))
        assert [draw.tolist() for draw in islice(resumed, 30 - stop)] == draws[stop:]
