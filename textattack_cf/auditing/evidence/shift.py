"""Slices whose training rows are labelled otherwise than their audited rows."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse, stats

from textattack_cf.auditing.evidence.corpus import Corpus
from textattack_cf.auditing.evidence.slices import Slice

_LEAST_RATIO = 4


def membership(members: Sequence[np.ndarray], rows: int) -> Any:
    """A sparse table of slices by rows."""
    ends = np.cumsum([0, *map(len, members)])
    return sparse.csr_array(
        (np.ones(ends[-1]), np.concatenate(members), ends), (len(members), rows)
    )


def members_in(corpus: Corpus, one: Slice) -> np.ndarray:
    """A topic has none, as it is a cluster of the audited rows."""
    if one.family == "word":
        return np.unique(np.concatenate([corpus.holders(word) for word in one.terms]))
    return np.flatnonzero(list(map(one.holds, corpus.rows)) if one.holds else [])


def chance_of_shift(audited: Any, is_own: np.ndarray, trained: Any, was_own: np.ndarray) -> Any:
    """For each slice, that a label is so much rarer in its training rows than in its audited ones.

    It is held against the rows outside, so another mix of classes is no shift (Woolf's test).
    """
    counts = []
    for table, own in ((audited, is_own), (trained, was_own)):
        inside, inside_others = table @ own, table @ ~own
        counts += [inside, inside_others, own.sum() - inside, (~own).sum() - inside_others]
    cells = np.array(counts) + 0.5
    ratio = np.array([1, -1, -1, 1, -1, 1, 1, -1]) @ np.log(cells)
    is_large = (ratio > np.log(_LEAST_RATIO)) & (counts[4] + counts[5] >= counts[0] / 2)
    # Fisher's test is exact where a cell is empty, which is just where Woolf's is weakest.
    among_slice = _chance_of_so_many(counts[0], counts[1], counts[4], counts[5])
    among_label = _chance_of_so_many(counts[0], counts[2], counts[4], counts[6])
    is_beyond = stats.norm.sf(ratio / np.sqrt((1 / cells).sum(axis=0))) < 0.01
    return np.where(is_large & is_beyond, np.maximum(among_slice, among_label), 1)


def _chance_of_so_many(audited: Any, audited_rest: Any, trained: Any, trained_rest: Any) -> Any:
    """Fisher's one-sided test that a share is higher in the audited rows than in training."""
    rows = audited + audited_rest + trained + trained_rest
    return stats.hypergeom.sf(audited - 1, rows, audited + trained, audited + audited_rest)
