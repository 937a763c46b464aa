import base64
import gzip
import hashlib
import io
import json
import logging
import os
import time
import traceback
from argparse import Namespace
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar
from types import SimpleNamespace

import polars as pl
import pytest

from hanying.flows.setup import Setup
from hanying.pipeline.config.load import load_config
from hanying.pipeline.errors import HanyingError, NotFetchedError
from hanying.pipeline.sources.fetching import copies, web
from support.commands import hanying
from support.corpora import CHINESE, ENGLISH, PAIRS, TSV, download_job, stored_pairs, zipped
from support.versions import command  # noqa: F401
from support.web import CorpusServer

# ruff: noqa: F811

LARGE = TSV.encode() * 4000


@pytest.fixture
def server(monkeypatch, caplog):
    monkeypatch.setattr(web, "PAUSES", (0, 0))
    monkeypatch.setattr(logging.getLogger("hanying"), "propagate", True)
    caplog.set_level(logging.INFO, "hanying")
    server = CorpusServer()
    server.files["/a.tsv"] = TSV.encode()
    yield server
    server.stop()


def run(store, source, **options):
    return download_job(store, train={"path": source, **options}).run()


@pytest.mark.parametrize("validator", ["ETag", "Last-Modified"])
def test_unchanged_data_is_skipped_and_new_data_noticed(server, store, validator):
    server.validator = validator
    assert [run(store, f"{server.url}/a.tsv").cached for _ in range(2)] == [False, True]
    server.files["/a.tsv"] *= 2
    assert stored_pairs(run(store, f"{server.url}/a.tsv").artifact) == PAIRS * 2
    assert server.statuses == [200, 304, 200]


def test_a_download_is_retried_and_resumed(server, store):
    server.files["/a.tsv"], server.faults = LARGE, [503, "half", "half"]
    assert stored_pairs(run(store, f"{server.url}/a.tsv").artifact) == PAIRS * 4000
    assert server.statuses == [503, 200, 206, 206]


@pytest.mark.parametrize(("second_body", "status"), [(LARGE, 206), (TSV.encode(), 200)], ids=["same", "changed"])
def test_the_next_run_resumes_unless_the_file_has_changed(server, store, monkeypatch, second_body, status):
    monkeypatch.setattr(copies, "WORTH_RESUMING_BYTES", 1)
    server.files["/a.tsv"], server.faults = LARGE, ["half", 404]
    with pytest.raises(HanyingError, match="404"):
        run(store, f"{server.url}/a.tsv")
    server.files["/a.tsv"] = second_body
    source = run(store, f"{server.url}/a.tsv").artifact.manifest.figures["sources"][0]
    assert (source["sha256"], server.statuses[-1]) == (hashlib.sha256(second_body).hexdigest(), status)


@pytest.mark.parametrize(
    ("name", "body", "faults", "message"),
    [
        ("/a.zip", zipped({"a.tsv": TSV}), ["half"] * 3, "connection broke"),
        ("/a.zip", b"<!DOCTYPE html><title>Sign in</title>", [], "web page"),
        ("/a.tsv.gz", gzip.compress(LARGE)[:-20], [], "damaged"),
    ],
    ids=["half", "html", "truncated"],
)
def test_a_bad_download_is_not_kept(server, store, name, body, faults, message):
    server.files[name], server.faults = body, faults
    with pytest.raises(HanyingError, match=message):
        run(store, server.url + name)
    assert not store.versions()
    with pytest.raises(NotFetchedError):
        download_job(store, offline=True, train=server.url + name).current()
    server.files[name] = zipped({"a.tsv": TSV})
    assert stored_pairs(run(store, server.url + name).artifact) == PAIRS


def test_an_unreachable_source_falls_back_on_its_copy(server, store, caplog):
    run(store, f"{server.url}/a.tsv")
    assert download_job(store, offline=True, train=f"{server.url}/a.tsv").current()
    assert len(server.requests) == 1
    server.stop()
    assert run(store, f"{server.url}/a.tsv").cached
    assert "Using the copy that was fetched before" in caplog.text


@pytest.mark.parametrize("status", [401, 403, 404, 410])
def test_a_refusal_fails_the_run_even_with_a_copy_at_hand(server, store, status):
    run(store, f"{server.url}/a.tsv")
    server.faults = [status]
    with pytest.raises(HanyingError, match=f"HTTP {status}"):
        run(store, f"{server.url}/a.tsv")


