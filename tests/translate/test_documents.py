"""Each format, with a function in place of a model."""

import codecs
import io
import json
import re
import subprocess
import zipfile

import openpyxl
import polib
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lxml import etree
from markdown_it import MarkdownIt
from openpyxl.cell.rich_text import CellRichText, TextBlock
from openpyxl.cell.text import InlineFont
from openpyxl.worksheet.table import Table

from hanying.pipeline.errors import HanyingError
from hanying.pipeline.sources.corpora import open_paths
from support.commands import ROOT, needs_program, real_data
from support.documents import ASS, FILES, converted_by_libreoffice, docx, passages_of, run, saved, shout, translated

CASES = ROOT / "tests" / "fixtures" / "cases"
CATALOGUES = {"a.po": None, "a.xlf": "target", "b.xlf": "target", "a.ts": "translation"}
WORDS = ["open", "it's", 'say "hi"', "a & b", "1 < 2", "文件", "x,y;z", "%s", "😀", "é"]
TEXTS = st.lists(
    st.lists(st.sampled_from(WORDS), max_size=4).map(lambda words: " ".join(["now", *words])),
    min_size=1,
    max_size=4,
    unique=True,
)


def parts_of(package):
    with zipfile.ZipFile(io.BytesIO(package)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def texts_in(name, content):
    if name == "a.po":
        return [entry.msgstr for entry in polib.pofile(content)]
    if name in CATALOGUES:
        return [element.text for element in etree.fromstring(content).iter(CATALOGUES[name])]
    return passages_of(name, content)


def outline(package):
    """Its elements, with their texts."""
    trees = (etree.fromstring(part) for name, part in parts_of(package).items() if not name.startswith("docProps"))
    return [(element.tag, element.text) for tree in trees for element in tree.iter()]


@pytest.mark.parametrize("name", FILES)
@settings(max_examples=15)
@given(texts=TEXTS)
def test_a_translator_that_returns_its_input_or_undoes_its_work_gives_the_file_back(name, texts):
    content = FILES[name](texts)
    assert passages_of(name, content) == texts
    same, changed = translated(name, content, str), translated(name, content, lambda text: f"Q{text}")
    assert texts_in(name, same) == texts
    assert texts_in(name, changed) == [f"Q{text}" for text in texts]
    if name not in CATALOGUES:
        undone = translated(name, changed, lambda text: text[1:])
        look = outline if isinstance(content, bytes) else str
        assert look(same) == look(undone) == look(content)


@pytest.mark.parametrize("name", [name for name in FILES if not name.endswith("x")])
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "gb18030", "cp950"])
@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_any_way_of_saving_gives_the_same_translation(name, encoding, ending):
    texts = ["我今天很忙，明天再去看你。", "他在北京工作了三年。", "你喜不喜歡吃中國菜？", "這本書是我哥哥的。"]
    content = re.sub("\r?\n", ending, FILES[name](texts))
    written = translated(name, content.encode(encoding), lambda text: f"好{text}")
    keeps_utf16 = encoding == "utf-16" and name != "a.po"
    assert written.decode("utf-16" if keeps_utf16 else "utf-8-sig") == translated(
        name, content, lambda text: f"好{text}"
    )
    wants_a_mark = name != "a.po" and (encoding == "utf-8-sig" or (encoding != "utf-16" and name.endswith("sv")))
    assert written.startswith(codecs.BOM_UTF8) == wants_a_mark


MARKDOWN = """---
title: kept
---
# A title {#id}

A [linked *word*](http://a.b/c_(d) "tip") and `some code`, wrapped
over __two__ lines.\x20\x20
After a break[^1] ![a cat](cat.png).

> [!NOTE]
> - [ ] See [guide] at <http://a.b>.

| One | a \\| b |
|---|---|
| One | `x` |

    indented code

<div title="a tip">Some <b>html</b></div>

[guide]: http://a.b
[^1]: A foot note.
"""


def test_markdown_changes_only_its_prose():
    written = translated("a.md", MARKDOWN)
    expected = {
        "# A title {": "# A TITLE {",
        "A [linked *word*]": "A [LINKED *WORD*]",
        " and `some code`, wrapped\nover __two__ lines.": " AND `some code`, WRAPPED OVER **TWO** LINES.",
        "After a break": "AFTER A BREAK",
        "a cat]": "A CAT]",
        "See [guide] at": "SEE [GUIDE][guide] AT",
        "One": "ONE",
        "a \\| b": "A \\| B",
        '"a tip">Some <b>html': '"A TIP">SOME <b>HTML',
        "A foot note": "A FOOT NOTE",
    }
    assert written == re.sub("|".join(map(re.escape, expected)), lambda old: expected[old[0]], MARKDOWN)


