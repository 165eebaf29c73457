"""A finding is one thing that is wrong with a classifier. An outcome is how a check ended."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Literal, get_args

from textattack_cf.auditing.rates import Rate
from textattack_cf.errors import unknown
from textattack_cf.text.edits import Edit, diff

Kind = Literal[
    "shortcut",
    "identity",
    "slice",
    "weak_class",
    "leak",
    "paraphrase",
    "missed_change",
    "label_error",
]
KINDS: tuple[Kind, ...] = get_args(Kind)
REPAIRABLE: tuple[Kind, ...] = ("missed_change", "paraphrase", "identity", "shortcut")
"""The kinds that new training rows can cure, in the order in which `augment` writes those."""
OF_THE_ROWS: tuple[Kind, ...] = ("leak", "label_error")
"""The kinds that are faults of the data, and not of a model."""
NOT_ASKED = "It was not asked for."
Outcome = Literal["passed", "found", "not_run", "nothing_to_test"]
Severity = Literal["high", "medium", "low"]
SEVERITIES: tuple[Severity, ...] = get_args(Severity)

HIGH, MEDIUM = 0.05, 0.01
"""The least harm of each severity. docs/auditing.md says what the harm of each kind is."""
MOST_CASES = 300


def severity_of(harm: float) -> Severity:
    return "high" if harm >= HIGH else "medium" if harm >= MEDIUM else "low"


def kinds_named(names: str | Iterable[str], every: Iterable[Kind] = KINDS) -> list[Kind]:
    """Kinds as users type them: a list or `shortcut,identity`, or else `all` or `none`."""
    typed = ",".join([names] if isinstance(names, str) else names)
    wanted = set(typed.lower().replace("-", "_").replace(",", " ").split()) - {"none"}
    if stray := sorted(wanted - {*KINDS, "all"}):
        raise unknown("check", stray[0], [*KINDS, "all", "none"])
    return [kind for kind in KINDS if kind in wanted or ("all" in wanted and kind in every)]


@dataclass(frozen=True, kw_only=True)
class Example:
    """A text and any edit of it. The names are those of a result record."""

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
        before, after = self.original_probabilities, self.counterfactual_probabilities
        return after.get(label, 0) - before.get(label, 0)

    def in_words(self, watched: str | None = None) -> str:
        """The labels and scores. Where an edit leaves the label, `watched` may show what moved."""
        before, after = self.original_probabilities, self.counterfactual_probabilities
        first, second = self.original_label, self.counterfactual_label
        text = f"{first} {before[first]:.0%}"
        if second and not self.flipped and watched in after:
            text = f"{watched} {before[watched]:.0%} → {after[watched]:.0%}"
        elif second:
            text += f" → {second} {after[second]:.0%}"
        if self.gold_label:
            text = f"labelled {self.gold_label}; the model says {text}"
        return f"{text}; the reader says {self.reader_label}" if self.reader_label else text

    def brief(self, watched: str | None = None) -> Example:
        """With only the probabilities that `in_words` needs."""
        shown = self.original_label, self.counterfactual_label, watched
        before, after = (
            {label: round(score, 4) for label, score in scores.items() if label in shown}
            for scores in (self.original_probabilities, self.counterfactual_probabilities)
        )
        return replace(self, original_probabilities=before, counterfactual_probabilities=after)


@dataclass(frozen=True)
class Measured:
    """A flaw's test on one model. An audit makes a finding of it, and a replay measures again."""

    found: bool
    cases: list[Example]
    """Those that went wrong, the plainest first."""
    trials: dict[str, float]
    """How wrong each text that was tried went, from 0 to 1, by a key that any model gives it."""
    note: str = ""
    """Any figure besides the rate that decided."""

    @classmethod
    def of(cls, found: bool, cases: list[Example], rows: Iterable[Any], note: str = "") -> Measured:
        wrong = {case.row for case in cases}
        return cls(bool(found), cases, {str(r.row): int(r.row in wrong) for r in rows}, note)

    @property
    def rate(self) -> Rate:
        return Rate(len(self.cases), len(self.trials))

    def examples(self, label: str | None) -> list[Example]:
        return [case.brief(label) for case in self.cases[:MOST_CASES]]

    def finding(self, harm: float, details: dict[str, Any], **wording: Any) -> Finding:
        return Finding(
            rate=self.rate,
            examples=self.examples(wording.get("label")),
            rows=sorted({case.row for case in self.cases if case.row is not None}),
            severity=severity_of(harm),
            details=details | {"trials": self.trials},
            note=wording.pop("note", self.note),
            **wording,
        )


