"""Reading a finished audit for a replay, and testing its findings again on the new model."""

from __future__ import annotations

import logging
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from textattack_cf.auditing.checking import Evaluation, attempt
from textattack_cf.auditing.checks import CHECKS
from textattack_cf.auditing.context import AuditContext, CannotCheck
from textattack_cf.auditing.evidence.asking import prepare_classifier
from textattack_cf.auditing.evidence.groups import BUILT_IN, Group
from textattack_cf.auditing.evidence.multi_label import rows_by_label
from textattack_cf.auditing.evidence.statistics import ALPHA, binomial_p_value, is_much_worse
from textattack_cf.auditing.evidence.terms import squeezed_text
from textattack_cf.auditing.figures import SearchCase
from textattack_cf.auditing.findings import (
    DATA_KINDS,
    KINDS,
    NOT_ASKED,
    NOT_GATED,
    REPAIRABLE,
    CheckResult,
    Finding,
    Kind,
    Measurement,
    Outcome,
    worst_outcome,
)
from textattack_cf.auditing.folder import AuditFolder
from textattack_cf.auditing.metrics import Gradebook, Rate
from textattack_cf.auditing.search import stored_judge_labels
from textattack_cf.errors import UsageError, names_of, unknown
from textattack_cf.inputs.objects import Input
from textattack_cf.inputs.rows import Row, Rows
from textattack_cf.models.classifiers.base import Classifier
from textattack_cf.records import Explanation, read_records
from textattack_cf.text.cells import cells_of, with_cells
from textattack_cf.text.labels import (
    are_binary_classes,
    binary_classes,
    check_numbering,
    gold_label,
)

logger = logging.getLogger(__name__)

_COLLAPSE_FACTOR = 5
"""A class that the model predicts this many times less often than before counts as lost."""


class Retest(NamedTuple):
    """A stored finding after its test on the new model."""

    finding: Finding
    """With its outcome, and with the new model's rate, note and cases."""
    measured: Measurement | None
    """None if it could not be tested."""


