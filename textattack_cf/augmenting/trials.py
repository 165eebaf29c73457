"""Trying repairs: refit the model with each finding's rows, and replay the audit on the result."""

from __future__ import annotations

import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

from tabulate import tabulate

from textattack_cf.auditing.checking import Evaluation
from textattack_cf.auditing.context import AuditContext
from textattack_cf.auditing.evidence.terms import without_terms
from textattack_cf.auditing.findings import Finding, UserRules, listed
from textattack_cf.auditing.folder import AuditFolder
from textattack_cf.auditing.metrics import Gradebook
from textattack_cf.auditing.no_worse import lost_classes
from textattack_cf.auditing.stored_audit import StoredAudit, retested
from textattack_cf.augmenting.output import SOURCE_COLUMN, NewRow, TrainingTable
from textattack_cf.errors import UsageError, first_line
from textattack_cf.inputs.rows import Rows
from textattack_cf.models.classifiers.frames import columns_read, match_columns
from textattack_cf.models.classifiers.source import ModelSource
from textattack_cf.text.labels import are_binary_classes

logger = logging.getLogger(__name__)

Fit = Callable[[Any], Any]
"""A function that takes a DataFrame of training rows, and returns a model."""

_MAX_RATE_LEFT = 0.2
"""The share of a finding's rate that a repair may leave."""
_MAX_ACCURACY_LOSS, _MAX_MACRO_F1_LOSS = 0.0025, 0.01
"""What a repair may cost. It is strict, since the rows that choose a repair flatter it."""


class _Refitted(NamedTuple):
    """How a refitted model does on the audited rows."""

    gradebook: Gradebook
    findings: dict[str, Finding]
    """Each finding that is being repaired, tested again, by id."""

    def rate(self, finding: Finding) -> float | None:
        replayed = self.findings[finding.id].replayed
        return replayed.share if replayed else None

    def figures(self, finding: Finding) -> dict[str, float | None]:
        return {
            "rate": self.rate(finding),
            "accuracy": self.gradebook.accuracy.share,
            "macro_f1": self.gradebook.confusion.macro_f1,
        }


class Trial(NamedTuple):
    """The result of trying one finding's repair."""

    finding: Finding
    rows: int
    figures: dict[str, dict[str, float | None]]
    """Of the models that were fitted `before` the repair, as its `control`, and `repaired`."""
    objection: str | None
    """Why its rows were left out."""

    def to_dict(self) -> dict[str, Any]:
        """Return the trial as `attrs["repairs"]` holds it."""
        about = {"id": self.finding.id, "title": self.finding.title, "rows": self.rows}
        return about | self.figures | {"written": not self.objection, "reason": self.objection}


def can_judge_repairs(summary: Mapping[str, Any]) -> bool:
    """Test whether an audit is finished and has one gold label a row, so that harm would show."""
    is_multi_label = are_binary_classes(summary["labels"])
    return bool(summary.get("complete") and summary["accuracy"]["total"] and not is_multi_label)


def refit_function(source: ModelSource, fit: Fit | None, table: TrainingTable) -> Fit | None:
    """Return the user's `fit`, or else one that clones a scikit-learn estimator, or else None."""
    model, defined = source.model_and_fit()
    if fit or defined:
        return fit or defined
    if not all(hasattr(model, name) for name in ("get_params", "fit", "classes_")):
        return None
    from sklearn.base import clone

    def fit_a_clone(frame: Any) -> Any:
        texts = frame[table.text_columns].itertuples(index=False, name=None)
        inputs: Any = [text if text[1:] else text[0] for text in texts]
        if columns_read(model):
            first = next(row.fields for row in table.rows if not row.problem)
            sources = match_columns(first, columns_read(model))
            # A column that the model drops may be missing, and then any value will do.
            inputs = frame[list(sources.values())].set_axis(list(sources), axis=1)
            inputs = inputs.reindex(columns=model.feature_names_in_, fill_value=0)
        # With one seed for all fits, they differ only by their rows.
        seeds = {k: 0 for k, v in model.get_params().items() if "random_state" in k and v is None}
        return clone(model).set_params(**seeds).fit(inputs, frame[table.label_column])

    return fit_a_clone


