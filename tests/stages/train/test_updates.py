"""What one update does, and the rate that it does it at."""

import pytest
import torch

from hanying.model.shape import PAD
from hanying.pipeline.stages.train.muon import Muon, orthogonalise
from hanying.pipeline.stages.train.schedule import learning_rate
from hanying.pipeline.system.threads import torch_threads
from support.training import make_pairs, random_pairs, run_out_of_memory, tiny_learner, whole_update


def gradient(learner):
    return [weight.grad for weight in learner.weights]


def test_micro_batches_of_2_and_20_tokens_give_the_gradient_of_one_batch_of_22(tmp_path):
    pairs = make_pairs(tmp_path, [[5, 6], [7, 8, 9]], [[4], list(range(4, 23))])
    split, whole, both = tiny_learner(micro_batch_tokens=12, clip_norm=1e9), tiny_learner(), pairs.batch()
    assert len(pairs.parts(12)) == 2
    split.learn(whole_update(pairs), 1, 0)
    whole.model.zero_grad()
    log_p = whole.model(both.source, both.target)
    torch.nn.functional.cross_entropy(log_p, both.labels, ignore_index=PAD, label_smoothing=0.1).backward()
    torch.testing.assert_close(gradient(split), gradient(whole))


def test_cores_that_share_an_update_give_its_gradient_and_the_same_dropout_every_time(tmp_path):
    update, alone, shared = whole_update(random_pairs(tmp_path, 150)), tiny_learner(), tiny_learner()
    with torch_threads(1):
        expected = alone.learn(update, 1, 0)
    with torch_threads(3):
        assert shared.ranks.workers_for(update.pairs) == 3
        torch.testing.assert_close(shared.learn(update, 1, 0), expected)
        noisy = [tiny_learner(dropout=0.3).learn(update, 1, 0).tolist() for _ in range(5)]
    torch.testing.assert_close(gradient(shared), gradient(alone))
    assert noisy == [noisy[0]] * 5 != [expected.tolist()] * 5


def test_running_out_of_memory_splits_the_batch_and_loses_nothing(tmp_path, caplog):
    update, roomy, cramped = whole_update(random_pairs(tmp_path, 40)), tiny_learner(), tiny_learner()
    run_out_of_memory(cramped.model, above_tokens=100)
    torch.testing.assert_close(cramped.learn(update, 1, 0.01), roomy.learn(update, 1, 0.01))
    torch.testing.assert_close(gradient(cramped), gradient(roomy))
    assert "memory ran out" in caplog.text
    run_out_of_memory(cramped.model, above_tokens=0)
    with pytest.raises(torch.OutOfMemoryError):
        cramped.learn(update, 2, 0.01)


@pytest.mark.parametrize("overflowing", [0, 1])
def test_under_loss_scaling_an_overflow_in_one_optimiser_stops_both(tmp_path, overflowing):
    update, learner = whole_update(random_pairs(tmp_path, 20)), tiny_learner(optimizer="muon")
    learner.scaler, before = torch.GradScaler("cpu", init_scale=8), learner.all_weights.clone()
    with learner.optimizers[overflowing].param_groups[0]["params"][0].register_hook(lambda grad: grad + torch.inf):
        learner.learn(update, 1, 0.01)
    assert torch.equal(learner.all_weights, before) and learner.scaler.get_scale() == 4
    learner.learn(update, 2, 0.01)
    assert learner.all_weights.isfinite().all() and not torch.equal(learner.all_weights, before)


def test_adam_has_the_papers_constants():
    (adam,) = tiny_learner().optimizers
    assert (adam.defaults["betas"], adam.defaults["eps"]) == ((0.9, 0.98), 1e-9)


@pytest.mark.parametrize("optimizer", ["adam", "muon"])
def test_restored_learner_goes_on_bit_for_bit(tmp_path, optimizer):
    update = whole_update(random_pairs(tmp_path, 20))
    unbroken, resumed = tiny_learner(optimizer=optimizer), tiny_learner(optimizer=optimizer)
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
        Muon(ours, torch.tensor(0.01), 0.1, torch.float32),
        torch.optim.Muon(theirs, 0.01, momentum=0.9, ns_steps=3, adjust_lr_fn="match_rms_adamw"),
    )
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
