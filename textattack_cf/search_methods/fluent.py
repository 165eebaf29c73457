"""The search of fluent-flip."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator, Sequence

from textattack.shared import AttackedText
from textattack.transformations import Transformation

from textattack_cf.goal_functions import LabelFlip
from textattack_cf.goal_functions.importance import ranked_words
from textattack_cf.models.proposers.fluency import FluencyModel
from textattack_cf.search_methods.base import EditSearch
from textattack_cf.search_methods.combining import Siblings
from textattack_cf.search_methods.merit import Merit, log_odds
from textattack_cf.search_methods.space import EditSpace, Result, flips
from textattack_cf.text.edited_text import fields_of, indices_of
from textattack_cf.text.edits import Edit, apply, diff
from textattack_cf.text.language import is_english

_PAIRS_TRIED = 12
_REWRITE_ROUNDS = 2
_RECONSIDERED = 3
# Past this many words, a step may hold several edits. In a shorter text they would fill the cap.
_LONG_TEXT = 40


class FluentSearch(EditSearch):
    """Tries the most promising edits a batch at a time, and keeps the flip of most `Merit`.

    If none flips, it adds edits to the best miss until the constraints stop it, and then starts
    again with the next batch. So each edit costs a bounded number of queries. Where the scores
    show no slope, it tries random sets of edits instead.

    `rewriter` is a transformation too slow to call at every step. It is called once the first
    attempts are known, and once more if the row is still not flipped. With `only_english`, the
    `fluency` model reads no other language.
    """

    def __init__(
        self,
        fluency: FluencyModel | None = None,
        batch_size: int = 18,
        rewriter: Transformation | None = None,
        only_english: bool = False,
    ) -> None:
        super().__init__()
        self.fluency, self.batch_size, self.rewriter = fluency, batch_size, rewriter
        self.only_english = only_english

    def find(self, space: EditSpace) -> Result | None:
        merit, singles = self._merit(space), _candidates(space, space.original)
        is_graded = not isinstance(space.goal, LabelFlip) or space.goal.model.graded
        words = space.original.num_words
        tried: list[Result] = []
        starts: list[Result] = []
        for turn in itertools.count():
            results = self._try(space, merit, singles, insist=True)
            found, misses = list(results), [result for result in results if not flips(result)]
            tried += misses
            has_slope = any(miss.score != space.initial.score for miss in tried)
            if has_slope and not any(map(merit.is_convincing, found)):
                steps = merit.best_steps(space.initial, misses, read=False)
                found += _first(space, Siblings(space, space.initial, steps).pairs(), _PAIRS_TRIED)
            if turn < _REWRITE_ROUNDS:
                found += self._rewrites(space)
            if not (has_slope and is_graded) and not any(map(flips, found)):
                found += _first(
                    space, Siblings(space, space.initial, tried).draws(), self.batch_size
                )
            starts += misses
            found = list(filter(flips, found))
            if found and has_slope and not any(map(merit.is_natural, found)):
                found += filter(None, [self._deepen(space, merit, starts, 1)])
            if flip := space.first_verified(merit.best_flips(found)):
                return flip
            if not results or not space.queries_left:
                break
            # Each step edits another word or gap, so only a loop would reach this depth.
            if has_slope and (flip := self._deepen(space, merit, starts, 2 * words)):
                return flip
        return None

    def _merit(self, space: EditSpace) -> Merit:
        reads = not self.only_english or is_english(space.original.text)
        return Merit(space, self.fluency if reads else None)

    def _finish(self, space: EditSpace, result: Result) -> Result:
        """Each edit was chosen without the later ones. With them in place, a better one may do."""
        merit, best = self._merit(space), super()._finish(space, result)
        source = best.attacked_text.attack_attrs.get("last_transformation")
        largest_first = sorted(space.edits(best.attacked_text), key=_size, reverse=True)
        # Among many edits, a few better ones would not be worth their time.
        for edit in largest_first[: _RECONSIDERED * (len(largest_first) <= 2 * _RECONSIDERED)]:
            edits = space.edits(best.attacked_text)
            if len(edits) < 2 or edit not in edits:
                continue
            rest = apply(space.fields, [other for other in edits if other != edit])
            for text in space.constrain(space.original, [(rest, source)]):
                rivals = _first(space, _candidates(space, text), self.batch_size)
                rival = space.first_verified(merit.best_flips([best, *rivals]))
                if rival is not None and rival.attacked_text is not best.attacked_text:
                    best = merit.best_flips([best, super()._finish(space, rival)])[0]
        return best

    def _try(
        self, space: EditSpace, merit: Merit, candidates: Iterator[AttackedText], insist: bool
    ) -> list[Result]:
        """A batch, and another if it holds only poor flips or, with `insist`, none."""
        results = _first(space, candidates, self.batch_size)
        if (insist or any(map(flips, results))) and not any(map(merit.is_convincing, results)):
            results += _first(space, candidates, self.batch_size)
        return results

    def _deepen(
        self, space: EditSpace, merit: Merit, starts: list[Result], depth: int
    ) -> Result | None:
        """Add edits to the best of `starts`, which is taken off that list."""
        parent, results = space.initial, starts
        is_long = space.original.num_words > _LONG_TEXT
        for _ in range(depth):
            if not results or not space.queries_left:
                break
            node, *others = merit.best_steps(parent, results, read=True)
            results.remove(node)
            # Where two more such steps would not reach a flip, the other gains are taken with it.
            is_far = is_long and 3 * log_odds(node) - 2 * log_odds(parent) < 0
            helpful = [node, *(other for other in others if other.score > parent.score)]
            chains = Siblings(space, parent, helpful).chains()
            leaps = _first(space, chains, self.batch_size if is_far else 1)
            results = list(filter(flips, leaps))[:1]
            if not (results and is_far):
                parent = max([node, *leaps], key=log_odds) if is_far else node
                results += self._try(space, merit, _candidates(space, parent.attacked_text), False)
            if flip := space.first_verified(merit.best_flips(results)):
                return flip
        return None

    def _rewrites(self, space: EditSpace) -> list[Result]:
        """Results for the rewriter's texts, and for each of their edits alone."""
        if self.rewriter is None or not space.queries_left:
            return []
        allowed = indices_of(space.original, space.open_words(space.original))
        rewrites = self.rewriter(space.original, indices_to_modify=allowed)
        versions = [fields_of(text) for text in rewrites]
        versions += [apply(space.fields, [e]) for text in rewrites for e in space.edits(text)]
        texts = space.constrain(space.original, ((fields, self.rewriter) for fields in versions))
        results = space.evaluate(texts)
        # Pruned first, or a good rewrite would lose to any small edit.
        if flip := space.closest_flip(results):
            results.append(self._finish(space, flip))
        return results

    def extra_repr_keys(self) -> list[str]:
        return ["fluency", "batch_size", "rewriter", *super().extra_repr_keys()]


