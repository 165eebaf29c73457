"""Combining several proposed edits in one text, with the constraints checked after each."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Sequence
from random import Random
from typing import Any, NamedTuple

from textattack.shared import AttackedText

from textattack_cf.search_methods.space import EditSpace, Result
from textattack_cf.text.edited_text import fields_of, priority_of
from textattack_cf.text.edits import Edit, apply, diff
from textattack_cf.text.words import Fields


class Move(NamedTuple):
    """One candidate of a transformation, held as edits so that it can be added to other texts."""

    edits: tuple[Edit, ...]
    transformation: Any
    """The one that proposed it. TextAttack's constraints ask for that."""
    priority: float
    """How promising the transformation found it."""

    @classmethod
    def of(cls, candidate: AttackedText, edits: tuple[Edit, ...]) -> Move:
        """Return the move that makes `edits`, with the source and the priority of `candidate`."""
        source = candidate.attack_attrs.get("last_transformation")
        return cls(edits, source, priority_of(candidate) or 0.0)

    @property
    def place(self) -> tuple[str, int]:
        """The field and the offset at which the move starts."""
        return self.edits[0].field, self.edits[0].start

    def collides(self, edits: Sequence[Edit]) -> bool:
        """Test whether the move and `edits` change the same characters."""
        return any(own.collides(other) for own in self.edits for other in edits)

    def is_within(self, distance: int, edits: Sequence[Edit]) -> bool:
        """Test whether at most `distance` characters lie between the move and one of `edits`.

        Edits side by side seldom read well together: each was chosen to suit the other's old word.
        """
        return any(
            own.field == other.field
            and own.start <= other.end + distance
            and other.start <= own.end + distance
            for own in self.edits
            for other in edits
        )


class Combination(NamedTuple):
    """A text that some moves have made, and their edits."""

    text: AttackedText
    edits: tuple[Edit, ...] = ()

    def plus(self, move: Move, base: Fields, space: EditSpace) -> Combination | None:
        """Add a move, or return None if a constraint objects. All offsets refer to `base`."""
        edits = self.edits + move.edits
        allowed = space.constrain(self.text, [(apply(base, edits), move.transformation)])
        return Combination(allowed[0], edits) if allowed else None


Step = tuple[Combination, Move]
"""A combination, and a move that could be added to it."""


def children(space: EditSpace, steps: Iterable[Step]) -> Iterator[Combination]:
    """Yield the text that each step makes, unless it is a repeat or a constraint objects."""
    seen = set()
    for parent, move in steps:
        key = tuple(apply(space.fields, parent.edits + move.edits).values())
        if key not in seen and (child := parent.plus(move, space.fields, space)):
            seen.add(key)
            yield child


def evaluated(space: EditSpace, combinations: Iterable[Combination]) -> dict[Combination, Result]:
    """Score combinations, as far as the budget goes."""
    combinations = list(combinations)
    results = space.evaluate([combination.text for combination in combinations])
    return dict(zip(combinations, results, strict=False))


class EditCombiner:
    """Makes texts that hold several edits, each of which has been tried alone on the same text.

    Args:
        space: The row's search space.
        parent: The result for the text that was edited.
        singles: The results for its edits, with the best first.
    """

    def __init__(self, space: EditSpace, parent: Result, singles: Sequence[Result]) -> None:
        self._space, self._base = space, fields_of(parent.attacked_text)
        self._texts = [single.attacked_text for single in singles]
        self._moves = [Move.of(text, diff(self._base, fields_of(text))) for text in self._texts]

    def pairs(self) -> Iterator[AttackedText]:
        """Yield the best edit together with each other one that puts in another word."""
        words = [{edit.text.strip().lower() for edit in move.edits} - {""} for move in self._moves]
        for other in range(1, len(words)):
            if not words[0] & words[other]:
                yield from self._add_in_order((0, other))

    def chains(self) -> Iterator[AttackedText]:
        """Yield the best two edits together, then the best three, and so on."""
        return self._add_in_order(range(len(self._moves)))

    def random_sets(self) -> Iterator[AttackedText]:
        """Yield random sets of edits, for a model whose scores do not say which edits help.

        Each set is as large as the constraints allow, since pruning will find what a flip needs.
        """
        random = Random(len(self._moves))
        for _ in self._moves:
            # Gumbel noise samples an order in which edits of high priority tend to come first.
            noisy = [move.priority - math.log(random.expovariate(1)) for move in self._moves]
            order = sorted(range(len(noisy)), key=lambda index: -noisy[index])
            if texts := list(self._add_in_order(order)):
                yield texts[-1]

    def _add_in_order(self, order: Iterable[int]) -> Iterator[AttackedText]:
        """Yield the text after each further edit, until a constraint objects."""
        first, *others = order
        combination = Combination(self._texts[first], self._moves[first].edits)
        for move in (self._moves[index] for index in others):
            if not move.is_within(1, combination.edits):
                if not (grown := combination.plus(move, self._base, self._space)):
                    return
                combination = grown
                yield grown.text