class StoredAudit:
    """The rows, predictions and findings of a finished audit.

    `target` narrows the audit of a multi-label model to one of its labels. `watched` lists the
    labels in use, the `followed` one first. For a single-label model it holds only None.
    """

    def __init__(self, folder: AuditFolder, target: str | None) -> None:
        self.folder, self.summary = folder, folder.audit_summary()
        first, others = self.summary["flip_label"], self.summary.get("other_labels") or []
        is_multi_label = first and are_binary_classes(self.summary["labels"][:2])
        first = self.summary["labels"][1] if is_multi_label else None
        files = {first: folder.results} | {n: folder.other_label(i) for i, n in enumerate(others)}
        if target is not None:
            if first is None:
                raise UsageError("In a replay, `target=` names one label of a multi-label model.")
            if (label := gold_label(str(target), [first, *others])) not in files:
                raise unknown("label", target, [first, *others])
            files = {label: files[label]}
        self._results = {label: list(read_records(file)) for label, file in files.items()}
        self.watched = list(files)
        self.followed = self.watched[0]
        self.classes = binary_classes(self.followed) if self.followed else self.summary["labels"]
        self.judge = self.summary["judge"] if self.followed == first else None
        self.text_names = list(self._results[self.followed][0].original)
        self.findings = [
            finding
            for finding in map(Finding.from_dict, self.summary.get("findings", []))
            if finding.details.get("followed", first) in self.watched
        ]
        # An earlier release stored one label, and not whether the user had chosen it.
        self._may_lack_labels = target is None and "other_labels" not in self.summary

    @property
    def groups(self) -> Sequence[Group]:
        """The identity terms that the audit was given."""
        if stored := self.summary.get("groups"):
            return [Group(group["name"], tuple(group["terms"])) for group in stored]
        # An earlier release kept them only in the check's table of scores.
        scored = self.summary.get("checks", {}).get("identity", {}).get("groups", {})
        if scored.keys() in (set(), {group.name for group in BUILT_IN}):
            return BUILT_IN
        return [Group(n, tuple(one["term"] for one in g["scores"])) for n, g in scored.items()]

    def cases(self) -> list[list[SearchCase]]:
        """Return the stored results for each watched label, with the judge's labels."""
        judged = stored_judge_labels(self.folder.judge_labels) if self.judge else {}
        return [
            [SearchCase(r, judge_label=judged.get(r.row) if r.flipped else None) for r in results]
            for results in self._results.values()
        ]

    def rows_for(self, classifier: Classifier, corrected: Input | None) -> dict[str | None, Rows]:
        """Return every stored row, for each watched label, with the gold labels of `corrected`."""
        rows = {label: list(map(_as_row, results)) for label, results in self._results.items()}
        prepare_classifier(classifier, corrected or rows[self.followed])
        if self.followed is None and classifier.multi_label:
            raise UsageError("The new model is multi-label, and the stored one was not.")
        if self.watched[1:] and not classifier.multi_label:
            raise UsageError("The stored model was multi-label. Say so with `multi_label=True`.")
        if corrected is None:
            return dict(rows)
        labels = list(dict.fromkeys([*classifier.all_labels, *filter(None, self.watched)]))
        given = rows_by_label(list(filter(None, self.watched)), labels, corrected)
        check_numbering((row.label for row in given[self.followed]), self.classes)
        known = {squeezed_text(row.fields) for row in rows[self.followed]}
        texts = {squeezed_text(row.fields) for row in corrected if not row.problem}
        if known.isdisjoint(texts):
            raise UsageError("No row of `input=` is in the stored audit. Give the audited file.")
        if texts - known:
            logger.warning(
                "Leaving out %d row(s) of `input=` that the stored audit lacks.", len(texts - known)
            )
        return {label: _with_corrected_labels(own, given[label]) for label, own in rows.items()}

    def check_classes(self, context: AuditContext) -> None:
        """Refuse a model that shares no class with the stored one. It may lack some of them."""
        if set(self.classes).isdisjoint(context.label_names):
            raise UsageError(
                f"The stored run has the labels {names_of(self.classes)}, and this model has "
                f"{names_of(context.gradebook.classes)}. Match them with `label_names=`."
            )

    def gradebooks(self, now: Sequence[Gradebook]) -> list[Gradebook]:
        """Grade the stored model on the gold labels that the new one is graded on."""
        return [
            Gradebook.of(
                (replace(r, gold_label=g.gold) for r, g in zip(results, new.grades, strict=True)),
                binary_classes(label) if label else self.classes,
            )
            for (label, results), new in zip(self._results.items(), now, strict=True)
        ]

    def retests(self, evaluation: Evaluation, before: Sequence[Gradebook]) -> list[Retest]:
        """Test every stored finding again. `before` holds the stored model's gradebooks."""
        labels = (context.followed for context in evaluation.contexts)
        earlier, retests = dict(zip(labels, before, strict=True)), []
        for finding in self.findings:
            context = evaluation.context_of(finding)
            finding = replace(finding, accepted=context.user_rules.accepts(finding))
            retests.append(retested(finding, context, earlier[context.followed]))
        return retests

    def unwatched_labels(self, classifier: Classifier) -> str | None:
        """Say why a gate cannot cover every label of a multi-label model, if it cannot."""
        if not (self._may_lack_labels and classifier.multi_label):
            return None
        return (
            f"The stored audit holds only the label “{self.followed}”, and gates cover all. Name "
            "that one with `target=`, or audit the old model again"
        )


def _as_row(result: Explanation) -> Row:
    is_unreadable = result.status == "error" and not any(result.original.values())
    problem = result.reason if is_unreadable else None
    return Row(result.row, result.original, result.gold_label, problem)


def _with_corrected_labels(stored: Sequence[Row], corrected: Rows) -> list[Row]:
    """Update the stored rows' labels. Rows are matched by text, so their order may differ."""
    by_place = {(row.index, squeezed_text(row.fields)): row for row in corrected if not row.problem}
    labelled_last = sorted(by_place.items(), key=lambda item: bool(item[1].label))
    by_text = {text: row for (_, text), row in labelled_last}

    def updated(row: Row) -> Row:
        text = squeezed_text(row.fields)
        if row.problem or (new := by_place.get((row.index, text), by_text.get(text))) is None:
            return row
        cells = cells_of(new.fields if cells_of(new.fields).values else row.fields)
        return Row(
            row.index, with_cells(row.fields, cells), new.label or row.label, None, new.others
        )

    return list(map(updated, stored))


