"""Back-translation, distillation and both directions, with real toy models."""

import re
import shutil
import signal

import polars as pl
import pytest

from hanying import Translator
from hanying.pipeline.config.load import load_config
from hanying.pipeline.errors import HanyingError
from hanying.pipeline.graph.plan import plan_run
from hanying.pipeline.store.lineage import lineage
from hanying.pipeline.store.names import promoted
from hanying.pipeline.store.pair_files import read_sources, read_validation, split_files
from support.commands import as_flags, hanying, run_json
from support.corpora import stored_pairs
from support.models import always_preferring, make_bundle
from support.processes import finish, start, wait_for
from support.toy import COLOURS, TINY, toy_pairs, write_corpus
from support.versions import run_in_process, run_with_copied_model


def write_text(path, lines):
    path.write_text("".join(f"{line}\n" for line in lines), "utf-8")
    return path


@pytest.fixture
def english(tmp_path):
    """All of the toy language, and so the sentences that are trained on and held out too."""
    return write_text(tmp_path / "text.txt", [en for _, en in toy_pairs(3888)])


def test_back_translation_trains_a_reverse_model_and_adds_clean_marked_pairs(toy_store, toy_corpus, english):
    settings = [f"data.monolingual={english}", "train.max_minutes=10"]
    config = load_config(corpus=[str(toy_corpus)], overrides=[*TINY, "name=toy", *settings])
    assert "after training a model for en2zh" in plan_run(config, toy_store)[2].reason
    stages = run_in_process(toy_store, toy_corpus, *settings).stages
    clean, synthetic, model = (stages[name].artifact for name in ("clean", "synthesise", "train"))

    made, truth = stored_pairs(synthetic), set(toy_pairs(3888))
    assert len(made) > 2000 and sum(pair in truth for pair in made) > 0.8 * len(made)
    known = [pair for split in ("train", "valid", "test") for pair in stored_pairs(clean, split)]
    assert not {en for _, en in made} & {en for _, en in known}
    assert not {zh for zh, _ in made} & set(read_validation(clean.path)["zh"])
    assert set(read_sources(*split_files(synthetic.path, "train"))) == {"text (back-translated)"}
    assert stages["encode"].artifact.manifest.figures["pairs"] == clean.manifest.figures["train"] + len(made)

    reverse = synthetic.inputs["reverse"]
    assert reverse in lineage(model) and promoted(toy_store, "toy", "en2zh") is None
    assert sum(one.manifest.settings["train.max_minutes"] for one in (reverse, model)) == pytest.approx(10)
    assert stages["evaluate"].artifact.manifest.figures["scores"]["test"]["overlap"] == 0
    assert all(step.reused for step in plan_run(config, toy_store))
    assert "back-translated by toy" in (model.path / "model/README.md").read_text("utf-8")


def test_text_in_the_wrong_language_is_refused_before_any_training(toy_store, toy_corpus, english):
    with pytest.raises(HanyingError, match=r"has no Chinese.*--lang zh2en"):
        run_in_process(toy_store, toy_corpus, f"data.monolingual={english}", "lang=en2zh")
    assert len(toy_store.versions("train")) == 1


def test_both_directions_share_their_data_and_one_back_translates_for_the_other(store, toy_corpus, english):
    def run():
        arguments = "--corpus", toy_corpus, "--lang", "both", "--monolingual", english
        return run_json(*arguments, store=store.root, settings=[*TINY, "train.max_minutes=10"])

    first = run()
    assert list(first) == ["en2zh", "zh2en"] and first["zh2en"]["stages"]["clean"]["cached"]
    models = store.versions("train")
    assert [model.manifest.settings["train.max_minutes"] for model in models] == [5, 5]
    assert store.versions("synthesise")[0].inputs["reverse"] == promoted(store, "toy", "en2zh")
    assert all(result["scores"]["test"]["bleu"] > 80 for result in first.values())
    assert all(stage["cached"] for result in run().values() for stage in result["stages"].values())


