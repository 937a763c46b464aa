"""OPUS corpora by name: opus://News-Commentary, or opus://News-Commentary/v16."""

import os
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import urlencode

from hanying.pipeline.config.credentials import public_address
from hanying.pipeline.config.data import Source
from hanying.pipeline.errors import HanyingError
from hanying.pipeline.sources.fetching.copies import fetch_url, remembered
from hanying.pipeline.sources.fetching.located import Located
from hanying.pipeline.sources.fetching.web import DownloadError, download_to
from hanying.pipeline.sources.names import FileName
from hanying.pipeline.store import Store
from hanying.pipeline.system.files import read_json

INDEX = "https://opus.nlpl.eu/opusapi/"
CHINESE_CODES = ("zh", "cmn", "zh_cn", "zh_CN", "zh_Hans", "zhs", "zh_tw", "zh_TW", "zht")  # simplified first


def fetch_opus_corpus(source: Source, store: Store, offline: bool) -> Located:
    corpus, _, version = source.path.partition("://")[2].strip("/").partition("/")
    version = source.revision or version or "latest"
    if not corpus:
        raise HanyingError(f"{source.path} needs the form opus://CORPUS, as in opus://News-Commentary.")
    url = remembered([f"opus://{corpus}", version], lambda: _look_up(corpus, version), store, offline)
    file = fetch_url(url, store, offline, source.sha256, immutable=True)  # the address holds the version
    return Located(FileName(f"{corpus}.tsv").title, public_address(url), (file,))


def _look_up(corpus: str, version: str) -> str:
    index = os.environ.get("HANYING_OPUS_INDEX") or INDEX
    for code in CHINESE_CODES:
        first, second = sorted(["en", code])
        query = {"corpus": corpus, "source": first, "target": second, "preprocessing": "moses", "version": version}
        with TemporaryDirectory() as folder:
            reply = Path(folder, "reply")
            download_to(reply, f"{index}?{urlencode(query)}")
            try:
                urls = [str(row["url"]) for row in read_json(reply)["corpora"]]
            except ValueError, KeyError, TypeError:
                raise DownloadError(f"{public_address(index)} did not answer with a list of corpora.") from None
        if url := next((url for url in urls if url.endswith(f"/{first}-{second}.txt.zip")), None):
            return url
    raise HanyingError(
        f"OPUS has no Chinese-English corpus {corpus} (version {version}). "
        "Names are case-sensitive, as in News-Commentary or TED2020; https://opus.nlpl.eu lists them."
    )
