"""Whether stored results are part of the run that was asked for."""

from __future__ import annotations

import logging
import math
import re
from collections.abc import Iterable, Mapping
from typing import Any

from textattack_cf.cache import digest
from textattack_cf.errors import UsageError, first_line
from textattack_cf.inputs.rows import Rows
from textattack_cf.records import Explanation
from textattack_cf.runs.cluster import Runner
from textattack_cf.runs.settings import differences
from textattack_cf.text.cells import cells_of
from textattack_cf.text.labels import gold_label

logger = logging.getLogger(__name__)

_SPOT_CHECKS = 8


def mismatch(entries: Iterable[dict[str, Any]], rows: Rows, runner: Runner) -> str | None:
    """Why these entries are another run's, if they are. An upgrade gets only a warning."""
    stored: dict[int, str] = {}
    stored_cells: dict[int, Mapping[str, Any]] = {}
    samples: list[Explanation] = []
    upgrades: dict[str, str] = {}
    for number, entry in enumerate(entries, start=1):
        try:
            record = Explanation.from_dict(entry)
        except UsageError:
            raise
        except (ValueError, KeyError, TypeError):
            return f"holds something else than our results at line {number}"
        for difference in differences(record.settings, runner.settings):
            if not difference.by_upgrade:
                return f"was made with other settings ({difference})"
            upgrades[difference.name] = str(difference)
        if record.row in stored:
            return f"holds row {record.row} twice"
        stored[record.row] = _row_key(record.original, record.gold_label, runner)
        if cells := entry.get("cells"):
            stored_cells[record.row] = cells
        if record.original_probabilities and len(samples) < _SPOT_CHECKS:
            samples.append(record)
    for row in (row for row in rows if row.index in stored) if stored else ():
        is_same = stored.pop(row.index) == _row_key(row.fields, row.label, runner)
        if is_same and (then := stored_cells.get(row.index)):
            is_same = then.items() <= cells_of(row.fields).to_json().get("cells", {}).items()
        if not is_same:
            return f"was made from other input (row {row.index} differs)"
    why = "holds more rows than this input" if stored else _other_model(samples, runner)
    if upgrades and not why:
        logger.warning(
            "Keeping rows from another version of textattack-cf, whose search may differ (%s). "
            "Pass `overwrite=True` to redo them.",
            "; ".join(upgrades.values()),
        )
    return why


def _row_key(fields: dict[str, str], label: str | None, runner: Runner) -> str:
    """Earlier versions changed a cell's line ends, and matched fewer spellings of a label."""
    texts = {name: re.sub(r"\r\n?", "\n", text) for name, text in fields.items()}
    return digest(texts, label and gold_label(label, runner.label_names()))


def _other_model(samples: list[Explanation], runner: Runner) -> str | None:
    """A function's name does not change with what it has learnt, but its answers do."""
    try:
        answers = runner.probabilities([record.original for record in samples]) if samples else []
    except Exception as error:  # The user's own model may raise anything.
        raise UsageError(
            f"The classifier fails on rows that it answered before ({first_line(error)}). The "
            "finished rows are kept; put it right, and the same command resumes."
        ) from error
    for record, answer in zip(samples, answers, strict=True):
        stored = record.original_probabilities or {}
        if list(stored) != runner.label_names() or not all(
            math.isclose(then, now, abs_tol=0.01)
            for then, now in zip(stored.values(), answer, strict=True)
        ):
            return f"was made with a model that answers differently (row {record.row})"
    return None
