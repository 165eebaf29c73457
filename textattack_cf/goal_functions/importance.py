"""Which words a classifier relies on."""

from __future__ import annotations

import math
from collections.abc import Sequence
from random import Random
from statistics import covariance

from textattack.goal_functions import GoalFunction
from textattack.shared import AttackedText

from textattack_cf.goal_functions.label_flip import LabelFlip
from textattack_cf.models.classifiers.gradients import Gradient
from textattack_cf.text.edited_text import edited, fields_of
from textattack_cf.text.edits import Edit
from textattack_cf.text.words import Word, whole_words

# Past this many words, occlusion removes runs of words, then the words of the best runs.
_OCCLUDED_AT_ONCE = 40
_FEW_WORDS, _HALVES = 4, 20


def ranked_words(
    goal: GoalFunction, text: AttackedText, words: Sequence[Word] | None = None
) -> list[Word]:
    """`words`, or all of the text's, with the most relied on first."""
    scores = importance(goal, text, whole_words(fields_of(text)) if words is None else words)
    return sorted(scores, key=lambda word: -scores[word])


def gradient_at(goal: GoalFunction, text: AttackedText, exact: bool = False) -> Gradient | None:
    """Return the gradient toward the class that a `LabelFlip` aims at, if one is to be had."""
    if not isinstance(goal, LabelFlip):
        return None
    return goal.session.gradient(text, goal.aim(text), exact)


def importance(
    goal: GoalFunction, text: AttackedText, words: Sequence[Word], exact: bool = False
) -> dict[Word, float]:
    """Gradient saliency, or else occlusion; never negative. Words out of sight are left out."""
    if gradient := gradient_at(goal, text, exact):
        return {word: gradient.saliency(word) for word in words if gradient.tokens.of(word)}
    scores = _occlusion(goal, text, words)
    lowest = min(scores.values(), default=0.0)
    return dict.fromkeys(words, 0.0) | {word: score - lowest for word, score in scores.items()}


def _occlusion(goal: GoalFunction, text: AttackedText, words: Sequence[Word]) -> dict[Word, float]:
    """The score without each word. It takes at most half of the queries that are left."""
    limits = goal.session if isinstance(goal, LabelFlip) else goal
    allowance = int(min((limits.query_budget - limits.num_queries) / 2, 3 * _OCCLUDED_AT_ONCE))

    def scores_without(runs: Sequence[Sequence[Word]]) -> list[float]:
        texts = [edited(text, (Edit(*word[:3], "") for word in run)) for run in runs]
        if isinstance(goal, LabelFlip):
            results = goal.get_results(texts, verify=False)[0]
        else:
            results = goal.get_results(texts)[0]
        return [result.score for result in results]

    while len(words) > min(allowance, _OCCLUDED_AT_ONCE) and allowance > 3:
        count = min(allowance // 2, _OCCLUDED_AT_ONCE)
        size = math.ceil(len(words) / count)
        runs = [words[start : start + size] for start in range(0, len(words), size)]
        by_score = sorted(zip(scores_without(runs), runs, strict=False), key=lambda pair: -pair[0])
        # The best run is kept whole, however long: the word that matters may be its last.
        words = [word for _, run in by_score for word in run][: max(count, size)]
        allowance -= len(runs)
    if isinstance(goal, LabelFlip) and not goal.model.has_probabilities and len(words) > _FEW_WORDS:
        # One word less seldom changes a label, so random halves of them go.
        draws = range(min(allowance, _HALVES))
        halves = [[word for word in words if _coin(word, draw)] for draw in draws]
        scores = scores_without(halves)
        return {
            word: covariance(scores, [word in half for half in halves[: len(scores)]])
            for word in (words if len(scores) > 1 else ())
        }
    singles = [[word] for word in words[:allowance]]
    return dict(zip(words, scores_without(singles), strict=False))


def _coin(word: Word, draw: int) -> bool:
    return Random(f"{draw} {word}").random() < 0.5
