"""Running an audit's checks: deciding their outcomes, caching them, and ranking the findings.

A *reader* is a second model, which says what label a text should have.
"""

from __future__ import annotations

import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import astuple, replace
from pathlib import Path
from typing import Any, TypeVar

from textattack_cf.auditing.checks import CHECKS
from textattack_cf.auditing.context import AuditContext, CannotCheck, NothingToTest
from textattack_cf.auditing.evidence.asking import predictions
from textattack_cf.auditing.evidence.multi_label import graded_for
from textattack_cf.auditing.evidence.terms import tokenize
from textattack_cf.auditing.findings import (
    KINDS,
    NEED_GOLD,
    NEED_TRAINING,
    NOT_ASKED,
    REPAIRABLE,
    SEVERITIES,
    CheckResult,
    Finding,
    Kind,
    Measurement,
    Outcome,
    UserRules,
    listed,
    worst_outcome,
)
from textattack_cf.auditing.gates import Requirements
from textattack_cf.auditing.metrics import Gradebook, Rate, macro_f1
from textattack_cf.auditing.training import TrainingRows
from textattack_cf.cache import digest
from textattack_cf.errors import UsageError
from textattack_cf.inputs.objects import Input
from textattack_cf.inputs.rows import Rows
from textattack_cf.models.classifiers.base import Classifier
from textattack_cf.runs.job import VERSION
from textattack_cf.runs.resume import open_log
from textattack_cf.text.words import ENGLISH_STOPWORDS

logger = logging.getLogger(__name__)

_CACHE_FORMAT = 4
"""Part of the key of a cached check. Raise it when a check's results change."""
_MAX_FINDINGS_PER_KIND = 5
_MAX_UNANSWERED = 0.05
"""The largest share of texts that a check may lack answers for, and still pass."""
_WHOLE_MODEL_KINDS = ("identity", "leak", "drift")
"""The checks that look at all labels of a multi-label model at once, or at none."""
_EXPLAINED_SHARE = {"label_error": 0.5, "blind_spot": 0.5, "shortcut": 0.8}
"""The share of a finding's errors that findings of one of these kinds must cover to explain it.

More is asked of a shortcut, because a strong one flips many rows whatever else is wrong with them.
"""

_Result = TypeVar("_Result", CheckResult, Measurement)


class Evaluation:
    """A classifier's predictions on some rows, with an `AuditContext` for each watched label.

    Args:
        classifier: The model, loaded.
        rows: The rows with their gold labels. For a multi-label model they are given once for
            each label to watch, the followed one first. Otherwise the one key is None.
        train: The model's training rows.
        settings: Further fields of each `AuditContext`.
    """

    def __init__(
        self,
        classifier: Classifier,
        rows: Mapping[str | None, Rows],
        train: Input | None,
        **settings: Any,
    ) -> None:
        predicted = predictions(classifier, next(iter(rows.values())))
        self.contexts = [
            AuditContext(classifier, own, followed=label, predicted=predicted, **settings)
            for label, own in rows.items()
        ]
        self.context, *others = self.contexts
        self.other_labels = [str(context.followed) for context in others]
        if not train:
            return
        for context in self.contexts:
            is_first, own = context is self.context, train
            if classifier.multi_label:
                own = graded_for(str(context.followed), classifier.all_labels, train, is_first)
            if is_first or any(row.label for row in own):
                context.training = TrainingRows(own, context.label_names)

    @property
    def gradebooks(self) -> list[Gradebook]:
        """The gradebook of each watched label."""
        return [context.gradebook for context in self.contexts]

    def context_of(self, finding: Finding) -> AuditContext:
        """Return the context of the label that a finding is about."""
        label = finding.details.get("followed")
        return next((own for own in self.contexts if own.followed == label), self.context)

    def check_labelled(self, gates: Sequence[str]) -> None:
        """Refuse `gates` that need gold labels, unless every watched label has some."""
        unlabelled = [context for context in self.contexts if not context.gradebook.labelled]
        if gates and len(unlabelled) == len(self.contexts):
            raise UsageError(f"{gates[0]} needs gold labels. Name them with `label_column=`.")
        if gates and unlabelled:
            raise UsageError(
                f"{gates[0]} covers every label, and “{unlabelled[0].followed}” has no gold "
                "labels. Add them, or name the one label to gate with `target=`."
            )

    def run_checks(
        self, kinds: Sequence[Kind], required: Requirements, store: Path | None = None
    ) -> dict[Kind, CheckResult]:
        """Run `kinds` on the followed label. Gated ones and `weak_class` run on the rest too."""
        done = run_checks(kinds, self.context, store)
        wanted = {*required.kinds, "weak_class"}.difference(_WHOLE_MODEL_KINDS)
        on_others = [kind for kind in kinds if kind in wanted]
        for context in self.contexts[1:]:
            more = run_checks(on_others, context)
            for kind in on_others:
                done[kind] = _merged(done[kind], more[kind], str(context.followed))
        return done

    def to_dict(self) -> dict[str, Any]:
        """Return the summary's figures on gold labels."""
        figures = self.context.gradebook.to_dict()
        figures.update(self.context.user_rules.to_dict(), macro_f1=macro_f1(self.gradebooks))
        if not self.other_labels:
            return figures
        joint = Gradebook.joint(self.gradebooks).to_dict()
        for gradebook in self.gradebooks[1:]:
            figures["classes"] |= gradebook.to_dict()["classes"] if gradebook.labelled else {}
        return figures | {"ungraded": joint["ungraded"], "all_labels_accuracy": joint["accuracy"]}


