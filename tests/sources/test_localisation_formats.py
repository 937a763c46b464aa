import pytest

from hanying.pipeline.errors import HanyingError
from support.corpora import read, read_rows, save


def memory(chinese, english, doctype=""):
    variants = {"fr": "Non", "ZH-TW": "繁體", "zh_Hans": chinese, "en-US": english}
    unit = "".join(f'<tuv xml:lang="{tag}"><seg>{text}</seg></tuv>' for tag, text in variants.items())
    return f'<?xml version="1.0"?>{doctype}\n<tmx><body>\n<tu>{unit}</tu>\n</body></tmx>'


def test_tmx_keeps_native_codes(tmp_path):
    text = memory(
        '点<bpt i="1">&lt;b&gt;</bpt>保存<ept i="1">&lt;/b&gt;</ept>', "Click<ph>{1}</ph>\n<hi>Save</hi> &amp; go"
    )
    for path in save(tmp_path, {"a.tmx": text, "b.xml": text.encode("utf-16")}):
        assert read(path) == [("点<b>保存</b>", "Click{1}\nSave & go")]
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
    assert read(*save(tmp_path, {"a.xlf": text})) == [("<g1>打开</g1>它", "<g1>Open</g1><x2/> it%s")]


def test_xliff_2(tmp_path):
    text = """<xliff xmlns="urn:oasis:names:tc:xliff:document:2.0" srcLang="zh" trgLang="en"><file><unit>
    <segment><source><pc id="1">打开</pc></source><target><pc id="1">Open</pc><ph id="2"/></target></segment>
    <segment state="initial"><source>关闭</source><target>关闭</target></segment></unit></file></xliff>"""
    assert read(*save(tmp_path, {"a.xliff": text})) == [("<g1>打开</g1>", "<g1>Open</g1><x2/>")]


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
    assert read(tmp_path) == [("打开\u2028它", 'Open "it"'), ("%d 个文件", "%d files")]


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


def xliff(*units):
    namespaces = 'xmlns:sdl="http://sdl.com/FileTypes/SdlXliff/1.0" xmlns:mq="MQXliff" xmlns:m="urn:phrase"'
    return f'<xliff {namespaces}><file source-language="en-PH" target-language="zh-MY">{"".join(units)}</file></xliff>'


def unit(source="Good", target="好", on_unit="", on_target=""):
    return f"<trans-unit {on_unit}><source>{source}</source><target {on_target}>{target}</target></trans-unit>"


@pytest.mark.parametrize(
    ("on_unit", "on_target", "is_kept"),
    [
        ("", 'state="final" state-qualifier="mt-suggestion"', True),
        ("", 'state="translated" state-qualifier="exact-match"', True),
        ("", 'state="translated" state-qualifier="leveraged-mt"', False),
        ("", 'state-qualifier="fuzzy-match"', False),
        ("", 'state="final" state-qualifier="rejected-grammar"', False),
        ('mq:status="Proofread"', "", True),
        ('mq:status="Reviewer1Confirmed"', "", True),
        ('mq:status="PartiallyEdited"', "", False),
        ('mq:status="MachineTranslated"', "", False),
        ('m:confirmed="0"', "", False),
    ],
)
def test_only_confirmed_units_are_read(tmp_path, on_unit, on_target, is_kept):
    text = xliff(unit(), unit("Maybe", "也许", on_unit, on_target))
    assert read(*save(tmp_path, {"a.xlf": text})) == [("好", "Good"), *[("也许", "Maybe")] * is_kept]


@pytest.mark.parametrize(
    ("source", "target", "english", "chinese"),
    [
        ('<x id="a7"/> of <x id="b9"/>', '<x id="b9"/>的<x id="a7"/>', "<x1/> of <x2/>", "<x2/>的<x1/>"),
        (
            '<bx id="1" rid="r"/>Go<ex id="2" rid="r"/>',
            '<bx id="1" rid="r"/>走<ex id="2" rid="r"/>',
            "<g1>Go</g1>",
            "<g1>走</g1>",
        ),
        (
            '<bpt id="1">{}</bpt>Go<ept id="1">{}</ept>',
            '<bpt id="1">{}</bpt>走<ept id="1">{}</ept>',
            "<g1>Go</g1>",
            "<g1>走</g1>",
        ),
        ('Go <ph>&lt;mq:rxt displaytext="n" val="%d" /&gt;</ph>', "走<ph>%d</ph>", "Go %d", "走%d"),
        (
            "Go",
            '<mrk mtype="x-mq-tc" mq:tctype="del">跑</mrk><mrk mtype="x-mq-tc" mq:tctype="ins">走</mrk>',
            "Go",
            "走",
        ),
        ("One<ph/>two", "一<ph/>二", "One<x1/>two", "一<x1/>二"),
    ],
)
def test_inline_codes_are_the_same_on_both_sides(tmp_path, source, target, english, chinese):
    assert read(*save(tmp_path, {"a.xlf": xliff(unit(source, target))})) == [(chinese, english)]


