"""The model against torch.nn.Transformer and its own formulas, and the faults that tutorial Transformers have."""

import math

import pytest
import torch
from torch import nn
from torch.nn import functional as F

from hanying.model import loss as fused
from hanying.model.attention import ScaledDotProduct, attention_weights
from hanying.model.cache import KeyValueCache
from hanying.model.dropout import Dropout, hashed_mask
from hanying.model.embedding import sinusoids
from hanying.model.initialisation import initialise
from hanying.model.products import product
from hanying.model.shape import PAD, Shape
from hanying.model.tokens import Tokens
from hanying.model.transformer import Transformer
from hanying.pipeline.system.threads import torch_threads
from hanying.pipeline.translate.bundle import Bundle, load_transformer, save_weights

# Source and target lengths differ, within a pair and between pairs.
SOURCE = torch.tensor([[5, 6, 7, 8, 9, 10, 2], [11, 12, 2, 0, 0, 0, 0], [4, 2, 0, 0, 0, 0, 0]])
TARGET = torch.tensor([[1, 4, 0, 0], [1, 5, 6, 7], [1, 8, 9, 0]])
OPTIONS = [{}, {"norm": "post"}, {"positions": "learned", "tie_output": False}]


def tiny(**options):
    torch.manual_seed(0)
    sizes = {"encoder_layers": 2, "decoder_layers": 2, "width": 16, "heads": 4, "feed_forward": 24, "dropout": 0}
    model = Transformer(Shape(source_vocab=20, target_vocab=20, **sizes | options)).eval()
    for parameter in model.parameters():
        nn.init.normal_(parameter, mean=parameter.dim() == 1, std=0.3)
    return model


def torch_weights(model):
    """Our weights under torch.nn.Transformer's names."""
    weights = {}
    for stack in ("encoder", "decoder"):
        for index, layer in enumerate(getattr(model, stack)):
            own = {
                "self_attn.in_proj_weight": layer.self_attention.query_key_value.weight,
                "self_attn.out_proj.weight": layer.self_attention.output.weight,
                "linear1.weight": layer.feed_forward.expand.weight,
                "linear2.weight": layer.feed_forward.output.weight,
            }
            norms = [layer.around_self_attention.norm, layer.around_feed_forward.norm]
            if stack == "decoder":
                cross = layer.cross_attention
                own["multihead_attn.in_proj_weight"] = torch.cat([cross.query.weight, cross.key_value.weight])
                own["multihead_attn.out_proj.weight"] = cross.output.weight
                norms.insert(1, layer.around_cross_attention.norm)
            own |= {f"norm{n}.{name}": p for n, norm in enumerate(norms, 1) for name, p in norm.named_parameters()}
            weights |= {f"{stack}.layers.{index}.{name}": weight for name, weight in own.items()}
        weights |= {f"{stack}.norm.{name}": p for name, p in getattr(model, f"{stack}_norm").named_parameters()}
    return weights


@pytest.mark.filterwarnings("ignore:enable_nested_tensor")
@pytest.mark.parametrize("norm", ["pre", "post"])
@pytest.mark.parametrize("layout", [Tokens.padded, Tokens.packed])
def test_layers_match_torch_given_the_same_weights(norm, layout):
    model = tiny(norm=norm)
    reference = nn.Transformer(16, 4, 2, 2, 24, dropout=0, batch_first=True, norm_first=norm == "pre")
    if norm == "post":
        reference.encoder.norm = reference.decoder.norm = None
    zero_biases = {name: torch.zeros_like(weight) for name, weight in reference.state_dict().items()}
    reference.load_state_dict(zero_biases | torch_weights(model))

    def embed(embedding, ids):
        return embedding.words.weight[ids] * 4 + sinusoids(ids.shape[1], 16)

    expected = reference(
        embed(model.source_embedding, SOURCE),
        embed(model.target_embedding, TARGET),
        tgt_mask=torch.ones(4, 4, dtype=torch.bool).triu(1),
        src_key_padding_mask=SOURCE == PAD,
        memory_key_padding_mask=SOURCE == PAD,
    )
    source, target = layout(SOURCE), layout(TARGET)
    actual = target.to_grid(model.decode(target, model.encode(source), source))
    torch.testing.assert_close(actual[TARGET != PAD], expected[TARGET != PAD], atol=1e-5, rtol=1e-4)


@pytest.mark.parametrize("options", OPTIONS)
def test_padding_and_neighbours_change_nothing(options):
    """Also fails if positions run along the batch axis, or the padding mask is missing or transposed."""
    model = tiny(**options)
    together = model(Tokens.padded(SOURCE), Tokens.padded(TARGET)).view(3, 4, -1)
    for source, target, batched in zip(SOURCE, TARGET, together, strict=True):
        alone = model(Tokens.padded(source[source != PAD][None]), Tokens.padded(target[target != PAD][None]))
        torch.testing.assert_close(batched[target != PAD], alone, atol=1e-5, rtol=1e-4)