def test_a_student_learns_from_its_teacher_what_its_corpus_lacks(toy_store, tmp_path):
    def has_red(pair):
        return "red" in pair[1]

    corpus = write_corpus(tmp_path / "few.tsv", [pair for pair in toy_pairs(400) if not has_red(pair)])
    text = write_text(tmp_path / "text.txt", [zh for zh, _ in toy_pairs(1500)])
    result = run_in_process(
        toy_store, corpus, "name=student", "train.teacher=toy", f"data.monolingual={text}", "train.max_steps=400"
    )
    sources = result.stages["synthesise"].artifact.manifest.figures["sources"]
    assert [one["name"] for one in sources] == ["text (distilled)", "corpus (distilled)", "variations (distilled)"]
    red = list(filter(has_red, toy_pairs(3888)[-300:]))
    written = Translator(result.stages["train"].artifact.path / "model").translate_batch(zh for zh, _ in red)
    assert sum(COLOURS["红色的"] in text for text in written) > 0.9 * len(red)


def test_what_a_teacher_writes_in_a_loop_is_not_learned(store, tmp_path):
    teacher = make_bundle(tmp_path / "teacher", always_preferring("▁books"), tie_output=False)
    corpus = write_corpus(tmp_path / "few.tsv", toy_pairs(60))
    stages = run_in_process(store, corpus, f"train.teacher={teacher}", until="synthesise").stages
    figures = stages["synthesise"].artifact.manifest.figures
    assert figures["pairs"] == 0 and {"loop", "length"} & set(figures["sources"][0]["rejected"])


def test_a_teacher_of_the_other_direction_is_refused(toy_store, toy_corpus):
    with pytest.raises(HanyingError, match=r"train\.teacher has to translate en2zh"):
        run_in_process(toy_store, toy_corpus, "train.teacher=toy", "lang=en2zh")


def test_a_run_killed_while_it_synthesises_resumes_and_gives_the_same_artifact(toy_store, toy_corpus, tmp_path):
    unbroken = shutil.copytree(toy_store.root, tmp_path / "unbroken")
    run = [
        "run",
        "--corpus",
        toy_corpus,
        *as_flags([*TINY, "train.teacher=toy"]),
        "--until",
        "synthesise",
        "--no-prefect",
    ]
    process = start("hanying", *run, store=toy_store.root)
    (marker,) = wait_for(lambda: list(toy_store.root.glob("synthesise/*.partial/fates/*.json")), "a shard", pause=0.01)
    process.send_signal(signal.SIGKILL)
    finish(process, check=False)
    assert not toy_store.versions("synthesise")
    written = marker.stat().st_mtime_ns

    for root in (toy_store.root, unbroken):
        hanying(*run, store=root)
    (resumed,), (whole,) = (type(toy_store)(root).versions("synthesise") for root in (toy_store.root, unbroken))
    assert (resumed.id, resumed.manifest.files) == (whole.id, whole.manifest.files)
    assert (resumed.path / "fates" / marker.name).stat().st_mtime_ns == written
    assert len(pl.read_parquet(resumed.path / "train")) == resumed.manifest.figures["pairs"] > 1000


def test_a_launch_by_hand_asks_for_the_reverse_model_first_and_then_trains_what_the_run_would(
    toy_store, toy_corpus, english
):
    arguments = ["--corpus", toy_corpus, "--monolingual", english, *as_flags([*TINY, "name=toy", "train.max_steps=60"])]
    assert "--until encode" in finish(start("hanying.train", *arguments, store=toy_store.root), check=False)[1]
    hanying("run", *arguments, "--until", "encode", "--no-prefect", store=toy_store.root)
    finish(start("hanying.train", *arguments, store=toy_store.root))
    assert re.search(r"train +cached", hanying("run", *arguments, "--dry-run", store=toy_store.root).stdout)


def test_a_teachers_versions_of_the_corpus_do_not_enlarge_the_vocabulary(toy_store, toy_corpus):
    plain, taught = (
        run_in_process(toy_store, toy_corpus, *more, until="vocab").stages["vocab"]
        for more in ([], ["train.teacher=toy"])
    )
    assert not taught.cached and taught.artifact.digest(".") == plain.artifact.digest(".")


def test_a_name_that_is_its_own_teacher_keeps_its_first_one(toy_store, toy_corpus):
    teacher = promoted(toy_store, "toy", "zh2en")
    first = run_with_copied_model(toy_store, toy_corpus, teacher, "train.teacher=toy", noise=1e-7, until="train")
    assert first.promotion.holds and first.promotion.model != teacher
    again = run_with_copied_model(toy_store, toy_corpus, teacher, "train.teacher=toy", until="train")
    assert all(outcome.cached for outcome in again.stages.values())