@pytest.mark.parametrize("output", ["1. a", "- a", "# a", "a | b", "*a*", "<script>", "[a](b)", "> a", "`a`"])
def test_a_translation_adds_no_markdown_of_its_own(output):
    parser, content = MarkdownIt().enable("table"), "word\n\n| word |\n|---|\n"
    rendered = parser.render(translated("a.md", content, lambda _: output))
    assert re.findall("<[^>]*>", rendered) == re.findall("<[^>]*>", parser.render(content))


def test_html_gives_whole_sentences_and_keeps_what_it_is_told_to():
    page = (
        '<!DOCTYPE html><html lang=en><meta charset="gbk"><title>a title</title><style>a { b: c }</style>\n'
        "<p>\n Click <a href=x title='a \"tip\"'>this <b>link</b></a> or <code>run it</code> &amp;\n go.<br>Next</p>"
        '<p translate=no>one <b>two</b><p>three <span class="a notranslate">four</span><img alt=cat src=cat>'
        "<nav><a>home</a> | <a>about</a></nav><!-- note --><script>if (a<b) c()</script>"
    )
    assert passages_of("a.html", page) == [
        *("a title", 'a "tip"', "Click <g1>this <g2>link</g2></g1> or <x5/> & go.<br6/>Next"),
        *("cat", "three <x1/><img2/>", "<g1>home</g1> |", "<g1>about</g1>"),
    ]
    assert translated("a.html", page) == (
        '<!DOCTYPE html><html lang="zh-CN"><meta charset="utf-8"><title>A TITLE</title><style>a { b: c }</style>\n'
        '<p>\n CLICK <a href=x title="A &quot;TIP&quot;">THIS <b>LINK</b></a> OR <code>run it</code> &amp; '
        "GO.<br>NEXT</p>"
        '<p translate=no>one <b>two</b><p>THREE <span class="a notranslate">four</span><img alt="CAT" src=cat>'
        "<nav><a>HOME</a> | <a>ABOUT</a></nav><!-- note --><script>if (a<b) c()</script>"
    )
    assert translated("a.html", "<i>a</i>", lambda _: "<g1><script></g1>") == "<i>&lt;script&gt;</i>"
    assert passages_of("a.html", f"<p title='a&#{'1' * 5000};'>b&#{'0' * 5000}65;") == ["a\ufffd", "bA"]


@given(
    st.lists(st.sampled_from(["<p>", "</p>", "<b>", "</b>", "<br>", "<", "&", "<!--", "-->", "a", " ", "\n", "<pre>"]))
)
def test_any_html_survives_a_translator_that_returns_its_input(parts):
    assert translated("a.html", "".join(parts), str) == "".join(parts)


PO = r"""
msgid ""
msgstr ""
"Content-Type: text/plain; charset=CHARSET\n"
"Plural-Forms: nplurals=INTEGER; plural=EXPRESSION;\n"

msgid "done"
msgstr "完成"

#. a comment
#, fuzzy, c-format
#| msgid "old %s"
msgctxt "menu"
msgid "\nopen %s\n"
msgstr "旧的"

#, c-format
msgid "one file"
msgid_plural "%d files"
msgstr[0] ""
msgstr[1] ""

msgid "translator-credits"
msgstr ""

#~ msgid "gone"
#~ msgstr ""
"""


@pytest.mark.parametrize(("target", "plurals"), [("zh", ["%d FILES"]), ("en", ["ONE FILE", "%d FILES"])])
def test_gettext_keeps_finished_entries_and_passes_msgfmt(tmp_path, target, plurals):
    needs_program("msgfmt")
    (path := tmp_path / "a.po").write_text(translated("a.pot", PO, target=target), encoding="utf-8")
    subprocess.run(["msgfmt", "-c", "--use-fuzzy", "-o", tmp_path / "a.mo", path], check=True)
    done, opened, files, credits, gone = polib.pofile(str(path))
    assert (done.msgstr, done.fuzzy, credits.msgstr, gone.msgstr) == ("完成", False, "", "")
    assert (opened.msgstr, opened.flags, opened.comment) == ("\nOPEN %s\n", ["fuzzy", "c-format"], "a comment")
    assert list(files.msgstr_plural.values()) == plurals and files.fuzzy
    assert not polib.pofile(translated("a.pot", PO, origin="memory")).fuzzy_entries()


def test_a_catalogue_gets_its_own_script_and_refuses_another_language():
    header = 'msgid ""\nmsgstr "Language: {}\\n"\n\nmsgid "book"\nmsgstr ""\n'
    assert 'msgstr "書"' in translated("a.po", header.format("zh_TW"), {"book": "书"})
    with pytest.raises(HanyingError, match="a catalogue for de"):
        translated("a.po", header.format("de"))


