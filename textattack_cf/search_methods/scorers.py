"""Ways to rank a text's candidate edits before a beam search combines them."""

from __future__ import annotations

import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np

from textattack_cf.search_methods import shapley
from textattack_cf.search_methods.space import EditSpace
from textattack_cf.text.edited_text import edited
from textattack_cf.text.edits import Edit
from textattack_cf.text.words import Word


class Move(NamedTuple):
    """One candidate of a transformation, as edits of the original."""

    edits: tuple[Edit, ...]
    transformation: Any
    promise: float

    def collides(self, edits: Sequence[Edit]) -> bool:
        return any(own.collides(other) for own in self.edits for other in edits)


class Scorer(Protocol):
    def __call__(
        self, space: EditSpace, moves: Sequence[Move], saliency: Mapping[Word, float]
    ) -> np.ndarray: ...


@dataclass
class ShapleyScorer:
    """A move's Shapley value, from `coalitions` samples that take at most half of the budget."""

    coalitions: int = 300
    seed: int = 0

    def __call__(
        self, space: EditSpace, moves: Sequence[Move], saliency: Mapping[Word, float]
    ) -> np.ndarray:
        places: dict[tuple[str, int], list[int]] = {}
        for number, move in enumerate(moves):
            places.setdefault(move.edits[0][:2], []).append(number)
        # Seeded by the text, so that a row's result does not depend on the rows before it.
        rng = np.random.default_rng([self.seed, zlib.crc32(space.original.text.encode())])
        drawn = shapley.sample_coalitions(list(places.values()), self.coalitions, rng)
        drawn = [_without_collisions(coalition, moves) for coalition in drawn]

        def gains(coalitions: list[shapley.Coalition]) -> list[float]:
            affordable = coalitions[: int(min(len(coalitions), space.queries_left / 2))]
            texts = [
                edited(space.original, (edit for number in members for edit in moves[number].edits))
                for members in affordable
            ]
            return [result.score - space.initial.score for result in space.probe(texts)]

        return shapley.shapley_values(drawn, len(moves), gains)


def _without_collisions(coalition: shapley.Coalition, moves: Sequence[Move]) -> shapley.Coalition:
    """Moves that start at different places can still overlap, if they span several words."""
    kept: list[int] = []
    taken: list[Edit] = []
    for number in coalition:
        if not moves[number].collides(taken):
            kept.append(number)
            taken += moves[number].edits
    return tuple(kept)


@dataclass
class SaliencyScorer:
    """The saliency of the words that a move changes, shared out by the moves' own promise.

    A word's n-th most promising move gets 1/n of it. Otherwise the most salient word's moves
    would fill the whole beam.
    """

    def __call__(
        self, space: EditSpace, moves: Sequence[Move], saliency: Mapping[Word, float]
    ) -> np.ndarray:
        scores = np.zeros(len(moves))
        seen: dict[tuple[str, int], int] = {}
        for number in sorted(range(len(moves)), key=lambda number: -moves[number].promise):
            move = moves[number]
            rank = seen[move.edits[0][:2]] = seen.get(move.edits[0][:2], 0) + 1
            touched = (value for word, value in saliency.items() if move.collides([Edit(*word)]))
            scores[number] = sum(touched) / rank
        return scores
