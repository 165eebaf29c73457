"""Undoing the edits that a flip does not need."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import accumulate
from operator import and_

from textattack_cf.goal_functions import LabelFlipResult
from textattack_cf.search_methods.space import EditSpace, Result, flips
from textattack_cf.text.edits import Edit, apply


def pruned(space: EditSpace, result: Result) -> Result:
    """A flip of which no single edit can be undone, as the model itself has confirmed.

    That holds unless the budget runs out first, which the result's notes then say.
    """
    transformation = result.attacked_text.attack_attrs.get("last_transformation")

    def tried(subsets: Iterable[Iterable[Edit]]) -> list[Result]:
        children = [(apply(space.fields, subset), transformation) for subset in subsets]
        return space.probe(space.constrain(space.original, children))

    first_round = True
    while len(edits := space.edits(result.attacked_text)) > 1:
        subsets = [edits[:index] + edits[index + 1 :] for index in range(len(edits))]
        if first_round and len(edits) > 2:
            # Often one edit is enough, and undoing the others one by one would miss it.
            subsets += [(edit,) for edit in edits]
        first_round = False
        trials = tried(subsets)
        # Where many edits are spare, a round for each would cost their number squared.
        firmest = sorted(filter(flips, trials), key=lambda trial: -trial.score)
        kept = accumulate((set(space.edits(one.attacked_text)) for one in firmest), and_)
        trials += tried(subset for subset in list(kept)[2:] if subset)
        smaller = space.closest_flip(trials) or space.closest_flip(space.verified(trials))
        if smaller is None:
            if not space.queries_left and isinstance(result, LabelFlipResult):
                result.notes.append("The budget ran out, so pruning may not have finished.")
            break
        result = smaller
    return result
