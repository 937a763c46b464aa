import json

import pytest

from hanying.pipeline.errors import HanyingError
from support.corpora import PAIRS, read, save

ZH, EN = ({f"key{n}": pair[side] for n, pair in enumerate(PAIRS)} for side in (0, 1))


def messages(table):
    return {key: {"message": text, "description": "Shown in the menu"} for key, text in table.items()}


LAYOUTS = {
    "another order and extra keys": {"zh-CN.json": ZH, "en-US.json": {"new": "New", **dict(reversed(EN.items()))}},
    "nested and dotted": {"zh/app.json": {"a": ZH}, "en/app.json": {f"a.{key}": text for key, text in EN.items()}},
    "under its locale": {"zh.json": {"zh": ZH}, "en.json": {"en": EN}},
    "browser extension": {"_locales/zh_CN/messages.json": messages(ZH), "_locales/en/messages.json": messages(EN)},
    "flutter": {"app_zh.arb": {"@@locale": "zh", **ZH}, "app_en.arb": {"@@locale": "en", "@key0": {"a": "b"}, **EN}},
    "many languages": {
        "zh-TW.json": dict.fromkeys(ZH, "繁體"),
        "zh-Hans.json": ZH,
        "en.json": EN,
        "en-GB.json": {"key0": "Hullo"},
        "fr.json": {"language": "中文", **{f"key{n}": "Ceci est un long texte. " * 20 for n in range(1000)}},
        "ja.json": {"Open it": "開く"},
    },
    "any names": {"a.json": EN, "b.json": ZH},
    "keys are the English": {"zh.json": {en: zh for zh, en in PAIRS}, "package.json": {"name": "app"}},
    "both in one file": {"all.json": {"en": {"menu": EN}, "zh": {"menu": ZH}}},
    "both under each key": {"all.json": {key: {"zh": ZH[key], "en": EN[key]} for key in ZH}},
    "pairs under a name with a tag": {"data_zh.json": {"data": [{"src": zh, "tgt": en} for zh, en in PAIRS]}},
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_json_tables_pair_by_key(tmp_path, layout):
    save(tmp_path, {name: json.dumps(value) for name, value in LAYOUTS[layout].items()})
    assert read(tmp_path) == PAIRS


@pytest.mark.parametrize(
    ("name", "table"),
    [("zh.json", {"open": "打开", "save": "保存"}), ("a.json", {"menu.open": "打开"}), ("a.json", EN)],
)
def test_keys_are_not_taken_for_the_english(tmp_path, name, table):
    with pytest.raises(HanyingError, match="has one language"):
        read(*save(tmp_path, {name: json.dumps(table)}))


def test_a_broken_table_is_blamed_and_not_its_partner(tmp_path):
    with pytest.raises(HanyingError, match=r"zh\.json, line 1.*not valid JSON"):
        read(*save(tmp_path, {"en.json": json.dumps(EN), "zh.json": f"// menu\n{json.dumps(ZH)}"}))


ANDROID = """<resources xmlns:xliff="urn:oasis:names:tc:xliff:document:1.2">
<string name="brand" translatable="false">{}</string>
<string name="hello">{} <b><xliff:g id="name">%1$s</xliff:g></b></string>
<plurals name="files">{}</plurals>
<string-array name="days"><item>{}</item></string-array>
</resources>"""


@pytest.mark.parametrize("folder", ["values-zh", "values-zh-rCN", "values-b+zh+Hans"])
def test_android_strings(tmp_path, folder):
    one, other = '<item quantity="one">One file</item>', '<item quantity="other">{}</item>'
    files = {
        "values/strings.xml": ANDROID.format("Acme", r"It\'s", one + other.format("%d files"), '"Monday"'),
        f"{folder}/strings.xml": ANDROID.format("顶点", r"\u8fd9是", other.format("%d 个文件"), "周一"),
        "values-zh-rTW/strings.xml": ANDROID.format("頂點", "這是", "", "週一"),
        "values-fr/strings.xml": ANDROID.format("Acme", "Voici", "", "Lundi"),
        "layout/main.xml": "<LinearLayout/>",
    }
    save(tmp_path, files)
    assert read(tmp_path) == [("这是 <b>%1$s</b>", "It's <b>%1$s</b>"), ("%d 个文件", "%d files"), ("周一", "Monday")]
