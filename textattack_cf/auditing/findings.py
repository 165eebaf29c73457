"""A finding is one thing that is wrong with a classifier. An outcome is how a check ended."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Literal, get_args

from textattack_cf.auditing.rates import Rate
from textattack_cf.cache import digest
from textattack_cf.errors import unknown
from textattack_cf.text.edits import Edit, diff

Kind = Literal[
    "shortcut",
    "identity",
    "blind_spot",
    "slice",
    "weak_class",
    "leak",
    "conflict",
    "drift",
    "paraphrase",
    "missed_change",
    "label_error",
]
KINDS: tuple[Kind, ...] = get_args(Kind)
REPAIRABLE: tuple[Kind, ...] = ("missed_change", "paraphrase", "identity", "shortcut")
"""The kinds that new training rows can cure, in the order in which `augment` writes those."""
OF_THE_ROWS: tuple[Kind, ...] = ("leak", "conflict", "drift", "label_error")
"""The kinds that are faults of the data, and not of a model."""
NEED_GOLD: tuple[Kind, ...] = ("blind_spot", "slice", "weak_class", "conflict", "label_error")
NEED_TRAINING: tuple[Kind, ...] = ("leak", "drift")
NOT_ASKED = "It was not asked for."
NOT_GATED = "No gate names it, so it did not run afresh."
Outcome = Literal["passed", "found", "not_run", "nothing_to_test"]
Severity = Literal["high", "medium", "low"]
SEVERITIES: tuple[Severity, ...] = get_args(Severity)

HIGH, MEDIUM = 0.05, 0.01
"""The least harm of each severity. docs/auditing.md says what the harm of each kind is."""
MOST_CASES = 300


def severity_of(harm: float) -> Severity:
    return "high" if harm >= HIGH else "medium" if harm >= MEDIUM else "low"


def worst_outcome(outcomes: Iterable[Outcome]) -> Outcome:
    """Return the outcome of several tests together."""
    return min(outcomes, key=["found", "not_run", "passed", "nothing_to_test"].index)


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
    remark: str | None = None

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
        text = f"{first} {before[first]:.0%}" if before else "nothing"
        if second and not self.flipped and watched in after:
            text = f"{watched} {before[watched]:.0%} → {after[watched]:.0%}"
        elif second:
            text += f" → {second} {after[second]:.0%}"
        if self.gold_label:
            text = f"labelled {self.gold_label}; the model says {text}"
        if self.remark:
            text = f"{text}; {self.remark}" if self.gold_label else self.remark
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
    whole_rate: Rate | None = None
    """The rate, where it counts more rows than `cases` and `trials` hold."""

    @classmethod
    def of(cls, found: bool, cases: list[Example], rows: Iterable[Any], note: str = "") -> Measured:
        wrong = {case.row for case in cases}
        return cls(bool(found), cases, {str(r.row): int(r.row in wrong) for r in rows}, note)

    @property
    def rate(self) -> Rate:
        return self.whole_rate or Rate(len(self.cases), len(self.trials))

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
    accepted: bool = False
    """Whether the user has allowed it. It stays visible, and out of gates and repairs."""
    replayed: Rate | None = None
    """In a replay, the new model's rate. `note` and `examples` are then the new model's too."""

    @property
    def id(self) -> str:
        """A short name that is the same in every audit that finds it."""
        if self.kind == "identity":  # Which of a group's terms stand out varies by chance.
            terms = [self.details["group"]]
        else:
            terms = self.terms if self.kind in ("shortcut", "slice") else []
        about = sorted(" ".join(re.findall(r"\w+", term.lower())) or term for term in terms)
        rows = None if terms else self.details.get("slice") or self.details.get("token_kind")
        parts = ("rare words",) if self.is_of_rare_words else (self.label, about, rows)
        key = digest(self.kind, *parts, self.details.get("followed"))
        # It starts with a letter, so that it is never taken for a finding's number.
        return f"{self.kind[0]}{key[:5]}"

    @property
    def is_of_rare_words(self) -> bool:
        """Whether its terms are in so few training rows that any such word would do the same."""
        return "rare" in self.details

    @property
    def is_repairable(self) -> bool:
        return self.kind in REPAIRABLE and not (self.kind == "identity" and self.is_of_rare_words)

    @property
    def is_open(self) -> bool:
        return self.outcome == "found" and not self.accepted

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
        return {
            "id": self.id,
            **asdict(replace(self, examples=[])),
            "examples": [
                {key: value for key, value in asdict(case).items() if value or key != "remark"}
                for case in self.examples
            ],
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
    """Whether it had the answers and rows that it needs to pass. `Subject.checked` sets both."""

    @property
    def found(self) -> bool:
        return any(not finding.accepted for finding in self.findings)

    def to_dict(self) -> dict[str, Any]:
        """Its entry in the `checks` of summary.json."""
        ended = {"outcome": self.outcome, "ran": self.outcome != "not_run"}
        return ended | {"note": self.note, "could_see": self.could_see, **self.details}

    @classmethod
    def from_dict(cls, record: dict[str, Any], findings: list[Finding]) -> Checked:
        details = {
            k: v for k, v in record.items() if k not in ("outcome", "ran", "note", "could_see")
        }
        return cls(record["note"], findings, record["could_see"], details, record["outcome"])


def listed(terms: list[str], most: int = 3, joint: str = "or") -> str:
    """Terms as they stand in a title."""
    names = [f"“{term}”" for term in terms[:most]]
    if len(terms) > most:
        names.append(f"{len(terms) - most} more")
    return f" {joint} ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
