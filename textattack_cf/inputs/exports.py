"""The exports of annotation tools as plain tables, in which only a settled answer is a label."""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import Any

from textattack_cf.errors import UsageError
from textattack_cf.inputs.columns import obvious_label
from textattack_cf.inputs.nested import with_columns
from textattack_cf.inputs.table import HEAD_ROWS, Broken, Table

logger = logging.getLogger(__name__)

_PRODIGY_ANSWERS = ("accept", "reject", "ignore")


def from_export(table: Table, label_column: str | None) -> Table:
    """Return a Label Studio or Prodigy export with plain columns, and any other table as it is.

    The tool's own bookkeeping leaves the list of columns, but paths can still reach it.
    """
    columns = set(table.columns)
    if {"data", "annotations"} <= columns and _data(next(_records(table), {})):
        return _label_studio(table, label_column)
    if "answer" in columns and columns & {"label", "accept", "_task_hash"}:
        answers = [record.get("answer") for record in islice(_records(table), HEAD_ROWS)]
        if any(answers) and all(answer in _PRODIGY_ANSWERS for answer in answers if answer):
            return _prodigy(table, label_column)
    is_flat_export = {"annotation_id", "annotator"} <= columns
    if is_flat_export and label_column is None and not obvious_label(table.columns):
        logger.warning(
            "This export does not say which column holds the labels, so none are read. Name it "
            "with `label_column=`."
        )
    return table


def _label_studio(table: Table, label_column: str | None) -> Table:
    """A column for each key of a task's `data`, and one for each Choices tag, by its name."""
    keys: dict[str, None] = {}
    tags: dict[str, list[int]] = {}  # with the rows on which their annotations differ
    for row, task in enumerate(table.records()):
        if not isinstance(task, Broken):
            keys |= dict.fromkeys(_data(task))
            for tag, answers in _choices(task).items():
                tags.setdefault(tag, []).extend([row] * (len(answers) > 1))
    names = {tag: tag for tag in tags}
    if label_column is None and len(tags) == 1:
        names = dict.fromkeys(tags, "label")
    elif label_column is None and tags and not obvious_label(list(tags)):
        raise UsageError(
            f"The annotations answer several questions: {', '.join(tags)}. Name the one that the "
            "classifier answers with `label_column=`, or give it '' for none."
        )
    elif label_column is None and not tags:
        logger.warning("No annotation in this export holds `choices`, so none gives a label.")
    for tag, rows in tags.items():
        if rows:
            logger.warning(
                "The annotations of %d row(s) disagree on %s, the first being row %d. They get no "
                "label, unless one is marked as ground truth.",
                *(len(rows), tag, rows[0]),
            )
    columns: dict[str, Callable[[Any], object]] = {key: partial(_datum, key) for key in keys}
    columns |= {name: partial(_agreed, tag) for tag, name in names.items()}
    return replace(with_columns(table, columns), columns=list(columns))


def _data(task: Mapping[str, Any]) -> Mapping[str, object]:
    return task["data"] if isinstance(task.get("data"), dict) else {}


def _datum(key: str, task: Mapping[str, Any]) -> object:
    return _data(task).get(key)


def _choices(task: Mapping[str, Any]) -> dict[str, set[tuple[str, ...]]]:
    """For each Choices tag, the different answers among the annotations that count."""
    given = [each for each in task.get("annotations") or () if isinstance(each, dict)]
    done = [each for each in given if not each.get("was_cancelled")]
    found: dict[str, set[tuple[str, ...]]] = {}
    for annotation in [each for each in done if each.get("ground_truth")] or done:
        for result in annotation.get("result") or ():
            value = result.get("value") or {}
            # One with a `start` is about a span, and not the whole text.
            if "choices" in value and "start" not in value:
                answer = tuple(sorted(map(str, value["choices"])))
                found.setdefault(result.get("from_name") or "label", set()).add(answer)
    return found


def _agreed(tag: str, task: Mapping[str, Any]) -> object:
    answers = _choices(task).get(tag, set())
    return _one_or_list(*answers) if len(answers) == 1 else None


def _prodigy(table: Table, label_column: str | None) -> Table:
    """`label` is the task's label, or the options chosen, where the answer was to accept."""
    if label_column == "answer":
        verdict = {
            "answer": lambda task: None if task.get("answer") == "ignore" else task.get("answer")
        }
        return with_columns(table, verdict)
    refused = sum(task.get("answer") != "accept" for task in _records(table))
    if refused and label_column != "":
        logger.warning(
            "%d row(s) were not accepted by their annotator, and get no label. If the answers "
            "themselves are the labels, say `label_column=answer`.",
            refused,
        )

    def accepted(task: Mapping[str, Any]) -> object:
        if task.get("answer") != "accept":
            return None
        chosen = task.get("accept")
        return (
            _one_or_list(tuple(map(str, chosen))) if isinstance(chosen, list) else task.get("label")
        )

    name = "accept" if label_column == "accept" else "label"
    own = {"answer", "accept", "options", "config", "label"}
    columns = [column for column in table.columns if column not in own and column[:1] != "_"]
    return replace(with_columns(table, {name: accepted}), columns=[*columns, name])


def _one_or_list(labels: tuple[str, ...]) -> object:
    return labels[0] if len(labels) == 1 else list(labels)


def _records(table: Table) -> Iterator[Mapping[str, Any]]:
    return (record for record in table.records() if not isinstance(record, Broken))
