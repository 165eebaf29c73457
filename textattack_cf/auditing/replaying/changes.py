"""A stored result beside what a new model makes of it, and the totals of a replay."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, Literal, get_args

from textattack_cf.auditing.rates import Confusion, Rate
from textattack_cf.auditing.search.cases import Case, confidence
from textattack_cf.auditing.search.figures import Shortlist
from textattack_cf.auditing.showing.table import table_row
from textattack_cf.records import Explanation

RowOutcome = Literal[
    "label_changed", "still_flips", "no_longer_flips", "same_label", "skipped", "error"
]


@dataclass(frozen=True)
class Replayed:
    stored: Case
    original: dict[str, float] | None = None
    """The new model's probabilities for the original text."""
    counterfactual: dict[str, float] | None = None
    error: str | None = None

    @property
    def label(self) -> str | None:
        return _likeliest(self.original, self.stored.result.original_label)

    @property
    def counterfactual_label(self) -> str | None:
        return _likeliest(self.counterfactual, self.stored.result.counterfactual_label)

    @property
    def outcome(self) -> RowOutcome:
        if self.original is None:
            return "error" if self.error else "skipped"
        if self.label != self.stored.result.original_label:
            return "label_changed"
        if self.counterfactual is None:
            return "same_label"
        return "still_flips" if self.counterfactual_label != self.label else "no_longer_flips"

    @property
    def tags(self) -> list[str]:
        """The outcome, and what it means for the gold label and for the judge's label."""
        stored, tags = self.stored, [str(self.outcome)]
        if self.outcome == "label_changed" and stored.graded:
            if self.label == stored.result.gold_label:
                tags.append("now_right")
            elif not stored.misclassified:
                tags.append("now_wrong")
        if self.outcome == "still_flips" and stored.judge_label not in (
            None,
            self.counterfactual_label,
        ):
            tags.append("disputed")
        return tags

    def to_dict(self) -> dict[str, Any]:
        """The row's record in replay.jsonl."""
        result = self.stored.result
        return {
            "format_version": 1,
            "row": result.row,
            "outcome": self.outcome,
            "error": self.error,
            "stored_original_label": result.original_label,
            "stored_counterfactual_label": result.counterfactual_label if result.flipped else None,
            "original_label": self.label,
            "counterfactual_label": self.counterfactual_label,
            "original_probabilities": self.original,
            "counterfactual_probabilities": self.counterfactual,
        }

    def as_result(self) -> Explanation:
        """The stored texts, with the new model's answers."""
        return replace(
            self.stored.result,
            original_label=self.label,
            original_probabilities=self.original,
            counterfactual_label=self.counterfactual_label,
            counterfactual_probabilities=self.counterfactual,
        )

    def table_row(self) -> dict[str, Any]:
        result = self.stored.result
        labels = [result.original_label, result.counterfactual_label if result.flipped else None]
        was = f"Stored run: {' → '.join(filter(None, labels))}" if labels[0] else result.reason
        edits = self.stored.shown(result.edits)
        return table_row(self.as_result(), edits, self.tags, [self.error or was])


def _likeliest(probabilities: dict[str, float] | None, stored: str | None) -> str | None:
    """A tie goes to the stored label, so that an unchanged model shows no change."""
    if probabilities is None:
        return None
    return max(probabilities, key=lambda label: (probabilities[label], label == stored))


def _surest(row: Replayed) -> float:
    return -(confidence(row.label, row.original) or 0)


class Changes:
    """What a replay found."""

    def __init__(self, rows: Iterable[Replayed], within_edits: int | None) -> None:
        self.tags = Counter[str](dict.fromkeys(get_args(RowOutcome), 0))
        self.confusion = Confusion()
        self.broken, self.fixed = Shortlist(_surest), Shortlist(_surest)
        self.changed = Shortlist(_surest)
        """Those that became neither wrong nor right."""
        self.mended = Shortlist[Replayed](lambda row: row.stored.word_edits)
        self._counts = Counter[str]()
        for row in rows:
            stored, outcome = row.stored, row.outcome
            graded = stored.graded and row.original is not None
            small = stored.word_edits <= (within_edits or stored.word_edits)
            self.tags.update(row.tags)
            self._counts.update(
                rows=1,
                replayed=row.original is not None,
                graded=graded,
                right=graded and row.label == stored.result.gold_label,
                was_right=graded and not stored.misclassified,
                judged=outcome == "still_flips" and stored.judge_label is not None,
                small_flips=outcome == "still_flips" and small,
            )
            if stored.result.gold_label and row.label:
                self.confusion[stored.result.gold_label, row.label] += 1
            if outcome == "label_changed":
                lists = {"now_wrong": self.broken, "now_right": self.fixed}
                lists.get(row.tags[-1], self.changed).offer(row)
            elif outcome == "no_longer_flips":
                self.mended.offer(row)

    @property
    def rows(self) -> int:
        return self._counts["rows"]

    def rates(self, *, gated: bool = False) -> dict[str, Rate]:
        """With `gated`, the flip rate leaves out flips larger than `within_edits`."""
        tags, counts = self.tags, self._counts
        flips = counts["small_flips"] if gated else tags["still_flips"]
        return {
            "changed_rate": Rate(tags["label_changed"], counts["replayed"]),
            "flip_rate": Rate(flips, tags["still_flips"] + tags["no_longer_flips"]),
            "accuracy": Rate(counts["right"], counts["graded"]),
            "stored_accuracy": Rate(counts["was_right"], counts["graded"]),
            "disputed_rate": Rate(tags["disputed"], counts["judged"]),
            "error_rate": Rate(tags["error"], self.rows),
        }

    def to_dict(self) -> dict[str, Any]:
        return {
            "rows": self.rows,
            "outcomes": {outcome: self.tags[outcome] for outcome in get_args(RowOutcome)},
            "now_right": self.tags["now_right"],
            "now_wrong": self.tags["now_wrong"],
            **{name: rate.to_dict() for name, rate in self.rates().items()},
        }
