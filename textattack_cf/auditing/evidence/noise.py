"""How likely each gold label is to be wrong, given what several models make of its text.

The models' votes are weighed by how well they tell the user's own labels, class by class, and a
share of those labels is taken to have been changed at random. A weak model gets little weight, and
a label that is merely one of two likely ones is never doubted.
"""

from __future__ import annotations

import numpy as np
from scipy.optimize import minimize
from scipy.special import softmax

NOISES = np.array([0, 0.01, 0.02, 0.04, 0.07, 0.12, 0.2])
_PRIOR = np.array([6, 1, 1, 1, 1, 1, 1]) / 12
_STIFFNESS = 25
"""How far the votes are trusted before the rows speak. Set on audit_flaws.py --tuning."""


def true_labels(votes: np.ndarray, golds: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Each row's probability of truly being of each class.

    `votes` are probabilities by row, class and model. A row stands for `weights` rows.
    """
    logs = np.log(votes.clip(1e-5))
    fits = [_fit(logs, golds, weights, noise) for noise in NOISES]
    belief = softmax(np.log(_PRIOR) + [likelihood for likelihood, _ in fits])
    return np.tensordot(belief, [posterior for _, posterior in fits], 1)


def _fit(
    logs: np.ndarray, golds: np.ndarray, weights: np.ndarray, noise: float
) -> tuple[float, np.ndarray]:
    _, classes, models = logs.shape
    given = np.where(np.eye(classes, dtype=bool)[golds], 1 - noise, noise / (classes - 1))
    # Each model's weight is drawn towards 1, and each class's bias towards 0.
    start = np.r_[np.ones(models), np.zeros(classes)]
    stiffness = np.r_[np.full(models, _STIFFNESS), np.ones(classes)]

    def beliefs(values: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        prior = softmax(logs @ values[:models] + values[models:], axis=1).clip(1e-30)
        evidence = (prior * given).sum(axis=1)
        return prior, evidence, prior * given / evidence[:, None]

    def loss(values: np.ndarray) -> tuple[float, np.ndarray]:
        prior, evidence, posterior = beliefs(values)
        slope = (prior - posterior) * weights[:, None]
        gradient = np.r_[np.tensordot(slope, logs, 2), slope.sum(axis=0)]
        pull = stiffness * (values - start)
        return pull @ (values - start) / 2 - weights @ np.log(evidence), gradient + pull

    best = minimize(loss, start, jac=True, bounds=[(0, None)] * models + [(None, None)] * classes)
    return -best.fun, beliefs(best.x)[2]
