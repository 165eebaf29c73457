"""Edits that put praise or blame where a text has no word to reverse.

The reader says which words lean to the new label. Where none do, as with topics, there are none.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import islice

from textattack.shared import AttackedText

from textattack_cf.goal_functions import Contrast
from textattack_cf.models.proposers.masked_lm import MaskedLM
from textattack_cf.text import english
from textattack_cf.text.edited_text import fields_of
from textattack_cf.text.identity_terms import touches_a_group
from textattack_cf.text.opposite_phrases import is_in_a_phrase
from textattack_cf.text.opposites import plain_verdicts
from textattack_cf.text.typography import inserted, neighbours
from textattack_cf.text.words import Word
from textattack_cf.transformations.base import Proposal, WholeWordSwap, WordTransformation, swap
from textattack_cf.transformations.details import VERDICT, gap_before, is_content, noun_gaps
from textattack_cf.transformations.slots import Slot, is_name, slots_at

# The least share of a slot's words that have the tag, and the least fit for a word of that tag.
_PLAINLY, _LEAST_FIT = 0.5, {"JJ": -10.5, "RB": -9.0, "NN": -7.5}
_PROMISE, _FIT = -0.6, 0.15
_READ, _PLACES = 24, 8
_FIRM = 2.0  # in the reader's log-odds


def verdicts_for(goal: Contrast, slot: Slot, tag: str) -> Iterator[str]:
    """The words of that tag which lean to the new label, as far as they fit, the best first."""
    for word in slot.by_fit(plain_verdicts(tag))[:_READ]:
        if slot.fit(word) > _LEAST_FIT[tag] and goal.support([word])[0] < -VERDICT:
            yield word


def may_describe(word: str) -> bool:
    own = english.usual_forms(word)
    if own:
        return "JJ" in own or (own == {"RB"} and word.lower().endswith("ly"))
    return re.search("(?:ous|ive|ful|less|ble|ic|ish|ing|ed|y)$", word.lower()) is not None


def plain_tag(word: Word, slot: Slot, line: str) -> str | None:
    """Whether a word is an adjective, an adverb or a noun here, if any other could stand for it."""
    own = english.usual_forms(word.text) or {"RB" if word.text.endswith("ly") else "JJ", "NN"}
    tag = max(own & _LEAST_FIT.keys(), key=slot.share, default=None)
    is_manner = tag != "RB" or word.text.lower().endswith("ly")
    is_plain = tag and slot.share(tag) > (_PLAINLY if len(own) > 1 else _PLAINLY / 2)
    has_complement = tag == "JJ" and neighbours(word, line)[1] in ("to", "of", "for", "with", "by")
    return tag if not has_complement and is_plain and is_manner else None


def _is_firm(goal: Contrast) -> bool:
    """Whether the row gives a verdict. Another, added against that, would read as irony."""
    return goal.support([goal.initial_attacked_text.text])[0] > _FIRM


def _offered(goal: Contrast, slot: Slot, tag: str, line: str) -> Iterator[tuple[str, float]]:
    unused = (word for word in verdicts_for(goal, slot, tag) if word not in line)
    return ((word, _PROMISE + _FIT * slot.fit(word)) for word in islice(unused, 2))


class VerdictSwap(WholeWordSwap):
    """Swaps an adjective, adverb or noun of a lone text."""

    def __init__(self, goal: Contrast, masked_lm: MaskedLM) -> None:
        self.goal, self.masked_lm = goal, masked_lm

    def propose(self, text: AttackedText, words: list[Word]) -> Iterator[Proposal]:
        (_, line), *others = (fields := fields_of(text)).items()
        words = [w for w in words if not others and is_content(w.text) and not is_name(w, line)]
        words = [
            w for w in words if not (is_in_a_phrase(w.start, line) or touches_a_group(w, line))
        ]
        is_firm = bool(words) and _is_firm(self.goal)
        words = [w for w in words if self._may_give_way(w, is_firm)]
        words = sorted(words, key=lambda w: -self.goal.support([w.text.lower()])[0])[:_PLACES]
        for word, slot in zip(words, slots_at(self.masked_lm, fields, words), strict=True):
            if tag := plain_tag(word, slot, line):
                for new, promise in _offered(self.goal, slot, tag, line):
                    yield english.with_article_mended(swap(word, new), line), promise

    def _may_give_way(self, word: Word, is_firm: bool) -> bool:
        """A noun must give a verdict itself. Others say what the text is about, or are names."""
        to_describe = VERDICT / 2 if is_firm else -VERDICT / 2
        least = to_describe if may_describe(word.text) else VERDICT
        return self.goal.support([word.text.lower()])[0] > least


class VerdictInsertion(WordTransformation):
    """Adds an adjective to a noun of a lone text."""

    def __init__(self, goal: Contrast, masked_lm: MaskedLM) -> None:
        self.goal, self.masked_lm = goal, masked_lm

    def propose(self, text: AttackedText, words: list[Word]) -> Iterator[Proposal]:
        (_, line), *others = (fields := fields_of(text)).items()
        if others or _is_firm(self.goal):
            return
        nouns = [w for w in noun_gaps(words, fields) if not touches_a_group(w, line)][:_PLACES]
        slots = slots_at(self.masked_lm, fields, list(map(gap_before, nouns)))
        for word, slot in zip(nouns, slots, strict=True):
            for new, promise in _offered(self.goal, slot, "JJ", line):
                if slot.share("JJ") > _PLAINLY:
                    yield english.with_article_mended(inserted(new, word, line), line), promise
