import csv
import shutil
from dataclasses import replace

import pytest
from scoring_samples import result

from textattack_cf.comparing.comparison import Comparison, Method
from textattack_cf.comparing.figure import draw
from textattack_cf.comparing.folder import write_report
from textattack_cf.metrics.summary import summarize
from textattack_cf.report.tables import Table

MARKUP = '<img src=x onerror="document.title=1"> </td></script> {{ 7 * 7 }}'
ODD_NAME = "=weak^protect=$a_$|<b>"
MANIFEST = {
    "input": {"source": MARKUP},
    "classifier": {"name": "toy"},
    "protocol": "default",
    "seed": 0,
}


@pytest.fixture(scope="module")
def comparison():
    texts = [f"dull {MARKUP}", "dull film", "dull plot", "dull cast"]
    strong = [result(text, text.replace("dull", "fine"), queries=4) for text in texts]
    weak = [
        strong[0],
        result(texts[1], "drab film", "not_flipped", reason=MARKUP),
        result(texts[2], None, "error", reason="out of memory"),
        result(texts[3], None, "skipped"),
    ]
    methods = {"strong": strong, ODD_NAME: weak}
    return Comparison(
        [
            Method(name, [replace(r, row=i) for i, r in enumerate(results)], summarize(results))
            for name, results in methods.items()
        ]
    )


@pytest.fixture(scope="module")
def folder(comparison, tmp_path_factory):
    folder = tmp_path_factory.mktemp("comparison")
    write_report(comparison, MANIFEST, folder)
    return folder


def read_csv(path):
    with open(path, encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def test_the_csv_has_each_figure_with_its_interval_and_denominator(folder):
    strong, weak = read_csv(folder / "table.csv")
    assert weak["recipe"] == f"'{ODD_NAME}"
    assert [weak[key] for key in ("rows", "flipped", "skipped", "error")] == ["4", "1", "1", "1"]
    parts = ("", "_low", "_high", "_rows")
    assert [strong[f"label_flip_score{part}"] for part in parts] == ["1.0", "1.0", "1.0", "4"]
    assert (weak["label_flip_score"], weak["label_flip_score_rows"]) == ("0.25", "4")
    assert (weak["similarity_flipped_low"], weak["similarity_flipped_rows"]) == ("", "1")


def test_differences_are_over_the_rows_that_both_count(folder):
    rows = {row["measure"]: row for row in read_csv(folder / "differences.csv")}
    found = {name: (row["difference"], row["rows"]) for name, row in rows.items()}
    assert found["label_flip_score"] == ("0.75", "4")
    assert found["similarity_flipped"] == ("0.0", "1")
    assert float(found["similarity"][0]) < 0  # A negative number is not taken for a formula.


def test_the_brief_differences_grow_with_the_recipes_and_not_with_their_pairs(comparison):
    three = Comparison([comparison.methods[0]._replace(name=name) for name in "abc"])
    assert [row[:2] for row in three.differences_table(brief=True).rows] == [
        [pair, measure]
        for pair in ("a − b", "a − c")
        for measure in ("Label flip score", "Similarity")
    ]


def test_markdown_shows_names_as_text(folder):
    markdown = (folder / "table.md").read_text(encoding="utf-8")
    assert r"| =weak^protect=\$a\_\$\|\<b\> |" in markdown
    assert "1.000 [1.000, 1.000] n=4" in markdown


def test_a_cell_cannot_drive_the_terminal_or_make_a_link():
    table = Table("T", "", ["Name", "n"], [["\x1b[2J\n[a](b) beam_width", "1"]])
    assert r"\x1b[2J\n[a](b) beam_width" in table.for_terminal()
    assert r"[a\](b) beam_width" in table.as_markdown()


def test_the_figure_draws_the_tables_numbers(comparison, folder):
    flips, _ = draw(comparison).axes
    assert [bar.get_width() for bar in flips.patches] == [1, 0.25]
    _, low, high, _ = comparison.estimates[ODD_NAME]["label_flip_score"]
    assert list(flips.lines[1].get_xdata()) == [low, high]
    assert [text.get_text() for text in flips.texts] == ["1.000\nn=4", "0.250\nn=4"]
    assert (folder / "figure.pdf").read_bytes().startswith(b"%PDF")


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_the_page_in_a_browser(folder):
    playwright = pytest.importorskip("playwright.sync_api")
    address, requests, errors = (folder / "report.html").as_uri(), [], []
    with playwright.sync_playwright() as driver:
        page = driver.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.on("request", lambda request: requests.append(request.url))
        page.on("pageerror", lambda error: errors.append(error))
        page.goto(address)
        rows = page.locator("#edits tbody tr:visible")
        assert (requests, errors, rows.count()) == ([address], [], 4)
        assert page.title() == "Counterfactual methods compared"
        assert page.locator("img").evaluate("image => image.naturalWidth") > 0
        assert rows.first.locator(".diff").first.text_content() == f"dull {MARKUP}"
        assert rows.nth(1).locator("ins").all_text_contents() == ["fine", "drab"]
        assert "error: out of memory" in rows.nth(2).inner_text()
        page.select_option("#outcome", "some")
        assert page.inner_text("#shown") == "3 of 4 rows"
        page.fill("#search", "PLOT")
        assert rows.locator(".index").all_text_contents() == ["2"]
