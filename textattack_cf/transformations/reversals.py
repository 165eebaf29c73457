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
from textattack_cf.text.clauses import Clause, clauses
from textattack_cf.text.edited_text import fields_of
from textattack_cf.text.edits import Edit, diff
from textattack_cf.text.identity_terms import touches_a_group
from textattack_cf.text.modifiers import raised_degrees, without_conjunct, without_modifier
from textattack_cf.text.opposite_phrases import is_in_a_phrase, opposite_phrases
from textattack_cf.text.opposites import opposites, tagged_opposites
from textattack_cf.text.ratings import mirrored_ratings
from textattack_cf.text.typography import neighbours
from textattack_cf.text.words import Word, match_case
from textattack_cf.transformations.base import Proposal, WholeWordSwap, WordTransformation, swap
from textattack_cf.transformations.details import VERDICT, gives_a_verdict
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
# From this share of nouns in its slot, an adjective is one too: "a historical epic".
_NOUN = 0.8
_OFFERED, _ORDER, _LETTER = 2, 0.4, 0.3
# A set phrase goes before a negation in it, and that before a word in its reach.
_PHRASE, _NEGATION, _WORD, _DROP = 3.0, 2.0, 1.0, 0.1
_TRIED = -1.0
_SHORT = 40  # words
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


def _is_fixed(word: Word, line: str) -> bool:
    return is_name(word, line) or _is_phrasal(word, line)


def _speaks_for_itself(word: Word, line: str) -> bool:
    """Whether its own leaning is the text's: no negation turns it, and it is not about people."""
    return not (_is_negated(word.start, line) or touches_a_group(word, line))


