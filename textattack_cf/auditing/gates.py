"""Gates: the conditions that a model must meet for an audit or a replay to pass.

A gate passes only on evidence. One that had no rows to count, or whose check did not run, fails.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from numbers import Real
from typing import Any

from textattack_cf.auditing.findings import (
    NEED_GOLD,
    NEED_TRAINING,
    Finding,
    Kind,
    Outcome,
    kinds_named,
    plural,
)
from textattack_cf.auditing.metrics import GatedRate, Gradebook, Rate
from textattack_cf.errors import UsageError, unknown

THRESHOLDS = {
    "max_flip_rate": "flipped rows, of those searched",
    "min_accuracy": "right predictions, of the rows with a gold label",
    "min_recall": "right predictions, of the rows of each class",
    "max_disputed_rate": "flips that the judge disputes, of all flips",
    "max_changed_rate": "in a replay: rows whose label changed, of those replayed",
    "max_error_rate": "rows that failed, of all rows (default 0 beside any other gate)",
}
"""The gates that bound a rate, each with what that rate is."""
MEASURES = ("accuracy", "macro_f1", "classes", "slices", "findings")
"""What `no_worse` can compare."""
DEFAULT_TOLERANCE = 0.05
"""The loss of accuracy that `no_worse` must rule out."""


@dataclass(frozen=True)
class Gate:
    """One condition, such as `min_accuracy`, and whether the model met it."""

    name: str
    passed: bool
    words: str
    """The result, as a sentence without its full stop."""
    details: Mapping[str, Any] = field(default_factory=dict)
    """Further entries of its record in summary.json."""

    @classmethod
    def of_outcome(cls, name: str, outcome: Outcome, words: str, **details: Any) -> Gate:
        """Return the gate on a test that must run and find nothing."""
        record = {"outcome": outcome, "checked": outcome != "not_run", "kind": None, "findings": 0}
        return cls(name, outcome in ("passed", "nothing_to_test"), words, record | details)

    @classmethod
    def of_rate(cls, name: str, limit: float, rate: Rate, scope: str = "", **details: Any) -> Gate:
        """Return the gate of a threshold. `scope` reads after the name of its rate."""
        bound, _, measure = name.partition("_")
        title = measure.replace("_", " ").capitalize() + scope
        needed = f"must be {'at least' if bound == 'min' else 'at most'} {limit * 100:g}%"
        details = {"limit": limit, "rate": rate.to_dict(), "within_edits": None, **details}
        if rate.share is None:
            return cls(name, False, f"{title} has no rows to show it, and {needed}", details)
        untested = details.get("untested")
        counted = f", with {untested:,} untested counted against it" if untested else ""
        passed = rate.share >= limit if bound == "min" else rate.share <= limit
        return cls(name, passed, f"{title} is {rate}{counted}, and {needed}", details)

    def to_dict(self) -> dict[str, Any]:
        """Return the gate as summary.json stores it."""
        return {"name": self.name, "passed": self.passed, "words": self.words, **self.details}

    def __str__(self) -> str:
        return self.words


@dataclass(frozen=True)
class Verdict:
    """The overall result of a run's gates, as the terminal, the page and the summary show it."""

    gates: Sequence[Gate] = ()
    every_row_failed: bool = False

    @property
    def passed(self) -> bool:
        """Whether every gate passed, and the model answered at least one row."""
        return not self.every_row_failed and all(gate.passed for gate in self.gates)

    @property
    def exit_status(self) -> int:
        """0 if the run passed, 1 if a gate failed, and 2 if every row failed."""
        return 2 if self.every_row_failed else 0 if self.passed else 1

    @property
    def words(self) -> str | None:
        """The verdict as a sentence, or None if there are no gates and nothing went wrong."""
        if self.every_row_failed:
            return "FAILED: Every row failed."
        failed = [gate for gate in self.gates if not gate.passed]
        if not (deciding := failed or self.gates):
            return None
        others, state = len(deciding) - 1, "failed" if failed else "passed"
        rest = f" {others} other {plural('gate', others)} {state} too." if others else ""
        return f"{state.upper()}: {deciding[0]}.{rest}"

    def to_dict(self) -> dict[str, Any]:
        """Return the verdict as summary.json stores it."""
        gates = [gate.to_dict() for gate in self.gates]
        return {"verdict": self.words, "passed": self.passed, "gates": gates}