@pytest.mark.parametrize(("unattended", "pauses"), [(False, [0, 0]), (True, [0, 0, 5, 60, 300])])
def test_the_copy_is_used_only_after_every_retry(server, store, monkeypatch, unattended, pauses):
    run(store, f"{server.url}/a.tsv")
    monkeypatch.setattr(web, "time", SimpleNamespace(sleep=(slept := []).append))
    monkeypatch.setattr(web, "unattended", ContextVar("unattended", default=unattended))
    server.faults = [503] * 9
    assert run(store, f"{server.url}/a.tsv").cached
    assert slept == pauses


def test_retry_after_is_honoured(server, store):
    server.faults, server.retry_after, started = [429], "1", time.monotonic()
    run(store, f"{server.url}/a.tsv")
    assert time.monotonic() - started >= 1 and server.statuses == [429, 200]


def test_addresses_that_differ_only_in_a_withheld_parameter_are_two_files(server, store, monkeypatch):
    server.validator = "Last-Modified"
    server.files["/get"] = lambda target: (TSV if target.endswith("a.tsv") else "再见。\tGoodbye.\n").encode()
    both = download_job(store, train=[f"{server.url}/get?key={name}.tsv" for name in "ab"]).run().artifact
    assert stored_pairs(both) == [*PAIRS, ("再见。", "Goodbye.")]
    for variable in [name for name in os.environ if name.startswith("HANYING_SECRET_")]:  # as in a new process
        monkeypatch.delenv(variable)
    assert (
        stored_pairs(download_job(store, offline=True, train=f"{server.url}/get?key=b.tsv").run().artifact)[0][0]
        == "再见。"
    )


@pytest.mark.parametrize(
    ("login", "ending"),
    [
        ("", "?code=hunter2"),
        ("", ";jsessionid=hunter2"),
        ("", "?hunter2"),
        ("", "?v=1&X-Amz-Id=hunter2"),
        ("", "#t=hunter2"),
        ("me:hunter2/x@", ""),
        ("me:1/hunter2@", ""),
        ("me:hunter2#?@x@", ""),
        ("hunter2@", ""),
    ],
)
def test_any_secret_reaches_the_server_and_is_kept_nowhere(server, store, command, caplog, login, ending):
    url = server.url.replace("://", f"://{login}") + f"/a.tsv{ending}"
    server.files[f"/a.tsv{ending}"] = TSV.encode()
    shown = [
        command("run", "--corpus", url, "--until", "download", "--no-prefect"),
        command("run", "--corpus", url, "--dry-run"),
    ]
    target, headers, _ = server.requests[0]
    assert target == f"/a.tsv{ending.partition('#')[0]}"
    if ":" in login:
        assert base64.b64decode(headers["Authorization"][6:]).decode() == login[:-1]
    paths = {"corpus": [url], "valid": [], "test": [], "monolingual": [url]}
    arguments = Namespace(config=None, **paths, lang=None, set=[f"data.test=['{url}']"])
    shown += [Setup.from_arguments(arguments).model_dump_json(), caplog.text]
    stored = [f"{file}{file.is_file() and file.read_bytes()}" for file in store.root.rglob("*")]
    assert "hunter" not in "".join(stored + shown)


@pytest.mark.parametrize("setting", ["data={}", "data.train.0.limit={}", "{}", "name.x={}", "data.train=[{}"])
def test_a_mistake_does_not_quote_a_secret(setting):
    with pytest.raises(HanyingError) as failure:
        load_config(overrides=[setting.format("https://me:" + "hunter2@example.org/a.tsv?code=" + "hunter3")])
    assert "hunter" not in str(failure.value)


def test_a_checksum_is_enforced_and_spares_the_request(server, store):
    with pytest.raises(HanyingError, match="has the sha256"):
        run(store, f"{server.url}/a.tsv", sha256="0" * 64)
    for _ in range(2):
        run(store, f"{server.url}/a.tsv", sha256=hashlib.sha256(TSV.encode()).hexdigest())
    assert len(server.requests) == 2


def test_runs_at_once_share_one_download(server, store):
    server.files["/a.tsv"] = LARGE
    with ThreadPoolExecutor(3) as pool:
        keys = set(pool.map(lambda _: download_job(store, train=f"{server.url}/a.tsv").key, range(3)))
    assert (len(keys), server.statuses) == (1, [200, 304, 304])


def test_two_addresses_form_one_corpus(server, store):
    server.files |= {"/a.zh": CHINESE.encode(), "/a.en": ENGLISH.encode()}
    assert stored_pairs(download_job(store, train=[f"{server.url}/a.en", f"{server.url}/a.zh"]).run().artifact) == PAIRS


