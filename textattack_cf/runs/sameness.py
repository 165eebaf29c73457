"""Whether stored results are part of the run that was asked for."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from textattack_cf.cache import digest
from textattack_cf.inputs.rows import Rows
from textattack_cf.records import Explanation
from textattack_cf.text.labels import gold_label

if TYPE_CHECKING:
    from textattack_cf.runs.cluster import Runner

_SPOT_CHECKS = 8


def mismatch(entries: Iterable[dict[str, Any]], rows: Rows, runner: Runner) -> str | None:
    """Why these entries are another run's, if they are."""
    stored: dict[int, str] = {}
    samples: list[Explanation] = []
    for number, entry in enumerate(entries, start=1):
        try:
            record = Explanation.from_dict(entry)
        except (ValueError, KeyError, TypeError):
            return f"holds something else than our results at line {number}"
        if difference := _difference(record.settings, runner.settings):
            return f"was made with other settings ({difference})"
        if record.row in stored:
            return f"holds row {record.row} twice"
        stored[record.row] = digest(record.original, record.gold_label)
        if record.original_probabilities and len(samples) < _SPOT_CHECKS:
            samples.append(record)
    for row in (row for row in rows if row.index in stored) if stored else ():
        label = row.label and gold_label(row.label, runner.label_names())
        if stored.pop(row.index) != digest(row.fields, label):
            return f"was made from other input (row {row.index} differs)"
    return "holds more rows than this input" if stored else _other_model(samples, runner)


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


def _other_model(samples: list[Explanation], runner: Runner) -> str | None:
    """A function's name does not change with what it has learnt, but its answers do."""
    answers = runner.probabilities([record.original for record in samples]) if samples else []
    for record, answer in zip(samples, answers, strict=True):
        stored = record.original_probabilities or {}
        if list(stored) != runner.label_names() or not all(
            math.isclose(then, now, abs_tol=0.01)
            for then, now in zip(stored.values(), answer, strict=True)
        ):
            return f"was made with a model that answers differently (row {record.row})"
    return None
