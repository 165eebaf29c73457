"""The commands that follow a finding: one that writes its repairs, and one that confirms them."""

from __future__ import annotations

import os
import shlex
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from textattack_cf.auditing.account import Account
from textattack_cf.auditing.evidence.chance import largest_loss
from textattack_cf.auditing.findings import NEED_TRAINING, REPAIRABLE, Finding
from textattack_cf.auditing.gates import DEFAULT_TOLERANCE
from textattack_cf.inputs.objects import Input
from textattack_cf.models.classifiers.source import ModelSource


@dataclass(frozen=True)
class Commands:
    """What was an object in Python, or was not given, stands in them as a name in capitals."""

    audit: Path
    source: ModelSource
    rows: Input | None
    train: Input | None
    reader: object
    account: Account
    replay: Path | None = None
    """The folder of the replay that shows them, which they must not overwrite."""

    def added_to(self, findings: Sequence[Finding], are_new: bool = False) -> list[Finding]:
        """Give each finding its commands. A replay's new ones are in no audit to repair from."""
        return [
            replace(finding, commands=[shlex.join(["textattack-cf", *step]) for step in steps])
            for finding in findings
            for is_repairable in [finding.is_repairable and not are_new]
            for steps in [[self._repair(finding)] * is_repairable + [self._confirm(finding)]]
        ]

    def _repair(self, finding: Finding) -> list[str]:
        return [
            *("augment", "--input", self._training, *_input_flags(self.train or self.rows)),
            *("--audit", str(self.audit), *self._reader_flags, "--findings", finding.id),
            *("--only", "repairs", "--output", f"{_named(self._shown_in)}-{finding.id}.jsonl"),
        ]

    def _confirm(self, finding: Finding) -> list[str]:
        files: list[str] = []
        if finding.kind in ("label_error", "conflict"):
            files += ["--input", (self.rows and self.rows.name) or "CORRECTED.csv"]
        if finding.kind in NEED_TRAINING or (self.train and self.train.name):
            files += ["--train", self._training]
        return [
            *("audit", "--replay", str(self.audit), *_model_flags(self.source), *files),
            *(
                _input_flags(self.rows if "--input" in files else self.train or self.rows)
                if files
                else ()
            ),
            *(self._reader_flags if finding.kind in (*REPAIRABLE, "label_error") else ()),
            *("--output", f"{_named(self._shown_in)}-replay", "--overwrite"),
            *("--fail-on", finding.kind, *self._no_worse_flags(finding)),
        ]

    def _no_worse_flags(self, finding: Finding) -> list[str]:
        texts = len({grade.text for grade in self.account.labelled})
        if not texts or largest_loss(0, 0, texts) >= DEFAULT_TOLERANCE:
            return []  # On so few rows, even the same model could not pass.
        # Favouring one class costs the others, so it is judged on all classes together.
        return ["--no-worse", "macro_f1"] if finding.kind == "weak_class" else ["--no-worse"]

    @property
    def _shown_in(self) -> Path:
        return self.replay or self.audit

    @property
    def _training(self) -> str:
        return (self.train and self.train.name) or "TRAIN.csv"

    @property
    def _reader_flags(self) -> list[str]:
        reader = self.reader
        return ["--reader", os.fspath(reader)] if isinstance(reader, str | os.PathLike) else []


def _named(folder: Path) -> Path:
    return folder.resolve() if folder.name in ("", "..") else folder


def _input_flags(rows: Input | None) -> list[str]:
    if not (rows and rows.name):
        return []
    names, label = list(next(iter(rows)).fields), rows.label_column
    flags = ["--no-header"] * all(name.isdecimal() for name in names)
    flags += [word for name in names if names != ["text"] for word in ("--text-column", name)]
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
    return (
        words + {True: ["--multi-label"], False: ["--no-multi-label"], None: []}[source.multi_label]
    )
