"""Shapley values of edits, estimated from sampled coalitions (Pope & Fern 2021)."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence

import numpy as np

Coalition = tuple[int, ...]


def sample_coalitions(
    places: Sequence[Sequence[int]], count: int, rng: np.random.Generator
) -> list[Coalition]:
    """Coalitions that each edit half of the places. `places` lists the edits for each.

    No place is drawn twice, as one edit would overwrite the other and still be credited. A place's
    edits take turns, so that all appear about equally often.
    """
    turns = [_in_turn(edits, rng) for edits in places]
    size = max(1, len(places) // 2)
    return [
        tuple(sorted(next(turns[place]) for place in rng.permutation(len(places))[:size]))
        for _ in range(count)
    ]


def _in_turn(edits: Sequence[int], rng: np.random.Generator) -> Iterator[int]:
    while True:
        yield from rng.permutation(edits).tolist()


def shapley_values(
    coalitions: Sequence[Coalition],
    edits: int,
    gains: Callable[[list[Coalition]], Sequence[float]],
) -> np.ndarray:
    """Each edit's mean gain over the coalitions with it, less the mean over those without it.

    `gains` is called once, with each distinct coalition. If it answers for only the first few,
    those are used. An edit that was never drawn is worth 0.
    """
    distinct = list(dict.fromkeys(coalitions))
    known = dict(zip(distinct, gains(distinct), strict=False))
    drawn = [coalition for coalition in coalitions if coalition in known]
    totals, counts = np.zeros(edits), np.zeros(edits)
    for coalition in drawn:
        totals[list(coalition)] += known[coalition]
        counts[list(coalition)] += 1
    everything = sum(known[coalition] for coalition in drawn)
    with_it = totals / np.maximum(counts, 1)
    without_it = (everything - totals) / np.maximum(len(drawn) - counts, 1)
    return np.where(counts > 0, with_it - without_it, 0.0)
