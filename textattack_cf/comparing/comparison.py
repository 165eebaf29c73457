"""Several methods' results on the same rows, with intervals and paired differences."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import NamedTuple

from textattack_cf.metrics.intervals import Estimate, estimate, paired_difference
from textattack_cf.metrics.summary import Figure, Summary
from textattack_cf.records import Explanation

_HEADLINE = {"label_flip_score", "similarity", "perplexity", "agreement", "meaning_changed"}
# All-row figures flatter a method that fails and leaves the text alone, so flips are compared too.
_DIFFERENCED = _HEADLINE | {
    "similarity_flipped",
    "perplexity_flipped",
    "paired_perplexity_ratio_flipped",
    "queries",
}


class Method(NamedTuple):
    name: str
    results: Sequence[Explanation]
    summary: Summary


class Difference(NamedTuple):
    first: str
    second: str
    measure: str
    estimate: Estimate

    @property
    def excludes_zero(self) -> bool:
        _, low, high, _ = self.estimate
        return low is not None and high is not None and (low > 0 or high < 0)


@dataclass(frozen=True)
class Comparison:
    methods: Sequence[Method]
    seed: int = 0

    @property
    def rows(self) -> int:
        return self.methods[0].summary.rows

    @cached_property
    def measures(self) -> dict[str, Figure]:
        """Every measure that any method has, with one figure of it for its title and decimals."""
        return {name: f for method in self.methods for name, f in method.summary.figures.items()}

    @property
    def headline(self) -> list[str]:
        """The paper's three measures, further perplexities, and what a judge or reader says."""
        return self._among(_HEADLINE)

    @cached_property
    def estimates(self) -> dict[str, dict[str, Estimate]]:
        """By method, then by measure."""
        absent = dict.fromkeys(self.measures, Estimate(None, None, None, 0))
        return {
            method.name: absent
            | {name: estimate(figure, self.seed) for name, figure in method.summary.figures.items()}
            for method in self.methods
        }

    @cached_property
    def differences(self) -> list[Difference]:
        return [
            Difference(
                a.name, b.name, name, paired_difference(a.summary[name], b.summary[name], self.seed)
            )
            for a, b in combinations(self.methods, 2)
            for name in self._among(_DIFFERENCED)
            if name in a.summary.figures and name in b.summary.figures
        ]

    def _among(self, kinds: set[str]) -> list[str]:
        return [name for name in self.measures if name.partition("[")[0] in kinds]
