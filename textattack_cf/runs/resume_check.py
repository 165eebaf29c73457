"""Checking that stored results have this run's settings, input and model, before resuming them."""

from __future__ import annotations

import logging
import math
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from textattack_cf.cache import digest
from textattack_cf.errors import UsageError, first_line
from textattack_cf.inputs.rows import Rows
from textattack_cf.records import Explanation
from textattack_cf.runs.workers import Runner
from textattack_cf.text.cells import cells_of
from textattack_cf.text.labels import gold_label

logger = logging.getLogger(__name__)

# The model predicts this many stored rows again. Each probability must be within the tolerance.
_SPOT_CHECKS, _TOLERANCE = 8, 0.01
# Stored runs may name these options, though their recipes no longer take them.
_DELETED_OPTIONS = {"fluency_lm", "masked_lm"}
# The first release's records do not say which options the user chose. These are its defaults that
# have changed since, by recipe. A record with such a value is taken to have had the default.
_FIRST_RELEASE_DEFAULTS: dict[str, dict[str, Any]] = {
    "fluent-flip": {
        "query_budget": 1000,
        "batch_size": 18,
        "masked_lm": "distilbert/distilbert-base-uncased",
    },
    "fizle-naive": {"llm": None},
    "fizle-guided": {"llm": None},
}


def mismatch(entries: Iterable[dict[str, Any]], rows: Rows, runner: Runner) -> str | None:
    """Return why stored results cannot be resumed, or None if they can.

    Differences that come only from an upgrade of this package are allowed, with a warning.

    Args:
        entries: The records in the result file.
        rows: The input of the present run.
        runner: What would explain them.

    Returns:
        Words to follow the file's name, such as "holds row 3 twice".
    """
    row_keys: dict[int, str] = {}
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
        if record.row in row_keys:
            return f"holds row {record.row} twice"
        row_keys[record.row] = _row_key(record.original, record.gold_label, runner)
        if cells := entry.get("cells"):
            stored_cells[record.row] = cells
        if record.original_probabilities and len(samples) < _SPOT_CHECKS:
            samples.append(record)
    why = _input_mismatch(row_keys, stored_cells, rows, runner) or _model_mismatch(samples, runner)
    if upgrades and not why:
        logger.warning(
            "Keeping rows from another version of textattack-cf, whose search may differ (%s). "
            "Pass `overwrite=True` to redo them.",
            "; ".join(upgrades.values()),
        )
    return why


class Difference(NamedTuple):
    """A setting that has one value in a stored record, and another in the present run."""

    name: str
    stored: object
    current: object
    by_upgrade: bool
    """Whether it is the package that has changed, and not what the user asks for."""

    def __str__(self) -> str:
        return f"{self.name} was {self.stored!r}, and is now {self.current!r}"


def differences(stored: dict[str, Any], current: dict[str, Any]) -> Iterator[Difference]:
    """Yield the differences between a record's `settings` and those of the present run.

    A setting that the record lacks was added by a later release. It counts only if it is an option
    that the user now chooses.
    """
    stored = {"version": "unrecorded", "recipe": None, "options": {}} | stored
    is_upgraded = stored["version"] != current["version"]
    for name, value in stored.items():
        if name not in ("options", "chosen") and value != current.get(name):
            by_upgrade = is_upgraded and name in ("version", "corpus")
            yield Difference(name, value, current.get(name), by_upgrade)
    old, new = stored["options"], current["options"]
    chosen = {*_chosen_options(stored), *current["chosen"]}
    for name in dict.fromkeys([*old, *current["chosen"]]):
        if old.get(name) != new.get(name):
            is_deleted = name in _DELETED_OPTIONS and name not in new
            yield Difference(name, old.get(name), new.get(name), is_deleted or name not in chosen)


def _chosen_options(stored: dict[str, Any]) -> list[str]:
    """Return the options of a stored record that the user chose, or may have chosen."""
    if "chosen" in stored:
        return list(stored["chosen"])
    defaults = _FIRST_RELEASE_DEFAULTS.get(stored["recipe"], {}).items()
    return [name for name, value in stored["options"].items() if (name, value) not in defaults]


def _input_mismatch(
    row_keys: dict[int, str], cells: dict[int, Mapping[str, Any]], rows: Rows, runner: Runner
) -> str | None:
    """Return how the input differs from the stored rows, given their keys and their other cells."""
    unmatched = set(row_keys)
    for row in rows:
        if not unmatched:
            break
        if row.index in unmatched:
            unmatched.remove(row.index)
            row_cells = cells_of(row.fields).to_json().get("cells", {})
            has_cells = cells.get(row.index, {}).items() <= row_cells.items()
            if not has_cells or row_keys[row.index] != _row_key(row.fields, row.label, runner):
                return f"was made from other input (row {row.index} differs)"
    return "holds more rows than this input" if unmatched else None


def _row_key(fields: dict[str, str], label: str | None, runner: Runner) -> str:
    """Return a digest of a row's texts and label, whatever its line ends and label's spelling."""
    texts = {name: re.sub(r"\r\n?", "\n", text) for name, text in fields.items()}
    return digest(texts, label and gold_label(label, runner.label_names()))


def _model_mismatch(samples: list[Explanation], runner: Runner) -> str | None:
    """Predict some stored rows again, to notice a model that was retrained under the same name."""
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
            math.isclose(old, new, abs_tol=_TOLERANCE)
            for old, new in zip(stored.values(), answer, strict=True)
        ):
            return f"was made with a model that answers differently (row {record.row})"
    return None
