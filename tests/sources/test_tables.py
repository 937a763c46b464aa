import csv
import datetime
import io
import json

import openpyxl
import polars as pl
import pyarrow as pa
import pytest

from hanying.pipeline.errors import HanyingError
from hanying.pipeline.sources.tags import language_named
from support.corpora import CASES, PAIRS, TSV, read, read_rows, save, zipped

RECORDS = [{"zh": zh, "en": en} for zh, en in PAIRS]


def table(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


def json_lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def workbook(**sheets):
    book, buffer = openpyxl.Workbook(), io.BytesIO()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(buffer)
    return buffer.getvalue()


SWAPPED = [(en, zh) for zh, en in PAIRS]
NUMBERED = [(n, *pair) for n, pair in enumerate(PAIRS)]
SAME_PAIRS = {
    "plain.tsv": TSV,
    "no-final-newline.txt": TSV.rstrip(),
    "no-suffix": TSV,
    "bom-crlf.tsv": "\ufeff" + TSV.replace("\n", "\r\n"),
    "old-mac.tsv": TSV.replace("\n", "\r"),
    "blank-rows.tsv": "\n\t\n" + TSV.replace("\n", "\n \t\n\n"),
    "unicode-text.txt": TSV.replace("\n", "\r\n").encode("utf-16"),
    "header.tsv": "中文\t英文\n" + TSV,
    "generic-header.tsv": "source\ttarget\n" + TSV,
    "chinese-generic-header.tsv": "原文\t译文\n" + TSV,
    "repeated-header.tsv": "zh\ten\n" + TSV.replace("\n", "\nzh\ten\n"),
    "bars.txt": TSV.replace("\t", " ||| "),
    "tabs.csv": TSV,
    "text.xls": TSV.encode("gbk"),
    "attribution.txt": "".join(f"{en}\t{zh}\tCC-BY 2.0 Attribution: #{n} (CM)\n" for n, zh, en in NUMBERED),
    "ids.tsv": "".join(f"s{n}\t{zh}\t{n + 70}\t{en}\tnews\n" for n, zh, en in NUMBERED),
    "swapped.csv": table(SWAPPED),
    "english-first.csv": table([("English", "Chinese"), *SWAPPED]),
    "gbk.csv": table([("中文", "英文"), *PAIRS]).encode("gbk"),
    "semicolons.csv": table(PAIRS, delimiter=";"),
    "excel-hint.csv": "sep=;\n" + table(PAIRS, delimiter=";"),
    "title.csv": table([("产品手册 2024", "", ""), ("客户", "Acme Ltd", ""), (), ("序号", "中文", "英文"), *NUMBERED]),
    "title-generic.csv": table([("Exported 2024",), ("id", "text", "translation"), *NUMBERED]),
    "typed.csv": "zh, en\n" + "".join(f'{zh}, "{en}"\n' for zh, en in PAIRS),
    "notes.csv": table([("Chinese (Simplified)", "备注", "English"), *((zh, "已审校。", en) for zh, en in PAIRS)]),
    "csv.txt": table([("zh", "en"), *PAIRS]),
    "array.json": json.dumps(RECORDS, indent=1),
    "wrapped.json": json.dumps({"version": 2, "data": RECORDS}),
    "arrays.json": json.dumps(SWAPPED, indent=1),
    "mapping.json": json.dumps(dict(SWAPPED)),
    "by-id.json": json.dumps(dict(enumerate(RECORDS))),
    "columns.json": json.dumps({"zh": [zh for zh, _ in PAIRS], "en": [en for _, en in PAIRS]}),
    "pandas.json": json.dumps({key: {n: row[key] for n, row in enumerate(RECORDS)} for key in ("zh", "en")}),
    "lines.json": json_lines({"id": n, "translation": record} for n, record in enumerate(RECORDS)),
    "commas.jsonl": json_lines(RECORDS).replace("\n", ",\n"),
    "unnamed.jsonl": json_lines({"a": en, "b": zh} for zh, en in PAIRS),
    "instructions.jsonl": json_lines({"instruction": "Translate it.", "input": zh, "output": en} for zh, en in PAIRS),
    "sheets.xlsx": workbook(
        说明=[("请勿修改",)], 一=[("术语表",), (), ("序号", "中文", "English"), *NUMBERED[:2]], 二=PAIRS[2:]
    ),
}


@pytest.mark.parametrize("name", SAME_PAIRS)
def test_files_as_people_save_them_give_the_same_pairs(tmp_path, name):
    rows = read_rows(*save(tmp_path, {name: SAME_PAIRS[name]}))
    assert rows.select("zh", "en", "problem").rows() == [(zh, en, None) for zh, en in PAIRS]


def test_big5(tmp_path):
    pairs = [("我們明天去台北開會。", "We meet in Taipei tomorrow."), ("這本書多少錢？", "How much is this book?")]
    assert read(*save(tmp_path, {"a.csv": table(pairs).encode("big5")})) == pairs


def test_parquet_and_arrow_with_nested_columns(tmp_path):
    frame = pl.DataFrame({"id": [1, 2, 3], "tags": [["a"], [], []], "translation": RECORDS})
    frame.write_parquet(tmp_path / "a.parquet")
    with pa.ipc.new_stream(str(tmp_path / "b.arrow"), frame.to_arrow().schema) as writer:
        writer.write(frame.to_arrow())
    assert read(tmp_path) == PAIRS * 2


@pytest.mark.parametrize(
    ("text", "pairs"),
    [
        ('"Wait\t等等\nGo\t走\n', [("等等", '"Wait'), ("走", "Go")]),
        ('"Wait\t等等\nGo"\t走\n', [("等等", '"Wait'), ("走", 'Go"')]),
        ('"Wait"\t等等\nGo\t走\n', [("等等", '"Wait"'), ("走", "Go")]),
        ('"A, b"\t等等\n"Go" now\t走\n', [("等等", '"A, b"'), ("走", '"Go" now')]),
        ('"Say ""hi"""\t问好\n"Two\nlines"\t两行\n', [("问好", 'Say "hi"'), ("两行", "Two\nlines")]),
        ('"Wait"\t"等等"\n"Go"\t"走"\n', [("等等", "Wait"), ("走", "Go")]),
    ],
)
def test_tsv_is_quoted_only_as_a_spreadsheet_quotes(tmp_path, text, pairs):
    assert read(*save(tmp_path, {"a.tsv": text})) == pairs


def test_cells_stay_text(tmp_path):
    pairs = [
        ("无", "None"),
        ("空", "null"),
        ("不适用", "NA"),
        ("007", "007"),
        ("日期", "2020-01-01"),
        ("甲\n乙", "a\tb"),
    ]
    files = {"a.csv": table(pairs), "a.json": json.dumps(pairs), "a.xlsx": workbook(s=pairs)}
    for path in save(tmp_path, files):
        assert read(path) == pairs


def test_a_stray_nul_does_not_make_a_file_binary(tmp_path):
    assert read(*save(tmp_path, {"a.tsv": TSV + "好\tGood\0\n"})) == [*PAIRS, ("好", "Good\0")]


def test_what_excel_made_of_typed_text_is_undone(tmp_path):
    rows = [*PAIRS, ("日期", datetime.datetime(2020, 1, 1)), ("七", 7.0), ("真", True)]
    assert [en for _, en in read(*save(tmp_path, {"a.xlsx": workbook(s=rows)}))[3:]] == ["2020-01-01", "7", "TRUE"]


def test_percentages_and_padded_numbers_are_read_as_shown(tmp_path):
    book = openpyxl.Workbook()
    for row in [*PAIRS, ("一半", 0.5), ("邦德", 7)]:
        book.active.append(row)
    book.active["B4"].number_format, book.active["B5"].number_format = "0%", "000"
    book.save(tmp_path / "a.xlsx")
    assert read(tmp_path / "a.xlsx") == [*PAIRS, ("一半", "50%"), ("邦德", "007")]


def test_cells_keep_their_row_and_column_numbers(tmp_path):
    (path,) = save(tmp_path, {"a.xlsx": workbook(s=[(), *((None, zh, "Non.", en) for zh, en in PAIRS)])})
    rows = read_rows(path, en_column=4).select("line", "zh", "en").rows()
    assert rows == [(n, *pair) for n, pair in enumerate(PAIRS, 2)]


@pytest.mark.parametrize("name", ["glossary.xls", "glossary.ods"])
def test_older_and_open_workbooks(name):
    assert read(CASES / name) == [*PAIRS, ("七", "7")]


def test_text_that_was_encoded_twice_is_still_utf8(tmp_path):
    garbled = [(zh.encode().decode("latin1"), en) for zh, en in PAIRS * 20]
    assert read(*save(tmp_path, {"a.tsv": table(garbled, delimiter="\t")})) == garbled


def test_bad_rows_are_kept_with_their_line_numbers(tmp_path, caplog):
    rows = read_rows(*save(tmp_path, {"a.tsv": "\n" + TSV + "孤单\n太多\ttoo\tmany\n好\tGood\t\n"}))
    assert rows.drop_nulls("problem")["line"].to_list() == [5, 6]
    assert rows.row(-1) == (7, "好", "Good", None)


def test_json_nulls_and_broken_lines_are_rows_to_count(tmp_path):
    text = json_lines([*RECORDS, {"zh": None, "en": "Lost"}, {"zh": "\ud83d", "en": "Half"}]) + '{"zh": "断\n'
    rows = read_rows(*save(tmp_path, {"a.jsonl": text}))[3:]
    assert rows.select("line", "zh", pl.col("problem").is_not_null()).rows() == [
        (4, None, False),
        (5, "\ufffd", True),
        (6, None, True),
    ]


def test_an_ambiguous_table_is_read_once_its_column_is_stated(tmp_path):
    (path,) = save(tmp_path, {"a.tsv": "".join(f"{zh}\tCeci est la phrase {n}.\t{en}\n" for n, zh, en in NUMBERED)})
    with pytest.raises(HanyingError, match=r"more than one column.*column 2.*column 3.*en_column"):
        read(path)
    assert read(path, en_column=3) == PAIRS


def test_stated_names_format_encoding_and_limit(tmp_path):
    (path,) = save(tmp_path, {"a.dat": table([("甲", "乙"), *PAIRS]).encode("utf-16-be")})
    assert read(path, format="csv", encoding="utf-16-be", zh_column="甲", en_column="乙", limit=2) == PAIRS[:2]
    with pytest.raises(HanyingError, match="has no column 丙"):
        read(path, format="csv", encoding="utf-16-be", zh_column="丙")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", table([("zh", "en"), *SWAPPED]), "column `zh` .* holds English"),
        ("a.json", json.dumps([{"zh": "你好", "id": 1}]), "no English column"),
        ("a.tsv", "", "is empty"),
        ("a.csv", "zh,en\n", "no rows"),
        ("a.csv", '你好,Hello\n再见,"Bye\n好,Good\n', "line 2: this is not valid CSV"),
        ("a.json", json.dumps(RECORDS, indent=1)[:-9], "line 12.*not valid JSON"),
        ("a.json", "[" * 100_000, "nested too deeply"),
        ("a.tsv", bytes(range(256)) * 9, "binary file"),
        ("a.tsv", TSV.encode() * 5 + b"\xff\xff\tx\n", "line 16: this is not utf-8"),
        ("a.tsv", "<!DOCTYPE html><html>", "web page"),
        ("a.parquet", b"PAR1 and no more", "damaged"),
        ("a.xlsx", workbook(s=PAIRS)[:-99], "damaged"),
        ("a.xls", b"\xd0\xcf\x11\xe0", "damaged"),
        ("a.xls", "<table><tr><td>好</td></tr></table>", "HTML or XML under the name of a workbook"),
        ("a.numbers", zipped({"mimetype": ""}), "Save it as .xlsx"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 20 else "",
)
def test_bad_input_gets_a_message_that_names_the_file(tmp_path, name, content, message):
    with pytest.raises(HanyingError, match=f"{name}.*{message}"):
        read(*save(tmp_path, {name: content}))


@pytest.mark.parametrize(
    ("language", "labels"),
    [
        (
            "zh",
            ["zh-CN", "zh_Hans", "ZH-TW", "cmn", "zho", "zho_Hans", "translation.zh", "textZh", "简体中文", "中文原文"],
        ),
        ("en", ["en-US", "en-HK", "en_PH", "en-001", "eng", "eng_Latn", "English (United States)", "en.2", "英文翻译"]),
        (None, ["zh-en", "EN-ZH", "en-fr", "zh_pinyin", "english_id", "length", "I speak Chinese", "ja", "我说中文"]),
    ],
)
def test_language_tags(language, labels):
    assert {label: language_named(label) for label in labels} == dict.fromkeys(labels, language)
