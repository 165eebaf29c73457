"""HotFlip's proposals (Ebrahimi et al. 2018)."""

from __future__ import annotations

import heapq
from collections.abc import Iterable
from typing import Any

from textattack.goal_functions import GoalFunction
from textattack.shared import AttackedText

from textattack_cf.goal_functions import LabelFlip
from textattack_cf.goal_functions.importance import gradient_at
from textattack_cf.models.classifiers.loading import load_classifier
from textattack_cf.text.edited_text import fields_of
from textattack_cf.text.words import Word
from textattack_cf.transformations.base import Proposal, WholeWordSwap, swap


class GradientSwap(WholeWordSwap):
    """Swaps a word for the `candidates` whose embeddings lie furthest along the gradient.

    Given a `LabelFlip`, it aims at that goal's class and its passes count as queries. Given a model
    or one of TextAttack's goal functions, it aims at the goal's `target_class` if there is one, or
    else at the runner-up class. `limit` keeps only the best swaps of a whole text.
    """

    is_black_box = False

    def __init__(self, goal_or_model: Any, candidates: int = 30, limit: int | None = None) -> None:
        self._goal = goal_or_model if isinstance(goal_or_model, LabelFlip) else None
        self._target_class = getattr(goal_or_model, "target_class", None)
        model = goal_or_model.model if isinstance(goal_or_model, GoalFunction) else goal_or_model
        self._network = load_classifier(model).white_box()
        self.candidates, self.limit = candidates, limit
        self._embeddings = self._network.embeddings[self._network.vocabulary.ids]

    def propose(self, text: AttackedText, words: list[Word]) -> Iterable[Proposal]:
        network = self._network
        if self._goal:
            gradient = gradient_at(self._goal, text)
        else:
            gradient = network.gradient(fields_of(text), self._target_class)
        if gradient is None:
            return []
        seen = [word for word in words if gradient.tokens.of(word)]
        proposals = [
            (swap(word, network.vocabulary.words[index]), float(gains[index]))
            for word, gains in zip(seen, gradient.swap_gains(seen, self._embeddings), strict=True)
            for index in network.vocabulary.best(gains, word.text, self.candidates)
        ]
        return heapq.nlargest(self.limit or len(proposals), proposals, key=lambda item: item[1])

    def extra_repr_keys(self) -> list[str]:
        return ["candidates", "limit"]
