"""The search of paraphrase-flip, which looks for the smallest set of proposals that flips."""

from __future__ import annotations

from textattack_cf.goal_functions.importance import ranked_words
from textattack_cf.search_methods.base import EditSearch
from textattack_cf.search_methods.combining import Combination, Move, children, evaluated
from textattack_cf.search_methods.space import EditSpace, Result, is_flip
from textattack_cf.text.words import Word

# How many single changes are kept for combining, and how many texts each level extends.
_POOL_SIZE, _BEAM_WIDTH = 10, 2
# How many flips a level verifies. A goal may refuse a flip, and its checks may be slow.
_FLIPS_VERIFIED = 3
# A text with more words than this is changed only near its start and its most important words.
_LONG_TEXT = 60
# How many words on each side of those may change too, so that a phrase fits.
_WINDOW = 2


class FewestChanges(EditSearch):
    """Tries each proposal alone, then the most helpful ones in twos, in threes, and so on.

    It suits a transformation that has few proposals. A proposal that edits several words is never
    split.

    Args:
        max_changes: The most proposals to combine in one text.

    Example:
        >>> search = FewestChanges(max_changes=2)
        >>> attack = CounterfactualAttack(LabelFlip(model), [], WordSwapContract(), search)
    """

    def __init__(self, max_changes: int = 4) -> None:
        super().__init__()
        self.max_changes = max_changes

    def find(self, space: EditSpace) -> Result | None:
        """Return the closest flip among those with the fewest changes."""
        singles = space.propose(space.original, _words_to_change(space))
        # The closest first, in case the budget does not cover them all.
        singles.sort(key=space.similarity, reverse=True)
        results = space.evaluate(singles)
        helpful = [r for r in results if not is_flip(r) and r.score >= space.initial.score]
        helpful.sort(key=lambda result: -result.score)
        texts = [result.attacked_text for result in helpful[:_POOL_SIZE]]
        pool = [Move.of(text, space.edits(text)) for text in texts]
        beam = [Combination(text, space.edits(text)) for text in texts[:_BEAM_WIDTH]]
        for _ in range(self.max_changes - 1):
            if found := _closest_flip(space, results):
                return found
            steps = ((old, new) for old in beam for new in pool if not new.is_within(0, old.edits))
            level = evaluated(space, children(space, steps))
            results = list(level.values())
            misses = (node for node in level if not is_flip(level[node]))
            beam = sorted(misses, key=lambda node: -level[node].score)[:_BEAM_WIDTH]
        return _closest_flip(space, results)

    def extra_repr_keys(self) -> list[str]:
        """Return the settings that TextAttack prints."""
        return ["max_changes", *super().extra_repr_keys()]


def _words_to_change(space: EditSpace) -> list[Word] | None:
    """Return a long text's first words and those around its important ones, or None for all."""
    words = space.open_words(space.original)
    if len(words) <= _LONG_TEXT:
        return None
    important = ranked_words(space.goal, space.original, words)[: _LONG_TEXT // _WINDOW]
    centres = [0, *map(words.index, important)]
    return [word for at in centres for word in words[max(at - _WINDOW, 0) : at + _WINDOW + 1]]


def _closest_flip(space: EditSpace, results: list[Result]) -> Result | None:
    """Verify the few flips that are closest to the original, and return the first that holds."""
    flips = sorted(filter(is_flip, results), key=lambda r: -space.similarity(r.attacked_text))
    return space.first_verified(flips[:_FLIPS_VERIFIED])
