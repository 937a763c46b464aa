import pytest

from hanying.pipeline.config.model import ModelConfig
from hanying.pipeline.config.train import TrainConfig
from hanying.pipeline.stages.train.costs import Machine
from hanying.pipeline.stages.train.sizing import Situation, choose_recipe


def choose(tokens, gpus=0, model=None, subwords=True, peak=7e14, teacher=None, length=10, **train):
    vocab = 30_000 if tokens > 1e7 else 2_500
    machine = Machine.of_gpus(gpus, peak, True) if gpus else Machine.of_cores(2, "float32")
    fixed = {"source_vocab": vocab, "target_vocab": vocab}
    situation = Situation(int(tokens), 10_000, machine, subwords, fixed, length, teacher=teacher)
    return choose_recipe(ModelConfig(**model or {}), TrainConfig(**train), situation)


@pytest.mark.parametrize(("tokens", "gpus"), [(6e8, 8), (6e8, 1), (5e7, 1)])
def test_much_data_on_gpus_gets_the_base_model(tokens, gpus):
    shape = choose(tokens, gpus).shape
    assert (shape.encoder_layers, shape.decoder_layers, shape.width, shape.heads, shape.feed_forward) == (
        6,
        6,
        512,
        8,
        2048,
    )


def test_little_data_or_little_time_gets_a_small_model():
    assert choose(5e4, gpus=8).shape.width <= 192
    assert choose(6e8, max_minutes=10).shape.width <= 192


def test_dropout_grows_with_the_times_that_each_sentence_is_seen():
    assert choose(6e8, max_minutes=10).shape.dropout < choose(5e4, max_minutes=10).shape.dropout


def test_r_drop_is_chosen_only_where_a_small_corpus_is_seen_many_times():
    assert choose(6e4, max_minutes=10).consistency > 0
    assert choose(6e4, max_minutes=2.5).consistency == 0  # many epochs, but too few updates
    assert choose(6e4, max_minutes=10).batch_tokens < choose(6e4, max_minutes=10, consistency=0).batch_tokens
    assert choose(6e4, max_minutes=10, model={"dropout": 0}).consistency == 0
    assert choose(3e5, max_minutes=5).consistency == 0
    adam, muon = (choose(3e5, max_minutes=25, optimizer=optimizer) for optimizer in ("adam", "muon"))
    assert adam.consistency == muon.consistency > 0
    assert 0 < adam.shape.dropout < muon.shape.dropout
    assert choose(6e8, gpus=8, max_epochs=30).consistency == 0


def test_subword_dropout_is_chosen_only_where_a_small_corpus_is_seen_very_many_times():
    assert choose(6e4, max_minutes=10).subword_dropout > 0
    assert choose(6e4, max_minutes=10, subwords=False).subword_dropout == 0
    assert choose(6e4, max_minutes=10, model={"dropout": 0}).subword_dropout == 0
    assert choose(3e5, max_minutes=10).subword_dropout == 0
    assert choose(6e8, gpus=8, max_epochs=30).subword_dropout == 0


def test_what_is_given_is_kept_and_the_rest_is_reported():
    model = {"width": 72, "dropout": 0.25}
    recipe = choose(3e5, model=model, max_steps=500, learning_rate=0.02)
    assert (recipe.shape.width, recipe.shape.dropout, recipe.learning_rate, recipe.max_epochs) == (72, 0.25, 0.02, None)
    choices = recipe.choices(ModelConfig(**model), TrainConfig(max_steps=500, learning_rate=0.02))
    assert 72 % choices["model.heads"] == 0
    assert 0 < choices["train.warmup_steps"] < 250
    assert not {"model.width", "train.learning_rate", "train.max_steps"} & set(choices)


def test_an_automatic_width_fits_the_heads_given():
    assert choose(3e5, model={"heads": 7}).shape.width % 14 == 0


def test_a_quicker_card_gets_a_larger_model_and_more_cards_a_larger_update():
    assert choose(6e8, 1, peak=6e13, max_minutes=10).shape.width < choose(6e8, 1, max_minutes=10).shape.width
    assert choose(6e8, 1).batch_tokens < choose(6e8, 4).batch_tokens < choose(6e8, 8).batch_tokens
    assert choose(3e5, 1).batch_tokens == choose(3e5, 8).batch_tokens
    assert choose(6e8, 1, peak=7.1e14, max_minutes=10) == choose(6e8, 1, peak=7.5e14, max_minutes=10)


def test_only_a_long_enough_run_on_a_gpu_compiles():
    def compiles(machine, share_left=1, **budget):
        return choose(5e6, 1, **budget).repays_compiling(machine, 5_000_000, share_left)

    card = Machine.of_gpus(1, 7e14, can_compile=True)
    assert compiles(card) and compiles(card, max_minutes=3) and compiles(card, max_steps=100_000)
    assert not (compiles(card, max_minutes=0.5) or compiles(card, max_steps=300) or compiles(card, 0.05, max_minutes=3))
    assert not compiles(Machine.of_cores(2, "bf16")) and not compiles(Machine.of_gpus(1, 7e14, can_compile=False))


@pytest.mark.parametrize("tokens", [5e4, 1.5e5, 6e8])
def test_a_student_is_narrower_than_its_teacher_and_has_a_shallower_decoder(tokens):
    teacher = choose(tokens, gpus=8).shape
    student = choose(tokens, gpus=8, teacher=teacher).shape
    assert student.width <= 0.75 * teacher.width and 2 * student.decoder_layers <= teacher.decoder_layers


def test_long_sentences_get_a_lower_rate_only_in_small_updates():
    def share(**budget):
        return choose(5e6, length=25, **budget).learning_rate / choose(5e6, **budget).learning_rate

    assert share(max_minutes=10) < 0.7 and share(max_minutes=10, batch_tokens=25_000) == 1
