"""The inspect page shows what the real model computes."""

import argparse
import shutil
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import pytest
import torch

from hanying import Translator
from hanying.commands import inspect
from hanying.model.embedding import sinusoids
from hanying.model.shape import EOS, SOS
from hanying.model.tokens import Tokens
from hanying.model.tracing import trace
from hanying.pipeline.errors import HanyingError
from hanying.pipeline.pages.inspection import inspect_sentence, sentences_of
from hanying.pipeline.translate.bundle import load_transformer, read_bundle
from support.pages import MARKUP, check_for_every_reader, untrained_bundle

BOOKS = "我喜欢红色的书。"
SVG = "{http://www.w3.org/2000/svg}"


def run_inspect(model, text, out):
    inspect.run(argparse.Namespace(model=str(model), lang=None, beam=5, src=text, out=Path(out)))
    return out.as_uri()


@pytest.fixture(scope="module")
def deep_model(toy_model, tmp_path_factory):
    folder = tmp_path_factory.mktemp("deep")
    return untrained_bundle(toy_model, folder, encoder_layers=2, decoder_layers=3, heads=4, norm="post", max_length=24)


def test_the_trace_is_the_models_own_arithmetic(deep_model):
    model = load_transformer(deep_model)
    source, target = [270, 271, 272, 273], [274, 275]
    traced = trace(model, source, target)
    tokens = [Tokens.padded(torch.tensor([ids])) for ids in ([*source, EOS], [SOS, *target])]

    assert [step.name for step in traced.decoder][2:] == ["Layer 1", "Layer 2", "Layer 3", "Generator"]
    embedded, positioned, _, encoded = (step.values for step in traced.encoder)
    torch.testing.assert_close(embedded, model.source_embedding.words.weight[[*source, EOS]] * 48**0.5)
    torch.testing.assert_close(positioned, embedded + sinusoids(5, 48))
    torch.testing.assert_close(encoded, model.encode(tokens[0]))
    torch.testing.assert_close(traced.decoder[-1].values, model(*tokens))

    shapes = {kind: tuple(weights.shape) for kind, weights in traced.attention.items()}
    assert shapes == {"cross": (3, 4, 3, 5), "encoder": (2, 4, 5, 5), "decoder": (3, 4, 3, 3)}
    assert not traced.attention["decoder"].triu(1).any()
    query, key, _ = model.encoder[0].self_attention.query_key_value(positioned).view(5, 3, 4, 12).unbind(1)
    torch.testing.assert_close(traced.attention["encoder"][0, 2], (query[:, 2] @ key[:, 2].T / 12**0.5).softmax(1))
    assert not any(module._forward_hooks for module in model.modules())


def test_the_page_shows_tokens_values_and_choices(toy_model, translator, tmp_path, page):
    page.goto(run_inspect(toy_model, BOOKS, tmp_path / "答辩" / "page.html"))
    translation = translator.translate(BOOKS)
    assert page.locator("h1, .translation").all_inner_texts() == [BOOKS, translation]
    (source,) = translator.model.source_tokenizer.encode([BOOKS])
    assert page.locator(".tokens").first.locator("small").all_inner_texts() == [*map(str, source), str(EOS)]
    assert "".join(page.locator(".map .key").all_text_contents()) == f"{BOOKS}</s>"
    assert (
        "".join(page.locator(".map .query").all_text_contents()).replace("‧", "")
        == f"{translation.replace(' ', '')}</s>"
    )

    traced = inspect_sentence(translator, *sentences_of(translator, BOOKS)).trace
    encoder = page.locator(".flow").first
    encoder.locator("select").select_option(index=1)
    first_values = [f"{value:.2f}" for value in traced.encoder[2].values[1, :5]]
    row = encoder.locator("tbody:visible tr").nth(2).locator("td").all_inner_texts()
    assert row == ["Layer 1", f"{len(source) + 1} × 48", *first_values]
    likeliest = [f"{probability:.1%}" for probability in traced.decoder[-1].values[0].exp().topk(5).values]
    assert page.locator(".choices li").first.locator(".candidate small").all_inner_texts() == likeliest


