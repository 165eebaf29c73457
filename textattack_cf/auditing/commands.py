"""The commands that a report prints under a finding: one to repair it, and one to test the cure."""

from __future__ import annotations

import os
import shlex
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from textattack_cf.auditing.evidence.statistics import loss_upper_bound
from textattack_cf.auditing.findings import NEED_TRAINING, REPAIRABLE, Finding
from textattack_cf.auditing.gates import DEFAULT_TOLERANCE
from textattack_cf.auditing.metrics import Gradebook
from textattack_cf.inputs.objects import Input
from textattack_cf.models.classifiers.source import ModelSource

_TRAINING_PLACEHOLDER = "TRAIN.csv"


@dataclass(frozen=True)
class NextCommands:
    """Writes each finding's commands from the arguments of the run that reports it.

    An argument that was a Python object, or was not given, appears as a placeholder in capitals.
    """

    audit: Path
    source: ModelSource
    rows: Input | None
    train: Input | None
    reader: object
    """The second model that says what a text means, as the user gave it."""
    gradebook: Gradebook
    replay: Path | None = None
    """The folder of the replay that shows them, which they must not overwrite."""

    def added_to(
        self, findings: Sequence[Finding], among: Sequence[Finding], can_repair: bool = True
    ) -> list[Finding]:
        """Return the findings with their commands. `among` holds all that the report shows."""
        result = []
        for finding in findings:
            steps = [self._repair(finding)] if finding.is_repairable and can_repair else []
            steps.append(self._confirm(finding, among))
            commands = [shlex.join(["textattack-cf", *step]) for step in steps]
            result.append(replace(finding, commands=commands))
        return result

    def _repair(self, finding: Finding) -> list[str]:
        # --train reads a data set's training split, and --input would read another.
        split = ["--split", "train"] if _is_data_set(self._training) else []
        # With the model, the repair is tried first. Only one from a file can be refitted.
        model = _model_flags(self.source) if self.source.file else []
        return [
            *("augment", "--input", self._training, *split, *_input_flags(self.train or self.rows)),
            *("--audit", str(self.audit), *model, *self._reader_flags, "--findings", finding.id),
            *("--only", "repairs", "--output", f"{self._output_prefix}-{finding.id}.jsonl"),
        ]

    def _confirm(self, finding: Finding, among: Sequence[Finding]) -> list[str]:
        """Return the replay that passes once this finding is cured, whatever others remain."""
        files: list[str] = []
        if finding.kind in ("label_error", "conflict"):
            files += ["--input", _file_of(self.rows) or "CORRECTED.csv"]
        if finding.kind in NEED_TRAINING or self._training != _TRAINING_PLACEHOLDER:
            files += ["--train", self._training]
        if files:
            files += _input_flags(self.rows if "--input" in files else self.train or self.rows)
        others = {other.id for other in among if other.kind == finding.kind and other.is_open}
        target = self.replay and self.source.flip_label  # An audit's own target is inherited.
        return [
            *("audit", "--replay", str(self.audit), *_model_flags(self.source), *files),
            *(("--target", str(target)) if target else ()),
            *(self._reader_flags if finding.kind in (*REPAIRABLE, "label_error") else ()),
            *("--output", f"{self._output_prefix}-replay", "--overwrite"),
            *(word for other in sorted(others - {finding.id}) for word in ("--allow", other)),
            *("--fail-on", finding.kind, *self._no_worse_flags(finding)),
        ]

    def _no_worse_flags(self, finding: Finding) -> list[str]:
        texts = len({grade.text for grade in self.gradebook.labelled})
        if not texts or loss_upper_bound(0, 0, texts) >= DEFAULT_TOLERANCE:
            return []  # On so few rows, even the same model could not pass.
        # Weighing the classes otherwise costs some of them, so it is judged on all together.
        is_about_a_class = finding.kind in ("weak_class", "blind_spot") and finding.label
        return ["--no-worse", "macro_f1"] if is_about_a_class else ["--no-worse"]

    @property
    def _output_prefix(self) -> Path:
        folder = self.replay or self.audit
        return folder.resolve() if folder.name in ("", "..") else folder

    @property
    def _training(self) -> str:
        name = (self.train and self.train.name) or ""
        return name if _is_data_set(name) else _file_of(self.train) or _TRAINING_PLACEHOLDER

    @property
    def _reader_flags(self) -> list[str]:
        reader = self.reader
        return ["--reader", os.fspath(reader)] if isinstance(reader, str | os.PathLike) else []


def _file_of(rows: Input | None) -> str | None:
    """Return the file that the rows came from, which a pipe or a Python object does not have."""
    return rows.name if rows and rows.name and os.path.isfile(rows.name) else None


def _is_data_set(name: str) -> bool:
    return name.startswith("hf:") or os.path.isdir(name)


def _input_flags(rows: Input | None) -> list[str]:
    if not (rows and rows.name):
        return []
    names, label = list(next(iter(rows)).fields), rows.label_column
    flags = ["--no-header"] if all(name.isdecimal() for name in names) else []
    if names != ["text"]:
        flags += [word for name in names for word in ("--text-column", name)]
    flags += ["--label-column", label] if label and label != "label" else []
    return [*flags, *rows.reading_flags]


def _model_flags(source: ModelSource) -> list[str]:
    is_named = isinstance(source.model, str | os.PathLike)
    flags = {
        "--model": os.fspath(source.model) if is_named else None,
        "--model-from-file": None if is_named else source.file or "MODEL.py",
        "--label-names": ",".join(source.label_names or ()),
        "--model-prompt": source.model_prompt,
        "--scores": source.scores,
    }
    words = [str(word) for flag, value in flags.items() if value for word in (flag, value)]
    if source.multi_label is not None:
        words.append("--multi-label" if source.multi_label else "--no-multi-label")
    return words