def _merged(first: CheckResult, other: CheckResult, label: str) -> CheckResult:
    """Add a check's result on another label of a multi-label model to its result so far."""
    is_news = other.outcome == "not_run" and first.outcome != "not_run"
    return replace(
        first,
        findings=first.findings + other.findings,
        outcome=worst_outcome([first.outcome, other.outcome]),
        note=f"{first.note} For “{label}”: {other.note}" if is_news else first.note,
    )


def run_checks(
    kinds: Sequence[Kind], context: AuditContext, store: Path | None = None
) -> dict[Kind, CheckResult]:
    """Run some checks, and return a result for every kind, including those left out.

    `store` is a file that caches the results. Give it only for a classifier whose fingerprint
    identifies it: nothing tells whether a function has changed away from the audited rows.
    """
    done = {kind: CheckResult(NOT_ASKED) for kind in KINDS}
    if context.classifier.remote and not set(kinds).isdisjoint(REPAIRABLE):
        logger.warning(
            "The classifier is remote. The checks make thousands of calls. See `checks=`."
        )
    store = None if context.has_own_reader else store  # A reader has no fingerprint.
    key = _cache_key(context) if store else ""
    for kind in kinds:
        logger.info("Checking: %s.", kind)
        done[kind] = _run_cached(kind, context, store, key) if store else _run(kind, context)
    return _without_duplicates(done)


def with_earlier(
    done: Mapping[Kind, CheckResult], summary: Mapping[str, Any], user_rules: UserRules
) -> dict[Kind, CheckResult]:
    """Keep the checks of an earlier run on the same model and rows, where they did not run now."""
    kept = dict(done)
    for kind, stored in summary.get("checks", {}).items():
        lacks_training = kind in NEED_TRAINING and done[kind].outcome == "nothing_to_test"
        if stored["ran"] and (done[kind].note == NOT_ASKED or lacks_training):
            findings = [Finding.from_dict(f) for f in summary["findings"] if f["kind"] == kind]
            table = {"reliance": summary["reliance"]} if kind == "shortcut" else {}
            check = CheckResult.from_dict(stored | table, findings)
            kept[kind] = _with_user_rules(check, user_rules)
    return kept


def ranked(done: Mapping[Kind, CheckResult]) -> list[Finding]:
    """Return all findings by severity and then by kind. Accepted ones come last.

    Within a severity, a slice whose training labels look wrong comes first.
    """
    findings = (finding for check in done.values() for finding in check.findings)
    return sorted(
        findings,
        key=lambda f: (f.accepted, SEVERITIES.index(f.severity), not f.details.get("is_shifted")),
    )


