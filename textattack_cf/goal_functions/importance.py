"""Measuring which words a classifier relies on: by gradient, or else by occlusion.

Occlusion removes words and watches the goal's score. Both ways count against the row's budget.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from random import Random
from statistics import covariance

from textattack.goal_functions import GoalFunction
from textattack.shared import AttackedText

from textattack_cf.goal_functions.label_flip import LabelFlip
from textattack_cf.models.classifiers.gradients import Gradient
from textattack_cf.text.edited_text import edited
from textattack_cf.text.edits import Edit
from textattack_cf.text.words import Word

# With more words than this, occlusion first removes runs of words, to narrow them down.
_MAX_SINGLE_WORDS = 40
_MAX_OCCLUSION_QUERIES = 120
# For a model that gives only labels: above how many words random halves are removed, and how often.
_FEW_WORDS, _RANDOM_HALVES = 4, 20


def ranked_words(goal: GoalFunction, text: AttackedText, words: Sequence[Word]) -> list[Word]:
    """Return `words` with the most important first."""
    scores = importance(goal, text, words)
    return sorted(scores, key=lambda word: -scores[word])


def importance(
    goal: GoalFunction, text: AttackedText, words: Sequence[Word], exact: bool = False
) -> dict[Word, float]:
    """Return how much the classifier relies on each of `words`, as a number that is at least 0.

    With gradients, words past the end of the model's window are left out. `exact` keeps the
    gradient off the fast path.
    """
    if gradient := gradient_at(goal, text, exact):
        return {word: gradient.saliency(word) for word in words if gradient.tokens.of(word)}
    scores = _occlusion(goal, text, words)
    lowest = min(scores.values(), default=0.0)
    return dict.fromkeys(words, 0.0) | {word: score - lowest for word, score in scores.items()}


def gradient_at(goal: GoalFunction, text: AttackedText, exact: bool = False) -> Gradient | None:
    """Return the gradient toward the class that a `LabelFlip` aims at, or None if there is none."""
    if not isinstance(goal, LabelFlip):
        return None
    return goal.session.gradient(text, goal.aimed_class(text), exact)


def _occlusion(goal: GoalFunction, text: AttackedText, words: Sequence[Word]) -> dict[Word, float]:
    """Return the goal's score without each word, from at most half of the queries that are left."""
    limits = goal.session if isinstance(goal, LabelFlip) else goal
    allowance = int(min((limits.query_budget - limits.num_queries) / 2, _MAX_OCCLUSION_QUERIES))
    unverified = {"verify": False} if isinstance(goal, LabelFlip) else {}

    def scores_without(groups: Sequence[Sequence[Word]]) -> list[float]:
        texts = [edited(text, (Edit(*word[:3], "") for word in group)) for group in groups]
        return [result.score for result in goal.get_results(texts, **unverified)[0]]

    # Each pass takes at most half of the allowance, and needs two runs to narrow anything down.
    while len(words) > min(allowance, _MAX_SINGLE_WORDS) and allowance // 2 >= 2:
        count = min(allowance // 2, _MAX_SINGLE_WORDS)
        size = math.ceil(len(words) / count)
        runs = [words[start : start + size] for start in range(0, len(words), size)]
        by_score = sorted(zip(scores_without(runs), runs, strict=False), key=lambda pair: -pair[0])
        # The best run is kept whole, however long: the word that matters may be its last.
        words = [word for _, run in by_score for word in run][: max(count, size)]
        allowance -= len(runs)
    if isinstance(goal, LabelFlip) and not goal.model.has_probabilities and len(words) > _FEW_WORDS:
        # Removing one word seldom changes a label. So remove random halves, and see whose removal
        # goes with a higher score.
        draws = range(min(allowance, _RANDOM_HALVES))
        halves = [[word for word in words if _is_drawn(word, draw)] for draw in draws]
        scores = scores_without(halves)
        if len(scores) < 2:
            return {}
        scored = halves[: len(scores)]
        return {word: covariance(scores, [word in half for half in scored]) for word in words}
    singles = [[word] for word in words[:allowance]]
    return dict(zip(words, scores_without(singles), strict=False))


def _is_drawn(word: Word, draw: int) -> bool:
    """Toss a coin that falls the same way for this word and draw in every run."""
    return Random(f"{draw} {word}").random() < 0.5
