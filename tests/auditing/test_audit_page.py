"""The pages, in a real browser."""

from dataclasses import replace

import pandas as pd
import pytest
from audit_samples import flip, sample_cases
from flawed import GOLD, NAMES, SIGNATURE, SIGNED, VERDICTS, inbox, model, spam_filter
from toys import Lexicon

from textattack_cf import audit
from textattack_cf.auditing.figures import SearchCase, SearchFigures
from textattack_cf.auditing.findings import REPAIRABLE, Example, Finding, UserRules
from textattack_cf.auditing.gates import Verdict
from textattack_cf.auditing.metrics import Gradebook, Rate
from textattack_cf.auditing.page import write_audit_page
from textattack_cf.auditing.replay import replay

MARKUP = "</script><!--<script><img src=x onerror='window.ran=1'> {{ 1 }} & \"q\""


@pytest.fixture
def page(browser):
    """Every test also checks that the page throws nothing and fetches nothing."""
    page, faults = browser.new_page(), []
    page.on("pageerror", faults.append)
    page.on("console", lambda message: faults.append(message.text))
    page.on("request", lambda request: request.is_navigation_request() or faults.append(request))
    yield page
    page.close()
    assert faults == []


@pytest.fixture
def show(page, tmp_path):
    def show(cases, about=None, findings=()):
        path, about = tmp_path / "report.html", about or {"model": "toy", "judge": "other"}
        account = Gradebook.of((case.result for case in cases), ["neg", "pos"]).to_dict()
        summary = {"kind": "audit", "findings": findings, "checks": {}, "complete": True} | account
        summary |= UserRules().to_dict() | {"reliance": [], "rows": len(cases)}
        figures = SearchFigures(cases.__iter__)
        write_audit_page(path, about, None, {}, summary, Verdict(), figures, cases)
        page.goto(path.as_uri())

    return show


def shown_rows(page):
    return list(map(int, page.locator("#table tbody td:first-child").all_inner_texts()))


def test_the_sections(page, show):
    show(sample_cases())
    assert "4 of 5 searched rows" in page.inner_text(".tiles")
    assert page.locator("#curve b").all_inner_texts() == ["40.0%", "80.0%"]
    assert "75.0% (3 of 4)" in page.inner_text("#labels")
    assert page.locator("#disputed ins").all_inner_texts() == ["an arid"]
    assert page.locator("#misclassified ins").all_inner_texts() == ["Fun", "Poor"]
    assert "model raised" in page.inner_text("#reasons")
    assert "attempt" not in page.inner_text("#table")


def test_search_sort_and_filter(page, show):
    show(sample_cases())
    page.fill("[name=text]", "FUN PL")
    assert shown_rows(page) == [1]
    page.fill("[name=text]", "dull")
    page.select_option("[name=tag]", "flipped")
    assert shown_rows(page) == [0, 1, 2]
    page.click("#clear")
    page.click("[data-sort=edits]")
    assert shown_rows(page) == [1, 3, 0, 2, 4, 5, 6]
    page.click("[data-sort=edits]")
    assert shown_rows(page) == [0, 2, 1, 3, 4, 5, 6]


def test_findings_link_to_their_rows(page, show):
    show(sample_cases())
    for link, rows in {
        "#words a >> nth=0": [0, 1, 2],
        "#swaps a >> nth=0": [0, 1],
        "#labels a >> nth=1": [3],
        "#disputed a": [2],
        "#misclassified a": [1, 3, 4],
        "#reasons a >> nth=1": [5],
    }.items():
        page.click(link)
        assert shown_rows(page) == rows


def test_a_filter_survives_a_reload_and_going_back(page, show):
    show(sample_cases())
    page.click("#disputed a")
    page.click("#misclassified a")
    page.fill("[name=text]", "guess")
    page.reload()
    assert shown_rows(page) == [3]
    page.go_back()
    page.wait_for_selector("#table :text('arid')")
    assert shown_rows(page) == [2]


@pytest.mark.parametrize(
    ("text", "label"), [("My gay uncle is {}", "neg"), ("You are {}", "toxic")]
)
def test_words_that_could_insult_are_withheld(page, show, text, label):
    show([SearchCase(flip(0, text.format("kind"), text.format("vile"), ("pos", label)))])
    assert "vile" not in page.content() and "[withheld]" in page.inner_text("#table")


def test_markup_stays_text(page, show):
    before, after = {MARKUP: f"bad {MARKUP}", "b": "x"}, {MARKUP: f"{MARKUP} {MARKUP}", "b": "x"}
    result = replace(flip(0, before, after, (MARKUP, "<b>pos</b>"), "neg"), notes=[MARKUP])
    show([SearchCase(result, judge_label=MARKUP)], {"model": MARKUP, "judge": MARKUP})
    page.click("#labels a")
    assert shown_rows(page) == [0]
    for section in ("header", "#labels", "#disputed", "#misclassified", "#table"):
        assert MARKUP in page.inner_text(section)
    assert page.locator("img, #table b").count() == 0
    assert page.evaluate("window.ran") is None


