"""Running the clean stage on pairs held in memory."""

from dataclasses import dataclass
from pathlib import Path
from tempfile import mkdtemp

import polars as pl

from hanying.pipeline.config.clean import CleanConfig
from hanying.pipeline.config.workers import WorkersConfig
from hanying.pipeline.stages.clean.stage import clean
from hanying.pipeline.store import Artifact, Store
from hanying.pipeline.system.files import read_json


@dataclass
class Cleaned:
    path: Path
    figures: dict

    @property
    def artifact(self):
        return Artifact(self.path)

    @property
    def report(self):
        return read_json(self.path / "report.json")

    def table(self, part):
        return pl.concat(pl.read_parquet(path, glob=False) for path in sorted((self.path / part).iterdir()))

    def pairs(self, part):
        return self.table(part).select("zh", "en").rows()


def clean_pairs(folder, train, valid=None, test=None, workers=None, **settings):
    """Each role takes a list of (zh, en) pairs, a frame, or a dict of those by source name."""
    store = Store(Path(mkdtemp(dir=folder)))
    key, sources = "0" * 64, []
    for role, given in {"train": train, "valid": valid, "test": test}.items():
        named = {} if given is None else given if isinstance(given, dict) else {role: given}
        for name, pairs in named.items():
            path = store.partial("download", key) / role / f"{len(sources):03d}-00000.parquet"
            path.parent.mkdir(parents=True, exist_ok=True)
            _as_downloaded(pairs).write_parquet(path)
            sources.append({"index": len(sources), "name": name, "role": role, "pairs": len(pairs)})
    fields = {"name": "test", "seconds": 0, "revision": 1, "settings": {}, "reads": {}, "inputs": {}}
    download: Artifact = store.publish("download", key, **fields, figures={"sources": sources})
    (out := store.partial("clean", key)).mkdir(parents=True)
    figures = clean(CleanConfig(**settings), WorkersConfig(count=workers), download, None, out)
    return Cleaned(store.publish("clean", key, **fields, figures=figures).path, figures)


def _as_downloaded(pairs):
    if not isinstance(pairs, pl.DataFrame):
        pairs = pl.DataFrame(pairs, schema={"zh": pl.String, "en": pl.String}, orient="row")
    if "problem" not in pairs.columns:
        pairs = pairs.with_columns(problem=pl.lit(None, pl.String))
    return pairs.with_columns(line=pl.int_range(1, pl.len() + 1))
