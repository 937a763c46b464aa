"""Default names. Models of one name compete, so a corpus gets its stem only if no unrelated corpus has it."""

import logging
from collections.abc import Iterator
from itertools import count
from pathlib import Path

from hanying.pipeline.config import Config
from hanying.pipeline.config.credentials import public_address
from hanying.pipeline.config.load import name_after
from hanying.pipeline.errors import NotFetchedError
from hanying.pipeline.store import Artifact, Store
from hanying.pipeline.store.lineage import own_versions, readable
from hanying.pipeline.store.names import promoted, read_record
from hanying.pipeline.system.files import digest_value, write_json
from hanying.pipeline.text.languages import DIRECTIONS, LANGUAGES

log = logging.getLogger(__name__)

SAMPLE_PAIRS = 5000
RELATED_SHARE = 0.3  # of the smaller of the sample and the earlier corpus


def settle_name(config: Config, store: Store, dry_run: bool = False) -> Config:
    """The same place keeps its name, and a corpus that was moved, copied or added to finds it again."""
    if not (places := config._named_after):
        return config
    folder = store.root / "names" / "given"
    record = folder / f"{digest_value(places)[:16]}.json"
    if record.is_file():
        name = read_record(record, "name")["name"]
    else:
        given = {read_record(file, "name")["name"] for file in folder.glob("*.json")}
        name = next(name for name in _candidates(config) if _may_have(name, given, config, store, dry_run))
        if name != config.name:
            log.info(
                "name: another corpus has the name %s, so this one is %s. --set name=... chooses.", config.name, name
            )
        if not dry_run and all("://" in place or "*" in place or Path(place).exists() for place in places):
            write_json(record, {"name": name})
    settled = config.model_copy(update={"name": name})
    settled._named_after = ()
    return settled


def _candidates(config: Config) -> Iterator[str]:
    yield config.name
    place = public_address(config._named_after[0])
    stem, folder = name_after(place), name_after(str(Path(place).parent))
    longer = (f"{folder}-{stem}" if stem == config.name else f"{config.name}-{stem}")[:76]
    yield longer
    yield from (f"{longer}-{number}" for number in count(2))


def _may_have(name: str, given: set[str], config: Config, store: Store, offline: bool) -> bool:
    models = list(filter(None, (promoted(store, name, lang) for lang in DIRECTIONS)))
    downloads = [one for model in models if (one := own_versions(model).get("download"))]
    named = [one for one in readable(store, "download") if one.manifest.name == name]
    downloads += sorted(named, key=lambda one: one.manifest.created)[-1:]
    if not downloads:
        return name not in given
    origins = {source["origin"] for one in downloads for source in one.manifest.figures["sources"]}
    if name not in given and any(public_address(source.path) in origins for source in config.data.train):
        return True  # 0.1.0 kept no record
    try:
        return _shares_pairs(config, store, downloads, offline)
    except NotFetchedError:
        return False


def _shares_pairs(config: Config, store: Store, downloads: list[Artifact], offline: bool) -> bool:
    from hanying.pipeline.sources.fetching.fetch import fetch_sources

    sources = fetch_sources(config.data, store, offline).train
    if any(source.content in one.manifest.settings.values() for source in sources for one in downloads):
        return True

    import polars as pl

    from hanying.pipeline.sources.corpora import open_corpora
    from hanying.pipeline.store.pair_files import read_shard, split_files

    limit = max(500, SAMPLE_PAIRS // len(sources))
    with open_corpora([source.model_copy(update={"limit": limit}) for source in sources], "train") as corpora:
        sample = pl.concat(batch.select(LANGUAGES) for corpus in corpora for batch in corpus.rows())
    for download in dict.fromkeys(downloads):
        download.check("train")
        found, pairs = pl.repeat(False, len(sample), eager=True), 0
        for shard in map(read_shard, split_files(download.path, "train")):
            pairs += len(shard)
            for language in LANGUAGES:
                found |= sample[language].is_in(shard[language].implode()).fill_null(False)
        if found.sum() >= RELATED_SHARE * min(len(sample), pairs):
            return True
    return False
