"""CLOSS's search, asking the classifier only what is likely to matter."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import islice

from textattack_cf.metrics.measures import joined, similarity
from textattack_cf.search_methods.combining import Combination, Move, Step, children, evaluated
from textattack_cf.search_methods.scored_beam import ScoredBeamSearch, proposed_moves, steps_from
from textattack_cf.search_methods.space import EditSpace, Result
from textattack_cf.text.edited_text import editable_words
from textattack_cf.text.edits import apply
from textattack_cf.text.words import Word

_RETRIES = 3
# A retry asks for words in place of so many of the best moves.
_FOLLOWED = 3
# In beam widths: the children that a level tries, and the moves that it looks at for a node.
_BATCHES, _DEPTH = 2, 4


class AdaptiveBeamSearch(ScoredBeamSearch):
    """A level tries only its likeliest children, and after a flip only closer ones.

    A search that fails is tried again with more moves: those of the next most salient words, and
    those that the transformation proposes in place of the best moves so far.
    """

    def _search(self, space: EditSpace, saliency: dict[Word, float], keep: int) -> Result | None:
        words = iter(saliency)
        moves: list[Move] = []
        followed: set[tuple] = set()
        for _ in range(1 + _RETRIES):
            kept = list(islice(words, keep))
            new = proposed_moves(space, space.original, kept) if kept else []
            fresh = (move for move in moves if move.edits not in followed)
            for node in islice(
                children(space, steps_from(Combination(space.original), fresh)), _FOLLOWED
            ):
                followed.add(node.edits)
                changed = node.text.attack_attrs["modified_indices"]
                new += proposed_moves(space, node.text, editable_words(node.text, changed))
            known = {move.edits: move for move in moves + new}
            if len(known) == len(moves):
                break
            moves = self._ranked(space, list(known.values()), saliency)
            if (flip := self._combine(space, moves)) or not space.queries_left:
                return flip
        return None

    def _level(
        self, space: EditSpace, beam: Sequence[Combination], moves: Sequence[Move]
    ) -> tuple[Result | None, dict[Combination, Result]]:
        width = self.beam_width
        ranked = [
            (node_rank * move_rank, step)
            for node_rank, node in enumerate(beam, 1)
            for move_rank, step in enumerate(islice(steps_from(node, moves), _DEPTH * width), 1)
        ]
        steps = [step for _, step in sorted(ranked, key=lambda pair: pair[0])]
        waiting = children(space, steps[: width * width])
        results: dict[Combination, Result] = {}
        for _ in range(_BATCHES if len(beam) > 1 else 1):
            results |= evaluated(space, islice(waiting, width))
            if flip := space.closest_flip(results.values()):
                closest = space.similarity(flip.attacked_text)
                closer = (step for step in steps if _similarity(space, step) > closest)
                others = evaluated(space, islice(children(space, closer), width))
                return space.closest_flip(others.values()) or flip, results
        return None, results


def _similarity(space: EditSpace, step: Step) -> float:
    node, move = step
    return similarity(joined(space.fields), joined(apply(space.fields, node.edits + move.edits)))
