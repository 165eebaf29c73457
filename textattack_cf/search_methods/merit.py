"""Which counterfactual is best: close to the original, fluent, and firmly in the new class."""

from __future__ import annotations

import math
from collections.abc import Sequence

import Levenshtein

from textattack_cf.models.proposers.fluency import FluencyModel
from textattack_cf.search_methods.space import Result, flips
from textattack_cf.text.edited_text import fields_of
from textattack_cf.text.edits import Edit, apply, diff
from textattack_cf.text.words import Fields

# A flip's merit is in units of similarity. These weigh its squared log-odds, because a second model
# mostly disputes all but the firmest flips, and the loss that it adds to each token around it.
_FIRMNESS, _DISFLUENCY = 0.0063, 0.1
_FIRMEST = 9.0
# Past this many characters firmness counts for less, as it comes only with more edits.
_FIRM_UP_TO = 100
_JARRING = 0.2
# In a longer text a changed character costs what it would at this length, or it would be free.
_LONGEST = 55
# How many of the best the fluency model reads.
_FLIPS_READ, _STEPS_READ = 8, 3
# The characters that it reads around an edit, in a text too long to read whole.
_BEFORE, _AFTER, _READ_WHOLE = 45, 25, 80


def log_odds(result: Result) -> float:
    """Of the class aimed at. It still tells texts apart where probabilities saturate."""
    return math.log(max(result.score, 1e-12) / max(1 - result.score, 1e-12))


class Merit:
    def __init__(self, initial: Result, fluency: FluencyModel | None) -> None:
        self._original, self._fluency = fields_of(initial.attacked_text), fluency
        self._convincing = min(_FIRMEST - 1, -0.8 * log_odds(initial))

    def is_convincing(self, result: Result) -> bool:
        """Whether a flip is about as firm as the prediction that it overturns."""
        return flips(result) and log_odds(result) >= self._convincing

    def best_flips(self, results: Sequence[Result]) -> list[Result]:
        weight = _FIRMNESS * min(1, _FIRM_UP_TO / _length(self._original))

        def merit(result: Result) -> float:
            after = fields_of(result.attacked_text)
            length = min(max(_length(self._original), _length(after)), _LONGEST)
            firmness = min(max(log_odds(result), 0), _FIRMEST) ** 2
            return weight * firmness - _distance(self._original, after) / length

        scored = [(merit(result), result) for result in results if flips(result)]
        return self._ranked(self._original, scored, _DISFLUENCY, _FLIPS_READ)

    def best_steps(self, parent: Result, results: Sequence[Result]) -> list[Result]:
        """Misses to go on from. Gains count against the greatest, as they may all be tiny."""
        before = fields_of(parent.attacked_text)
        gains = [log_odds(result) - log_odds(parent) for result in results]
        greatest = max(*gains, 1e-9)
        scored = [
            (gain / greatest - 0.045 * _distance(before, fields_of(result.attacked_text)), result)
            for gain, result in zip(gains, results, strict=True)
        ]
        return self._ranked(before, scored, 0.5, _STEPS_READ)

    def _ranked(
        self, before: Fields, scored: list[tuple[float, Result]], disfluency: float, count: int
    ) -> list[Result]:
        """Best first, once the first `count` have paid for reading worse than `before`."""
        scored.sort(key=lambda pair: -pair[0])
        read, rest = scored[:count], scored[count:]
        if self._fluency and len(read) > 1:
            passages = [_passages(before, fields_of(result.attacked_text)) for _, result in read]
            texts = list(dict.fromkeys(t for pairs in passages for pair in pairs for t in pair))
            loss = dict(zip(texts, self._fluency.losses(texts), strict=True))
            read = [
                (
                    merit - disfluency * sum(_cost(loss[new] - loss[old]) for old, new in pairs),
                    result,
                )
                for (merit, result), pairs in zip(read, passages, strict=True)
            ]
            read.sort(key=lambda pair: -pair[0])
        return [result for _, result in read + rest]


def _cost(added_loss: float) -> float:
    """One jarring edit is worse than two slightly odd ones."""
    return added_loss + _JARRING * max(added_loss, 0) ** 2


def _length(fields: Fields) -> int:
    return sum(map(len, fields.values()))


def _distance(before: Fields, after: Fields) -> int:
    return sum(Levenshtein.distance(text, after[field]) for field, text in before.items())


def _passages(before: Fields, after: Fields) -> list[tuple[str, str]]:
    """The words around each cluster of edits, without the edits and with them."""
    clusters: list[tuple[str, int, int, list[Edit]]] = []
    for edit in diff(before, after):
        text, members = before[edit.field], [edit]
        start, end = 0, len(text)
        if len(text) > _READ_WHOLE:
            reach = max(edit.start - _BEFORE, 0)
            start = max(text.rfind(" ", 0, reach), reach - _BEFORE, 0)
            reach = min(edit.end + _AFTER, len(text))
            end = min(f"{text} ".find(" ", reach), reach + _AFTER)
        if clusters and clusters[-1][0] == edit.field and edit.start <= clusters[-1][2]:
            _, start, _, earlier = clusters.pop()
            members = earlier + members
        clusters.append((edit.field, start, end, members))
    return [
        (before[field][start:end], apply({field: before[field][:end]}, members)[field][start:])
        for field, start, end, members in clusters
    ]
