"""Each job of the page, in a real browser, against a toy classifier and a toy reader."""
# ruff: noqa: F401, F811  (fixtures are imported)

import http.client
import threading
import time
from urllib.parse import urlsplit

import numpy as np
import pandas as pd
import pytest
from browser_page import (
    NAMES,
    ROWS,
    accept,
    address,
    bench,
    choose,
    classifier,
    downloaded,
    expect,
    open_tab,
    pick,
    press,
    reader,
    search,
    serving,
    shows,
    small,
    tab,
    with_rows,
)
from chat_server import chat_server, isolated_chat
from scripted_editor import swapped
from toys import WEIGHTS, Lexicon, thresholded

from textattack_cf.app.decisions import Decisions
from textattack_cf.app.workbench import Workbench
from textattack_cf.inputs.objects import as_rows
from textattack_cf.models.chat import load_chat
from textattack_cf.models.classifiers.source import ModelSource
from textattack_cf.options.rewrite import ChatOptions
from textattack_cf.search_methods import FluentSearch

MARKUP = "<img src=x onerror='window.ran=1'> ${window.ran=1} {{ 1 }} it is bad"


@pytest.fixture
def endless(monkeypatch):
    """A search of a text with that word goes on asking until it is stopped."""
    real = FluentSearch.perform_search

    def perform_search(self, initial):
        while "endless" in initial.attacked_text.text and not self.goal_function.session.stopped:
            self.get_goal_results([initial.attacked_text])
            time.sleep(0.05)
        return real(self, initial)

    monkeypatch.setattr(FluentSearch, "perform_search", perform_search)


def test_a_prediction_and_its_words_by_keyboard(tab):
    tab.get_by_label("Text", exact=True).fill("Awful plot, nice and slow.")
    tab.keyboard.press("Enter")
    # The log-odds are -3 + 1 - 1 - 0.5.
    shows(tab.locator("#prediction"), "negative 97.1%")
    shows(tab.locator("#effects"), "For negative: Awful +3.00, slow +1.00 Against: nice -1.00")
    expect(tab.locator("#effects .texts .for")).to_have_text(["Awful", "slow"])
    expect(tab.locator("#effects .texts .against")).to_have_text(["nice"])
    expect(tab.locator("#effects s")).to_have_text(["plot", "and"])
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
        expect(tab.locator(".card:visible")).to_have_count(2)
    tab.get_by_label("Locked words").fill(f"cast, {changed},")
    search(tab)
    assert changed not in tab.locator(".card del").all_inner_texts()

    expect(card.locator(".earlier")).to_be_hidden()
    tab.locator("#text-1").fill("Another text.")
    shows(card, "a result for an earlier text")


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


def test_an_editor_on_a_chat_server(open_tab, tmp_path, server, editor):
    server.script(lambda sent: editor.answer(sent["messages"]))
    bench = Workbench(ModelSource(classifier, label_names=NAMES), reader, llm="openai:m")
    with serving(bench, tmp_path) as address:
        tab = open_tab(address)
        search(tab, "The film is good.")
        assert server.requests == []
        tab.get_by_label("One that changes the meaning").check()
        shows(search(tab).locator(".verdict"), "the meaning changed")
        assert {sent["model"] for sent in server.requests} == {"m"}


def test_a_contrast_arrives_from_a_small_real_editor(open_tab, tmp_path):
    source, smol = ModelSource(classifier, label_names=NAMES), "HuggingFaceTB/SmolLM2-360M-Instruct"
    load_chat(ChatOptions(llm=smol))  # Its download may take longer than the browser waits.
    with serving(Workbench(source, reader, llm=f"{smol}^attempts=8"), tmp_path) as address:
        tab = open_tab(address)
        tab.get_by_label("One that changes the meaning").check()
        card = search(tab, "The film is good.")
        shows(card.locator("del"), "good")
        shows(card.locator(".verdict"), "the meaning changed")


def test_typed_text_stays_and_a_new_search_replaces_a_running_one(with_rows, endless):
    tab = with_rows
    pick(tab, 1, "The plot is bad.")
    shows(tab.locator("#prediction"), "The input's label: negative")
    tab.get_by_label("review").fill("An endless film. " * 60)
    tab.get_by_label("Mistakes only").click()
    tab.get_by_label("Mistakes only").click()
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
    assert downloaded(tab) == [{"review": "The cast is great.", "gold": 1, "source_row": 0}]

    box.fill("=The cast is a good movie.")  # The reader and the classifier disagree.
    press(card, "Accept")
    shows(card.locator(".standing"), "Not saved. Choose its true label")
    expect(box).to_have_value("=The cast is a good movie.")

    box.fill(offered)
    expect(card.locator(".verdict")).to_have_text(verdict)
    expect(label).to_have_value("negative")

    box.fill("=The cast is a good movie.")
    box.press("Enter")
    label.select_option("positive")
    accept(card, "positive")
    assert downloaded(tab) == [{"review": "=The cast is a good movie.", "gold": 1, "source_row": 0}]

    box.fill("The plot is bad.")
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


