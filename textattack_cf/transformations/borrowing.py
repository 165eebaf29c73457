"""Phrases taken from texts that people wrote: a pair's other half, or a reader's examples."""

from __future__ import annotations

import itertools
import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from textattack.shared import AttackedText

from textattack_cf.goal_functions import Contrast
from textattack_cf.models.readers.examples import ExampleReader
from textattack_cf.text import english
from textattack_cf.text.edited_text import fields_of
from textattack_cf.text.edits import Edit
from textattack_cf.text.stopwords import ENGLISH_STOPWORDS
from textattack_cf.text.words import Fields, Word, whole_words
from textattack_cf.transformations.base import Proposal, WordTransformation

_LONGEST_PHRASE, _LONGEST_DONOR = 5, 60
_DONORS, _DONORS_A_LABEL = 60, 10
# How well a seam holds: the same word beside it, the same two, or the same kind of word inside it.
_SAME_WORD, _SAME_TWO, _SAME_KIND = 1.0, 1.4, 0.5
_STRUCTURAL = frozenset({"be", "modal", "helper", "pronoun", "question", "negation"})
_PROMISE, _WORD_COST = -3.2, 0.15


class PhraseBorrowing(WordTransformation):
    """Replaces a phrase with one that stands between like words in another text."""

    def __init__(self, goal: Contrast) -> None:
        self.goal = goal

    def propose(self, text: AttackedText, words: list[Word]) -> Iterator[Proposal]:
        fields = fields_of(text)
        for field in dict.fromkeys(word.field for word in words):
            line, allowed = fields[field], set(words)
            own = whole_words({field: line})
            seams: dict[Edit, list[float]] = defaultdict(list)
            for donor in self._donors(fields, field):
                for replaced, phrase, seam in _splices(own, line, donor):
                    if allowed.issuperset(replaced):
                        edit = Edit(field, replaced[0].start, replaced[-1].end, phrase)
                        seams[edit].append(
                            seam - _WORD_COST * max(len(replaced), len(phrase.split()))
                        )
            for edit, found in seams.items():
                # A phrase that several examples share is typical of their label.
                promise = min(_PROMISE + max(found) + math.log(len(found)) / 3, -0.1)
                yield english.with_article_mended(edit, line), promise

    def _donors(self, fields: Fields, field: str) -> Iterator[str]:
        reader = self.goal.reader
        if len(fields) > 1:
            yield from (line for name, line in fields.items() if name != field)
        elif isinstance(reader, ExampleReader):
            taken: Counter[str] = Counter()
            for example, label in reader.nearest_examples(fields):
                if taken[label] < _DONORS_A_LABEL and self.goal.is_wanted(label):
                    taken[label] += 1
                    yield from example.values()
                    if taken.total() == _DONORS:
                        return


def _splices(
    own: Sequence[Word], line: str, donor: str
) -> Iterator[tuple[Sequence[Word], str, float]]:
    """Words of the text, the donor's phrase for them, and how well its two seams hold."""
    other = whole_words({"": donor})[:_LONGEST_DONOR]
    ours, theirs = ([word.text.lower() for word in words] for words in (own, other))
    lefts, rights = _seams(ours, theirs, -1), _seams(ours, theirs, 1)
    for (first, start), left in lefts.items():
        lengths = itertools.product(range(_LONGEST_PHRASE), repeat=2)
        for last, end in ((first + a, start + b) for a, b in lengths):
            if (last, end) not in rights:
                continue
            old, new = ours[first : last + 1], theirs[start : end + 1]
            # A word at both edges would only repeat a shorter splice, unless it is all of one side.
            shares_an_edge = old[0] == new[0] or old[-1] == new[-1]
            if (shares_an_edge and (len(old) > 1 or len(new) == 1)) or _frame(old) != _frame(new):
                continue
            added = set(new) - set(old) - ENGLISH_STOPWORDS
            phrase = donor[other[start].start : other[end].end]
            within = phrase + line[own[first].start : own[last].end]
            if added and added.isdisjoint(ours) and not set(within) & set(".,;:!?\n"):
                if first == 0 and line[:1].isupper():
                    phrase = phrase[0].upper() + phrase[1:]
                elif (
                    start == 0
                    and new[0].partition("'")[0] != "i"
                    and not other[0].text[1:2].isupper()
                ):
                    phrase = phrase[0].lower() + phrase[1:]
                yield own[first : last + 1], phrase, left + rights[last, end]


def _seams(ours: Sequence[str], theirs: Sequence[str], side: int) -> dict[tuple[int, int], float]:
    """For two words that could each be a phrase's edge on one side, how alike those edges are."""

    def beside(words: Sequence[str], at: int, steps: int) -> str:
        return words[at + steps * side] if 0 <= at + steps * side < len(words) else ""

    found = {}
    for (i, old), (j, new) in itertools.product(enumerate(ours), enumerate(theirs)):
        inside, next_to = _SAME_KIND * _alike(old, new), (beside(ours, i, 1), beside(theirs, j, 1))
        if next_to[0] == next_to[1]:
            twice = next_to[0] and beside(ours, i, 2) == beside(theirs, j, 2)
            found[i, j] = inside + (
                _SAME_TWO if twice else _SAME_WORD if next_to[0] else _SAME_KIND
            )
        elif inside and (_alike(*next_to) or all(map(_ends_a_phrase, next_to))):
            found[i, j] = inside
    return found


def _alike(one: str, other: str) -> bool:
    return one == other or bool(english.usual_forms(one) & english.usual_forms(other))


def _ends_a_phrase(word: str) -> bool:
    return not word or bool(english.forms(word) & {"preposition", "conjunction"})


def _frame(words: Sequence[str]) -> list[str]:
    """The words that a clause hangs on. A phrase that brings or takes one breaks its sentence."""
    return [kind for word in words for kind in sorted(english.forms(word) & _STRUCTURAL)]
