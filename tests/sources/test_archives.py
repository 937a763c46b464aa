import bz2
import gzip
import lzma
from compression import zstd

import pytest

from hanying.pipeline.errors import HanyingError
from hanying.pipeline.sources.readers import archives
from support.corpora import CHINESE, ENGLISH, PAIRS, TSV, read, save, tarred, zipped

WITH_CLUTTER = {
    "README": "说明\tRead me\n",
    "LICENSE.txt": "许可\tLicence\n",
    "data/.hidden.tsv": TSV,
    "__MACOSX/data/._c.en-zh.zh": b"\0\5\x16\7",
    "data/c.en-zh.zh": CHINESE,
    "data/c.en-zh.en": ENGLISH,
    "data/c.en-zh.ids": "1\n2\n3\n",
    "data/c.en-zh.xml": "<?xml version='1.0'?><cesAlign/>",
    "meta.json": '{"title": "A corpus", "year": 2020}',
    "notes.txt": "Collected by hand.\n",
}
PACKED = {
    "a.zip": zipped(WITH_CLUTTER),
    "a.tar": tarred(WITH_CLUTTER),
    "a.tgz": tarred({f"./{name}": content for name, content in WITH_CLUTTER.items()}, "gz"),
    "a.tar.xz": tarred(WITH_CLUTTER, "xz"),
    "a.tsv.gz": gzip.compress(TSV.encode()),
    "a.tsv.bz2": bz2.compress(TSV.encode()),
    "a.tsv.xz": lzma.compress(TSV.encode()),
    "a.tsv.zst": zstd.compress(TSV.encode()),
    "a.tar.zst": tarred(WITH_CLUTTER, "zst"),
    "nested.zip": zipped({"a.zh.gz": gzip.compress(CHINESE.encode()), "a.en.gz": gzip.compress(ENGLISH.encode())}),
}


@pytest.mark.parametrize("name", PACKED)
def test_an_archive_gives_its_pairs_and_nothing_else(tmp_path, name):
    assert read(*save(tmp_path, {name: PACKED[name]})) == PAIRS


def test_so_does_a_folder(tmp_path):
    save(tmp_path, WITH_CLUTTER)
    assert read(tmp_path) == PAIRS


@pytest.mark.parametrize("name", PACKED)
@pytest.mark.parametrize("share", [0.3, 0.5, 0.98])
def test_a_truncated_archive_is_refused(tmp_path, name, share):
    whole = PACKED[name].rstrip(b"\0") if name.endswith(".tar") else PACKED[name]
    with pytest.raises(HanyingError, match=f"{name} is damaged or cut short"):
        read(*save(tmp_path, {name: whole[: int(len(whole) * share)]}))


def test_members_cannot_choose_where_they_go(tmp_path):
    outside = tmp_path / "outside.tsv"
    members = {str(outside): TSV, "../" * 9 + str(outside): TSV}
    for path in save(tmp_path, {"a.tar": tarred(members), "a.zip": zipped(members)}):
        assert read(path) == PAIRS * 2
    assert not outside.exists()


@pytest.mark.parametrize(
    "pack", [gzip.compress, lambda text: zipped({"a.tsv": text}), lambda text: tarred({"a.tsv": text}, "gz")]
)
def test_what_unpacks_to_far_more_than_text_does_is_refused(tmp_path, monkeypatch, pack):
    monkeypatch.setattr(archives, "ALWAYS_ALLOWED_BYTES", 2**20)
    with pytest.raises(HanyingError, match="unpacks to more than"):
        read(*save(tmp_path, {"a": pack(TSV.encode() + b"\n" * 2**22)}))


def test_an_endless_line_is_refused(tmp_path):
    with pytest.raises(HanyingError, match="a line of over 16 MiB"):
        read(*save(tmp_path, {"a.tsv.gz": gzip.compress(TSV.encode() + b"a" * 2**25, 1)}))


@pytest.mark.parametrize(
    "files",
    [
        *({name: TSV} for name in ["使用说明.tsv", "notice_2024.tsv", "requirements.tsv", "README.tsv", "changes.txt"]),
        {"notice.zh": CHINESE, "notice.en": ENGLISH},
        {"a.txt": CHINESE, "b.txt": ENGLISH, "meta.json": '{"title": "A corpus"}'},
    ],
    ids=lambda files: next(iter(files)),
)
def test_a_corpus_with_the_name_of_clutter_is_read_and_clutter_is_not(tmp_path, files):
    clutter = {"requirements.txt": "torch\n", "说明.txt": "请勿外传\n", "README.zh": "你好\n", "README.en": "Hello\n"}
    save(tmp_path, files | clutter)
    assert read(tmp_path) == PAIRS