def summary_of(done: Mapping[Kind, CheckResult], findings: Sequence[Finding]) -> dict[str, Any]:
    """Return the entries of summary.json that describe the checks and their findings."""
    checks = {kind: check.to_dict() for kind, check in done.items()}
    readers = [check.details for check in done.values() if "reader" in check.details]
    accepted = [(f.terms[0], f.label) for f in findings if f.kind == "shortcut" and f.accepted]
    reliance = [
        entry | {"verdict": "allowed"} if (entry["term"], entry["label"]) in accepted else entry
        for entry in checks["shortcut"].pop("reliance", [])
    ]
    return {
        "findings": [finding.to_dict() for finding in findings],
        "reliance": reliance,
        "checks": checks,
        **(readers[-1] if readers else {"reader": None, "reader_accuracy": Rate(0, 0).to_dict()}),
    }


def attempt(
    context: AuditContext, kind: Kind, test: Callable[[], _Result]
) -> tuple[Outcome, _Result | None, str, bool]:
    """Run a check's test, and decide its outcome.

    A flaw that it finds always counts. Finding nothing counts as a pass only if the models answered
    nearly all of its texts.

    Returns:
        The outcome, the test's result if it has one, a note on anything that was missing, and
        whether it had enough answers to pass.
    """
    context.texts_asked, context.failures = 0, []
    result, note, is_whole = None, "", True
    try:
        if not context.rows:
            raise CannotCheck("No row has a prediction.")
        result = test()
        outcome: Outcome = "found" if result.found else "passed"
    except NothingToTest as reason:
        outcome, note = "nothing_to_test", str(reason)
    except (CannotCheck, UsageError) as reason:
        outcome, note = "not_run", str(reason)
    allowed, gradebook = min(context.max_error_rate, _MAX_UNANSWERED), context.gradebook
    failed = [f"the classifier failed ({reason})" for reason in context.failed.values()]
    ungraded = ["there is no grade"] * len(gradebook.ungraded) if kind in NEED_GOLD else []
    for gaps, total, what, max_share in (
        (context.failures, context.texts_asked, "texts that it tried", allowed),
        (failed, len(failed) + len(context.rows), "rows", allowed),
        (ungraded, len(gradebook.labelled), "labelled rows", _MAX_UNANSWERED),
    ):
        if gaps:
            note += f" Incomplete: for {len(gaps):,} of {total:,} {what}, {gaps[0]}."
            is_whole &= len(gaps) <= max_share * total
    if not is_whole and outcome != "found":
        outcome = "not_run"
    return outcome, result, note.strip(), is_whole


def _run(kind: Kind, context: AuditContext) -> CheckResult:
    def run() -> CheckResult:
        result = CHECKS[kind].run(context)
        label = {"followed": context.followed} if context.classifier.multi_label else {}
        findings = [replace(f, details=f.details | label) for f in result.findings]
        return _with_user_rules(replace(result, findings=findings), context.user_rules)

    outcome, result, gaps, is_whole = attempt(context, kind, run)
    result = result or CheckResult("")
    return replace(result, outcome=outcome, is_whole=is_whole, note=f"{gaps} {result.note}".strip())


def _with_user_rules(check: CheckResult, user_rules: UserRules) -> CheckResult:
    """Mark the accepted findings, and keep only the most severe of the others."""
    if not check.findings:
        return check
    findings = [replace(f, accepted=user_rules.accepts(f)) for f in check.findings]
    findings.sort(key=lambda finding: SEVERITIES.index(finding.severity))
    accepted = [finding for finding in findings if finding.accepted]
    others, note = [finding for finding in findings if not finding.accepted], check.note
    if len(others) > _MAX_FINDINGS_PER_KIND:
        note += f" {len(others) - _MAX_FINDINGS_PER_KIND} lesser finding(s) are not shown."
    outcome: Outcome = "found" if others else "passed" if check.is_whole else "not_run"
    kept = others[:_MAX_FINDINGS_PER_KIND] + accepted
    return replace(check, findings=kept, note=note, outcome=outcome)


def _cache_key(context: AuditContext) -> str:
    """Return a digest of everything that a check's result depends on."""
    training = context.training.rows if context.training else []
    inputs = context.given_rows, training
    rows = [[(row.fields, row.label, row.others) for row in each] for each in inputs]
    model = context.classifier.fingerprint, context.label_names, context.every_label
    settings = list(map(astuple, context.groups)), context.task, astuple(context.user_rules)
    return digest(_CACHE_FORMAT, VERSION, model, rows, settings, context.max_error_rate)


