"""The server's page, driven as a person would."""

import shutil

import httpx
import pytest
from playwright.sync_api import expect

from hanying import Translator
from hanying.pipeline.store import Artifact, Store
from hanying.pipeline.store.names import Reign, set_promoted
from hanying.server.models import ServedModels
from support.models import make_bundle, taught
from support.pages import MARKUP, check_for_every_reader
from support.processes import free_port

BOOKS, CARS = "我喜欢红色的书。", "他们需要新汽车。"
BRIGHTNESS = "Number(getComputedStyle(document.body).backgroundColor.match(/[0-9]+/))"
ASKING = "**/page/sentences"

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def both_ways(toy_run, tmp_path_factory):
    store = Store(shutil.copytree(toy_run.store.root, tmp_path_factory.mktemp("both") / "store"))
    back = make_bundle(store.root / "train/back-1/model", taught("en2zh", 300), lang="en2zh")
    set_promoted(store, "toy", "en2zh", Reign(Artifact(back.parent), "by hand"))
    return ServedModels(store, None), Translator(back)


@pytest.fixture
def tab(page, serve, both_ways):
    page.goto(str(serve(both_ways[0]).base_url))
    page.source, page.translation = page.locator("#source"), page.locator("#translation")
    return page


def test_it_translates_in_the_texts_direction_and_markup_stays_text(tab, translator, both_ways):
    text = f"{BOOKS * 2}\n\n  {CARS[:-1]}{MARKUP}{CARS}"
    tab.source.fill(text)
    expect(tab.locator("#sentence option").nth(2)).to_contain_text("<script>alert(")
    assert tab.translation.text_content() == translator.translate(text).replace("\n\n", "\n\n  ")
    assert tab.locator("main script, img").count() == 0
    tab.source.fill("We buy old hats.")
    expect(tab.translation).to_have_text(both_ways[1].translate("We buy old hats."))
    expect(tab.get_by_role("textbox", name="English")).to_have_value("We buy old hats.")
    tab.source.fill("书" * 20_001)
    expect(tab.locator("#problem")).to_contain_text("exceed the limit of 20,000")
    expect(tab.translation).to_be_empty()


def test_typed_text_outlives_swapping_at_any_moment_a_reload_and_back(tab, translator):
    typed = f"{BOOKS} 还有别的"
    tab.source.fill(CARS)
    expect(tab.translation).to_have_text(translator.translate(CARS))
    tab.source.fill(typed)
    tab.click("#swap")  # while the translation on show is still that of the earlier text
    expect(tab.source).to_have_value(translator.translate(typed))
    tab.click("#swap")
    expect(tab.source).to_have_value(typed)

    tab.click("#swap")
    expect(tab.source).to_have_value(translator.translate(typed))
    tab.source.press_sequentially(" More")
    tab.reload()
    tab.goto(tab.url + "health")
    tab.go_back()
    assert " More" in tab.source.input_value()
    tab.locator("#earlier").get_by_role("button", name=typed).click()
    expect(tab.source).to_have_value(typed)
    expect(tab.locator("#earlier")).to_contain_text("More")


def test_an_input_methods_unfinished_text_waits_and_typing_keeps_the_chosen_map(tab, translator):
    tab.source.fill(BOOKS + CARS)
    tab.select_option("#sentence", CARS)
    expect(tab.locator(".map .key").first).to_contain_text("他")
    tab.select_option("[name=head]", "2")
    asked = []
    tab.on("request", lambda request: asked.append(request.post_data))
    keyboard = tab.context.new_cdp_session(tab)
    tab.source.press("End")
    for letters in ("wo", "wo mai shu"):
        keyboard.send(
            "Input.imeSetComposition", {"text": letters, "selectionStart": len(letters), "selectionEnd": len(letters)}
        )
        tab.wait_for_timeout(600)
    assert tab.source.input_value().endswith("wo mai shu") and not asked
    keyboard.send("Input.insertText", {"text": "我买新书。"})
    expect(tab.translation).to_have_text(translator.translate(f"{BOOKS}{CARS}我买新书。"))
    expect(tab.locator("#sentence option")).to_have_count(3)
    assert (tab.input_value("#sentence"), tab.input_value("[name=head]")) == (CARS, "2")
    assert not any("wo" in body for body in asked)


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (lambda route: None, "taking long"),
        (lambda route: route.fulfill(status=502, body="<html>Bad Gateway</html>"), "out of reach (HTTP 502)"),
        (lambda route: route.fulfill(body="<html>Please log in</html>"), "out of reach"),
    ],
)
def test_a_hung_server_or_a_proxys_page_gives_a_plain_message_and_a_retry(tab, translator, fault, message):
    tab.route(ASKING, fault, times=1)
    tab.source.fill(BOOKS)
    expect(tab.get_by_role("alert")).to_contain_text(message)
    tab.get_by_role("button", name="Try again").click()
    expect(tab.translation).to_have_text(translator.translate(BOOKS))
    expect(tab.locator("#problem")).to_be_hidden()