@pytest.mark.parametrize("options", OPTIONS)
def test_cached_steps_match_decoding_all_at_once(options):
    """A step cannot see the future, so this also checks the causal mask."""
    model, source = tiny(**options), Tokens.packed(SOURCE)
    whole = model(source, Tokens.padded(TARGET)).view(3, 4, -1)
    memories, caches = model.remember(model.encode(source), source), [KeyValueCache() for _ in model.decoder]
    for position, ids in enumerate(TARGET.T):
        newest = Tokens(ids, torch.full((3,), position), torch.ones(3, 1), None)
        state = model.decode_step(newest, None, memories, (SOURCE != PAD)[:, None, None], caches)
        torch.testing.assert_close(
            model.generator(state)[ids != PAD], whole[ids != PAD, position], atol=1e-5, rtol=1e-4
        )


@pytest.mark.parametrize("layout", [Tokens.padded, Tokens.packed])
def test_twin_tokens_get_the_same_result_but_for_dropout(layout):
    model, source, target = tiny(dropout=0.3), layout(SOURCE), layout(TARGET)
    expected = model(source, target).repeat(2, 1)
    torch.testing.assert_close(model(source.twice(), target.twice()), expected, atol=1e-5, rtol=1e-4)
    noisy = model.train()(source.twice(), target.twice())
    assert not torch.isclose(*noisy.chunk(2)).all(dim=1).any()


def test_cross_attention_starts_out_copying_the_source():
    model = tiny()
    initialise(model)
    source, target, encoded = Tokens.padded(SOURCE[:1, :1]), Tokens.padded(TARGET[:1, :1]), torch.randn(1, 16)
    blocks = zip(model.decoder, model.remember(encoded, source), strict=True)
    added = sum(layer.cross_attention(torch.randn(1, 16), target, memory, None) for layer, memory in blocks)
    torch.testing.assert_close(added, encoded)


def test_each_position_gets_a_distribution_over_the_vocabulary():
    log_probabilities = tiny()(Tokens.packed(SOURCE), Tokens.packed(TARGET))
    assert log_probabilities.shape == (9, 20)
    torch.testing.assert_close(log_probabilities.exp().sum(dim=1), torch.ones(9))


def test_sinusoids_follow_the_paper():
    table = sinusoids(50, 16)
    assert table[37, 6].item() == pytest.approx(math.sin(37 / 10000 ** (6 / 16)), abs=1e-5)
    assert table[37, 7].item() == pytest.approx(math.cos(37 / 10000 ** (6 / 16)), abs=1e-5)


def test_fused_attention_equals_its_formula():
    torch.manual_seed(0)
    query, key, value = torch.randn(2, 3, 4, 8), torch.randn(2, 3, 6, 8), torch.randn(2, 3, 6, 8)
    mask = (torch.arange(6) < torch.tensor([[6], [2]]))[:, None, None]
    weights = attention_weights(query, key, mask)
    torch.testing.assert_close(ScaledDotProduct()(query, key, value, mask), weights @ value)
    torch.testing.assert_close(ScaledDotProduct()(query, key, value, None), attention_weights(query, key, None) @ value)
    assert weights[1, :, :, 2:].eq(0).all()


@pytest.mark.parametrize("smoothing", [0, 0.1])
@pytest.mark.parametrize(("bytes_at_once", "round_vocabulary"), [(240, 1), (10_000, 1), (240, 64)])
def test_fused_loss_equals_cross_entropy_ignoring_pad(monkeypatch, smoothing, bytes_at_once, round_vocabulary):
    monkeypatch.setitem(fused.ROUND_VOCABULARY, "cpu", round_vocabulary)
    monkeypatch.setitem(fused.LOGIT_BYTES_AT_ONCE, "cpu", bytes_at_once)
    torch.manual_seed(0)
    x, weight = torch.randn(7, 16, requires_grad=True), torch.randn(20, 16, requires_grad=True)
    labels = torch.tensor([4, PAD, 19, 2, PAD, 4, 7])
    actual = fused.SummedLoss(smoothing)(x, weight, labels) / 5
    expected = F.cross_entropy(x @ weight.T, labels, ignore_index=PAD, label_smoothing=smoothing)
    torch.testing.assert_close(actual, expected)
    torch.testing.assert_close(torch.autograd.grad(actual, (x, weight)), torch.autograd.grad(expected, (x, weight)))


