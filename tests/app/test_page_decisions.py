"""In a real browser, the cards, the list, the file and the download agree on every decision."""
# ruff: noqa: F401, F811  (fixtures are imported)

import json
import random
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

import pytest
from browser_page import (
    NAMES,
    accept,
    bench,
    classifier,
    downloaded,
    expect,
    open_tab,
    press,
    reader,
    reject,
    search,
    serving,
    shows,
    small,
)

from textattack_cf.app.decisions import Decision, Decisions
from textattack_cf.app.workbench import Workbench
from textattack_cf.models.classifiers.source import ModelSource

TEXT = "The plot is slow, the film is good and the cast is dull."
# The classifier and the reader agree on each, so that it needs no label from the user.
CORRECTIONS = {"It is great.": "positive", "It is awful.": "negative", "Good, great.": "positive"}
RELEASED = Path(__file__).parents[1] / "released/version_2_recipes/decisions.jsonl"


@pytest.fixture
def tab(bench, open_tab, tmp_path):
    with serving(bench, tmp_path) as address:
        tab = open_tab(address, count="2")
        search(tab, TEXT, expected="Found 2")
        yield tab


def rows_of(tab, *link):
    return [(row["text"], row["label"]) for row in downloaded(tab, *link)]


def test_accept_and_then_reject_while_the_server_is_away(bench, open_tab, tmp_path):
    with serving(bench, tmp_path) as address:
        tab = open_tab(address)
        card = search(tab, TEXT)
    press(card, "Accept")
    press(card, "Reject")
    shows(tab.locator("#waiting"), "Saving 2 more")
    expect(tab.get_by_role("link", name="Download the accepted")).to_have_count(0)
    with serving(bench, tmp_path, port=urlsplit(address).port):
        shows(card.locator(".standing"), "Rejected.")
        shows(tab.locator("#decisions"), "0 accepted, 1 rejected")
        assert rows_of(tab) == []


def test_a_card_follows_a_correction_made_through_reopen(tab, tmp_path):
    card, dialog = tab.locator("#result-1"), tab.locator("dialog")
    accept(card, "positive")
    press(tab, "Reopen")
    dialog.get_by_label("Edit result").fill("It is great.")
    accept(dialog, "positive")
    press(dialog, "Close")
    expect(card.locator("textarea")).to_have_value("It is great.")
    reject(card)
    (stored,) = Decisions(tmp_path / "decisions.jsonl").read().values()
    assert (stored.edited, stored.accepted) == ({"text": "It is great."}, False)


def test_a_stale_tab_cannot_undo_a_correction(tab, open_tab):
    card = tab.locator("#result-1")
    accept(card, "positive")
    other = open_tab(tab.url)
    press(other, "Reopen")
    other.get_by_label("Edit result").fill("It is great.")
    accept(other.locator("dialog"), "positive")
    press(card, "Reject")
    shows(card.locator(".standing"), "Not saved. Another tab has decided")
    expect(card.locator("textarea")).to_have_value("It is great.")
    assert rows_of(tab) == [("It is great.", "positive")]


def test_two_results_that_are_corrected_to_one_text(tab):
    cards = tab.locator("#cards .card").all()
    for card in cards:
        card.locator("textarea").fill("It is great.")
        accept(card, "positive")
    cards[1].get_by_label("True label").select_option("negative")
    shows(cards[0], "also accepted as negative")
    reject(cards[1])
    shows(tab.locator("#decisions"), "1 accepted, 1 rejected")
    assert rows_of(tab) == [("It is great.", "positive")]


def test_a_new_search_shows_its_own_results_and_their_decisions(tab):
    first, second = tab.locator("#cards .card").all()
    offered = first.locator("textarea").input_value()
    first.locator("textarea").fill("It is great.")
    accept(first, "positive")
    reject(second)
    tab.get_by_label("Locked words").fill("plot")
    search(tab)
    expect(first.locator("textarea")).to_have_value(offered)
    shows(first.locator(".standing"), "Not decided.")
    shows(second.locator(".standing"), "Rejected.")
    assert rows_of(tab) == [("It is great.", "positive")]


def test_a_chosen_label_outlasts_typing(tab):
    card = tab.locator("#result-1")
    card.locator("textarea").fill("It is great")
    card.get_by_label("True label").select_option("negative")
    card.locator("textarea").press("!")
    shows(card.locator(".verdict"), "Reader")
    accept(card, "negative")
    assert rows_of(tab) == [("It is great!", "negative")]


def test_two_models_that_are_served_in_turn_keep_their_own_rows(bench, open_tab, tmp_path, small):
    with serving(bench, tmp_path) as address:
        tab = open_tab(address)
        card = search(tab, "The film is bad.")
    card.locator("textarea").fill("It is great.")
    card.get_by_label("True label").select_option("positive")
    press(card, "Accept")  # The next server gets this.
    other = Workbench(ModelSource(reader, label_names=NAMES), reader, **small)
    with serving(other, tmp_path, port=urlsplit(address).port):
        shows(tab.locator("#decisions"), "another model now")
        tab.reload()
        shows(
            tab.locator("#decisions"), "0 accepted, 0 rejected. The file also holds 1 on classifier"
        )
        search(tab, "The cast is good.").locator("textarea").fill("It is awful.")
        accept(card, "negative")
        assert rows_of(tab) == [("It is awful.", "negative")]
        assert rows_of(tab, "Download those accepted") == [("It is great.", "positive")]


