"""Labelled texts, with the words and repeated phrases that each holds."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from textattack_cf.text.stopwords import ENGLISH_STOPWORDS
from textattack_cf.text.words import Fields, whole_words

Term = tuple[str, ...]
"""A word or a phrase, in lower case."""

_MOST_WORDS = 300_000
_LONGEST_PHRASE = 10
_NEARLY_ALWAYS = 0.8


class Usage(NamedTuple):
    """How a term is usually written, and where."""

    text: str
    field: str
    at_start: bool


class Corpus:
    """It keeps the first rows only, so that its size is bounded."""

    def __init__(self, rows: Iterable[tuple[Fields, int]]) -> None:
        self.rows: list[Fields] = []
        self.labels: list[int] = []
        self._words: list[Term] = []
        size = 0
        for fields, label in rows:
            self.rows.append(fields)
            self.labels.append(label)
            self._words.append(term_of(fields))
            if (size := size + len(self._words[-1])) > _MOST_WORDS:
                break
        self.holders: dict[Term, list[int]] = {}
        """The rows that hold each word, and each phrase that is in two rows or more."""
        for length in range(1, _LONGEST_PHRASE + 1):
            self._count(length)
        self.fragments = {
            part
            for phrase, holders in self.holders.items()
            for part in (phrase[1:], phrase[:-1])
            if part and len(holders) >= _NEARLY_ALWAYS * len(self.holders[part])
        }
        """Terms that are nearly always part of one longer phrase, as `iphone` may be."""

    def _count(self, length: int) -> None:
        repeated = {term for term, rows in self.holders.items() if len(rows) > 1}
        found = defaultdict(list)
        for row, words in enumerate(self._words):
            for term in {words[at : at + length] for at in range(len(words) - length + 1)}:
                if length == 1 or (term[1:] in repeated and term[:-1] in repeated):
                    found[term].append(row)
        self.holders |= {t: found[t] for t in sorted(found) if length == 1 or len(found[t]) > 1}

    def is_whole(self, term: Term) -> bool:
        """Whether it stands on its own. Function words alone never do."""
        return term not in self.fragments and not ENGLISH_STOPWORDS.issuperset(term)

    def at_one_end(self, term: Term) -> int:
        """How many rows start with it, or how many end with it, whichever is more."""
        rows = [self._words[row] for row in self.holders.get(term, [])]
        starts = sum(words[: len(term)] == term for words in rows)
        return max(starts, sum(words[-len(term) :] == term for words in rows))

    def is_set_phrase(self, term: Term) -> bool:
        """Whether one of its words is seldom seen outside it."""
        most = len(self.holders[term]) / _NEARLY_ALWAYS
        return any(len(self.holders[word,]) <= most for word in set(term) - ENGLISH_STOPWORDS)

    def usage(self, term: Term) -> Usage:
        found = []
        for fields in (self.rows[row] for row in self.holders.get(term, [])[:20]):
            words = whole_words(fields)
            lowered = tuple(word.text.lower() for word in words)
            at = next(at for at in range(len(words)) if lowered[at : at + len(term)] == term)
            first, last = words[at], words[at + len(term) - 1]
            if first.field == last.field:
                text = fields[first.field][first.start : last.end]
                found.append(Usage(text, first.field, first.start < 3))
        unseen = Usage(" ".join(term), list(self.rows[0])[-1], False)
        return Counter(found or [unseen]).most_common(1)[0][0]


def term_of(fields: Fields) -> Term:
    return tuple(word.text.lower() for word in whole_words(fields))
