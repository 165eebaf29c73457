"""The two things that an audit's figures, page and CSV are made from: cases and rates."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from textattack_cf.records import Alternative, Explanation
from textattack_cf.text.words import Fields, word_distance


@dataclass(frozen=True)
class Rate:
    """A share that keeps its denominator."""

    count: int
    total: int

    @property
    def share(self) -> float | None:
        return self.count / self.total if self.total else None

    @property
    def percent(self) -> str:
        """Never rounded to none or to all: one failed row in 10,000 still fails a gate."""
        if self.share is None:
            return "–"
        text = f"{self.share:.1%}"
        inexact = {"0.0%": "<0.1%", "100.0%": ">99.9%"} if 0 < self.share < 1 else {}
        return inexact.get(text, text)

    def interval(self) -> tuple[float, float]:
        """Wilson's, at 95%."""
        from scipy.stats import binomtest

        low, high = binomtest(self.count, self.total).proportion_ci(method="wilson")
        return float(low), float(high)

    def to_dict(self) -> dict[str, Any]:
        return {"count": self.count, "total": self.total, "share": self.share}

    @classmethod
    def from_dict(cls, record: dict[str, Any]) -> Rate:
        return cls(record["count"], record["total"])

    def __str__(self) -> str:
        counts = f"{self.count:,} of {self.total:,}"
        return counts if self.share is None else f"{self.percent} ({counts})"


@dataclass(frozen=True)
class Case:
    """One row's result, with what the audit went on to learn about it."""

    result: Explanation
    aimed_flip: Alternative | None = None
    """What a further search, aimed at the gold label, found."""
    verdict: str | None = None
    """The judge's label for the counterfactual."""

    @property
    def searched(self) -> bool:
        return self.result.status in ("flipped", "not_flipped")

    @property
    def graded(self) -> bool:
        """Whether the row has a prediction, and a gold label that the model knows."""
        return self.result.gold_label in (self.result.original_probabilities or ())

    @property
    def misclassified(self) -> bool:
        return self.graded and self.result.gold_label != self.result.original_label

    @property
    def disputed(self) -> bool:
        return self.verdict not in (None, self.result.counterfactual_label)

    @property
    def flips(self) -> list[Alternative]:
        """The counterfactual, then its alternatives."""
        result = self.result
        if not result.flipped:
            return []
        first = Alternative(
            result.counterfactual or {},
            result.counterfactual_label or "",
            result.counterfactual_probabilities or {},
            result.edits,
        )
        return [first, *result.alternatives]

    @property
    def correction(self) -> Alternative | None:
        """A flip of a misclassified row that reaches its gold label."""
        gold = self.result.gold_label
        reaching = (flip for flip in self.flips if flip.counterfactual_label == gold)
        return next(reaching, self.aimed_flip) if self.misclassified else None

    @property
    def word_edits(self) -> int:
        """The size of the flip, or 0 without one."""
        result = self.result
        return edit_size(result.original, result.counterfactual or {}) if result.flipped else 0


Cases = Callable[[], Iterator[Case]]
"""Starts a pass over a run. Reports read it several times so as never to hold it in memory."""


def edit_size(original: Fields, edited: Fields) -> int:
    """Word edits. A flip by punctuation alone counts as one."""
    return max(1, word_distance(original, edited))


def confidence(label: str | None, probabilities: dict[str, float] | None) -> float | None:
    return probabilities.get(label) if label and probabilities else None