def test_a_released_file_opens_whole_and_goes_on(bench, open_tab, tmp_path):
    shutil.copy(RELEASED, tmp_path)
    with serving(bench, tmp_path) as address:
        tab = open_tab(address)
        shows(tab.locator("#decisions"), "3 accepted, 1 rejected")
        press(tab.locator("#decisions tr", has_text="Rejected"), "Reopen")
        accept(tab.locator("dialog"), "negative")
        press(tab, "Close")
        assert rows_of(tab) == [
            ("The plot is great, «très» great.", "positive"),
            ("The film is bad.", "negative"),
            ("Slow.", "negative"),
            ("The film is dull.", "negative"),
        ]


def test_an_old_decision_opens_in_view_and_changes_only_when_told(bench, open_tab, tmp_path):
    decisions = Decisions(tmp_path / "decisions.jsonl")
    for n in range(60):
        texts = {"text": f"{n} bad"}, {"text": f"{n} good"}
        decisions.add(Decision(str(n), *texts, "positive", n, True))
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
        rows = rows_of(stale)
        assert (len(rows), rows[-1]) == (60, ("0 good", "negative"))


class Wording(NamedTuple):
    text: str
    chosen_label: str | None = None

    @property
    def label(self):
        return self.chosen_label or CORRECTIONS.get(self.text, "positive")


@dataclass
class PlainResult:
    """What a user expects: a decision stores what the card shows, and the last one stands."""

    shown: Wording
    decided: Wording | None = None
    accepted: bool = False

    @property
    def outcome(self):
        return f"Accepted as {self.decided.label}" if self.accepted else "Rejected"


class RandomUser:
    """Does the same to the page and to plain results, and never waits for the server."""

    def __init__(self, tab, path, seed):
        self.tab, self.path, self.random = tab, path, random.Random(seed)
        self.cards = tab.locator("#cards .card").all()
        self.results = [
            PlainResult(Wording(c.locator("textarea").input_value())) for c in self.cards
        ]
        stored = tab.evaluate("JSON.parse(Object.values(sessionStorage)[0])")
        self.ids = [result["id"] for result in stored["results"]]
        self.order = []  # of the results, by their last decision
        self.fault = None
        tab.route("**/*", self.intercept)

    def intercept(self, route):
        if not self.fault or route.request.method == "GET":
            return route.continue_()
        if self.fault == "answers are lost" and route.request.url.endswith("decide"):
            route.fetch()
        route.abort()

    def step(self):
        at = self.random.randrange(len(self.cards))
        match self.random.choice(["card"] * 6 + ["reopen", "reopen", "reload", "outage", "outage"]):
            case "card":
                self.act(at, self.cards[at])
            case "reopen" if (button := self.tab.locator(f"[data-id='{self.ids[at]}']")).count():
                button.click()
                for _ in range(self.random.randint(1, 3)):
                    self.act(at, self.tab.locator("dialog"))
                self.tab.keyboard.press("Escape")
            case "reload":
                self.tab.reload()
            case "outage" if self.fault:
                self.check()
            case "outage":
                self.fault = self.random.choice(["requests are lost", "answers are lost"])

    def act(self, at, card):
        result = self.results[at]
        expect(card.locator("textarea")).to_have_value(result.shown.text)
        match self.random.choice(["Accept", "Accept", "Reject", "correct", "correct", "relabel"]):
            case "correct":
                text = self.random.choice(list(CORRECTIONS))
                card.locator("textarea").fill(text)
                result.shown = result.shown._replace(text=text)
            case "relabel":
                label, is_decided = self.random.choice(NAMES), result.shown == result.decided
                card.get_by_label("True label").select_option(label)
                result.shown = result.shown._replace(chosen_label=label)
                if is_decided:
                    self.decide(at, result.accepted)
            case button:
                press(card, button)
                self.decide(at, button == "Accept")

    def decide(self, at, accepted):
        self.results[at].decided, self.results[at].accepted = self.results[at].shown, accepted
        self.order = [*(other for other in self.order if other != at), at]

    def check(self):
        self.fault = None
        expect(self.tab.locator("#download")).to_have_attribute("href", "accepted.jsonl")
        decided = [self.results[at] for at in self.order]
        lines = self.path.read_text().splitlines() if decided else []
        assert [(line["edited"]["text"], line["accepted"]) for line in map(json.loads, lines)] == [
            (result.decided.text, result.accepted) for result in decided
        ]
        accepted = [(each.decided.text, each.decided.label) for each in decided if each.accepted]
        assert rows_of(self.tab) == list(dict.fromkeys(accepted))
        listed = self.tab.locator("#decisions td:nth-child(2)")
        expect(listed).to_have_text([result.outcome for result in reversed(decided)])
        for card, result in zip(self.cards, self.results, strict=True):
            expect(card.locator("textarea")).to_have_value(result.shown.text)
            standing = result.outcome if result.shown == result.decided else "Not decided."
            shows(card.locator(".standing"), standing)


@pytest.mark.parametrize("seed", range(2))
def test_random_sequences_end_as_a_plain_model_says(tab, tmp_path, seed):
    user = RandomUser(tab, tmp_path / "decisions.jsonl", seed)
    for _ in range(30):
        user.step()
    user.check()