def test_a_server_that_is_restarted_is_taken_up_again_and_swap_meanwhile_loses_nothing(
    page, serve, both_ways, translator
):
    client = serve(both_ways[0], port := free_port())
    page.goto(str(client.base_url))
    client.stop_server()
    with pytest.raises(httpx.TransportError):
        client.get("/health")
    page.fill("#source", BOOKS)
    page.click("#swap")
    expect(page.get_by_role("alert")).to_have_text("The server does not answer.")
    serve(both_ways[0], port)
    page.get_by_role("button", name="Try again").click()
    expect(page.locator("#translation")).to_have_text(translator.translate(BOOKS))
    assert page.input_value("#source") == BOOKS


def test_by_keyboard_a_doubtful_sentence_gets_another_candidate_and_the_whole_is_copied(tab, translator):
    odd = "鞋鞋孩子们你现在"
    tab.keyboard.insert_text(BOOKS + odd)
    sentences = tab.translation.get_by_role("button")
    expect(sentences).to_have_count(2)
    unsure = [bool(one.flags) or one.confidence < 0.45 for one in translator.assess([BOOKS, odd])]
    assert [one.get_attribute("class") == "unsure" for one in sentences.all()] == unsure and not unsure[0]
    sentences.first.press("Enter")
    expect(tab.locator("#candidates button").first).to_be_focused()
    tab.keyboard.press("Tab")
    other = tab.locator(":focus").text_content()
    check_for_every_reader(tab)
    tab.locator("#candidates button").nth(1).press("Enter")
    expect(sentences.first).to_have_text(other)
    expect(sentences.first).to_be_focused()
    assert other != translator.translate(BOOKS)

    whole = tab.translation.text_content()
    tab.press("#copy", "Enter")
    tab.source.press("Control+A")
    tab.source.press("Control+V")
    expect(tab.source).to_have_value(whole)


def test_a_glossary_holds_in_both_directions_and_names_a_line_that_it_cannot_use(tab):
    tab.click("#terms summary")
    tab.fill("#glossary", "汽车 = lorries\nvolumes\t书\nnothing here")
    expect(tab.locator("#glossary-problem")).to_contain_text("line 3")
    tab.source.fill(CARS + BOOKS)
    expect(tab.translation).to_contain_text("lorries")
    expect(tab.translation).to_contain_text("volumes")
    tab.reload()
    tab.source.fill("They need new lorries.")
    expect(tab.translation).to_contain_text("汽车")


def test_a_dropped_file_comes_back_translated_whichever_language_it_is_in(tab, translator, both_ways):
    def drop(name, text):
        make = "([name, text]) => { const all = new DataTransfer(); all.items.add(new File([text], name)); return all }"
        tab.dispatch_event("footer", "drop", {"dataTransfer": tab.evaluate_handle(make, [name, text])})

    tab.source.fill(CARS)
    for name, text, model in [("说明.md", f"# {BOOKS}\n", translator), ("a.txt", "We buy old hats.\n", both_ways[1])]:
        with tab.expect_download() as download:
            drop(name, text)
        assert download.value.suggested_filename == name.replace(".", f".{model.target}.")
        assert download.value.path().read_text("utf-8") == model.translate(text)
    drop("<b>x.pdf", "%PDF")
    expect(tab.locator("#files .card").last).to_contain_text("<b>x.pdf: Hanying does not translate .pdf files")
    assert tab.source.input_value() == CARS


def test_the_controls_stay_in_reach_of_a_long_text_on_a_phone(tab):
    tab.set_viewport_size({"width": 390, "height": 800})
    tab.source.fill(f"{BOOKS}\n" * 600)
    expect(tab.translation.get_by_role("button")).to_have_count(600)
    assert all(tab.locator(one).bounding_box()["y"] < 800 for one in ("#swap", "#copy", "#terms"))


def test_it_follows_the_browsers_language_and_theme_and_remembers_a_switch(browser, serve, both_ways):
    with browser.new_context(locale="zh-TW", color_scheme="dark") as context:
        page = context.new_page()
        page.goto(str(serve(both_ways[0]).base_url))
        assert page.inner_text("#copy") == "复制" and page.get_attribute("#swap", "aria-label") == "交换语言"
        dark = page.evaluate(BRIGHTNESS)
        page.click("#language")
        page.click("#theme")
        page.reload()
        assert page.inner_text("#copy") == "Copy" and dark < 60 < 200 < page.evaluate(BRIGHTNESS)
