"""Putting several proposed edits into one text. Every search that does so uses `Combination`."""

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
    """One candidate of a transformation, as edits of the text that it was proposed for."""

    edits: tuple[Edit, ...]
    transformation: Any
    priority: float

    @classmethod
    def of(cls, candidate: AttackedText, edits: tuple[Edit, ...]) -> Move:
        """Return the move that makes `edits`, with the source and the priority of `candidate`."""
        source = candidate.attack_attrs.get("last_transformation")
        return cls(edits, source, priority_of(candidate) or 0.0)

    def collides(self, edits: Sequence[Edit]) -> bool:
        """Whether it and `edits` change the same characters."""
        return any(own.collides(other) for own in self.edits for other in edits)

    def is_within(self, distance: int, edits: Sequence[Edit]) -> bool:
        """Whether at most `distance` characters part it from one of `edits`.

        Edits side by side seldom go together: each was chosen to suit the other's old word.
        """
        return any(
            own.field == other.field
            and own.start <= other.end + distance
            and other.start <= own.end + distance
            for own in self.edits
            for other in edits
        )


class Combination(NamedTuple):
    """A text that one or more moves have made, and their edits."""

    text: AttackedText
    edits: tuple[Edit, ...] = ()

    def plus(self, move: Move, base: Fields, space: EditSpace) -> Combination | None:
        """Add a move, or return None if a constraint objects. All edits are those of `base`."""
        edits = self.edits + move.edits
        allowed = space.constrain(self.text, [(apply(base, edits), move.transformation)])
        return Combination(allowed[0], edits) if allowed else None


Step = tuple[Combination, Move]


def children(space: EditSpace, steps: Iterable[Step]) -> Iterator[Combination]:
    """Yield the different texts that `steps` make of the original, and the constraints allow."""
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


class Siblings:
    """Orders in which to combine edits that have each been tried alone on the same text.

    Args:
        space: The row's search space.
        parent: The result for the text that was edited.
        steps: The results for its edits, with the best first.
    """

    def __init__(self, space: EditSpace, parent: Result, steps: Sequence[Result]) -> None:
        self._space, self._base = space, fields_of(parent.attacked_text)
        self._texts = [step.attacked_text for step in steps]
        self._moves = [Move.of(text, diff(self._base, fields_of(text))) for text in self._texts]

    def pairs(self) -> Iterator[AttackedText]:
        """Yield the best edit together with each other one that puts in another word."""
        words = [{edit.text.strip().lower() for edit in move.edits} - {""} for move in self._moves]
        for other in range(1, len(words)):
            if not words[0] & words[other]:
                yield from self._grown((0, other))

    def chains(self) -> Iterator[AttackedText]:
        """Yield the best two edits together, then the best three, and so on."""
        return self._grown(range(len(self._moves)))

    def draws(self) -> Iterator[AttackedText]:
        """Yield random sets of edits, for a model whose scores do not say which edits help.

        Each set is as large as the constraints allow, since pruning will find what a flip needs.
        The greater an edit's priority, the likelier it is drawn.
        """
        random = Random(len(self._moves))
        for _ in self._moves:
            noisy = [move.priority - math.log(random.expovariate(1)) for move in self._moves]
            yield from list(self._grown(sorted(range(len(noisy)), key=lambda at: -noisy[at])))[-1:]

    def _grown(self, order: Iterable[int]) -> Iterator[AttackedText]:
        """Add an edit at a time, as the constraints expect, until one of them objects."""
        first, *others = order
        combination = Combination(self._texts[first], self._moves[first].edits)
        for move in (self._moves[at] for at in others):
            if not move.is_within(1, combination.edits):
                if not (grown := combination.plus(move, self._base, self._space)):
                    return
                combination = grown
                yield grown.text
