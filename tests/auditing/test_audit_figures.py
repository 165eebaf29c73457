import csv

import pytest
from audit_samples import flip, sample_cases

from textattack_cf.auditing.figures import SearchCase, SearchFigures
from textattack_cf.auditing.gates import Requirements
from textattack_cf.auditing.metrics import GatedRate, Grade, Gradebook, Rate
from textattack_cf.auditing.search import write_counterfactuals
from textattack_cf.errors import UsageError
from textattack_cf.report.tables import spreadsheet_safe


@pytest.fixture
def figures():
    return SearchFigures(sample_cases().__iter__)


def account_of(cases):
    return Gradebook.of((case.result for case in cases), ["neg", "pos"])


def test_a_labelled_row_that_has_no_grade_is_wrong():
    account = account_of(sample_cases())
    assert account.accuracy == Rate(2, 5)
    assert account.to_dict()["ungraded"] == [
        {"reason": "unknown_label", "rows": 1, "example": "other"}
    ]


def gates_of(limits, gradebooks, rates):
    return Requirements.of(limits, ()).verdict(gradebooks, rates, {}, []).gates


def rows_of(shortlist):
    return [case.result.row for case in shortlist.items]


def test_each_rate_has_its_own_denominator(figures):
    assert figures.rates() == {
        "flip_rate": Rate(4, 5),
        "corrected_rate": Rate(2, 2),
        "disputed_rate": Rate(1, 4),
        "error_rate": Rate(1, 7),
    }
    assert figures.flip_curve(8) == [(1, Rate(2, 5)), (2, Rate(4, 5))]
    assert figures.label_flips() == [("neg", "pos", Rate(3, 4)), ("pos", "mixed", Rate(1, 1))]


def test_a_rate_is_not_rounded_to_none_or_all():
    percents = [Rate(count, 10_000).percent for count in (0, 1, 9_999, 10_000)]
    assert percents == ["0.0%", "<0.1%", ">99.9%", "100.0%"]


def test_the_curve_ends_at_the_largest_flip():
    figures = SearchFigures([SearchCase(flip(0, "a " * 20, "b " * 20))].__iter__)
    assert figures.flip_curve(3) == [(1, Rate(0, 1)), (2, Rate(0, 1)), (20, Rate(1, 1))]


def test_words_and_swaps_count_flips_and_not_failed_attempts(figures):
    words = [(word.removed, word.flips, word.rows_with_word) for word in figures.words]
    assert words == [("dull", 3, 4), ("slow", 1, 1), ("fine", 1, 1)]
    swap = figures.swaps[0]
    assert (swap.removed, swap.added, swap.flips) == ("dull", "fun", 2)
    assert rows_of(swap.examples) == [1]


def test_shortlists(figures):
    assert rows_of(figures.brittle) == [1, 3, 0, 2]
    assert rows_of(figures.disputes) == [2]
    corrections = [case.correction.counterfactual["text"] for case in figures.mistakes.items[:2]]
    assert corrections == ["Fun plot", "Poor, I guess"]


@pytest.mark.parametrize(
    "limits, passed",
    [
        ({}, {}),
        ({"max_flip_rate": 0.8}, {"max_flip_rate": False, "max_error_rate": False}),  # 4 + 1 of 6
        ({"max_flip_rate": 0.84}, {"max_flip_rate": True, "max_error_rate": False}),
        (
            {"max_flip_rate": 0.5, "max_error_rate": 0.2},
            {"max_flip_rate": False, "max_error_rate": True},
        ),
        (
            {"max_flip_rate": 0.5, "within_edits": 1, "min_accuracy": 0.6, "max_error_rate": 1},
            {"max_flip_rate": True, "min_accuracy": False, "max_error_rate": True},
        ),
    ],
)
def test_gates(figures, limits, passed):
    gates = gates_of(
        limits, [account_of(sample_cases())], figures.gated_rates(limits.get("within_edits"))
    )
    assert {gate.name: gate.passed for gate in gates} == passed


@pytest.mark.parametrize(
    ("labels", "worst", "rate"),
    [("ab", "b", Rate(1, 2)), ("abc", "c", Rate(0, 0)), ("a", "b", Rate(1, 2))],
)
def test_the_least_recall_is_that_of_the_worst_class(labels, worst, rate):
    account = Gradebook((Grade(0, "", *pair) for pair in [*["aa"] * 9, "bb", "ba"]), labels)
    [gate] = gates_of({"min_recall": 0.6}, [account], {"error_rate": GatedRate(Rate(0, 11))})
    assert (gate.details["label"], gate.details["rate"], gate.passed) == (
        worst,
        rate.to_dict(),
        False,
    )
    assert account.confusion.precision("a") == Rate(9, 10)


def test_a_gate_over_no_rows_fails():
    nothing_searched = SearchFigures(sample_cases()[5:6].__iter__)
    gates = gates_of(
        {"max_flip_rate": 1, "max_disputed_rate": 1}, [], nothing_searched.gated_rates(1)
    )
    assert [gate.passed for gate in gates] == [False, False]


@pytest.mark.parametrize(
    "limits, message",
    [
        ({"max_flip_rate": 40}, "from 0 to 1"),
        ({"min_accuracy": float("nan")}, "from 0 to 1"),
        ({"min_accuracy": "0.9"}, "from 0 to 1"),
        ({"within_edits": 2}, "needs `max_flip_rate=`"),
        ({"max_flips": 0.1}, "Did you mean 'max_flip_rate'"),
    ],
)
def test_faulty_thresholds(limits, message):
    with pytest.raises(UsageError, match=message):
        Requirements.of(limits, ())


def exported(tmp_path, cases):
    write_counterfactuals(tmp_path / "out.csv", cases.__iter__)
    with open(tmp_path / "out.csv", encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_the_csv_holds_flips_and_corrections(tmp_path):
    columns = ("row", "kind", "counterfactual_text", "judge_label", "word_edits")
    assert [tuple(map(line.get, columns)) for line in exported(tmp_path, sample_cases())] == [
        ("0", "flip", "A fun and brisk film", "pos", "2"),
        ("1", "flip", "Fun plot", "pos", "1"),
        ("2", "flip", "It is an arid one", "neg", "2"),
        ("3", "flip", "Odd, I guess", "mixed", "1"),
        ("3", "correction", "Poor, I guess", "", "1"),
    ]


def test_formulas_stay_text_in_every_column(tmp_path):
    before, after = {"q": "=SUM(A1) é", "a": "x\ry"}, {"q": "=MAX(A1) é", "a": "x\ry"}
    (line,) = exported(tmp_path, [SearchCase(flip(0, before, after, ("@neg", "+pos"), "=gold"))])
    assert (line["original_q"], line["counterfactual_q"]) == ("'=SUM(A1) é", "'=MAX(A1) é")
    assert line["counterfactual_a"] == "x\ry"
    labels = [line[f"{kind}_label"] for kind in ("original", "counterfactual", "gold")]
    assert labels == ["'@neg", "'+pos", "'=gold"]


def test_spreadsheet_safe_touches_only_what_could_run():
    assert [spreadsheet_safe(text) for text in ("-1+1", " =A1", "\tx")] == [
        "'-1+1",
        "' =A1",
        "'\tx",
    ]
    assert [spreadsheet_safe(text) for text in ("", "a=b", "007")] == ["", "a=b", "007"]