class Trials:
    """Tries repairs in turn, each on top of those that were accepted before it."""

    def __init__(
        self, audit: AuditFolder, source: ModelSource, fit: Fit, table: TrainingTable, rows: Rows
    ) -> None:
        self._stored, self._source = StoredAudit(audit, None), source
        self._fit, self._table = fit, table
        self._user_rules = UserRules.of((), (), self._stored.summary)
        self._given = {row.index: NewRow(row.fields, str(row.label), row.index) for row in rows}
        self._kept: list[NewRow] = []
        self._cured: list[Finding] = []
        self.done: list[Trial] = []

    def accepts(self, finding: Finding, rows: Sequence[NewRow]) -> bool:
        """Try a finding's rows, and say whether they cure it and do no harm."""
        logger.info("Refitting the model to try %d new row(s).", len(rows))
        findings, copies = [*self._cured, finding], [self._given[row.source_row] for row in rows]
        before = self._replayed(self._baseline, findings)
        control = self._replayed(self._refit([*self._kept, *copies]), findings)
        repaired = self._replayed(self._refit([*self._kept, *rows]), findings)
        objection = (
            "No row could be written." if not rows else _flaw_left(findings, before, repaired)
        )
        if not objection and (objection := _harm(finding, before, repaired)):
            objection += self._advice_on_cost(finding)
        models = {"before": before, "control": control, "repaired": repaired}
        figures = {name: model.figures(finding) for name, model in models.items()}
        self.done.append(Trial(finding, len(rows), figures, objection))
        if not objection:
            self._kept, self._cured = [*self._kept, *rows], findings
        return not objection

    def report(self) -> list[str]:
        """Return each trial as lines of text."""
        lines = []
        for trial in self.done:
            outcome = f"Left out. {trial.objection}" if trial.objection else "Written."
            fits = "no new rows", "copies of source rows", f"{trial.rows:,} repair rows"
            figures = zip(fits, trial.figures.values(), strict=True)
            rows = [[fit, *own.values()] for fit, own in figures]
            headers = "refitted with", "rate", "accuracy", "macro F1"
            table = tabulate(rows, headers, "plain", floatfmt=".3f", missingval="–")
            lines.append(f"{trial.finding.title} [id {trial.finding.id}]")
            lines += [f"  {line}" for line in (*table.splitlines(), outcome)]
        return [
            *lines,
            "The audited rows have now been used to choose repairs, so they flatter the result. "
            "Confirm it on other rows.",
        ]

    def _advice_on_cost(self, finding: Finding) -> str:
        """Advise forbidding a shortcut, if the audited rows hold it, and so reward its use."""
        if finding.kind != "shortcut" or self._user_rules.forbids(finding.terms[0]):
            return ""
        rows = self._baseline.context.rows
        if all(without_terms(finding.terms, row.fields) == row.fields for row in rows):
            return ""
        return " To leave out the accuracy that rests on the term, audit with `forbid=`."

    @cached_property
    def _baseline(self) -> Evaluation:
        return self._refit([])

    def _refit(self, new: Sequence[NewRow]) -> Evaluation:
        """Fit a model to the given rows and the new ones, and have it predict the audited rows."""
        frame = self._table.to_frame([*self._given.values(), *new]).drop(columns=SOURCE_COLUMN)
        try:
            model = self._fit(frame)
        except Exception as error:  # The user's own code may raise anything.
            raise UsageError(f"Cannot refit the model ({first_line(error)}).") from error
        if model is None:
            raise UsageError("`fit` must return the model that it has fitted.")
        names = self._source.label_names
        if not names and not {*map(str, getattr(model, "classes_", ()))} & {*self._stored.classes}:
            names = self._stored.classes
        classifier = replace(
            self._source, model=model, file=None, label_names=names, _loaded={}
        ).load(fast=False)
        rows = self._stored.rows_for(classifier, None)
        evaluation = Evaluation(classifier, rows, None, stored_labels=self._stored.classes)
        self._stored.check_classes(evaluation.context)
        return evaluation

    def _replayed(self, evaluation: Evaluation, findings: Sequence[Finding]) -> _Refitted:
        context, (before,) = evaluation.context, self._stored.gradebooks(evaluation.gradebooks)
        retests = {f.id: retested(f, context, before).finding for f in findings}
        return _Refitted(_gradebook_without(self._user_rules.forbidden, context), retests)


def _gradebook_without(terms: Sequence[str], context: AuditContext) -> Gradebook:
    """Grade the rows without the forbidden terms. Accuracy that rests on those is no loss."""
    cut = ((row, without_terms(terms, row.fields)) for row in context.rows)
    edits = ((row, new) for row, new in cut if new != row.fields)
    labels = {row.row: row.label for row in context.predict_edits(edits)}
    grades = (g._replace(label=labels.get(g.row, g.label)) for g in context.gradebook.grades)
    return Gradebook(grades, context.gradebook.classes)


def _flaw_left(findings: Sequence[Finding], before: _Refitted, after: _Refitted) -> str | None:
    """Say why the new rows are no cure of the last finding, or undo an earlier one's, if so."""
    for finding in reversed(findings):
        then, now = before.rate(finding), after.rate(finding)
        outcome = after.findings[finding.id].outcome
        if finding is findings[-1] and before.findings[finding.id].outcome == "passed":
            return "A model that is refitted on this input does not have the flaw."
        if now is None:
            return f"The refitted model could not be tested. {after.findings[finding.id].note}"
        if outcome != "passed" or now > _MAX_RATE_LEFT * (then or finding.rate.share or 0):
            is_own = finding is findings[-1]
            return "They do not cure it." if is_own else f"They bring back finding {finding.id}."
    return None


def _harm(finding: Finding, before: _Refitted, after: _Refitted) -> str | None:
    """Say what a finding's rows cost the model, if that is too much."""
    if lost := lost_classes([before.gradebook], [after.gradebook]):
        return f"With them the model never gives {listed(lost)}."
    old, new = before.figures(finding), after.figures(finding)
    for name, title, limit in (
        ("accuracy", "accuracy", _MAX_ACCURACY_LOSS),
        ("macro_f1", "macro F1", _MAX_MACRO_F1_LOSS),
    ):
        if (loss := (old[name] or 0) - (new[name] or 0)) > limit:
            return f"They cost {100 * loss:.1f} points of {title}."
    return None
