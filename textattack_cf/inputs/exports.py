"""Turn the exports of the annotation tools Label Studio and Prodigy into plain tables.

A row gets a label only if its annotators settled on one. Both tools call a row a task.
"""

from __future__ import annotations

import logging
import unicodedata
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from more_itertools import always_iterable, take

from textattack_cf.errors import UsageError
from textattack_cf.inputs.columns import guess_label, name_key
from textattack_cf.inputs.table import HEAD_ROWS, Broken, Table

logger = logging.getLogger(__name__)

Task = Mapping[str, Any]

_PRODIGY_ANSWERS = {"accept", "reject", "ignore"}
_PRODIGY_COLUMNS = {"answer", "accept", "options", "config", "label"}


def from_export(table: Table, label_column: str | None) -> Table:
    """Return a Label Studio or Prodigy export with plain columns, and any other table as it is.

    The tool's own bookkeeping leaves the list of columns, but paths can still reach it. They do
    not reach an annotation that was skipped, overruled or rejected.
    """
    columns = set(table.columns)
    if {"data", "annotations"} <= columns and any(map(_task_data, table.readable(HEAD_ROWS))):
        return _label_studio_table(table, label_column)
    if "answer" in columns and columns & {"label", "accept", "_task_hash"}:
        answers = set(take(HEAD_ROWS, filter(None, map(_prodigy_answer, table.readable()))))
        # Only Prodigy writes `_task_hash`, so there an unknown answer casts no doubt on the format.
        if answers & _PRODIGY_ANSWERS and (answers <= _PRODIGY_ANSWERS or "_task_hash" in columns):
            return _prodigy_table(table, label_column)
    is_flat_label_studio = {"annotation_id", "annotator"} <= columns
    if is_flat_label_studio and label_column is None and not guess_label(table.columns):
        logger.warning(
            "This export does not say which column holds the labels, so none are read. Name it "
            "with `label_column=`."
        )
    return table


def _label_studio_table(table: Table, label_column: str | None) -> Table:
    """Make a column of each key of the tasks' `data`, and of each question (a Choices tag)."""
    table = table.with_columns({"annotations": _counted_annotations})
    columns: dict[str, Callable[[Task], object]] = {}
    disputed_rows: dict[str, list[int]] = {}  # by tag
    for row, task in enumerate(table.records()):
        if isinstance(task, Broken):
            continue
        columns |= {key: partial(_data_value, key) for key in _task_data(task)}
        for tag, answers in _answers_by_tag(task).items():
            disputed_rows.setdefault(tag, [])
            if len(answers) > 1:
                disputed_rows[tag].append(row)
    tags = list(disputed_rows)
    if label_column is None and len(tags) > 1 and not guess_label(tags):
        raise UsageError(
            f"The annotations answer several questions: {', '.join(tags)}. Name the one that the "
            "classifier answers with `label_column=`, or give it '' for none."
        )
    if label_column is None and not tags:
        logger.warning("No annotation in this export holds `choices`, so none gives a label.")
    chosen = (guess_label(tags) or "label") if label_column is None else label_column
    for tag, rows in disputed_rows.items():
        name = "label" if label_column is None and len(tags) == 1 else tag
        is_label = name_key(name) == name_key(chosen)
        # An answer takes the place of a key of `data` only as the label. A model may read that key.
        if is_label or name not in columns:
            columns[name] = partial(_agreed_answer, tag)
        if is_label and rows:
            logger.warning(
                f"The annotations of {len(rows)} row(s) disagree on {tag}, the first being row "
                f"{rows[0]}. They get no label, unless one is marked as ground truth."
            )
    return replace(table.with_columns(columns), columns=list(columns))


def _task_data(task: Task) -> Mapping[str, object]:
    return task["data"] if isinstance(task.get("data"), dict) else {}


def _data_value(key: str, task: Task) -> object:
    return _task_data(task).get(key)


def _counted_annotations(task: Task) -> list[Task]:
    """Return a task's annotations that were not cancelled, or only any that are ground truth."""
    annotations: list[Task] = [a for a in task.get("annotations") or () if isinstance(a, dict)]
    finished = [one for one in annotations if not one.get("was_cancelled")]
    return [one for one in finished if one.get("ground_truth")] or finished


def _answers_by_tag(task: Task) -> dict[str, set[tuple[str, ...]]]:
    """Return the different answers that a task's annotations give to each Choices tag."""
    answers: dict[str, set[tuple[str, ...]]] = {}
    for annotation in task["annotations"]:
        for result in annotation.get("result") or ():
            value = result.get("value") if isinstance(result, dict) else None
            # A result with a `start` is about a span, and not the whole text.
            if isinstance(value, dict) and "choices" in value and "start" not in value:
                tag = unicodedata.normalize("NFC", result.get("from_name") or "label")
                choices = sorted(map(str, always_iterable(value["choices"])))
                answers.setdefault(tag, set()).add(tuple(choices))
    return answers


def _agreed_answer(tag: str, task: Task) -> object:
    answers = _answers_by_tag(task).get(tag, set())
    return _one_or_list(*answers) if len(answers) == 1 else None


def _prodigy_table(table: Table, label_column: str | None) -> Table:
    """Make a column of the accepted labels, or of the answers if the user named `answer`."""
    asked = name_key("label" if label_column is None else label_column)
    if asked == "answer":
        return table.with_columns({"answer": _answer_unless_ignored})
    refused = sum(_prodigy_answer(task) != "accept" for task in table.readable())
    if refused and asked.startswith(("label", "accept")):
        logger.warning(
            "%d row(s) were not accepted by their annotator, and get no label. If the answers "
            "themselves are the labels, say `label_column=answer`.",
            refused,
        )
    table = table.with_columns({key: partial(_if_accepted, key) for key in ("label", "accept")})
    name = "accept" if asked == "accept" else "label"
    kept = [one for one in table.columns if one not in _PRODIGY_COLUMNS and not one.startswith("_")]
    return replace(table.with_columns({name: _chosen_label}), columns=[*kept, name])


def _prodigy_answer(task: Task) -> str | None:
    """Return a task's answer, with "Accept " or the like spelt as Prodigy spells it."""
    return name_key(str(task["answer"])) if task.get("answer") else None


def _answer_unless_ignored(task: Task) -> str | None:
    answer = _prodigy_answer(task)
    return None if answer == "ignore" else answer


def _if_accepted(key: str, task: Task) -> object:
    return task.get(key) if _prodigy_answer(task) == "accept" else None


def _chosen_label(task: Task) -> object:
    """Return the options that were chosen, or else the task's label."""
    chosen = task["accept"]
    return _one_or_list(tuple(map(str, chosen))) if isinstance(chosen, list) else task["label"]


def _one_or_list(labels: tuple[str, ...]) -> object:
    return labels[0] if len(labels) == 1 else list(labels)
