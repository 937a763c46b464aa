import os
import shutil
from dataclasses import dataclass
from pathlib import Path

import pytest
from filelock import FileLock
from hypothesis import settings

from hanying.pipeline.store import Store
from hanying.pipeline.system.files import read_json, write_json
from support.commands import run_json
from support.toy import TINY, toy_pairs, write_corpus

# Tiny models gain nothing from threads, and OpenMP's busy waiting is ruinous beside the tests' other processes.
os.environ["OMP_NUM_THREADS"] = "1"
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # or each of several hundred processes would compile the source anew

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def private_homes(tmp_path_factory):
    """No test reads or writes the user's own store, Prefect profile or caches."""
    with pytest.MonkeyPatch.context() as patch:
        for variable in ("HANYING_ARTIFACTS", "PREFECT_HOME", "HF_HOME"):
            patch.setenv(variable, str(tmp_path_factory.mktemp(variable.lower())))
        patch.delenv("PREFECT_API_URL", raising=False)
        yield


@pytest.fixture
def store(tmp_path):
    return Store(tmp_path / "artifacts")


@pytest.fixture(scope="session")
def shared_folder(tmp_path_factory, worker_id):
    """The same for all of pytest's processes."""
    return tmp_path_factory.getbasetemp() if worker_id == "master" else tmp_path_factory.getbasetemp().parent


@pytest.fixture(scope="session")
def toy_corpus(shared_folder):
    corpus = shared_folder / "corpus" / "toy.tsv"
    with FileLock(shared_folder / "corpus.lock"):
        corpus.parent.mkdir(exist_ok=True)
        return corpus if corpus.exists() else write_corpus(corpus, toy_pairs())


@dataclass
class FinishedRun:
    store: Store
    result: dict

    def path(self, stage):
        return Path(self.result["stages"][stage]["path"])


@pytest.fixture(scope="session")
def toy_run(shared_folder, toy_corpus, tmp_path_factory):
    """One whole zh2en run named `toy`, shared by every test. Tests that write use `toy_store`."""
    original, file = shared_folder / "artifacts", shared_folder / "toy.json"
    with FileLock(shared_folder / "toy.lock"):
        if not file.exists():
            write_json(file, run_json("--corpus", toy_corpus, store=original, settings=TINY))
    # Each process gets a copy, since even a test that only reads leaves claims in a store while it runs.
    store, result = Store(shutil.copytree(original, tmp_path_factory.mktemp("toy") / "artifacts")), read_json(file)
    for name, stage in result["stages"].items():
        stage["path"] = str(store.root / name / stage["id"])
    return FinishedRun(store, result)


@pytest.fixture
def toy_store(toy_run, store):
    shutil.copytree(toy_run.store.root, store.root)
    return store
