"""Each job of the page, in a real browser, against a toy classifier and a toy reader."""

import csv
import http.client
import threading
import time
from contextlib import contextmanager
from urllib.parse import urlsplit

import numpy as np
import pytest
from chat_server import chat_server, isolated_chat  # noqa: F401
from scripted_editor import swapped
from toys import WEIGHTS, Lexicon

from textattack_cf.app.decisions import Decision, Decisions
from textattack_cf.app.server import build_server, listen
from textattack_cf.app.workbench import Workbench
from textattack_cf.inputs.objects import as_rows
from textattack_cf.models.classifiers.source import ModelSource
from textattack_cf.search_methods import FluentSearch

expect = pytest.importorskip("playwright.sync_api").expect
expect.set_options(timeout=30_000)

MARKUP = "<img src=x onerror='window.ran=1'> ${window.ran=1} {{ 1 }} it is bad"
NAMES = ["negative", "positive"]
ROWS = "review,gold\nThe cast is good.,1\nThe plot is bad.,0\n"


def classifier(texts):
    """Unlike the reader, it dislikes "movie", and so has a flaw to find."""
    if any("explode" in text for text in texts):
        raise RuntimeError("no <b>such</b> word")
    return Lexicon(WEIGHTS | {"movie": -3, "solid": 2, "fast": 2})(texts)


def reader(texts):
    return Lexicon({word: 3 * weight for word, weight in WEIGHTS.items()})(texts)


@pytest.fixture(scope="module")
def small(tiny_masked_lm):
    return {"masked_lm": tiny_masked_lm}


@pytest.fixture(scope="module")
def bench(small):
    return Workbench(ModelSource(classifier, label_names=NAMES), reader, **small)


@contextmanager
def serving(bench, folder, rows=None, *columns):
    if rows:
        (folder / "in.csv").write_text(rows)
        rows = as_rows(folder / "in.csv", columns)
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


@pytest.fixture
def open_tab(browser):
    """An error in a script, or a load from another host, fails the test."""
    context, faults = browser.new_context(viewport={"width": 1280, "height": 800}), []

    def open_tab(address, count="1"):
        tab = context.new_page()
        tab.on("pageerror", lambda error: faults.append(error))
        tab.on("console", lambda m: "Content Security Policy" in m.text and faults.append(m.text))
        tab.goto(address)
        expect(tab.locator("#decisions")).to_contain_text("accepted")
        choose(tab, "How many", count)
        return tab

    yield open_tab
    context.close()
    assert faults == []


@pytest.fixture
def tab(open_tab, address):
    return open_tab(address)


@pytest.fixture
def with_rows(bench, open_tab, tmp_path):
    with serving(bench, tmp_path, ROWS) as address:
        yield open_tab(address)


@pytest.fixture
def endless(monkeypatch):
    """A search of a text with that word goes on asking until it is stopped."""
    real = FluentSearch.perform_search

    def perform_search(self, initial):
        while "endless" in initial.attacked_text.text and not self.goal_function.stopped:
            self.get_goal_results([initial.attacked_text])
            time.sleep(0.05)
        return real(self, initial)

    monkeypatch.setattr(FluentSearch, "perform_search", perform_search)


def press(part, name):
    part.get_by_role("button", name=name, exact=True).click()


def choose(part, label, option):
    part.get_by_label(label, exact=True).select_option(label=option)


def shows(part, text):
    expect(part).to_be_visible()
    expect(part).to_contain_text(text, use_inner_text=True)


def search(tab, text=None, expected="Found"):
    if text is not None:
        tab.locator("#text-1").fill(text)
    press(tab, "Search")
    shows(tab.locator("#status"), expected)
    return tab.locator("#result-1")


def pick(tab, number, text):
    choose(tab, "Row of the input", f"{number}: {text}")
    expect(tab.locator("#text-1")).to_have_value(text.partition(" | ")[0])


def accept(card, label):
    press(card, "Accept")
    shows(card.locator(".standing"), f"Accepted as {label}.")


def downloaded(tab):
    with tab.expect_download() as download:
        tab.get_by_text("Download the accepted").click()
    return list(csv.reader(download.value.path().read_text().splitlines()))


def test_a_prediction_and_its_words_by_keyboard(tab):
    tab.get_by_label("Text", exact=True).fill("Bad plot, bad and slow.")
    tab.keyboard.press("Enter")
    # The log-odds are -2 - 2 - 1 - 0.5.
    shows(tab.locator("#prediction"), "negative 99.6%")
    shows(tab.locator("#prediction"), "It rests most on: Bad, slow")
    tab.keyboard.type(" Great!")
    expect(tab.locator("#prediction")).to_be_empty()


