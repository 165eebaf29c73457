"""A searched row, from which an audit's figures, table and CSV are made."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from textattack_cf.records import Alternative, Explanation
from textattack_cf.text.edits import Edit
from textattack_cf.text.english.identity_terms import is_abuse, names_a_group
from textattack_cf.text.words import Fields, word_distance

WITHHELD = "[withheld]"
UNSEARCHED = "The row is beyond --search-rows."


@dataclass(frozen=True)
class Case:
    """One row's result, with what the audit went on to learn about it."""

    result: Explanation
    aimed_flip: Alternative | None = None
    """What a further search, aimed at the gold label, found."""
    judge_label: str | None = None
    """The judge's label for the counterfactual."""

    @property
    def searched(self) -> bool:
        return self.result.status in ("flipped", "not_flipped")

    @property
    def misclassified(self) -> bool:
        """Whether the model gives another label than the gold one."""
        labels = self.result.gold_label, self.result.original_label
        return all(labels) and labels[0] != labels[1]

    @property
    def disputed(self) -> bool:
        return self.judge_label not in (None, self.result.counterfactual_label)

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
    def may_insult(self) -> bool:
        """Whether the search may have written an insult, so that a page withholds its words."""
        return any(
            is_abuse(flip.counterfactual_label) or names_a_group(flip.counterfactual)
            for flip in filter(None, [*self.flips, self.aimed_flip])
        )

    def shown(self, edits: Sequence[Edit]) -> list[Edit]:
        withheld = self.may_insult
        return [edit._replace(text=WITHHELD) if withheld and edit.text else edit for edit in edits]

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
