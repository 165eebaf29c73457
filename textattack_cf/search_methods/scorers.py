"""Scorers rank a text's candidate edits, before `ScoredBeamSearch` combines the best.

A *coalition* is a set of edits that are made together and scored as one text.
"""

from __future__ import annotations

import zlib
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from more_itertools import map_reduce

from textattack_cf.goal_functions.importance import gradient_at
from textattack_cf.models.odds import log_odds
from textattack_cf.models.proposers.word_table import word_embeddings
from textattack_cf.search_methods import shapley
from textattack_cf.search_methods.combining import Move
from textattack_cf.search_methods.shapley import BayesianShapley, Coalition, Place
from textattack_cf.search_methods.space import EditSpace, Result, is_flip
from textattack_cf.text.edited_text import edited
from textattack_cf.text.edits import Edit
from textattack_cf.text.words import Word

Saliency = Mapping[Word, float]
Scorer = Callable[[EditSpace, Sequence[Move], Saliency], np.ndarray]
"""Returns a value for each move. The search tries those with the highest first."""


@dataclass
class ShapleyScorer:
    """Ranks edits by their Shapley values, estimated as in CLOSS (Pope & Fern 2021).

    It scores random sets of edits, or coalitions. An edit's value is the mean score of those with
    it, less the mean of those without. This takes at most half of the queries that are left.

    Args:
        coalitions: How many coalitions to sample. Each edits half of the places.
        seed: The seed of the sample.

    Example:
        >>> search = ScoredBeamSearch(ShapleyScorer(coalitions=100))
    """

    coalitions: int = 300
    seed: int = 0

    def __call__(self, space: EditSpace, moves: Sequence[Move], saliency: Saliency) -> np.ndarray:
        """Return each move's Shapley value, as a probability."""
        drawn = shapley.sample_coalitions(_by_place(moves), self.coalitions, _rng(space, self.seed))
        drawn = [_without_collisions(coalition, moves) for coalition in drawn]

        def gains(coalitions: list[Coalition]) -> list[float]:
            results = _score(space, moves, coalitions, space.queries_left / 2)
            return [result.score - space.initial.score for result in results]

        return shapley.shapley_values(drawn, len(moves), gains)


@dataclass
class AdaptiveShapleyScorer:
    """Ranks edits by their Shapley values, from fewer queries than `ShapleyScorer` takes.

    It scores small rounds of coalitions (sets of edits), and draws each round from the edits that
    may still prove the best. Coalitions start at half of the places, and are halved after each
    round in which one flips. This takes at most half of the queries that are left.

    Args:
        rounds: The most rounds.
        round_size: How many coalitions a round scores.
        seed: The seed of the draws.

    Example:
        >>> search = AdaptiveBeamSearch(AdaptiveShapleyScorer(rounds=3))
    """

    rounds: int = 5
    round_size: int = 15
    seed: int = 0

    def __call__(self, space: EditSpace, moves: Sequence[Move], saliency: Saliency) -> np.ndarray:
        """Return each move's Shapley value, in proportion to log-odds."""
        places, rng = _places(space, moves), _rng(space, self.seed)
        estimate, size = BayesianShapley(places), max(1, len(places) // 2)
        reserved, start = space.queries_left // 2, log_odds(space.initial.score)
        for _ in range(self.rounds):
            drawn = estimate.draw(self.round_size, size, rng)
            drawn = [_without_collisions(coalition, moves) for coalition in drawn]
            spare = space.queries_left - reserved if reserved < np.inf else np.inf
            results = _score(space, moves, drawn, spare)
            if not results:
                break
            gains = log_odds([result.score for result in results]) - start
            estimate.update(dict(zip(drawn, gains, strict=False)))
            if any(map(is_flip, results)):
                size //= 2
            if size == 0:
                break
        return estimate.values


@dataclass
class SaliencyScorer:
    """Ranks edits by the saliency of the words that they change. It makes no queries.

    The n-th most promising edit of a word gets 1/n of the word's saliency. Otherwise the edits of
    the most salient word would fill the whole beam.

    Example:
        >>> search = ScoredBeamSearch(SaliencyScorer())
    """

    def __call__(self, space: EditSpace, moves: Sequence[Move], saliency: Saliency) -> np.ndarray:
        """Return each move's share of the saliency."""
        scores = np.zeros(len(moves))
        seen: Counter[tuple[str, int]] = Counter()
        for index, move in sorted(enumerate(moves), key=lambda pair: -pair[1].priority):
            seen[move.place] += 1
            touched = (value for word, value in saliency.items() if move.collides([Edit(*word)]))
            scores[index] = sum(touched) / seen[move.place]
        return scores


def _by_place(moves: Sequence[Move]) -> list[list[int]]:
    """Group the moves' indices by where they start."""
    return list(map_reduce(range(len(moves)), lambda index: moves[index].place).values())


def _places(space: EditSpace, moves: Sequence[Move]) -> list[Place]:
    """Group the moves by place. Each is expected to gain what the gradient says, or else 0."""
    gradient = gradient_at(space.goal, space.original)
    places = []
    for indices in _by_place(moves):
        word = Word(*moves[indices[0]].edits[0])
        if gradient and gradient.tokens.of(word):
            new_words = [moves[index].edits[0].text for index in indices]
            embeddings = word_embeddings(space.goal.model.white_box(), new_words)
            gains = gradient.swap_gains([word], embeddings)[0]
            places.append(Place(indices, gains.numpy(), embeddings.cpu().numpy()))
        else:
            places.append(Place(indices, np.zeros(len(indices)), np.zeros((len(indices), 1))))
    return places


def _rng(space: EditSpace, seed: int) -> np.random.Generator:
    """Return a generator seeded by the text, so that a row does not depend on those before it."""
    return np.random.default_rng([seed, zlib.crc32(space.original.text.encode())])


def _score(
    space: EditSpace, moves: Sequence[Move], coalitions: Sequence[Coalition], max_queries: float
) -> list[Result]:
    """Score the first `max_queries` coalitions. The constraints do not apply to them."""
    texts = []
    for coalition in coalitions[: int(min(len(coalitions), max(max_queries, 0)))]:
        texts.append(edited(space.original, [e for index in coalition for e in moves[index].edits]))
    return space.score(texts)


def _without_collisions(coalition: Coalition, moves: Sequence[Move]) -> Coalition:
    """Drop each move that overlaps an earlier one, as moves of several words can."""
    kept: list[int] = []
    taken: list[Edit] = []
    for index in coalition:
        if not moves[index].collides(taken):
            kept.append(index)
            taken += moves[index].edits
    return tuple(kept)
