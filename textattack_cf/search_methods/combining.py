"""Ways to put several edits together, once each has been tried alone on the same text."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterable, Iterator, Sequence
from random import Random

from textattack.shared import AttackedText

from textattack_cf.search_methods.space import EditSpace, Result
from textattack_cf.text.edited_text import fields_of
from textattack_cf.text.edits import Edit, apply, diff


class Siblings:
    """`steps` are edited versions of `parent`, with the best first."""

    def __init__(self, space: EditSpace, parent: Result, steps: Sequence[Result]) -> None:
        self._space, self._before = space, fields_of(parent.attacked_text)
        self._texts = [step.attacked_text for step in steps]
        self._edits = [diff(self._before, fields_of(text)) for text in self._texts]

    def pairs(self) -> Iterator[AttackedText]:
        """The first edit with each of the others that puts in another word."""
        words = [{edit.text.strip().lower() for edit in edits} - {""} for edits in self._edits]
        for other in range(1, len(words)):
            if not words[0] & words[other]:
                yield from self._grown((0, other))

    def chains(self) -> Iterator[AttackedText]:
        """The best two edits, the best three, and so on."""
        return self._grown(range(len(self._texts)))

    def draws(self) -> Iterator[AttackedText]:
        """Random sets of edits, for when no score says which of them help.

        Each is as large as the constraints allow, since pruning will find what a flip needs. The
        greater an edit's priority, the likelier it is drawn.
        """
        random = Random(len(self._texts))
        priorities = [text.attack_attrs.get("priority", 0.0) for text in self._texts]
        for _ in self._texts:
            luck = [priority - math.log(random.expovariate(1)) for priority in priorities]
            yield from list(self._grown(sorted(range(len(luck)), key=lambda at: -luck[at])))[-1:]

    def _grown(self, order: Iterable[int]) -> Iterator[AttackedText]:
        """Adds an edit at a time, as the constraints expect, until one of them objects."""
        edits: list[Edit] = []
        text = None
        for at in order:
            if any(itertools.starmap(_touch, itertools.product(self._edits[at], edits))):
                continue
            edits += self._edits[at]
            if text is None:
                text = self._texts[at]
                continue
            source = self._texts[at].attack_attrs["last_transformation"]
            if not (allowed := self._space.constrain(text, [(apply(self._before, edits), source)])):
                return
            yield (text := allowed[0])


def _touch(one: Edit, other: Edit) -> bool:
    """Edits side by side were each chosen to suit the word that the other takes away."""
    return one.field == other.field and one.start <= other.end + 1 and other.start <= one.end + 1