def test_credentials_reach_the_server_and_nothing_else(server, store, caplog):
    url = server.url.replace("://", "://me:hunter2@") + "/a.tsv?v=1&access_token=hunter3"
    job = download_job(store, train=url)
    job.run()
    target, headers, _ = server.requests[0]
    assert target.endswith("v=1&access_token=hunter3")
    assert headers["Authorization"] == f"Basic {base64.b64encode(b'me:hunter2').decode()}"
    server.stop()
    run(store, url)
    with pytest.raises(HanyingError) as failure:
        run(store, url.replace("a.tsv", "b.tsv"))
    stored = [file.read_bytes().decode("latin-1") for file in store.root.rglob("*") if file.is_file()]
    shown = [job.config.model_dump_json(), caplog.text, *traceback.format_exception(failure.value)]
    assert "hunter" not in "".join(stored + shown)


def test_opus_by_name(server, store, monkeypatch):
    monkeypatch.setenv("HANYING_OPUS_INDEX", f"{server.url}/opusapi/")
    path = "/OPUS-Tatoeba/v2/moses/cmn-en.txt.zip"
    server.files[path] = zipped({"Tatoeba.cmn-en.cmn": CHINESE, "Tatoeba.cmn-en.en": ENGLISH, "README": "Hello"})
    wanted = "corpus=Tatoeba&source=cmn&target=en"
    server.files["/opusapi/"] = lambda target: {"corpora": [{"url": server.url + path}] if wanted in target else []}
    assert stored_pairs(run(store, "opus://Tatoeba").artifact) == PAIRS
    with pytest.raises(HanyingError, match="OPUS has no Chinese-English corpus Nothing"):
        run(store, "opus://Nothing")
    server.stop()
    assert run(store, "opus://Tatoeba").cached


def publish_dataset(server, commit, splits):
    card = "---\nconfigs:\n- config_name: zh-en\n  data_files:\n"
    card += "".join(f"  - split: {split}\n    path: zh-en/{split}-*\n" for split in splits) + "---\n"
    files = {"README.md": card.encode()}
    for split, pairs in splits.items():
        pl.DataFrame({"translation": [{"en": en, "zh": zh} for zh, en in pairs]}).write_parquet(buffer := io.BytesIO())
        files[f"zh-en/{split}-00000-of-00001.parquet"] = buffer.getvalue()
    entries = [{"type": "file", "path": name, "size": len(body), "oid": commit} for name, body in files.items()]
    folder = {"type": "directory", "path": "zh-en", "oid": commit}
    info = {"id": "wmt/wmt19", "sha": commit, "siblings": [{"rfilename": name} for name in files]}
    api = "/api/datasets/wmt/wmt19"
    server.files |= {f"/datasets/wmt/wmt19/resolve/{commit}/{name}": body for name, body in files.items()}
    server.files |= dict.fromkeys([api, f"{api}/revision/main", f"{api}/revision/{commit}"], info)
    server.files[f"{api}/tree/{commit}"] = lambda target: [
        folder,
        *entries[: None if "recursive=true" in target.lower() else 1],
    ]
    server.files[f"{api}/tree/{commit}/zh-en"] = entries[1:]
    server.files[f"{api}/paths-info/{commit}"] = [folder]


def test_the_wmt19_recipe_takes_a_hub_datasets_own_splits_at_one_commit(server, store):
    def run_recipe():
        environment = {"HF_ENDPOINT": server.url, "HF_TOKEN": "hf_hunter2", "HF_HUB_OFFLINE": "0"}
        done = hanying(
            "run", "wmt19", "--until", "download", "--no-prefect", "--json", store=store.root, env=environment
        )
        return json.loads(done.stdout)["stages"]["download"], done.stderr

    publish_dataset(server, "a" * 40, {"train": PAIRS[:2], "validation": PAIRS[2:]})
    artifact = store.find(run_recipe()[0]["id"])
    assert (stored_pairs(artifact), stored_pairs(artifact, "valid")) == (PAIRS[:2], PAIRS[2:])
    assert artifact.manifest.figures["sources"][0]["origin"] == f"hf://wmt/wmt19/zh-en@{'a' * 40} (train)"
    assert server.requests[-1][1]["Authorization"] == "Bearer hf_hunter2"
    assert not any(b"hunter2" in file.read_bytes() for file in store.root.rglob("*") if file.is_file())
    server.faults = [429, 503]
    result, log = run_recipe()
    assert result["cached"] and not server.faults and "fetched before" not in log
    server.faults = [401]
    with pytest.raises(AssertionError, match="set HF_TOKEN"):
        run_recipe()
    server.stop()
    result, log = run_recipe()
    assert result["cached"]
    assert "fetched before" in log