@pytest.mark.parametrize(
    ("text", "said"),
    [(" ", "is empty"), ("a " * 10_001, "limit is 20,000"), ("explode", "no <b>such</b> word")],
    ids=["empty", "long", "raising"],
)
def test_what_cannot_be_explained_gets_a_message(tab, text, said):
    search(tab, text, expected=said)
    shows(tab.locator("#prediction").get_by_role("alert"), said)


def test_several_results_and_locks(tab):
    choose(tab, "How many", "2")
    text = "The plot is slow, the film is good and the cast is dull."
    card = search(tab, text, expected="Found 2 from negative")
    expect(tab.locator(".card:visible")).to_have_count(2)
    expect(card.locator("textarea")).to_have_count(1)
    expect(card.locator("ins").first).to_have_css("text-decoration-line", "underline")
    changed = tab.locator(".card del").first.inner_text()

    for absent in ("dull slow", '"dull"', "dul"):
        tab.get_by_label("Locked words").fill(f"cast, {absent}")
        search(tab, expected=f"“{absent}”: it is not in the text")
    tab.get_by_label("Locked words").fill(f"cast, {changed},")
    search(tab)
    assert changed not in tab.locator(".card del").all_inner_texts()


def test_a_rewording_is_offered_under_the_old_label(open_tab, tmp_path):
    with serving(
        Workbench(ModelSource(classifier, label_names=NAMES), reader), tmp_path
    ) as address:
        tab = open_tab(address)
        tab.get_by_label("One that keeps the meaning").check()
        card = search(tab, "The film is good.")
        expect(card.locator("ins")).to_contain_text(["movie"])
        shows(card.locator(".verdict"), "the meaning stayed")
        expect(card.get_by_label("True label")).to_have_value("positive")
        choose(tab, "Toward", "positive")
        search(tab, expected="already positive")


def test_text_stays_text(tab):
    card = search(tab, MARKUP)
    press(card, "Reject")
    for part in (card, tab.locator("#prediction"), tab.locator("#decisions")):
        shows(part, "${window.ran=1} {{ 1 }}")
        expect(part.locator("img")).to_have_count(0)
    assert tab.evaluate("window.ran") is None


@pytest.mark.usefixtures("endless")
def test_a_long_search_stays_in_view_leaves_other_tabs_alone_and_stops(tab, open_tab, address):
    search(tab, "An endless film. " * 60, expected="queries")
    other = open_tab(address)
    search(other, "The film is bad.")
    for size in {"width": 390, "height": 700}, {"width": 1280, "height": 800}:
        tab.set_viewport_size(size)
        for part in ("#search", "#stop", "#status"):
            expect(tab.locator(part)).to_be_in_viewport(ratio=1)
    tab.reload()
    shows(tab.locator("#status"), "queries")
    at_once = "button => { button.click(); return document.querySelector('#status').innerText }"
    assert tab.locator("#stop").evaluate(at_once) == "Stopping…"
    shows(tab.locator("#status"), "Stopped")
    shows(other.locator("#result-1"), "The film")


def test_the_editor_loads_only_when_asked_for_and_nothing_waits_for_it(
    open_tab, tmp_path, monkeypatch, editor
):
    loads, loaded, written = [], threading.Event(), threading.Event()

    def load(name, options):
        loads.append(name)
        loaded.wait(120)
        return editor

    monkeypatch.setattr("textattack_cf.models.chat.choice._local_backend", load)
    editor.script(lambda text: written.wait(120) and swapped(text))
    bench = Workbench(ModelSource(classifier, label_names=NAMES), reader)
    with serving(bench, tmp_path) as address:
        tab = open_tab(address)
        assert loads == []
        tab.get_by_label("One that changes the meaning").check()
        for waiting, gate in ("Loading the editor", loaded), ("the editor at work", written):
            search(tab, "The film is good.", expected=waiting)
            tab.get_by_label("Text", exact=True).fill("It is bad.")
            press(tab, "Predict")
            shows(tab.locator("#prediction"), "negative 92.4%")
            press(tab, "Stop")
            shows(tab.locator("#status"), "Stopped")
            gate.set()
        card = search(tab, "The film is good.")
        shows(card.locator("ins"), "bad")
        shows(card.locator(".verdict"), "the meaning changed")
        expect(card.get_by_label("True label")).to_have_value("negative")