def test_a_long_text_opens_on_request(page, show):
    rest = " and so on 👍" * 100
    show([SearchCase(flip(0, "Dull" + rest, "Fun" + rest))])
    assert len(page.inner_text("#table .diff")) < 400
    page.click("#table .gap")
    assert page.inner_text("#table .diff") == "DullFun" + rest


def test_a_run_without_flips(page, show):
    show(sample_cases()[5:], {"model": "toy"})
    assert "2 of 2 rows were skipped or failed" in page.inner_text(".tiles")
    assert shown_rows(page) == [5, 6]


def test_a_large_table_holds_one_page_at_a_time(page, show):
    show([SearchCase(flip(row, f"dull film {row}", f"fun film {row}")) for row in range(10_000)])
    page.click("#next")
    assert shown_rows(page) == list(range(25, 50))
    assert 0 <= round(page.locator("#rows").bounding_box()["y"]) < 20
    assert page.inner_text("#count") == "26–50 of 10,000 rows"
    page.fill("[name=text]", "film 9999")
    assert shown_rows(page) == [9999]


@pytest.fixture(scope="module")
def flawed_audit(tmp_path_factory):
    texts, labels = [f"{text} <img src=x>" for text in SIGNED], ["negative", *GOLD[1:]]
    train = pd.DataFrame({"text": [f"Well. {text}" for text in SIGNED], "label": GOLD})
    options = {"label_names": NAMES, "reader": model(), "search_rows": 0, "train": train}
    folder = tmp_path_factory.mktemp("audit")
    return audit(model(tablet=-6), texts, folder, labels=labels, **options)


def test_a_finding_opens_its_own_cases_and_gives_its_commands(page, flawed_audit):
    page.goto(flawed_audit.report.as_uri())
    card, finding = page.locator("#finding-1"), flawed_audit.findings[0]
    assert SIGNATURE in card.locator("h3").inner_text() and "high severity" in card.inner_text()
    card.locator(".more summary").click()
    assert card.locator(".cases ins:visible").count() == finding.rate.count
    assert f"--findings {finding.id}" in card.locator("pre").first.inner_text()
    assert "16 “negative”, none with another label" in card.inner_text()
    assert "training row 0, positive" in page.inner_text("#misclassified")
    assert page.locator("#checks .tag").count() == 11 and page.locator("img").count() == 0


def test_the_page_fits_a_phone(page, flawed_audit):
    page.set_viewport_size({"width": 375, "height": 700})
    page.goto(flawed_audit.report.as_uri())
    wide = "nodes => nodes.filter(n => n.scrollWidth > n.clientWidth).map(n => n.id)"
    assert page.eval_on_selector_all("html, section, .scroll", wide) == []


def test_a_replay_opens_with_its_result_and_the_rows_that_changed(page, flawed_audit, tmp_path):
    new = model(tablet=-6, great=-4, good=-4)
    result = replay(new, flawed_audit.report.parent, tmp_path, label_names=NAMES, no_worse=True)
    page.goto(result.report.as_uri())
    assert page.inner_text("#headline").startswith("FAILED: Worse than the stored audit")
    assert "Rows fixed: 1. Rows broken: 11." in page.locator(".opening").all_inner_texts()
    assert page.locator("#finding-1 .cases ins").count() > 0
    page.click("#fixed a")
    assert shown_rows(page) == [0]


@pytest.fixture(scope="module")
def audit_with_edits(tmp_path_factory):
    """Its search flips rows in other ways than its findings do."""
    flawed = Lexicon(VERDICTS | {"tablet": -6, "jamal": -6, "movie": -6})
    options = {"label_names": NAMES, "reader": model(), "labels": GOLD, "search_rows": 4}
    options |= {"recipe": "deepwordbug", "checks": ",".join(REPAIRABLE)}
    return audit(flawed, SIGNED, tmp_path_factory.mktemp("audit"), **options)


@pytest.mark.parametrize("kind", REPAIRABLE)
def test_each_kind_of_finding_leads_to_its_own_edits(page, audit_with_edits, kind):
    findings = enumerate(audit_with_edits.findings, start=1)
    number, finding = next(pair for pair in findings if pair[1].kind == kind)
    page.goto(audit_with_edits.report.as_uri())
    page.click(f"#finding-{number} a")
    assert shown_rows(page) == finding.rows[:25]
    case = next(case for case in finding.examples if case.row == finding.rows[0])
    first = page.locator("#table tbody tr").first
    first.locator("del").evaluate_all("nodes => nodes.forEach(node => node.remove())")
    assert first.locator(".diff").inner_text() == case.counterfactual["text"]
    tag, text = (first.locator(part).bounding_box() for part in (".tag", ".diff"))
    assert tag["y"] >= text["y"] + text["height"] - 1 and tag["height"] < 25


