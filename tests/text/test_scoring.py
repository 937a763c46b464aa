import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from sacrebleu import CHRF
from sacrebleu.metrics import BLEU

from hanying.commands import score as score_command
from hanying.pipeline.errors import HanyingError
from hanying.pipeline.text.scoring import bleu, compare, score
from support.commands import real_data
from support.corpora import save
from support.models import call
from support.toy import toy_pairs

ZH, EN = map(list, zip(*toy_pairs(200), strict=True))
FLAWED = [text.replace("red", "pink").replace("We", "Us") for text in EN]


@pytest.fixture
def scores_of(capsys):
    def run(hypotheses, references, lang, *flags):
        call(score_command, "--hyp", hypotheses, "--ref", references, "--lang", lang, "--json", *flags)
        return json.loads(capsys.readouterr().out)

    return run


@pytest.mark.parametrize(
    ("system", "lang", "published"),
    [
        ("Online-B", "zh2en", (28.7512, 58.2272)),
        ("Online-W", "zh2en", (23.9612, 54.5305)),
        ("Online-B", "en2zh", (49.1039, 44.3515)),
        ("Online-W", "en2zh", (44.7992, 41.0853)),
    ],
)
def test_the_published_wmt22_scores(scores_of, system, lang, published):
    stem, target = f"wmt22/generaltest2022.{lang.replace('2', '-')}", lang[-2:]
    scores = scores_of(real_data(f"{stem}.hyp.{system}.{target}"), real_data(f"{stem}.ref.A.{target}"), lang)
    assert (scores["bleu"], scores["chrf"]) == pytest.approx(published, abs=1e-4)


def test_perfect_chinese_scores_100_with_the_chinese_tokenizer():
    scores = score(ZH, [ZH], "zh")
    assert scores["bleu"] == scores["chrf"] == bleu(ZH, [ZH], "zh") == 100
    assert "tok:zh" in scores["signature"]


@given(
    st.lists(st.tuples(*[st.text("ab 你好。", max_size=12)] * 3), min_size=1, max_size=6), st.sampled_from(["zh", "en"])
)
def test_bleu_and_chrf_are_sacrebleus_whatever_the_text(rows, target):
    hypotheses, *references = map(list, zip(*rows, strict=True))
    scores, metrics = score(hypotheses, references, target), {"bleu": BLEU(trg_lang=target), "chrf": CHRF()}
    for name, metric in metrics.items():
        assert scores[name] == pytest.approx(metric.corpus_score(hypotheses, references).score, abs=1e-4)
    assert [scores["signature"], scores["chrf_signature"]] == [str(one.get_signature()) for one in metrics.values()]


def test_the_interval_is_sacrebleus():
    theirs = BLEU().corpus_score(FLAWED, [EN], n_bootstrap=1000)
    assert score(FLAWED, [EN], "en")["bleu_interval"] == pytest.approx(theirs._ci, rel=0.1)


@pytest.mark.parametrize("function", [score, bleu])
def test_unequal_numbers_and_wrong_nesting_are_errors(function):
    with pytest.raises(HanyingError, match="3 translations but 4 references"):
        function(EN[:3], [EN[:4]], "en")
    with pytest.raises(HanyingError, match="no sentences"):
        function([], [[]], "en")
    with pytest.raises(TypeError):
        function(["a", "b"], ["ab", "cd"], "en")


def test_verdicts():
    assert compare(FLAWED, FLAWED, [EN], "en")["verdict"] == "no difference"
    assert compare(FLAWED, [*FLAWED[:-1], "No."], [EN], "en")["verdict"] == "no difference"
    assert compare(FLAWED, EN, [EN], "en")["verdict"] == "better"
    assert compare(EN, FLAWED, [EN], "en")["verdict"] == "worse"


@pytest.mark.parametrize(("encoding", "end"), [("utf-8-sig", "\r\n"), ("utf-16", "\r\n"), ("gbk", "\n")])
def test_files_as_people_save_them(scores_of, tmp_path, encoding, end):
    (tmp_path / "hyp").write_bytes("\n".join(ZH).encode())
    (tmp_path / "ref").write_bytes((end.join(ZH) + end * 3).encode(encoding))
    scores = scores_of(tmp_path / "hyp", tmp_path / "ref", "en2zh", "--baseline", tmp_path / "ref")
    assert (scores["bleu"], scores["sentences"], scores["comparison"]["verdict"]) == (100, 200, "no difference")


def test_an_empty_last_translation_counts_and_a_missing_one_is_an_error(scores_of, tmp_path):
    hypotheses, references = tmp_path / "hyp", tmp_path / "ref"
    references.write_text("\n".join(EN[:3]), encoding="utf-8")
    hypotheses.write_text(f"{EN[0]}\n{EN[1]}\n\n", encoding="utf-8")
    assert scores_of(hypotheses, references, "zh2en")["sentences"] == 3
    with pytest.raises(HanyingError, match="holds English, but references for en2zh are in Chinese"):
        scores_of(hypotheses, references, "en2zh")
    hypotheses.write_text(f"{EN[0]}\n{EN[1]}\n", encoding="utf-8")
    with pytest.raises(HanyingError, match=r"hyp has 2 lines, but .*ref has 3 lines"):
        scores_of(hypotheses, references, "zh2en")


@pytest.mark.parametrize(
    ("written", "reference", "lang", "message"),
    [
        ("the tr@@ ain is late", "the tr@@ ain is late", "zh2en", "subword marks"),
        ("▁the ▁train", "the train", "zh2en", "subword marks"),
        ("这辆火车晚点了", "這輛火車晚點了", "en2zh", "simplified characters, and .* traditional"),
    ],
)
def test_a_score_that_would_mislead_is_refused(scores_of, tmp_path, written, reference, lang, message):
    with pytest.raises(HanyingError, match=message):
        scores_of(*save(tmp_path, {"hyp": written, "ref": reference}), lang)
