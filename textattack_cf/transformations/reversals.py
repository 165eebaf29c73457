"""Edits that make a phrase say the opposite.

In a lone text they ask the goal's reader which way each phrase leans. A promise above zero marks an
edit that turns its phrase from the old label to the new, and is safe to make untried.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from Levenshtein import distance
from textattack.shared import AttackedText

from textattack_cf.goal_functions import Contrast
from textattack_cf.models.proposers.masked_lm import MaskedLM
from textattack_cf.text import english, negation
from textattack_cf.text.edited_text import fields_of
from textattack_cf.text.edits import Edit
from textattack_cf.text.opposite_phrases import is_in_a_phrase, opposite_phrases
from textattack_cf.text.opposites import opposites, tagged_opposites
from textattack_cf.text.ratings import mirrored_ratings
from textattack_cf.text.typography import neighbours
from textattack_cf.text.words import Word, match_case
from textattack_cf.transformations.base import Proposal, WholeWordSwap, WordTransformation, swap
from textattack_cf.transformations.details import VERDICT
from textattack_cf.transformations.slots import Slot, is_name, slots_at
from textattack_cf.transformations.verdicts import may_describe, plain_tag, verdicts_for

# In the reader's log-odds: from where a phrase leans, and how far a reversal must move it.
_LEANS, _PLAINLY, _TURN = 1.0, 3.0, 3.5
# In the masked LM's log-probabilities. A word that is expected, where its opposite does not fit
# well, is part of an idiom ("best friend", "pretty much").
_EXPECTED, _FITS_WELL, _UNFIT = -1.0, -6.0, -14.0
_FIT_LOST = 2.5
# The least share of a slot's words that an opposite's tag must have, and of the best rival tag's.
_POSSIBLE, _RIVAL = 0.15, 0.5
_OFFERED, _ORDER, _LETTER = 2, 0.4, 0.3
# A set phrase goes before a negation in it, and that before a word in its reach.
_PHRASE, _NEGATION, _WORD = 3.0, 2.0, 1.0
_TRIED = -1.0
_excess = re.compile(r"\b(?:(?:far|way|much|a little bit|a bit|a little) )?too $", re.IGNORECASE)
_particle = re.compile(r"(?: (?:me|you|him|her|it|us|them))? (?:up|out|off|back|down|over|away)\b")


def _is_lone(text: AttackedText) -> bool:
    """Half of a pair has no label of its own."""
    return len(text.column_labels) == 1


def _is_negated(start: int, line: str) -> bool:
    return any(first < start < last for first, last in negation.negations(line))


def _is_phrasal(word: Word, line: str) -> bool:
    """The opposite of "grew up" is not that of "grew", nor is it "grew down"."""
    if _particle.fullmatch(f" {word.text}"):
        before = english.forms(neighbours(word, line)[0])
        return bool(before & {"VB", "VBD", "VBN", "VBG", "pronoun"})
    is_verb = english.usual_forms(word.text) & {"VB", "VBZ", "VBD", "VBG"}
    return bool(is_verb and _particle.match(line, word.end)) or is_in_a_phrase(word.start, line)


class OppositeSwap(WholeWordSwap):
    """Swaps a word for the opposites that suit its place best.

    One that gives a verdict and has no listed opposite gets any word that leans the other way.
    """

    def __init__(self, goal: Contrast, masked_lm: MaskedLM) -> None:
        self.goal, self.masked_lm = goal, masked_lm

    def propose(self, text: AttackedText, words: list[Word]) -> Iterator[Proposal]:
        fields, lone = fields_of(text), _is_lone(text)
        words = [word for word in words if not is_name(word, fields[word.field])]
        words = [word for word in words if not _is_phrasal(word, fields[word.field])]
        supports = self._carriers(words, fields) if lone else {}
        words = list(supports) if lone else [word for word in words if opposites(word.text)]
        for word, slot in zip(words, slots_at(self.masked_lm, fields, words), strict=True):
            found: Iterable[str] = _suited_opposites(word, slot)
            if lone:
                found = self._turning(word, slot, found, supports[word])
            for rank, new in enumerate(islice(found, _OFFERED)):
                fit = slot.fit(new)
                is_idiom = slot.fit(word.text) > _EXPECTED and fit < _FITS_WELL
                # A word that leans only a little has other senses, and may be in one of them.
                # And a verb's opposite may want another object.
                is_plain = lone and supports[word] > _PLAINLY and not _is_verb(slot)
                is_doubtful = not is_plain and fit < _least_fit(word, slot)
                if fit > _UNFIT and not is_idiom:
                    promise = (_WORD if lone and not is_doubtful else _TRIED) + fit / 50 - rank / 5
                    yield _swapped(word, new, fields[word.field]), promise

    def _carriers(self, words: Sequence[Word], fields: dict[str, str]) -> dict[Word, float]:
        """The words that lean to the old label, and could be reversed."""
        words = [
            word
            for word in words
            if (opposites(word.text) or may_describe(word.text))
            and not _is_negated(word.start, fields[word.field])
        ]
        supports = zip(words, self.goal.support([w.text.lower() for w in words]), strict=True)
        return {w: s for w, s in supports if s > (_LEANS if opposites(w.text) else VERDICT)}

    def _turning(
        self, word: Word, slot: Slot, listed: Iterable[str], support: float
    ) -> Iterator[str]:
        """The replacements that lean far enough the other way."""
        needed = min(support - _TURN, -_LEANS)
        yield from (new for new in listed if self.goal.support([new])[0] < needed)
        if support > VERDICT and (tag := plain_tag(word, slot)) in ("JJ", "RB"):
            yield from verdicts_for(self.goal, slot, tag)


def _is_verb(slot: Slot) -> bool:
    return sum(map(slot.share, ("VB", "VBZ", "VBD"))) > 0.5


def _least_fit(word: Word, slot: Slot) -> float:
    return min(slot.fit(word.text) - _FIT_LOST, _FITS_WELL)


def _suited_opposites(word: Word, slot: Slot) -> list[str]:
    """Those of the word's part of speech here. The list's order counts, as well as the fit."""
    tagged = tagged_opposites(word.text)
    shares = {tag: slot.share(tag) if tag else _POSSIBLE for _, tag in tagged}
    own = [slot.share(tag) for tag in english.usual_forms(word.text)]
    least = max(_POSSIBLE, _RIVAL * max([*shares.values(), *own], default=0))
    if len(own) == 1:  # It has no other part of speech, whatever a fragment's end suggests.
        least = 0
    suited = list(dict.fromkeys(new for new, tag in tagged if not tag or shares[tag] >= least))
    return sorted(
        suited,
        key=lambda new: (
            _ORDER * suited.index(new) + _LETTER * distance(word.text.lower(), new) - slot.fit(new)
        ),
    )


def _swapped(word: Word, new: str, line: str) -> Edit:
    edit = swap(word, new)
    if excess := _excess.search(line, max(word.start - 20, 0), word.start):
        edit = edit._replace(start=excess.start(), text=match_case("very ", excess[0]) + edit.text)
    return english.with_article_mended(edit, line)


class PhraseReversal(WordTransformation):
    """Reverses a set phrase ("falls flat") or a rating (3/10)."""

    def __init__(self, goal: Contrast) -> None:
        self.goal = goal

    def propose(self, text: AttackedText, words: list[Word]) -> Iterator[Proposal]:
        starts = {word[:2] for word in words}
        for field, line in fields_of(text).items():
            # Each edit, with the old and new words by which the reader tells its direction.
            found = [
                (edit, [line[edit.start : edit.end].lower(), edit.text.lower()])
                for edit in opposite_phrases(field, line)
                if not _is_negated(edit.start, line)
            ]
            for edit, was_high in mirrored_ratings(field, line):
                found.append((edit, ["excellent", "terrible"][:: 1 if was_high else -1]))
            for edit, phrases in found:
                if edit[:2] in starts:
                    old, new = self.goal.support(phrases) if _is_lone(text) else (0, 0)
                    if old >= new:
                        promise = _PHRASE if old - new > VERDICT else _TRIED
                        yield english.with_article_mended(edit, line), promise


class NegationToggle(WordTransformation):
    """Takes a negation out, or puts one in. The second is a last resort, as people seldom do it."""

    def __init__(self, goal: Contrast) -> None:
        self.goal = goal

    def propose(self, text: AttackedText, words: list[Word]) -> Iterator[Proposal]:
        fields = fields_of(text)
        for word in words:
            line = fields[word.field]
            if edit := negation.affirmed(word, line):
                safe = _is_lone(text) and self._turns(word, edit, line)
                yield english.with_article_mended(edit, line), _NEGATION if safe else _TRIED
            elif edit := negation.negated(word, line):
                yield edit, 2.5 * _TRIED

    def _turns(self, word: Word, edit: Edit, line: str) -> bool:
        previous = neighbours(word, line)[0]
        old = f"{previous} {line[edit.start : edit.end]}".strip()
        if self.goal.support([old])[0] < _LEANS:
            return False
        return self.goal.support([f"{previous} {edit.text}".strip()])[0] < -_LEANS