class OppositeSwap(WholeWordSwap):
    """Swaps a word for the opposites that suit its place best.

    One that gives a verdict and has no listed opposite gets any word that leans the other way.
    """

    def __init__(self, goal: Contrast, masked_lm: MaskedLM) -> None:
        self.goal, self.masked_lm = goal, masked_lm

    def propose(self, text: AttackedText, words: list[Word]) -> Iterator[Proposal]:
        fields, lone = fields_of(text), _is_lone(text)
        words = [word for word in words if not _is_fixed(word, fields[word.field])]
        supports = self._carriers(words, fields) if lone else {}
        # A word such as "well" or "same" leans only in its place. Few texts can afford to try all.
        tries_all = not lone or text.num_words <= _SHORT
        words = [w for w in words if w in supports or (tries_all and self._may_try(w, text))]
        for word, slot in zip(words, slots_at(self.masked_lm, fields, words), strict=True):
            found: Iterable[str] = _suited_opposites(word, slot)
            if carries := word in supports:
                found = self._turning(word, fields[word.field], slot, found, supports[word])
            for rank, new in enumerate(islice(found, _OFFERED)):
                fit = slot.fit(new)
                is_idiom = slot.fit(word.text) > _EXPECTED and fit < _FITS_WELL
                # A word that leans only a little has other senses, and may be in one of them.
                # And a verb's opposite may want another object.
                is_plain = carries and supports[word] > _PLAINLY and not _is_verb(slot)
                is_doubtful = not is_plain and fit < _least_fit(word, slot)
                if fit > _UNFIT and not is_idiom and (carries or not lone or not is_doubtful):
                    promise = (
                        (_WORD if carries and not is_doubtful else _TRIED) + fit / 50 - rank / 5
                    )
                    yield _swapped(word, new, fields[word.field]), promise

    def _may_try(self, word: Word, text: AttackedText) -> bool:
        if not opposites(word.text):
            return False
        return not _is_lone(text) or (
            _speaks_for_itself(word, text.text)
            and "preposition" not in english.forms(word.text)
            and self.goal.support([word.text.lower()])[0] > -_LEANS
        )

    def _carriers(self, words: Sequence[Word], fields: dict[str, str]) -> dict[Word, float]:
        """The words that lean to the old label, and could be reversed."""
        words = [
            word
            for word in words
            if (opposites(word.text) or may_describe(word.text))
            and _speaks_for_itself(word, fields[word.field])
        ]
        supports = zip(words, self.goal.support([w.text.lower() for w in words]), strict=True)
        return {w: s for w, s in supports if s > (_LEANS if opposites(w.text) else VERDICT)}

    def _turning(
        self, word: Word, line: str, slot: Slot, listed: Iterable[str], support: float
    ) -> Iterator[str]:
        """The replacements that lean far enough the other way."""
        needed = min(support - _TURN, -_LEANS)
        yield from (new for new in listed if self.goal.support([new])[0] < needed)
        if support > VERDICT and (tag := plain_tag(word, slot, line)) in ("JJ", "RB"):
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
    is_a_noun = "NN" in english.forms(word.text) and slot.share("NN") > _NOUN
    # It has no other part of speech, whatever a fragment's end suggests.
    if len(own) == 1 and not is_a_noun:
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
    """Reverses a set phrase ("falls flat"), a degree ("less fun") or a rating (3/10)."""

    def __init__(self, goal: Contrast) -> None:
        self.goal = goal

    def propose(self, text: AttackedText, words: list[Word]) -> Iterator[Proposal]:
        starts = {word[:2] for word in words}
        for field, line in fields_of(text).items():
            # Each edit, with the old and new words by which the reader tells its direction.
            found = [
                (edit, [line[edit.start : edit.end].lower(), edit.text.lower()])
                for edit in (*opposite_phrases(field, line), *raised_degrees(field, line))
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


class VerdictDrop(WordTransformation):
    """Drops a word of the old verdict that its sentence can do without. It serves where no
    opposite fits, and would else leave "rich and boring"."""

    def __init__(self, goal: Contrast) -> None:
        self.goal = goal

    def propose(self, text: AttackedText, words: list[Word]) -> Iterator[Proposal]:
        fields = fields_of(text)
        for word in words if _is_lone(text) else ():
            line = fields[word.field]
            if _is_fixed(word, line) or not _speaks_for_itself(word, line):
                continue
            if (edit := without_modifier(word, line)) and self._support(word.text) > _PLAINLY:
                yield edit, _DROP
            for other, edit in without_conjunct(word, line):
                if self._support(word.text) > _LEANS and self._support(other) > VERDICT:
                    yield edit, _DROP

    def _support(self, word: str) -> float:
        return self.goal.support([word.lower()])[0]


class NegationToggle(WordTransformation):
    """Takes a negation out, or puts one in. The second is a last resort, as people seldom do it."""

    def __init__(self, goal: Contrast) -> None:
        self.goal = goal

    def propose(self, text: AttackedText, words: list[Word]) -> Iterator[Proposal]:
        fields, turned = fields_of(text), self._edited_clauses(text)
        for word in words:
            line = fields[word.field]
            if edit := negation.affirmed(word, line):
                safe = _is_lone(text) and self._turns(word, edit, line)
                yield english.with_article_mended(edit, line), _NEGATION if safe else _TRIED
            elif (edit := negation.negated(word, line)) and not any(c.holds(edit) for c in turned):
                denied = line[word.start : negation.reach(line, word.end)]
                if not gives_a_verdict(self.goal, text) or self.goal.support([denied])[0] > _LEANS:
                    yield edit, 2.5 * _TRIED

    def _edited_clauses(self, text: AttackedText) -> list[Clause]:
        """To negate one of these too would turn it back."""
        fields = fields_of(text)
        made = diff(fields, fields_of(self.goal.initial_attacked_text))
        every = (clause for field, line in fields.items() for clause in clauses(field, line))
        return [clause for clause in every if any(map(clause.holds, made))]

    def _turns(self, word: Word, edit: Edit, line: str) -> bool:
        previous = neighbours(word, line)[0]
        old = f"{previous} {line[edit.start : edit.end]}".strip()
        if self.goal.support([old])[0] < _LEANS:
            return False
        return self.goal.support([f"{previous} {edit.text}".strip()])[0] < -_LEANS
