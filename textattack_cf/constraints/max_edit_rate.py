"""The cap on how much of a text may change."""

from __future__ import annotations

from textattack.constraints import Constraint
from textattack.shared import AttackedText

from textattack_cf.text.edited_text import fields_of
from textattack_cf.text.words import fits_cap


class MaxEditRate(Constraint):
    """Allows ceil(rate × the original's words) word edits, counted as edit distance.

    TextAttack's `MaxWordsPerturbed` compares by position, so to it one word put in front changes
    every word, and words added at the end change none.
    """

    def __init__(self, rate: float = 0.3) -> None:
        super().__init__(compare_against_original=True)
        self.rate = rate

    def _check_constraint(self, transformed: AttackedText, reference: AttackedText) -> bool:
        return fits_cap(fields_of(reference), fields_of(transformed), self.rate)

    def extra_repr_keys(self) -> list[str]:
        return ["rate"]