def test_a_real_catalogue_in_gbk_keeps_every_finished_entry():
    path = real_data("formats/vim.zh_CN.cp936.po")
    emptied = path.read_bytes() + b'\nmsgid "a new entry"\nmsgstr ""\n'
    before, after = polib.pofile(str(path)), polib.pofile(translated("a.po", emptied).decode())
    assert [str(entry) for entry in after.translated_entries()] == [str(entry) for entry in before.translated_entries()]
    assert after.find("a new entry").msgstr == "A NEW ENTRY"


def pairs_in(path):
    with open_paths([str(path)], "train") as (corpus,):
        return [row for batch in corpus.rows() for row in batch.select("zh", "en").rows()]


@pytest.mark.parametrize("name", ["trados.sdlxliff", "memoq.mqxliff", "segments.xlf"])
def test_what_the_machine_wrote_is_never_read_as_a_finished_pair(tmp_path, name):
    written = translated(name, (CASES / name).read_bytes(), lambda text: f"机器{text}")
    (tmp_path / name).write_bytes(written)
    assert "机器" in written.decode()
    assert pairs_in(tmp_path / name) == pairs_in(CASES / name)


def test_xliff_moves_its_codes_with_the_words():
    unit = '<xliff version="1.2"><file><trans-unit id="1"><source>{}</source>{}</trans-unit></file></xliff>'
    source = '<g id="1">a</g> b <ph id="2">%s</ph> &lt;x1/&gt;'
    written = translated("a.xlf", unit.format(source, ""), {"<g1>a</g1> b <x3/> <x4/>": "<x4/><x3/>乙<g1>甲</g1>"})
    target = '<target state="needs-review-translation" state-qualifier="mt-suggestion">{}</target>'
    expected = unit.format(source, target.format('&lt;x1/&gt;<ph id="2">%s</ph>乙<g id="1">甲</g>'))
    assert written == expected.replace("<file>", '<file target-language="zh-CN">')


def test_each_line_of_a_message_keeps_its_indentation():
    assert json.loads(translated("a.json", r'[" a\r\n\n  b\n"]', lambda _: "A\n\nB")) == [" A\r\n\n  B\n"]


def test_qt_plurals_get_the_languages_forms():
    content = '<TS><message numerus="yes"><source>%n a</source><translation type="unfinished"/></message></TS>'
    for target, forms in (("zh", 1), ("en", 2)):
        assert translated("a.ts", content, lambda _: "%n b", target).count("<numerusform>%n b</numerusform>") == forms


def test_android_keeps_references_markup_and_escapes():
    strings = (
        '<resources xmlns:xliff="urn:x"><!-- c --><string name="a" translatable="false">app</string>'
        '<string name="b">@string/a</string><string name="c">it\\\'s <b>new</b> <xliff:g>beta</xliff:g>\\nnow</string>'
        '<string name="d"><![CDATA[<i>go</i>]]></string>'
        '<plurals name="e"><item quantity="other">"%d files "</item></plurals>'
        "</resources>"
    )
    expected = re.sub(r"it\\'s|new|now|go|files", lambda word: word[0].upper(), strings)
    assert translated("strings.xml", strings) == expected
    assert ">\\@a<" in translated("strings.xml", FILES["a.xml"](["word"]), lambda _: "@a")


def test_json_keeps_keys_notes_and_numbers():
    table = (
        '{"@@locale": "en", "a": {"message": "hi", "description": "note"},\t"@a": {"b": "c"}, "n": 1.0e2, "l": ["x"]}'
    )
    written = translated("a.arb", table, lambda text: f'"{text}"')
    assert written == table.replace('"hi"', r'"\"hi\""').replace('"x"', r'"\"x\""').replace('"en"', '"zh"')
    assert json.loads(written)["l"] == ['"x"']


def test_a_subtitle_is_translated_by_speaker_and_wrapped_again():
    cue = "1\n00:00:01,000 --> 00:00:02,000\n{}\n"
    assert passages_of("a.srt", cue.format("- one\ntwo\n- <i>three</i>")) == ["- one two", "- <i>three</i>"]
    long = "It was a long and winding sentence, with a pause in it."
    written = translated("a.srt", cue.format("{\\an8}一句\n长话"), {"<g1>一句长话": f"<g1>{long}"}, "en")
    assert written == cue.format("{\\an8}" + long.replace(", ", ",\n"))
    events = "Dialogue: 0,0:00:01.00,0:00:02.00,A,,0,0,0,,{}\nComment: 0,0:00:01.00,0:00:02.00,A,,0,0,0,,note\n"
    assert translated("a.ass", ASS + events.format(r"a, {\i1}b{\i0}\Nc")) == ASS + events.format(r"A, {\i1}B{\i0} C")
    assert passages_of("a.ass", ASS + events.format(r"{\p1}m 0 0 l 1 1")) == []


