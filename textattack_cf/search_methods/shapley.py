"""Two estimators of the Shapley values of edits: how much each adds to the classifier's score.

Edits are numbered. A *place* is a position in the text, with the edits proposed for it. A
*coalition* is a set of edits at different places, and its *gain* is how far the score rises when
they are all made. Nothing here knows of texts or models.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

Coalition = tuple[int, ...]

# The parts of an edit's prior variance: shared with all the edits of its place, shared with edits
# that put in a similar word, and its own.
_PLACE_VARIANCE, _SIMILARITY_VARIANCE, _OWN_VARIANCE = 0.7, 0.6, 0.4
# The scale of a place's variance when nothing is expected of its edits.
_LEAST_VARIANCE = 0.2
# Observation noise, as a share of a coalition's variance. Several edits interact, and one does not.
_INTERACTION_NOISE, _SINGLE_EDIT_NOISE = 0.15, 1e-3
# In standard deviations: the bonus that an uncertain edit gets when drawn, and the random noise.
_UCB_WEIGHT, _NOISE_SCALE = 0.5, 0.5


def sample_coalitions(
    places: Sequence[Sequence[int]], count: int, rng: np.random.Generator
) -> list[Coalition]:
    """Return `count` random coalitions that each edit half of the places (Pope & Fern 2021).

    No place is drawn twice, as one edit would overwrite the other and still be credited. A place's
    edits take turns, so that all appear about equally often.
    """
    turns = [_shuffled_forever(edits, rng) for edits in places]
    size = max(1, len(places) // 2)
    return [
        tuple(sorted(next(turns[place]) for place in rng.permutation(len(places))[:size]))
        for _ in range(count)
    ]


def _shuffled_forever(edits: Sequence[int], rng: np.random.Generator) -> Iterator[int]:
    while True:
        yield from rng.permutation(edits).tolist()


def shapley_values(
    coalitions: Sequence[Coalition],
    num_edits: int,
    gains: Callable[[list[Coalition]], Sequence[float]],
) -> np.ndarray:
    """Return each edit's mean gain over the coalitions with it, less the mean over those without.

    Args:
        coalitions: The sample, which may hold repeats.
        num_edits: How many edits there are. One that was never drawn is worth 0.
        gains: Called once, with the distinct coalitions. If it returns gains for only the first
            few, the others are left out.
    """
    distinct = list(dict.fromkeys(coalitions))
    gain_of = dict(zip(distinct, gains(distinct), strict=False))
    scored = [coalition for coalition in coalitions if coalition in gain_of]
    totals, counts = np.zeros(num_edits), np.zeros(num_edits)
    for coalition in scored:
        totals[list(coalition)] += gain_of[coalition]
        counts[list(coalition)] += 1
    grand_total = sum(gain_of[coalition] for coalition in scored)
    with_it = totals / np.maximum(counts, 1)
    without_it = (grand_total - totals) / np.maximum(len(scored) - counts, 1)
    return np.where(counts > 0, with_it - without_it, 0.0)


class Place(NamedTuple):
    """The edits of one place, and what is expected of them before any is tried."""

    edits: list[int]
    expected_gains: np.ndarray
    """A guess for each edit, in any unit that the places share."""
    embeddings: np.ndarray
    """A vector for each edit. Edits with similar vectors are likely to have similar gains."""


class BayesianShapley:
    """Estimates Shapley values from few coalitions, by choosing each round of them from the last.

    The values are those of the additive model that best fits the coalitions' gains (as in
    KernelSHAP, Lundberg & Lee 2017), under a Gaussian prior in which similar edits are correlated.
    So a coalition also tells of edits that it does not hold, and the posterior's uncertainty says
    which to try next. `values` is the posterior mean, in no particular unit.
    """

    def __init__(self, places: Sequence[Place]) -> None:
        count = sum(len(place.edits) for place in places)
        self._places, self._prior, self._variances = places, np.zeros(count), np.zeros(count)
        # For each edit: the edits of its place, and its covariance with each of them.
        self._covariances: dict[int, tuple[list[int], np.ndarray]] = {}
        # A place whose expected gains are large, or differ much, gets a higher mean and variance.
        spreads = np.array([gains.std() + abs(gains.mean()) / 4 for _, gains, _ in places])
        unit = spreads.mean() or 1.0
        for (edits, expected_gains, embeddings), spread in zip(places, spreads, strict=True):
            self._prior[edits] = (expected_gains + spread) / unit / 2
            covariance = (_LEAST_VARIANCE + spread / unit) * _kernel(embeddings)
            self._variances[edits] = covariance.diagonal()
            self._covariances |= {edit: (edits, covariance[i]) for i, edit in enumerate(edits)}
        self.values, self._deviations = self._prior, np.sqrt(self._variances)
        self._gains: dict[Coalition, float] = {}

    def draw(self, count: int, size: int, rng: np.random.Generator) -> list[Coalition]:
        """Return up to `count` coalitions of `size` edits, by a noisy upper confidence bound.

        No edit is in two of them, and one that has been scored alone is in none.
        """
        bounds = self.values + _UCB_WEIGHT * self._deviations
        bounds[[coalition[0] for coalition in self._gains if len(coalition) == 1]] = -np.inf
        drawn: list[Coalition] = []
        while len(drawn) < count and bounds.max() > -np.inf:
            noisy = bounds + _NOISE_SCALE * self._deviations * rng.standard_normal(len(bounds))
            best_by_place = np.array([edits[noisy[edits].argmax()] for edits, *_ in self._places])
            available = best_by_place[bounds[best_by_place] > -np.inf]
            chosen = available[np.argsort(-noisy[available])[:size]]
            bounds[chosen] = -np.inf
            drawn.append(tuple(sorted(chosen.tolist())))
        return drawn

    def update(self, gains: dict[Coalition, float]) -> None:
        """Add observed gains, and compute the posterior by Gaussian process regression."""
        self._gains |= gains
        # A row for each coalition: which edits it holds, and its covariance with each edit.
        members, cross = np.zeros((2, len(self._gains), len(self._prior)))
        for row, coalition in enumerate(self._gains):
            members[row, list(coalition)] = 1
            for edit in coalition:
                place_edits, covariances = self._covariances[edit]
                cross[row, place_edits] += covariances
        gram, expected = cross @ members.T, members @ self._prior
        observed = np.array(list(self._gains.values()))
        # Scaled to the prior's unit, so that the size of a classifier's logits does not matter.
        if observed.any():
            observed *= np.sqrt((gram.trace() + expected @ expected) / (observed @ observed))
        noise_share = np.where(members.sum(1) > 1, _INTERACTION_NOISE, _SINGLE_EDIT_NOISE)
        weights = np.linalg.solve(gram + np.diag(gram.diagonal() * noise_share), cross)
        self.values = self._prior + (observed - expected) @ weights
        self._deviations = np.sqrt((self._variances - (cross * weights).sum(0)).clip(min=0))


def _kernel(embeddings: np.ndarray) -> np.ndarray:
    """Return the covariances of one place's edits, from their embeddings' cosine similarity."""
    centred = embeddings - embeddings.mean(0)
    centred /= np.linalg.norm(centred, axis=1, keepdims=True).clip(min=1e-9)
    shared = _PLACE_VARIANCE + _SIMILARITY_VARIANCE * centred @ centred.T
    return np.asarray(shared + _OWN_VARIANCE * np.eye(len(embeddings)))
