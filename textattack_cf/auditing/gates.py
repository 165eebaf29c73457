"""What an audit must meet: thresholds on rates, and kinds of finding that must be absent."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, fields
from typing import Any

from textattack_cf.auditing.findings import KINDS, Kind, Outcome, kinds_named
from textattack_cf.auditing.rates import Confusion, Rate
from textattack_cf.errors import UsageError, unknown


@dataclass(frozen=True)
class Gate:
    """One threshold, and the rate that was held against it."""

    name: str
    limit: float
    rate: Rate
    within_edits: int | None = None
    label: str | None = None
    """The class that comes off worst, of a threshold for every class."""

    @property
    def passed(self) -> bool:
        if self.rate.share is None:
            # No flips means none to dispute. Any other rate over no rows proves nothing.
            return self.name == "max_disputed_rate"
        if self.name.startswith("min_"):
            return self.rate.share >= self.limit
        return self.rate.share <= self.limit

    def to_dict(self) -> dict[str, Any]:
        values = {name: value for name, value in asdict(self).items() if value or name != "label"}
        return values | {"rate": self.rate.to_dict(), "passed": self.passed}

    def __str__(self) -> str:
        bound, _, measure = self.name.partition("_")
        edits = "edit" if self.within_edits == 1 else "edits"
        within = f" within {self.within_edits} word {edits}" if self.within_edits else ""
        side = "at least" if bound == "min" else "at most"
        title = measure.replace("_", " ").capitalize() + f" of “{self.label}”" * bool(self.label)
        return f"{title}{within} is {self.rate}, and must be {side} {self.limit * 100:g}%"


@dataclass(frozen=True)
class OutcomeGate:
    """A test that must find nothing. One that could not look proves nothing."""

    name: str
    outcome: Outcome
    words: str
    kind: Kind | None = None
    findings: int = 0

    @property
    def passed(self) -> bool:
        return self.outcome in ("passed", "nothing_to_test")

    @property
    def checked(self) -> bool:
        return self.outcome != "not_run"

    def to_dict(self) -> dict[str, Any]:
        return asdict(self) | {"checked": self.checked, "passed": self.passed}

    def __str__(self) -> str:
        return self.words


AnyGate = Gate | OutcomeGate


def gated_kinds(fail_on: str | Iterable[str], checks: Sequence[Kind]) -> list[Kind]:
    """A list of checks from before these three kinds still satisfies `all`."""
    later = {"slice", "weak_class", "leak"}.difference(checks)
    return kinds_named(fail_on, [kind for kind in KINDS if kind not in later])


def finding_gates(fail_on: Sequence[Kind], summary: Mapping[str, Any]) -> list[OutcomeGate]:
    gates = []
    for kind in fail_on:
        outcome = summary["checks"][kind]["outcome"]
        count = sum(f["kind"] == kind and f["outcome"] == "found" for f in summary["findings"])
        counted = f"{count or 'A new'} {kind} finding{'s' * (count > 1)}"
        words = {
            "found": f"{counted}, and there must be none",
            "passed": f"No {kind} finding",
            "not_run": f"The {kind} check did not run in full, and it must find nothing",
            "nothing_to_test": f"The {kind} check had nothing to test",
        }
        gates.append(OutcomeGate("fail_on", outcome, words[outcome], kind, count))
    return gates


@dataclass(frozen=True, kw_only=True)
class Thresholds:
    """Shares from 0 to 1. docs/auditing.md gives each one's denominator."""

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
        names = [field.name for field in fields(cls)]
        if stray := sorted(set(values or ()) - set(names)):
            raise unknown("threshold", stray[0], names)
        return cls(**values or {})

    def __post_init__(self) -> None:
        for name, limit in self._limits().items():
            if not 0 <= limit <= 1:
                raise UsageError(f"`{name}=` is a share from 0 to 1, not {limit:g}.")
        if self.within_edits is not None and (self.max_flip_rate is None or self.within_edits < 1):
            raise UsageError(
                "`within_edits=` is a whole number from 1, and needs `max_flip_rate=`."
            )

    def check_labelled(self, is_labelled: bool, needed: str) -> None:
        for name in self._limits().keys() & {"min_accuracy", "min_recall"}:
            if not is_labelled:
                raise UsageError(f"`{name}=` needs {needed}.")

    def _limits(self) -> dict[str, float]:
        given = {name: value for name, value in asdict(self).items() if value is not None}
        given.pop("within_edits", None)
        return given

    def gates(
        self,
        rates: Mapping[str, Rate],
        confusion: Confusion,
        labels: Sequence[str],
        others: Sequence[AnyGate] = (),
    ) -> list[AnyGate]:
        """The `others`, and then a gate for each threshold."""
        limits, gates = self._limits(), list(others)
        # A row that failed is in no other rate, so it could hide the very flips being gated.
        if (limits or others) and rates["error_rate"].count:
            limits.setdefault("max_error_rate", 0)
        for name, limit in limits.items():
            if name == "min_recall":
                # A class with no rows is unproven, and one that the model lacks is never found.
                classes = dict.fromkeys([*labels, *(gold for gold, _ in confusion)])
                worst = confusion.weakest_first(classes)[0]
                gates.append(Gate(name, limit, confusion.recall(worst), label=worst))
            else:
                within = self.within_edits if name == "max_flip_rate" else None
                gates.append(Gate(name, limit, rates[name.partition("_")[2]], within))
        return gates
