"""The base classes of our transformations: one for swapping words, and one for whole rewrites."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Collection, Iterable, Sequence

from textattack.shared import AttackedText
from textattack.transformations import Transformation, WordSwap

from textattack_cf.text.edited_text import WordIndex, editable_words, edited, fields_of
from textattack_cf.text.edits import Edit, diff
from textattack_cf.text.words import Fields, Word, match_case

Proposal = tuple[Edit, float]
"""An edit, and its priority: how promising it looks beside the transformation's others."""


class CounterfactualTransformation(Transformation):
    """A TextAttack transformation with hooks, which `CounterfactualAttack` calls during a run.

    Each hook does nothing by default. TextAttack's own `Attack` calls none of them, so a
    transformation must work without them too.
    """

    looks_ahead = False
    """Whether `expect` should be called."""
    failure: str | None = None
    """Why it had nothing to propose for the current row. A row that does not flip reports this."""

    def prepare(self, corpus: Sequence[Fields]) -> str | None:
        """Learn from the run's first texts. Return a key for that, if results depend on it."""
        return None

    def expect(self, text: AttackedText, gold: int | None) -> None:
        """Start work on a row that is coming soon. `gold` is the index of its gold class."""

    def usage(self) -> dict[str, int]:
        """Return counts of chat calls and tokens."""
        return {}


class WholeWordSwap(CounterfactualTransformation, WordSwap):
    """The base of a transformation that replaces one whole word. A subclass defines `propose`.

    Unlike TextAttack's own swaps, it leaves the rest of the text exactly as it was typed. It is a
    `WordSwap` because TextAttack's word-level constraints apply to nothing else.

    Args:
        letters_to_insert: An argument of `WordSwap`, which is not used here.

    Example:
        >>> class Opposites(WholeWordSwap):
        ...     def propose(self, text, words):
        ...         return [(swap(word, "lively"), 0.0) for word in words if word.text == "dull"]
    """

    @abstractmethod
    def propose(self, text: AttackedText, words: list[Word]) -> Iterable[Proposal]:
        """Propose swaps.

        Args:
            text: The text to edit.
            words: Its words that may change. Each has a `field`, a `start`, an `end` and a `text`.

        Returns:
            Pairs of an edit and its priority. Our searches try those with a higher one first.
        """

    def _get_transformations(
        self, current_text: AttackedText, indices_to_modify: Collection[int]
    ) -> list[AttackedText]:
        if not (words := editable_words(current_text, indices_to_modify)):
            return []
        candidates = []
        for edit, priority in self.propose(current_text, words):
            candidates.append(edited(current_text, [edit]))
            candidates[-1].priority = priority
        return candidates


def swap(word: Word, new: str) -> Edit:
    """Make the edit that replaces a word, and keeps its letter case.

    Args:
        word: One of the words that `WholeWordSwap.propose` is given.
        new: Its replacement.

    Returns:
        The edit, for `propose` to return with a priority.

    Example:
        >>> swap(Word("text", 0, 4, "Dull"), "lively")
        Edit(field='text', start=0, end=4, text='Lively')
    """
    return Edit(word.field, word.start, word.end, match_case(new, word.text))


class RewriteTransformation(CounterfactualTransformation):
    """The base of a transformation that writes whole new texts. A subclass defines `rewrite`."""

    @abstractmethod
    def rewrite(self, text: AttackedText, indices: Collection[int]) -> Iterable[Fields]:
        """Return new versions of `text`.

        `indices` are TextAttack's indices of the words that may change. A subclass may ignore them,
        as changes to other words are undone afterwards.
        """

    def _get_transformations(
        self, current_text: AttackedText, indices_to_modify: Collection[int]
    ) -> list[AttackedText]:
        if not indices_to_modify:
            return []
        original, index = fields_of(current_text), WordIndex(current_text)
        distinct = dict.fromkeys(
            tuple(edit for edit in diff(original, fields) if index.permits(edit, indices_to_modify))
            for fields in self.rewrite(current_text, indices_to_modify)
        )
        return [edited(current_text, edits) for edits in distinct if edits]
