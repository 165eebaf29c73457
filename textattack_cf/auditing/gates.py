"""What an audit must meet: thresholds on rates, and kinds of finding that must be absent."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, fields
from typing import Any

from textattack_cf.auditing.cases import Rate
from textattack_cf.auditing.findings import Finding, Kind
from textattack_cf.errors import UsageError, unknown


@dataclass(frozen=True)
class Gate:
    """One threshold, and the rate that was held against it."""

    name: str
    limit: float
    rate: Rate
    within_edits: int | None = None

    @property
    def passed(self) -> bool:
        if self.rate.share is None:
            # No flips means none to dispute. Any other rate over no rows proves nothing.
            return self.name == "max_disputed_rate"
        if self.name.startswith("min_"):
            return self.rate.share >= self.limit
        return self.rate.share <= self.limit

    def to_dict(self) -> dict[str, Any]:
        return asdict(self) | {"rate": self.rate.to_dict(), "passed": self.passed}

    def __str__(self) -> str:
        bound, _, measure = self.name.partition("_")
        edits = "edit" if self.within_edits == 1 else "edits"
        within = f" within {self.within_edits} word {edits}" if self.within_edits else ""
        side = "at least" if bound == "min" else "at most"
        title = measure.replace("_", " ").capitalize()
        return f"{title}{within} is {self.rate}, and must be {side} {self.limit * 100:g}%"


@dataclass(frozen=True)
class FindingGate:
    """One kind of finding that must be absent. A check that could not look proves nothing."""

    kind: Kind
    findings: int
    checked: bool
    name: str = "fail_on"

    @property
    def passed(self) -> bool:
        return self.checked and not self.findings

    def to_dict(self) -> dict[str, Any]:
        return asdict(self) | {"passed": self.passed}

    def __str__(self) -> str:
        if self.findings or self.checked:
            count = f"{self.findings or 'No'} {self.kind} finding{'s' * (self.findings != 1)}"
            return f"{count}, and there must be none"
        return f"The {self.kind} check could not run, and it must find nothing"


AnyGate = Gate | FindingGate


def finding_gates(
    fail_on: Sequence[Kind], findings: Sequence[Finding], checks: Mapping[str, Any]
) -> list[FindingGate]:
    """`checks` are as in summary.json. In a replay, only the findings that remain count."""
    gates = []
    for kind in fail_on:
        own = [finding for finding in findings if finding.kind == kind]
        present = [f.still_present if f.replayed else True for f in own]
        checked = kind in checks and checks[kind]["ran"] and None not in present
        gates.append(FindingGate(kind, present.count(True), checked))
    return gates


@dataclass(frozen=True, kw_only=True)
class Thresholds:
    """Shares from 0 to 1. docs/auditing.md gives each one's denominator."""

    max_flip_rate: float | None = None
    min_accuracy: float | None = None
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

    def _limits(self) -> dict[str, float]:
        given = {name: value for name, value in asdict(self).items() if value is not None}
        given.pop("within_edits", None)
        return given

    def gates(self, rates: Mapping[str, Rate]) -> list[Gate]:
        limits = self._limits()
        # A row that failed is in no other rate, so it could hide the very flips being gated.
        if limits and rates["error_rate"].count:
            limits.setdefault("max_error_rate", 0)
        return [
            Gate(
                name,
                limit,
                rates[name.partition("_")[2]],
                self.within_edits if name == "max_flip_rate" else None,
            )
            for name, limit in limits.items()
        ]
