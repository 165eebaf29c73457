"""Proposals that both read well and aim at the goal's class.

Their promises share one scale, roughly a log-probability, so that a search can mix them. The
weights were set on the tuning rows that docs/benchmarks.md names.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence

from textattack.shared import AttackedText
from torch import Tensor

from textattack_cf.text import english
from textattack_cf.text.edited_text import fields_of
from textattack_cf.text.stopwords import ENGLISH_STOPWORDS
from textattack_cf.text.typography import deleted, inserted, neighbours
from textattack_cf.text.words import Fields, Word, whole_words
from textattack_cf.transformations.base import Proposal, WholeWordSwap, WordTransformation, swap
from textattack_cf.transformations.guide import Guide

# The weights of what a `Guide` knows.
_FIT, _LEANING, _GAIN, _KINSHIP = 0.6, 3.2, 1.0, 7.0
# What an edit gains or loses by its kind.
_OPPOSITE_AFFIX, _SHARED_WORD, _WRONG_FORM, _PLAIN_INSERTION, _PLAIN_DELETION = 3, 2, -4, -1, -1
# A word alone says nothing of a negation's effect. It counts as leaning like the strongest word,
# and these stand in for its gain.
_NEGATOR, _NEGATOR_FIT, _NEGATED_VERB, _NEGATOR_REMOVED = 3.6, 0.85, 0.6, -0.4
# Negations and other insertions act at a distance, so the place matters less than for a swap.
_NEARBY_RELIANCE = 0.7


class _Guided(WordTransformation):
    guide: Guide

    def prepare(self, corpus: Sequence[Fields]) -> None:
        self.guide.warm_up(corpus)


class FluentSwap(_Guided, WholeWordSwap):
    """Offers `candidates` replacements in all, for the `places` words relied on most."""

    def __init__(self, guide: Guide, places: int = 4, candidates: int = 48) -> None:
        self.guide, self.places, self.candidates = guide, places, candidates

    def propose(self, text: AttackedText, words: list[Word]) -> Iterator[Proposal]:
        fields, reliance = fields_of(text), self.guide.reliance(text, words)
        negation = _NEGATED_VERB + _strongest_pull(self.guide, text)
        for word, weight in reliance.items():
            if verb := english.toggled_verb(word.text, neighbours(word, fields[word.field])[1]):
                yield swap(word, verb), negation + _NEARBY_RELIANCE * weight
        if chosen := list(reliance)[: self.places]:
            for word, new, promise in self._replacements(text, chosen):
                edit = english.with_article_mended(swap(word, new), fields[word.field])
                yield edit, promise + reliance[word]

    def _replacements(
        self, text: AttackedText, words: list[Word]
    ) -> Iterator[tuple[Word, str, float]]:
        guide, fields, vocabulary = self.guide, fields_of(text), self.guide.vocabulary
        leanings, count = guide.leanings(text), math.ceil(self.candidates / len(words))
        scores = (
            _FIT * guide.fits([(fields[word.field], word.start, word.end) for word in words])
            + _pull(leanings)
            + _GAIN * guide.gains(text, words)
            + _KINSHIP * guide.kinship(words)
            - _character_cost(fields) * guide.distances([word.text for word in words])
        )
        for word, row in zip(words, scores, strict=True):
            row -= leanings[vocabulary.find([word.text])].sum()
            row[vocabulary.find(english.affixed(word.text))] += _OPPOSITE_AFFIX
            row[vocabulary.find(_other_words(fields, word.field))] += _SHARED_WORD
            row[vocabulary.find(neighbours(word, fields[word.field]))] = -math.inf
            found = vocabulary.best_scores(row, word.text, 3 * count)
            for new in found:
                found[new] += _WRONG_FORM * english.differ_in_form(word.text, new)
            yield from ((word, new, promise) for new, promise in _best(found, count))

    def extra_repr_keys(self) -> list[str]:
        return ["places", "candidates"]


class FluentInsertion(_Guided):
    """Offers `candidates` words in all, for `places` gaps before the words relied on most."""

    def __init__(self, guide: Guide, places: int = 4, candidates: int = 20) -> None:
        self.guide, self.places, self.candidates = guide, places, candidates

    def propose(self, text: AttackedText, words: list[Word]) -> Iterator[Proposal]:
        guide, fields, vocabulary = self.guide, fields_of(text), self.guide.vocabulary
        gaps = _gaps(guide.reliance(text, words), fields)[: self.places]
        if not gaps:
            return
        fits = guide.fits([(fields[word.field], word.start, word.start) for word, _ in gaps])
        scores = _FIT * fits + _pull(guide.leanings(text)) + _PLAIN_INSERTION
        scores[:, vocabulary.find(english.NEGATORS)] = -math.inf
        costs = _character_cost(fields) * (guide.distances([""])[0] + 1)
        count = math.ceil(self.candidates / len(gaps))
        for (word, weight), row, fit in zip(gaps, scores, fits, strict=True):
            line = fields[word.field]
            previous = neighbours(word, line)[0]
            negators = english.negators_between(previous, word.text)
            at = vocabulary.find(negators)
            row[at] = _NEGATOR_FIT * fit[at] + _NEGATOR + _strongest_pull(guide, text)
            row[vocabulary.find(_other_words(fields, word.field))] += _SHARED_WORD
            row[vocabulary.find([previous])] = -math.inf
            found = vocabulary.best_scores(row - costs, word.text, 2 * count)
            for new in found.keys() - negators:
                found[new] += _WRONG_FORM * (not english.can_stand_before(new, word.text))
            for new, promise in _best(found, count):
                edit = english.with_article_mended(inserted(new, word, line), line)
                yield edit, promise + _NEARBY_RELIANCE * weight

    def extra_repr_keys(self) -> list[str]:
        return ["places", "candidates"]


class FluentDeletion(_Guided):
    """Removes a negation, or one of the `places` words relied on most. It empties no field."""

    def __init__(self, guide: Guide, places: int = 2) -> None:
        self.guide, self.places = guide, places

    def propose(self, text: AttackedText, words: list[Word]) -> Iterator[Proposal]:
        fields, negation = fields_of(text), _NEGATOR_REMOVED + _strongest_pull(self.guide, text)
        for rank, (word, weight) in enumerate(self.guide.reliance(text, words).items()):
            line, negates = fields[word.field], word.text.lower() in english.NEGATORS
            if (negates or rank < self.places) and len(whole_words({"": line})) > 1:
                promise = negation if negates else _PLAIN_DELETION
                cost = _character_cost(fields) * (len(word.text) + 1)
                edit = english.with_article_mended(deleted(word, line), line)
                yield edit, promise + _NEARBY_RELIANCE * weight - cost

    def extra_repr_keys(self) -> list[str]:
        return ["places"]


def _other_words(fields: Fields, field: str) -> list[str]:
    """A pair's label often turns on the words that its two texts share."""
    others = whole_words({name: text for name, text in fields.items() if name != field})
    return [word.text for word in others if word.text.lower() not in ENGLISH_STOPWORDS]


