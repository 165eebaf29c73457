"""`augment`: write contrasts of the training rows, and repairs of an audit's findings.

A contrast is a row that is edited just enough to belong to another class.

A *reader* is a second model, which says what label a text should have.
"""

from __future__ import annotations

import logging
import os
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from textattack_cf.auditing.checking import ranked, run_checks, summary_of
from textattack_cf.auditing.context import AuditContext
from textattack_cf.auditing.evidence.asking import prepare_classifier
from textattack_cf.auditing.evidence.multi_label import graded_for
from textattack_cf.auditing.figures import SearchCase
from textattack_cf.auditing.findings import NOT_ASKED, REPAIRABLE, Finding
from textattack_cf.auditing.folder import AuditFolder
from textattack_cf.auditing.metrics import Rate
from textattack_cf.auditing.training import TrainingRows
from textattack_cf.augmenting.output import (
    SOURCE_COLUMN,
    NewRow,
    Output,
    TrainingTable,
    check_cells,
)
from textattack_cf.augmenting.repairs import Repairs, read_labels
from textattack_cf.augmenting.trials import Trials, can_judge_repairs, refit_function
from textattack_cf.errors import UsageError, names_of, unknown
from textattack_cf.inputs.objects import Input, as_rows, column_values
from textattack_cf.inputs.rows import Row, Rows
from textattack_cf.models.classifiers.source import ModelSource, model_source
from textattack_cf.models.store import MODELS
from textattack_cf.records import read_records
from textattack_cf.runs.job import Job
from textattack_cf.runs.resume import Log
from textattack_cf.runs.run import run_to_file
from textattack_cf.text.labels import (
    ClassNumber,
    are_binary_classes,
    binary_classes,
    check_numbering,
    gold_label,
)
from textattack_cf.text.words import LONGEST_PASSAGE, refusal

if TYPE_CHECKING:
    from textattack_cf.models.readers.base import Reader

logger = logging.getLogger(__name__)

PARTS = ("contrasts", "repairs")
_QUERY_BUDGET = 60
"""The queries for each contrast. They go to the reader, which costs more than most classifiers."""
_MAX_LABELS = 1000
_READER_SAMPLE, _MIN_READER_ACCURACY = 40, 0.8
"""The default reader is used if it gives the user's label in this share of so many rows."""


def augment(
    data: Any,
    output: str | os.PathLike[str] | None = None,
    *,
    text_column: str | Sequence[str] | None = None,
    label_column: str | None = None,
    labels: Sequence[object] | None = None,
    model: Any = None,
    label_names: Sequence[str] | None = None,
    model_prompt: str | os.PathLike[str] | None = None,
    scores: str | None = None,
    multi_label: bool | None = None,
    audit: str | os.PathLike[str] | None = None,
    fit: Callable[[Any], Any] | None = None,
    findings: str | int | Iterable[int | str] | None = None,
    only: str | None = None,
    reader: Any = None,
    longest_text: int = LONGEST_PASSAGE,
    workers: int = 1,
    ray_address: str | None = None,
    overwrite: bool = False,
    **options: Any,
) -> Any:
    """Write new training rows from labelled ones: contrasts, and repairs of findings.

    Args:
        data: The training rows: a file, a DataFrame, a data set or a list of texts.
        output: A .jsonl, .parquet, .xlsx, .csv or .tsv file to write. The same call resumes it.
        text_column: The column of the text, or the two of a pair, where that is not obvious.
        label_column: The column of the labels.
        labels: The labels of a list of texts.
        model: The classifier. Without `audit`, its flaws are looked for in these rows. With it, a
            scikit-learn estimator is cloned and refitted to try each repair.
        label_names: The classes in order. By default the model's, the audit's or the input's.
        model_prompt: The prompt of an entailment, instruction or chat model.
        scores: What a function's numbers are: "probabilities", "logits" or "margins".
        multi_label: Whether several labels can hold at once.
        audit: The folder of an audit whose findings to repair.
        fit: Takes a DataFrame of training rows and returns a model. It tries each repair.
        findings: The ids or numbers of the findings to repair. By default the high and medium.
        only: "contrasts" or "repairs". By default both.
        reader: The model that says what an edited text means.
        longest_text: The most characters in a text that gets a contrast.
        workers: How many Ray workers write contrasts.
        ray_address: A Ray cluster to run them on.
        overwrite: Whether to replace another `output`.
        **options: Options of `contrast-flip`.

    Returns:
        A DataFrame of the new rows, with the input's columns and `source_row`. Its
        `attrs["repairs"]` has each repair's trial.

    Example:
        >>> new = augment(train, audit="audit", model=pipeline, only="repairs")
        >>> pipeline.fit(pd.concat([train, new])["text"], pd.concat([train, new])["label"])
    """
    rows = as_rows(data, text_column, label_column, labels)
    with tempfile.TemporaryDirectory() as folder:
        run = Augmentation(
            rows,
            Path(output or Path(folder, "rows.jsonl")),
            options,
            model=model_source(model, label_names, model_prompt, scores, multi_label),
            label_values=column_values(data, rows.label_column) if labels is None else labels,
            audit=audit,
            fit=fit,
            findings=findings,
            only=only,
            reader=reader,
            longest_text=longest_text,
            workers=workers,
            ray_address=ray_address,
            overwrite=overwrite,
        )
        frame = run.table.to_frame(run.write())
    if rows.index is not None:
        frame[SOURCE_COLUMN] = rows.index[frame[SOURCE_COLUMN]].to_flat_index()
    for line in run.report:
        logger.warning("%s", line)
    frame.attrs["repairs"] = run.trials
    return frame


