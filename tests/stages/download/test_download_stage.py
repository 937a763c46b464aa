import json
import os
import subprocess
import sys

import polars as pl
import pytest

from hanying.pipeline.config.load import load_config
from hanying.pipeline.errors import HanyingError
from hanying.pipeline.stages.download import stage
from support.commands import hanying, real_data
from support.corpora import CHINESE, ENGLISH, PAIRS, TSV, download_job, read, save, stored_pairs


def test_shards_and_figures(tmp_path, store, monkeypatch):
    monkeypatch.setattr(stage, "SHARD_ROWS", 2)
    zh, en, table, other = save(tmp_path, {"a.zh": CHINESE, "a.en": ENGLISH, "x/t.tsv": TSV, "y/t.tsv": TSV})
    artifact = download_job(store, train=[zh, en], test=[table, {"path": str(other), "limit": 1}]).run().artifact
    shards = ["test/001-00000", "test/001-00001", "test/002-00000", "train/000-00000", "train/000-00001"]
    assert list(artifact.manifest.files) == ["sources.json", *(f"{shard}.parquet" for shard in shards)]
    assert pl.read_parquet(artifact.path / "train/000-00001.parquet").rows() == [(3, *PAIRS[2], None)]
    sources = [
        (each["index"], each["role"], each["name"], each["pairs"]) for each in artifact.manifest.figures["sources"]
    ]
    assert sources == [(0, "train", "a", 3), (1, "test", "t", 3), (2, "test", "t-2", 1)]


def test_the_key_follows_content_role_and_options_but_not_the_path(tmp_path, store):
    first, moved, renamed = save(tmp_path, {"a.tsv": TSV, "别处/b.tsv": TSV, "a.csv": TSV})
    key = download_job(store, train=first).key
    assert download_job(store, train=moved).key == key
    others = [{"train": renamed}, {"test": first}, {"train": {"path": str(first), "limit": 2}}]
    assert key not in [download_job(store, **data).key for data in others]


def test_an_edit_of_the_same_size_and_time_is_a_new_version(tmp_path, store):
    chinese, english = save(tmp_path, {"a.zh": CHINESE, "a.en": ENGLISH})
    before, times = download_job(store, train=chinese).run().artifact, english.stat()
    save(tmp_path, {"a.en": ENGLISH.replace("book", "desk")})
    os.utime(english, ns=(times.st_atime_ns, times.st_mtime_ns))
    assert "desk" in stored_pairs(download_job(store, train=chinese).run().artifact)[2][1]
    assert stored_pairs(before) == PAIRS


def test_a_file_that_changes_after_it_was_hashed_is_not_published(tmp_path, store):
    job = download_job(store, train=save(tmp_path, {"a.tsv": TSV}))
    assert job.current() is None
    save(tmp_path, {"a.tsv": TSV * 2})
    with pytest.raises(HanyingError, match="changed while it was being read"):
        job.run()
    assert not store.versions()


def test_a_missing_file_gets_the_nearest_name(tmp_path, store):
    save(tmp_path, {"corpus.tsv": TSV})
    with pytest.raises(HanyingError, match=r"Did you mean corpus\.tsv"):
        download_job(store, train=tmp_path / "corpus.tvs").run()


def test_a_store_inside_the_corpus_folder_is_not_corpus(tmp_path, store):
    save(tmp_path, {"a.tsv": TSV})
    download_job(store, train=tmp_path).run()
    assert download_job(store, train=tmp_path).run().cached


def test_taking_a_key_loads_nothing_heavy(tmp_path):
    (path,) = save(tmp_path, {"a.tsv": TSV})
    code = (
        "import sys; from hanying.pipeline.sources.fetching.fetch import *;"
        "fetch_sources(DataConfig(train=sys.argv[1]), Store.default());"
        "print(*{'polars', 'pyarrow', 'requests', 'datasets', 'lxml', 'pysubs2', 'translate'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code, path], text=True).strip() == ""


def test_a_packaged_file_is_read_without_importing_its_package():
    assert len(read("package://hsk-sentences-audio/hsk_sentences_audio/data/sentences.json")) == 4354
    assert "hsk_sentences_audio" not in sys.modules


def test_one_source_needs_no_list_and_resolves_against_its_file(tmp_path):
    (file,) = save(tmp_path, {"c.yaml": "data:\n  train: a.tsv\n  test: {path: b.csv, zh_column: 2}\n"})
    data = load_config(str(file), overrides=["data.train.0.limit=5"]).data
    assert (data.train[0].path, data.train[0].limit, data.test[0].zh_column) == (str(tmp_path / "a.tsv"), 5, "2")


def test_preview_prints_one_line_for_each_whole_pair(tmp_path):
    records = [{"zh": "甲\u2028乙", "en": "a\nb"}, {"zh": None, "en": "Lost"}] + [{"zh": "好", "en": "Good"}] * 20
    (path,) = save(tmp_path, {"a.json": json.dumps(records)})
    done = hanying("preview", path, "--json")
    assert [json.loads(line) for line in done.stdout.splitlines()] == [records[0], *records[2:11]]
    assert "one side empty, at line 2" in done.stderr


@pytest.mark.parametrize(
    ("name", "pairs"),
    [
        ("tatoeba/cmn-eng.zip", 29_371),
        ("tatoeba/split/train.zh", 27_267),
        ("tico19/all.en-zh.tmx.zip", 3071),
        ("ntrex/newstest2019-ref.zho-TW.txt", 1997),
        ("wmt22/generaltest2022.zh-en.src.zh", 1875),
        ("formats/focus-ios.xliff", 258),
        ("formats/vim.zh_CN.cp936.po", 3098),
    ],
)
def test_real_corpora(name, pairs):
    rows = pl.DataFrame(read(real_data(name)), schema=["zh", "en"], orient="row")
    assert len(rows) == pairs
    assert rows["zh"].str.contains(r"\p{Han}").mean() > 0.9 > 0.01 > rows["en"].str.contains(r"\p{Han}").mean()
