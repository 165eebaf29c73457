"""CLOSS's search (Pope & Fern 2021)."""

from __future__ import annotations

import itertools
from collections.abc import Sequence

import numpy as np
from textattack.shared import AttackedText

from textattack_cf.goal_functions.importance import importance
from textattack_cf.search_methods.base import EditSearch
from textattack_cf.search_methods.scorers import Move, Scorer, ShapleyScorer
from textattack_cf.search_methods.space import EditSpace, Result
from textattack_cf.text.edited_text import fields_of
from textattack_cf.text.edits import Edit, apply
from textattack_cf.text.words import word_count, word_distance

_Node = tuple[AttackedText, tuple[Edit, ...]]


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
        moves = self._ranked_moves(space)
        words = max(word_count(space.fields.values()), 1)

        def worth(result: Result) -> float:
            changed = word_distance(space.fields, fields_of(result.attacked_text))
            return float(result.score - changed / words)

        beam: list[_Node] = [(space.original, ())]
        while beam and space.queries_left:
            children = self._expand(space, beam, moves)
            results = space.evaluate(list(children))
            if flip := space.closest_flip(results):
                return flip
            best = sorted(results, key=worth, reverse=True)[: self.beam_width]
            beam = [(result.attacked_text, children[result.attacked_text]) for result in best]
        return None

    def _ranked_moves(self, space: EditSpace) -> list[Move]:
        saliency = importance(space.goal, space.original, space.open_words(space.original))
        keep = max(2, round(self.keep_share * len(saliency)))
        kept = sorted(saliency, key=lambda word: -saliency[word])[:keep]
        moves = [
            Move(
                space.edits(text),
                text.attack_attrs["last_transformation"],
                text.attack_attrs.get("promise", 0.0),
            )
            for text in space.propose(space.original, kept)
        ]
        if not moves:
            return []
        values = self.scorer(space, moves, {word: saliency[word] for word in kept})
        return [moves[number] for number in np.argsort(-values, kind="stable")]

    def _expand(
        self, space: EditSpace, beam: Sequence[_Node], moves: Sequence[Move]
    ) -> dict[AttackedText, tuple[Edit, ...]]:
        """Each node with each of its best unused moves, the most promising first."""
        children: dict[AttackedText, tuple[Edit, ...]] = {}
        for parent, made in beam:
            usable = (move for move in moves if not move.collides(made))
            plans = {}
            for move in itertools.islice(usable, self.beam_width):
                fields = apply(space.fields, made + move.edits)
                plans[tuple(fields.values())] = fields, move
            allowed = space.constrain(
                parent, ((f, move.transformation) for f, move in plans.values())
            )
            texts = {tuple(fields_of(text).values()): text for text in allowed}
            for key, (_, move) in plans.items():
                if key in texts:
                    children.setdefault(texts[key], made + move.edits)
        return children

    def extra_repr_keys(self) -> list[str]:
        return ["scorer", "beam_width", "keep_share", *super().extra_repr_keys()]
