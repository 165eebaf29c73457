"""Addresses, mentions and tags stay whole."""

from __future__ import annotations

import regex
from textattack.constraints import Constraint
from textattack.shared import AttackedText

from textattack_cf.text.edited_text import fields_of
from textattack_cf.text.edits import diff
from textattack_cf.text.words import Fields, units

_piece = regex.compile(r"\w+|\S")


class WholeUnits(Constraint):
    """An address, mention or tag may go, or give way to plain words, but is never edited inside.

    Our word edits keep to this by themselves. Rewrites and TextAttack's transformations do not.
    """

    def __init__(self) -> None:
        super().__init__(compare_against_original=True)

    def _check_constraint(self, transformed: AttackedText, reference: AttackedText) -> bool:
        return keeps_units_whole(fields_of(reference), fields_of(transformed))


def keeps_units_whole(original: Fields, edited: Fields) -> bool:
    """Whether no piece of a unit is left where the unit is gone."""
    found = units(original)
    if not found or [unit.text for unit in found] == [unit.text for unit in units(edited)]:
        return True
    edits = diff(original, edited)
    for field, start, end, text in found:
        near = [e for e in edits if e.field == field and e.start <= end and start <= e.end]
        if any(edit.start < end and start < edit.end for edit in near):
            left = _piece.findall(" ".join(edit.text for edit in near).lower())
            if set(left) & set(_piece.findall(text.lower())):
                return False
    return True
