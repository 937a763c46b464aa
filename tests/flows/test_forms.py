"""A stage's form and a flow's setup, without a server."""

import pytest
from pydantic import ValidationError

from hanying.flows.forms import as_overrides, chosen_inputs, inputs_form, settings_form
from hanying.flows.setup import Setup
from hanying.pipeline.config.load import load_config
from hanying.pipeline.errors import HanyingError
from hanying.pipeline.graph.declaration import STAGES
from hanying.pipeline.graph.run import reuse_run, run_pipeline
from support.toy import TINY, toy_pairs, write_corpus


@pytest.fixture
def setup(toy_corpus, toy_store):
    return Setup(store=str(toy_store.root), folder=str(toy_corpus.parent), corpus=[toy_corpus.name], overrides=TINY)


@pytest.mark.parametrize("stage", STAGES.values(), ids=STAGES)
def test_a_blank_form_changes_nothing_and_every_field_is_described(stage):
    form = settings_form(stage)
    assert as_overrides(form()) == []
    for field in form.model_json_schema()["properties"].values():
        assert field["description"] and "default" not in field


def test_filled_in_settings_reach_the_config_with_their_types(setup):
    values = {"train.average_weights": False, "train.learning_rate": 1e-5, "model.dropout": 0, "lang": "en2zh"}
    config, _ = setup.overridden(as_overrides(settings_form(STAGES["train"])(**values))).load()
    assert (config.train.average_weights, config.train.learning_rate, config.lang) == (False, 1e-5, "en2zh")


@pytest.mark.parametrize("values", [{"evaluate.beam": 0}, {"evaluate.baem": 2}])
def test_a_wrong_value_or_name_is_refused(values):
    with pytest.raises(ValidationError):
        settings_form(STAGES["evaluate"])(**values)


def test_a_run_under_way_keeps_its_config_and_the_next_rereads_it(toy_corpus, toy_store, tmp_path):
    file = tmp_path / "toy.yaml"
    file.write_text(f"data: {{train: ['{toy_corpus}']}}", encoding="utf-8")
    setup = Setup(config=str(file), store=str(toy_store.root), folder=str(tmp_path), overrides=TINY)
    frozen = setup.frozen_as(setup.load()[0])
    file.write_text(f"data: {{train: ['{toy_corpus}']}}\nseed: 7", encoding="utf-8")
    assert reuse_run(*frozen.load()) is not None
    assert setup.load()[0].seed == 7


def test_a_fine_tuning_config_survives_being_handed_to_a_stage(setup):
    setup = setup.overridden(["train.init_from=toy"])
    config, _ = setup.load()
    assert setup.frozen_as(config).load()[0] == config


def test_a_picked_model_is_scored_on_its_own_data_whatever_the_config_now_says(toy_store, tmp_path):
    [model], [clean] = toy_store.versions("train"), toy_store.versions("clean")
    given = chosen_inputs(toy_store, STAGES["evaluate"].reads, inputs_form(STAGES["evaluate"])(train=model.id))
    grown = write_corpus(tmp_path / "other.tsv", toy_pairs(1600))
    result = run_pipeline(load_config(corpus=[str(grown)], overrides=["evaluate.beam=1"]), toy_store, given=given)
    assert list(result.stages) == ["evaluate"]
    assert result.stages["evaluate"].artifact.manifest.inputs == {"train": model.id, "clean": clean.id}
    assert result.promotion is None


def test_inputs_that_do_not_fit_are_refused(setup, toy_store):
    [encode] = toy_store.versions("encode")
    other = run_pipeline(*setup.overridden(["vocab.size=330"]).load(), until="vocab").stages["vocab"].artifact
    form = inputs_form(STAGES["train"])
    with pytest.raises(HanyingError, match="another vocabulary"):
        chosen_inputs(toy_store, STAGES["train"].reads, form(encode=encode.id, vocab=other.id))
    with pytest.raises(HanyingError, match="needs a vocab version"):
        chosen_inputs(toy_store, STAGES["train"].reads, form(vocab=encode.id))


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("schedule.cron=0 2 * *", "five fields"),
        ("schedule.cron=0 25 * * *", "bad hour"),
        ("schedule.timezone=Asia/Shangai", "Asia/Shanghai"),
    ],
)
def test_a_wrong_schedule_is_refused(setting, message, toy_corpus):
    with pytest.raises(HanyingError, match=message):
        load_config(corpus=[str(toy_corpus)], overrides=[setting])