def _first(space: EditSpace, texts: Iterable[AttackedText], count: int) -> list[Result]:
    return space.evaluate(list(itertools.islice(texts, count)))


def _size(edit: Edit) -> int:
    return max(edit.end - edit.start, len(edit.text))


def _candidates(space: EditSpace, text: AttackedText) -> Iterator[AttackedText]:
    """Most promising first. When they run out, the words passed over get their turn."""
    words, fields = space.open_words(text), fields_of(text)
    while words and space.queries_left:
        found = space.propose(text, words)
        if all("promise" in candidate.attack_attrs for candidate in found):
            yield from sorted(found, key=lambda candidate: -candidate.attack_attrs["promise"])
        else:
            yield from _by_importance(space, text, found)
        edits = {edit for candidate in found for edit in diff(fields, fields_of(candidate))}
        replaced = [edit for edit in edits if edit.start < edit.end]
        left = [word for word in words if not any(map(Edit(*word).collides, replaced))]
        words = left if len(left) < len(words) else []


def _by_importance(
    space: EditSpace, text: AttackedText, candidates: Sequence[AttackedText]
) -> list[AttackedText]:
    """For transformations that give no promise: those that edit the words relied on come first."""
    words = [Edit(*word) for word in ranked_words(space.goal, text, space.open_words(text))]

    def rank(candidate: AttackedText) -> int:
        edits = diff(fields_of(text), fields_of(candidate))
        ranks = (at for at, word in enumerate(words) if any(map(word.collides, edits)))
        return next(ranks, len(words))

    return sorted(candidates, key=rank)
