"""Which counterfactual is best: close to the original, natural, and firmly in the new class."""

from __future__ import annotations

import math
from collections.abc import Sequence

import Levenshtein

from textattack_cf.goal_functions import LabelFlipResult
from textattack_cf.models.proposers.fluency import FluencyModel
from textattack_cf.models.proposers.fluent_weights import MERIT
from textattack_cf.search_methods.awkwardness import awkwardness
from textattack_cf.search_methods.space import EditSpace, Result, flips
from textattack_cf.text.edited_text import fields_of
from textattack_cf.text.words import Fields

# Merit is the log-odds that a result reads well and changes the meaning, less this price for each
# share of the text that it changes. The price is a choice: it trades agreement for similarity.
_PRICE = 5.0
# In a longer text a changed character costs what it would at this length, or it would be free.
_LONGEST = 100
# What the greatest gain toward a flip is worth to a step.
_GAIN = 2.0
_FIRMEST = 9.0
# How many of the best the fluency model reads.
_FLIPS_READ, _STEPS_READ = 8, 3


def log_odds(result: Result) -> float:
    """Of the class aimed at, against its nearest rival. It tells saturated answers apart."""
    rival = 1 - result.score
    if isinstance(result, LabelFlipResult):
        second, first = sorted(result.raw_output.tolist())[-2:]
        rival = second if result.score >= first else first
    return math.log(max(result.score, 1e-12) / max(rival, 1e-12))


def firmness(result: Result) -> dict[str, float]:
    return {
        "probability": result.score,
        "certainty": (min(max(log_odds(result), 0), _FIRMEST) / _FIRMEST) ** 2,
    }


def _weighed(features: dict[str, float]) -> float:
    return sum(MERIT.get(name, 0) * value for name, value in features.items())


class Merit:
    def __init__(self, space: EditSpace, fluency: FluencyModel | None) -> None:
        self._space, self._fluency = space, fluency
        self._convincing = min(_FIRMEST - 1, -0.8 * log_odds(space.initial))
        self._length = min(sum(map(len, space.fields.values())), _LONGEST)

    def is_convincing(self, result: Result) -> bool:
        """Whether a flip is natural, and about as firm as the prediction that it overturns."""
        return flips(result) and log_odds(result) >= self._convincing and self.is_natural(result)

    def is_natural(self, result: Result) -> bool:
        """Whether each edit, on average, is likelier than not to read well."""
        text = result.attacked_text
        return self._space.oddness(text) <= math.log(2) * len(self._space.edits(text))

    def best_flips(self, results: Sequence[Result]) -> list[Result]:
        scored = [(_weighed(firmness(result)), result) for result in filter(flips, results)]
        return self._ranked(self._space.fields, scored, _FLIPS_READ)

    def best_steps(self, parent: Result, results: Sequence[Result], read: bool) -> list[Result]:
        """Misses to go on from. Gains count against the greatest, as they may all be tiny."""
        misses = [result for result in results if not flips(result)]
        gains = [log_odds(miss) - log_odds(parent) for miss in misses]
        greatest = max([*gains, 1e-9])
        scored = [(_GAIN * gain / greatest, miss) for gain, miss in zip(gains, misses, strict=True)]
        return self._ranked(fields_of(parent.attacked_text), scored, _STEPS_READ * read)

    def _ranked(
        self, before: Fields, scored: list[tuple[float, Result]], count: int
    ) -> list[Result]:
        """Best first. All pay for their edits, and the first `count` for how they read."""
        scored = [(merit - self._cost(before, result), result) for merit, result in scored]
        scored.sort(key=lambda pair: -pair[0])
        read, rest = scored[:count], scored[count:]
        if self._fluency and len(read) > 1:
            afters = [fields_of(result.attacked_text) for _, result in read]
            signs = awkwardness(self._fluency, before, afters)
            read = [
                (merit + _weighed(sign._asdict()), result)
                for (merit, result), sign in zip(read, signs, strict=True)
            ]
            read.sort(key=lambda pair: -pair[0])
        return [result for _, result in read + rest]

    def _cost(self, before: Fields, result: Result) -> float:
        after = fields_of(result.attacked_text)
        distance = sum(Levenshtein.distance(text, after[field]) for field, text in before.items())
        oddness = self._space.oddness(result.attacked_text)
        return _PRICE * distance / self._length - MERIT["oddness"] * oddness