@dataclass(frozen=True)
class Requirements:
    """All that the user requires: the thresholds, and the kinds of finding that must be absent."""

    limits: Mapping[str, float]
    """Those of `THRESHOLDS` that are set, each a share from 0 to 1."""
    within_edits: int | None
    """Only flips of at most this many word edits count against `max_flip_rate`."""
    kinds: Sequence[Kind]
    named_kinds: Sequence[Kind]
    """Those of `kinds` that the user named, rather than took in with `all`."""

    @classmethod
    def of(cls, thresholds: Mapping[str, Any] | None, fail_on: str | Iterable[str]) -> Requirements:
        """Validate the keywords `thresholds` and `fail_on`."""
        given, names = dict(thresholds or {}), [*THRESHOLDS, "within_edits"]
        if stray := sorted(given.keys() - set(names)):
            raise unknown("threshold", stray[0], names)
        for name in THRESHOLDS:
            limit = given.get(name)
            if limit is not None and not (isinstance(limit, Real) and 0 <= float(limit) <= 1):
                raise UsageError(f"`{name}=` is a share from 0 to 1, not {limit!r}.")
        limits = {name: float(given[name]) for name in THRESHOLDS if given.get(name) is not None}
        within = given.get("within_edits")
        if within is not None and ("max_flip_rate" not in limits or within < 1):
            raise UsageError(
                "`within_edits=` is a whole number from 1, and needs `max_flip_rate=`."
            )
        typed = [fail_on] if isinstance(fail_on, str) else list(fail_on or ())
        return cls(limits, within, kinds_named(typed), kinds_named(typed, every=()))

    @property
    def are_set(self) -> bool:
        """Whether there is any gate."""
        return bool(self.limits or self.kinds)

    @property
    def needing_gold(self) -> list[str]:
        """The gates that need gold labels, as a message names them."""
        names = [f"`{name}=`" for name in self.limits if name.startswith("min_")]
        return names + [f"`fail_on={kind}`" for kind in self.named_kinds if kind in NEED_GOLD]

    def check_training(self, is_given: bool) -> None:
        """Refuse a gate on a check that needs training rows, if none are given."""
        for kind in self.named_kinds:
            if kind in NEED_TRAINING and not is_given:
                raise UsageError(f"`fail_on={kind}` needs the training rows, as `train=`.")

    def check_searched(self, watched: Sequence[object]) -> None:
        """Refuse a gate on flips if several labels are watched, as a search follows only one."""
        for name in ("max_flip_rate", "max_disputed_rate"):
            if name in self.limits and len(watched) > 1:
                raise UsageError(
                    f"`{name}=` counts the flips of one label, and this model has {len(watched)}. "
                    "Name it with `target=`."
                )

    def verdict(
        self,
        gradebooks: Sequence[Gradebook],
        rates: Mapping[str, GatedRate],
        checks: Mapping[str, Any],
        findings: Sequence[Finding],
        others: Sequence[Gate] = (),
    ) -> Verdict:
        """Apply every gate to a run's figures, and put those gates after the `others`.

        There is a gradebook for each label of a multi-label model. `rates` has the flip, disputed,
        changed and error rates, and `checks` is the summary's entry of that name.
        """
        gates = [*others, *(_finding_gate(k, checks[k]["outcome"], findings) for k in self.kinds)]
        limits, errors = dict(self.limits), rates["error_rate"].rate
        if (limits or gates) and errors.count:
            limits.setdefault("max_error_rate", 0)
        gates += [self._threshold_gate(*each, gradebooks, rates) for each in limits.items()]
        return Verdict(gates, every_row_failed=errors.share == 1)

    def _threshold_gate(
        self,
        name: str,
        limit: float,
        gradebooks: Sequence[Gradebook],
        rates: Mapping[str, GatedRate],
    ) -> Gate:
        """Return the gate of one threshold. Untested rows count against the model."""
        if name == "min_accuracy":
            joint = Gradebook.joint(gradebooks)
            return Gate.of_rate(name, limit, joint.accuracy, untested=len(joint.ungraded))
        if name == "min_recall":
            recalls = {c: own.confusion.recall(c) for own in gradebooks for c in own.all_classes}
            # A class with no rows is unproven, and comes off worst.
            worst = min(recalls, key=lambda c: (recalls[c].share or 0, recalls[c].total > 0))
            return Gate.of_rate(name, limit, recalls[worst], f" of “{worst}”", label=worst)
        rate, untested = rates[name.removeprefix("max_")]
        at_worst = Rate(rate.count + untested, rate.total + untested)
        if name == "max_disputed_rate" and not at_worst.total and rates["flip_rate"].rate.total:
            return Gate(name, True, "No row that was tried flipped, so none is disputed")
        within = self.within_edits if name == "max_flip_rate" else None
        scope = f" within {within} word {plural('edit', within)}" if within else ""
        return Gate.of_rate(name, limit, at_worst, scope, within_edits=within, untested=untested)


def _finding_gate(kind: Kind, outcome: Outcome, findings: Sequence[Finding]) -> Gate:
    present = [f for f in findings if f.kind == kind and f.outcome == "found"]
    count = sum(not finding.accepted for finding in present)
    words = {
        "found": f"{count or 'A'} {kind} {plural('finding', count or 1)}, and there must be none",
        "passed": f"No {kind} finding" + (" but those that you accept" if present else ""),
        "not_run": f"The {kind} check did not run in full, and it must find nothing",
        "nothing_to_test": f"The {kind} check had nothing to test",
    }
    return Gate.of_outcome("fail_on", outcome, words[outcome], kind=kind, findings=count)
