"""An edit does not bring people into a text."""

from __future__ import annotations

from textattack.constraints import Constraint
from textattack.shared import AttackedText

from textattack_cf.text.english.identity_terms import groups_named


class NoNewGroup(Constraint):
    """Rejects a text that names a group of people that the original does not. English only."""

    def __init__(self) -> None:
        super().__init__(compare_against_original=True)

    def _check_constraint(self, transformed: AttackedText, reference: AttackedText) -> bool:
        return groups_named(transformed.text) <= groups_named(reference.text)
