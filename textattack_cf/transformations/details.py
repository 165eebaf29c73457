"""Edits that change, add or drop one detail of a sentence, whatever that does to its label."""

from __future__ import annotations

import re
from collections.abc import Iterator

from textattack.shared import AttackedText

from textattack_cf.goal_functions import Contrast
from textattack_cf.models.proposers.masked_lm import MaskedLM
from textattack_cf.text import english
from textattack_cf.text.edited_text import fields_of
from textattack_cf.text.edits import Edit
from textattack_cf.text.identity_terms import touches_a_group
from textattack_cf.text.opposite_phrases import is_in_a_phrase
from textattack_cf.text.stopwords import ENGLISH_STOPWORDS
from textattack_cf.text.typography import deleted, inserted, neighbours
from textattack_cf.text.words import Word
from textattack_cf.transformations.base import Proposal, WholeWordSwap, WordTransformation, swap
from textattack_cf.transformations.slots import Slot, slots_at, slots_between

VERDICT = 2.2
"""In the reader's log-odds, how far a word must lean by itself to give a verdict."""
_PROMISE, _FIT = -1.5, 0.2
_LEAST_FIT = -6.5
_PLACES = 8
_CLOSING_PHRASES = (" in the ", " for a ", " with a ", " after ", " at the ")
_OPENERS = frozenset({"preposition", "conjunction", "question"})
_stop = re.compile(r" ?(?:[.,;:!?]|\Z)")


def is_content(word: str) -> bool:
    return len(word) > 2 and word.isalpha() and word.lower() not in ENGLISH_STOPWORDS


def noun_gaps(words: list[Word], fields: dict[str, str]) -> list[Word]:
    """The words that start a noun phrase after its determiner, where an adjective can go."""
    return [
        word
        for word in words
        if "determiner" in english.forms(neighbours(word, fields[word.field])[0])
        and english.usual_forms(word.text) & english.NOUNS
    ]


def gap_before(word: Word) -> Word:
    return word._replace(end=word.start, text="")


def gives_a_verdict(goal: Contrast, text: AttackedText) -> bool:
    """Whether the label is praise or blame. A new detail then sways models, but no person."""
    if len(text.column_labels) > 1:
        return False
    praise, blame = goal.support(["excellent", "terrible"])
    return min(praise, blame) < -VERDICT and max(praise, blame) > VERDICT


def _likely(slot: Slot, tags: frozenset[str], count: int) -> list[tuple[str, float]]:
    """The content words that fit best and have one of `tags`, with their promise."""
    return [
        (new, _PROMISE + _FIT * fit)
        for new, fit in slot.best(6 * count).items()
        if fit > _LEAST_FIT and is_content(new) and english.usual_forms(new) & tags
    ][:count]


class DetailSwap(WholeWordSwap):
    """Swaps a content word for `count` others of its form that a masked LM expects there."""

    def __init__(self, goal: Contrast, masked_lm: MaskedLM, count: int = 4) -> None:
        self.goal, self.masked_lm, self.count = goal, masked_lm, count

    def propose(self, text: AttackedText, words: list[Word]) -> Iterator[Proposal]:
        fields = fields_of(text)
        words = [word for word in words if is_content(word.text)]
        if is_verdict := gives_a_verdict(self.goal, text):
            words = [word for word in words if not is_in_a_phrase(word.start, fields[word.field])]
            words = [word for word in words if not touches_a_group(word, fields[word.field])]
            supports = self.goal.support([word.text.lower() for word in words])
            words = [w for w, support in zip(words, supports, strict=True) if support > VERDICT]
        words = words[-_PLACES:]
        for word, slot in zip(words, slots_at(self.masked_lm, fields, words), strict=True):
            line, tags = fields[word.field], english.usual_forms(word.text) or english.NOUNS
            for new, promise in _likely(slot, tags, self.count):
                turns = not is_verdict or self.goal.support([new])[0] < -VERDICT
                if turns and new.lower() not in line.lower():
                    yield english.with_article_mended(swap(word, new), line), promise


class DetailInsertion(WordTransformation):
    """Adds an adjective to a noun, or a short phrase to the end of a text."""

    def __init__(self, goal: Contrast, masked_lm: MaskedLM, count: int = 2) -> None:
        self.goal, self.masked_lm, self.count = goal, masked_lm, count

    def propose(self, text: AttackedText, words: list[Word]) -> Iterator[Proposal]:
        if gives_a_verdict(self.goal, text):
            return
        fields, model = fields_of(text), self.masked_lm
        nouns = noun_gaps(words[-2 * _PLACES :], fields)
        slots = slots_at(model, fields, list(map(gap_before, nouns)))
        for word, slot in zip(nouns, slots, strict=True):
            line = fields[word.field]
            for new, promise in _likely(slot, frozenset({"JJ"}), self.count):
                yield english.with_article_mended(inserted(new, word, line), line), promise
        for word in (word for word in words if not fields[word.field][word.end :].strip(" .!?")):
            line = fields[word.field]
            gaps = [(line[: word.end] + start, line[word.end :]) for start in _CLOSING_PHRASES]
            for start, slot in zip(_CLOSING_PHRASES, slots_between(model, gaps), strict=True):
                for new, promise in _likely(slot, frozenset({"NN"}), 1):
                    if new not in line.lower() and start not in line:
                        yield Edit(word.field, word.end, word.end, start + new), promise


class DetailDeletion(WordTransformation):
    """Drops a modifier, or a phrase that opens with a preposition or conjunction."""

    def __init__(self, goal: Contrast) -> None:
        self.goal = goal

    def propose(self, text: AttackedText, words: list[Word]) -> Iterator[Proposal]:
        fields, is_verdict = fields_of(text), gives_a_verdict(self.goal, text)
        words = [w for w in words if not (is_verdict and touches_a_group(w, fields[w.field]))]
        for edit in self._deletions(fields, words):
            dropped = fields[edit.field][edit.start : edit.end].strip().lower()
            if not is_verdict or self.goal.support([dropped])[0] > VERDICT / 2:
                yield edit, _PROMISE

    def _deletions(self, fields: dict[str, str], words: list[Word]) -> Iterator[Edit]:
        for at, word in enumerate(words):
            line, own = fields[word.field], english.usual_forms(word.text)
            previous, following = neighbours(word, line)
            after = english.forms(following)
            modifies = ("JJ" in own and after & english.NOUNS) or (own == {"RB"} and following)
            is_needed = "be" in english.forms(previous) or english.usual_forms(previous) == {"RB"}
            if modifies and "VBG" not in own and not is_needed:
                yield english.with_article_mended(deleted(word, line), line)
            if (own & _OPENERS or word.text in ("while", "near")) and is_content(previous):
                stop = _stop.search(line, word.end)
                assert stop is not None
                ends = [
                    other.start - 1
                    for other in words[at + 2 :]
                    if other.field == word.field
                    and other.start < stop.start()
                    and english.forms(other.text) & (_OPENERS | {"be"})
                ]
                for end in dict.fromkeys([*ends[:1], stop.start()]):
                    if "be" not in english.forms(line[word.end : end].rpartition(" ")[2]):
                        yield Edit(word.field, word.start - 1, end, "")