def test_typed_text_stays_and_a_new_search_replaces_a_running_one(with_rows, endless):
    tab = with_rows
    pick(tab, 1, "The plot is bad.")
    shows(tab.locator("#prediction"), "The input's label: negative")
    tab.get_by_label("review").fill("An endless film. " * 60)
    tab.get_by_label("Row of the input").click()
    tab.keyboard.press("Escape")
    search(tab, expected="queries")
    expect(tab.get_by_label("review")).to_have_value("An endless film. " * 60)

    pick(tab, 0, "The cast is good.")
    shows(search(tab), "The cast")
    shows(tab.locator("#prediction"), "positive 81.8%")


def test_a_hand_edit_gets_its_own_label_and_replaces_the_result(with_rows):
    tab = with_rows
    pick(tab, 0, "The cast is good.")
    card = search(tab)
    box, label = card.get_by_label("Edit result 1"), card.get_by_label("True label")
    offered, verdict = box.input_value(), card.locator(".verdict").inner_text()
    accept(card, "negative")

    box.fill("The cast is great.")
    accept(card, "positive")
    shows(card.locator(".view"), "positive 92.4%")
    shows(card.locator(".verdict"), "the meaning stayed")
    expect(card.locator("del")).to_have_css("text-decoration-line", "line-through")
    assert downloaded(tab)[1:] == [["The cast is great.", "1", "0"]]

    box.fill("=The cast is a good movie.")  # The reader and the classifier disagree.
    press(card, "Accept")
    shows(card.locator(".standing"), "Not saved. Choose its true label")
    label.select_option("positive")
    accept(card, "positive")
    assert downloaded(tab) == [
        ["review", "gold", "source_row"],
        ["'=The cast is a good movie.", "1", "0"],
    ]

    box.fill(offered)
    expect(card.locator(".verdict")).to_have_text(verdict)
    expect(label).to_have_value("negative")

    box.fill("The plot is bad.")
    label.select_option("positive")
    press(card, "Accept")
    for part in (card, tab.locator("#decisions")):
        shows(part, "contradicts row 1 of the input")


def test_nothing_is_lost_offline_in_a_reload_or_to_another_search(tab):
    card = search(tab, "The film is dull.")
    tab.context.set_offline(True)
    card.get_by_label("Edit result 1").fill("The film is nice and great.")
    shows(tab.locator("#offline"), "does not answer")
    tab.context.set_offline(False)
    shows(card.locator(".view"), "positive 97.1%")
    expect(tab.locator("#offline")).to_be_hidden()

    tab.reload()
    shows(tab.locator("#status"), "Found 1")
    expect(tab.get_by_label("Text", exact=True)).to_have_value("The film is dull.")
    shows(card.locator(".view"), "positive 97.1%")
    search(tab, "The cast is bad.")
    expect(tab.get_by_label("Edit result 2")).to_have_value("The film is nice and great.")


def test_an_old_decision_opens_in_view_and_changes_only_when_told(bench, open_tab, tmp_path):
    decisions = Decisions(tmp_path / "decisions.jsonl")
    for n in range(60):
        decisions.add(Decision({"text": f"{n} bad"}, {"text": f"{n} good"}, "positive", n, True))
    with serving(bench, tmp_path) as address:
        tabs = stale, fresh = open_tab(address), open_tab(address)
        for tab in tabs:
            press(tab, "Show all 60")
            expect(tab.locator("tbody tr")).to_have_count(60)
            press(tab.locator("tbody tr").last, "Reopen")
            expect(tab.get_by_label("Edit result")).to_be_in_viewport()
            expect(tab.get_by_label("Edit result")).to_have_value("0 good")
        fresh.get_by_label("True label").select_option("negative")
        shows(fresh.locator(".standing"), "Accepted as negative")

        stale.get_by_label("Edit result").focus()
        for key in ("Tab", "Tab", "Escape"):
            stale.keyboard.press(key)
        rows = downloaded(stale)
        assert (len(rows), rows[-1]) == (61, ["0 good", "negative", "0"])


