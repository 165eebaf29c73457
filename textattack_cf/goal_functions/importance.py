"""Which words a classifier relies on."""

from __future__ import annotations

import math
from collections.abc import Sequence

from textattack.goal_functions import GoalFunction
from textattack.shared import AttackedText

from textattack_cf.goal_functions.label_flip import LabelFlip
from textattack_cf.text.edited_text import edited, fields_of
from textattack_cf.text.edits import Edit
from textattack_cf.text.words import Word, whole_words

# Past this many words, occlusion removes runs of words, then the words of the best runs.
_OCCLUDED_AT_ONCE = 40


def ranked_words(
    goal: GoalFunction, text: AttackedText, words: Sequence[Word] | None = None
) -> list[Word]:
    """`words`, or all of the text's, with the most relied on first."""
    scores = importance(goal, text, whole_words(fields_of(text)) if words is None else words)
    return sorted(scores, key=lambda word: -scores[word])


def importance(goal: GoalFunction, text: AttackedText, words: Sequence[Word]) -> dict[Word, float]:
    """Gradient saliency, or else occlusion; never negative. Words out of sight are left out."""
    if isinstance(goal, LabelFlip) and goal.model.has_gradients:
        gradient = goal.gradient(text)
        if gradient is None:
            return dict.fromkeys(words, 0.0)
        return {word: gradient.saliency(word) for word in words if gradient.tokens.of(word)}
    scores = _occlusion(goal, text, words)
    lowest = min(scores.values(), default=0.0)
    return dict.fromkeys(words, 0.0) | {word: score - lowest for word, score in scores.items()}


def _occlusion(goal: GoalFunction, text: AttackedText, words: Sequence[Word]) -> dict[Word, float]:
    """The score without each word. It takes at most half of the queries that are left."""
    allowance = int(min((goal.query_budget - goal.num_queries) / 2, 2 * _OCCLUDED_AT_ONCE))

    def scores_without(runs: Sequence[Sequence[Word]]) -> list[float]:
        texts = [edited(text, (Edit(*word[:3], "") for word in run)) for run in runs]
        if isinstance(goal, LabelFlip):
            results = goal.get_results(texts, verify=False)[0]
        else:
            results = goal.get_results(texts)[0]
        return [result.score for result in results]

    half = allowance // 2
    if len(words) > min(allowance, _OCCLUDED_AT_ONCE) and half:
        size = math.ceil(len(words) / half)
        runs = [words[start : start + size] for start in range(0, len(words), size)]
        by_score = sorted(zip(scores_without(runs), runs, strict=False), key=lambda pair: -pair[0])
        words = [word for _, run in by_score for word in run][:half]
    singles = [[word] for word in words[:allowance]]
    return dict(zip(words, scores_without(singles), strict=False))
