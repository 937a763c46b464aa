import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hanying.pipeline.text.spans import KINDS, enclosed, find_spans, rewrite_prose

SPANS = {
    "placeholder": [
        "%s",
        "%(n)d",
        "%1$@",
        "%.2f",
        "%1",
        "%PRODUCTNAME",
        "{name}",
        "{0:>4}",
        "{}",
        "{{ user }}",
        "${x}",
        *["%L1", "%Ln", "%1$,d", "%2$tY", "$USER$", "$t(common.ok)", "{1>", "<b}"],
        "{g, select, male {{n, plural, one {his {name}} other {# more}}} other {none}}",
        "{n, plural, one {# file} other {{n} files}}",
    ],
    "tag": ["<b>", "</b>", '<a href="x">', "<br/>", '<x id="1"/>'],
    "code": ["`a b`", "``x = 1``", ":func:`len`", "`text <https://example.org>`_", 'print("a, b")'],
    "link": ["[a b](c.md)", "![图](a.png)"],
    "url": ["https://example.org/a?b=1&c=2", "www.example.org"],
    "address": ["a.b+c@example.co.uk"],
    "path": ["/etc/hosts", "~/a.txt", "../a", r"C:\Users\a.txt"],
    "emoji": ["😀", "👨‍👩‍👧", "❤️"],
}


@pytest.mark.parametrize(("kind", "span"), [(kind, span) for kind, spans in SPANS.items() for span in spans])
@pytest.mark.parametrize("frame", ["请看{}，好吗？", "See {} now.", "See ({})."])
def test_each_kind_is_found_whole_by_python_and_by_polars(kind, span, frame):
    text = frame.replace("{}", span)
    assert [(found.kind, text[found.start : found.end]) for found in find_spans(text)] == [(kind, span)]
    assert pl.Series([text]).str.extract(KINDS[kind], 0).item() == span


@pytest.mark.parametrize(
    "text",
    [
        "100% sure",
        "From $5 to $10",
        "50%off",
        "a < b and c > d",
        "he/she/it",
        "on 1/2/2020",
        "It's (really) Tom's",
        "你好@大家",
    ],
)
def test_prose_has_none(text):
    assert list(find_spans(text)) == []


@given(
    st.lists(st.sampled_from([" ", "，", "a", "好", *(span for spans in SPANS.values() for span in spans)]), max_size=9)
)
def test_no_rewriting_reaches_a_span(parts):
    text = "".join(parts)
    assert rewrite_prose(text, str) == text
    shouted = rewrite_prose(text, str.upper)
    assert all(shouted[start:end] == text[start:end] for _, start, end in find_spans(text))


@given(st.lists(st.sampled_from([*"`<>()[]{}\"' a好", "``", "](", "<b ", "http://a.b/"]), max_size=12).map("".join))
def test_the_quick_look_covers_the_chinese_and_the_spaces_in_every_span(text):
    inside = "".join(text[start:end] for _, start, end in find_spans(text))
    assert all(character in enclosed(text) for character in "好 " if character in inside)
