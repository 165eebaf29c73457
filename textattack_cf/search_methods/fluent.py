"""The search of fluent-flip: a greedy search for a flip that is small and reads well.

A *miss* is an edited text that does not flip. The fast path's estimates only say which texts
deserve a second look. Each choice is made by the classifier's own scores, so that rounding changes
the time and seldom the answer.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import islice

import Levenshtein
from textattack.shared import AttackedText
from textattack.transformations import Transformation

from textattack_cf.goal_functions import LabelFlip, LabelFlipResult
from textattack_cf.goal_functions.importance import ranked_words
from textattack_cf.models.odds import log_odds
from textattack_cf.search_methods.base import EditSearch
from textattack_cf.search_methods.combining import EditCombiner
from textattack_cf.search_methods.space import EditSpace, Result, is_flip
from textattack_cf.text.edited_text import fields_of, indices_of, priority_of
from textattack_cf.text.edits import Edit, apply, character_cost, diff
from textattack_cf.text.words import words_and_emoji

# How many batches of candidates each step scores, for each of the row's fields.
_BATCHES_PER_STEP = 3
# After a flip, how many further batches of candidates are looked through for cheaper ones.
_BATCHES_AFTER_A_FLIP = 3
# A search that has failed starts again, until it has scored this many batches of texts.
_MAX_BATCHES, _MAX_FALLBACK_BATCHES = 25, 12
# How often the rewriter is called for a row that does not flip.
_REWRITER_CALLS = 2
# A step adds several edits at once if the text has more words than the first number, and steps
# like the best would take more than the second to flip it. A shorter text would reach the cap.
_LONG_TEXT, _MANY_STEPS = 40, 3
# When misses are ranked, how much cost the greatest gain toward a flip makes up for.
_GAIN_WEIGHT = 8.0
# How many of the best misses the classifier itself scores before one is chosen.
_MISSES_VERIFIED = 3


class FluentSearch(EditSearch):
    """Scores the most promising edits a batch at a time, and adds to the best until one flips.

    Among flips it returns the cheapest. A text's cost grows with the characters that have changed,
    and with the fluency cost that the transformation gave each edit, if it gives one.

    Args:
        batch_size: How many texts are scored at a time.
        rewriter: A transformation that is too slow to call at every step, such as a chat model. It
            is called after the first edits have been scored, and once more if nothing has flipped.
        fallback: A transformation whose edits are a last resort. If the row has no flip at all,
            the search starts again with those.

    Example:
        >>> search = FluentSearch(batch_size=8)
        >>> attack = CounterfactualAttack(LabelFlip(model), [MaxEditRate()], MaskedLMSwap(), search)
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
        """Return a flip by the attack's transformation, or else by the fallback."""
        flip = self._find_with(space, None, _MAX_BATCHES, _REWRITER_CALLS)
        has_earlier_flip = bool(space.used_words)
        if flip or self.fallback is None or has_earlier_flip:
            return flip
        return self._find_with(space, self.fallback, _MAX_FALLBACK_BATCHES, rewriter_calls=0)

    def _find_with(
        self, space: EditSpace, source: Transformation | None, max_batches: int, rewriter_calls: int
    ) -> Result | None:
        """Search the edits of `source`, or if it is None those of the attack's transformation."""
        singles = _candidates(space, space.original, source)
        limit = space.num_evaluated + max_batches * self.batch_size
        while space.num_evaluated < limit:
            flip, results = self._try(space, singles)
            if rewriter_calls > 0 and (rewritten := self._rewrites(space)):
                results += rewritten
                flip = _cheapest_flip(space, results)
            rewriter_calls -= 1
            if flip or not results or (flip := self._extend(space, results, source)):
                return flip
        return None

    def _score_batch(self, space: EditSpace, candidates: Iterator[AttackedText]) -> list[Result]:
        return space.evaluate(list(islice(candidates, self.batch_size)))

    def _try(
        self, space: EditSpace, candidates: Iterator[AttackedText]
    ) -> tuple[Result | None, list[Result]]:
        """Score the next few batches. Return their cheapest flip, and all of their results."""
        results: list[Result] = []
        for _ in range(_BATCHES_PER_STEP * len(space.fields)):
            batch = self._score_batch(space, candidates)
            results += batch
            if flip := _cheapest_flip(space, batch):
                to_beat = _cost(space, flip.attacked_text)
                others = islice(candidates, _BATCHES_AFTER_A_FLIP * self.batch_size)
                cheaper_texts = (text for text in others if _cost(space, text) < to_beat)
                cheaper = self._score_batch(space, cheaper_texts)
                return _cheapest_flip(space, cheaper) or flip, results + cheaper
        return None, results

    def _extend(
        self, space: EditSpace, results: list[Result], source: Transformation | None
    ) -> Result | None:
        """Add edits to the best miss, until it flips, no edit helps, or a constraint objects."""
        parent = space.initial
        labels_only = isinstance(space.goal, LabelFlip) and not space.goal.model.has_probabilities
        if labels_only or all(result.score == parent.score for result in results):
            random_sets = EditCombiner(space, parent, results).random_sets()
            return _cheapest_flip(space, self._score_batch(space, random_sets))
        # Each step edits another word or gap, so only a loop would reach this depth.
        for _ in range(2 * len(words_and_emoji(space.fields))):
            if not (space.queries_left and (misses := _best_misses(space, parent, results))):
                break
            best = misses[0]
            if flip := _cheapest_flip(space, [best]):  # Its estimate was far too low.
                return flip
            # First combine the edits that were just scored, as that takes no new proposals.
            gain = logit_margin(best) - logit_margin(parent)
            is_far = _MANY_STEPS * gain < -logit_margin(parent)
            adds_several = is_far and space.original.num_words > _LONG_TEXT
            if adds_several:
                flip, results = self._try(space, EditCombiner(space, parent, misses).chains())
                parent = max([best, *results], key=logit_margin)
            else:
                pairs = EditCombiner(space, parent, [best, *results]).pairs()
                flip, results = self._try(space, pairs)
                parent = best
            if not flip:
                flip, fresh = self._try(space, _candidates(space, parent.attacked_text, source))
                results = fresh if adds_several else results + fresh
            if flip:
                return flip
        return None

    def _rewrites(self, space: EditSpace) -> list[Result]:
        """Return the results for the rewriter's texts, and for each of their edits alone."""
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
        """Return the settings that TextAttack prints."""
        return ["batch_size", "rewriter", *super().extra_repr_keys()]