@dataclass
class Augmentation:
    """One run of `augment`. Its fields are the arguments, and are checked before any model loads.

    After `write`, `report` holds the lines to show to the user, and `trials` the tried repairs.
    """

    rows: Input
    path: Path
    options: dict[str, Any]
    model: ModelSource
    label_values: Iterable[object] = ()
    audit: str | os.PathLike[str] | None = None
    fit: Callable[[Any], Any] | None = None
    findings: str | int | Iterable[int | str] | None = None
    only: str | None = None
    reader: Any = None
    longest_text: int = LONGEST_PASSAGE
    workers: int = 1
    ray_address: str | None = None
    overwrite: bool = False

    def __post_init__(self) -> None:
        Job.create(self.model, "contrast-flip", **self.options)  # This checks the options.
        self._has_model = self.model.model is not None or self.model.file is not None
        can_repair = self.audit is not None or self._has_model
        if self.only not in (None, *PARTS):
            raise unknown("kind of row", self.only, PARTS)
        if self.only == "repairs" and not can_repair:
            raise UsageError("Repairs need a `model=` or an `audit=` folder to take flaws from.")
        for name, value in {"findings": self.findings, "fit": self.fit}.items():
            if value is not None and (self.audit is None or self.only == "contrasts"):
                raise UsageError(f"`{name}=` is for the repairs of an `audit=` folder.")
        self._folder = None if self.audit is None else AuditFolder(self.audit)
        self._summary = self._folder.audit_summary("findings") if self._folder else {}
        self._chosen = _named_findings(self.findings, self._summary)
        self._parts = [self.only] if self.only else PARTS if can_repair else ["contrasts"]
        self.table = TrainingTable(self.rows, self.label_values)
        self._output = Output(self.path, self.rows, self.overwrite)
        # Contrasts take hours, so a format that cannot hold their source rows is refused now.
        check_cells(self._output.suffix, self.table.cells(with_texts="contrasts" in self._parts))
        self.report: list[str] = []
        self.trials: list[dict[str, Any]] = []

    @MODELS.exclusive
    def write(self) -> list[NewRow]:
        """Make the new rows, write them, and return them."""
        self.table.classes = self._label_names()
        rows = _labelled_rows(self.rows, self.table.classes)
        repairs = self._repairs(rows) if "repairs" in self._parts else []
        new = (self._contrasts(rows) if "contrasts" in self._parts else []) + repairs
        self._output.write(self.table, new)
        return new

    def _label_names(self) -> Sequence[str]:
        """Return the classes. Those of a multi-label model are one label's absence and presence."""
        stored = self._summary.get("labels")
        if stored and are_binary_classes(stored):
            labels = [stored[-1], *self._summary.get("other_labels", ())]
            _check_flag_column(self.rows, stored[-1], labels)
            return list(stored)
        if not self._has_model:
            return self.model.label_names or stored or _classes_in(self.rows)
        classifier = prepare_classifier(self.model.load(), self.rows)
        if classifier.multi_label:
            _check_flag_column(self.rows, classifier.label_names[1], classifier.all_labels)
        return classifier.label_names

    def _load_reader(self, source: Any) -> Reader:
        from textattack_cf.models.readers.loading import load_reader

        return load_reader(source, self.table.classes, self.options.get("task"))

    def _best_reader(self, rows: list[Row]) -> Reader:
        """Return the user's reader, or else the better of the default and one fitted to `rows`."""
        stride = max(len(rows) // _READER_SAMPLE, 1)  # A file may be sorted by label.
        sample = rows[::stride][:_READER_SAMPLE]

        def scored(source: Any) -> tuple[Reader, Rate]:
            reader = self._load_reader(source)
            return reader, Rate(len(_correctly_read(reader, sample)), len(sample))

        tried = [] if self.reader is None else [scored(self.reader)]
        if not tried:
            with suppress(UsageError):  # The default reader refuses labels such as 0 and 1.
                tried.append(scored(None))
            if not tried or (tried[0][1].share or 0) < _MIN_READER_ACCURACY:
                tried.append(scored(rows))
        reader, accuracy = max(tried, key=lambda pair: pair[1].count)
        logger.info("The reader, %s, gives your label in %s of a sample.", reader, accuracy)
        return reader

    def _contrasts(self, rows: list[Row]) -> list[NewRow]:
        """Run `contrast-flip` on the short rows whose label the reader confirms."""
        short = [row for row in rows if max(map(len, row.fields.values())) <= self.longest_text]
        if too_long := len(rows) - len(short):
            self.report.append(
                f"No contrast is written for the {too_long:,} of {len(rows):,} rows that have over "
                f"{self.longest_text:,} characters. The default editor leaves most such texts "
                "inconsistent. To write them anyway, raise `longest_text=`."
            )
        if not short:
            return []
        reader = self._best_reader(rows)
        # The reader is searched, since the best contrasts are those that the model would miss.
        options = {"query_budget": _QUERY_BUDGET, "reader": reader} | self.options
        job = Job.create(ModelSource(reader), "contrast-flip", **options)
        is_file = str(self.reader).partition("^")[0].endswith(".py")
        version = ModelSource(file=str(self.reader)).file_digest if is_file else None
        part = self._output.contrasts_file(str(version))
        wanted = _correctly_read(reader, short, kept=[line.get("row") for line in Log(part, b"{")])
        run_to_file(
            job,
            wanted,
            part,
            workers=self.workers,
            ray_address=self.ray_address,
            overwrite=self.overwrite,
        )
        contrasts = list(_read_contrasts(part))
        errors = [result.reason for result in read_records(part) if result.status == "error"]
        failure = f"{len(errors):,} of {len(wanted):,} rows failed ({next(iter(errors), '')})"
        if errors and not contrasts:
            raise UsageError(f"No contrast was written, as {failure}. The same call tries again.")
        line = (
            f"Contrasts: {len(contrasts):,}, from the {len(wanted):,} of {len(short):,} rows whose "
            "label the reader confirms."
        )
        self.report.append(f"{line} {failure}: the same call tries again." if errors else line)
        return contrasts

    def _repairs(self, rows: list[Row]) -> list[NewRow]:
        """Write repairs of the findings, and try each one if the model can be refitted."""
        summary = self._summary or self._check_model(rows)
        findings = self._chosen or self._default_findings(summary)
        if not findings:
            self.report.append("No high or medium finding is of a kind that new rows cure.")
            return []
        reader = partial(self._load_reader, self.reader)
        repairs = Repairs(rows, None if self.reader is None else reader(), reader)
        can_judge = self._folder is not None and can_judge_repairs(summary)
        fit = refit_function(self.model, self.fit, self.table) if can_judge else None
        if self._folder is None or fit is None:
            self.report.append(
                "These repairs are untried: no model has been refitted with them. A trial needs "
                "the `audit=` of a single-label model on labelled rows, and a scikit-learn "
                "`model=` or a function `fit`."
            )
            return repairs.rows_for(findings)
        trials = Trials(self._folder, self.model, fit, self.table, rows)
        new = repairs.rows_for(findings, trials.accepts)
        self.report += trials.report()
        self.trials = [trial.to_dict() for trial in trials.done]
        return new

    def _default_findings(self, summary: Mapping[str, Any]) -> list[Finding]:
        """Return the high and medium findings that new rows can cure, except accepted ones."""
        followed = summary["labels"][-1] if "labels" in summary else None
        findings = [
            finding
            for finding in map(Finding.from_dict, summary["findings"])
            if finding.is_repairable and finding.severity != "low" and not finding.accepted
            if finding.details.get("followed", followed) == followed
        ]
        gaps = [
            f"The {kind} check did not run. {check['note']}"
            for kind, check in summary["checks"].items()
            if kind in REPAIRABLE and not check["ran"] and check["note"] != NOT_ASKED
        ]
        if gaps and not findings and "contrasts" not in self._parts:
            raise UsageError(f"Cannot tell what needs repair. {gaps[0]}")
        self.report += gaps
        return findings

    def _check_model(self, rows: list[Row]) -> dict[str, Any]:
        """Look for the model's flaws in its own training rows, and return them as a summary."""
        task, training = self.options.get("task"), TrainingRows(rows, self.table.classes)
        context = AuditContext(
            self.model.load(), rows, training, self.reader, task, trained_on=True
        )
        done = run_checks(["shortcut", "identity", "paraphrase"], context)
        return summary_of(done, ranked(done)) | {"labels": context.label_names}


def _labelled_rows(rows: Rows, names: Sequence[str]) -> list[Row]:
    """Return the rows that have a usable text and one of `names` as their label."""
    check_numbering((row.label for row in rows), names)
    usable = (row for row in rows if not row.problem and not refusal(row.fields))
    named = (replace(row, label=gold_label(row.label, names)) for row in usable)
    if not (kept := [row for row in named if row.label in names]):
        raise UsageError(
            f"No row has a text and one of the labels {names_of(names[:8])}. Check "
            "`label_column=`, or give the input's own labels in `label_names=`."
        )
    if left_out := len(rows) - len(kept):
        logger.warning("Leaving out %d row(s) with no usable text or label.", left_out)
    return kept


def _classes_in(rows: Rows) -> list[str]:
    """Return the input's classes. Spellings that differ only in letter case are one class."""
    found: dict[str, str] = {}
    for label in filter(None, (row.label for row in rows)):
        if isinstance(label, ClassNumber):
            return list(label.classes)
        found.setdefault(label.casefold().removesuffix(".0"), label)
        if len(found) > _MAX_LABELS:
            raise UsageError(
                f"The input has over {_MAX_LABELS:,} different labels. Check `label_column=`."
            )
    if len(found) < 2:
        raise UsageError(
            "New rows need at least two labels. Name the column that holds them with "
            "`label_column=`, or else all the classes with `label_names=`."
        )
    return sorted(found.values())


def _correctly_read(reader: Reader, rows: Rows, kept: Iterable[object] = ()) -> list[Row]:
    """Return the rows whose label the reader confirms, and those whose index is in `kept`."""
    kept, read = set(kept), read_labels(reader, [row.fields for row in rows], 0)
    return [r for r, label in zip(rows, read, strict=True) if label == r.label or r.index in kept]


def _check_flag_column(rows: Input, label: str, labels: Sequence[str]) -> None:
    """Refuse a multi-label input whose label column says anything but whether `label` holds."""
    classes, graded = binary_classes(label), graded_for(label, labels, rows)
    if any(gold_label(r.label, classes) != g.label for r, g in zip(rows, graded, strict=True)):
        raise UsageError(
            f"New rows for a multi-label model need a column of 0 and 1 for “{label}”. Name it "
            "with `label_column=`. The other columns are copied."
        )


def _named_findings(
    typed: str | int | Iterable[int | str] | None, summary: Mapping[str, Any]
) -> list[Finding]:
    """Return the findings with these ids, or with these numbers in the report."""
    if typed is None:
        return []
    findings = list(map(Finding.from_dict, summary["findings"]))
    given = [typed] if isinstance(typed, str | int) else typed
    words = ",".join(map(str, given)).lower().replace(",", " ").split()
    known = {str(number): finding for number, finding in enumerate(findings, start=1)}
    known |= {finding.id: finding for finding in findings}
    for word in words or ["none"]:
        if word not in known:
            raise UsageError(
                f"The audit has no finding {word}. It has {len(findings)}, and `findings=` takes "
                "their ids, or counts them from 1."
            )
        if not known[word].is_repairable:
            raise UsageError(f"New rows do not cure finding {word}. {known[word].advice}")
    return list({known[word].id: known[word] for word in words}.values())


def _read_contrasts(path: Path) -> Iterator[NewRow]:
    """Yield the contrasts in a result file, of the rows whose own label the reader gave."""
    for result in read_records(path):
        if result.original_label == result.gold_label and result.meaning == "changed":
            for flip in SearchCase(result).flips:
                yield NewRow(flip.counterfactual, flip.counterfactual_label, result.row)
