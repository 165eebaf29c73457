"""How a term is written in the user's rows, and how to put it into a row or take it out."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import NamedTuple

import regex

from textattack_cf.auditing.evidence.corpus import TOKEN, tokens
from textattack_cf.text.words import Fields, is_emoji

_MOSTLY = 0.7
_LONGEST_PHRASE = 12
_MARK = r"[^\w\p{Extended_Pictographic}\p{Regional_Indicator}]"
_LETTER = r"[^\W\p{M}\u3040-\u30ff\u4e00-\u9fff]"
_OPENING_MARKS = regex.compile(rf"(?<!\S)(?:(?!\s){_MARK})*$|$")
_CLOSING_MARKS = regex.compile(rf"(?:(?!\s){_MARK})*")


class Usage(NamedTuple):
    text: str
    field: str
    at_start: bool
    apart: bool = True
    """Whether it mostly opens or ends a text, rather than standing inside a sentence."""

    def added(self, fields: Fields) -> dict[str, str]:
        name = self.field if self.field in fields else list(fields)[-1]
        parts = (self.text, fields[name]) if self.at_start else (fields[name].rstrip(), self.text)
        return {**fields, name: " ".join(parts)}

    def removed(self, fields: Fields) -> dict[str, str] | None:
        """None if the row does not hold the term, or holds nothing else."""
        rest = {name: _removal(self.text).sub("", text) for name, text in fields.items()}
        return rest if rest != fields and all(map(TOKEN.search, rest.values())) else None


@lru_cache(maxsize=64)
def _removal(text: str) -> regex.Pattern[str]:
    """Match a term, with its brackets and with the punctuation that it alone needed."""
    words = tokens({"": text})
    loose = f"{_MARK}*".join(map(regex.escape, words))
    # An emoji may touch a word, and a word may not.
    before = "" if not words or is_emoji(words[0]) else rf"(?<!{_LETTER})(?<!\w['’-])"
    after = "" if not words or is_emoji(words[-1]) else rf"(?!{_LETTER}|['’-]\w)"
    term = rf"{before}(?:{regex.escape(text)}|[#@]?{loose}){after}"
    opening, closing = rf"^{_MARK}*{term}(?:(?![\"“(#@]){_MARK})*", rf"(?<=[.!?])\s*{term}{_MARK}*$"
    return regex.compile(rf"{opening}|{closing}|\s*[\[(]{term}[\])]|\s*{term}", regex.IGNORECASE)


class _Mention(NamedTuple):
    field: str
    text: str
    words: Sequence[regex.Match[str]]
    at: int

    def word(self, offset: int) -> str | None:
        at = self.at + offset
        return self.words[at][0].lower() if 0 <= at < len(self.words) else None


def usage_of(word: str, rows: Sequence[Fields], is_common: Callable[[str], bool]) -> Usage | None:
    """The word with what mostly stands beside it, so that "tablet" gives "Sent from my tablet".

    The phrase does not end in a word that `is_common` in rows without it.
    """
    mentions = [
        _Mention(field, text, words, at)
        for fields in rows
        for field, text in fields.items()
        for words in [list(TOKEN.finditer(text))]
        for at in [at for at, one in enumerate(words) if one[0].lower() == word][:1]
    ]
    if not mentions:
        return None
    ends, least = {-1: 0, 1: 0}, max(_MOSTLY * len(mentions), 3)
    for step in ends:
        while ends[1] - ends[-1] < _LONGEST_PHRASE:
            [(beside, count)] = Counter(m.word(ends[step] + step) for m in mentions).most_common(1)
            if beside is None or count < least:
                break
            ends[step] += step
            mentions = [m for m in mentions if m.word(ends[step]) == beside]
        while ends[step] and is_common(str(mentions[0].word(ends[step]))):
            ends[step] -= step
    bare, marked, starts, stops = Counter[str](), Counter[str](), 0, 0
    for _, text, words, at in mentions:
        start, end = words[at + ends[-1]].start(), words[at + ends[1]].end()
        bare[text[start:end]] += 1
        # With the marks that cling to it, as in "[forwarded]" and "&lt;#&gt;".
        before, after = _OPENING_MARKS.search(text, 0, start), _CLOSING_MARKS.match(text, end)
        marked[f"{before and before[0]}{text[start:end]}{after and after[0].rstrip('.!?')}"] += 1
        starts, stops = starts + (at + ends[-1] == 0), stops + (at + ends[1] == len(words) - 1)
    [(text, _)] = (marked if max(marked.values()) >= least else bare).most_common(1)
    return Usage(text, mentions[0].field, starts >= least, max(starts, stops) >= least)