def retested(finding: Finding, context: AuditContext, before: Gradebook) -> Retest:
    """Test a finding on a new model. It counts as fixed only if its own rate has fallen.

    `before` is the stored model's gradebook.
    """

    def test() -> Measurement:
        measured = CHECKS[finding.kind].retest(finding, context)
        if finding.kind in DATA_KINDS or measured.found:
            return measured
        if not _has_fallen(finding, measured, context, before):
            return replace(measured, found=True)
        if why := _collapse(finding, context, before):
            raise CannotCheck(why)
        return measured

    outcome, measured, why, _ = attempt(context, finding.kind, test)
    if measured is None or outcome not in ("found", "passed"):
        untested = replace(finding, outcome="not_run", replayed=Rate(0, 0), note=why)
        return Retest(replace(untested, training=None), None)
    now = replace(
        finding,
        outcome=outcome,
        replayed=measured.rate,
        note=f"{measured.note} {why}".strip(),
        examples=measured.examples(finding.label) or finding.examples,
        rows=measured.rows,
        training=None,
    )
    return Retest(now, measured)


def with_retests(
    done: Mapping[Kind, CheckResult], stored: Sequence[Finding]
) -> dict[Kind, CheckResult]:
    """Add the outcomes of the stored findings to the results of the checks that ran afresh.

    A check keeps only its new findings, and drops those that repeat a stored one.
    """
    present, combined = {finding.id for finding in stored if finding.outcome == "found"}, {}
    for kind in KINDS:
        check = done[kind]
        own = Counter[Outcome](f.outcome for f in stored if f.kind == kind and not f.accepted)
        note = f"Of {own.total()} stored, {own['found']} present and {own['not_run']} not tested."
        afresh = NOT_GATED if check.note == NOT_ASKED else ""
        combined[kind] = replace(
            check,
            findings=[finding for finding in check.findings if finding.id not in present],
            outcome=worst_outcome([check.outcome, *own]),
            note=f"{afresh or check.note} {note if own else ''}".strip(),
        )
    return combined


def _has_fallen(
    finding: Finding, measured: Measurement, context: AuditContext, before: Gradebook
) -> bool:
    """Test whether a finding's rate is now below its stored confidence interval.

    A weak slice or class must also be back near the stored model's error rate on the other rows.
    Its check compares it with the other rows, and the new model may only have made those worse.
    """
    rate = measured.rate
    if finding.rate.count and (rate.share or 0) >= finding.rate.interval()[0]:
        return False
    if finding.kind not in ("slice", "weak_class"):
        return True
    golds = {row.row: row.gold for row in context.labelled}
    classes = finding.details.get("labels")
    rest = [
        grade.label != golds[grade.row]
        for grade in before.grades
        if grade.row in golds and str(grade.row) not in measured.trials
        if not classes or golds[grade.row] in classes
    ]
    usual = sum(rest) / max(len(rest), 1)
    now, then = rate.share or 0, finding.rate.share or 0
    is_near_usual = now <= (usual + then) / 2 and not is_much_worse(now, usual)
    return is_near_usual or binomial_p_value(rate, usual) > ALPHA


def _collapse(finding: Finding, context: AuditContext, before: Gradebook) -> str | None:
    """Say how the model has stopped predicting some classes, if it has. That only hides a flaw."""
    then = Counter(grade.label for grade in before.grades if grade.label)
    now = Counter(row.label for row in context.rows)
    [(commonest, count)] = now.most_common(1)
    if (1 - count / now.total()) * _COLLAPSE_FACTOR < 1 - then[commonest] / max(then.total(), 1):
        return f"The model now calls {Rate(count, now.total())} of the rows “{commonest}”."
    label = str(finding.label)
    if finding.kind in REPAIRABLE and now[label] * _COLLAPSE_FACTOR < then[label]:
        return f"The model now calls {now[label]:,} rows “{label}”, against {then[label]:,} before."
    return None
