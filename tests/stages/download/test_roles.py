"""Training, validation and test files that lie in one folder or archive."""

import pytest

from support.commands import hanying
from support.corpora import CHINESE, ENGLISH, PAIRS, TSV, download_job, read, save, stored_pairs, zipped

DEV, TEST = "验证\tCheck\n", "测试\tTry\n"
SPLIT = {"train.tsv": TSV, "dev.tsv": DEV, "test.tsv": TEST}
LAYOUTS = {
    "tables": SPLIT,
    "aligned": {
        "train.zh": CHINESE,
        "train.en": ENGLISH,
        "valid.zh": "验证",
        "valid.en": "Check",
        "test.zh": "测试",
        "test.en": "Try",
    },
    "folders": {"train/a.tsv": TSV, "validation/a.tsv": DEV, "test/a.tsv": TEST},
    "longer names": {"news_train.tsv": TSV, "newsdev2017.tsv": DEV, "newstest2019.tsv": TEST},
    "no train": {"corpus.tsv": TSV, "dev.zh-en.tsv": DEV, "test-00000-of-00001.tsv": TEST},
    "chinese": {"训练集.tsv": TSV, "验证集.tsv": DEV, "测试集.tsv": TEST},
}


def by_role(store, **data):
    artifact = download_job(store, **data).run().artifact
    return {source["role"]: stored_pairs(artifact, source["role"]) for source in artifact.manifest.figures["sources"]}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_file_takes_its_role(tmp_path, store, layout):
    save(tmp_path / "test", LAYOUTS[layout])
    (archive,) = save(tmp_path, {"test.zip": zipped(LAYOUTS[layout])})
    for source in (tmp_path / "test", archive):
        assert by_role(store, train=source) == {"train": PAIRS, "valid": [("验证", "Check")], "test": [("测试", "Try")]}


@pytest.mark.parametrize(
    "names",
    [
        ["blood_test.tsv", "x_ray.tsv"],
        ["dev.tsv", "test.tsv"],
        ["contest.tsv", "train.tsv"],
        ["os.tsv", "re.tsv", "test.tsv"],
    ],
)
def test_a_word_in_a_name_is_not_always_a_role(tmp_path, store, names):
    save(tmp_path / "data", dict.fromkeys(names, TSV))
    assert by_role(store, train=tmp_path / "data") == {"train": PAIRS * len(names)}


def test_named_files_keep_the_role_that_they_are_given(tmp_path):
    assert len(read(*save(tmp_path, SPLIT))) == 5


def test_named_sets_win_and_the_folders_own_are_still_not_trained_on(tmp_path, store):
    save(tmp_path / "data", SPLIT)
    found = by_role(
        store, train=tmp_path / "data", valid=save(tmp_path, {"a.tsv": "好\tGood\n"}), test=tmp_path / "data"
    )
    assert found == {"train": PAIRS, "valid": [("好", "Good")], "test": [("测试", "Try")]}


def test_a_rename_that_changes_a_role_changes_the_key(tmp_path, store):
    keys = []
    for number, name in enumerate(["dev.tsv", "dev.tsv", "extra.tsv", "test.tsv", "test2.tsv"]):
        save(tmp_path / str(number), {name: DEV, "train.tsv": TSV})
        keys.append(download_job(store, train=tmp_path / str(number)).key)
    assert keys[0] == keys[1] and len(set(keys)) == 4


def test_the_run_and_the_preview_say_so(tmp_path, store):
    save(tmp_path / "data", SPLIT)
    done = hanying("run", "--corpus", tmp_path / "data", "--until", "download", "--no-prefect", store=store.root)
    assert "dev.tsv is validation data" in done.stderr and "test.tsv is test data" in done.stderr
    done = hanying("preview", tmp_path / "data", "--json")
    assert len(done.stdout.splitlines()) == 3 and "test.tsv is test data" in done.stderr
