"""The search for transformations that propose whole counterfactuals."""

from __future__ import annotations

from textattack_cf.search_methods.base import EditSearch
from textattack_cf.search_methods.space import EditSpace, Result


class BestRewrite(EditSearch):
    """Tries every candidate that passes the constraints, and returns the closest that flips.

    Where none does, it asks the transformation again, for `rounds` in all.
    """

    def __init__(self, prune: bool = False, num_counterfactuals: int = 1, rounds: int = 1) -> None:
        super().__init__(prune, num_counterfactuals)
        self.rounds = rounds

    def find(self, space: EditSpace) -> Result | None:
        for _ in range(self.rounds):
            if found := self._round(space):
                return found
            if not space.queries_left:
                break
        return None

    def _round(self, space: EditSpace) -> Result | None:
        candidates = space.propose(space.original, None)
        # The closest first, in case the budget does not cover them all.
        candidates.sort(key=space.similarity, reverse=True)
        results = space.evaluate(candidates)
        if space.nearest_miss is space.initial and results:
            # A failed rewrite is still this method's answer, even one that lowered the score.
            space.nearest_miss = max(results, key=lambda result: result.score)
        # There are few, so one that the fast path misjudges is worth a second look.
        return space.closest_flip(results) or space.closest_flip(space.verified(results))

    def extra_repr_keys(self) -> list[str]:
        return [*super().extra_repr_keys(), "rounds"]
