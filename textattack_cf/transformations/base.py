"""What our transformations share."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Collection, Iterable

from textattack.shared import AttackedText
from textattack.transformations import Transformation, WordSwap

from textattack_cf.text.edited_text import WordIndex, editable_words, edited, fields_of
from textattack_cf.text.edits import Edit, diff
from textattack_cf.text.words import Fields, Word, match_case

Proposal = tuple[Edit, float]
"""An edit, and how promising it looks beside the transformation's others."""


class WordTransformation(Transformation):
    """Proposes one edit at a time, at or beside whole words.

    Each candidate carries `attack_attrs["priority"]`. Our searches use that to choose what to try
    first, and manage without it.
    """

    @abstractmethod
    def propose(self, text: AttackedText, words: list[Word]) -> Iterable[Proposal]: ...

    def _get_transformations(
        self, current_text: AttackedText, indices_to_modify: Collection[int]
    ) -> list[AttackedText]:
        words = editable_words(current_text, indices_to_modify)
        candidates = []
        for edit, priority in self.propose(current_text, words) if words else ():
            candidates.append(edited(current_text, [edit]))
            candidates[-1].attack_attrs["priority"] = priority
        return candidates


class WholeWordSwap(WordTransformation, WordSwap):
    """A `WordSwap`, because TextAttack's word-level constraints apply to nothing else."""


def swap(word: Word, new: str) -> Edit:
    return Edit(word.field, word.start, word.end, match_case(new, word.text))


class RewriteTransformation(Transformation):
    """Proposes whole new texts. Changes to words that may not be modified are taken back."""

    failure: str | None = None
    """Why the current row got no rewrite."""

    @abstractmethod
    def rewrite(self, text: AttackedText) -> Iterable[Fields]: ...

    def rewrite_within(self, text: AttackedText, indices: Collection[int]) -> Iterable[Fields]:
        """For a subclass that can aim at the modifiable words."""
        return self.rewrite(text)

    def _get_transformations(
        self, current_text: AttackedText, indices_to_modify: Collection[int]
    ) -> list[AttackedText]:
        if not indices_to_modify:
            return []
        original, index = fields_of(current_text), WordIndex(current_text)
        rewrites = dict.fromkeys(
            tuple(edit for edit in diff(original, fields) if index.permits(edit, indices_to_modify))
            for fields in self.rewrite_within(current_text, indices_to_modify)
        )
        return [edited(current_text, edits) for edits in rewrites if edits]
