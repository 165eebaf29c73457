"""A finding: one thing that is wrong with a classifier, with its evidence and what to do."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Literal, get_args

from textattack_cf.auditing.cases import Rate
from textattack_cf.errors import unknown
from textattack_cf.text.edits import Edit, diff

Kind = Literal["shortcut", "identity", "paraphrase", "missed_change", "label_error"]
KINDS: tuple[Kind, ...] = get_args(Kind)


def kinds_named(names: str | Iterable[str]) -> list[Kind]:
    """Kinds as users type them: a list or `shortcut,identity`, or else `all` or `none`."""
    typed = ",".join([names] if isinstance(names, str) else names)
    wanted = set(typed.lower().replace("-", "_").replace(",", " ").split()) - {"none"}
    if stray := sorted(wanted - {*KINDS, "all"}):
        raise unknown("check", stray[0], [*KINDS, "all", "none"])
    return [kind for kind in KINDS if wanted & {kind, "all"}]


@dataclass(frozen=True, kw_only=True)
class Example:
    """A text and an edit of it. The names are those of a result record."""

    row: int | None
    """None for a sentence that the check supplied."""
    original: dict[str, str]
    original_label: str
    original_probabilities: dict[str, float]
    counterfactual: dict[str, str] | None = None
    counterfactual_label: str | None = None
    counterfactual_probabilities: dict[str, float] = field(default_factory=dict)
    gold_label: str | None = None
    reader_label: str | None = None

    @property
    def edits(self) -> tuple[Edit, ...]:
        return diff(self.original, self.counterfactual or self.original)

    @property
    def flipped(self) -> bool:
        return self.counterfactual_label not in (None, self.original_label)

    @property
    def length(self) -> int:
        return sum(map(len, self.original.values()))

    def rise(self, label: str) -> float:
        return self.counterfactual_probabilities[label] - self.original_probabilities[label]

    def verdicts(self, watched: str | None = None) -> str:
        """The labels in words. Where the label stays, `watched` may show what moved."""
        before, after = self.original_probabilities, self.counterfactual_probabilities
        first, second = self.original_label, self.counterfactual_label
        if watched and not self.flipped:
            return f"{watched} {before[watched]:.0%} → {after[watched]:.0%}"
        text = f"{first} {before[first]:.0%}" + (
            f" → {second} {after[second]:.0%}" if second else ""
        )
        if self.gold_label:
            return f"labelled {self.gold_label}; the model says {text}"
        return f"{text}; the reader says {self.reader_label}" if self.reader_label else text

    def brief(self, watched: str | None = None) -> Example:
        """With only the probabilities that a reader of the finding needs."""
        shown = self.original_label, self.counterfactual_label, watched
        before, after = (
            {label: round(score, 4) for label, score in scores.items() if label in shown}
            for scores in (self.original_probabilities, self.counterfactual_probabilities)
        )
        return replace(self, original_probabilities=before, counterfactual_probabilities=after)


@dataclass(frozen=True, kw_only=True)
class Finding:
    """docs/auditing.md describes each field."""

    kind: Kind
    title: str
    terms: list[str]
    label: str | None = None
    rate: Rate
    counted: str
    """What the rate counts, as it reads after "12 of 40"."""
    note: str = ""
    advice: str
    examples: list[Example]
    rows: list[int]
    details: dict[str, Any] = field(default_factory=dict, repr=False)
    """What the check needs to try the finding on other rows or another model."""

    still_present: bool | None = None
    """In a replay, whether the new model has it too. None if that could not be tested."""
    replayed: Rate | None = None
    """In a replay, the new model's rate."""

    @property
    def outcome(self) -> str | None:
        """What a replay made of it."""
        if self.replayed is None:
            return None
        if self.still_present is None:
            return f"Not tested. {self.note}"
        verdict = "STILL PRESENT" if self.still_present else "Gone"
        return f"{verdict}: {self.replayed} now, against {self.rate} before."

    @property
    def evidence(self) -> str:
        low, high = self.rate.interval()
        counts = f"{self.rate.count:,} of {self.rate.total:,} {self.counted}"
        interval = f"95% interval {low:.0%} to {high:.0%}"
        return f"{counts} ({self.rate.percent}; {interval}). {self.note}".strip()

    def to_dict(self) -> dict[str, Any]:
        interval = [round(end, 4) for end in self.rate.interval()]
        rates = {"rate": self.rate.to_dict(), "replayed": self.replayed and self.replayed.to_dict()}
        return asdict(self) | rates | {"interval": interval}

    @classmethod
    def from_dict(cls, record: dict[str, Any]) -> Finding:
        values = {key: record[key] for key in cls.__dataclass_fields__}
        examples = [Example(**example) for example in record["examples"]]
        rates = {key: Rate.from_dict(record[key]) for key in ("rate", "replayed") if record[key]}
        values.update(rates, examples=examples)
        return cls(**values)


@dataclass(frozen=True)
class Checked:
    """What one check did."""

    kind: Kind
    note: str
    """What it tried, or why it was left out."""
    findings: list[Finding] = field(default_factory=list)
    ran: bool = True
    details: dict[str, Any] = field(default_factory=dict)

    def to_dict(self) -> dict[str, Any]:
        return asdict(self) | {"findings": [finding.to_dict() for finding in self.findings]}

    @classmethod
    def from_dict(cls, record: dict[str, Any]) -> Checked:
        return replace(cls(**record), findings=list(map(Finding.from_dict, record["findings"])))


def ranked(checks: Iterable[Checked]) -> list[Finding]:
    """The most serious first: by kind, and within a kind as its check put them."""
    in_order = sorted(checks, key=lambda check: KINDS.index(check.kind))
    return [finding for check in in_order for finding in check.findings]


def listed(terms: list[str], most: int = 3) -> str:
    """Terms as they stand in a title."""
    names = [f"“{term}”" for term in terms[:most]]
    if len(terms) > most:
        names.append(f"{len(terms) - most} more")
    return " or ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
