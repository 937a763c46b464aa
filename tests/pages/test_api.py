"""The HTTP API, over real sockets."""

import http.client
import json
import threading
import time
import urllib.error
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import quote

import pytest
from libretranslatepy import LibreTranslateAPI

from hanying.server import batching
from support.documents import FILES, passages_of
from support.toy import toy_pairs

ZH_EN = {"source": "zh", "target": "en"}
BOOKS, CARS = "我喜欢红色的书。", "他们今天卖旧汽车。"


def translated(client, q, **fields):
    response = client.post("/translate", json={"q": q, **ZH_EN, **fields})
    assert response.status_code == 200, response.text
    return response.json()["translatedText"]


def test_the_libretranslate_client_works(client, translator, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    api = LibreTranslateAPI(str(client.base_url), api_key="unused")
    assert api.translate(BOOKS, "zh", "en") == api.translate(BOOKS, "auto", "en") == translator.translate(BOOKS)
    assert api.detect(BOOKS) == [{"language": "zh", "confidence": 100}]
    assert {entry["code"]: entry["targets"] for entry in api.languages()} == {"en": []} | {
        code: ["en"] for code in ("zh", "zh-Hans", "zt", "zh-Hant")
    }
    with pytest.raises(urllib.error.HTTPError, match="413"):  # it reads no answer until it has sent everything
        api.translate("a" * 10_000_000, "zh", "en")


def test_every_way_of_sending_fields_gives_the_same_answer(client, translator):
    fields = {"q": BOOKS, "source": "zh-Hans", "target": "en"}
    form = {"Content-Type": "application/x-www-form-urlencoded"}
    ways = [
        {"json": fields | {"api_key": "", "format": None}},
        {"data": fields | {"format": "", "source": "zt"}},
        {"params": fields},
        {"files": {name: (None, value) for name, value in fields.items()}},
        {"content": f"q={BOOKS}&source=zh&target=en".encode(), "headers": form},  # curl -d
        {"content": json.dumps(fields, ensure_ascii=False).encode(), "headers": form},
        {"content": json.dumps(fields).encode("utf-8-sig"), "headers": {"Content-Type": "application/json"}},
    ]
    for way in ways:
        assert client.post("/translate", **way).json() == {"translatedText": translator.translate(BOOKS)}, way


def test_lists_lines_and_html_keep_their_layout(client, translator):
    books, cars = translator.translate_batch([BOOKS, CARS])
    assert books != cars
    assert translated(client, [BOOKS, "", CARS]) == [books, "", cars]
    assert translated(client, []) == []
    assert translated(client, f"  {BOOKS}\r\n\r\n\t{CARS}\n") == f"  {books}\r\n\r\n\t{cars}\n"
    page = '<p id="a > 书">\n {}</p>&nbsp;<!-- 书 --><pre>书 < 2</pre><B>{} </B>'
    assert translated(client, page.format(BOOKS, CARS), format="html") == page.format(books, cars)
    assert translated(client, f"{BOOKS}<b>{CARS}</b>", format="html") == f"{books} <b>{cars}</b>"
    assert books in translated(client, f"<p>{BOOKS}<p>&#{'9' * 5000};", format="html")


def test_auto_leaves_alone_what_is_in_the_target_language(client, translator):
    answer = client.post("/translate", json={"q": [BOOKS, "Red books."], "source": "auto", "target": "en"}).json()
    assert answer["translatedText"] == [translator.translate(BOOKS), "Red books."]
    assert [detection["language"] for detection in answer["detectedLanguage"]] == ["zh", "en"]


def test_alternatives_are_the_next_best(client, translator):
    best, *others = (candidate.text for candidate in translator.n_best(BOOKS, 3))
    answer = client.post("/translate", json={"q": BOOKS, **ZH_EN, "alternatives": 2}).json()
    assert others and answer == {"translatedText": best, "alternatives": others}


def test_a_glossary_and_details_come_with_a_request(client):
    answer = client.post("/translate", data={"q": BOOKS, **ZH_EN, "glossary": '{"书": "atlases"}', "details": "true"})
    (passage,) = answer.json()["details"]
    assert answer.json()["translatedText"] == passage["text"] and "atlases" in passage["text"]
    assert (
        (passage["source"], passage["origin"]) == (BOOKS, "model")
        and set(passage["flags"]) <= {"term"}
        and passage["confidence"] > 0
    )
    assert translated(client, "书", target="zh-Hant") == "書"


def test_a_file_is_translated_as_libretranslates_clients_ask(client, translator):
    assert {".docx", ".srt"} <= set(client.get("/frontend/settings").json()["supportedFilesFormat"])
    fields = {"source": "auto", "target": "en", "api_key": ""}
    answer = client.post(
        "/translate_file", data=fields, files={"file": ("../文 件.docx", FILES["a.docx"]([BOOKS]))}
    ).json()
    download = client.get(answer["translatedFileUrl"])
    assert passages_of("a.docx", download.content) == [answer["review"][0]["text"]] == [translator.translate(BOOKS)]
    assert download.headers["Content-Disposition"] == f"attachment; filename*=UTF-8''{quote('文 件.docx')}"
    assert client.get("/download_file/guess.docx").status_code == 404
    for file, status, cause in [
        (("a.pdf", b"%PDF"), 400, "does not translate .pdf"),
        (("a.json", b"{"), 400, "not valid JSON"),
        (("a.txt", b"Red books."), 400, "in the target language"),
        (("a.txt", b"a" * 20_001), 413, "20,000 in a paragraph"),
        ((None, "a"), 400, "file: "),
    ]:
        refused = client.post("/translate_file", data=fields, files={"file": file})
        assert refused.status_code == status and cause in refused.json()["error"], refused.text


def test_a_bad_request_is_told_why(client):
    cases = [
        (ZH_EN, 400, "missing q"),
        ({"q": BOOKS, "source": "zh"}, 400, "missing target"),
        ({"q": 5, **ZH_EN}, 400, "q: "),
        ({"q": "\ud800", **ZH_EN}, 400, "UTF-8"),
        ({"q": BOOKS, "source": "fr", "target": "en"}, 400, "'fr' is not supported"),
        ({"q": BOOKS, **ZH_EN, "glossary": "书"}, 400, "glossary: "),
        ({"q": "Books", "source": "en", "target": "zh"}, 400, "no en2zh model"),
        ([BOOKS], 400, "not a JSON object"),
        ({"q": ["书" * 10_000, "书" * 10_001], **ZH_EN}, 413, "20,001 characters"),
        ({"q": [""] * 2001, **ZH_EN}, 413, "2,001 texts"),
    ]
    bodies = [(json.dumps(fields).encode(), status, cause) for fields, status, cause in cases]
    bodies += [(b'{"q": ', 400, "cannot be read"), (b"[" * 100_000, 400, "cannot be read")]
    bodies += [(json.dumps({"q": BOOKS, **ZH_EN}, ensure_ascii=False).encode("gbk"), 400, "UTF-8")]
    for body, status, cause in bodies:
        response = client.post("/translate", content=body, headers={"Content-Type": "application/json"})
        assert response.status_code == status and cause in response.json()["error"], (cause, response.text)
    assert client.get("/translate").json() == {"error": "Method Not Allowed"}


@pytest.mark.parametrize("chunked", [False, True])
def test_an_oversized_body_is_refused_before_it_ends(client, chunked):
    connection = http.client.HTTPConnection("127.0.0.1", client.base_url.port, timeout=20)
    connection.putrequest("POST", "/translate")
    connection.putheader(*(("Transfer-Encoding", "chunked") if chunked else ("Content-Length", 10**9)))
    connection.endheaders((b"10000\r\n" + b"a" * 0x10000 + b"\r\n") * 16 if chunked else b"q=")
    with connection.getresponse() as response:
        assert response.status == 413 and "1,000,000 bytes" in json.load(response)["error"]


def test_other_sites_are_refused(client):
    port = client.base_url.port
    for headers, status in [
        ({"Host": f"localhost:{port}", "Origin": f"http://localhost:{port}"}, 200),
        ({"Host": f"[::1]:{port}", "Origin": "moz-extension://translator"}, 200),
        ({"Host": f"site.example:{port}"}, 403),
        ({"Origin": "https://site.example"}, 403),
        ({"Origin": "null"}, 403),
    ]:
        response = client.post("/translate", data={"q": BOOKS, **ZH_EN}, headers=headers)
        asked = client.options("/translate", headers=headers | {"Access-Control-Request-Method": "POST"})
        assert response.status_code == asked.status_code == status, headers
        assert response.headers.get("Access-Control-Allow-Origin") == (headers["Origin"] if status == 200 else None)


def test_openapi_describes_the_routes_and_no_page_needs_a_cdn(client):
    paths = client.get("/openapi.json").json()["paths"]
    assert set(paths) == {
        "/translate",
        "/detect",
        "/languages",
        "/attention",
        "/health",
        "/translate_file",
        "/frontend/settings",
    }
    assert client.get("/spec").json()["paths"] == paths
    body = paths["/translate"]["post"]["requestBody"]["content"]["application/json"]
    assert set(body["schema"]["required"]) == {"q", "source", "target"}
    assert client.get("/docs").status_code == client.get("/redoc").status_code == 404


def hold_translation(models, monkeypatch):
    """Makes the model wait for the returned event, and lists the batches that it is given."""
    served, go_on, batches = models.by_direction["zh2en"], threading.Event(), []
    run = served.run

    def held(task, texts):
        batches.append(texts)
        assert go_on.wait(120)
        return run(task, texts)

    monkeypatch.setattr(served, "run", held)
    return go_on, batches


def wait_for_requests(client, count):
    deadline = time.monotonic() + 120
    while client.get("/health").json()["waiting"] != count:
        assert time.monotonic() < deadline


def test_32_clients_share_batches_and_each_gets_its_own_answer(client, models, translator, monkeypatch):
    sentences = [zh for zh, _ in toy_pairs(32)]
    expected = translator.translate_batch(sentences)
    assert len(set(expected)) > 16
    go_on, batches = hold_translation(models, monkeypatch)
    with ThreadPoolExecutor(32) as clients:
        answers = clients.map(lambda sentence: translated(client, sentence), sentences)
        wait_for_requests(client, 32)
        go_on.set()
        assert list(answers) == expected
    assert len(batches) <= 2


@pytest.mark.parametrize(("limit", "value"), [("MAX_WAITING_REQUESTS", 2), ("MAX_WAITING_CHARACTERS", 20)])
def test_overload_is_refused_while_the_model_is_busy(client, models, translator, monkeypatch, limit, value):
    monkeypatch.setattr(batching, limit, value)
    go_on, _ = hold_translation(models, monkeypatch)
    with ThreadPoolExecutor(2) as clients:
        accepted = clients.map(lambda sentence: translated(client, sentence), [BOOKS, BOOKS])
        wait_for_requests(client, 2)
        refused = client.post("/translate", json={"q": BOOKS, **ZH_EN})
        go_on.set()
        assert (refused.status_code, refused.headers["Retry-After"]) == (429, "1")
        assert [*accepted, translated(client, BOOKS)] == [translator.translate(BOOKS)] * 3


def test_the_work_of_a_client_that_left_is_dropped(client, models, monkeypatch):
    go_on, batches = hold_translation(models, monkeypatch)
    with ThreadPoolExecutor(1) as clients:
        staying = clients.submit(translated, client, BOOKS)
        wait_for_requests(client, 1)
        leaving = http.client.HTTPConnection("127.0.0.1", client.base_url.port)
        leaving.request("POST", "/translate", json.dumps({"q": CARS, **ZH_EN}))
        wait_for_requests(client, 2)
        leaving.close()
        wait_for_requests(client, 1)
        go_on.set()
        assert staying.result() == translated(client, BOOKS)
    assert batches == [[BOOKS], [BOOKS]]
