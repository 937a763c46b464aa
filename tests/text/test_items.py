import pytest

from hanying.pipeline.text.items import find_items


@pytest.mark.parametrize(
    ("language", "text", "items"),
    [
        ("zh", "从70亿到1亿5000万，再到12.5万和3千", ["7 billion", "150 million", "125,000", "3,000"]),
        ("zh", "七十多亿人，一九八七年，1，200米，3.5千米", ["over 7 billion", "1987", "1,200", "3.5"]),
        ("zh", "万一有几十万人，千万别去，十分好，3个", []),
        ("zh", "1.2345亿和2万亿", ["123.45 million", "2 trillion"]),
        ("en", "7 billion, 1.5 million, twenty-five thousand and 30,000", ["70亿", "150万", "2.5万", "30,000"]),
        ("en", "At -5 or 7% in 1-2 of 555-1234, see ~/a.md.", ["-5", "7%", "555-1234", "~/a.md"]),
        ("zh", "气温是-5度，1月-3月，2021 年 3 月 5 日，12月25号", ["-5", "March 5, 2021", "December 25"]),
        (
            "en",
            "March 5, 2021, 4th of July, Dec. 1999, May we, 3 Mar.",
            ["2021年3月5日", "7月4日", "1999年12月", "3月3日"],
        ),
        ("en", "3 to 5 million", ["300万", "500万"]),
        ("en", "two thousand five hundred, millions, 12 of 13", ["13"]),
        ("en", "At 10:30 on 2024-01-02 v1.2.3 had 007", ["10:30", "2024-01-02", "v1.2.3", "007"]),
        ("en", "Call os.path.join(), a_b, iPhone or -v on *.txt", ["os.path.join()", "a_b", "iPhone", "-v", "*.txt"]),
        ("en", "It is well-known, e.g. in the U.S., and/or not.", []),
        ("en", "%.*s at %Y is 50%off or 100%%", ["%.*s", "%Y", "50%", "100", "%%"]),
        ("en", "<sup>1</sup> <b><i>%s</i></b> <b>x</b>", ["<sup>1</sup>", "<b><i>%s</i></b>", "<b>", "</b>"]),
        ("en", "A **bold** <code>a <b>c</b></code> 2 * 3", ["**", "**", "<code>a <b>c</b></code>"]),
    ],
)
def test_items_as_the_translation_will_have_them(language, text, items):
    assert [item.text for item in find_items(text, language)] == items


def test_tags_find_their_partners():
    items = find_items("<a href=x>one <b>two</a> three</b> <name> <br>", "en")
    assert [(item.kind, item.partner and item.partner.text) for item in items] == [
        *(("opening", "</a>"), ("opening", None), ("closing", "<a href=x>"), ("closing", None)),
        *(("word", None), ("break", None)),
    ]
