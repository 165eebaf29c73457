"""The commands that follow a finding: one that writes its repairs, and one that confirms them."""

from __future__ import annotations

import os
import shlex
from dataclasses import replace
from pathlib import Path

from textattack_cf.auditing.findings import REPAIRABLE, Finding
from textattack_cf.inputs.objects import Input
from textattack_cf.models.classifiers.source import ModelSource


def with_commands(
    findings: list[Finding],
    folder: Path,
    source: ModelSource,
    rows: Input,
    train: Input | None,
    reader: object,
) -> list[Finding]:
    """What was an object in Python, or not given, stands as a name in capitals."""
    training = train.name if train and train.name else "TRAIN.csv"
    columns = _column_flags(rows) if rows.name else []
    files = {
        "leak": ["--train", training, *columns],
        "label_error": ["--input", rows.name or "CORRECTED.csv", *columns],
    }
    own_reader = ["--reader", os.fspath(reader)] if isinstance(reader, str | os.PathLike) else []

    def commands(number: int, finding: Finding) -> list[str]:
        repair = ["augment", "--input", training, *columns, "--audit", str(folder), *own_reader]
        repair += [
            "--findings",
            str(number),
            "--only",
            "repairs",
            "--output",
            f"repairs-{number}.csv",
        ]
        confirm = [
            "audit",
            "--replay",
            str(folder),
            *_model_flags(source),
            *files.get(finding.kind, []),
        ]
        confirm += [
            "--output",
            f"{folder.resolve() if folder.name in ('', '..') else folder}-replay",
        ]
        confirm += ["--overwrite", "--fail-on", finding.kind]
        confirm += ["--no-worse"] * any(row.label for row in rows)
        steps = [repair, confirm] if finding.kind in REPAIRABLE else [confirm]
        return [shlex.join(["textattack-cf", *step]) for step in steps]

    return [replace(f, commands=commands(number, f)) for number, f in enumerate(findings, start=1)]


def _column_flags(rows: Input) -> list[str]:
    names, label = list(next(iter(rows)).fields), rows.label_column
    flags = ["--no-header"] * all(name.isdecimal() for name in names)
    flags += [word for name in names if names != ["text"] for word in ("--text-column", name)]
    return flags + (["--label-column", label] if label and label != "label" else [])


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