@pytest.mark.parametrize("formula", ["=1+1", "+1", "-1+1", "@SUM(A1)"])
def test_a_cell_never_becomes_a_formula(formula):
    assert translated("a.csv", "word,=LEN(A1)\n", lambda _: formula) == f"'{formula},=LEN(A1)\n"
    assert translated("a.tsv", "word\t1\n", lambda _: formula) == f"'{formula}\t1\n"
    cell = openpyxl.load_workbook(
        io.BytesIO(translated("a.xlsx", FILES["a.xlsx"](["word"]), lambda _: formula))
    ).active["A1"]
    assert (cell.value, cell.data_type) == (formula, "s")


def test_a_workbook_computes_the_same_in_libreoffice(tmp_path):
    needs_program("soffice")
    workbook = openpyxl.Workbook()
    workbook.active.append(["name", "state", "sum"])
    workbook.active.append([CellRichText("a long ", TextBlock(InlineFont(b=True), "bold")), "yes", '=IF(B2="yes",1,2)'])
    workbook.active.append(["plain", 7, None])
    workbook.active.add_table(Table(displayName="T", ref="A1:C3"))
    (path := tmp_path / "a.xlsx").write_bytes(translated("a.xlsx", saved(workbook)))
    assert converted_by_libreoffice(path, "csv").split() == ["name,state,sum", "A", "LONG", "BOLD,yes,1", "PLAIN,7,"]
    plain, bold = openpyxl.load_workbook(path, rich_text=True).active["A2"].value
    assert (str(plain), bold.text, bold.font.b) == ("A LONG ", "BOLD", True)


def test_a_word_document_keeps_its_formatting_links_and_fields_in_libreoffice(tmp_path):
    needs_program("soffice")
    marks = (
        '<w:fldChar w:fldCharType="begin"/>',
        "<w:instrText>PAGE</w:instrText>",
        '<w:fldChar w:fldCharType="separate"/>',
    )
    field = "".join(f"<w:r>{mark}</w:r>" for mark in marks) + run("1") + '<w:r><w:fldChar w:fldCharType="end"/></w:r>'
    body = (
        f'<w:p><w:pPr><w:jc w:val="center"/></w:pPr>{run("Please cl")}<w:proofErr w:type="spellStart"/>'
        f'<w:bookmarkStart w:id="0" w:name="here"/>{run("ick ", "<w:noProof/>")}<w:bookmarkEnd w:id="0"/>'
        f"{run('save', '<w:b/>')}{run(' on page ')}{field}<w:r><w:br/></w:r>"
        f'<w:hyperlink w:anchor="here">{run("go back")}</w:hyperlink></w:p>'
        f"<w:tbl><w:tr><w:tc><w:p>{run('a cell')}</w:p></w:tc></w:tr></w:tbl>"
    )
    sentence = "Please click <g1>save</g1> on page <g3>1</g3><br5/><g6>go back</g6>"
    table = {sentence: "在第<g3>1</g3>页<g1>保存</g1><br5/><g6>返回</g6>", "a cell": "单元格"}
    (path := tmp_path / "a.docx").write_bytes(translated("a.docx", docx(body), table))
    page = re.sub(r"</?(font|span)[^>]*>|\n", "", converted_by_libreoffice(path, "html"))
    assert re.search(r'align="center".*在第<sdfield[^>]*PAGE[^>]*>1</sdfield>页<b>保存</b><br/>', page), page
    assert b'w:name="here"' in parts_of(path.read_bytes())["word/document.xml"]
    assert '<a href="#here">返回</a>' in page and "单元格" in page


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.pdf", b"%PDF", "does not translate .pdf files. Save it as .docx"),
        ("a.txt", b"\0\1\2" * 99, "binary file"),
        ("a.json", b'{"a": ', "line 1, column 7: this is not valid JSON"),
        ("a.po", b'msgid "a"\nnonsense', "line 2: this is not valid gettext"),
        ("a.xlf", b"<xliff>\n<a></xliff>", "line 2: this is not well-formed XML"),
        ("a.ts", b"let a = 1;", "not a Qt Linguist catalogue"),
        ("a.xml", b"<project/>", "not Android strings"),
        ("a.srt", b"just words", "holds no subtitles"),
        ("a.csv", b'a,b\n"c,d\n', "line 2: this is not valid CSV"),
        ("a.docx", docx("")[:200], "damaged or cut short"),
        ("a.docx", b"\xd0\xcf\x11\xe0", "has a password"),
        ("a.xlsx", docx(""), "not the kind of document"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_broken_or_unsupported_file_is_told_why(name, content, message):
    with pytest.raises(HanyingError, match=message):
        translated(name, content, shout)