def test_a_pair_keeps_its_order(bench, open_tab, tmp_path):
    rows = "2,1,label\nIt is fine.,It is good.,positive\n"
    with serving(bench, tmp_path, rows, "2", "1") as address:
        tab = open_tab(address)
        pick(tab, 0, "It is fine. | It is good.")
        shows(tab.locator("#prediction"), "positive 92.4%")
        card = search(tab)
        shows(card.locator(".view"), "negative")
        expect(card.locator("textarea:visible")).to_have_count(2)
        accept(card, "negative")
        assert downloaded(tab)[0] == ["2", "1", "label", "source_row"]
        assert [
            list(d.edited) for d in Decisions(tmp_path / "decisions.jsonl").read().values()
        ] == [["2", "1"]]


def test_a_typed_pair(tab):
    tab.get_by_label("Second text, for a pair").fill("It is good.")
    card = search(tab, "It is fine.")
    expect(card.locator("textarea:visible")).to_have_count(2)
    card.get_by_label("Edit result 1", exact=True).fill("It is awful.")
    card.get_by_label("second text").fill("It is bad.")
    shows(card.locator(".view"), "negative 99.6%")


def test_many_classes_and_the_nearest_training_rows(open_tab, tmp_path, small):
    names = [*WEIGHTS, *(f"<class {n}>" for n in range(69))]

    def model(texts):
        counts = np.array([[0.01 + (name in text) for name in names] for text in texts])
        return counts / counts.sum(1, keepdims=True)

    texts = ["a dull plot", "a dull cast", "the plot was slow", "it is nice"]
    train = as_rows(texts, labels=["dull", "dull", "slow", "nice"])
    bench = Workbench(ModelSource(model, label_names=names), model, train, **small)
    with serving(bench, tmp_path, "text,label\nthe plot was very dull,slow\n") as address:
        tab = open_tab(address)
        pick(tab, 0, "the plot was very dull")
        shows(tab.locator("#prediction"), "labelled dull (predicted) a dull plot row 0")
        shows(tab.locator("#prediction"), "slow (the input's label) the plot was slow row 2")
        expect(tab.locator("#prediction .bar")).to_have_count(4)
        choose(tab, "Toward", "great")
        card = search(tab)
        shows(card.locator("ins"), "great")
        card.get_by_label("True label").select_option("<class 68>")
        accept(card, "<class 68>")


def test_a_multi_label_model(open_tab, tmp_path, small):
    def model(texts):
        return [[0.9 if word in text else 0.2 for word in ("plot", "bad")] for text in texts]

    source = ModelSource(model, label_names=["story", "rude"], multi_label=True)
    own_reader = ModelSource(model, None, ["story", "rude"], "rude", multi_label=True).load()
    bench = Workbench(source, own_reader, target="rude", **small)
    with serving(bench, tmp_path, "text,label\nthe plot was very bad,story;rude\n") as address:
        tab = open_tab(address)
        expect(tab.get_by_label("Toward")).to_be_hidden()
        pick(tab, 0, "the plot was very bad")
        shows(tab.locator("#prediction"), "The input's label: rude")
        card = search(tab)
        shows(card.locator(".view"), "not rude 80.0%")
        accept(card, "not rude")


def test_a_classifier_on_a_server(open_tab, tmp_path, small, server):
    server.script(lambda sent: NAMES["good" in sent["messages"][0]["content"]])
    bench = Workbench(ModelSource("openai:m", label_names=NAMES), reader, **small)
    with serving(bench, tmp_path) as address:
        tab = open_tab(address)
        shows(search(tab, "it is good").locator(".view"), "negative 100.0%")
        shows(tab.locator("#prediction"), "It rests most on: good")
        server.script("negative")
        press(tab, "Predict")
        shows(tab.locator("#prediction"), "negative 100.0%")


def test_a_text_that_is_read_in_part_says_so(open_tab, tmp_path, small, tiny_classifier):
    with serving(Workbench(ModelSource(tiny_classifier), reader, **small), tmp_path) as address:
        tab = open_tab(address)
        tab.get_by_label("Text", exact=True).fill("it is good " * 1600)
        press(tab, "Predict")
        shows(tab.locator("#prediction"), "saw only the start of the text")
        expect(tab.locator("#search")).to_be_in_viewport()


@pytest.mark.parametrize(
    ("method", "path", "headers", "status"),
    [
        ("GET", "/accepted.csv", {"Host": "other.example"}, 400),
        ("POST", "/decisions", {"Content-Type": "text/plain"}, 415),
    ],
)
def test_another_site_is_not_served(address, method, path, headers, status):
    connection = http.client.HTTPConnection(urlsplit(address).netloc)
    connection.request(method, path, "{}", headers)
    assert connection.getresponse().status == status
