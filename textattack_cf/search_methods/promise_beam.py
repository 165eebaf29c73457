"""HotFlip's search (Ebrahimi et al. 2018)."""

from __future__ import annotations

from textattack.shared import AttackedText

from textattack_cf.search_methods.base import EditSearch
from textattack_cf.search_methods.space import EditSpace, Result
from textattack_cf.text.edited_text import priority_of


class PromiseBeamSearch(EditSearch):
    """Keeps the texts of highest summed priority, and asks the classifier about only those.

    Where a transformation gives no priority, it asks about every candidate and keeps the best.
    """

    def __init__(self, beam_width: int = 15) -> None:
        super().__init__()
        self.beam_width = beam_width

    def find(self, space: EditSpace) -> Result | None:
        beam = {space.original: 0.0}
        # Each level edits another word, so there are never more levels than words.
        for _ in range(space.original.num_words):
            children: dict[AttackedText, float] = {}
            for parent, summed in beam.items():
                for child in space.propose(parent, space.open_words(parent)):
                    total = summed + (priority_of(child) or 0.0)
                    children[child] = max(total, children.get(child, total))
            ranked = sorted(children, key=lambda child: -children[child])
            if all(priority_of(child) is not None for child in ranked):
                ranked = ranked[: self.beam_width]
            results = space.evaluate(ranked)
            if flip := space.closest_flip(results):
                return flip
            if not results or not space.queries_left:
                break
            best = sorted(results, key=lambda result: -result.score)[: self.beam_width]
            beam = {result.attacked_text: children[result.attacked_text] for result in best}
        return None

    def extra_repr_keys(self) -> list[str]:
        return ["beam_width", *super().extra_repr_keys()]
