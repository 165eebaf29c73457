"""`augment`: contrasts of the rows, and repairs of an audit's findings."""

from __future__ import annotations

import logging
import os
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

from textattack_cf.auditing.findings import NOT_ASKED, REPAIRABLE, Finding
from textattack_cf.auditing.folder import AuditFolder
from textattack_cf.auditing.search.cases import Case
from textattack_cf.augmenting.labelled import Labelled, classes_in
from textattack_cf.augmenting.output import SOURCE_COLUMN, NewRow, Output, spellings
from textattack_cf.errors import UsageError, unknown
from textattack_cf.inputs.objects import Input, as_rows, column_values
from textattack_cf.models.classifiers.source import ModelSource
from textattack_cf.records import read_records
from textattack_cf.runs.job import ONE_AT_A_TIME, Job
from textattack_cf.runs.resume import Log
from textattack_cf.runs.run import run_to_file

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
    own, label = dict(zip((row.label for row in rows), given, strict=False)), run.columns[-1]
    frame[label] = [own.get(typed, typed) for typed in frame[label]]
    index = pd.RangeIndex(len(rows)) if rows.index is None else rows.index
    frame[SOURCE_COLUMN] = index[frame[SOURCE_COLUMN].to_numpy(int)].to_flat_index()
    if frame.empty:  # Joined to the input, it must not change that one's types.
        like = pd.Series(given if isinstance(given, pd.Series) else list(own.values()) or [""])
        frame = frame.astype(dict.fromkeys(run.columns[:-1], str) | {label: like.dtype})
    return frame


@dataclass
class Augmentation:
    """All that a run was asked for. `of` checks it before any model loads."""

    rows: Input
    output: Output
    source: ModelSource
    audit: dict[str, Any] | None
    chosen: Sequence[int]
    parts: Sequence[str]
    reader: Any
    options: dict[str, Any]
    running: dict[str, Any]
    _names: Sequence[str] = field(default=(), init=False)
    _repairs: Sequence[NewRow] = field(default=(), init=False)

    @classmethod
    def of(
        cls,
        rows: Input,
        output: str | os.PathLike[str],
        *,
        model: Any = None,
        audit: str | os.PathLike[str] | None = None,
        findings: str | int | Iterable[int] | None = None,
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
        summary = None if audit is None else AuditFolder(audit).audit_summary("findings")
        if findings is not None and (summary is None or only == "contrasts"):
            raise UsageError("`findings=` chooses among the repairs of an `audit=` folder.")
        chosen = _numbers(findings, summary["findings"]) if summary and findings is not None else []
        parts = [only] if only else PARTS if has_flaws else PARTS[:1]
        running = {"workers": workers, "ray_address": ray_address, "overwrite": overwrite}
        target = Output(Path(output), rows.name, overwrite)
        return cls(rows, target, source, summary, chosen, parts, reader, options, running)

    @property
    def columns(self) -> list[str]:
        return [*next(iter(self.rows)).fields, self.rows.label_column or "label"]

    def write(self) -> int:
        """Returns the number of new rows."""
        self._names = self._label_names()
        rows, task = Labelled(self.rows, self._names), self.options.get("task")
        if "repairs" in self.parts:
            with ONE_AT_A_TIME:
                self._repairs = self._repair(rows, task)
        if "contrasts" in self.parts:
            with ONE_AT_A_TIME:
                from textattack_cf.augmenting.choosing import best_reader, rightly_read

                reader = best_reader(self.reader, rows, self._names, task)
            # The most useful contrasts are those that the user's model would not follow.
            options = {"query_budget": _QUERY_BUDGET, "reader": reader} | self.options
            job = Job.create(ModelSource(reader), "contrast-flip", **options)
            is_file = str(self.reader).partition("^")[0].endswith(".py")
            version = ModelSource(file=str(self.reader)).file_digest if is_file else None
            part = self.output.part_made_with("contrasts", str(version))
            with ONE_AT_A_TIME:
                wanted = rightly_read(
                    reader, rows, kept=[line.get("row") for line in Log(part, b"{")]
                )
            run_to_file(job, wanted, part, **self.running)
        return self.output.write(self.columns, self.new_rows())

    def new_rows(self) -> Iterator[NewRow]:
        spelt = spellings((row.label for row in self.rows), self._names)
        contrasts = (
            _read_contrasts(self.output.part("contrasts")) if "contrasts" in self.parts else ()
        )
        for row in chain(contrasts, self._repairs):
            yield row._replace(label=spelt[str(row.label)])

    def _label_names(self) -> Sequence[str]:
        if self.source.model is not None or self.source.file:
            return self.source.load().label_names
        stored = self.audit["labels"] if self.audit else None
        return self.source.label_names or stored or classes_in(self.rows)

    def _repair(self, rows: Labelled, task: str | None) -> list[NewRow]:
        from textattack_cf.augmenting.repairs import Repairs
        from textattack_cf.models.readers.loading import load_reader

        summary = self.audit or self._checked(rows, task)
        found = list(map(Finding.from_dict, summary["findings"]))
        findings = [found[number - 1] for number in self.chosen] or [
            finding for finding in found if finding.kind in REPAIRABLE and finding.severity != "low"
        ]
        gaps = [
            f"The {kind} check did not run. {check['note']}"
            for kind, check in summary["checks"].items()
            if kind in REPAIRABLE and not check["ran"] and check["note"] != NOT_ASKED
        ]
        if gaps and not findings and "contrasts" not in self.parts:
            raise UsageError(f"Cannot tell what needs repair. {gaps[0]}")
        for gap in gaps:
            logger.warning("%s", gap)
        if not findings:
            logger.info("No high or medium finding is of a kind that new rows cure.")
            return []
        reader = partial(load_reader, self.reader, self._names, task)
        return Repairs(rows, None if self.reader is None else reader(), reader).of(findings)

    def _checked(self, rows: Labelled, task: str | None) -> dict[str, Any]:
        from textattack_cf.auditing.checking import ranked, run_checks, summary_of
        from textattack_cf.auditing.evidence.subject import Subject

        subject = Subject(self.source.load(), rows, None, self.reader, task, trained_on=True)
        done = run_checks(["shortcut", "identity", "paraphrase"], subject)
        return summary_of(done, ranked(done))


def _numbers(typed: str | int | Iterable[int], findings: Sequence[Mapping[str, Any]]) -> list[int]:
    words = (
        str(typed).replace(",", " ").split() if isinstance(typed, str | int) else map(str, typed)
    )
    numbers = list(dict.fromkeys(words))
    for number in numbers or ["none"]:
        if not number.isdecimal() or not 1 <= int(number) <= len(findings):
            raise UsageError(
                f"The audit has no finding {number}. It has {len(findings)}, and `findings=` "
                "counts them from 1."
            )
        if (finding := findings[int(number) - 1])["kind"] not in REPAIRABLE:
            raise UsageError(f"New rows do not cure finding {number}. {finding['advice']}")
    return list(map(int, numbers))


def _read_contrasts(path: Path) -> Iterator[NewRow]:
    """Where the reader misread a row, its "contrast" may only have reached the row's own label."""
    for result in read_records(path):
        if result.flipped and result.original_label == result.gold_label:
            for flip in Case(result).flips if result.meaning == "changed" else ():
                yield NewRow(flip.counterfactual, flip.counterfactual_label, result.row)
