"""Counts that keep their denominators."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

NO_ANSWER = "(no answer)"
"""Stands for the prediction of a row that has none."""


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


class GatedRate(NamedTuple):
    """The rate of something unwanted, and how many further rows could not be tested for it."""

    rate: Rate
    untested: int = 0


class Confusion(Counter[tuple[str, str]]):
    """Rows by (gold label, prediction)."""

    def recall(self, label: str) -> Rate:
        return Rate(self[label, label], sum(n for (gold, _), n in self.items() if gold == label))

    def precision(self, label: str) -> Rate:
        return Rate(self[label, label], sum(n for (_, given), n in self.items() if given == label))

    @property
    def macro_f1(self) -> float | None:
        """The mean F1 of the classes that occur as a gold label or as a prediction."""
        sizes = Counter[str]()
        for (gold, given), rows in self.items():
            sizes[gold] += rows
            sizes[given] += rows
        scores = [2 * self[name, name] / size for name, size in sizes.items() if name != NO_ANSWER]
        return sum(scores) / len(scores) if scores else None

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
