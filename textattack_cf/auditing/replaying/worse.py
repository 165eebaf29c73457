"""Whether the new model is worse than the stored one, by more than chance on paired rows."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from textattack_cf.auditing.evidence.chance import FALSE_ALARMS, chance_of_so_uneven
from textattack_cf.auditing.evidence.subject import CannotCheck, Subject
from textattack_cf.auditing.findings import OF_THE_ROWS, REPAIRABLE
from textattack_cf.auditing.gates import OutcomeGate
from textattack_cf.auditing.replaying.changes import Replayed
from textattack_cf.auditing.replaying.retesting import Retest

# Any retraining moves all rows a little, and so all one way. Less than this is not called worse.
_LEAST_OVERALL, _LEAST_IN_A_PART = 0.005, 0.05
_FAMILIES = 4
"""Accuracy, classes, slices and the other findings share the chance of a false alarm."""


class _Paired(NamedTuple):
    """How wrong each of some texts went, before and now."""

    what: str
    before: np.ndarray
    now: np.ndarray
    least: float
    tries: int

    @property
    def is_worse(self) -> bool:
        change = self.now - self.before
        chance = chance_of_so_uneven(int((change > 0).sum()), int((change < 0).sum()))
        if chance * self.tries * _FAMILIES < FALSE_ALARMS and change.mean() >= self.least:
            return True
        # A small class among many can never be that sure, but it seldom loses so much by chance.
        return bool(chance < FALSE_ALARMS and change.mean() >= 0.4 * (1 - self.before.mean()))

    def __str__(self) -> str:
        return f"{self.what} went from {self.before.mean():.1%} to {self.now.mean():.1%}"


class _Comparison(NamedTuple):
    worse: list[_Paired]

    @property
    def found(self) -> bool:
        return bool(self.worse)


def no_worse_gate(
    rows: Sequence[Replayed], tests: Sequence[Retest], subject: Subject
) -> OutcomeGate:
    own = {n: test for n, test in enumerate(tests, start=1) if test.finding.kind not in OF_THE_ROWS}

    def compare() -> _Comparison:
        worse = [part for part in (*_of_rows(rows, own), *_of_edits(own)) if part.is_worse]
        if not worse and (untested := [n for n, test in own.items() if not test.measured]):
            raise CannotCheck(f"Finding {untested[0]} could not be tested.")
        return _Comparison(worse)

    outcome, comparison, why = subject.attempt(compare)
    worse = [str(part) for part in (comparison.worse if comparison else [])]
    worse[4:] = [f"and {len(worse) - 4} more"] * (len(worse) > 4)
    words = {
        "found": f"Worse than the stored audit: {'; '.join(worse)}",
        "passed": "No worse than the stored audit",
    }
    unknown = f"Cannot tell whether the model is worse. {why.removesuffix('.')}"
    return OutcomeGate("no_worse", outcome, words.get(outcome, unknown))


def _of_rows(rows: Sequence[Replayed], tests: dict[int, Retest]) -> Iterator[_Paired]:
    results = [(row.stored.result, row.label) for row in rows if row.stored.graded and row.label]
    if not results:
        raise CannotCheck("No row has both a gold label and a prediction.")
    golds, before, now = np.array([(r.gold_label, r.original_label, new) for r, new in results]).T
    before, now = (before != golds).astype(float), (now != golds).astype(float)
    yield _Paired("the error rate", before, now, _LEAST_OVERALL, 1)
    for label in (labels := sorted(set(golds))):
        own = golds == label
        yield _Paired(f"misses of “{label}”", before[own], now[own], _LEAST_IN_A_PART, len(labels))
    slices = {n: test.finding for n, test in tests.items() if test.finding.kind == "slice"}
    for number, finding in slices.items():
        own = np.array([str(result.row) in finding.details["trials"] for result, _ in results])
        what = f"misses in the slice of finding {number}"
        yield _Paired(what, before[own], now[own], _LEAST_IN_A_PART, len(slices))


def _of_edits(tests: dict[int, Retest]) -> Iterator[_Paired]:
    """All of a finding's texts hang on the same few weights, so it must grow by half to count."""
    for number, (finding, measured) in tests.items():
        if measured and finding.kind in REPAIRABLE:
            # An earlier release stored the rate alone.
            then = finding.details.get("trials") or dict.fromkeys(
                measured.trials, finding.rate.share
            )
            if pairs := [(then[key], now) for key, now in measured.trials.items() if key in then]:
                before, now = np.array(pairs, dtype=float).T
                least = max(_LEAST_IN_A_PART, min(before.mean(), 1 - before.mean()) / 2)
                yield _Paired(f"finding {number}", before, now, least, len(tests))
