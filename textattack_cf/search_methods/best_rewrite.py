"""The search for transformations that propose whole new texts, as a language model does."""

from __future__ import annotations

from textattack_cf.search_methods.base import EditSearch
from textattack_cf.search_methods.space import EditSpace, Result


class BestRewrite(EditSearch):
    """Scores all of a transformation's candidates, and returns the flip closest to the original.

    It never combines candidates, so each must be a whole counterfactual.

    Args:
        prune: Whether to undo edits until none can be undone without losing the flip.
        num_counterfactuals: How many different results to look for.
        rounds: How many times to call the transformation, for as long as nothing flips.

    Example:
        >>> search = BestRewrite(prune=True)
        >>> attack = CounterfactualAttack(LabelFlip(model), [], BackTranslation(), search)
    """

    def __init__(self, prune: bool = False, num_counterfactuals: int = 1, rounds: int = 1) -> None:
        super().__init__(prune, num_counterfactuals)
        self.rounds = rounds

    def find(self, space: EditSpace) -> Result | None:
        """Return the closest flip of the first round that has one."""
        for _ in range(self.rounds):
            candidates = space.propose(space.original, None)
            # The closest first, in case the budget does not cover them all.
            candidates.sort(key=space.similarity, reverse=True)
            results = space.evaluate(candidates)
            if space.nearest_miss is space.initial and results:
                # A failed rewrite is still this method's answer, even one that lowered the score.
                space.nearest_miss = max(results, key=lambda result: result.score)
            # Candidates are few, so misses are verified too: the fast path may have misjudged one.
            flip = space.closest_flip(results) or space.closest_flip(space.verified(results))
            if flip or not space.queries_left:
                return flip
        return None

    def extra_repr_keys(self) -> list[str]:
        """Return the settings that TextAttack prints."""
        return [*super().extra_repr_keys(), "rounds"]
