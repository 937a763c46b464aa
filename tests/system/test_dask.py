import pytest

from hanying.pipeline.config import Config
from hanying.pipeline.graph.run import run_pipeline
from hanying.pipeline.store import Store
from support.toy import toy_pairs, write_corpus

distributed = pytest.importorskip("distributed")


@pytest.fixture(scope="module")
def cluster():
    options = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}
    # One Polars thread each, unlike the local run: the bytes must not depend on that either.
    with distributed.LocalCluster(2, threads_per_worker=1, env={"POLARS_MAX_THREADS": "1"}, **options) as cluster:
        yield cluster


@pytest.mark.parametrize("kind", ["sentencepiece", "jieba"])
def test_two_dask_workers_give_the_local_digests(cluster, tmp_path, kind):
    pairs = [*toy_pairs(900), ("我 愛 你!", "I love you!"), ("junk", "junk")]
    sources = [write_corpus(tmp_path / f"part{index}.tsv", pairs[250 * index :][:400]) for index in range(4)]

    def digests(store, **workers):
        config = Config(data={"train": list(map(str, sources))}, vocab={"kind": kind}, workers=workers)
        stages = run_pipeline(config, Store(tmp_path / store), until="encode").stages
        return {name: stages[name].artifact.digest(".") for name in ("clean", "vocab", "encode")}

    assert digests("cluster", dask_scheduler=cluster.scheduler_address) == digests("local")
    with distributed.Client(cluster) as client:
        assert all(client.run(lambda dask_worker: dask_worker.state.executed_count).values())
