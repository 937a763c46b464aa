"""OPUS corpora by name: opus://News-Commentary, opus://News-Commentary/v16, or opus://TED2020/zh_tw."""

import logging
import os
import re
from itertools import product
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
# Where a corpus has both, `zh` is a small remainder, often Cantonese.
SIMPLIFIED = ("zh_cn", "zh_CN", "zh_hans", "zh_Hans", "zhs", "cmn_Hans", "cmn", "zh")
TRADITIONAL = ("zh_tw", "zh_TW", "zh_hant", "zh_Hant", "zht", "zh_HK")
ENGLISH = ("en", "en_GB", "en_US")
CODES = re.compile(r"(?:(?P<before>en(?:_\w+)?)-)?(?P<chinese>(?:zh|cmn)\w*)(?:-(?P<after>en(?:_\w+)?))?")

log = logging.getLogger(__name__)


def fetch_opus_corpus(source: Source, store: Store, offline: bool) -> Located:
    corpus, *rest = source.path.partition("://")[2].strip("/").split("/")
    codes = rest.pop() if rest and CODES.fullmatch(rest[-1]) else ""
    if not corpus or len(rest) > 1:
        raise HanyingError(f"{source.path} needs the form opus://CORPUS[/VERSION][/CODE], as in opus://TED2020/zh_tw.")
    version = source.revision or "".join(rest) or "latest"
    question = [f"opus://{corpus}", version, *filter(None, [codes])]
    url = remembered(question, lambda: _look_up(corpus, version, codes), store, offline)
    file = fetch_url(url, store, offline, source.sha256, immutable=True)  # the address holds the version
    return Located(FileName(f"{corpus}.tsv").title, public_address(url), (file,))


def _candidates(codes: str) -> list[tuple[str, str]]:
    """English and Chinese codes, the best first."""
    if stated := CODES.fullmatch(codes):
        english = stated["before"] or stated["after"]
        return list(product([english] if english else ENGLISH, [stated["chinese"]]))
    return [*product(ENGLISH, SIMPLIFIED), *product(ENGLISH, TRADITIONAL)]


def _look_up(corpus: str, version: str, codes: str) -> str:
    index = os.environ.get("HANYING_OPUS_INDEX") or INDEX
    for first, second in map(sorted, _candidates(codes)):
        query = {"corpus": corpus, "source": first, "target": second, "preprocessing": "moses", "version": version}
        with TemporaryDirectory() as folder:
            reply = Path(folder, "reply")
            download_to(reply, f"{index}?{urlencode(query)}")
            try:
                urls = [str(row["url"]) for row in read_json(reply)["corpora"]]
            except ValueError, KeyError, TypeError:
                raise DownloadError(f"{public_address(index)} did not answer with a list of corpora.") from None
        if url := next((url for url in urls if url.endswith(f"/{first}-{second}.txt.zip")), None):
            hint = "" if codes else f"; opus://{corpus}/CODE takes another Chinese"
            log.info("download: opus://%s is read as %s-%s%s", corpus, first, second, hint)
            return url
    raise HanyingError(
        f"OPUS has no Chinese-English corpus {corpus} (version {version}{codes and f', code {codes}'}). "
        "Names and codes are case-sensitive, as in TED2020/zh_cn or KDE4/zh_CN; https://opus.nlpl.eu lists them."
    )
