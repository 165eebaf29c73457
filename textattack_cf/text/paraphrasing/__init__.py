"""Paraphrase English text by rules, and recognise which rules lie between two texts.

The rules of `plain_changes`, such as contractions, always keep the meaning. Those of `synonyms`
usually do, so a model must check their results.
"""

from __future__ import annotations

import re
from collections.abc import Iterable

import Levenshtein

from textattack_cf.text.edits import Edit, apply
from textattack_cf.text.english import is_english
from textattack_cf.text.paraphrasing import synonyms
from textattack_cf.text.paraphrasing.phrases import Change
from textattack_cf.text.paraphrasing.plain_changes import PLAIN_CHANGES
from textattack_cf.text.words import Fields

CHANGES = PLAIN_CHANGES | {
    "plural": synonyms.plurals,
    "synonym": synonyms.synonyms,
    "rewording": synonyms.rewordings,
}
"""Each kind of change, with the function that yields its instances in a row."""
_token = re.compile(r"\w+|\S")


def changes(fields: Fields, kinds: Iterable[str]) -> list[Change]:
    """Return every single change of these kinds that fits the row. Other languages get none."""
    if not is_english(" ".join(fields.values())):
        return []
    return [change for kind in kinds for change in CHANGES[kind](fields)]


def recognised(original: Fields, edited: Fields) -> tuple[list[str], Fields]:
    """Work out which of the rules turn `original` into `edited`.

    Only the texts are read, so it does not matter which transformation and search made them.

    Returns:
        The kinds of change, and the original with only the plain changes made. A difference that
        no rule accounts for is a "rewording".
    """
    possible = (
        change
        for change in changes(original, CHANGES)
        if all(edit.text in edited[edit.field] for edit in change.edits)
    )
    made: list[Change] = []
    current, remaining = original, _distance(original, edited)
    # The longest goes first, since "So," is on the way to "Just so you know,".
    for change in sorted(possible, key=lambda change: -len(change.edits[0].text.split())):
        if any(new.collides(old) for new in change.edits for old in _edits(made)):
            continue
        after = apply(original, _edits([*made, change]))
        remaining_after = _distance(after, edited)
        # Take the change only if it lies on a shortest way to the edited text.
        if _distance(current, after) + remaining_after == remaining:
            current, remaining = after, remaining_after
            made.append(change)
    kinds = {change.kind for change in made}
    if remaining:
        kinds.add("rewording")
    plain = [change for change in made if change.kind in PLAIN_CHANGES]
    return sorted(kinds), apply(original, _edits(plain))


def _edits(made: list[Change]) -> list[Edit]:
    return [edit for change in made for edit in change.edits]


def _distance(first: Fields, second: Fields) -> int:
    """Return the edit distance in words and punctuation marks."""
    return sum(
        Levenshtein.distance(_token.findall(text), _token.findall(second[field]))
        for field, text in first.items()
    )
