"""How a term is written in the user's rows, and how to put it into a row or take it out."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

from textattack_cf.auditing.evidence.corpus import TOKEN, tokens
from textattack_cf.text.words import Fields

_MOSTLY = 0.7
_LONGEST_PHRASE = 12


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
        loose = r"\W*".join(map(re.escape, tokens({"": self.text})))
        edge = r"[^\W\u3040-\u30ff\u4e00-\u9fff]"
        term = rf"(?<!{edge})(?<!\w['’-])(?:{re.escape(self.text)}|{loose})(?!{edge}|['’-]\w)"
        # It takes along its brackets, and the punctuation that it alone needed.
        pattern = rf"^\W*{term}[^\w\"“(]*|(?<=[.!?])\s*{term}\W*$|\s*[\[(]{term}[\])]|\s*{term}"
        rest = {name: re.sub(pattern, "", text, flags=re.I) for name, text in fields.items()}
        return rest if rest != fields and all(map(TOKEN.search, rest.values())) else None


class _Mention(NamedTuple):
    field: str
    text: str
    words: Sequence[re.Match[str]]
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
    ends, least = {-1: 0, 1: 0}, max(_MOSTLY * len(mentions), 2)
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
        before, after = (
            re.search(r"(?<!\S)[^\w\s]*$|$", text[:start]),
            re.match(r"[^\w\s]*", text[end:]),
        )
        marked[f"{before and before[0]}{text[start:end]}{after and after[0].rstrip('.!?')}"] += 1
        starts, stops = starts + (at + ends[-1] == 0), stops + (at + ends[1] == len(words) - 1)
    [(text, _)] = (marked if max(marked.values()) >= least else bare).most_common(1)
    return Usage(text, mentions[0].field, starts >= least, max(starts, stops) >= least)
