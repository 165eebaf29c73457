"""Accuracy, recall and the other figures that an audit takes from gold labels.

Every input row gets a `Grade`, and a `Gradebook` holds them all. A labelled row that could not be
graded counts as wrong, so a model cannot improve its figures by failing on hard rows.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean
from typing import Any, NamedTuple

from textattack_cf.cache import digest
from textattack_cf.records import Explanation
from textattack_cf.text.words import Fields

NO_ANSWER = "(no answer)"
"""The predicted label of a row that has no prediction."""
_UNREADABLE = "(unreadable)"
"""The gold label of an input line that could not be read."""
_UNGRADED = {
    "failed": "the model failed on {rows}",
    "unreadable": "{rows} could not be read",
    "skipped": "{rows} had a text that is empty or too long",
    "unknown_label": "{rows} had a gold label that the model lacks",
}
"""The reasons for which a row may have no grade, and how the report words each."""


@dataclass(frozen=True)
class Rate:
    """A count and the total that it is out of."""

    count: int
    total: int

    @classmethod
    def of(cls, flags: Iterable[bool]) -> Rate:
        """Return how many of the flags are true, out of all of them."""
        values = list(flags)
        return cls(int(sum(values)), len(values))

    @property
    def share(self) -> float | None:
        """The count divided by the total, or None if the total is 0."""
        return self.count / self.total if self.total else None

    @property
    def percent(self) -> str:
        """The share as a percentage. It reads 0% or 100% only if it is exactly that."""
        if self.share is None:
            return "–"
        text = f"{self.share:.1%}"
        inexact = {"0.0%": "<0.1%", "100.0%": ">99.9%"} if 0 < self.share < 1 else {}
        return inexact.get(text, text)

    def interval(self) -> tuple[float, float]:
        """Return the 95% Wilson confidence interval of the share."""
        from scipy.stats import binomtest

        low, high = binomtest(self.count, self.total).proportion_ci(method="wilson")
        return float(low), float(high)

    def to_dict(self) -> dict[str, Any]:
        """Return the rate as summary.json stores it."""
        return {"count": self.count, "total": self.total, "share": self.share}

    @classmethod
    def from_dict(cls, record: dict[str, Any]) -> Rate:
        """Read a rate that `to_dict` wrote."""
        return cls(record["count"], record["total"])

    def __str__(self) -> str:
        counts = f"{self.count:,} of {self.total:,}"
        return counts if self.share is None else f"{self.percent} ({counts})"


class GatedRate(NamedTuple):
    """The rate of something unwanted, and how many further rows could not be tested for it."""

    rate: Rate
    untested: int = 0


class Confusion(Counter[tuple[str, str]]):
    """A confusion matrix: the number of rows with each (gold label, prediction)."""

    def recall(self, label: str) -> Rate:
        """Return how many of the rows with this gold label are predicted correctly."""
        return Rate(self[label, label], sum(n for (gold, _), n in self.items() if gold == label))

    def precision(self, label: str) -> Rate:
        """Return how many of the rows with this prediction are correct."""
        return Rate(self[label, label], sum(n for (_, given), n in self.items() if given == label))

    @property
    def f1_scores(self) -> dict[str, float]:
        """The F1 of each class that occurs as a gold label or as a prediction."""
        sizes = Counter[str]()
        for (gold, given), rows in self.items():
            sizes[gold] += rows
            sizes[given] += rows
        return {c: 2 * self[c, c] / size for c, size in sizes.items() if c != NO_ANSWER}

    @property
    def macro_f1(self) -> float | None:
        """The mean of the `f1_scores`."""
        return fmean(self.f1_scores.values()) if self else None

    def to_dict(self, labels: Iterable[str]) -> dict[str, Any]:
        """Return the summary's `classes`, the weakest first, and its `confusion`."""
        labels = sorted(labels, key=lambda label: self.recall(label).share or 0)
        classes = {
            name: {
                "recall": self.recall(name).to_dict(),
                "precision": self.precision(name).to_dict(),
            }
            for name in labels
        }
        cells = [{"gold": g, "predicted": p, "rows": n} for (g, p), n in self.most_common()]
        return {"classes": classes, "confusion": cells}


class Grade(NamedTuple):
    """One row's gold label and prediction."""

    row: int
    text: str
    """The `text_key` of the row's text."""
    gold: str | None
    label: str | None
    """What the model itself answered."""
    problem: str | None = None
    """Why the row cannot be graded: a key of `_UNGRADED`."""
    detail: str | None = None
    """The error message or the unknown label behind `problem`."""

    @property
    def is_wrong(self) -> bool:
        """Whether the row has a gold label that the prediction does not match."""
        return self.gold not in (None, self.label)


def text_key(fields: Fields) -> str:
    """Return a key that texts share if they differ only in letter case and spacing."""
    return digest([" ".join(text.casefold().split()) for text in fields.values()])


