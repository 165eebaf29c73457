"""The records that an audit's checks produce, and the user's rules for accepting them.

A `Measurement` is the result of testing one possible flaw. If the flaw is there, it becomes a
`Finding`, with `Example`s as its evidence. A `CheckResult` holds all the findings of one check.
A *gate* is a condition that the user sets for an audit to pass, such as "no finding of this kind".
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Literal, get_args

from textattack_cf.auditing.evidence.terms import tokenize
from textattack_cf.auditing.metrics import Rate
from textattack_cf.cache import digest
from textattack_cf.errors import UsageError, unknown
from textattack_cf.text.edits import Edit, diff
from textattack_cf.text.words import ENGLISH_STOPWORDS

Kind = Literal[
    "shortcut",  # A term that should not matter sways the model.
    "identity",  # Scores move with a name, a religion or the like.
    "blind_spot",  # The model cannot see a kind of token, or falls back on one class.
    "slice",  # A group of rows does worse than the rest of its class.
    "weak_class",  # One class is missed far more often than the others.
    "leak",  # Audited rows are also training rows.
    "conflict",  # The same text has different labels.
    "drift",  # The audited rows differ from the training rows.
    "paraphrase",  # A rewording changes the prediction.
    "missed_change",  # A negation does not change the prediction.
    "label_error",  # Gold labels look wrong.
]
KINDS: tuple[Kind, ...] = get_args(Kind)
REPAIRABLE: tuple[Kind, ...] = ("missed_change", "paraphrase", "identity", "shortcut")
"""The kinds that new training rows can cure, in the order in which `augment` writes those."""
DATA_KINDS: tuple[Kind, ...] = ("leak", "conflict", "drift", "label_error")
"""The kinds that are faults of the data, and not of a model."""
NEED_GOLD: tuple[Kind, ...] = ("blind_spot", "slice", "weak_class", "conflict", "label_error")
NEED_TRAINING: tuple[Kind, ...] = ("leak", "drift")
Outcome = Literal["passed", "found", "not_run", "nothing_to_test"]
"""How a check, or the retest of a finding, ended."""
Severity = Literal["high", "medium", "low"]
SEVERITIES: tuple[Severity, ...] = get_args(Severity)

# The notes of a check that was left out of an audit, and of a replay.
NOT_ASKED = "It was not asked for."
NOT_GATED = "No gate names it, so it did not run afresh."

HIGH, MEDIUM = 0.05, 0.01
"""The harm from which a finding has each severity. Harm estimates the share of rows at stake."""
MAX_EXAMPLES = 300
"""The number of examples that are stored with a finding."""
_MAX_USER_TERMS = 1000


def severity_of(harm: float) -> Severity:
    """Return the severity of a finding with this harm."""
    return "high" if harm >= HIGH else "medium" if harm >= MEDIUM else "low"


def worst_outcome(outcomes: Iterable[Outcome]) -> Outcome:
    """Return the outcome of several tests together."""
    return min(outcomes, key=["found", "not_run", "passed", "nothing_to_test"].index)


def split_names(names: str | Iterable[str]) -> list[str]:
    """Return the names in a list or a comma-separated string, in lower case with underscores."""
    text = names if isinstance(names, str) else ",".join(names)
    return text.lower().replace("-", "_").replace(",", " ").split()


def kinds_named(names: str | Iterable[str], every: Iterable[Kind] = KINDS) -> list[Kind]:
    """Parse the kinds of check that a user typed. "all" stands for `every`, and "none" for none."""
    wanted = set(split_names(names)) - {"none"}
    if stray := sorted(wanted - {*KINDS, "all"}):
        raise unknown("check", stray[0], [*KINDS, "all", "none"])
    return [kind for kind in KINDS if kind in wanted or ("all" in wanted and kind in every)]


@dataclass(frozen=True, kw_only=True)
class Example:
    """A text with its prediction and, optionally, an edit of it with the new prediction."""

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
    """Anything else that the report should say of this text."""

    @property
    def edits(self) -> tuple[Edit, ...]:
        """The changes from the original to the edited text."""
        return diff(self.original, self.counterfactual or self.original)

    @property
    def flipped(self) -> bool:
        """Whether the edit changed the predicted label."""
        return self.counterfactual_label not in (None, self.original_label)

    @property
    def length(self) -> int:
        """The number of characters in the original."""
        return sum(map(len, self.original.values()))

    def rise(self, label: str) -> float:
        """Return how much the edit raised the probability of a label."""
        before, after = self.original_probabilities, self.counterfactual_probabilities
        return after.get(label, 0) - before.get(label, 0)

    def describe(self, watched: str | None = None) -> str:
        """Describe the labels and scores. If the label did not flip, show how `watched` moved."""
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
        """Return a copy with only the probabilities that `describe` shows."""
        shown = self.original_label, self.counterfactual_label, watched
        before, after = (
            {label: round(score, 4) for label, score in scores.items() if label in shown}
            for scores in (self.original_probabilities, self.counterfactual_probabilities)
        )
        return replace(self, original_probabilities=before, counterfactual_probabilities=after)


@dataclass(frozen=True)
class Measurement:
    """The result of testing one model for one flaw.

    Attributes:
        found: Whether the model has the flaw.
        cases: The texts that went wrong, the clearest first.
        trials: How badly each tested text went, from 0 to 1. A text has the same key under any
            model, so that a replay can compare two models text by text.
        note: Any other figure that the decision rests on.
        whole_rate: The rate of the flaw, if it counts more rows than `cases` and `trials` hold.
    """

    found: bool
    cases: list[Example]
    trials: dict[str, float]
    note: str = ""
    whole_rate: Rate | None = None

    @classmethod
    def of(
        cls, found: bool, cases: list[Example], rows: Iterable[Any], note: str = ""
    ) -> Measurement:
        """Return the measurement in which `rows` were tested, and `cases` went wrong."""
        wrong = {case.row for case in cases}
        return cls(bool(found), cases, {str(r.row): int(r.row in wrong) for r in rows}, note)

    @property
    def rate(self) -> Rate:
        """The texts that went wrong, out of those tested."""
        return self.whole_rate or Rate(len(self.cases), len(self.trials))

    @property
    def rows(self) -> list[int]:
        """The numbers of the input rows that went wrong."""
        return sorted({case.row for case in self.cases if case.row is not None})

    def examples(self, label: str | None) -> list[Example]:
        """Return the cases in the form in which a finding about `label` stores them."""
        return [case.brief(label) for case in self.cases[:MAX_EXAMPLES]]

    def finding(self, harm: float, details: dict[str, Any] | None = None, **fields: Any) -> Finding:
        """Make a finding of this measurement. `fields` are the other fields of the `Finding`."""
        return Finding(
            rate=self.rate,
            examples=self.examples(fields.get("label")),
            rows=self.rows,
            severity=severity_of(harm),
            details=(details or {}) | {"trials": self.trials},
            note=fields.pop("note", self.note),
            **fields,
        )


@dataclass(frozen=True, kw_only=True)
class Finding:
    """One flaw of a classifier or of its data, with the evidence and what to do about it.

    Attributes:
        kind: The check that found it.
        severity: "high", "medium" or "low".
        title: The flaw, in one sentence.
        terms: The words or phrases concerned.
        label: The class concerned.
        rate: How many of the tested texts show the flaw.
        counted: What the rate counts, as it reads after "12 of 40".
        note: Further evidence, in words.
        advice: How to cure it.
        commands: The commands that write repairs for it and that confirm a cure.
        examples: Texts that show it.
        rows: The numbers of the input rows that show it.
        training: The training rows behind it, counted by label.
        details: What its check needs to test it again on another model.
        outcome: In a replay, how that test ended.
        accepted: Whether the user has allowed it. It is then shown, but not gated or repaired.
        replayed: In a replay, the new model's rate. `note` and `examples` are also that model's.
    """

    kind: Kind
    severity: Severity = "medium"
    title: str
    terms: list[str] = field(default_factory=list)
    label: str | None = None
    rate: Rate
    counted: str
    note: str = ""
    advice: str
    commands: list[str] = field(default_factory=list)
    examples: list[Example]
    rows: list[int]
    training: dict[str, Any] | None = None
    details: dict[str, Any] = field(default_factory=dict, repr=False)
    outcome: Outcome = "found"
    accepted: bool = False
    replayed: Rate | None = None

    @property
    def id(self) -> str:
        """A short name that is the same in every audit that finds it.

        It is a hash of what the finding is about, and of nothing that varies between audits.
        """
        if self.kind == "identity":  # Which of a group's terms stand out varies by chance.
            terms = [self.details["group"]]
        else:
            terms = self.terms if self.kind in ("shortcut", "slice") else []
        words = sorted(" ".join(re.findall(r"\w+", term.lower())) or term for term in terms)
        # A finding with no terms is about rows of some description, such as "with an emoji".
        description = None if terms else self.details.get("slice") or self.details.get("token_kind")
        topic = ("rare words",) if self.is_about_rare_words else (self.label, words, description)
        # Each label of a multi-label model has findings of its own.
        checked_label = self.details.get("followed")
        key = digest(self.kind, *topic, checked_label)
        # It starts with a letter, so that it is never taken for a finding's number.
        return f"{self.kind[0]}{key[:5]}"

    @property
    def is_about_rare_words(self) -> bool:
        """Whether its terms are in so few training rows that any such word would do the same."""
        return "rare" in self.details

    @property
    def is_repairable(self) -> bool:
        """Whether `augment` can write training rows against it."""
        is_rare_identity = self.kind == "identity" and self.is_about_rare_words
        return self.kind in REPAIRABLE and not is_rare_identity

    @property
    def is_open(self) -> bool:
        """Whether it is present and the user has not accepted it."""
        return self.outcome == "found" and not self.accepted

    @property
    def still_present(self) -> bool | None:
        """Whether the new model of a replay has the flaw, or None if that was not tested."""
        return {"found": True, "passed": False}.get(self.outcome) if self.replayed else None

    @property
    def evidence(self) -> str:
        """The rate and the note, as the report words them."""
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
        """Return the finding as summary.json stores it."""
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
        """Read a finding that `to_dict` wrote."""
        values = {key: record[key] for key in cls.__dataclass_fields__ if key in record}
        examples = [Example(**example) for example in record["examples"]]
        rates = {key: Rate.from_dict(record[key]) for key in ("rate", "replayed") if record[key]}
        values.update(rates, examples=examples)
        return cls(**values)


@dataclass(frozen=True)
class CheckResult:
    """The findings and the outcome of one check."""

    note: str
    """What it tried, or why it could not."""
    findings: list[Finding] = field(default_factory=list)
    could_see: str = ""
    """The smallest flaw that it would have reported."""
    details: dict[str, Any] = field(default_factory=dict)
    outcome: Outcome = "not_run"
    is_whole: bool = True
    """False if the classifier or the reader failed on too many texts for the check to pass."""

    @property
    def found(self) -> bool:
        """Whether it has a finding that the user has not accepted."""
        return any(not finding.accepted for finding in self.findings)

    def to_dict(self) -> dict[str, Any]:
        """Return its entry in the `checks` of summary.json."""
        ended = {"outcome": self.outcome, "ran": self.outcome != "not_run"}
        return ended | {"note": self.note, "could_see": self.could_see, **self.details}

    @classmethod
    def from_dict(cls, record: dict[str, Any], findings: list[Finding]) -> CheckResult:
        """Read an entry that `to_dict` wrote, and give it its findings."""
        details = {
            k: v for k, v in record.items() if k not in ("outcome", "ran", "note", "could_see")
        }
        return cls(record["note"], findings, record["could_see"], details, record["outcome"])


@dataclass(frozen=True)
class UserRules:
    """The user's `allow` and `forbid` lists, which overrule the audit's guesses.

    An allowed term or finding is still shown, but fails no gate. A forbidden term is always tested
    as a shortcut.
    """

    allowed: tuple[str, ...] = ()
    """Terms, and the ids of findings."""
    forbidden: tuple[str, ...] = ()

    @classmethod
    def of(
        cls, allow: str | Iterable[str], forbid: str | Iterable[str], stored: Mapping[str, Any]
    ) -> UserRules:
        """Validate the two keywords, and add them to a stored summary's lists. New entries win."""
        allowed, forbidden = _checked_terms("allow", allow), _checked_terms("forbid", forbid)
        if both := allowed.keys() & forbidden.keys():
            raise UsageError(f"“{allowed[min(both)]}” is given to both `allow=` and `forbid=`.")
        old_allowed = _checked_terms("allow", stored.get("allow", ()))
        old_forbidden = _checked_terms("forbid", stored.get("forbid", ()))
        allowed = {k: v for k, v in old_allowed.items() if k not in forbidden} | allowed
        forbidden = {k: v for k, v in old_forbidden.items() if k not in allowed} | forbidden
        return cls(tuple(allowed.values()), tuple(forbidden.values()))

    def allows(self, term: str) -> bool:
        """Test whether a term matches an allowed one, and no forbidden one."""
        return not self.forbids(term) and any(_overlap(term, each) for each in self.allowed)

    def forbids(self, term: str) -> bool:
        """Test whether a term matches a forbidden one."""
        return any(_overlap(term, each) for each in self.forbidden)

    def accepts(self, finding: Finding) -> bool:
        """Test whether the finding's id is allowed, or else every one of its terms."""
        if finding.id in map(_normalized, self.allowed):
            return True
        has_own_terms = finding.kind in ("shortcut", "identity", "slice") and finding.terms
        return bool(has_own_terms) and all(map(self.allows, finding.terms))

    def to_dict(self) -> dict[str, list[str]]:
        """Return the lists as summary.json stores them."""
        return {"allow": list(self.allowed), "forbid": list(self.forbidden)}


