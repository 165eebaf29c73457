"""CLOSS's search (Pope & Fern 2021)."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

import numpy as np
from textattack.shared import AttackedText

from textattack_cf.goal_functions.importance import importance
from textattack_cf.search_methods.base import EditSearch
from textattack_cf.search_methods.combining import Combination, Move, Step, children, evaluated
from textattack_cf.search_methods.scorers import Scorer, ShapleyScorer
from textattack_cf.search_methods.space import EditSpace, Result
from textattack_cf.text.edited_text import fields_of
from textattack_cf.text.words import Word, word_count, word_distance


class ScoredBeamSearch(EditSearch):
    """Ranks the edits of the most salient words once, then combines the best in a beam search.

    It ends at the first level that holds a flip, so the result has few edits, not provably fewest.
    """

    def __init__(
        self, scorer: Scorer | None = None, beam_width: int = 15, keep_share: float = 0.3
    ) -> None:
        super().__init__()
        self.scorer = scorer or ShapleyScorer()
        self.beam_width, self.keep_share = beam_width, keep_share

    def find(self, space: EditSpace) -> Result | None:
        saliency = importance(space.goal, space.original, space.open_words(space.original))
        words = sorted(saliency, key=lambda word: -saliency[word])
        keep = max(2, round(self.keep_share * len(words)))
        return self._search(space, {word: saliency[word] for word in words}, keep)

    def _search(self, space: EditSpace, saliency: dict[Word, float], keep: int) -> Result | None:
        kept = dict(islice(saliency.items(), keep))
        moves = proposed_moves(space, space.original, kept)
        return self._combine(space, self._ranked(space, moves, kept))

    def _ranked(
        self, space: EditSpace, moves: Sequence[Move], saliency: dict[Word, float]
    ) -> list[Move]:
        values = self.scorer(space, moves, saliency) if moves else np.empty(0)
        return [moves[number] for number in np.argsort(-values, kind="stable")]

    def _combine(self, space: EditSpace, moves: Sequence[Move]) -> Result | None:
        words = max(word_count(space.fields.values()), 1)

        def worth(result: Result) -> float:
            changed = word_distance(space.fields, fields_of(result.attacked_text))
            return float(result.score - changed / words)

        beam = [Combination(space.original)]
        while beam and space.queries_left:
            flip, misses = self._level(space, beam, moves)
            if flip:
                return flip
            beam = sorted(misses, key=lambda node: -worth(misses[node]))[: self.beam_width]
        return None

    def _level(
        self, space: EditSpace, beam: Sequence[Combination], moves: Sequence[Move]
    ) -> tuple[Result | None, dict[Combination, Result]]:
        """The closest flip, and the children, of each node with each of its best unused moves."""
        steps = (step for node in beam for step in islice(steps_from(node, moves), self.beam_width))
        results = evaluated(space, children(space, steps))
        return space.closest_flip(results.values()), results

    def extra_repr_keys(self) -> list[str]:
        return ["scorer", "beam_width", "keep_share", *super().extra_repr_keys()]


def proposed_moves(space: EditSpace, text: AttackedText, words: Iterable[Word]) -> list[Move]:
    proposed = ((new, space.edits(new)) for new in space.propose(text, words))
    return [Move.of(new, edits) for new, edits in proposed if edits]


def steps_from(node: Combination, moves: Iterable[Move]) -> Iterator[Step]:
    return ((node, move) for move in moves if not move.collides(node.edits))
