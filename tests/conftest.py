import os
import shutil
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import settings

from hanying.pipeline.store import Store
from support.commands import run_json
from support.toy import TINY, toy_pairs, write_corpus

# Tiny models gain nothing from threads, and OpenMP's busy waiting is ruinous beside the tests' other processes.
os.environ["OMP_NUM_THREADS"] = "1"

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
def toy_corpus(tmp_path_factory):
    return write_corpus(tmp_path_factory.mktemp("corpus") / "toy.tsv", toy_pairs())


@dataclass
class FinishedRun:
    store: Store
    result: dict

    def path(self, stage):
        return Path(self.result["stages"][stage]["path"])


@pytest.fixture(scope="session")
def toy_run(tmp_path_factory, toy_corpus):
    """One whole zh2en run named `toy`, shared by every test. Tests that write use `toy_store`."""
    store = Store(tmp_path_factory.mktemp("toy") / "artifacts")
    return FinishedRun(store, run_json("--corpus", toy_corpus, store=store.root, settings=TINY))


@pytest.fixture
def toy_store(toy_run, store):
    shutil.copytree(toy_run.store.root, store.root)
    return store