def _pull(leanings: Tensor) -> Tensor:
    """Most words lean a little one way or the other, and only the strong ones flip anything."""
    return _LEANING * leanings * (1 + leanings.abs())


def _strongest_pull(guide: Guide, text: AttackedText) -> float:
    return float(_pull(guide.leanings(text).max()))


def _character_cost(fields: Fields) -> float:
    """A changed character matters more in a short text."""
    return 0.08 + 12 / max(sum(map(len, fields.values())), 10)


def _best(scores: dict[str, float], count: int) -> Iterator[tuple[str, float]]:
    """The best at one place. Later ones promise less: if the first fail, so will they."""
    for rank, new in enumerate(sorted(scores, key=lambda new: -scores[new])[:count]):
        yield new, scores[new] - 0.7 * math.log1p(rank)


def _gaps(reliance: dict[Word, float], fields: Fields) -> list[tuple[Word, float]]:
    """The words to insert before, best first. An insertion reaches a few words forward."""
    words = whole_words(fields)
    gaps = []
    for index, word in enumerate(words):
        if word in reliance:
            ahead = [later for later in words[index : index + 4] if later.field == word.field]
            reach = max(reliance.get(later, -math.inf) - n / 2 for n, later in enumerate(ahead))
            negators = english.negators_between(neighbours(word, fields[word.field])[0], word.text)
            gaps.append((word, reach + 2 * bool(negators)))
    return sorted(gaps, key=lambda gap: -gap[1])
