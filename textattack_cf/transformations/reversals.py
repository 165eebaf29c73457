"""Edits that make a phrase say the opposite.

In a lone text they ask the goal's reader which way each phrase leans. A promise above zero marks an
edit that turns its phrase from the old label to the new, and is safe to make untried.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from textattack.shared import AttackedText
from torch import Tensor

from textattack_cf.goal_functions import Contrast
from textattack_cf.models.proposers.masked_lm import MaskedLM
from textattack_cf.text import english, negation
from textattack_cf.text.edited_text import fields_of
from textattack_cf.text.edits import Edit
from textattack_cf.text.opposite_phrases import opposite_phrases
from textattack_cf.text.opposites import opposites, words_with_opposites
from textattack_cf.text.ratings import mirrored_ratings
from textattack_cf.text.typography import neighbours
from textattack_cf.text.words import Word, match_case
from textattack_cf.transformations.base import Proposal, WholeWordSwap, WordTransformation, swap
from textattack_cf.transformations.details import fits_at, is_name

# In the reader's log-odds: a phrase leans from the first, and gives a verdict from the second.
_LEANS, _VERDICT = 1.0, 2.2
# In the masked LM's log-probabilities. An opposite that fits this much worse than the word breaks
# an idiom ("best friend", "pretty much"), unless it fits well in itself.
_IDIOM, _FITS_WELL, _UNFIT, _UNLISTED = -4.5, -6.0, -12.0, -9.0
_OFFERED, _STAND_INS_READ = 2, 14
# A set phrase goes before a negation in it, and that before a word in its reach.
_PHRASE, _NEGATION, _WORD = 3.0, 2.0, 1.0
_TRIED = -1.0
_excess = re.compile(r"\b(?:(?:far|way|much|a bit|a little) )?too $", re.IGNORECASE)


def _is_lone(text: AttackedText) -> bool:
    """Half of a pair has no label of its own."""
    return len(text.column_labels) == 1


def _is_negated(start: int, line: str) -> bool:
    return any(first < start < last for first, last in negation.negations(line))


class OppositeSwap(WholeWordSwap):
    """Swaps a word for the opposite that fits its place best.

    An adjective or adverb with no listed opposite gets a listed word that leans the other way.
    """

    def __init__(self, goal: Contrast, masked_lm: MaskedLM) -> None:
        self.goal, self.masked_lm = goal, masked_lm
        listed = words_with_opposites()
        adverbs = {word for word in masked_lm.vocabulary.words if word[-2:] == "ly"}
        self._stand_ins = {
            "JJ": [word for word in sorted(listed) if _describes(word) == "JJ"],
            "RB": sorted(filter(opposites, adverbs)),
        }

    def propose(self, text: AttackedText, words: list[Word]) -> Iterator[Proposal]:
        fields, lone = fields_of(text), _is_lone(text)
        words = [word for word in words if not is_name(word, fields[word.field])]
        supports = self._carriers(words, fields) if lone else {}
        words = list(supports) if lone else [word for word in words if opposites(word.text)]
        for word, fits in zip(words, fits_at(self.masked_lm, fields, words), strict=True):
            own = self._fit(fits, word.text)
            found = self._turning(word, supports[word], fits) if lone else opposites(word.text)
            for new in sorted(found, key=lambda new: -self._fit(fits, new))[:_OFFERED]:
                fit = self._fit(fits, new)
                reads_well = fit > _FITS_WELL or fit > max(own + _IDIOM, _UNFIT)
                safe = lone and reads_well and supports[word] > _VERDICT
                promise = (_WORD if safe else _TRIED if reads_well else 3 * _TRIED) + fit / 20
                yield _swapped(word, new, fields[word.field]), promise

    def _carriers(self, words: Sequence[Word], fields: dict[str, str]) -> dict[Word, float]:
        """The words that lean to the old label, and could be reversed."""
        words = [
            word
            for word in words
            if (opposites(word.text) or _describes(word.text))
            and not _is_negated(word.start, fields[word.field])
        ]
        supports = zip(words, self.goal.support([w.text.lower() for w in words]), strict=True)
        return {w: s for w, s in supports if s > (_LEANS if opposites(w.text) else _VERDICT)}

    def _turning(self, word: Word, support: float, fits: Tensor) -> Iterator[str]:
        """The best-fitting replacements that lean the other way about as far."""
        listed, count = opposites(word.text), 0
        pool = listed or self._stand_ins[_describes(word.text) or "JJ"]
        needed = min(support / 2, _VERDICT) if listed else _VERDICT
        for new in sorted(pool, key=lambda new: -self._fit(fits, new))[:_STAND_INS_READ]:
            if count < _OFFERED and self.goal.support([new])[0] < -needed:
                count += 1
                yield new

    def _fit(self, fits: Tensor, word: str) -> float:
        index = self.masked_lm.vocabulary.index.get(word.lower())
        return _UNLISTED if index is None else float(fits[index])


def _describes(word: str) -> str | None:
    """The tag of an adjective or adverb."""
    own, word = english.usual_forms(word), word.lower()
    if word.endswith("ly") and own <= {"RB"}:
        return "RB"
    if "JJ" in own and not own & {"VB", "VBD", "NN"}:
        return "JJ"
    return (
        "JJ" if not own and re.search("(?:ous|ive|ful|less|ble|ic|ish|ing|ed|y)$", word) else None
    )


def _swapped(word: Word, new: str, line: str) -> Edit:
    edit = swap(word, new)
    if excess := _excess.search(line, max(word.start - 16, 0), word.start):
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
                        promise = _PHRASE if old - new > _VERDICT else _TRIED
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
