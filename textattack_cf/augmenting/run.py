"""`augment`: contrasts under their new label, and repairs under their old one."""

from __future__ import annotations

import logging
import os
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from textattack_cf.auditing.cases import Case
from textattack_cf.auditing.findings import Finding
from textattack_cf.auditing.folder import AuditFolder
from textattack_cf.augmenting.labelled import Labelled, classes_in
from textattack_cf.augmenting.output import SOURCE_COLUMN, NewRow, Output, spellings
from textattack_cf.errors import UsageError, unknown
from textattack_cf.inputs.objects import Input, as_rows, column_values
from textattack_cf.models.classifiers.source import ModelSource
from textattack_cf.records import read_records
from textattack_cf.runs.job import ONE_AT_A_TIME, Job
from textattack_cf.runs.run import run_to_file

if TYPE_CHECKING:
    from textattack_cf.models.readers.base import Reader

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
    **settings: Any,
) -> Any:
    """A DataFrame of new training rows, from labelled ones. docs/augmenting.md has the keywords.

    With `output` they are also written to that file, and the same call resumes.
    """
    import pandas as pd

    rows = as_rows(data, text_column, label_column, labels)
    with tempfile.TemporaryDirectory() as folder:
        run = Augmentation.of(rows, output or Path(folder, "rows.jsonl"), **settings)
        run.write()
        frame = pd.DataFrame(
            [row.cells() for row in run.new_rows()], columns=[*run.columns, SOURCE_COLUMN]
        )
    given = column_values(data, rows.label_column) if labels is None else labels
    own = dict(zip((row.label for row in rows), given, strict=False))
    frame[run.columns[-1]] = [own.get(label, label) for label in frame[run.columns[-1]]]
    if rows.index is not None:
        frame[SOURCE_COLUMN] = list(rows.index[frame[SOURCE_COLUMN].tolist()])
    return frame


@dataclass
class Augmentation:
    """All that a run was asked for. `of` checks it before any model loads."""

    rows: Input
    output: Output
    source: ModelSource
    audit: dict[str, Any] | None
    parts: Sequence[str]
    reader: Any
    options: dict[str, Any]
    running: dict[str, Any]
    _names: Sequence[str] = field(default=(), init=False)

    @classmethod
    def of(
        cls,
        rows: Input,
        output: str | os.PathLike[str],
        *,
        model: Any = None,
        audit: str | os.PathLike[str] | None = None,
        only: str | None = None,
        reader: Any = None,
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
        if SOURCE_COLUMN in (*next(iter(rows)).fields, rows.label_column):
            raise UsageError(f"The output has a column {SOURCE_COLUMN}. Rename the input's.")
        summary = None if audit is None else AuditFolder(audit).finished_audit()
        if summary is not None and "findings" not in summary:
            raise UsageError(f"The audit in {audit} has no findings yet. Run its command again.")
        parts = [only] if only else PARTS if has_flaws else PARTS[:1]
        running = {"workers": workers, "ray_address": ray_address, "overwrite": overwrite}
        target = Output(Path(output), rows.name, overwrite)
        return cls(rows, target, source, summary, parts, reader, options, running)

    @property
    def columns(self) -> list[str]:
        return [*next(iter(self.rows)).fields, self.rows.label_column or "label"]

    def write(self) -> int:
        """Returns the number of new rows."""
        self._names = self._label_names()
        rows, task = Labelled(self.rows, self._names), self.options.get("task")
        with ONE_AT_A_TIME:
            from textattack_cf.augmenting.choosing import best_reader
            from textattack_cf.augmenting.repairs import write_repairs

            reader = best_reader(self.reader, rows, self._names, task)
            if "repairs" in self.parts:
                findings = self._findings(rows, reader)
                write_repairs(self.output.part("repairs"), rows, findings, reader)
        if "contrasts" in self.parts:
            # The most useful contrasts are those that the user's model would not follow.
            options = {"query_budget": _QUERY_BUDGET, "reader": reader} | self.options
            job = Job.create(ModelSource(reader), "contrast-flip", **options)
            run_to_file(job, rows, self.output.part("contrasts"), **self.running)
        return self.output.write(self.columns, self.new_rows())

    def new_rows(self) -> Iterator[NewRow]:
        from textattack_cf.augmenting.repairs import read_repairs

        spelt = spellings((row.label for row in self.rows), self._names)
        readers = {"contrasts": _read_contrasts, "repairs": read_repairs}
        for part in self.parts:
            for row in readers[part](self.output.part(part)):
                yield row._replace(label=spelt[str(row.label)])

    def _label_names(self) -> Sequence[str]:
        if self.source.model is not None or self.source.file:
            return self.source.load().label_names
        stored = self.audit["labels"] if self.audit else None
        return self.source.label_names or stored or classes_in(self.rows)

    def _findings(self, rows: Labelled, reader: Reader) -> list[Finding]:
        from textattack_cf.auditing.checks import findings_without_search
        from textattack_cf.augmenting.repairs import REPAIRED

        if self.audit:
            stored = map(Finding.from_dict, self.audit["findings"])
            findings = [finding for finding in stored if finding.kind in REPAIRED]
        else:
            findings = findings_without_search(
                self.source.load(), rows, reader, REPAIRED, trained_on=True
            )
        for finding in findings:
            logger.info("Repairing: %s", finding.title)
        if not findings:
            logger.info("No shortcut, identity or paraphrase finding needs repair.")
        return findings


def _read_contrasts(path: Path) -> Iterator[NewRow]:
    """Where the reader misread a row, its "contrast" may only have reached the row's own label."""
    for result in read_records(path):
        if result.flipped and result.original_label == result.gold_label:
            for flip in Case(result).flips:
                yield NewRow(flip.counterfactual, flip.counterfactual_label, result.row)
