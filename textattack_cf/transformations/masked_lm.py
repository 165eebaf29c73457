"""CLOSS's proposals without embedding optimisation."""

from __future__ import annotations

from collections.abc import Iterator

from textattack.shared import AttackedText

from textattack_cf.models.proposers.masked_lm import DEFAULT_MASKED_LM, load_masked_lm
from textattack_cf.text.edited_text import fields_of
from textattack_cf.text.words import Word
from textattack_cf.transformations.base import Proposal, WholeWordSwap, swap


class MaskedLMSwap(WholeWordSwap):
    """Swaps a word for a masked LM's next best `candidates`, from one pass with nothing masked.

    The masked LM need not share the classifier's vocabulary.
    """

    def __init__(self, masked_lm: str | None = None, candidates: int = 30) -> None:
        self.masked_lm = load_masked_lm(masked_lm or DEFAULT_MASKED_LM)
        self.candidates = candidates

    def propose(self, text: AttackedText, words: list[Word]) -> Iterator[Proposal]:
        vocabulary = self.masked_lm.vocabulary
        for word, scores in self.masked_lm.read(fields_of(text), words).items():
            for index in vocabulary.best(scores, word.text, self.candidates):
                yield swap(word, vocabulary.words[index]), float(scores[index])

    def extra_repr_keys(self) -> list[str]:
        return ["masked_lm", "candidates"]
