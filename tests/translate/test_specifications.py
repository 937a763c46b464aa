"""Corners of each format that its specification or its own tools define."""

import json
import zipfile
from io import BytesIO

import openpyxl
import pytest
from openpyxl.worksheet.table import Table, TableColumn

from hanying.pipeline.translate.files import FileJob
from hanying.pipeline.translate.prose.texts import Translation
from support.corpora import read, save
from support.documents import docx, passages_of, run, saved, translated

XLIFF_1 = '<xliff version="1.2" xmlns:m="m"><file source-language="en"><body>{}</body></file></xliff>'
XLIFF_2 = '<xliff version="2.0" srcLang="en"><file><unit><segment>{}</segment></unit></file></xliff>'


def test_gettext_keeps_cs_escapes():
    finished = 'msgid "\\007Look \\033[1m \\\\a"\nmsgstr "\\007看"'
    catalogue = "# C:\\apps\n" + finished.replace("\\007", "\\a").replace("看", "\\xe7\\234\\213")
    written = translated("a.po", f'msgid "open"\nmsgstr ""\n\n{catalogue}\n')
    assert f"# C:\\apps\n{finished}" in written and 'msgstr "OPEN"' in written


def test_an_icu_message_on_several_lines_is_one_passage():
    table = json.dumps({"a": "Hi,\nyou {n, plural,\n  one {one\nfile}\n  other {files}\n}"})
    assert passages_of("a.json", table) == ["Hi,\nyou {n, plural, one {one\nfile} other {files} }"]


@pytest.mark.parametrize(
    ("out", "locale", "text"),
    [("app_zh_CN.arb", "zh_CN", "汉语"), ("zh_TW.arb", "zh_TW", "漢語"), ("a.arb", "zh", "汉语")],
)
def test_an_arb_file_gets_the_locale_in_its_name(tmp_path, out, locale, text):
    job = FileJob(save(tmp_path, {"app_en.arb": '{"@@locale": "en", "a": "Chinese"}'}), tmp_path / out)
    job.translate(lambda _: [Translation("汉语", "model", 1, [])], 1)
    job.write("zh")
    assert json.loads((tmp_path / out).read_bytes()) == {"@@locale": locale, "a": text}


@pytest.mark.parametrize("mark", ['m:confirmed="1"', 'restype="x-gettext-domain-header" approved="no"'])
def test_xliff_leaves_a_confirmed_copy_and_a_header_alone(mark):
    unit = f"<trans-unit {mark}><source>Blue Sky</source><target>Blue Sky</target></trans-unit>"
    assert passages_of("a.xlf", XLIFF_1.format(unit)) == []


def test_xliff_keeps_a_protected_stretch_and_the_sources_spacing():
    stretch = '<sm id="1" translate="no"/>Blue <ph id="2"/>Sky<em startRef="1"/>'
    written = translated("a.xlf", XLIFF_2.format(f'<source xml:space="preserve">open {stretch} now</source>'))
    assert f'<target xml:space="preserve">OPEN {stretch} NOW</target>' in written


def test_androids_english_plurals_get_a_singular_and_references_are_no_pairs(tmp_path):
    plurals = '<resources><plurals name="n"><item quantity="other">文件</item></plurals></resources>'
    written = translated("a.xml", plurals, {"文件": "files"}, target="en")
    assert '<item quantity="one">files</item><item quantity="other">files</item>' in written
    strings = '<resources><string name="a">{}</string><string name="b">{}</string></resources>'
    files = {"values/strings.xml": strings.format("Close", "@string/a")}
    assert read(*save(tmp_path, files | {"values-zh/strings.xml": strings.format("关闭", "打开")})) == [
        ("关闭", "Close")
    ]


def test_a_tables_heading_of_two_lines_stays():
    workbook, column = openpyxl.Workbook(), TableColumn(id=1, name="Unit_x000a_price")
    for text in ("Unit\nprice", "cheap"):
        workbook.active.append([text])
    workbook.active.add_table(Table(displayName="t", ref="A1:A2", tableColumns=[column]))
    assert passages_of("a.xlsx", saved(workbook)) == ["cheap"]


def test_words_under_a_reading_or_inside_a_control_are_translated():
    ruby = f"<w:r><w:ruby><w:rt>{run('běijīng')}</w:rt><w:rubyBase>{run('北京')}</w:rubyBase></w:ruby></w:r>"
    custom = f"<w:customXml><w:customXmlPr/>{run('own')}</w:customXml>"
    control = f"<w:ins><w:sdt><w:sdtContent>{run('field')}</w:sdtContent></w:sdt></w:ins>"
    document = docx("".join(f"<w:p>{content}</w:p>" for content in (run("我爱") + ruby, custom, control)))
    assert passages_of("a.docx", document) == ["我爱北京", "<g1>own</g1>", "field"]
    written = zipfile.ZipFile(BytesIO(translated("a.docx", document))).read("word/document.xml").decode()
    assert "<w:customXml><w:customXmlPr/><w:r>" in written and "OWN" in written and "FIELD" in written


def test_a_subtitles_reading_is_no_part_of_its_text(tmp_path):
    cue = "WEBVTT\n\n00:01.000 --> 00:02.000\n<ruby>北京<rt.over>bei jing</ruby>欢迎你\n"
    assert passages_of("a.vtt", cue) == ["<g1>北京</g1>欢迎你"]
    assert read(*save(tmp_path, {"a.vtt": cue + "Beijing welcomes you\n"})) == [("北京欢迎你", "Beijing welcomes you")]
