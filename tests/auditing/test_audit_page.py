"""The pages, in a real browser."""

from dataclasses import replace

import pytest
from audit_samples import flip, sample_cases, scores

from textattack_cf.auditing.cases import Case
from textattack_cf.auditing.changes import Changes, Replayed
from textattack_cf.auditing.checking import Checks
from textattack_cf.auditing.figures import Figures
from textattack_cf.auditing.page import write_audit_page, write_replay_page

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
    def show(cases, about=None, checked=()):
        path, about = tmp_path / "report.html", about or {"model": "toy", "judge": "other"}
        write_audit_page(path, about, Figures(cases.__iter__), Checks(checked).to_dict(), [], cases)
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
        "#misclassified a": [1, 3],
    }.items():
        page.click(link)
        assert shown_rows(page) == rows


def test_markup_stays_text(page, show):
    before, after = {MARKUP: f"bad {MARKUP}", "b": "x"}, {MARKUP: f"{MARKUP} {MARKUP}", "b": "x"}
    result = replace(flip(0, before, after, (MARKUP, "<b>pos</b>"), "neg"), notes=[MARKUP])
    show([Case(result, verdict=MARKUP)], {"model": MARKUP, "judge": MARKUP})
    page.click("#labels a")
    assert shown_rows(page) == [0]
    for section in ("header", "#labels", "#disputed", "#misclassified", "#table"):
        assert MARKUP in page.inner_text(section)
    assert page.locator("img, #table b").count() == 0
    assert page.evaluate("window.ran") is None


def test_a_long_text_opens_on_request(page, show):
    rest = " and so on 👍" * 100
    show([Case(flip(0, "Dull" + rest, "Fun" + rest))])
    assert len(page.inner_text("#table .diff")) < 400
    page.click("#table .gap")
    assert page.inner_text("#table .diff") == "DullFun" + rest


def test_a_run_without_flips(page, show):
    show(sample_cases()[5:], {"model": "toy"})
    assert "2 of 2 rows were skipped or failed" in page.inner_text(".tiles")
    assert shown_rows(page) == [5, 6]


def test_a_large_table_holds_one_page_at_a_time(page, show):
    show([Case(flip(row, f"dull film {row}", f"fun film {row}")) for row in range(10_000)])
    page.click("#next")
    assert shown_rows(page) == list(range(25, 50))
    assert page.inner_text("#count") == "26–50 of 10,000 rows"
    page.fill("[name=text]", "film 9999")
    assert shown_rows(page) == [9999]


def test_the_replay_page(page, tmp_path):
    neg, pos = scores("neg", 0.9), scores("pos", 0.9)
    new = [(neg, pos), (pos, pos), (neg, neg), (), (neg,), (), ()]
    rows = [Replayed(case, *now) for case, now in zip(sample_cases(), new, strict=True)]
    write_replay_page(tmp_path / "r.html", {"model": "v2"}, Changes(rows, None), [], [], rows)
    page.goto((tmp_path / "r.html").as_uri())
    assert "0 became wrong and 1 became right" in page.inner_text("#changed")
    page.click("#mended a")
    assert shown_rows(page) == [2]
