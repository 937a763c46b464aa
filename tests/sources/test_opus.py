"""The codes are those of OPUS's own index, as opustools 1.9.0 ships it; translatewiki is newer than that."""

import logging
from urllib.parse import parse_qsl, urlsplit

import pytest

from hanying.pipeline.errors import HanyingError
from support.corpora import download_job, stored_pairs, zipped
from support.web import CorpusServer

INDEX = {
    "TED2020": ["en-zh", "en-zh_cn", "en-zh_tw"],
    "NeuLab-TedTalks": ["en-zh", "en-zh_cn", "en-zh_tw"],
    "Ubuntu": ["en-zh", "en-zh_CN", "en-zh_HK", "en-zh_TW", "en_AU-zh_CN", "en_GB-zh", "en_GB-zh_CN"],
    "GlobalVoices": ["en-zhs", "en-zht"],
    "OpenOffice": ["en_GB-zh_CN"],
    "KDEdoc": ["en_GB-zh_TW"],
    "PHP": ["en-zh", "en-zh_TW"],
    "Tatoeba": ["cmn-en", "cmn-enm", "en-yue"],
    "translatewiki": ["en-zh_hans", "en-zh_hant"],
}


@pytest.fixture
def opus(monkeypatch, caplog):
    server = CorpusServer()
    monkeypatch.setenv("HANYING_OPUS_INDEX", f"{server.url}/opusapi/")
    monkeypatch.setattr(logging.getLogger("hanying"), "propagate", True)
    caplog.set_level(logging.INFO, "hanying")

    def answer(target):
        path = "/{corpus}/{source}-{target}.txt.zip".format_map(dict(parse_qsl(urlsplit(target).query)))
        return {"corpora": [{"url": server.url + path}] * (path in server.files)}

    server.files["/opusapi/"] = answer
    for corpus, pairs in INDEX.items():
        for pair in pairs:
            texts = {f"{corpus}.{pair}.{code}": pair if code[:2] == "en" else "你好" for code in pair.split("-")}
            server.files[f"/{corpus}/{pair}.txt.zip"] = zipped({**texts, "README": "Hello", "LICENSE": "Free"})
    yield
    server.stop()


@pytest.mark.parametrize(
    ("address", "codes"),
    [
        ("TED2020", "en-zh_cn"),
        ("NeuLab-TedTalks", "en-zh_cn"),
        ("Ubuntu", "en-zh_CN"),
        ("GlobalVoices", "en-zhs"),
        ("OpenOffice", "en_GB-zh_CN"),
        ("KDEdoc", "en_GB-zh_TW"),
        ("PHP", "en-zh"),
        ("Tatoeba", "cmn-en"),
        ("translatewiki", "en-zh_hans"),
        ("TED2020/zh", "en-zh"),
        ("GlobalVoices/v2018q4/zht", "en-zht"),
        ("Ubuntu/en_AU-zh_CN", "en_AU-zh_CN"),
    ],
)
def test_the_simplified_set_is_read_unless_a_code_is_given(opus, store, caplog, address, codes):
    assert stored_pairs(download_job(store, train=f"opus://{address}").run().artifact) == [("你好", codes)]
    assert f"is read as {codes}" in caplog.text


def test_a_code_that_the_corpus_lacks(opus, store):
    with pytest.raises(HanyingError, match=r"no Chinese-English corpus PHP .*code zh_cn"):
        download_job(store, train="opus://PHP/zh_cn").run()
