"""Whatever is written in a format is read back."""

import csv
import io
import json
from xml.sax.saxutils import escape

import polars as pl
import polib
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from support.corpora import PAIRS, read, save

IN_A_LINE = "ab 好了，。\"',;|\\<&#7\u2028\x85𠮷"


def pairs_with(extra):
    text = st.text(IN_A_LINE + extra, max_size=8)
    return st.lists(st.tuples(text.map("文{}".format), text.map("Text {}.".format)), max_size=3)


def as_csv(pairs, delimiter=","):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows([("zh", "en"), *pairs])
    return text.getvalue()


def as_parquet(pairs):
    pl.DataFrame(pairs, schema=["zh", "en"], orient="row").write_parquet(buffer := io.BytesIO())
    return buffer.getvalue()


def as_tmx(pairs):
    unit = '<tu><tuv xml:lang="zh"><seg>{}</seg></tuv><tuv xml:lang="en"><seg>{}</seg></tuv></tu>'
    return f"<tmx><body>{''.join(unit.format(*map(escape, pair)) for pair in pairs)}</body></tmx>"


def as_gettext(pairs):
    entry = 'msgid "{1}"\nmsgstr "{0}"\n\n'
    return 'msgid ""\nmsgstr ""\n\n' + "".join(entry.format(*map(polib.escape, pair)) for pair in pairs)


WRITERS = {
    "aligned": (
        "\t",
        lambda pairs: {f"a.{tag}": "".join(f"{pair[n]}\n" for pair in pairs) for n, tag in enumerate(["zh", "en"])},
    ),
    "tsv": ("", lambda pairs: {"a.tsv": "".join(f"{zh}\t{en}\n" for zh, en in pairs)}),
    "spreadsheet text": ("\t\n", lambda pairs: {"a.tsv": as_csv(pairs, "\t").encode("utf-16")}),
    "csv": ("\t\n\r", lambda pairs: {"a.csv": as_csv(pairs).encode("gb18030")}),
    "json": ("\t\n\r", lambda pairs: {"a.json": "\n".join(json.dumps({"zh": zh, "en": en}) for zh, en in pairs)}),
    "parquet": ("\t\n\r", lambda pairs: {"a.parquet": as_parquet(pairs)}),
    "tmx": ("\t\n", lambda pairs: {"a.tmx": as_tmx(pairs)}),
    "gettext": ("\t\n", lambda pairs: {"a.po": as_gettext(pairs)}),
}


@pytest.mark.parametrize("kind", WRITERS)
@settings(max_examples=25)
@given(data=st.data())
def test_written_pairs_are_read_back(tmp_path_factory, kind, data):
    extra, write = WRITERS[kind]
    pairs = PAIRS + data.draw(pairs_with(extra))
    assert read(*save(tmp_path_factory.mktemp("trip"), write(pairs))) == pairs