def test_any_layer_and_head_can_be_shown_and_saved(deep_model, tmp_path, page):
    page.goto(run_inspect(deep_model, BOOKS, tmp_path / "page.html"))
    translator = Translator(deep_model)
    attention = inspect_sentence(translator, *sentences_of(translator, BOOKS)).trace.attention
    for kind, layer, head in [("cross", 3, 2), ("encoder", 2, 4), ("decoder", 1, "mean")]:
        page.click(f"[data-kind={kind}]")
        page.get_by_title(f"Layer {layer}, {'mean' if head == 'mean' else f'head {head}'}").click()
        assert page.input_value("[name=head]") == str(head)
        with page.expect_download() as download:
            page.click(".save")
        assert download.value.suggested_filename == f"{kind}-layer-{layer}-head-{head}.svg"
        titles = ElementTree.parse(download.value.path()).iterfind(f".//{SVG}rect/{SVG}title")
        shown = [float(title.text.rpartition(" ")[2].rstrip("%")) / 100 for title in titles]
        heads = attention[kind][layer - 1]
        expected = heads.mean(0) if head == "mean" else heads[head - 1]
        assert shown == pytest.approx(expected.flatten().tolist(), abs=0.0011)


def test_a_long_sentences_map_is_legible_on_a_phone_and_is_saved_as_a_whole_figure(toy_model, tmp_path, page):
    model = untrained_bundle(toy_model, tmp_path / "long", lang="en2zh")
    replace(read_bundle(model), usual_length=None).write(model)
    page.set_viewport_size({"width": 390, "height": 800})
    page.goto(run_inspect(model, "We need unbelievable red books today", tmp_path / "page.html"))
    keys = page.locator(".map .key").all_text_contents()
    assert keys[:2] == ["We", "need"] and 5 < sum(key.startswith("‧") for key in keys) < 12 and "red" in keys
    assert page.locator(".map .query").count() > 15
    assert page.locator(".map .query").last.bounding_box()["height"] >= 13
    shades = page.locator(".map rect").evaluate_all("all => all.map(one => Number(one.getAttribute('fill-opacity')))")
    assert max(shades) > 0.8
    with page.expect_download() as download:
        page.click(".save")
    figure = ElementTree.parse(download.value.path()).getroot()
    texts = "|".join(one.text for one in figure.iterfind(f"{SVG}text"))
    for part in ("Source token", "Token being written", "Cross-attention · Layer 1, mean of the heads", "0|", "A dot"):
        assert part in texts
    assert figure.find(f"{SVG}rect").get("fill") == "#fff" and figure.find(f"{SVG}linearGradient") is not None
    check_for_every_reader(page)


def test_markup_stays_text_and_unknown_characters_are_shown(toy_model, translator, tmp_path, page):
    page.goto(run_inspect(toy_model, f"书好`{MARKUP}`书", tmp_path / "page.html"))
    assert page.inner_text("h1") == f"书好`{MARKUP}`书"
    assert {"好", f"⟨`{MARKUP}"[:15] + "…"} <= set(page.locator(".map .key").all_text_contents())
    assert page.locator("main script, img").count() == 0


def test_a_long_text_is_cut_as_for_translation_and_says_so(deep_model, tmp_path, caplog):
    text = "，".join([BOOKS[:-1]] * 12)
    parts = sentences_of(Translator(deep_model), text)
    assert len(parts) > 1 and "，".join(part.body for part in parts) == text
    run_inspect(deep_model, text, tmp_path / "page.html")
    assert f"in {len(parts)} parts" in caplog.text
    assert f"the first of {len(parts)}" in (tmp_path / "page.html").read_text(encoding="utf-8")


def test_mistakes_are_named_and_write_nothing(toy_model, tmp_path):
    shutil.copy(toy_model / "config.json", tmp_path)
    (tmp_path / "encoder.onnx").touch()
    for model, text, out, cause in [
        (toy_model, " 。", "page.html", "no words"),
        (toy_model, BOOKS, "corpus.tsv", "must end in .html"),
        (tmp_path, BOOKS, "page.html", "is an export"),
    ]:
        with pytest.raises(HanyingError, match=cause):
            run_inspect(model, text, tmp_path / out)
        assert not (tmp_path / out).exists()