def logit_margin(result: Result) -> float:
    """Return the log-odds of the class aimed at, against the likeliest other class."""
    rival = 1 - result.score
    if isinstance(result, LabelFlipResult):
        second, first = sorted(result.raw_output.tolist())[-2:]
        rival = second if result.score >= first else first
    return float(log_odds(result.score / max(result.score + rival, 1e-300)))


def _cost(space: EditSpace, text: AttackedText) -> float:
    """Return the price of the characters that `text` has changed, plus its fluency cost."""
    before, after = space.fields, fields_of(text)
    distance = sum(Levenshtein.distance(old, after[field]) for field, old in before.items())
    return character_cost(before) * distance + space.fluency_cost(text)


def _cheapest_flip(space: EditSpace, results: Sequence[Result]) -> Result | None:
    """Return the cheapest confirmed flip, of those results that flip or by estimate nearly do."""
    if isinstance(space.goal, LabelFlip):
        results = list(map(space.goal.best_case, results))
    flips = filter(is_flip, results)
    return space.first_verified(sorted(flips, key=lambda flip: _cost(space, flip.attacked_text)))


def _best_misses(space: EditSpace, parent: Result, results: Sequence[Result]) -> list[Result]:
    """Return the results that are nearer to a flip than `parent`, with the best to extend first."""
    misses = _by_gain_and_cost(space, parent, results)
    verified = _by_gain_and_cost(space, parent, space.verified(misses[:_MISSES_VERIFIED]))
    return verified + misses[_MISSES_VERIFIED:] if verified else []


def _by_gain_and_cost(space: EditSpace, parent: Result, results: Sequence[Result]) -> list[Result]:
    """Rank the results that gain on `parent`. Gains may all be tiny, so they count relatively."""
    gains = {result: logit_margin(result) - logit_margin(parent) for result in results}
    greatest = max(gains.values(), default=0.0)

    def net_cost(result: Result) -> float:
        return _cost(space, result.attacked_text) - _GAIN_WEIGHT * gains[result] / greatest

    return sorted((result for result in results if gains[result] > 0), key=net_cost)


def _candidates(
    space: EditSpace, text: AttackedText, source: Transformation | None
) -> Iterator[AttackedText]:
    """Yield the single edits of `text`, with the most promising first.

    A transformation may edit only a few of the words that it is given. When its candidates run out,
    it is called again with the words that it passed over.
    """
    words, fields = space.open_words(text), fields_of(text)
    while space.queries_left:  # A text with no open word may still have emoji.
        found = space.propose(text, words, source)
        if all(priority_of(candidate) is not None for candidate in found):
            yield from sorted(found, key=lambda candidate: -(priority_of(candidate) or 0))
        else:
            yield from _by_importance(space, text, found)
        edits = {edit for candidate in found for edit in diff(fields, fields_of(candidate))}
        replaced = [edit for edit in edits if edit.start < edit.end]
        passed_over = [word for word in words if not any(map(Edit(*word).collides, replaced))]
        if len(passed_over) in (0, len(words)):
            return
        words = passed_over


def _by_importance(
    space: EditSpace, text: AttackedText, candidates: Sequence[AttackedText]
) -> list[AttackedText]:
    """Sort candidates that have no priority by the most important word that each one edits."""
    words = [Edit(*word) for word in ranked_words(space.goal, text, space.open_words(text))]

    def rank(candidate: AttackedText) -> int:
        edits = diff(fields_of(text), fields_of(candidate))
        ranks = (at for at, word in enumerate(words) if any(map(word.collides, edits)))
        return next(ranks, len(words))

    return sorted(candidates, key=rank)
