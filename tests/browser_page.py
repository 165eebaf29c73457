"""Serving the page for toy models, and what a user does in it."""

import json
import threading
from contextlib import contextmanager

import pytest
from toys import WEIGHTS, Lexicon

from textattack_cf.app.decisions import Decisions
from textattack_cf.app.server import build_server, listen
from textattack_cf.app.workbench import Workbench
from textattack_cf.inputs.objects import as_rows
from textattack_cf.models.classifiers.source import ModelSource

expect = pytest.importorskip("playwright.sync_api").expect
expect.set_options(timeout=30_000)

NAMES = ["negative", "positive"]
ROWS = "review,gold\nThe cast is good.,1\nThe plot is bad.,0\n"


def classifier(texts):
    """Unlike the reader, it dislikes "movie", and so has a flaw to find."""
    if any("explode" in text for text in texts):
        raise RuntimeError("no <b>such</b> word")
    return Lexicon(WEIGHTS | {"movie": -3, "solid": 2, "fast": 2})(texts)


def reader(texts):
    return Lexicon({word: 3 * weight for word, weight in WEIGHTS.items()})(texts)


@contextmanager
def serving(bench, folder, rows=None, *columns, port=0):
    if isinstance(rows, str):
        (folder / "in.csv").write_text(rows)
        rows = as_rows(folder / "in.csv", columns)
    with listen("127.0.0.1", port) as listener:
        server = build_server(bench, Decisions(folder / "decisions.jsonl"), rows, listener)
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}/"
        finally:
            server.should_exit = True
            thread.join()


@pytest.fixture(scope="module")
def small(tiny_masked_lm):
    return {"masked_lm": tiny_masked_lm}


@pytest.fixture(scope="module")
def bench(small):
    return Workbench(ModelSource(classifier, label_names=NAMES), reader, **small)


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
        tab.on("dialog", lambda question: question.accept())
        tab.goto(address)
        expect(tab.locator("#decisions")).to_contain_text("accepted")
        if count:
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
    press(tab.locator("#rows"), f"{number}: {text}")
    expect(tab.locator("#text-1")).to_have_value(text.partition(" | ")[0])


def accept(card, label):
    press(card, "Accept")
    shows(card.locator(".standing"), f"Accepted as {label}.")


def reject(card):
    press(card, "Reject")
    shows(card.locator(".standing"), "Rejected.")


def downloaded(tab, link="Download the accepted"):
    with tab.expect_download() as download:
        tab.get_by_role("link", name=link).click()
    return [json.loads(line) for line in download.value.path().read_bytes().splitlines()]
