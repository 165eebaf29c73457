"""Shapley values from a few coalitions, each round of them drawn in the light of the last.

The values are those of the additive model that best fits the coalitions' gains (as in KernelSHAP,
Lundberg & Lee 2017), under a Gaussian prior. So one coalition also tells of edits that are like its
own, and what is still uncertain says which to try next.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from textattack_cf.search_methods.shapley import Coalition

# An edit's variance: what all edits of its place share, what like words share, and its own.
_OF_PLACE, _OF_LIKENESS, _OWN = 0.7, 0.6, 0.4
# The share of a coalition's variance that comes from its edits acting on each other.
_INTERACTION = 0.15
# In standard deviations: how hopefully an edit is drawn, and how much by chance.
_UCB_WEIGHT, _NOISE_SCALE = 0.5, 0.5


class Place(NamedTuple):
    """The edits of one place, and what is expected of them before any is tried."""

    edits: list[int]
    hints: np.ndarray
    """Each edit's likely gain, in any unit that the places share."""
    vectors: np.ndarray
    """Edits whose vectors are alike are likely to gain alike."""


class ShapleyRounds:
    """`values` is the estimate so far, in no particular unit."""

    def __init__(self, places: Sequence[Place]) -> None:
        count = sum(len(place.edits) for place in places)
        self._places, self._prior, self._variances = places, np.zeros(count), np.zeros(count)
        self._covariances: dict[int, tuple[list[int], np.ndarray]] = {}
        spreads = np.array([place.hints.std() + abs(place.hints.mean()) / 4 for place in places])
        unit = spreads.mean() or 1.0
        for (edits, hints, vectors), spread in zip(places, spreads, strict=True):
            self._prior[edits] = (hints + spread) / unit / 2
            covariance = (0.2 + spread / unit) * _correlation(vectors)
            self._variances[edits] = covariance.diagonal()
            self._covariances |= {edit: (edits, covariance[i]) for i, edit in enumerate(edits)}
        self.values, self._doubts = self._prior, np.sqrt(self._variances)
        self._gains: dict[Coalition, float] = {}

    def draw(self, count: int, size: int, rng: np.random.Generator) -> list[Coalition]:
        """Coalitions of edits that may be the best, at different places. None holds one twice."""
        hopes = self.values + _UCB_WEIGHT * self._doubts
        hopes[[edit for edit, *others in self._gains if not others]] = -np.inf
        drawn: list[Coalition] = []
        while len(drawn) < count and hopes.max() > -np.inf:
            luck = hopes + _NOISE_SCALE * self._doubts * rng.standard_normal(len(hopes))
            best = np.array([edits[luck[edits].argmax()] for edits, *_ in self._places])
            best = best[hopes[best] > -np.inf]
            chosen = best[np.argsort(-luck[best])[:size]]
            hopes[chosen] = -np.inf
            drawn.append(tuple(sorted(chosen.tolist())))
        return drawn

    def learn(self, gains: dict[Coalition, float]) -> None:
        self._gains |= gains
        members, links = np.zeros((2, len(self._gains), len(self._prior)))
        for row, coalition in enumerate(self._gains):
            members[row, list(coalition)] = 1
            for edits, covariances in map(self._covariances.__getitem__, coalition):
                links[row, edits] += covariances
        between, expected = links @ members.T, members @ self._prior
        observed = np.array(list(self._gains.values()))
        # In the prior's unit, so that it does not matter how large a classifier's logits are.
        if observed.any():
            observed *= np.sqrt((between.trace() + expected @ expected) / (observed @ observed))
        noise = between.diagonal() * np.where(members.sum(1) > 1, _INTERACTION, 1e-3)
        weights = np.linalg.solve(between + np.diag(noise), links)
        self.values = self._prior + (observed - expected) @ weights
        self._doubts = np.sqrt((self._variances - (links * weights).sum(0)).clip(min=0))


def _correlation(vectors: np.ndarray) -> np.ndarray:
    centred = vectors - vectors.mean(0)
    centred /= np.linalg.norm(centred, axis=1, keepdims=True).clip(min=1e-9)
    return np.asarray(_OF_PLACE + _OF_LIKENESS * centred @ centred.T + _OWN * np.eye(len(vectors)))
