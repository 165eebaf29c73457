"""Ways to rank a text's candidate edits before a beam search combines them."""

from __future__ import annotations

import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from textattack_cf.goal_functions.importance import gradient_at
from textattack_cf.models.odds import log_odds
from textattack_cf.models.proposers.word_table import word_embeddings
from textattack_cf.search_methods import shapley
from textattack_cf.search_methods.combining import Move
from textattack_cf.search_methods.shapley_rounds import Place, ShapleyRounds
from textattack_cf.search_methods.space import EditSpace, Result, flips
from textattack_cf.text.edited_text import edited
from textattack_cf.text.edits import Edit
from textattack_cf.text.words import Word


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
        drawn = shapley.sample_coalitions(_by_place(moves), self.coalitions, _rng(space, self.seed))
        drawn = [_without_collisions(coalition, moves) for coalition in drawn]

        def gains(coalitions: list[shapley.Coalition]) -> list[float]:
            results = _probe(space, moves, coalitions, space.queries_left / 2)
            return [result.score - space.initial.score for result in results]

        return shapley.shapley_values(drawn, len(moves), gains)


@dataclass
class AdaptiveShapleyScorer:
    """A move's Shapley value in log-odds, from up to `rounds` small samples of coalitions.

    Coalitions start at half of the places, and are halved after each round in which one flips.
    They take at most half of the budget.
    """

    rounds: int = 5
    round_size: int = 15
    seed: int = 0

    def __call__(
        self, space: EditSpace, moves: Sequence[Move], saliency: Mapping[Word, float]
    ) -> np.ndarray:
        places, rng = _places(space, moves), _rng(space, self.seed)
        estimate, size = ShapleyRounds(places), max(1, len(places) // 2)
        reserved, start = space.queries_left // 2, log_odds(space.initial.score)
        for _ in range(self.rounds):
            drawn = estimate.draw(self.round_size, size, rng)
            drawn = [_without_collisions(coalition, moves) for coalition in drawn]
            spare = space.queries_left - reserved if reserved < np.inf else np.inf
            results = _probe(space, moves, drawn, spare)
            if not results:
                break
            gains = log_odds([result.score for result in results]) - start
            estimate.learn(dict(zip(drawn, gains, strict=False)))
            if any(map(flips, results)) and not (size := size // 2):
                break
        return estimate.values


def _places(space: EditSpace, moves: Sequence[Move]) -> list[Place]:
    """With gradients, a move is expected to gain its first-order gain."""
    goal = space.goal
    gradient = gradient_at(goal, space.original)
    places = []
    for numbers in _by_place(moves):
        hints, vectors = np.zeros(len(numbers)), np.zeros((len(numbers), 1))
        word = Word(*moves[numbers[0]].edits[0])
        if gradient and gradient.tokens.of(word):
            texts = [moves[number].edits[0].text for number in numbers]
            embeddings = word_embeddings(goal.model.white_box(), texts)
            hints, vectors = (
                gradient.swap_gains([word], embeddings)[0].numpy(),
                embeddings.cpu().numpy(),
            )
        places.append(Place(numbers, hints, vectors))
    return places


def _by_place(moves: Sequence[Move]) -> list[list[int]]:
    places: dict[tuple[str, int], list[int]] = {}
    for number, move in enumerate(moves):
        places.setdefault(move.edits[0][:2], []).append(number)
    return list(places.values())


def _rng(space: EditSpace, seed: int) -> np.random.Generator:
    """Seeded by the text, so that a row's result does not depend on the rows before it."""
    return np.random.default_rng([seed, zlib.crc32(space.original.text.encode())])


def _probe(
    space: EditSpace, moves: Sequence[Move], coalitions: Sequence[shapley.Coalition], most: float
) -> list[Result]:
    affordable = coalitions[: int(min(len(coalitions), max(most, 0)))]
    edits = ((edit for number in members for edit in moves[number].edits) for members in affordable)
    return space.probe([edited(space.original, each) for each in edits])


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
    """The saliency of the words that a move changes, shared out by the moves' own priority.

    A word's n-th most promising move gets 1/n of it. Otherwise the most salient word's moves
    would fill the whole beam.
    """

    def __call__(
        self, space: EditSpace, moves: Sequence[Move], saliency: Mapping[Word, float]
    ) -> np.ndarray:
        scores = np.zeros(len(moves))
        seen: dict[tuple[str, int], int] = {}
        for number in sorted(range(len(moves)), key=lambda number: -moves[number].priority):
            move = moves[number]
            rank = seen[move.edits[0][:2]] = seen.get(move.edits[0][:2], 0) + 1
            touched = (value for word, value in saliency.items() if move.collides([Edit(*word)]))
            scores[number] = sum(touched) / rank
        return scores
