"""Constraints that limit how much an edit may change, and what it may add."""

from __future__ import annotations

from textattack.constraints import Constraint
from textattack.shared import AttackedText

from textattack_cf.text.edited_text import fields_of
from textattack_cf.text.english.identity_terms import groups_named
from textattack_cf.text.words import fits_cap


class MaxEditRate(Constraint):
    """Limits the number of words that are replaced, added or removed, counted as edit distance.

    TextAttack's `MaxWordsPerturbed` compares by position, so to it one word put in front changes
    every word, and words added at the end change none.

    Args:
        rate: The largest share of the original's words that may be edited. The count is rounded up.

    Example:
        >>> cap = MaxEditRate(0.2)  # Two edits in a text of ten words.
        >>> attack = CounterfactualAttack(LabelFlip(model), [cap], MaskedLMSwap(), FluentSearch())
    """

    def __init__(self, rate: float = 0.3) -> None:
        super().__init__(compare_against_original=True)
        self.rate = rate

    def _check_constraint(self, transformed: AttackedText, reference: AttackedText) -> bool:
        return fits_cap(fields_of(reference), fields_of(transformed), self.rate)

    def extra_repr_keys(self) -> list[str]:
        """Return the settings that TextAttack prints."""
        return ["rate"]


class NoNewGroup(Constraint):
    """Rejects a text that names a group of people that the original does not. English only."""

    def __init__(self) -> None:
        super().__init__(compare_against_original=True)

    def _check_constraint(self, transformed: AttackedText, reference: AttackedText) -> bool:
        return groups_named(transformed.text) <= groups_named(reference.text)
