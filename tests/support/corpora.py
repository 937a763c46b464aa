"""Writing small corpus files, and reading them as Hanying does."""

import io
import tarfile
import zipfile
from pathlib import Path

import polars as pl

from hanying.pipeline.config import Config
from hanying.pipeline.graph.declaration import STAGES
from hanying.pipeline.graph.job import Job
from hanying.pipeline.sources.corpora import open_paths

CASES = Path(__file__).parents[1] / "fixtures" / "cases"
PAIRS = [
    ("你好，很高兴认识你。", "Hello, nice to meet you."),
    ("我们明天去北京开会。", "We meet in Beijing tomorrow."),
    ("这本书多少钱？", "How much is this book?"),
]
TSV = "".join(f"{zh}\t{en}\n" for zh, en in PAIRS)
CHINESE, ENGLISH = ("".join(f"{pair[side]}\n" for pair in PAIRS) for side in (0, 1))


def save(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(_as_bytes(content))
    return [folder / name for name in files]


def zipped(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


def tarred(files, compression=""):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode=f"w:{compression}") as archive:
        for name, content in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(_as_bytes(content))
            archive.addfile(entry, io.BytesIO(_as_bytes(content)))
    return buffer.getvalue()


def read_rows(*paths, role="train", **options):
    with open_paths([{"path": str(path), **options} for path in paths], role) as corpora:
        return pl.concat([batch for corpus in corpora for batch in corpus.rows()], how="diagonal")


def read(*paths, **options):
    return read_rows(*paths, **options).filter(pl.col("problem").is_null()).select("zh", "en").rows()


def download_job(store, offline=False, **data):
    return Job(STAGES["download"], Config.model_validate({"data": data}), store, {}, offline)


def stored_pairs(artifact, role="train"):
    return pl.read_parquet(sorted((artifact.path / role).iterdir())).select("zh", "en").rows()


def _as_bytes(content):
    return content.encode() if isinstance(content, str) else content
