"""Which text is best: a flip that is small and natural, or the step that brings one nearest.

Estimates only say which texts deserve a second look. Each choice is made by the model's own scores,
so that rounding changes the time and seldom the answer.
"""

from __future__ import annotations

from collections.abc import Sequence

import Levenshtein
from textattack.shared import AttackedText

from textattack_cf.goal_functions import LabelFlipResult
from textattack_cf.models.odds import log_odds
from textattack_cf.search_methods.space import EditSpace, Result, flips
from textattack_cf.text.edited_text import fields_of
from textattack_cf.text.edits import character_price

# What the greatest gain toward a flip is worth to a step, in units of cost.
_GAIN = 8.0
_STEPS_CHECKED = 3


def logit_margin(result: Result) -> float:
    """The log-odds of the class aimed at, against its nearest rival."""
    rival = 1 - result.score
    if isinstance(result, LabelFlipResult):
        second, first = sorted(result.raw_output.tolist())[-2:]
        rival = second if result.score >= first else first
    return float(log_odds(result.score / max(result.score + rival, 1e-300)))


def cost(space: EditSpace, text: AttackedText) -> float:
    """For how much of the original is changed, and for how oddly that reads."""
    before, after = space.fields, fields_of(text)
    distance = sum(Levenshtein.distance(old, after[field]) for field, old in before.items())
    return character_price(before) * distance + space.fluency_cost(text)


def best_flip(space: EditSpace, results: Sequence[Result]) -> Result | None:
    """The cheapest that the model confirms, of those that flip or by their estimate nearly do."""
    hopes = filter(flips, map(space.at_best, results))
    return space.first_verified(sorted(hopes, key=lambda hope: cost(space, hope.attacked_text)))


def best_steps(space: EditSpace, parent: Result, results: Sequence[Result]) -> list[Result]:
    """The misses that gain on `parent`, with the best to go on from first."""
    steps = _ranked(space, parent, results)
    checked = _ranked(space, parent, space.verified(steps[:_STEPS_CHECKED]))
    return checked + steps[_STEPS_CHECKED:] if checked else []


def _ranked(space: EditSpace, parent: Result, results: Sequence[Result]) -> list[Result]:
    """Gains count against the greatest, as they may all be tiny."""
    gains = [(logit_margin(result) - logit_margin(parent), result) for result in results]
    greatest = max((gain for gain, _ in gains), default=0.0)
    gains = [pair for pair in gains if pair[0] > 0]
    gains.sort(key=lambda pair: cost(space, pair[1].attacked_text) - _GAIN * pair[0] / greatest)
    return [result for _, result in gains]
