import polars as pl
import pytest

from hanying.pipeline.errors import HanyingError
from hanying.pipeline.sources.corpora import open_paths
from hanying.pipeline.sources.readers import document
from hanying.pipeline.sources.readers.text import read_lines
from support.corpora import CHINESE, ENGLISH, PAIRS, TSV, read, read_rows, save


def aligned(folder, chinese, english):
    return save(folder, {"train.zh": chinese, "train.en": english})


@pytest.mark.parametrize("inside", ["\r", "\u2028", "\x85", "\f"])
def test_only_a_line_feed_ends_a_line(tmp_path, inside):
    files = aligned(tmp_path, "等等，走。\n是。\n", f"Wait.{inside}Go.\nYes.\n")
    assert read(*files) == [("等等，走。", f"Wait.{inside}Go."), ("是。", "Yes.")]


def test_unequal_counts_name_both_files_and_both_counts(tmp_path):
    with pytest.raises(HanyingError, match=r"train\.zh has 3 lines.*train\.en has 4 lines"):
        read(*aligned(tmp_path, CHINESE, ENGLISH + "One more.\n"), limit=1)


def test_the_ends_of_files_are_no_mismatch(tmp_path):
    assert read(*aligned(tmp_path, CHINESE.rstrip(), ENGLISH + "\n \n")) == PAIRS


def test_a_blank_side_is_a_row_and_later_pairs_stay_aligned(tmp_path):
    rows = read_rows(*aligned(tmp_path, "一\n\n\n四\n", "one\ntwo\n\nfour\n"))
    assert rows.select("line", "zh", "en").rows() == [(1, "一", "one"), (2, "", "two"), (4, "四", "four")]


def test_chunks_may_end_anywhere(tmp_path, monkeypatch):
    monkeypatch.setattr(document, "CHUNK_BYTES", 7)
    assert read(*aligned(tmp_path, CHINESE.encode("utf-16"), ENGLISH.replace("\n", "\r\n"))) == PAIRS


@pytest.mark.parametrize(
    "names",
    [
        ("train.zh", "train.en"),
        ("news.en-zh.zh", "news.en-zh.en"),
        ("KDE4.en-zh_CN.zh_CN", "KDE4.en-zh_CN.en"),
        ("set-ref.zho-CN.txt", "set-src.eng.txt"),
        ("zh_train.txt", "en_train.txt"),
        ("语料中文.txt", "语料英文.txt"),
    ],
)
def test_either_file_or_both_or_their_folder_form_one_corpus(tmp_path, names):
    chinese, english = save(tmp_path, dict(zip(names, [CHINESE, ENGLISH], strict=True)))
    assert read(chinese) == read(english) == read(english, chinese) == read(tmp_path) == read(tmp_path / "*") == PAIRS


def test_files_of_any_name_are_told_apart_by_script(tmp_path):
    assert read(*save(tmp_path, {"a.txt": ENGLISH, "b.txt": CHINESE})) == PAIRS


def test_a_folder_for_each_language(tmp_path):
    save(tmp_path, {"zh/a.txt": CHINESE, "zh/b.txt": "好\n", "en/a.txt": ENGLISH, "en/b.txt": "Good\n"})
    assert read(tmp_path) == [*PAIRS, ("好", "Good")]


def test_a_table_that_is_named_after_a_language_takes_no_partner(tmp_path):
    assert read(save(tmp_path, {"cmn.txt": TSV, "eng.txt": TSV})[0]) == PAIRS


def test_one_language_alone_is_refused(tmp_path):
    with pytest.raises(HanyingError, match=r"train\.zh has one column, of Chinese, and no file to pair it with"):
        read(*save(tmp_path, {"train.zh": CHINESE}))


def test_swapped_names_are_refused(tmp_path):
    with pytest.raises(HanyingError, match=r"train\.zh is named as Chinese but holds English"):
        read(*aligned(tmp_path, ENGLISH, CHINESE))


def test_test_sets_keep_their_text_and_their_references(tmp_path):
    files = {"news.src.zh": " 你好 ! \n你好\n", "news.ref.A.en": "Hi  &amp;\n\n", "news.ref.B.en": "Hello\nHey\n"}
    save(tmp_path, {**files, "news.hyp.Other.en": "No\nNo\n", "talks.zh": CHINESE, "talks.en": ENGLISH})
    with open_paths([str(tmp_path)], "test") as sets:
        (first, news), (second, talks) = ((one.name, pl.concat(one.rows()).drop("line", "problem")) for one in sets)
    assert (first, second, talks.rows()) == ("news", "talks", PAIRS)
    assert news.to_dict(as_series=False) == {
        "zh": [" 你好 ! ", "你好"],
        "en": ["Hi  &amp;", ""],
        "en.2": ["Hello", "Hey"],
    }


def test_further_references_are_further_training_pairs(tmp_path):
    save(tmp_path, {"a.zh": "好\n", "a.en.0": "Good\n", "a.en.1": "Fine\n"})
    assert read(tmp_path) == [("好", "Good"), ("好", "Fine")]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "gbk"])
def test_read_lines(tmp_path, encoding):
    (path,) = save(tmp_path, {"a.txt": f"{PAIRS[0][0]}\r\n\r\n{PAIRS[1][0]}".encode(encoding)})
    assert read_lines(path) == [PAIRS[0][0], "", PAIRS[1][0]]


@pytest.mark.parametrize("english", ["train.en", "other.txt"])
def test_two_named_files_pair_with_each_other_and_not_with_their_neighbours(tmp_path, english):
    save(tmp_path, {"fixed.en": "Wrong\n" * 3, "train.zh": "错\n" * 3})
    assert read(*save(tmp_path, {"fixed.zh": CHINESE, english: ENGLISH})) == PAIRS


def test_two_files_of_one_language_each_take_their_neighbour(tmp_path):
    save(tmp_path, {"a.en": ENGLISH, "b.en": "Good\n"})
    assert read(*save(tmp_path, {"a.zh": CHINESE, "b.zh": "好\n"})) == [*PAIRS, ("好", "Good")]
