"""Gates: the conditions that a model must meet for an audit or a replay to pass.

A gate passes only on evidence. One that had no rows to count, or whose check did not run, fails.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, fields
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

MEASURES = ("accuracy", "macro_f1", "classes", "slices", "findings")
"""What `no_worse` can compare."""
DEFAULT_TOLERANCE = 0.05
"""The loss of accuracy that `no_worse` must rule out."""


@dataclass(frozen=True)
class Gate:
    """A threshold, such as `min_accuracy`, and the rate that was compared with it."""

    name: str
    limit: float
    rate: Rate
    within_edits: int | None = None
    label: str | None = None
    """For `min_recall`, the class with the lowest recall."""
    untested: int = 0
    """How many of the rate's rows count against the model because they could not be tested."""

    @property
    def passed(self) -> bool:
        """Whether the rate has rows, and is on the right side of the limit."""
        if self.rate.share is None:
            return False
        if self.name.startswith("min_"):
            return self.rate.share >= self.limit
        return self.rate.share <= self.limit

    def to_dict(self) -> dict[str, Any]:
        """Return the gate as summary.json stores it."""
        values = {n: v for n, v in asdict(self).items() if v or n not in ("label", "untested")}
        return values | {"rate": self.rate.to_dict(), "passed": self.passed}

    def __str__(self) -> str:
        bound, _, measure = self.name.partition("_")
        title = measure.replace("_", " ").capitalize()
        if self.label:
            title += f" of “{self.label}”"
        if self.within_edits:
            title += f" within {self.within_edits} word {plural('edit', self.within_edits)}"
        needed = f"must be {'at least' if bound == 'min' else 'at most'} {self.limit * 100:g}%"
        if self.rate.share is None:
            return f"{title} has no rows to show it, and {needed}"
        untested = f", with {self.untested:,} untested counted against it" if self.untested else ""
        return f"{title} is {self.rate}{untested}, and {needed}"


@dataclass(frozen=True)
class OutcomeGate:
    """A gate on a test that must find nothing, as `fail_on` and `no_worse` ask for."""

    name: str
    outcome: Outcome
    words: str
    """The result, as a sentence without its full stop."""
    kind: Kind | None = None
    findings: int = 0
    details: Mapping[str, Any] = field(default_factory=dict)
    """Further entries of its record in summary.json."""

    @property
    def passed(self) -> bool:
        """Whether the test ran and found nothing."""
        return self.outcome in ("passed", "nothing_to_test")

    @property
    def checked(self) -> bool:
        """Whether the test ran."""
        return self.outcome != "not_run"

    def to_dict(self) -> dict[str, Any]:
        """Return the gate as summary.json stores it."""
        values = {name: value for name, value in vars(self).items() if name != "details"}
        return values | dict(self.details) | {"checked": self.checked, "passed": self.passed}

    def __str__(self) -> str:
        return self.words


AnyGate = Gate | OutcomeGate


@dataclass(frozen=True)
class Verdict:
    """The overall result of a run's gates, as the terminal, the page and the summary show it."""

    gates: Sequence[AnyGate] = ()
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


