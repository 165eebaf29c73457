"""The account of an audit's rows, from which every figure and gate about gold labels is taken.

No row drops out of it. A labelled row that could not be graded counts as wrong.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any, NamedTuple

from textattack_cf.auditing.rates import NO_ANSWER, Confusion, Rate
from textattack_cf.cache import digest
from textattack_cf.records import Explanation
from textattack_cf.text.words import Fields

_UNREADABLE = "(unreadable)"
_UNGRADED = {
    "failed": "the model failed on {rows}",
    "unreadable": "{rows} could not be read",
    "skipped": "{rows} had a text that is empty or too long",
    "unknown_label": "{rows} had a gold label that the model lacks",
}


class Grade(NamedTuple):
    """One row's gold label and prediction."""

    row: int
    text: str
    """A key that copies of one text share."""
    gold: str | None
    label: str | None
    """What the model itself answered."""
    problem: str | None = None
    """Why the row cannot be graded: a key of `_UNGRADED`."""
    detail: str | None = None

    @property
    def is_wrong(self) -> bool:
        return self.gold not in (None, self.label)


def text_key(fields: Fields) -> str:
    """Return a key that texts share if they differ only in letter case and spacing."""
    return digest([" ".join(text.casefold().split()) for text in fields.values()])


class Account:
    """A grade for every row of an input, and the classes that the model has."""

    def __init__(self, grades: Iterable[Grade], classes: Sequence[str]) -> None:
        self.grades, self.classes = list(grades), list(classes)

    @classmethod
    def of(cls, records: Iterable[Explanation], classes: Sequence[str]) -> Account:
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
    def joint(cls, accounts: Sequence[Account]) -> Account:
        """Combine the labels of a multi-label model. A row is right if all of its labels are."""
        if len(accounts) == 1:
            return accounts[0]

        def combined(grades: Sequence[Grade]) -> Grade:
            labelled = [grade for grade in grades if grade.gold] or grades
            first = next((grade for grade in labelled if grade.problem), labelled[0])
            return first._replace(
                gold=first.gold and ", ".join(str(grade.gold) for grade in labelled),
                label=first.label and ", ".join(str(grade.label) for grade in labelled),
            )

        return cls(map(combined, zip(*(each.grades for each in accounts), strict=True)), ())

    @cached_property
    def labelled(self) -> list[Grade]:
        return [grade for grade in self.grades if grade.gold]

    @property
    def ungraded(self) -> list[Grade]:
        return [grade for grade in self.labelled if grade.problem]

    @property
    def failed_rows(self) -> set[int]:
        return {grade.row for grade in self.grades if grade.problem in ("failed", "unreadable")}

    @property
    def accuracy(self) -> Rate:
        return Rate(sum(not grade.is_wrong for grade in self.labelled), len(self.labelled))

    @cached_property
    def confusion(self) -> Confusion:
        return Confusion((str(grade.gold), grade.label or NO_ANSWER) for grade in self.labelled)

    @property
    def all_classes(self) -> list[str]:
        """The model's classes, and then the gold labels that it lacks."""
        return list(dict.fromkeys([*self.classes, *(gold for gold, _ in self.confusion)]))

    def to_dict(self) -> dict[str, Any]:
        """Return its entries in summary.json."""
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


def ungraded_note(ungraded: Sequence[dict[str, Any]], labelled: int) -> str | None:
    """Say how many labelled rows were not graded and why, from the summary's `ungraded`."""
    if not ungraded:
        return None
    reasons = "; ".join(
        _UNGRADED[each["reason"]].format(rows=f"{each['rows']:,}")
        + f", as in “{each['example'][:120]}”"
        for each in ungraded
    )
    count = sum(each["rows"] for each in ungraded)
    return f"Not graded, and counted as wrong: {count:,} of {labelled:,} labelled rows ({reasons})."


def _grade(record: Explanation, classes: Sequence[str]) -> Grade:
    grade = Grade(record.row, text_key(record.original), record.gold_label, record.original_label)
    if grade.label is not None:
        is_known = grade.gold in (None, *classes)
        return grade if is_known else grade._replace(problem="unknown_label", detail=grade.gold)
    problem = "failed" if any(record.original.values()) else "unreadable"
    return grade._replace(
        problem=problem if record.status == "error" else "skipped", detail=record.reason or ""
    )
