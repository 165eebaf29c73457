"""Ratings such as 3/10 and "four out of five", and their mirror images."""

from __future__ import annotations

import re
from collections.abc import Iterator

from textattack_cf.text.edits import Edit
from textattack_cf.text.words import match_case

_NAMES = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
_NUMBER = rf"(?:\d{{1,3}}(?:[.,]\d)?|{'|'.join(_NAMES)})"
_rating = re.compile(
    rf"(?<![\w/.,])({_NUMBER})(?: stars?)?(?: ?/ ?| out of (?:a possible )?)"
    r"(10|5|4|100|ten|five|four)\b(?!/|[.,]\d| (?:of|people|times)\b)"
    rf"|\b(?:g[ia]ve|giving|rated?|rating|vote|score|deserves)\b[a-z' :]{{0,20}} ({_NUMBER})"
    r"(?= ?(?:[.!,](?!\d)|\Z))",
    re.IGNORECASE,
)
_USUAL_SCALE = "10"


def mirrored_ratings(field: str, text: str) -> Iterator[tuple[Edit, bool]]:
    """For each rating off the middle of its scale, the opposite one, and whether it was high."""
    for match in _rating.finditer(text):
        group = 1 if match[1] else 3
        given, top = _value(match[group]), _value(match[2] or _USUAL_SCALE)
        if given <= top and not 0.45 < given / top < 0.6:
            # Most scales start at one.
            new = min(top, top + (top <= 10) - given)
            new = min(new, 0.4 * top) if 2 * given > top else max(new, 0.75 * top)
            spelt = (
                match_case(_NAMES[round(new)], match[group])
                if match[group].isalpha() and top <= 10
                else f"{round(new)}"
            )
            yield Edit(field, *match.span(group), spelt), 2 * given > top


def _value(number: str) -> float:
    return _NAMES.index(number.lower()) if number.isalpha() else float(number.replace(",", "."))
