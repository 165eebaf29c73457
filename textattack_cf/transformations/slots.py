"""A place in a text, as a masked LM sees it: which words fit, and of which part of speech."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property, lru_cache

import lemminflect
from torch import Tensor

from textattack_cf.models.proposers.masked_lm import MaskedLM
from textattack_cf.models.vocabulary import Vocabulary
from textattack_cf.text import english
from textattack_cf.text.words import Fields, Word

_VOTERS, _ROUNDS = 30, 4
# Tags that nearly always have one spelling.
_MERGED = {"VBP": "VB", "VBN": "VBD"}
# The fit of a word that the masked LM has only in pieces.
_UNLISTED = -10.0


class Slot:
    def __init__(self, vocabulary: Vocabulary, fits: Tensor, old: str) -> None:
        self._vocabulary, self._fits, self._old = vocabulary, fits, old

    def fit(self, word: str) -> float:
        """Its log-probability here."""
        index = self._vocabulary.index.get(word.lower())
        return _UNLISTED if index is None else float(self._fits[index])

    def best(self, count: int) -> dict[str, float]:
        return self._vocabulary.best_scores(self._fits, self._old, count)

    def by_fit(self, words: Iterable[str]) -> list[str]:
        return sorted(words, key=lambda word: -self.fit(word))

    def share(self, tag: str) -> float:
        """Of the words that fit best, how many have this tag here. It stands in for a tagger."""
        return self._shares.get(_MERGED.get(tag, tag), 0.0)

    @cached_property
    def _shares(self) -> dict[str, float]:
        """A word with several tags splits its vote as the others have voted."""
        votes = [(1.4**fit, tags) for w, fit in self.best(_VOTERS).items() if (tags := _tags(w))]
        total = sum(weight for weight, _ in votes)
        shares: dict[str, float] = defaultdict(lambda: 1.0)
        for _ in range(_ROUNDS):
            earlier, shares = shares, defaultdict(float)
            for weight, tags in votes:
                for tag in tags:
                    shares[tag] += weight / total * earlier[tag] / sum(earlier[t] for t in tags)
        return shares


@lru_cache(maxsize=2**15)
def _tags(word: str) -> frozenset[str]:
    tags = {_MERGED.get(tag, tag) for tag in english.usual_forms(word)}
    is_mere_participle = tags & {"VBG", "VBD"} and "ADJ" not in lemminflect.getAllLemmas(word)
    return frozenset(tags - {"JJ"} if is_mere_participle else tags)


def slots_at(masked_lm: MaskedLM, fields: Fields, words: Sequence[Word]) -> list[Slot]:
    """A word with no text is the gap before the next."""
    gaps = [
        (fields[w.field][: w.start], " " * (not w.text) + fields[w.field][w.end :]) for w in words
    ]
    return slots_between(masked_lm, gaps, [word.text for word in words])


def slots_between(
    masked_lm: MaskedLM, gaps: Sequence[tuple[str, str]], olds: Sequence[str] = ()
) -> list[Slot]:
    fits = masked_lm.fill([(before, closed(after)) for before, after in gaps]) if gaps else ()
    olds = olds or [""] * len(gaps)
    return [Slot(masked_lm.vocabulary, *pair) for pair in zip(fits, olds, strict=True)]


def closed(rest: str) -> str:
    """Or else the masked LM would spend the last place on a full stop."""
    return f"{rest}." if rest.rstrip()[-1:].isalnum() or not rest.strip() else rest


def is_name(word: Word, line: str) -> bool:
    """Whether it has a capital that the start of a sentence does not explain."""
    if word.text.isupper() and not line.isupper():  # One word is stressed. More are a title.
        around = line[max(word.start - 3, 0) : word.start] + line[word.end : word.end + 3]
        return re.search("[A-Z]{2}", around) is not None
    opens = line[: word.start].rstrip(" (")[-1:] in ("", *".!?:>\n-")
    in_a_title = opens and re.match(r" [A-Z][a-z]", line[word.end :]) is not None
    return word.text.istitle() and (not opens or in_a_title)
