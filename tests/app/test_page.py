"""Each job of the page, in a real browser, against a toy classifier and a toy reader."""

import csv
import http.client
import threading
import time
from contextlib import contextmanager
from urllib.parse import urlsplit

import pytest
from toys import WEIGHTS, Lexicon

from textattack_cf.app.decisions import Decisions
from textattack_cf.app.workbench import Workbench
from textattack_cf.inputs import open_input
from textattack_cf.models.classifiers.source import ModelSource

pytest.importorskip("gradio")
expect = pytest.importorskip("playwright.sync_api").expect
expect.set_options(timeout=60_000)

MARKUP = "<img src=x onerror='window.ran=1'> ${window.ran=1} {{ 1 }} it is bad"
NAMES = ["negative", "positive"]


def classifier(texts):
    """Unlike the reader, it dislikes "movie", and so has a flaw to find."""
    if any("explode" in text for text in texts):
        raise RuntimeError("no <b>such</b> word")
    if any("endless" in text for text in texts):
        time.sleep(0.2)
        return [[0.9, 0.1]] * len(texts)
    return Lexicon(WEIGHTS | {"movie": -3, "solid": 2, "fast": 2})(texts)


def reader(texts):
    return Lexicon({word: 3 * weight for word, weight in WEIGHTS.items()})(texts)


@pytest.fixture(scope="module")
def bench():
    return Workbench(ModelSource(classifier, label_names=NAMES), reader)


@contextmanager
def serving(bench, folder, rows=None):
    from textattack_cf.app.server import build_server, listen

    with listen("127.0.0.1", 0) as listener:
        server = build_server(bench, Decisions(folder / "decisions.jsonl"), rows, listener)
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}/"
        finally:
            server.should_exit = True
            thread.join()


@pytest.fixture(scope="module")
def address(bench, tmp_path_factory):
    with serving(bench, tmp_path_factory.mktemp("page")) as address:
        yield address


@pytest.fixture(scope="module")
def open_tab(browser):
    """Whatever a tab asks of another host is held back, and fails the tests."""
    context, faults = browser.new_context(), []

    def hold_back(route):
        faults.append(route.request.url)
        route.abort()

    def open_tab(address):
        tab = context.new_page()
        tab.on("pageerror", faults.append)
        tab.on("console", lambda m: "Content Security Policy" in m.text and faults.append(m.text))
        tab.goto(address)
        expect(tab.locator("#decisions")).to_contain_text("accepted")
        return tab

    context.route(lambda url: urlsplit(url).hostname != "127.0.0.1", hold_back)
    yield open_tab
    context.close()
    assert faults == []


@pytest.fixture(scope="module")
def tab(open_tab, address):
    tab = open_tab(address)
    choose(tab, "How many", "1")  # A toy knows so few words that more take long to find.
    return tab


def press(tab, name):
    tab.get_by_role("button", name=name, exact=True).click()


def choose(tab, label, option):
    tab.get_by_label(label, exact=True).click()
    tab.get_by_role("option", name=option).click()


def search(tab, text=None, expected="Found"):
    if text is not None:
        tab.get_by_label("Text", exact=True).fill(text)
    tab.locator("#status p").evaluate("p => p.textContent = ''")
    press(tab, "Search")
    expect(tab.locator("#status")).to_contain_text(expected)
    return tab.locator("#result-1")


def test_a_prediction_and_its_words_by_keyboard(tab):
    tab.get_by_label("Text", exact=True).fill("The plot is awful and slow.")
    tab.keyboard.press("Tab")
    tab.keyboard.press("Tab")
    tab.keyboard.press("Enter")
    # The log-odds are -3 - 1 - 0.5.
    expect(tab.locator("#prediction")).to_contain_text("negative 98.9%", use_inner_text=False)
    expect(tab.locator("#prediction")).to_contain_text("It rests most on: awful, slow")


def test_a_pair(tab):
    tab.get_by_label("Text", exact=True).fill("It is fine.")
    tab.get_by_label("Second text, for a pair").fill("It is good.")
    press(tab, "Predict")
    expect(tab.locator("#prediction")).to_contain_text("positive 92.4%")
    tab.get_by_label("Second text, for a pair").fill("")


@pytest.mark.parametrize(
    ("text", "said"),
    [(" ", "is empty"), ("a " * 10_001, "limit is 20,000"), ("explode", "no <b>such</b> word")],
    ids=["empty", "long", "raising"],
)
def test_what_cannot_be_explained_gets_a_message(tab, text, said):
    search(tab, text, expected=said)
    expect(tab.locator("#prediction").get_by_role("alert")).to_contain_text(said)


