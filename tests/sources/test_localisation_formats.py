import pytest

from hanying.pipeline.errors import HanyingError
from support.corpora import read, read_rows, save


def memory(chinese, english, doctype=""):
    variants = {"fr": "Non", "ZH-TW": "繁體", "zh_Hans": chinese, "en-US": english}
    unit = "".join(f'<tuv xml:lang="{tag}"><seg>{text}</seg></tuv>' for tag, text in variants.items())
    return f'<?xml version="1.0"?>{doctype}\n<tmx><body>\n<tu>{unit}</tu>\n</body></tmx>'


def test_tmx_without_native_codes(tmp_path):
    text = memory(
        '点<bpt i="1">&lt;b&gt;</bpt>保存<ept i="1">&lt;/b&gt;</ept>', "Click<ph>{1}</ph>\n<hi>Save</hi> &amp; go"
    )
    for path in save(tmp_path, {"a.tmx": text, "b.xml": text.encode("utf-16")}):
        assert read(path) == [("点保存", "Click\nSave & go")]
    assert read(path, zh_column="zh-tw")[0][0] == "繁體"


def test_malformed_xml_names_the_line(tmp_path):
    with pytest.raises(HanyingError, match=r"a\.tmx, line 3: this is not well-formed XML"):
        read(*save(tmp_path, {"a.tmx": memory("好", "R&D")}))
    with pytest.raises(HanyingError, match=r"b\.tmx, line 4: this is not well-formed XML"):
        read(*save(tmp_path, {"b.tmx": memory("好", "Good")[:-9]}))


def test_entities_are_neither_fetched_nor_expanded_without_bound(tmp_path):
    (private,) = save(tmp_path, {"private.txt": "private"})
    nested = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(9))
    for entities in (f'<!ENTITY e9 SYSTEM "{private.as_uri()}">', f'<!ENTITY e0 "ha">{nested}'):
        with pytest.raises(HanyingError, match="not well-formed XML"):
            read(*save(tmp_path, {"a.tmx": memory("好", "&e9;", f"<!DOCTYPE tmx [{entities}]>")}))


def test_a_dtd_that_is_named_is_not_needed(tmp_path):
    text = memory("好", "Good", '<!DOCTYPE tmx SYSTEM "tmx14.dtd">')
    assert read(*save(tmp_path, {"a.tmx": text})) == [("好", "Good")]


def test_xliff_1_gives_finished_translations(tmp_path):
    text = """<xliff xmlns="urn:oasis:names:tc:xliff:document:1.2">
    <file source-language="en" target-language="ja"><body>
      <trans-unit><source>Save</source><target>保存</target></trans-unit></body></file>
    <file source-language="en" target-language="zh-CN"><body><group>
      <trans-unit><source><g id="1">Open</g><x id="2"/> it<ph>%s</ph></source><target><g id="1">打开</g>它</target>
        <alt-trans><target>开</target></alt-trans></trans-unit>
      <trans-unit><source>Untranslated</source></trans-unit>
      <trans-unit><source>Draft</source><target state="needs-review-translation">草稿</target></trans-unit>
      <trans-unit translate="no"><source>Acme</source><target>Acme</target></trans-unit>
    </group></body></file></xliff>"""
    assert read(*save(tmp_path, {"a.xlf": text})) == [("打开它", "Open it")]


def test_xliff_2(tmp_path):
    text = """<xliff xmlns="urn:oasis:names:tc:xliff:document:2.0" srcLang="zh" trgLang="en"><file><unit>
    <segment><source><pc id="1">打开</pc></source><target><pc id="1">Open</pc><ph id="2"/></target></segment>
    <segment state="initial"><source>关闭</source><target>关闭</target></segment></unit></file></xliff>"""
    assert read(*save(tmp_path, {"a.xliff": text})) == [("打开", "Open")]


CATALOGUE = """msgid ""
msgstr "Language: zh_CN\\n"

msgctxt "menu"
msgid "Open "
"\\"it\\""
msgstr "打开\u2028它"

#, fuzzy
msgid "Unsure"
msgstr "不确定"

msgid "Untranslated"
msgstr ""

msgid "%d file"
msgid_plural "%d files"
msgstr[0] "%d 个文件"

#~ msgid "Old"
#~ msgstr "旧"
"""


def test_gettext_gives_finished_translations_into_chinese(tmp_path):
    save(tmp_path, {"zh/a.po": CATALOGUE, "ja/a.po": CATALOGUE.replace("zh_CN", "ja")})
    assert read(tmp_path) == [("打开\u2028它", 'Open "it"'), ("%d 个文件", "%d file")]


def test_broken_gettext_names_the_line(tmp_path):
    with pytest.raises(HanyingError, match=r"a\.po, line 9: this is not valid gettext"):
        read(*save(tmp_path, {"a.po": CATALOGUE.replace("#, fuzzy", "oops")}))


def test_wmt_sgml_is_taken_as_it_stands(tmp_path):
    source, _ = save(
        tmp_path,
        {
            "news-zhen-src.zh.sgm": '<srcset><doc docid=1><p>\n<seg id="1">研发 < 生产</seg>\n</p></doc></srcset>',
            "news-zhen-ref.en.sgm": '<refset><doc docid=1><p>\n<seg id="1">R&D < making</seg>\n</p></doc></refset>',
        },
    )
    assert read(source) == [("研发 < 生产", "R&D < making")]


def test_iwslt_xml(tmp_path):
    page = '<?xml version="1.0"?><mteval><srcset><doc><title>No</title><seg id="1"> {} </seg></doc></srcset></mteval>'
    save(tmp_path, {"tst.zh-en.zh.xml": page.format("研发"), "tst.zh-en.en.xml": page.format("R&amp;D")})
    assert read(tmp_path) == [("研发", "R&D")]


def test_wmt_xml_with_two_references(tmp_path):
    parts = [("src", "zh", "好"), ("ref", "en", "Good"), ("ref", "en", "Fine"), ("hyp", "en", "Bad")]
    doc = "".join(f'<{tag} lang="{lang}"><p><seg id="1">{text}</seg></p></{tag}>' for tag, lang, text in parts)
    rows = read_rows(*save(tmp_path, {"a.xml": f"<dataset><doc>{doc}</doc></dataset>"}), role="test")
    assert rows.select("zh", "en", "en.2").rows() == [("好", "Good", "Fine")]
