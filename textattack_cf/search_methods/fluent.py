"""The search of fluent-flip."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import islice

from textattack.shared import AttackedText
from textattack.transformations import Transformation

from textattack_cf.goal_functions import LabelFlip
from textattack_cf.goal_functions.importance import ranked_words
from textattack_cf.search_methods.base import EditSearch
from textattack_cf.search_methods.combining import Siblings
from textattack_cf.search_methods.ranking import best_flip, best_steps, cost, logit_margin
from textattack_cf.search_methods.space import EditSpace, Result
from textattack_cf.text.edited_text import fields_of, indices_of, priority_of
from textattack_cf.text.edits import Edit, apply, diff
from textattack_cf.text.words import words_and_emoji

# In batches: the candidates that are scored for each step and field, and those among which a
# cheaper flip is looked for once there is one.
_TRIED, _LOOKED_AT = 3, 3
# A search that has failed starts again, unless it has scored so many batches' worth of texts.
_PATIENCE, _FALLBACK_PATIENCE = 25, 12
_REWRITE_ROUNDS = 2
# Past this many words, a step may hold several edits. In a shorter text they would fill the cap.
_LONG_TEXT = 40


class FluentSearch(EditSearch):
    """Proposes edits, scores a batch, and verifies its best flip or else extends its best miss.

    `rewriter` is a transformation too slow to call at every step. It is called once the first
    attempts are known, and once more if the row is still not flipped. `fallback` is one whose edits
    are a last resort: the search starts again with those if the row has no flip at all.
    """

    def __init__(
        self,
        *,
        batch_size: int = 6,
        rewriter: Transformation | None = None,
        fallback: Transformation | None = None,
    ) -> None:
        super().__init__()
        self.batch_size, self.rewriter, self.fallback = batch_size, rewriter, fallback

    @property
    def own_transformations(self) -> list[Transformation]:
        """The rewriter, if there is one."""
        return [self.rewriter] if self.rewriter else []

    def find(self, space: EditSpace) -> Result | None:
        flip = self._find_with(space, None, _PATIENCE, _REWRITE_ROUNDS)
        if flip or self.fallback is None or space.used_words:
            return flip
        return self._find_with(space, self.fallback, _FALLBACK_PATIENCE, 0)

    def _find_with(
        self, space: EditSpace, source: Transformation | None, patience: int, rewrites: int
    ) -> Result | None:
        """Searches the edits of `source`, or else those of the attack's own transformation."""
        singles = _candidates(space, space.original, source)
        enough = space.evaluated + patience * self.batch_size
        while space.evaluated < enough:
            flip, results = self._try(space, singles)
            if rewrites > 0 and (rewritten := self._rewrites(space)):
                results += rewritten
                flip = best_flip(space, results)
            rewrites -= 1
            if flip or not results or (flip := self._extend(space, results, source)):
                return flip
        return None

    def _score(self, space: EditSpace, candidates: Iterator[AttackedText]) -> list[Result]:
        return space.evaluate(list(islice(candidates, self.batch_size)))

    def _try(
        self, space: EditSpace, candidates: Iterator[AttackedText]
    ) -> tuple[Result | None, list[Result]]:
        """The best flip among the first candidates, and all that were scored."""
        results: list[Result] = []
        for _ in range(_TRIED * len(space.fields)):
            results += (batch := self._score(space, candidates))
            if flip := best_flip(space, batch):
                bar = cost(space, flip.attacked_text)
                others = islice(candidates, _LOOKED_AT * self.batch_size)
                cheaper = self._score(space, (text for text in others if cost(space, text) < bar))
                return best_flip(space, cheaper) or flip, results + cheaper
        return None, results

    def _extend(
        self, space: EditSpace, results: list[Result], source: Transformation | None
    ) -> Result | None:
        """Adds edits to the best miss, until it flips, nothing gains, or a constraint objects."""
        parent = space.initial
        is_graded = not isinstance(space.goal, LabelFlip) or space.goal.model.has_probabilities
        if not is_graded or all(result.score == parent.score for result in results):
            draws = Siblings(space, parent, results).draws()
            return best_flip(space, self._score(space, draws))
        # Each step edits another word or gap, so only a loop would reach this depth.
        for _ in range(2 * len(words_and_emoji(space.fields))):
            if not (space.queries_left and (steps := best_steps(space, parent, results))):
                break
            step = steps[0]
            if flip := best_flip(space, [step]):  # Its estimate was far too low.
                return flip
            # The edits just scored cost no proposal, so they are added first.
            combined = Siblings(space, parent, [step, *results]).pairs()
            is_far = 3 * (logit_margin(step) - logit_margin(parent)) < -logit_margin(parent)
            if leaps := is_far and space.original.num_words > _LONG_TEXT:
                combined = Siblings(space, parent, steps).chains()
            flip, results = self._try(space, combined)
            parent = max([step, *results], key=logit_margin) if leaps else step
            if not flip:
                flip, fresh = self._try(space, _candidates(space, parent.attacked_text, source))
                results = fresh if leaps else results + fresh
            if flip:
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
        return ["batch_size", "rewriter", *super().extra_repr_keys()]


def _candidates(
    space: EditSpace, text: AttackedText, source: Transformation | None
) -> Iterator[AttackedText]:
    """Most promising first. When they run out, the words passed over get their turn."""
    words, fields = space.open_words(text), fields_of(text)
    while space.queries_left:  # A text with no open word may still have emoji.
        found = space.propose(text, words, source)
        if all(priority_of(candidate) is not None for candidate in found):
            yield from sorted(found, key=lambda candidate: -(priority_of(candidate) or 0))
        else:
            yield from _by_importance(space, text, found)
        edits = {edit for candidate in found for edit in diff(fields, fields_of(candidate))}
        replaced = [edit for edit in edits if edit.start < edit.end]
        left = [word for word in words if not any(map(Edit(*word).collides, replaced))]
        if len(left) in (0, len(words)):
            return
        words = left


def _by_importance(
    space: EditSpace, text: AttackedText, candidates: Sequence[AttackedText]
) -> list[AttackedText]:
    """For transformations that give no priority: those that edit the words relied on come first."""
    words = [Edit(*word) for word in ranked_words(space.goal, text, space.open_words(text))]

    def rank(candidate: AttackedText) -> int:
        edits = diff(fields_of(text), fields_of(candidate))
        ranks = (at for at, word in enumerate(words) if any(map(word.collides, edits)))
        return next(ranks, len(words))

    return sorted(candidates, key=rank)