def test_mistakes_are_found_among_2000_rows(bench, open_tab, tmp_path):
    lines = [f"film {n} is good,{int(n % 500 != 499)}" for n in range(1998)]
    lines += ["the plot is bad,1", "explode,1", "beyond the list,1"]
    with serving(bench, tmp_path, "\n".join(["text,label", *lines])) as address:
        tab = open_tab(address)
        listed, counts = tab.locator("#rows tbody tr"), tab.locator("#row-counts")
        tab.get_by_label("Mistakes only").check()
        expect(counts).to_have_text(
            "4 of the first 2,000 rows. Mistakes: 4 of 1,999. Without a prediction: 1."
        )
        shows(listed.first, "499: film 499 is good negative ✗ positive 82%")
        choose(tab, "Filter by prediction", "negative")
        expect(listed).to_have_count(1)
        tab.reload()
        shows(listed, "1998: the plot is bad")
        choose(tab, "Filter by prediction", "Any prediction")
        choose(tab, "Filter by label", "negative")
        tab.get_by_label("Find in the rows").fill("FILM 99")
        expect(listed).to_have_count(1)
        pick(tab, 999, "film 999 is good")
        choose(tab, "Toward", "the input's label")
        search(tab, expected="Found 1 from positive")


def test_the_number_of_results_starts_as_the_flag_says(open_tab, tmp_path, small):
    source = ModelSource(classifier, label_names=NAMES)
    with serving(Workbench(source, reader, num_counterfactuals="1", **small), tmp_path) as address:
        search(open_tab(address, count=None), "The film is slow and dull.", expected="Found 1")


def test_a_second_text_for_a_model_of_single_texts(open_tab, tmp_path, small):
    source = ModelSource(lambda texts: Lexicon()([t.lower() for t in texts]), label_names=NAMES)
    with serving(Workbench(source, reader, **small), tmp_path) as address:
        tab = open_tab(address)
        tab.get_by_label("Second text, for a pair").fill("It is good.")
        search(tab, "It is fine.", expected="takes one text, and not a pair")
        shows(tab.locator("#prediction"), "takes one text, and not a pair")


def test_other_columns_reach_the_model_and_the_download(open_tab, tmp_path, small):
    def model(frame):
        assert frame.seats.dtype == int
        return classifier(list(frame.text + frame.plan.map({"pro": "", "free": " bad"})))

    seats = [2**60 + 1, 2]  # The first is too long for JavaScript.
    rows = as_rows(pd.DataFrame({"text": "it is good", "plan": ["pro", "free"], "seats": seats}))
    bench = Workbench(ModelSource(model, label_names=NAMES), reader, rows=rows, **small)
    with serving(bench, tmp_path, rows) as address:
        tab = open_tab(address)
        expect(tab.locator("#rows td:last-child")).to_have_text(["positive 82%", "negative 62%"])
        pick(tab, 1, "it is good")
        shows(tab.locator("#prediction"), "With plan: free, seats: 2")
        tab.locator("#text-1").fill("it is great")
        press(tab, "Predict")
        shows(tab.locator("#prediction"), "positive 62.2%")
        pick(tab, 0, "it is good")
        card = search(tab)
        card.get_by_label("Edit result 1").fill("it is bad")
        shows(card.locator(".view"), "negative 92.4%")
        accept(card, "negative")
        assert downloaded(tab) == [
            {
                "text": "it is bad",
                "plan": "pro",
                "seats": seats[0],
                "label": "negative",
                "source_row": 0,
            }
        ]


def test_the_same_text_with_other_cells_is_no_contradiction(open_tab, tmp_path, small):
    def model(frame):
        return classifier(list(frame.text + frame.plan.map({"pro": "", "free": " bad"})))

    texts, plans = ["it is bad", "it is good", "it is nice"], ["pro", "free", "pro"]
    rows = as_rows(pd.DataFrame({"text": texts, "plan": plans, "label": "negative"}))
    bench = Workbench(ModelSource(model, label_names=NAMES), reader, rows=rows, **small)
    with serving(bench, tmp_path, rows) as address:
        tab = open_tab(address)
        pick(tab, 0, "it is bad")
        card = search(tab)
        card.get_by_label("True label").select_option("positive")
        for text, warnings in ("it is good", 0), ("it is nice", 1):
            card.get_by_label("Edit result 1").fill(text)
            accept(card, "positive")
            expect(tab.locator("#decisions .warning")).to_have_count(warnings)