@dataclass(frozen=True, kw_only=True)
class Thresholds:
    """The user's limits on an audit's rates, each a share from 0 to 1."""

    max_flip_rate: float | None = None
    min_accuracy: float | None = None
    min_recall: float | None = None
    max_disputed_rate: float | None = None
    max_changed_rate: float | None = None
    max_error_rate: float | None = None
    within_edits: int | None = None
    """Counts only flips of at most this many word edits against `max_flip_rate`."""

    @classmethod
    def of(cls, values: Mapping[str, Any] | None) -> Thresholds:
        """Validate the `thresholds` keyword."""
        names = [field.name for field in fields(cls)]
        if stray := sorted(set(values or ()) - set(names)):
            raise unknown("threshold", stray[0], names)
        return cls(**values or {})

    def __post_init__(self) -> None:
        for name, limit in self.limits.items():
            if not 0 <= limit <= 1:
                raise UsageError(f"`{name}=` is a share from 0 to 1, not {limit:g}.")
        if self.within_edits is not None and (self.max_flip_rate is None or self.within_edits < 1):
            raise UsageError(
                "`within_edits=` is a whole number from 1, and needs `max_flip_rate=`."
            )

    @property
    def limits(self) -> dict[str, float]:
        """The limits that are set, by name."""
        given = {name: value for name, value in asdict(self).items() if value is not None}
        given.pop("within_edits", None)
        return given

    def gates(
        self,
        gradebooks: Sequence[Gradebook],
        rates: Mapping[str, GatedRate],
        others: Sequence[AnyGate],
    ) -> list[AnyGate]:
        """Return the `others`, and then a gate for each threshold.

        There is a gradebook for each label of a multi-label model. `rates` has the flip, disputed,
        changed and error rates. Beside any other gate, `max_error_rate` is 0 by default.
        """
        limits, gates = self.limits, list(others)
        if (limits or others) and rates["error_rate"].rate.count:
            limits.setdefault("max_error_rate", 0)
        for name, limit in limits.items():
            if name == "min_accuracy":
                joint = Gradebook.joint(gradebooks)
                gates.append(Gate(name, limit, joint.accuracy, untested=len(joint.ungraded)))
            elif name == "min_recall":
                recalls = {c: a.confusion.recall(c) for a in gradebooks for c in a.all_classes}
                # A class with no rows is unproven, and comes off worst.
                worst = min(recalls, key=lambda c: (recalls[c].share or 0, recalls[c].total > 0))
                gates.append(Gate(name, limit, recalls[worst], label=worst))
            else:
                gates.append(self._upper_gate(name, limit, rates))
        return gates

    def _upper_gate(self, name: str, limit: float, rates: Mapping[str, GatedRate]) -> AnyGate:
        """Return the gate of a `max_` threshold. Untested rows count against the model."""
        rate, untested = rates[name.removeprefix("max_")]
        at_worst = Rate(rate.count + untested, rate.total + untested)
        if name == "max_disputed_rate" and not at_worst.total and rates["flip_rate"].rate.total:
            return OutcomeGate(name, "passed", "No row that was tried flipped, so none is disputed")
        within = self.within_edits if name == "max_flip_rate" else None
        return Gate(name, limit, at_worst, within, untested=untested)


@dataclass(frozen=True)
class Requirements:
    """All that the user requires: the thresholds, and the kinds of finding that must be absent."""

    thresholds: Thresholds
    kinds: Sequence[Kind]
    named_kinds: Sequence[Kind]
    """Those of `kinds` that the user named, rather than took in with `all`."""

    @classmethod
    def of(cls, thresholds: Mapping[str, Any] | None, fail_on: str | Iterable[str]) -> Requirements:
        """Validate the keywords `thresholds` and `fail_on`."""
        typed = [fail_on] if isinstance(fail_on, str) else list(fail_on)
        return cls(Thresholds.of(thresholds), kinds_named(typed), kinds_named(typed, every=()))

    @property
    def are_set(self) -> bool:
        """Whether there is any gate."""
        return bool(self.thresholds.limits or self.kinds)

    @property
    def needing_gold(self) -> list[str]:
        """The gates that need gold labels, as a message names them."""
        names = [f"`{name}=`" for name in self.thresholds.limits if name.startswith("min_")]
        return names + [f"`fail_on={kind}`" for kind in self.named_kinds if kind in NEED_GOLD]

    def check_training(self, is_given: bool) -> None:
        """Refuse a gate on a check that needs training rows, if none are given."""
        for kind in self.named_kinds:
            if kind in NEED_TRAINING and not is_given:
                raise UsageError(f"`fail_on={kind}` needs the training rows, as `train=`.")

    def verdict(
        self,
        gradebooks: Sequence[Gradebook],
        rates: Mapping[str, GatedRate],
        checks: Mapping[str, Any],
        findings: Sequence[Finding],
        others: Sequence[AnyGate] = (),
    ) -> Verdict:
        """Apply every gate to a run's figures, its summary's `checks` and its findings."""
        others = [*others, *self._finding_gates(checks, findings)]
        gates = self.thresholds.gates(gradebooks, rates, others)
        return Verdict(gates, every_row_failed=rates["error_rate"].rate.share == 1)

    def _finding_gates(
        self, checks: Mapping[str, Any], findings: Sequence[Finding]
    ) -> Iterator[OutcomeGate]:
        for kind in self.kinds:
            outcome = checks[kind]["outcome"]
            count = sum(finding.kind == kind and finding.is_open for finding in findings)
            counted = f"{count or 'A'} {kind} {plural('finding', count or 1)}"
            words = {
                "found": f"{counted}, and there must be none",
                "passed": f"No {kind} finding",
                "not_run": f"The {kind} check did not run in full, and it must find nothing",
                "nothing_to_test": f"The {kind} check had nothing to test",
            }
            yield OutcomeGate("fail_on", outcome, words[outcome], kind, count)