class Gradebook:
    """The grade of every row of an input, and the classes that the model has."""

    def __init__(self, grades: Iterable[Grade], classes: Sequence[str]) -> None:
        self.grades, self.classes = list(grades), list(classes)

    @classmethod
    def of(cls, records: Iterable[Explanation], classes: Sequence[str]) -> Gradebook:
        """Grade result records, whether they are a stored audit's or have just been made."""
        grades = [_grade(record, classes) for record in records]
        if any(grade.gold for grade in grades):
            # In a labelled file, a line that cannot be read hides a labelled row.
            grades = [
                g._replace(gold=g.gold or _UNREADABLE) if g.problem == "unreadable" else g
                for g in grades
            ]
        return cls(grades, classes)

    @classmethod
    def joint(cls, gradebooks: Sequence[Gradebook]) -> Gradebook:
        """Combine the labels of a multi-label model. A row is right if all of its labels are."""
        if len(gradebooks) == 1:
            return gradebooks[0]

        def combined(grades: Sequence[Grade]) -> Grade:
            labelled = [grade for grade in grades if grade.gold] or grades
            first = next((grade for grade in labelled if grade.problem), labelled[0])
            return first._replace(
                gold=first.gold and ", ".join(str(grade.gold) for grade in labelled),
                label=first.label and ", ".join(str(grade.label) for grade in labelled),
            )

        return cls(map(combined, zip(*(each.grades for each in gradebooks), strict=True)), ())

    @cached_property
    def labelled(self) -> list[Grade]:
        """The grades of the rows that have a gold label."""
        return [grade for grade in self.grades if grade.gold]

    @property
    def ungraded(self) -> list[Grade]:
        """The labelled rows that could not be graded."""
        return [grade for grade in self.labelled if grade.problem]

    @property
    def failed_rows(self) -> set[int]:
        """The numbers of the rows that could not be read, or that the model failed on."""
        return {grade.row for grade in self.grades if grade.problem in ("failed", "unreadable")}

    @property
    def accuracy(self) -> Rate:
        """The correct predictions, out of all labelled rows."""
        return Rate(sum(not grade.is_wrong for grade in self.labelled), len(self.labelled))

    @cached_property
    def confusion(self) -> Confusion:
        """The confusion matrix of the labelled rows."""
        return Confusion((str(grade.gold), grade.label or NO_ANSWER) for grade in self.labelled)

    @property
    def all_classes(self) -> list[str]:
        """The model's classes, and then the gold labels that it lacks."""
        return list(dict.fromkeys([*self.classes, *(gold for gold, _ in self.confusion)]))

    def to_dict(self) -> dict[str, Any]:
        """Return the figures as summary.json stores them."""
        problems = Counter(str(grade.problem) for grade in self.ungraded)
        details = {grade.problem: grade.detail for grade in reversed(self.ungraded)}
        return {
            "accuracy": self.accuracy.to_dict(),
            "macro_f1": self.confusion.macro_f1,
            "ungraded": [
                {"reason": problem, "rows": rows, "example": details[problem]}
                for problem, rows in problems.most_common()
            ],
            "unknown_gold_labels": problems["unknown_label"],
            **self.confusion.to_dict(self.all_classes),
        }


def macro_f1(gradebooks: Sequence[Gradebook]) -> float | None:
    """Return a model's macro F1. Each label of a multi-label model counts by its presence alone."""
    if len(gradebooks) == 1:
        return gradebooks[0].confusion.macro_f1
    scores = [own.confusion.f1_scores.get(own.classes[1]) for own in gradebooks]
    present = [score for score in scores if score is not None]
    return fmean(present) if present else 0 if any(own.labelled for own in gradebooks) else None


def ungraded_notes(summary: Mapping[str, Any]) -> Iterator[str]:
    """Say how many of a summary's rows were not graded, and why."""
    ungraded = summary["ungraded"]
    labelled = summary.get("all_labels_accuracy", summary["accuracy"])["total"]
    reasons = "; ".join(
        _UNGRADED[each["reason"]].format(rows=f"{each['rows']:,}")
        + f", as in “{each['example'][:120]}”"
        for each in ungraded
    )
    if count := sum(each["rows"] for each in ungraded):
        share = f"{count:,} of {labelled:,} labelled rows"
        yield f"Not graded, and counted as wrong: {share} ({reasons})."
    if 0 < labelled < (rows := summary["rows"]):
        yield f"Not graded, for lack of a gold label: {rows - labelled:,} of {rows:,} rows."


def _grade(record: Explanation, classes: Sequence[str]) -> Grade:
    grade = Grade(record.row, text_key(record.original), record.gold_label, record.original_label)
    if grade.label is not None:
        is_known = grade.gold in (None, *classes)
        return grade if is_known else grade._replace(problem="unknown_label", detail=grade.gold)
    problem = "failed" if any(record.original.values()) else "unreadable"
    return grade._replace(
        problem=problem if record.status == "error" else "skipped", detail=record.reason or ""
    )