def test_the_list_goes_by_a_models_own_threshold(open_tab, tmp_path, small):
    bench = Workbench(ModelSource(thresholded(), label_names=NAMES), reader, **small)
    with serving(bench, tmp_path, "text,label\nfilm,1\nbad,0\n") as address:
        shows(open_tab(address).locator("#row-counts"), "Mistakes: 0 of 2")


def test_without_an_input_the_download_fits_the_training_rows(open_tab, tmp_path, small):
    train = as_rows(pd.DataFrame({"review": ["it is bad", "it is good"], "gold": [False, True]}))
    bench = Workbench(ModelSource(classifier, label_names=NAMES), reader, train, **small)
    with serving(bench, tmp_path) as address:
        tab = open_tab(address)
        card = search(tab, "The film is bad.")
        card.get_by_label("Edit result 1").fill("It is great.")
        accept(card, "positive")
        assert downloaded(tab) == [{"review": "It is great.", "gold": True, "source_row": None}]


def test_a_function_that_reveals_its_labels_late(open_tab, tmp_path, small):
    def model(texts):
        return [next((w for w in ("plot", "cast") if w in text), "other") for text in texts]

    rows = "text,label\nthe plot,plot\nthe cast,Cast\nthe film,cast\n"
    with serving(Workbench(ModelSource(model), **small), tmp_path, rows) as address:
        tab = open_tab(address)
        shows(tab.locator("#row-counts"), "Mistakes: 1 of 3")
        expect(search(tab, "the plot cast").get_by_label("True label")).not_to_have_value("")


# The least contrast ratio of any visible text or placeholder, by WCAG's formula.
LEAST_CONTRAST = """() => {
    const channels = (colour) => colour.match(/[\\d.]+/g).map(Number);
    const over = ([r, g, b, a = 1], under) => [r, g, b].map((c, at) => a * c + (1 - a) * under[at]);
    const ground = (element) => element
        ? over(channels(getComputedStyle(element).backgroundColor), ground(element.parentElement))
        : [255, 255, 255];
    const linear = (c) => (c / 255 <= 0.04045 ? c / 3294.6 : ((c / 255 + 0.055) / 1.055) ** 2.4);
    const light = ([r, g, b]) => 0.2126 * linear(r) + 0.7152 * linear(g) + 0.0722 * linear(b);
    const hasText = (e) => [...e.childNodes].some((n) => n.nodeType === 3 && n.data.trim());
    return [...document.querySelectorAll("main :not(:disabled)")]
        .filter((e) => e.checkVisibility() && (e.placeholder || hasText(e)))
        .map((e) => {
            const { color } = getComputedStyle(e, e.placeholder && "::placeholder");
            const ink = over(channels(color), ground(e));
            const ratio = (light(ink) + 0.05) / (light(ground(e)) + 0.05);
            return [Math.max(ratio, 1 / ratio), e.outerHTML];
        })
        .sort((one, other) => one[0] - other[0])[0];
}"""


def test_all_text_is_legible_in_light_and_dark(bench, open_tab, tmp_path):
    with serving(bench, tmp_path, "text,label\nAn awful film with a great cast,1\n") as address:
        tab = open_tab(address)
        pick(tab, 0, "An awful film with a great cast")
        accept(search(tab), "positive")
        shows(tab.locator("#effects"), "Against")
        for scheme in ("light", "dark"):
            tab.emulate_media(color_scheme=scheme)
            ratio, element = tab.evaluate(LEAST_CONTRAST)
            assert ratio >= 4.5, (scheme, element)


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
        assert list(downloaded(tab)[0]) == ["2", "1", "label", "source_row"]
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
    with serving(bench, tmp_path, "text\nan unasked row\n") as address:
        tab = open_tab(address)
        shows(search(tab, "it is good").locator(".view"), "negative 100.0%")
        assert "unasked" not in str(server.requests)
        press(tab, "Ask the server about each")
        shows(tab.locator("#rows"), "negative 100%")
        shows(tab.locator("#prediction"), "For positive: good")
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
        press(tab, "Measure each word's effect")
        shows(tab.locator("#effects"), "reads only 62 of the 4,800 words")


@pytest.mark.parametrize(
    ("method", "path", "headers", "status"),
    [
        ("GET", "/accepted.jsonl", {"Host": "other.example"}, 400),
        ("POST", "/decisions", {"Content-Type": "text/plain"}, 415),
    ],
)
def test_another_site_is_not_served(address, method, path, headers, status):
    connection = http.client.HTTPConnection(urlsplit(address).netloc)
    connection.request(method, path, "{}", headers)
    assert connection.getresponse().status == status
