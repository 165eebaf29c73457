"""`augment`: contrasts of the rows, and repairs of an audit's findings."""

from __future__ import annotations

import logging
import os
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from textattack_cf.auditing.evidence.asking import introduce
from textattack_cf.auditing.findings import NOT_ASKED, REPAIRABLE, Finding
from textattack_cf.auditing.folder import AuditFolder
from textattack_cf.auditing.search.cases import Case
from textattack_cf.augmenting.formats import check_cells
from textattack_cf.augmenting.labelled import Labelled, classes_in
from textattack_cf.augmenting.output import NewRow, Output
from textattack_cf.augmenting.table import TrainingTable
from textattack_cf.errors import UsageError, unknown
from textattack_cf.inputs.objects import Input, as_rows, column_values
from textattack_cf.models.classifiers.source import ModelSource
from textattack_cf.models.store import MODELS
from textattack_cf.records import read_records
from textattack_cf.runs.job import Job
from textattack_cf.runs.resume import Log
from textattack_cf.runs.run import run_to_file
from textattack_cf.text.sentences import LONGEST_PASSAGE

logger = logging.getLogger(__name__)

PARTS = ("contrasts", "repairs")
# The reader stands in for the classifier, and is far dearer to ask.
_QUERY_BUDGET = 60


def augment(
    data: Any,
    output: str | os.PathLike[str] | None = None,
    *,
    text_column: str | Sequence[str] | None = None,
    label_column: str | None = None,
    labels: Sequence[object] | None = None,
    model: Any = None,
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
        audit: The folder of an audit whose findings to repair.
        fit: Takes a DataFrame of training rows and returns a model. It tries each repair.
        findings: The ids or numbers of the findings to repair. By default the high and medium.
        only: "contrasts" or "repairs". By default both.
        reader: The model that says what an edited text means.
        longest_text: The most characters in a text that gets a contrast.
        workers: How many Ray workers write contrasts.
        ray_address: A Ray cluster to run them on.
        overwrite: Whether to replace another `output`.
        **options: Settings of the model, such as `label_names`, and options of `contrast-flip`.

    Returns:
        A DataFrame of the new rows, with the input's columns and `source_row`. Its
        `attrs["repairs"]` has each repair's trial.

    Example:
        >>> new = augment(train, audit="audit", model=pipeline, only="repairs")
        >>> pipeline.fit(pd.concat([train, new])["text"], pd.concat([train, new])["label"])
    """
    rows = as_rows(data, text_column, label_column, labels)
    values = column_values(data, rows.label_column) if labels is None else labels
    what = {"model": model, "audit": audit, "fit": fit, "findings": findings, "only": only}
    how: dict[str, Any] = {"workers": workers, "ray_address": ray_address, "overwrite": overwrite}
    how["longest_text"] = longest_text
    with tempfile.TemporaryDirectory() as folder:
        path = output or Path(folder, "rows.jsonl")
        run = Augmentation.of(rows, path, values, reader=reader, **what, **how, **options)
        frame = run.table.to_frame(run.write())
    for line in run.report:
        logger.warning("%s", line)
    frame.attrs["repairs"] = run.trials
    return frame


@dataclass
class Augmentation:
    """All that a run was asked for. `of` checks it before any model loads."""

    table: TrainingTable
    output: Output
    source: ModelSource
    audit: AuditFolder | None
    fit: Callable[[Any], Any] | None
    chosen: Sequence[Finding]
    parts: Sequence[str]
    reader: Any
    longest_text: int
    options: dict[str, Any]
    running: dict[str, Any]
    report: list[str] = field(default_factory=list, init=False)
    """What the user should know of the rows that were written, and of those that were not."""
    trials: list[dict[str, Any]] = field(default_factory=list, init=False)

    @classmethod
    def of(
        cls,
        rows: Input,
        output: str | os.PathLike[str],
        label_values: Iterable[object] = (),
        *,
        model: Any = None,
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
    ) -> Augmentation:
        source, options = ModelSource.from_keywords(model, options)
        Job.create(source, "contrast-flip", **options)  # This checks the options.
        has_flaws = audit is not None or source.model is not None or source.file is not None
        if only not in (None, *PARTS):
            raise unknown("kind of row", only, PARTS)
        if only == "repairs" and not has_flaws:
            raise UsageError("Repairs need a `model=` or an `audit=` folder to take flaws from.")
        for name, value in {"findings": findings, "fit": fit}.items():
            if value is not None and (audit is None or only == "contrasts"):
                raise UsageError(f"`{name}=` is for the repairs of an `audit=` folder.")
        folder = None if audit is None else AuditFolder(audit)
        stored = folder.audit_summary("findings")["findings"] if folder else []
        chosen = [] if findings is None else _named(findings, list(map(Finding.from_dict, stored)))
        parts = [only] if only else PARTS if has_flaws else PARTS[:1]
        table, target = TrainingTable(rows, label_values), Output(Path(output), rows, overwrite)
        # Contrasts take hours, and most start as their source does. Repairs are checked when made.
        check_cells(target.suffix, table.cells(with_texts="contrasts" in parts))
        running = {"workers": workers, "ray_address": ray_address, "overwrite": overwrite}
        return cls(
            table,
            target,
            source,
            folder,
            fit,
            chosen,
            parts,
            reader,
            longest_text,
            options,
            running,
        )

    @MODELS.exclusive
    def write(self) -> list[NewRow]:
        """Make the new rows, write them, and return them."""
        self.table.classes = self._label_names()
        rows = Labelled(self.table.rows, self.table.classes)
        repairs = self._repairs(rows) if "repairs" in self.parts else []
        new = (self._contrasts(rows) if "contrasts" in self.parts else []) + repairs
        self.output.write(self.table.columns, self.table.to_records(new))
        return new

    def _label_names(self) -> Sequence[str]:
        if self.source.model is not None or self.source.file:
            return introduce(self.source.load(), self.table.rows).label_names
        stored = self.audit.audit_summary("findings")["labels"] if self.audit else None
        return self.source.label_names or stored or classes_in(self.table.rows)

    def _contrasts(self, rows: Labelled) -> list[NewRow]:
        short = [row for row in rows if max(map(len, row.fields.values())) <= self.longest_text]
        if too_long := len(rows) - len(short):
            self.report.append(
                f"No contrast is written for the {too_long:,} of {len(rows):,} rows that have over "
                f"{self.longest_text:,} characters. The default editor leaves most such texts "
                "inconsistent. To write them anyway, raise `longest_text=`."
            )
        if not short:
            return []
        from textattack_cf.augmenting.choosing import best_reader, rightly_read

        reader = best_reader(self.reader, rows, self.table.classes, self.options.get("task"))
        # The most useful contrasts are those that the user's model would not follow.
        options = {"query_budget": _QUERY_BUDGET, "reader": reader} | self.options
        job = Job.create(ModelSource(reader), "contrast-flip", **options)
        is_file = str(self.reader).partition("^")[0].endswith(".py")
        version = ModelSource(file=str(self.reader)).file_digest if is_file else None
        part = self.output.part_made_with("contrasts", str(version))
        wanted = rightly_read(reader, short, kept=[line.get("row") for line in Log(part, b"{")])
        run_to_file(job, wanted, part, **self.running)
        contrasts = list(_read_contrasts(part))
        errors = [result.reason for result in read_records(part) if result.status == "error"]
        failure = f"{len(errors):,} of {len(wanted):,} rows failed ({next(iter(errors), '')})"
        if errors and not contrasts:
            raise UsageError(f"No contrast was written, as {failure}. The same call tries again.")
        self.report.append(
            f"Contrasts: {len(contrasts):,}, from the {len(wanted):,} of {len(short):,} rows whose "
            "label the reader confirms." + f" {failure}: the same call tries again." * bool(errors)
        )
        return contrasts

    def _repairs(self, rows: Labelled) -> list[NewRow]:
        from textattack_cf.augmenting.repairs import Repairs
        from textattack_cf.augmenting.trials import Trials, can_judge_repairs, way_to_refit
        from textattack_cf.models.readers.loading import load_reader

        summary = self.audit.audit_summary("findings") if self.audit else self._checked(rows)
        findings = list(self.chosen) or self._by_default(summary)
        if not findings:
            self.report.append("No high or medium finding is of a kind that new rows cure.")
            return []
        reader = partial(load_reader, self.reader, self.table.classes, self.options.get("task"))
        repairs = Repairs(rows, None if self.reader is None else reader(), reader)
        fit = way_to_refit(self.source, self.fit, self.table)
        if self.audit is None or fit is None or not can_judge_repairs(summary):
            self.report.append(
                "These repairs are untried: no model has been refitted with them. A trial needs "
                "the `audit=` of a single-label model on labelled rows, and a scikit-learn "
                "`model=` or a function `fit`."
            )
            return repairs.of(findings)
        trials = Trials(self.audit, self.source, fit, self.table, rows)
        new = repairs.of(findings, trials.keeps)
        self.report += trials.report()
        self.trials = [trial.to_dict() for trial in trials.done]
        return new

    def _by_default(self, summary: Mapping[str, Any]) -> list[Finding]:
        """Return the high and medium findings that new rows can cure, but for accepted ones."""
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
        if gaps and not findings and "contrasts" not in self.parts:
            raise UsageError(f"Cannot tell what needs repair. {gaps[0]}")
        self.report += gaps
        return findings

    def _checked(self, rows: Labelled) -> dict[str, Any]:
        from textattack_cf.auditing.checking import ranked, run_checks, summary_of
        from textattack_cf.auditing.evidence.subject import Subject

        task = self.options.get("task")
        subject = Subject(self.source.load(), rows, None, self.reader, task, trained_on=True)
        done = run_checks(["shortcut", "identity", "paraphrase"], subject)
        return summary_of(done, ranked(done)) | {"labels": subject.label_names}


def _named(typed: str | int | Iterable[int | str], findings: Sequence[Finding]) -> list[Finding]:
    """Return the findings with these ids, or with these numbers in the report."""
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
    """Where the reader misread a row, its "contrast" may only have reached the row's own label."""
    for result in read_records(path):
        if result.flipped and result.original_label == result.gold_label:
            for flip in Case(result).flips if result.meaning == "changed" else ():
                yield NewRow(flip.counterfactual, flip.counterfactual_label, result.row)
