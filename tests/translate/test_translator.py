import itertools
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch

from hanying import Translator
from hanying.model.search import Hypothesis, Search
from hanying.pipeline.errors import HanyingError
from hanying.pipeline.stages.export.stage import export_model
from hanying.pipeline.system.hardware import has_fast
from hanying.pipeline.translate import translator as translator_module
from support.models import always_preferring, make_bundle
from support.toy import toy_pairs

ENGINES = ["pytorch", "onnx", "ctranslate2"]
ZH, EN = map(list, zip(*toy_pairs(40), strict=True))


@pytest.fixture(params=ENGINES)
def translator(request, models):
    return Translator(models("subwords", request.param))


def test_it_translates(translator):
    assert translator.translate_batch(ZH) == EN


def test_blank_lines_stay_blank_and_in_place(translator):
    assert translator.translate_batch([ZH[0], "", " \u3000\t", ZH[1]]) == [EN[0], "", "", EN[1]]
    assert translator.translate(f"{ZH[0]}\r\n\n{ZH[1]}") == f"{EN[0]}\n\n{EN[1]}"
    assert translator.translate_batch([]) == []


def test_several_sentences_on_a_line(translator):
    assert translator.translate("".join(ZH[:3])) == " ".join(EN[:3])


@pytest.mark.parametrize("beam", [1, 5])
def test_company_changes_nothing(translator, beam):
    translator.beam = beam
    texts = ["书", "你好", ZH[0], "我们今天" * 8]
    assert translator.translate_batch(texts) == [translator.translate(text) for text in texts]


def test_n_best_lists_are_distinct_and_ranked(translator):
    best = translator.n_best(ZH[0] + ZH[1], 4)
    assert best[0].text == f"{EN[0]} {EN[1]}"
    assert len({candidate.text for candidate in best}) == 4
    assert 0 > best[0].score > best[1].score >= best[2].score >= best[3].score
    assert translator.n_best("", 3) == [("", 0)]


def test_threads_can_share_it(translator):
    threads = torch.get_num_threads()
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(translator.translate, ZH)) == EN
    assert torch.get_num_threads() == threads


def test_nothing_is_cut_from_5000_characters_without_punctuation(models, monkeypatch):
    translator, read = Translator(models(), beam=1), []
    search = translator.engine.search
    monkeypatch.setattr(translator.engine, "search", lambda ids, how: read.extend(ids) or search(ids, how))
    line = "".join(map(chr, range(0x4E00, 0x4E00 + 5000)))
    translator.bundle.normalisation.clear()  # so that every character stays itself
    assert "\n" not in translator.translate(line)
    assert set("".join(translator.model.source_tokenizer.decode(read))) == {*line, "。"}
    assert max(map(len, read)) < translator.bundle.shape.max_length


def test_input_is_normalised_as_in_training(models):
    assert Translator(models()).translate("\ufeff我們喜歡紅色的書.") == "We like red books."


def test_lines_without_words_are_copied(models):
    assert Translator(models()).translate_batch(["---", "2024", "🙂"]) == ["---", "2024", "🙂"]


def test_chinese_output_is_unspaced(models):
    assert Translator(models("en2zh")).translate(" ".join(EN[:3])) == "".join(ZH[:3])


def test_a_stream_is_read_only_as_far_as_needed(models, monkeypatch):
    monkeypatch.setattr(translator_module, "TEXTS_AT_ONCE", 7)
    endless = (f"{text}\n" for text in itertools.cycle(ZH))
    assert list(itertools.islice(Translator(models()).stream(endless), 40)) == EN


def with_habit(folder, engine, *pieces, **options):
    bundle = make_bundle(folder / "bundle", always_preferring(*pieces), tie_output=False, **options)
    if engine == "pytorch":
        return bundle
    export_model(bundle, engine, False, folder / engine)
    return folder / engine


