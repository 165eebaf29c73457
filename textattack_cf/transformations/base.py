"""What our transformations share."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Collection, Iterable, Sequence

from textattack.shared import AttackedText
from textattack.transformations import Transformation, WordSwap

from textattack_cf.text.edited_text import WordIndex, editable_words, edited, fields_of
from textattack_cf.text.edits import Edit, diff
from textattack_cf.text.words import Fields, Word, match_case

Proposal = tuple[Edit, float]
"""An edit, and how promising it looks beside the transformation's others."""


class CounterfactualTransformation(Transformation):
    """The base of our transformations. `CounterfactualAttack` calls its hooks during a run.

    Each hook does nothing by default, and a transformation must work without them too.
    """

    looks_ahead = False
    """Whether `expect` should be called."""
    failure: str | None = None
    """Why it had nothing to propose for the current row."""

    def prepare(self, corpus: Sequence[Fields]) -> str | None:
        """Learn from the run's first texts. Returns a key for that, if results depend on it."""
        return None

    def expect(self, text: AttackedText, gold: int | None) -> None:
        """Start work on a row that is coming soon. `gold` is the index of its gold class."""

    def usage(self) -> dict[str, int]:
        """Return counts of chat calls and tokens."""
        return {}


class WordTransformation(CounterfactualTransformation):
    """Proposes one edit at a time, at or beside whole words.

    Each candidate has a `priority`. Our searches use that to choose what to try first, and manage
    without it.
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
            candidates[-1].priority = priority
        return candidates


class WholeWordSwap(WordTransformation, WordSwap):
    """A `WordSwap`, because TextAttack's word-level constraints apply to nothing else."""


def swap(word: Word, new: str) -> Edit:
    return Edit(word.field, word.start, word.end, match_case(new, word.text))


class RewriteTransformation(CounterfactualTransformation):
    """Proposes whole new texts. Changes to words that may not be modified are taken back."""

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
