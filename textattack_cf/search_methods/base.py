"""The base class of our search methods, which prunes a flip and looks for further ones."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Iterable
from itertools import accumulate

from textattack.search_methods import SearchMethod
from textattack.transformations import Transformation

from textattack_cf.goal_functions import LabelFlipResult
from textattack_cf.search_methods.space import EditSpace, Result, is_flip
from textattack_cf.text.edits import Edit, apply


class EditSearch(SearchMethod):
    """A TextAttack search method for counterfactuals. A subclass defines `find`.

    Args:
        prune: Whether to undo edits until none can be undone without losing the flip.
        num_counterfactuals: How many results to look for. The later ones are the first one's
            `alternatives`. They put in other words, and in other places while there are any.
    """

    def __init__(self, prune: bool = False, num_counterfactuals: int = 1) -> None:
        self.prune, self.num_counterfactuals = prune, num_counterfactuals

    @property
    def own_transformations(self) -> list[Transformation]:
        """Transformations that the search holds itself, and whose hooks the attack should call."""
        return []

    @abstractmethod
    def find(self, space: EditSpace) -> Result | None:
        """Return a flip that the classifier has confirmed, or None if none was found."""

    def perform_search(self, initial_result: Result) -> Result:
        """Return the row's counterfactual, or else the edit that came nearest to a flip."""
        space = EditSpace(self, initial_result)
        best = self.find(space) or space.verified([space.nearest_miss])[0]
        if not is_flip(best):
            if isinstance(best, LabelFlipResult) and not space.has_proposed:
                best.reason = "No edit was proposed that the constraints allow."
            return best
        found = [self._finish(space, best)]
        while len(found) < self.num_counterfactuals and space.queries_left:
            space.mark_used(found[-1])
            further = self.find(space)
            if further is None:  # Allow the same places again, but still not the same words.
                space.used_places.clear()
                further = self.find(space)
            if further is None:
                break
            found.append(self._finish(space, further))
        found[0].alternatives = found[1:]
        for alternative in found[1:]:
            alternative.attacked_text.free_memory()
        return found[0]

    def _finish(self, space: EditSpace, flip: Result) -> Result:
        return pruned(space, flip) if self.prune else flip

    @property
    def is_black_box(self) -> bool:
        """True, as gradients are used only if the classifier has them."""
        return True

    def extra_repr_keys(self) -> list[str]:
        """Return the settings that TextAttack prints."""
        return ["prune", "num_counterfactuals"]


def pruned(space: EditSpace, flip: Result) -> Result:
    """Undo a flip's edits until no single one can be undone without losing the flip.

    The classifier itself confirms the result. If the budget runs out first, its notes say so.
    """
    transformation = flip.attacked_text.attack_attrs.get("last_transformation")

    def score(subsets: Iterable[Iterable[Edit]]) -> list[Result]:
        versions = [(apply(space.fields, subset), transformation) for subset in subsets]
        return space.score(space.constrain(space.original, versions))

    is_first_round = True
    while len(edits := space.edits(flip.attacked_text)) > 1:
        subsets = [edits[:index] + edits[index + 1 :] for index in range(len(edits))]
        if is_first_round and len(edits) > 2:
            # Often one edit is enough, and undoing the others one by one would miss it.
            subsets += [(edit,) for edit in edits]
        is_first_round = False
        trials = score(subsets)
        # Undoing one edit a round takes quadratic time. So also undo three or more at once: keep
        # only the edits that the best three flips share, then those that the best four share...
        still_flips = sorted(filter(is_flip, trials), key=lambda trial: -trial.score)
        edit_sets = (set(space.edits(trial.attacked_text)) for trial in still_flips)
        shared: list[set[Edit]] = list(accumulate(edit_sets, set.intersection))
        trials += score(subset for subset in shared[2:] if subset)
        smaller = space.closest_flip(trials) or space.closest_flip(space.verified(trials))
        if smaller is None:
            if not space.queries_left and isinstance(flip, LabelFlipResult):
                flip.notes.append("The budget ran out, so pruning may not have finished.")
            break
        flip = smaller
    return flip