def test_tmx_codes_match_by_x(tmp_path):
    text = memory('<bpt i="5" x="1"/>走<ept i="5"/><ph x="2"/>', '<ph x="2"/><bpt i="1" x="1"/>Go<ept i="1"/>')
    assert read(*save(tmp_path, {"a.tmx": text})) == [("<g1>走</g1><x2/>", "<x2/><g1>Go</g1>")]


def test_xliff_2_gives_its_original_data_and_no_suggestions(tmp_path):
    text = """<xliff srcLang="en" trgLang="zh"><file><unit><originalData><data id="d">%d</data></originalData>
    <segment><source>Add</source><target>加</target></segment>
    <segment state="translated" subState="acme:mt"><source>Guess</source><target>猜</target></segment>
    <segment state="final"><source><ph id="1" dataRef="d"/> files</source>
    <target><ph id="1" dataRef="d"/> 个文件</target>
    </segment></unit></file></xliff>"""
    assert read(*save(tmp_path, {"a.xlf": text})) == [("加", "Add"), ("%d 个文件", "%d files")]


def test_trados_with_a_split_segment_and_a_large_embedded_document(tmp_path):
    mark = '<g id="4"><mrk mtype="seg" mid="1_x0020_a">{}</mrk></g>'
    text = xliff(
        f"<header><internal-file>{'UEsD' * 3_000_000}</internal-file></header>",
        f"<trans-unit><source>Go on</source><seg-source>{mark.format('Go')}</seg-source>"
        f'<target>{mark.format("走")}</target><sdl:seg-defs><sdl:seg id="1 a" conf="ApprovedSignOff"/></sdl:seg-defs>'
        "</trans-unit>",
    )
    assert read(*save(tmp_path, {"a.sdlxliff": text})) == [("走", "Go")]


def test_codes_inside_each_other_without_end_are_refused(tmp_path):
    with pytest.raises(HanyingError, match="nested too deeply"):
        read(*save(tmp_path, {"a.xlf": xliff(unit("<g>" * 1500 + "</g>" * 1500))}))


@pytest.mark.parametrize("language", ["zh_CN.UTF-8", "zh-Hans", "zh_CN@latin", "Simplified Chinese", ""])
def test_gettext_plurals_and_credits(tmp_path, language):
    entry = 'msgid "One file was deleted"\nmsgid_plural "%d files were deleted"\nmsgstr[0] "{}"\nmsgstr[1] "{}"\n'
    entries = [
        f'msgid ""\nmsgstr "Language: {language}\\n"\n',
        'msgid "translator-credits"\nmsgstr "张三"\n',
        'msgctxt "NAME OF TRANSLATORS"\nmsgid "Your names"\nmsgstr "李四"\n',
        entry.format("删除了 %d 个文件", "删除了 %d 个文件"),
        entry.format("删除了一个文件", "删除了 %d 个文件"),
    ]
    plural = ("删除了 %d 个文件", "%d files were deleted")
    expected = [plural, ("删除了一个文件", "One file was deleted"), plural]
    assert read(*save(tmp_path, {"a.po": "\n".join(entries)})) == expected


def test_qt_gives_finished_messages_and_typescript_is_passed_over(tmp_path):
    text = """<TS language="zh_CN"><context><name>Main</name>
    <message><source>Draft</source><translation type="unfinished">草稿</translation></message>
    <message><source>Old</source><translation type="vanished">旧</translation></message>
    <message numerus="yes"><source>%n file(s)</source><translation>
      <numerusform>%n 个文件</numerusform></translation></message></context></TS>"""
    save(tmp_path, {"a.ts": text, "main.ts": "const a = 1;", "ja.ts": text.replace("zh_CN", "ja_JP")})
    assert read(tmp_path) == [("%n 个文件", "%n file(s)")]


def test_tbx_3_gives_the_preferred_term(tmp_path):
    term = '<termSec><term>{}</term><termNote type="administrativeStatus">{}Term-admn-sts</termNote></termSec>'
    terms = term.format("滑鼠", "deprecated") + term.format("鼠标器", "admitted") + term.format("鼠标", "preferred")
    text = f"""<tbx xmlns="urn:iso:std:iso:30042:ed-2"><conceptEntry><langSec xml:lang="zh-CN">{terms}</langSec>
    <langSec xml:lang="en"><descrip>A device</descrip>
    <termSec><term>mouse</term></termSec></langSec></conceptEntry></tbx>"""
    assert read(*save(tmp_path, {"a.tbx": text})) == [("鼠标", "mouse")]