def _checked_terms(keyword: str, given: str | Iterable[str]) -> dict[str, str]:
    """Validate a keyword's terms, and return them by their normalized form."""
    terms = [str(term).strip() for term in ([given] if isinstance(given, str) else given or ())]
    if len(terms) > _MAX_USER_TERMS:
        raise UsageError(f"`{keyword}=` takes at most {_MAX_USER_TERMS:,} terms.")
    if empty := [term for term in terms if not _normalized(term)]:
        raise UsageError(f"`{keyword}=` takes a word, a phrase or an emoji, and not {empty[0]!r}.")
    return {_normalized(term): term for term in terms}


def _normalized(term: str) -> str:
    return " ".join(tokenize(term))


def _overlap(first: str, second: str) -> bool:
    """Test whether one phrase is part of the other, as "tablet" is of "Sent from my tablet"."""
    short, long = sorted((_normalized(first), _normalized(second)), key=len)
    is_specific = short == long or not ENGLISH_STOPWORDS.issuperset(short.split())
    return is_specific and f" {short} " in f" {long} "


def listed(terms: list[str], limit: int = 3, conjunction: str = "or") -> str:
    """Quote the first few terms for a sentence, as in: “a”, “b”, “c” or 2 more."""
    names = [f"“{term}”" for term in terms[:limit]]
    if len(terms) > limit:
        names.append(f"{len(terms) - limit} more")
    return enumeration(names, conjunction)


def enumeration(names: Sequence[str], conjunction: str = "or") -> str:
    """Join names as in "a, b or c"."""
    return f" {conjunction} ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def plural(noun: str, count: float) -> str:
    """Return the noun with an "s", unless the count is 1."""
    return noun if count == 1 else f"{noun}s"