# The ONNX engine runs the same search as PyTorch's; CTranslate2 has its own.
@pytest.mark.parametrize("beam", [1, 5])
@pytest.mark.parametrize("engine", ["pytorch", "ctranslate2"])
class TestBadHabits:
    def test_stopping_at_once_still_gives_text(self, tmp_path, engine, beam):
        folder = with_habit(tmp_path, engine, "</s>", "<pad>", "<s>", "<unk>", "▁books")
        assert Translator(folder, beam=beam).translate("你好") == "books"

    def test_writing_only_blanks_still_gives_text(self, tmp_path, engine, beam):
        folder = with_habit(tmp_path, engine, "</s>", "▁", "<0x0A>", "<0xE4>", "▁books")
        assert Translator(folder, beam=beam).translate("你好").startswith("books")

    def test_repetition_is_capped_by_each_sources_own_length(self, tmp_path, engine, beam):
        translator = Translator(with_habit(tmp_path, engine, "▁books"), beam=beam)
        sources = translator.model.encode(["书", "书我书我书我"])
        written = translator.model.write(sources, Search(beam))
        assert [best.text for best, *_ in written] == [" ".join(["books"] * (3 * len(ids) + 10)) for ids in sources]
        assert [(found.text, found.flags) for found in translator.assess(["书"])] == [("books", ["loop"])]


def test_a_translation_that_runs_out_of_positions_is_made_in_parts(tmp_path):
    translator = Translator(with_habit(tmp_path, "pytorch", "▁books", max_length=24), beam=1)
    assert len(translator.translate("书我" * 10).split()) > 1  # each part is a loop, and is cut down to a word


def test_a_line_break_in_byte_pieces_stays_on_one_line(models, monkeypatch):
    translator = Translator(models())
    ids = [translator.model.target_tokenizer.pieces().index(piece) for piece in ("▁red", "<0x0A>", "<0x0D>", "▁books")]
    monkeypatch.setattr(translator.engine, "search", lambda *_: [[Hypothesis(ids, 0)]])
    assert translator.translate("你好").splitlines() == [translator.translate("你好")]
    assert translator.translate("你好").split() == ["red", "books"]


def test_mistakes_are_named(models):
    with pytest.raises(HanyingError, match="translates zh2en, not en2zh"):
        Translator(models(), lang="en2zh")
    with pytest.raises(HanyingError, match="from 1 to 64, not 0"):
        Translator(models(), beam=0)
    with pytest.raises(HanyingError, match="more than 1,000,000 characters"):
        Translator(models()).translate("好" * 1_000_001)
    with pytest.raises(TypeError, match="list of texts"):
        Translator(models()).translate_batch("你好")


@pytest.mark.parametrize(
    ("engine", "file"), [("pytorch", "model.safetensors"), ("onnx", "decoder.onnx"), ("ctranslate2", "model.bin")]
)
def test_a_truncated_model_is_a_message(models, tmp_path, engine, file):
    folder = shutil.copytree(models("subwords", engine), tmp_path / "copy")
    (folder / file).write_bytes((folder / file).read_bytes()[:5000])
    with pytest.raises(HanyingError, match="damaged"):
        Translator(folder)


def test_bf16_is_right_where_the_model_is_sure_and_is_refused_for_an_export(models):
    sources, references = map(list, zip(*toy_pairs(200), strict=True))
    exact, rounded = (Translator(models(), bf16=bf16).n_best_batch(sources, 1) for bf16 in (False, True))
    assert [best.text for (best,) in rounded] == [best.text for (best,) in exact]
    assert [best.text for (best,) in rounded[:40]] == references[:40]
    assert (rounded != exact) == has_fast("bf16")  # the scores show the rounding
    with pytest.raises(HanyingError, match="is an export"):
        Translator(models("subwords", "ctranslate2"), bf16=True)


def test_the_device_is_checked(models):
    assert Translator(models(), device="cpu").engine.device == "cpu"
    with pytest.raises(HanyingError, match="gpu is not a device"):
        Translator(models(), device="gpu")
    with pytest.raises(HanyingError, match="is an export"):
        Translator(models("subwords", "ctranslate2"), device="cuda")