def test_several_results_then_a_lock_then_a_hand_edit(tab):
    text = "The plot is slow, the film is good and the cast is dull."
    choose(tab, "How many", "2")
    card = search(tab, text, expected="Found 2 from negative")
    choose(tab, "How many", "1")
    expect(tab.locator(".card:visible")).to_have_count(2)
    expect(card.locator("textarea:visible")).to_have_count(1)
    expect(card.locator(".block.verdict")).to_contain_text("Reader: ")
    expect(card.locator("ins").first).to_have_css("text-decoration-line", "underline")

    assert "slow" in tab.locator(".card:visible del").all_inner_texts()
    tab.get_by_label("Locked words").fill("cast, slow,")
    search(tab)
    assert "slow" not in tab.locator(".card:visible del").all_inner_texts()
    tab.get_by_label("Locked words").fill("")

    card.get_by_label("Edit result 1", exact=True).fill(text.replace("dull", "great"))
    expect(card.locator(".block.view")).to_contain_text("positive 97.1%")
    expect(card.locator("del")).to_have_text("dull")
    expect(card.locator("del")).to_have_css("text-decoration-line", "line-through")


def test_each_kind_of_counterfactual_and_a_target(tab):
    tab.get_by_label("One that keeps the meaning").check()
    card = search(tab, "The film is good.")
    expect(card.locator("ins")).to_contain_text(["movie"])
    expect(card.locator(".block.verdict")).to_contain_text("the meaning stayed")
    expect(card.get_by_label("True label of result 1")).to_have_value("positive")

    tab.get_by_label("One that changes the meaning").check()
    search(tab)
    expect(card.locator(".block.verdict")).to_contain_text("the meaning changed")
    expect(card.get_by_label("True label of result 1")).to_have_value("negative")

    tab.get_by_label("The smallest edit").check()
    choose(tab, "Toward", "positive")
    search(tab, expected="already positive")
    choose(tab, "Toward", "any other label")


def test_text_stays_text(tab):
    card = search(tab, MARKUP)
    card.get_by_role("button", name="Reject").click()
    for part in (card, tab.locator("#prediction"), tab.locator("#decisions")):
        expect(part).to_contain_text("${window.ran=1} {{ 1 }}")
        expect(part.locator("img")).to_have_count(0)
    assert tab.evaluate("window.ran") is None


def test_a_long_search_shows_progress_leaves_other_tabs_alone_and_stops(tab, open_tab, address):
    other = open_tab(address)
    choose(other, "How many", "1")
    search(tab, "An endless film. " * 60, expected="Searching")
    search(other, "The film is bad.")
    press(other, "Stop")
    expect(tab.locator("#status")).to_contain_text("Searching")
    press(tab, "Stop")
    expect(tab.locator("#status")).to_contain_text("Stopped")
    expect(other.locator("#result-1")).to_contain_text("The film")
    other.close()


def test_another_sites_name_is_not_served(address):
    connection = http.client.HTTPConnection(urlsplit(address).netloc)
    connection.request("GET", "/accepted.csv", headers={"Host": "other.example"})
    assert connection.getresponse().status == 400


def test_decisions_survive_a_restart_and_download_as_training_rows(bench, open_tab, tmp_path):
    (tmp_path / "in.csv").write_text("review,gold\nThe cast is good.,1\nThe plot is bad.,0\n")
    rows = open_input(tmp_path / "in.csv")
    with serving(bench, tmp_path, rows) as address:
        tab = open_tab(address)
        choose(tab, "Row of the input", "1: The plot is bad.")
        expect(tab.locator("#prediction")).to_contain_text("The input's label: negative")
        choose(tab, "How many", "2")
        card = search(tab)
        card.get_by_label("Edit result 1", exact=True).fill("=The plot is great.")
        card.get_by_role("button", name="Accept").click()
        expect(card.locator(".block.standing")).to_contain_text("Accepted as positive.")
        tab.locator("#result-2").get_by_role("button", name="Reject").click()
        expect(tab.locator("#decisions")).to_contain_text("1 accepted, 1 rejected")
        tab.close()
    with serving(bench, tmp_path, rows) as address:
        tab = open_tab(address)
        expect(tab.locator("#decisions")).to_contain_text("1 accepted, 1 rejected")
        choose(tab, "Reopen a decision", "=The plot is great.")
        choose(tab, "True label of result 1", "negative")
        expect(tab.locator("#decisions")).to_contain_text("Accepted as negative")
        with tab.expect_download() as download:
            tab.get_by_text("Download the accepted").click()
        assert list(csv.reader(download.value.path().read_text().splitlines())) == [
            ["review", "gold", "source_row"],
            ["'=The plot is great.", "0", "1"],
        ]
        tab.close()
