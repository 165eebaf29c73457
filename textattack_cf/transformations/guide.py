"""What the fluent transformations know: which words fit a place, and which sway the classifier."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import lru_cache

import torch
from rapidfuzz import process
from rapidfuzz.distance import Levenshtein
from textattack.shared import AttackedText
from torch import Tensor
from torch.nn.functional import normalize

from textattack_cf.goal_functions import LabelFlip
from textattack_cf.goal_functions.importance import importance
from textattack_cf.models.classifiers.network import Network
from textattack_cf.models.proposers.masked_lm import MaskedLM, load_masked_lm
from textattack_cf.models.proposers.word_table import WordTable
from textattack_cf.text.words import Fields, Word, is_ideograph


class Guide:
    """Each tensor has a column for each of `vocabulary.words`.

    Without gradients, `leanings` and `gains` are zero, and the search learns by asking. For a
    pair, or without `word_table`, `leanings` are.
    """

    def __init__(self, goal: LabelFlip, masked_lm: str, word_table: bool = True) -> None:
        self.goal, self.masked_lm = goal, load_masked_lm(masked_lm)
        self.vocabulary = self.masked_lm.vocabulary
        self._spellings = [word.lower() for word in self.vocabulary.words]
        self._centre, self._meanings = _word_meanings(self.masked_lm)
        self._table: WordTable | None = None
        if goal.model.has_gradients:
            self._table = _word_table(goal.model.white_box(), self.masked_lm)
        self._scores_words = word_table
        self._leanings: dict[tuple[int, int], Tensor] = {}

    def warm_up(self, corpus: Sequence[Fields]) -> None:
        """Score the vocabulary now, so that no row's time limit has to cover it."""
        if self._table and self._scores_words and corpus and len(corpus[0]) == 1:
            self._table.logits()

    def reliance(self, text: AttackedText, words: Sequence[Word]) -> dict[Word, float]:
        """The log of each word's importance over the greatest, with the greatest first."""
        scores = importance(self.goal, text, words)
        top = max(scores.values(), default=0.0)
        return {
            word: math.log(max(scores[word] / top, 1e-3)) if top > 0 else 0.0
            for word in sorted(scores, key=lambda word: -scores[word])
        }

    def fits(self, places: Sequence[tuple[str, int, int]]) -> Tensor:
        """For each (text, start, end), the masked LM's log-probability of every word there."""
        return self.masked_lm.fill([_sides(*place) for place in places])

    def leanings(self, text: AttackedText) -> Tensor:
        """How far each word alone leans to the class aimed at, from -1 to 1."""
        is_pair = len(text.column_labels) > 1
        if self._table is None or is_pair or not self._scores_words:
            return torch.zeros(len(self._spellings))
        source, aim = labels = self.goal.labels_for(text)
        if labels not in self._leanings:
            logits = self._table.logits()
            lead = logits[:, aim] - logits[:, source]
            self._leanings[labels] = (lead / lead.abs().quantile(0.99).clamp(min=1e-6)).clamp(-1, 1)
        return self._leanings[labels]

    def gains(self, text: AttackedText, words: Sequence[Word]) -> Tensor:
        """For each of the text's words, every swap's first-order gain, in standard deviations."""
        gradient = self.goal.gradient(text) if self._table else None
        if self._table is None or gradient is None:
            return torch.zeros(len(words), len(self._spellings))
        gains = gradient.swap_gains(words, self._table.embeddings)
        return (gains - gains.mean(1, keepdim=True)) / gains.std(1, keepdim=True).clamp(min=1e-12)

    def kinship(self, words: Sequence[Word]) -> Tensor:
        """For each of the text's words, how close every word is in meaning, opposites included."""
        tokenizer, embeddings = self.masked_lm.tokenizer, self.masked_lm.embeddings
        ids = tokenizer([f" {word.text}" for word in words], add_special_tokens=False)["input_ids"]
        own = torch.stack([embeddings[row or [0]].mean(0).cpu() for row in ids])
        return (self._meanings @ normalize(own - self._centre).T).T

    def distances(self, words: Sequence[str]) -> Tensor:
        """For each of `words`, how many characters must change to make it every other word."""
        lowered = [word.lower() for word in words]
        found = process.cdist(lowered, self._spellings, scorer=Levenshtein.distance)
        return torch.from_numpy(found.astype("float32"))


# These two are kept because each call of `explain` builds its recipe anew.
@lru_cache(maxsize=1)
def _word_meanings(masked_lm: MaskedLM) -> tuple[Tensor, Tensor]:
    """The words' mean embedding, and each word's direction from it."""
    embeddings = masked_lm.embeddings[masked_lm.vocabulary.ids].cpu()
    centre = embeddings.mean(0)
    return centre, normalize(embeddings - centre)


@lru_cache(maxsize=1)
def _word_table(network: Network, masked_lm: MaskedLM) -> WordTable:
    return WordTable(network, masked_lm.vocabulary.words)


def _sides(text: str, start: int, end: int) -> tuple[str, str]:
    before, after = text[:start], text[end:]
    if start == end and not is_ideograph(after):
        after = f" {after}"
    # Or else the masked LM would spend the last place on a full stop.
    is_open = after.rstrip()[-1:].isalnum() or not after.strip()
    return before, f"{after}." if is_open else after
