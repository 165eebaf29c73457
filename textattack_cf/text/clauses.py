"""A text's sentences and clauses, by its punctuation and English conjunctions."""

from __future__ import annotations

import re
from itertools import pairwise
from typing import NamedTuple

from textattack_cf.text.edits import Edit
from textattack_cf.text.words import Word, match_case

_SENTENCE_END = (
    r"(?:\s*<[^<>]{1,20}>)+\s*|\s*\n\s*"
    r"|(?:(?<=[.!?])|(?<=[.!?][\"”)]))(?<!\b[A-Z]\.)(?<!\b[MD]r\.)(?<!\bMrs\.)(?<!\b(?:St|vs)\.)\s+"
    r"|(?<=[a-z][.!?])(?=[A-Z][a-z ])"
)
_CONTRAST = r"(?:but|yet(?<=, yet))\b"
_sentence_end = re.compile(_SENTENCE_END)
_clause_end = re.compile(
    rf"{_SENTENCE_END}|(?<=;)\s+"
    rf"|(?<!nothing)(?<!anything)(?<!anyone)(?<!everyone)(?<!\bhelp)(?<!\ball)"
    rf" (?={_CONTRAST}|although\b)"
)
_opening_contrast = re.compile(r"(?:but|yet)\b(?! (?:also|then|rather)\b)", re.IGNORECASE)


class Clause(NamedTuple):
    field: str
    start: int
    end: int
    text: str

    def holds(self, part: Word | Edit) -> bool:
        return part.field == self.field and self.start <= part.start <= self.end


def clauses(field: str, text: str) -> list[Clause]:
    return _split(field, text, _clause_end)


def _split(field: str, text: str, ends: re.Pattern[str]) -> list[Clause]:
    gaps = [(0, 0), *(match.span() for match in ends.finditer(text)), (len(text), 0)]
    spans = ((start, end) for (_, start), (end, _) in pairwise(gaps))
    found = (Clause(field, start, end, text[start:end]) for start, end in spans)
    return [clause for clause in found if any(map(str.isalnum, clause.text))]


def without(clause: Clause, text: str) -> Edit | None:
    """The clause deleted, if it is a whole sentence, or its last and opens with "but"."""
    whole = next(s for s in _split(clause.field, text, _sentence_end) if s.end >= clause.end)
    if clause == whole and text[: clause.start].strip() + text[clause.end :].strip():
        rest = text[clause.end :]
        return Edit(clause.field, clause.start, len(text) - len(rest.lstrip(" ")), "")
    if whole.start < clause.start and clause.end == whole.end and joined_by_and(clause):
        start = len(text[: clause.start].rstrip(" ,;-"))
        return Edit(clause.field, start, clause.start + len(clause.text.rstrip(" .!?")), "")
    return None


def joined_by_and(clause: Clause) -> Edit | None:
    """For a clause that opens with "but", and no longer goes against the one before it."""
    if match := _opening_contrast.match(clause.text):
        end = clause.start + match.end()
        return Edit(clause.field, clause.start, end, match_case("and", match[0]))
    return None
