"""A text's sentences, by its punctuation, line ends and markup."""

from __future__ import annotations

from itertools import pairwise
from typing import NamedTuple

import regex

_gap = regex.compile(
    r"\s*(?:(?:<br\s*/?>|</?p>|\n)\s*)+"
    r"|(?<=[.!?][\"'”’)]?)(?<!\b(?:\p{L}|[MD]r|Mrs|St|vs)\.)\s+"
    r"|(?<=\p{Ll}[.!?])(?=\p{Lu}[\p{Ll} ])"  # a missing space
    r"|(?<=[。！？])",
)
LONGEST_PASSAGE = 300
"""Characters up to which a text is edited whole."""


class Passage(NamedTuple):
    field: str
    start: int
    end: int
    text: str


def sentences(text: str, field: str = "") -> list[Passage]:
    """Without the spaces and markup between them. Each holds a letter or a digit."""
    start, end = len(text) - len(text.lstrip()), len(text.rstrip())
    gaps = [(0, start), *(gap.span() for gap in _gap.finditer(text, start, end)), (end, end)]
    spans = ((start, end) for (_, start), (end, _) in pairwise(gaps))
    found = (Passage(field, start, end, text[start:end]) for start, end in spans)
    return [sentence for sentence in found if any(map(str.isalnum, sentence.text))]


def passages(text: str, field: str = "") -> list[Passage]:
    """What is edited in one go: a short text, or each sentence of a long one."""
    if len(text) > LONGEST_PASSAGE:
        return sentences(text, field)
    start = len(text) - len(text.lstrip())
    return [Passage(field, start, start + len(text.strip()), text.strip())]