def _run_cached(kind: Kind, context: AuditContext, store: Path, key: str) -> CheckResult:
    """Return a cached result, or run the check. An incomplete result is not cached."""
    with open_log(store) as log:
        log.keep(lambda line: line.get("key") == key)
        if line := next((line for line in log if line["row"] == KINDS.index(kind)), None):
            findings = list(map(Finding.from_dict, line["result"]["findings"]))
            return CheckResult(**line["result"] | {"findings": findings})
        checked = _run(kind, context)
        if checked.outcome != "not_run" and checked.is_whole:
            result = vars(checked) | {"findings": [f.to_dict() for f in checked.findings]}
            log.extend([{"row": KINDS.index(kind), "key": key, "result": result}])
        return checked


def _without_duplicates(done: dict[Kind, CheckResult]) -> dict[Kind, CheckResult]:
    """Drop the findings that others explain. Their check keeps its outcome, so gates still fail."""
    for kind, check in done.items():
        causes = [None if f.accepted else _explaining_kind(f, done) for f in check.findings]
        if moved := sorted(set(filter(None, causes))):
            own = [f for f, cause in zip(check.findings, causes, strict=True) if not cause]
            note = f"{check.note} Some of what it saw is reported under {' and '.join(moved)}."
            done[kind] = replace(check, findings=own, note=note)
    return _merge_rare_words(done)


def _explaining_kind(finding: Finding, done: Mapping[Kind, CheckResult]) -> Kind | None:
    """Return the kind of other findings that cover this one's errors or its terms, if any do."""
    by_rows: dict[Kind, list[Kind]] = {
        "slice": ["label_error", "blind_spot", "shortcut"],
        "weak_class": ["label_error"],
    }
    for kind in by_rows.get(finding.kind, []):
        explained = {row for other in _unaccepted(done[kind]) for row in _errors_explained(other)}
        if len(explained.intersection(finding.rows)) > _EXPLAINED_SHARE[kind] * len(finding.rows):
            return kind
    parts = {
        "shortcut": finding.terms,
        "slice": finding.terms if finding.details.get("family") == "word" else [],
        "paraphrase": [f"{rule['old']} {rule['new']}" for rule in finding.details.get("rules", [])],
    }.get(finding.kind)
    kinds: list[Kind] = ["identity"] if finding.kind == "shortcut" else ["identity", "shortcut"]
    for kind in kinds:
        others = (other for other in _unaccepted(done[kind]) if not other.is_about_rare_words)
        terms = (term for other in others for term in other.terms)
        words = set(tokenize(" ".join(terms))) - ENGLISH_STOPWORDS
        if parts and all(words & set(tokenize(part)) for part in parts):
            return kind
    return None


def _unaccepted(check: CheckResult) -> list[Finding]:
    return [finding for finding in check.findings if not finding.accepted]


def _errors_explained(finding: Finding) -> list[int]:
    """Return the misclassified rows for which a finding gives the cause."""
    if finding.kind == "shortcut":
        return list(finding.details["mends"])
    # Neither a fallback class nor tokens that would mend little say why those rows fail.
    is_no_cause = finding.kind == "blind_spot" and (finding.label or finding.severity == "low")
    return [] if is_no_cause else finding.rows


def _merge_rare_words(done: dict[Kind, CheckResult]) -> dict[Kind, CheckResult]:
    """Merge the findings about rare words. A model that one such word sways is swayed by any."""
    rare = [f for check in done.values() for f in _unaccepted(check) if f.is_about_rare_words]
    if not rare:
        return done
    words = list(dict.fromkeys(word for finding in rare for word in finding.details["rare"]))
    first = replace(
        rare[0],
        title=f"Words that are rare in training sway the model: {listed(words, 4, 'and')}.",
        advice="Expect the same of any rare word. More training rows help, and so may leaving out "
        "rare words (min_df in scikit-learn) or a model that was pretrained.",
    )
    for kind in {finding.kind for finding in rare}:
        kept = [first if f is rare[0] else f for f in done[kind].findings if f not in rare[1:]]
        note = done[kind].note
        if kind != first.kind:
            note += f" Some of what it saw is reported under {first.kind}."
        done[kind] = replace(done[kind], findings=kept, note=note)
    return done