def test_consistency_adds_the_gradient_of_the_divergence_between_two_passes(monkeypatch):
    monkeypatch.setitem(fused.LOGIT_BYTES_AT_ONCE, "cpu", 400)
    torch.manual_seed(0)
    x, weight = torch.randn(7, 2, 16, requires_grad=True), torch.randn(20, 16, requires_grad=True)
    labels = torch.tensor([4, PAD, 19, 2, PAD, 4, 7])
    actual = fused.SummedLoss(0.1, consistency=3)(torch.cat(x.unbind(1)), weight, labels)
    log_p = (x @ weight.T).log_softmax(dim=2)[labels != PAD]
    twice = labels[labels != PAD].repeat_interleave(2)
    loss = F.cross_entropy(log_p.flatten(0, 1), twice, label_smoothing=0.1, reduction="sum") / 2
    divergence = F.kl_div(log_p, log_p.flip(1).detach(), log_target=True, reduction="sum") / 2
    torch.testing.assert_close(actual, loss)
    gradients = (torch.autograd.grad(total, (x, weight)) for total in (actual, loss + 3 * divergence))
    torch.testing.assert_close(*gradients, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
def test_fused_loss_in_16_bits_is_near_float32(dtype):
    torch.manual_seed(0)
    x, weight = torch.randn(7, 16, requires_grad=True), torch.randn(20, 16, requires_grad=True)
    labels = torch.arange(4, 11)
    exact = fused.SummedLoss(0.1)(x, weight, labels)
    with torch.autocast("cpu", dtype):
        rounded = fused.SummedLoss(0.1)(x, weight, labels)
    torch.testing.assert_close(rounded, exact, atol=0, rtol=0.01)
    gradients = (torch.autograd.grad(loss, (x, weight)) for loss in (rounded, exact))
    torch.testing.assert_close(*gradients, atol=0.1, rtol=0.05)


def test_dropout_zeroes_its_share_keeps_the_mean_and_follows_the_seed():
    dropout, x = Dropout(0.1), torch.ones(999, 333)
    torch.manual_seed(1)
    first, second = dropout(x), dropout(x)
    torch.manual_seed(1)
    assert torch.equal(dropout(x), first)
    assert not torch.equal(first, second)
    assert first.eq(0).float().mean().item() == pytest.approx(0.1, abs=0.003)
    assert first.unique().tolist() == pytest.approx([0, 1 / 0.9])
    assert dropout.eval()(x) is x


def test_dropout_favours_no_place_and_two_masks_are_independent():
    torch.manual_seed(1)
    dropped = torch.stack([Dropout(0.3)(torch.ones(4, 16)).flatten() == 0 for _ in range(3000)]).float()
    assert dropped.mean(dim=0).tolist() == pytest.approx([0.3] * 64, abs=0.04)
    assert (dropped[1:] * dropped[:-1]).mean().item() == pytest.approx(0.09, abs=0.005)


def test_hashed_masks_drop_their_share_with_no_pattern_in_rows_columns_or_calls():
    torch.manual_seed(1)
    first, second = (hashed_mask(2000, 256, torch.tensor(0.3)) for _ in range(2))
    assert first.unique().tolist() == pytest.approx([0, 1 / 0.7])
    dropped = first.eq(0).float()
    assert dropped.mean(dim=0).tolist() == pytest.approx([0.3] * 256, abs=0.05)
    assert dropped.mean(dim=1).std().item() == pytest.approx((0.3 * 0.7 / 256) ** 0.5, rel=0.1)
    assert (dropped.T.corrcoef() - torch.eye(256)).abs().max() < 0.12
    assert (dropped * second.eq(0)).mean().item() == pytest.approx(0.09, abs=0.003)
    assert hashed_mask(5, 7, torch.tensor(0.0)).eq(1).all()


@pytest.mark.parametrize("leading", [(), (2, 3)])
@pytest.mark.parametrize("transposed", [False, True])
def test_products_on_one_core_equal_torchs(leading, transposed):
    torch.manual_seed(0)
    a, b, weights = torch.randn(*leading, 50, 7), torch.randn(*leading, 7, 7), torch.randn(*leading, 50, 7)
    expected = a.requires_grad_() @ (b.requires_grad_().mT if transposed else b.requires_grad_())
    with torch_threads(1):
        found = product(a, b, transposed)
        with torch.no_grad():
            torch.testing.assert_close(product(a, b, transposed), expected)
    assert type(found.grad_fn) is not type(expected.grad_fn)
    torch.testing.assert_close(*(torch.autograd.grad(result, (a, b), weights) for result in (found, expected)))


def test_tied_tables_are_saved_once_and_load_tied(tmp_path):
    model = tiny(share_embeddings=True)
    Bundle("zh2en", model.shape, {}).write(tmp_path)
    save_weights(model, tmp_path)
    loaded = load_transformer(tmp_path)
    assert (
        loaded.generator.linear.weight is loaded.target_embedding.words.weight is loaded.source_embedding.words.weight
    )
    inputs = Tokens.packed(SOURCE), Tokens.packed(TARGET)
    torch.testing.assert_close(loaded(*inputs), model(*inputs))
