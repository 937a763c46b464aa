"""What one update does, and the rate that it does it at."""

import numpy as np
import pytest
import torch

from hanying.model.shape import PAD
from hanying.pipeline.config.train import TrainConfig
from hanying.pipeline.stages.train.batches import without_loss
from hanying.pipeline.stages.train.learner import Learner
from hanying.pipeline.stages.train.muon import Muon, orthogonalise
from hanying.pipeline.stages.train.ranks import Ranks
from hanying.pipeline.stages.train.schedule import learning_rate
from hanying.pipeline.stages.train.updates import Update
from support.training import make_pairs, random_pairs, tiny_model


def learner(**settings):
    config = TrainConfig(device="cpu", precision="float32", **settings)
    return Learner(tiny_model(), config, 0.1, 0, Ranks(config))


def test_micro_batches_of_2_and_20_tokens_give_the_gradient_of_one_batch_of_22(tmp_path):
    pairs = make_pairs(tmp_path, [[5, 6], [7, 8, 9]], [[4], list(range(4, 23))])
    short, long, both = (pairs.batch(np.array(indices)) for indices in ([0], [1], [0, 1]))
    split, whole = learner(), learner()
    split.accumulate_gradient(Update([short, long, without_loss(long)], sentences=2, tokens=22, seed=0))
    log_p = whole.model(both.source, both.target)
    torch.nn.functional.cross_entropy(log_p, both.labels, ignore_index=PAD, label_smoothing=0.1).backward()
    torch.testing.assert_close([weight.grad for weight in split.weights], [weight.grad for weight in whole.weights])


def test_adam_has_the_papers_constants():
    (adam,) = learner().optimizers
    assert (adam.defaults["betas"], adam.defaults["eps"]) == ((0.9, 0.98), 1e-9)


@pytest.mark.parametrize("optimizer", ["adam", "muon"])
def test_restored_learner_goes_on_bit_for_bit(tmp_path, optimizer):
    update = Update([random_pairs(tmp_path, 20).batch(np.arange(20))], sentences=20, tokens=160, seed=0)
    unbroken, resumed = learner(optimizer=optimizer), learner(optimizer=optimizer)
    losses = [unbroken.learn(update, step, 0.01)[0] for step in range(40, 50)]
    assert losses[-1] < 0.9 * losses[0]
    resumed.restore(unbroken.tensors())
    for each in (unbroken, resumed):
        each.learn(update, 50, 0.01)
    torch.testing.assert_close(resumed.tensors(), unbroken.tensors(), atol=0, rtol=0)


def test_orthogonalise_evens_out_singular_values():
    torch.manual_seed(0)
    matrices = torch.randn(3, 16, 48) * torch.logspace(0, -1, 16)[:, None]
    values = torch.linalg.svdvals(orthogonalise(matrices))
    assert 0.5 < values.min() < values.max() < 1.5


def test_muon_steps_where_torchs_does():
    torch.manual_seed(0)
    ours, theirs = ([torch.zeros(shape, requires_grad=True) for shape in ((16, 48), (48, 16))] for _ in range(2))
    muon, reference = (
        Muon(ours, 0.1, torch.float32),
        torch.optim.Muon(theirs, 0.01, momentum=0.9, ns_steps=3, adjust_lr_fn="match_rms_adamw"),
    )
    muon.param_groups[0]["lr"] = 0.01
    for _ in range(3):
        for mine, other in zip(ours, theirs, strict=True):
            mine.grad = torch.randn_like(mine)
            other.grad = mine.grad.clone()
        muon.step()
        reference.step()
    for mine, other in zip(ours, theirs, strict=True):
        assert (mine - other).norm() < 0.05 * other.norm()


def test_schedules():
    rates = {
        schedule: [learning_rate(schedule, 1e-3, 100, step, (step - 1) / 1000) for step in range(1, 1001)]
        for schedule in ("linear", "inverse_sqrt", "constant")
    }
    for curve in rates.values():
        assert curve.index(max(curve)) + 1 == 100
        assert curve[49] == pytest.approx(5e-4)
    assert rates["inverse_sqrt"][399] == pytest.approx(5e-4)
    assert rates["constant"][-1] == 1e-3
    assert 0 < rates["linear"][-1] < 2e-6
