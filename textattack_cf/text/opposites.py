"""English words of opposite meaning."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from functools import cache, lru_cache

import lemminflect

from textattack_cf.text import opposite_words

_INFLECTED = {
    "ADJ": opposite_words.ADJECTIVES,
    "VERB": opposite_words.VERBS,
    "NOUN": opposite_words.NOUNS,
}
_ADVERB_ENDINGS = (
    ("(?<=[^aeo])y$", "ily"),
    ("(?<=[bpt])le$", "ly"),
    ("ic$", "ically"),
    ("$", "ly"),
)


@lru_cache(maxsize=2**14)
def opposites(word: str) -> tuple[str, ...]:
    """In lower case and inflected like `word`, with the usual ones first."""
    word = word.lower()
    found = [*_index(opposite_words.OTHERS).get(word, ())]
    found += [new for lines in _INFLECTED.values() for new in _index(lines).get(word, ())]
    found = found or [*_inflected(word)]
    adverbs = _index(opposite_words.ADJECTIVES, _adverb).get(word, ())
    return tuple(dict.fromkeys([*found, *filter(lemminflect.getAllLemmas, adverbs)]))


def words_with_opposites() -> set[str]:
    """The listed ones, without their inflections."""
    return {
        word for lines in (*_INFLECTED.values(), opposite_words.OTHERS) for word in _index(lines)
    }


def _inflected(word: str) -> Iterator[str]:
    for kind, lemmas in lemminflect.getAllLemmas(word).items():
        for lemma in lemmas:
            for tag, spellings in lemminflect.getAllInflections(lemma, kind).items():
                if word in spellings:
                    for other in _index(_INFLECTED.get(kind, "")).get(lemma, ()):
                        yield from lemminflect.getAllInflections(other, kind).get(tag, ())[:1]


def _adverb(adjective: str) -> str:
    pattern, ending = next(rule for rule in _ADVERB_ENDINGS if re.search(rule[0], adjective))
    return re.sub(pattern, ending, adjective)


@cache
def _index(lines: str, spelt: Callable[[str], str] = str) -> dict[str, list[str]]:
    index: dict[str, list[str]] = {}
    for line in filter(None, lines.splitlines()):
        left, right = ([spelt(word) for word in side.split()] for side in line.split("|"))
        for side, other in ((left, right), (right, left)):
            for word in side:
                index.setdefault(word, []).extend(other)
    return index
