"""What goes with a model that is passed on."""

from support.toy import toy_pairs, write_corpus
from support.versions import run_in_process


def test_cards_give_sources_licences_lineage_and_scores_and_no_local_path(toy_store, tmp_path):
    corpus = write_corpus(tmp_path / "own_texts.tsv", toy_pairs(2200)[1500:])

    def run(licence):
        settings = ["name=tuned", "train.init_from=toy", "train.max_steps=2", "export.formats=[ctranslate2]"]
        stages = run_in_process(toy_store, corpus, *settings, f"data.train.0.licence={licence}").stages
        return stages, [
            (stages[stage].artifact.path / folder) for stage, folder in (("train", "model"), ("export", "ctranslate2"))
        ]

    first, (bundle, _) = run("In-house | <b>secret</b>")
    card = (bundle / "README.md").read_text("utf-8")
    pairs = first["clean"].artifact.manifest.figures["train"]
    assert f"| own\\_texts | real | {pairs} | 1 | In-house \\| \\<b\\>secret\\</b\\> |" in card
    assert f"Fine-tuned from toy ({first['train'].artifact.inputs['parent'].id})" in card and "| toy | real |" in card
    assert not any(str(tmp_path).encode() in file.read_bytes() for file in bundle.glob("*.*"))

    second, (_, export) = run("CC0")
    card, score = (
        (export / "README.md").read_text("utf-8"),
        second["evaluate"].artifact.manifest.figures["scores"]["test"],
    )
    assert second["train"].artifact == first["train"].artifact and "| CC0 |" in card
    assert f"| test | {score['sentences']} | {score['bleu']:.1f} |" in card