@dataclass(frozen=True, kw_only=True)
class Finding:
    """docs/auditing.md describes each field."""

    kind: Kind
    severity: Severity = "medium"
    title: str
    terms: list[str]
    label: str | None = None
    rate: Rate
    counted: str
    """What the rate counts, as it reads after "12 of 40"."""
    note: str = ""
    advice: str
    commands: list[str] = field(default_factory=list)
    examples: list[Example]
    rows: list[int]
    training: dict[str, Any] | None = None
    details: dict[str, Any] = field(default_factory=dict, repr=False)
    """What the check needs to try the finding on other rows or another model."""

    outcome: Outcome = "found"
    replayed: Rate | None = None
    """In a replay, the new model's rate. `note` and `examples` are then the new model's too."""

    @property
    def still_present(self) -> bool | None:
        """None outside a replay, and where it could not be tested."""
        return {"found": True, "passed": False}.get(self.outcome) if self.replayed else None

    @property
    def evidence(self) -> str:
        if self.replayed is None:
            low, high = self.rate.interval()
            counts = f"{self.rate.count:,} of {self.rate.total:,} {self.counted}"
            digits = 1 if low < 0.01 else 0
            interval = f"95% interval {low:.{digits}%} to {high:.{digits}%}"
            return f"{counts} ({self.rate.percent}; {interval}). {self.note}".strip()
        if self.still_present is None:
            return f"NOT TESTED. {self.note}"
        state = "STILL PRESENT" if self.still_present else "Gone"
        return f"{state}: {self.replayed} now, against {self.rate} before. {self.note}".strip()

    def to_dict(self) -> dict[str, Any]:
        return asdict(self) | {
            "rate": self.rate.to_dict(),
            "interval": [round(end, 4) for end in self.rate.interval()],
            "replayed": self.replayed and self.replayed.to_dict(),
            "still_present": self.still_present,
        }

    @classmethod
    def from_dict(cls, record: dict[str, Any]) -> Finding:
        values = {key: record[key] for key in cls.__dataclass_fields__ if key in record}
        examples = [Example(**example) for example in record["examples"]]
        rates = {key: Rate.from_dict(record[key]) for key in ("rate", "replayed") if record[key]}
        values.update(rates, examples=examples)
        return cls(**values)


@dataclass(frozen=True)
class Checked:
    """What one check did."""

    note: str
    """What it tried, or why it could not."""
    findings: list[Finding] = field(default_factory=list)
    could_see: str = ""
    """The smallest flaw that it would have reported."""
    details: dict[str, Any] = field(default_factory=dict)
    outcome: Outcome = "not_run"
    is_whole: bool = True
    """Whether the models answered all that it asked. `Subject.checked` sets these two."""

    @property
    def found(self) -> bool:
        return bool(self.findings)

    def to_dict(self) -> dict[str, Any]:
        """Its entry in the `checks` of summary.json."""
        ended = {"outcome": self.outcome, "ran": self.outcome != "not_run"}
        return ended | {"note": self.note, "could_see": self.could_see, **self.details}


def listed(terms: list[str], most: int = 3, joint: str = "or") -> str:
    """Terms as they stand in a title."""
    names = [f"“{term}”" for term in terms[:most]]
    if len(terms) > most:
        names.append(f"{len(terms) - most} more")
    return f" {joint} ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