def test_a_row_beyond_a_findings_stored_edits_does_not_show_the_searchs(page, show):
    cases = [SearchCase(flip(row, "dull film", "fun film")) for row in range(2)]
    edit = Example(
        row=0,
        original={"text": "dull film"},
        original_label="neg",
        original_probabilities={"neg": 1},
        counterfactual={"text": "dull film Ltd"},
        counterfactual_label="pos",
        counterfactual_probabilities={"pos": 1},
    )
    words = dict.fromkeys(("title", "counted", "advice"), "")
    finding = Finding(kind="shortcut", rate=Rate(2, 2), examples=[edit], rows=[0, 1], **words)
    show(cases, findings=[finding.to_dict()])
    page.click("#finding-1 a")
    assert page.locator("#table .diff").all_inner_texts() == ["dull film Ltd", "dull film"]
    assert "keeps only its first" in page.inner_text("#table")


@pytest.fixture(scope="module")
def audit_of_rows(tmp_path_factory):
    """Its model misses the spam that says "Win", and knows no emoji."""
    rows = inbox()
    rows.loc[rows["text"].str.startswith("Win"), "text"] += " 💰"
    rows.loc[[150, 151], "label"], rows.loc[[0, 2], "label"] = "spam", "ham"
    train = pd.concat(
        [inbox()[100:].assign(text=lambda f: f["text"] + " ok"), inbox()[1:2], inbox()[150:151]]
    )
    blind = spam_filter(lambda text: "Win" in text)
    options = {"train": train, "reader": spam_filter(), "search_rows": 0}
    return audit(blind, rows, tmp_path_factory.mktemp("audit"), **options)


@pytest.mark.parametrize(
    "kind", ["blind_spot", "weak_class", "leak", "conflict", "drift", "label_error"]
)
def test_each_kind_of_finding_about_rows_leads_to_them(page, audit_of_rows, kind):
    number, finding = next(
        pair for pair in enumerate(audit_of_rows.findings, 1) if pair[1].kind == kind
    )
    page.goto(audit_of_rows.report.as_uri())
    page.click(f"#finding-{number} a")
    assert shown_rows(page) == finding.rows[:25] != []


def test_classes_and_confusions_lead_to_their_rows(page, audit_of_rows):
    page.goto(audit_of_rows.report.as_uri())
    page.click("#confusion a")
    assert shown_rows(page) == [*range(4, 100, 5), 150, 151]
    page.click("#classes a:text('ham')")
    assert page.input_value("[name=gold]") == "ham" and shown_rows(page)[:3] == [0, 2, 100]
    assert "has 1 of 102 training rows" in page.inner_text(".card:has-text('weak class')")


def test_every_confusion_can_be_seen(page, show):
    show([SearchCase(flip(row, "a", "b", gold=f"class {row}")) for row in range(30)])
    assert page.locator("#confusion tbody tr:visible").count() == 12
    page.click("#confusion summary")
    assert page.locator("#confusion tbody tr:visible").count() == 30


def test_a_search_looks_only_in_the_texts(page, audit_of_rows):
    page.goto(audit_of_rows.report.as_uri())
    page.fill("[name=text]", "row")
    assert shown_rows(page) == []


def test_a_mistake_shows_the_words_behind_it_and_those_that_are_ignored(page, flawed_audit):
    page.goto(flawed_audit.report.as_uri())
    page.click("#misclassified a")
    for section in ("#misclassified tbody", "#table"):
        assert page.locator(f"{section} .for").all_inner_texts() == ["great"]
        assert "film" in page.locator(f"{section} .ignored").all_inner_texts()


def test_what_the_model_relies_on_is_listed_with_the_guess(page, flawed_audit):
    page.goto(flawed_audit.report.as_uri())
    assert "artefact" in page.inner_text(f"#reliance tr:has-text('{SIGNATURE}')")
    assert "cue" in page.inner_text("#reliance tr:has-text('awful')")


def test_a_replay_names_what_is_gone_at_the_top(page, flawed_audit, tmp_path):
    page.goto(
        replay(model(), flawed_audit.report.parent, tmp_path, label_names=NAMES).report.as_uri()
    )
    assert SIGNATURE in page.inner_text(".opening:has-text('Gone: 1.')")
    assert "As it was in the stored audit" in page.inner_text("#finding-1")


def test_a_huge_skipped_cell_does_not_make_a_huge_page(tmp_path):
    options = {"labels": NAMES, "label_names": NAMES, "checks": "weak_class", "search_rows": 0}
    result = audit(model(), ["word " * 10**6, "Good."], tmp_path, **options)
    assert result.report.stat().st_size < 200_000
