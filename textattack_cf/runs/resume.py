"""Deciding whether an existing output is the start of the run that was asked for."""

from __future__ import annotations

import math
from pathlib import Path
from typing import TYPE_CHECKING, Any

from textattack_cf.errors import UsageError
from textattack_cf.inputs.rows import Rows
from textattack_cf.records import Explanation, parse_record
from textattack_cf.text.labels import gold_label

if TYPE_CHECKING:
    from textattack_cf.runs.run import Runner

_RECORD_START = b'{"format_version"'
_SPOT_CHECKS = 8


def finished_rows(path: Path, rows: Rows, runner: Runner) -> tuple[int, int]:
    """How many rows the file holds whole, and in how many bytes. Refuses another run's file."""
    try:
        return _check(path, rows, runner)
    except _Mismatch as mismatch:
        raise UsageError(
            f"{path} {mismatch}. Name another output, or pass --overwrite to replace it."
        ) from None


class _Mismatch(Exception):
    pass


def _check(path: Path, rows: Rows, runner: Runner) -> tuple[int, int]:
    settings, inputs = runner.settings(), iter(rows)
    count = size = 0
    samples: list[Explanation] = []
    with path.open("rb") as lines:
        for line in lines:
            if not line.endswith(b"\n") and _RECORD_START.startswith(line[: len(_RECORD_START)]):
                break  # A kill or a full disk cut this record short.
            try:
                record = parse_record(line, "")
            except UsageError:
                raise _Mismatch(
                    f"holds something else than our results at line {count + 1}"
                ) from None
            if difference := _difference(record.settings, settings):
                raise _Mismatch(f"was made with other settings ({difference})")
            row = next(inputs, None)
            if row is None:
                raise _Mismatch("holds more rows than this input")
            label = row.label and gold_label(row.label, runner.label_names())
            if (row.index, row.fields, label) != (record.row, record.original, record.gold_label):
                raise _Mismatch(f"was made from other input (row {row.index} differs)")
            if record.original_probabilities and len(samples) < _SPOT_CHECKS:
                samples.append(record)
            count, size = count + 1, size + len(line)
    _check_model(samples, runner)
    return count, size


def _difference(stored: dict[str, Any], wanted: dict[str, Any]) -> str | None:
    """The first setting that differs. One that a later release has added is no difference."""
    if not stored:
        return "it records none"
    for name, value in stored.items():
        if isinstance(value, dict) and isinstance(wanted.get(name), dict):
            if difference := _difference(value, wanted[name]):
                return difference
        elif value != wanted.get(name):
            return f"{name} was {value!r}, and is now {wanted.get(name)!r}"
    return None


def _check_model(samples: list[Explanation], runner: Runner) -> None:
    """A function's name does not change with what it has learnt, but its answers do."""
    answers = runner.probabilities([record.original for record in samples]) if samples else []
    for record, answer in zip(samples, answers, strict=True):
        stored = record.original_probabilities or {}
        if list(stored) != runner.label_names() or not all(
            math.isclose(then, now, abs_tol=0.01)
            for then, now in zip(stored.values(), answer, strict=True)
        ):
            raise _Mismatch(f"was made with a model that answers differently (row {record.row})")
