"""Small files that stand for enormous ones are refused, in little memory."""

import gzip
import io
import subprocess
import sys

import openpyxl
import psutil
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from support.corpora import TSV, read, save

MOST_MEMORY = 2**30


def packed(start, unit):
    """250 MB, from gzip members that are compressed only once."""
    return gzip.compress(start.encode()) + gzip.compress(unit.encode() * (10**6 // len(unit))) * 250


def repeated_value(nulls=0, **options):
    indexes = pa.array([None] * nulls + [0] * 200_000)
    columns = {
        tag: pa.DictionaryArray.from_arrays(indexes, [text * 50_000]) for tag, text in [("zh", "好"), ("en", "a ")]
    }
    pq.write_table(pa.table(columns), buffer := io.BytesIO(), compression="zstd", **options)
    return buffer.getvalue()


def far_cell():
    book = openpyxl.Workbook()
    book.active.append(["好", "Good"])
    book.active["CA1048576"] = "far"
    book.save(buffer := io.BytesIO())
    return buffer.getvalue()


BOMBS = {
    "a.tmx.gz": lambda: packed("<tmx><body>", "<x/>"),
    "b.tmx.gz": lambda: packed("<tmx><body><tu>", '<x a="1">some text</x>'),
    "a.json.gz": lambda: packed("[", "[],"),
    "a.csv.gz": lambda: packed("zh,en\n好,Good\n", ","),
    "b.csv.gz": lambda: packed("zh,en\n好,Good\n", "," * 99_999 + "\n"),
    "a.tsv.gz": lambda: packed(TSV, "\n"),
    "a.srt.gz": lambda: packed("", "00:00:01,000 --> 00:00:02,000\n"),
    "a.parquet": lambda: repeated_value(store_schema=False),
    "b.parquet": lambda: repeated_value(100, store_schema=False),
    "c.parquet": repeated_value,
    "a.xlsx": far_cell,
}


@pytest.mark.parametrize("name", BOMBS)
def test_it_is_refused_at_a_stated_limit(tmp_path, name):
    (path,) = save(tmp_path, {name: BOMBS[name]()})
    command = [sys.executable, "-m", "hanying", "preview", "--all", path]
    with psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, encoding="utf-8") as process:
        while process.poll() is None:
            if process.memory_info().rss > MOST_MEMORY:
                process.kill()
                pytest.fail("over the cap on memory")
            psutil.wait_procs([process], 0.02)
        message = process.stderr.read()
    assert name in message and "Traceback" not in message
    assert "limit" in message or "over 16 MiB" in message


def test_a_corpus_that_packs_well_is_read(tmp_path):
    assert len(read(*save(tmp_path, {"a.tsv.gz": gzip.compress(TSV.encode() * 100_000, 1)}))) == 300_000
