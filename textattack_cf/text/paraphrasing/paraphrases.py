"""Every kind of change that is meant to keep the meaning."""

from __future__ import annotations

import re
from collections.abc import Iterable

import Levenshtein

from textattack_cf.text.edits import Edit, apply
from textattack_cf.text.language import is_english
from textattack_cf.text.paraphrasing.phrases import Change
from textattack_cf.text.paraphrasing.plain_changes import PLAIN_CHANGES
from textattack_cf.text.paraphrasing.synonyms import plurals, rewordings, synonyms
from textattack_cf.text.words import Fields

CHANGES = PLAIN_CHANGES | {"plural": plurals, "synonym": synonyms, "rewording": rewordings}
_token = re.compile(r"\w+|\S")


def changes(fields: Fields, kinds: Iterable[str]) -> list[Change]:
    if not is_english(" ".join(fields.values())):
        return []
    return [change for kind in kinds for change in CHANGES[kind](fields)]


def recognised(original: Fields, edited: Fields) -> tuple[list[str], Fields]:
    """The kinds of change between two texts, and the original with only the plain ones made.

    This reads the texts alone, so it holds whichever transformation and search made them. What no
    rule accounts for is a rewording.
    """
    possible = (
        change
        for change in changes(original, CHANGES)
        if all(edit.text in edited[edit.field] for edit in change.edits)
    )
    made: list[Change] = []
    so_far, left = original, _distance(original, edited)
    # The longest first, since "So," is on the way to "Just so you know,".
    for change in sorted(possible, key=lambda change: -len(change.edits[0].text.split())):
        if any(new.collides(old) for new in change.edits for old in _edits(made)):
            continue
        after = apply(original, _edits([*made, change]))
        if _distance(so_far, after) + (rest := _distance(after, edited)) == left:
            so_far, left = after, rest
            made.append(change)
    kinds = {change.kind for change in made} | ({"rewording"} if left else set())
    plain = [change for change in made if change.kind in PLAIN_CHANGES]
    return sorted(kinds), apply(original, _edits(plain))


def _edits(made: list[Change]) -> list[Edit]:
    return [edit for change in made for edit in change.edits]


def _distance(first: Fields, second: Fields) -> int:
    """In words and marks."""
    return sum(
        Levenshtein.distance(_token.findall(text), _token.findall(second[field]))
        for field, text in first.items()
    )
