"""What our searches share: verification, pruning and further counterfactuals."""

from __future__ import annotations

from abc import abstractmethod

from textattack.search_methods import SearchMethod
from textattack.transformations import Transformation

from textattack_cf.goal_functions import LabelFlipResult
from textattack_cf.search_methods.pruning import pruned
from textattack_cf.search_methods.space import EditSpace, Result, flips


class EditSearch(SearchMethod):
    """With `prune`, no edit of a result can be undone without losing the flip.

    Results after the first, up to `num_counterfactuals`, are in the first one's `alternatives`.
    They put in other words, and in other places for as long as there are any.
    """

    def __init__(self, prune: bool = False, num_counterfactuals: int = 1) -> None:
        self.prune, self.num_counterfactuals = prune, num_counterfactuals

    @property
    def own_transformations(self) -> list[Transformation]:
        """Any that this search calls besides the attack's, so that they get the run's hooks."""
        return []

    @abstractmethod
    def find(self, space: EditSpace) -> Result | None:
        """A verified flip, if one can be found."""

    def perform_search(self, initial_result: Result) -> Result:
        space = EditSpace(self, initial_result)
        best = self.find(space) or space.verified([space.nearest_miss])[0]
        if not flips(best):
            if isinstance(best, LabelFlipResult) and not space.proposed:
                best.reason = "No edit was proposed that the constraints allow."
            return best
        found = [self._finish(space, best)]
        while len(found) < self.num_counterfactuals and space.queries_left:
            space.mark_used(found[-1])
            further = self.find(space)
            if further is None:
                space.used_places.clear()
                further = self.find(space)
            if further is None:
                break
            found.append(self._finish(space, further))
        found[0].alternatives = found[1:]
        for alternative in found[1:]:
            alternative.attacked_text.free_memory()
        return found[0]

    def _finish(self, space: EditSpace, result: Result) -> Result:
        return pruned(space, result) if self.prune else result

    @property
    def is_black_box(self) -> bool:
        return True

    def extra_repr_keys(self) -> list[str]:
        return ["prune", "num_counterfactuals"]
