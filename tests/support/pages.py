"""What the tests of pages and of the server share."""

import os
import shutil
import sys
from dataclasses import replace
from pathlib import Path
from urllib.parse import urlsplit

import pytest
import torch

from hanying.model.transformer import Transformer
from hanying.pipeline.translate.bundle import VOCAB, read_bundle, save_weights

MARKUP = '</script><script>alert("你好")</script><img src=x onerror=alert(1)> &amp;'
AXE = Path(sys.prefix, "axe/node_modules/axe-core/axe.min.js")


@pytest.fixture
def page(browser):
    """A tab that fails its test if the page raises an error or asks another host for anything."""
    tab, faults = browser.new_page(viewport={"width": 1280, "height": 900}, locale="en-GB"), []
    tab.set_default_timeout(20_000)
    tab.on("pageerror", faults.append)
    tab.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
    tab.on("console", lambda message: "Content Security Policy" in message.text and faults.append(message.text))
    tab.on("request", lambda r: urlsplit(r.url).hostname not in (None, "127.0.0.1") and faults.append(r.url))
    yield tab
    tab.close()
    assert not faults


def check_for_every_reader(page):
    """In both languages and themes, wide and on a phone: nothing sticks out, and axe-core finds nothing serious."""
    if not AXE.is_file():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(
            f"needs axe-core: npm install --prefix {AXE.parents[2]} axe-core"
        )
    page.evaluate(AXE.read_text("utf-8"))
    page.evaluate("document.querySelectorAll('details').forEach(one => one.open = true)")
    for width, switch in [(1280, None), (390, "#language"), (390, "#theme"), (1280, "#language")]:
        page.set_viewport_size({"width": width, "height": 800})
        if switch:
            page.press(switch, "Enter")
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        faults = page.evaluate("axe.run({resultTypes: ['violations'], preload: false})")["violations"]
        assert [
            (one["id"], one["nodes"][0]["html"]) for one in faults if one["impact"] in ("serious", "critical")
        ] == []


def untrained_bundle(like, folder, lang="zh2en", **shape):
    """A bundle with the vocabulary of the zh2en bundle `like`, and seeded random weights."""
    bundle = read_bundle(like)
    if lang == "en2zh":
        shape |= {"source_vocab": bundle.shape.target_vocab, "target_vocab": bundle.shape.source_vocab}
    bundle = replace(bundle, lang=lang, shape=replace(bundle.shape, **shape))
    shutil.copytree(like / VOCAB, folder / VOCAB)
    bundle.write(folder)
    torch.manual_seed(0)
    save_weights(Transformer(bundle.shape), folder)
    return folder
