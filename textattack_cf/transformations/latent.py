"""CLOSS's proposals with embedding optimisation."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import torch
from textattack.shared import AttackedText

from textattack_cf.goal_functions import LabelFlip
from textattack_cf.goal_functions.label_flip import label_flip_only
from textattack_cf.models.proposers.latent import trajectory
from textattack_cf.models.proposers.lm_head import RetrainedHead, StockHead
from textattack_cf.text.edited_text import fields_of
from textattack_cf.text.words import Fields, Word
from textattack_cf.transformations.base import Proposal, WholeWordSwap, swap


class LatentSwap(WholeWordSwap):
    """Moves the embeddings toward the goal's class. After each step, `head` gives each word its
    best replacement not yet taken. The steps count as queries, and take up to a third of a budget.
    """

    is_black_box = False

    def __init__(
        self,
        goal: LabelFlip,
        head: RetrainedHead | StockHead,
        steps: int = 30,
        learning_rate: float = 0.005,
        penalty: float = 1.0,
    ) -> None:
        self._goal = label_flip_only(goal, "LatentSwap")
        self._network = goal.model.white_box()
        self.head, self.steps = head, steps
        self.learning_rate, self.penalty = learning_rate, penalty
        self._keeps_corpus = False

    def prepare(self, corpus: Sequence[Fields], for_good: bool = False) -> str | None:
        """Fit the head. `for_good` is for a corpus that a run's own texts must not replace."""
        if not isinstance(self.head, RetrainedHead):
            return None
        if (corpus or for_good) and not self._keeps_corpus:
            self.head.fit(corpus)
            self._keeps_corpus = for_good
        return self.head.key

    def propose(self, text: AttackedText, words: list[Word]) -> Iterator[Proposal]:
        if isinstance(self.head, RetrainedHead) and self.head.key is None:
            self.prepare([fields_of(text)])
        tokens, vocabulary = self._network.locate(fields_of(text)), self._network.vocabulary
        words = [word for word in words if tokens.of(word)]
        steps = int(min(self.steps, self._goal.session.queries_left / 3))
        if not words or not steps or not self._goal.session.spend_query():
            return
        positions = [tokens.of(word)[0] for word in words]
        taken = torch.zeros(len(words), len(vocabulary.words), dtype=torch.bool)
        path = trajectory(
            self._network, tokens, self._goal.aim(text), self.learning_rate, self.penalty
        )
        for step in range(steps):
            if not self._goal.session.spend_query():
                return
            scores = self.head.read(*next(path), tokens, positions).masked_fill(taken, -torch.inf)
            for row, word in enumerate(words):
                for index in vocabulary.best(scores[row], word.text, 1):
                    taken[row, vocabulary.spellings(index)] = True
                    # A later step has moved further toward the class.
                    yield swap(word, vocabulary.words[index]), float(step)

    def extra_repr_keys(self) -> list[str]:
        return ["head", "steps", "learning_rate", "penalty"]
