"""The search of fluent-flip."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence

from textattack.shared import AttackedText
from textattack.transformations import Transformation

from textattack_cf.goal_functions.importance import ranked_words
from textattack_cf.models.proposers.fluency import FluencyModel
from textattack_cf.search_methods.base import EditSearch
from textattack_cf.search_methods.merit import Merit, log_odds
from textattack_cf.search_methods.space import EditSpace, Result, flips
from textattack_cf.text.edited_text import fields_of, indices_of
from textattack_cf.text.edits import Edit, apply, diff

_PAIRS_TRIED = 12
_STEPS_CARRIED = 3
_REWRITE_ROUNDS = 2
_RECONSIDERED = 3


class FluentSearch(EditSearch):
    """Tries the most promising edits a batch at a time, and keeps the flip of most `Merit`.

    If none flips, it adds edits to the best miss until the constraints stop it, and then starts
    again with the next batch. So each edit costs a bounded number of queries.

    `rewriter` is a transformation too slow to call at every step. It is called once the first
    attempts are known, and once more if the row is still not flipped.
    """

    def __init__(
        self,
        fluency: FluencyModel | None = None,
        batch_size: int = 18,
        rewriter: Transformation | None = None,
    ) -> None:
        super().__init__()
        self.fluency, self.batch_size, self.rewriter = fluency, batch_size, rewriter

    def find(self, space: EditSpace) -> Result | None:
        merit, singles = Merit(space.initial, self.fluency), _candidates(space, space.original)
        starts: list[Result] = []
        for turn in itertools.count():
            results = self._try(space, merit, singles, insist=True)
            pairs = [] if any(map(merit.is_convincing, results)) else _pairs(space, results)
            found = space.evaluate(pairs)
            if any(map(flips, results)):  # A second edit has to earn its place.
                found = list(filter(merit.is_convincing, found))
            if turn < _REWRITE_ROUNDS:
                found += self._rewrites(space)
            if flip := space.first_verified(merit.best_flips(results + found)):
                return flip
            starts += results
            if not results or not space.queries_left:
                break
            if flip := self._deepen(space, merit, starts):
                return flip
        return None

    def _finish(self, space: EditSpace, result: Result) -> Result:
        """Each edit was chosen without the later ones. With them in place, a better one may do."""
        merit, best = Merit(space.initial, self.fluency), super()._finish(space, result)
        source = best.attacked_text.attack_attrs.get("last_transformation")
        largest_first = sorted(space.edits(best.attacked_text), key=_size, reverse=True)
        for edit in largest_first[:_RECONSIDERED]:
            edits = space.edits(best.attacked_text)
            if len(edits) < 2 or edit not in edits:
                continue
            rest = apply(space.fields, [other for other in edits if other != edit])
            for text in space.constrain(space.original, [(rest, source)]):
                batch = list(itertools.islice(_candidates(space, text), self.batch_size))
                rival = space.first_verified(merit.best_flips([best, *space.evaluate(batch)]))
                if rival is not None and rival.attacked_text is not best.attacked_text:
                    best = merit.best_flips([best, super()._finish(space, rival)])[0]
        return best

    def _try(
        self, space: EditSpace, merit: Merit, candidates: Iterator[AttackedText], insist: bool
    ) -> list[Result]:
        """A batch, and another if it holds only thin flips or, with `insist`, none."""
        results = space.evaluate(list(itertools.islice(candidates, self.batch_size)))
        if (insist or any(map(flips, results))) and not any(map(merit.is_convincing, results)):
            results += space.evaluate(list(itertools.islice(candidates, self.batch_size)))
        return results

    def _deepen(self, space: EditSpace, merit: Merit, starts: list[Result]) -> Result | None:
        """Add edits to the best of `starts`, which is taken off that list."""
        parent, results = space.initial, starts
        # Each step edits another word or gap, so this only stops transformations that loop.
        for _ in range(2 * space.original.num_words):
            if not results or not space.queries_left:
                break
            node, *siblings = merit.best_steps(parent, results)
            results.remove(node)
            helpful = [other for other in siblings if other.score > parent.score][:_STEPS_CARRIED]
            carried = [text for other in helpful for text in _merged(space, parent, node, other)]
            children = itertools.chain(carried, _candidates(space, node.attacked_text))
            parent, results = node, self._try(space, merit, children, insist=False)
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


def _pairs(space: EditSpace, singles: Sequence[Result]) -> list[AttackedText]:
    """The best misses, two at a time. Neither flips alone, so pruning will keep both."""
    misses = [
        (log_odds(result) + result.attacked_text.attack_attrs.get("promise", 0.0) / 2, result)
        for result in singles
        if not flips(result)
    ]
    couples = sorted(itertools.combinations(misses, 2), key=lambda two: -two[0][0] - two[1][0])
    texts = (text for (_, a), (_, b) in couples for text in _merged(space, space.initial, a, b))
    return list(itertools.islice(texts, _PAIRS_TRIED))


def _merged(space: EditSpace, parent: Result, one: Result, other: Result) -> list[AttackedText]:
    """The text with two siblings' edits, if it is allowed. Edits that touch would not read well."""
    before = fields_of(parent.attacked_text)
    first, second = (diff(before, fields_of(result.attacked_text)) for result in (one, other))
    if any(
        a.field == b.field and a.start <= b.end and b.start <= a.end for a in first for b in second
    ):
        return []
    source = other.attacked_text.attack_attrs["last_transformation"]
    return space.constrain(one.attacked_text, [(apply(before, first + second), source)])
