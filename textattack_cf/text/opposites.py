"""English words of opposite meaning."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cache, lru_cache

import lemminflect

from textattack_cf.text import opposite_words, verdict_words

_LISTS = {
    "ADJ": opposite_words.ADJECTIVES + verdict_words.ADJECTIVES,
    "VERB": opposite_words.VERBS + verdict_words.VERBS,
    "NOUN": opposite_words.NOUNS + verdict_words.NOUNS,
    "": opposite_words.OTHERS,
}
_BASE_TAGS = {"": "", "ADJ": "JJ", "ADV": "RB", "VERB": "VB", "NOUN": "NN"}
_ADVERB_ENDINGS = (
    ("(?<=[^aeo])y$", "ily"),
    ("(?<=[bpt])le$", "ly"),
    ("ic$", "ically"),
    ("$", "ly"),
)


def opposites(word: str) -> tuple[str, ...]:
    """In lower case and inflected like `word`, with the usual ones first."""
    return tuple(dict.fromkeys(new for new, _ in tagged_opposites(word)))


@lru_cache(maxsize=2**14)
def tagged_opposites(word: str) -> tuple[tuple[str, str], ...]:
    """Each with the Penn Treebank tag that it shares with `word`. A closed class has none."""
    word = word.lower()
    listed = [(new, tag) for kind, tag in _BASE_TAGS.items() for new in _index(kind).get(word, ())]
    # The lexicon has "less" for a degree of "little", whose opposites do not stand in for it.
    return tuple(dict.fromkeys([*listed, *(() if word in ("less", "least") else _inflected(word))]))


@cache
def words_with_opposites() -> frozenset[str]:
    """The listed ones, without their inflections."""
    return frozenset(word for kind in _LISTS for word in _index(kind))


@cache
def plain_verdicts(tag: str) -> list[str]:
    """Words of praise and of blame that fit most places for an adjective, adverb or noun."""
    lines = verdict_words.NOUNS if tag == "NN" else verdict_words.ADJECTIVES
    words = sorted({word for line in lines.splitlines() for word in line.partition(">")[2].split()})
    return list(filter(lemminflect.getAllLemmas, map(_adverb, words))) if tag == "RB" else words


def _inflected(word: str) -> Iterator[tuple[str, str]]:
    for kind, lemmas in lemminflect.getAllLemmas(word).items():
        for lemma in (lemma for lemma in lemmas if kind in _LISTS and lemma != word):
            for tag, spellings in lemminflect.getAllInflections(lemma, kind).items():
                for other in _index(kind).get(lemma, ()) if word in spellings else ():
                    found = lemminflect.getAllInflections(other, kind).get(tag, ())
                    yield from ((new, tag) for new in found[:1])


def _adverb(adjective: str) -> str:
    pattern, ending = next(rule for rule in _ADVERB_ENDINGS if re.search(rule[0], adjective))
    return re.sub(pattern, ending, adjective)


@cache
def _index(kind: str) -> dict[str, list[str]]:
    if kind == "ADV":
        return {
            _adverb(word): list(filter(lemminflect.getAllLemmas, map(_adverb, others)))
            for word, others in _index("ADJ").items()
        }
    index: dict[str, list[str]] = {}
    for line in filter(None, _LISTS[kind].splitlines()):
        left, way, right = re.split(" ([|>]) ", line)
        for side, other in [(left, right), (right, left)][: 1 + (way == "|")]:
            for word in side.split():
                index.setdefault(word, []).extend(other.split())
    return index
