"""A name is retrained night after night, with real training, on a corpus that grows or is damaged."""

import pytest

from hanying.pipeline.config.load import load_config
from hanying.pipeline.errors import HanyingError
from hanying.pipeline.graph.shrinkage import refuse_shrunken
from hanying.pipeline.store.names import Reign, promoted, set_promoted
from support.toy import toy_pairs, write_corpus
from support.versions import run_in_process, run_with_copied_model

PAIRS = toy_pairs()
GARBLED = [(zh, " ".join(word[::-1] for word in en.lower().rstrip(".").split())) for zh, en in PAIRS]
SHIFTED = [(zh, en) for (zh, _), (_, en) in zip(PAIRS, PAIRS[3:], strict=False)]


@pytest.fixture
def good(toy_store):
    return promoted(toy_store, "toy", "zh2en")


@pytest.fixture
def night(toy_store, tmp_path):
    def night(pairs, *settings):
        return run_in_process(toy_store, write_corpus(tmp_path / "toy.tsv", pairs), *settings, until="train").promotion

    return night


@pytest.mark.parametrize("pairs", [GARBLED, SHIFTED], ids=["garbled", "shifted"])
def test_a_damaged_corpus_leaves_the_good_model_in_place(night, good, pairs):
    promotion = night(pairs, "clean.skip=[misaligned]")
    assert promotion.current == good
    assert "that model's own validation set (paired bootstrap: worse" in promotion.describe()


def test_the_good_file_wins_its_name_back_unless_a_person_chose(night, good, toy_store):
    bad = night(GARBLED).model
    set_promoted(toy_store, "toy", "zh2en", Reign(bad, "judged"))  # as an earlier release would have
    assert night(PAIRS).current == good
    assert night(GARBLED).current == good
    set_promoted(toy_store, "toy", "zh2en", Reign(bad, "by hand"))
    assert night(PAIRS).current == bad


def test_a_shrunken_corpus_does_not_win_by_a_tie_and_stops_a_scheduled_run(toy_store, good, tmp_path):
    corpus = write_corpus(tmp_path / "toy.tsv", PAIRS[:375])
    result = run_with_copied_model(toy_store, corpus, good, until="train")
    assert result.promotion.current == good
    assert "(375 were read, against 1,500)" in result.promotion.describe()
    clean = result.stages["clean"].artifact
    with pytest.raises(HanyingError, match=f"shrunk to {clean.manifest.figures['train']} training pairs"):
        refuse_shrunken(toy_store, load_config(corpus=[str(corpus)]), clean)
    refuse_shrunken(toy_store, load_config(corpus=[str(corpus)], overrides=["schedule.max_corpus_loss=1"]), clean)


def test_honest_growth_is_promoted(night):
    assert night(PAIRS[:300], "name=growing", "train.max_steps=60").holds
    grown = night(toy_pairs(3000), "name=growing")
    assert grown.holds and grown.decision.against


def test_with_few_validation_sentences_the_better_model_is_still_found(night):
    tiny = [PAIRS[:300], "name=tiny"]
    night(*tiny, "train.max_steps=1")
    better = night(*tiny, "train.max_steps=95")
    assert better.holds and better.decision.sentences < 20 and "chrF" in better.describe()
    assert night(*tiny, "train.max_steps=2").current == better.model
