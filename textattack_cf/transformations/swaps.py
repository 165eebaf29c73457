"""Word swaps: HotFlip's by gradient, CLOSS's by a language model, and paraphrases by rule."""

from __future__ import annotations

import heapq
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any

import torch
from textattack.goal_functions import GoalFunction
from textattack.shared import AttackedText
from textattack.transformations import WordSwap

from textattack_cf.goal_functions.importance import gradient_at
from textattack_cf.goal_functions.label_flip import LabelFlip, label_flip_only
from textattack_cf.models.classifiers.loading import load_classifier
from textattack_cf.models.proposers.closs import RetrainedHead, StockHead, trajectory
from textattack_cf.models.proposers.masked_lm import DEFAULT_MASKED_LM, load_masked_lm
from textattack_cf.text.edited_text import WordIndex, edited, fields_of
from textattack_cf.text.edits import apply
from textattack_cf.text.paraphrasing import changes
from textattack_cf.text.words import Fields, Word
from textattack_cf.transformations.base import Proposal, WholeWordSwap, swap


class GradientSwap(WholeWordSwap):
    """Swaps a word for those whose embeddings lie furthest along the classifier's gradient.

    This is HotFlip (Ebrahimi et al. 2018). A swap's priority is its gain to first order. The
    classifier must have gradients.

    Args:
        goal_or_model: With a `LabelFlip`, it aims at that goal's class, and its passes count as
            queries. With a model or one of TextAttack's goal functions, it aims at the goal's
            `target_class` if there is one, or else at the runner-up class.
        candidates: How many replacements to propose for each word.
        limit: How many of the best swaps of the whole text to keep. By default all.

    Example:
        >>> goal = LabelFlip(model)
        >>> attack = CounterfactualAttack(goal, [], GradientSwap(goal), PromiseBeamSearch())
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
        """Return the best swaps of `words`, from one gradient pass."""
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
        """Return the settings that TextAttack prints."""
        return ["candidates", "limit"]


class MaskedLMSwap(WholeWordSwap):
    """Swaps a word for those that a masked language model finds next most likely in its place.

    These are the proposals of CLOSS without embedding optimisation. They come from one pass over
    the text with nothing masked, and know nothing of the classifier.

    Args:
        masked_lm: A hub id or a folder. By default `google-bert/bert-base-uncased`. It need not
            share the classifier's vocabulary.
        candidates: How many replacements to propose for each word.

    Example:
        >>> swaps = MaskedLMSwap("distilbert/distilbert-base-uncased", candidates=10)
        >>> attack = CounterfactualAttack(LabelFlip(model), [], swaps, ScoredBeamSearch())
    """

    def __init__(self, masked_lm: str | None = None, candidates: int = 30) -> None:
        self.masked_lm = load_masked_lm(masked_lm or DEFAULT_MASKED_LM)
        self.candidates = candidates

    def propose(self, text: AttackedText, words: list[Word]) -> Iterator[Proposal]:
        """Yield each word's swaps, with the language model's score as their priority."""
        vocabulary = self.masked_lm.vocabulary
        for word, scores in self.masked_lm.read(fields_of(text), words).items():
            for index in vocabulary.best(scores, word.text, self.candidates):
                yield swap(word, vocabulary.words[index]), float(scores[index])

    def extra_repr_keys(self) -> list[str]:
        """Return the settings that TextAttack prints."""
        return ["masked_lm", "candidates"]


class LatentSwap(WholeWordSwap):
    """Optimises the text's embeddings toward the goal's class, and reads words from them.

    These are the proposals of CLOSS (Pope & Fern 2021). After each step of the optimisation, a
    language-model head gives each word its best replacement that has not been proposed yet. The
    steps count as queries, and take at most a third of those that are left.

    Args:
        goal: The attack's `LabelFlip`. Its classifier must have gradients.
        head: What turns embeddings into words: a `StockHead`, which is a pretrained masked language
            model, or a `RetrainedHead`, which is fitted to the classifier's hidden states.
        steps: The number of steps, and so of replacements for each word.
        learning_rate: The size of a step.
        penalty: The weight of the penalty on how far the embeddings move.

    Example:
        >>> from textattack_cf.models.proposers.closs import StockHead
        >>> goal = LabelFlip(model)
        >>> swaps = LatentSwap(goal, StockHead(goal.model.white_box(), None))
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
        self._is_head_final = False

    def prepare(self, corpus: Sequence[Fields], final: bool = False) -> str | None:
        """Fit a `RetrainedHead`, and return its key. With `final`, later calls do not refit it."""
        if not isinstance(self.head, RetrainedHead):
            return None
        if (corpus or final) and not self._is_head_final:
            self.head.fit(corpus)
            self._is_head_final = final
        return self.head.key

    def propose(self, text: AttackedText, words: list[Word]) -> Iterator[Proposal]:
        """Yield a swap of each word after each step. Later steps get a higher priority."""
        if isinstance(self.head, RetrainedHead) and self.head.key is None:
            self.prepare([fields_of(text)])
        tokens, vocabulary = self._network.locate(fields_of(text)), self._network.vocabulary
        words, session = [word for word in words if tokens.of(word)], self._goal.session
        steps = int(min(self.steps, session.queries_left / 3))
        if not words or not steps or not session.spend_query():
            return
        positions = [tokens.of(word)[0] for word in words]
        taken = torch.zeros(len(words), len(vocabulary.words), dtype=torch.bool)
        toward = self._goal.aimed_class(text)
        path = trajectory(self._network, tokens, toward, self.learning_rate, self.penalty)
        for step in range(steps):
            if not session.spend_query():
                return
            scores = self.head.read(*next(path), tokens, positions).masked_fill(taken, -torch.inf)
            for row, word in enumerate(words):
                for index in vocabulary.best(scores[row], word.text, 1):
                    taken[row, vocabulary.spellings(index)] = True
                    yield swap(word, vocabulary.words[index]), float(step)

    def extra_repr_keys(self) -> list[str]:
        """Return the settings that TextAttack prints."""
        return ["head", "steps", "learning_rate", "penalty"]


class Paraphrase(WordSwap):
    """Makes one change that should keep the meaning, such as a synonym. It needs no model.

    It is a `WordSwap` because TextAttack's word-level constraints apply to nothing else.

    Args:
        kinds: The kinds of change to make, as in paraphrase-flip's option `changes`.
    """

    def __init__(self, kinds: Sequence[str]) -> None:
        self.kinds = kinds

    def _get_transformations(
        self, current_text: AttackedText, indices_to_modify: Collection[int]
    ) -> list[AttackedText]:
        fields, index = fields_of(current_text), WordIndex(current_text)
        distinct = {
            tuple(apply(fields, change.edits).values()): change.edits
            for change in changes(fields, self.kinds)
            if all(index.permits(edit, indices_to_modify) for edit in change.edits)
        }
        return [edited(current_text, edits) for edits in distinct.values()]

    def extra_repr_keys(self) -> list[str]:
        """Return the settings that TextAttack prints."""
        return ["kinds"]
