"""The search for transformations with few proposals, each of which must stay whole."""

from __future__ import annotations

from textattack_cf.goal_functions.importance import ranked_words
from textattack_cf.search_methods.base import EditSearch
from textattack_cf.search_methods.combining import Combination, Move, children, evaluated
from textattack_cf.search_methods.space import EditSpace, Result, flips
from textattack_cf.text.words import Word

_POOL = 10  # the single changes that get combined
_BEAM = 2
_CHECKS_A_LEVEL = 3  # A goal may turn a flip down, and its checks may be dear.
_WHOLE_TEXT = 60  # words
_REACH = 2  # Words on each side of an important one, so that phrases fit.


class FewestChanges(EditSearch):
    """Tries each proposal alone, then the most helpful ones together, one more at a time."""

    def __init__(self, max_changes: int = 4) -> None:
        super().__init__()
        self.max_changes = max_changes

    def find(self, space: EditSpace) -> Result | None:
        singles = space.propose(space.original, _places(space))
        singles.sort(key=space.similarity, reverse=True)  # in case the budget ends among them
        results = space.evaluate(singles)
        helpful = [r for r in _misses(results) if r.score >= space.initial.score][:_POOL]
        texts = [result.attacked_text for result in helpful]
        pool = [Move.of(text, space.edits(text)) for text in texts]
        beam = [Combination(text, space.edits(text)) for text in texts[:_BEAM]]
        for _ in range(self.max_changes - 1):
            if found := _closest_flip(space, results):
                return found
            steps = ((one, new) for one in beam for new in pool if not new.is_within(0, one.edits))
            grown = evaluated(space, children(space, steps))
            results = list(grown.values())
            misses = (one for one in grown if not flips(grown[one]))
            beam = sorted(misses, key=lambda one: -grown[one].score)[:_BEAM]
        return _closest_flip(space, results)

    def extra_repr_keys(self) -> list[str]:
        return ["max_changes", *super().extra_repr_keys()]


def _places(space: EditSpace) -> list[Word] | None:
    """Of a long text, only the start and the words around those that the classifier relies on."""
    words = space.open_words(space.original)
    if len(words) <= _WHOLE_TEXT:
        return None
    ranked = ranked_words(space.goal, space.original, words)[: _WHOLE_TEXT // _REACH]
    centres = [0, *map(words.index, ranked)]
    return [word for at in centres for word in words[max(at - _REACH, 0) : at + _REACH + 1]]


def _misses(results: list[Result]) -> list[Result]:
    return sorted((r for r in results if not flips(r)), key=lambda result: -result.score)


def _closest_flip(space: EditSpace, results: list[Result]) -> Result | None:
    flipped = sorted(filter(flips, results), key=lambda r: -space.similarity(r.attacked_text))
    return space.first_verified(flipped[:_CHECKS_A_LEVEL])
