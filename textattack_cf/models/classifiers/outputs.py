"""The shapes in which functions answer: numbers, scores by name, or one label."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from scipy import sparse

from textattack_cf.errors import UsageError, names_of
from textattack_cf.text.labels import absent_present, find_label

UNSEEN = "another label"
"""Stands for the second class, until a function that gives only its top label has named one."""


class Top(NamedTuple):
    label: str
    score: float | None = None


Named = Top | dict[str, float] | None
"""One text's answer, or None if there is none."""


def read_output(output: Any, count: int) -> np.ndarray | list[Named]:
    """A table of numbers, or answers that name their labels."""
    output = dense(output)
    answers: np.ndarray | list[Named]
    if any(map(_is_named, output)):
        answers = [_named(item) for item in output]
    else:
        answers = np.asarray(output)
        if answers.ndim == 3 and answers.shape[2] == 2:
            # Each label's absence and presence. scikit-learn gives a list, with a table a label.
            is_by_label = isinstance(output, list) and answers.shape[1] == count
            answers = answers[..., 1].T if is_by_label else answers[..., 1]
        if answers.ndim not in (1, 2):
            raise ValueError(f"shape {answers.shape} for {count} texts")
        if answers.ndim == 1 and answers.dtype.kind in "biu":
            answers = answers.astype(int)
        else:
            answers = answers.astype(float).reshape(len(answers), -1)
    if len(answers) != count:
        raise ValueError(f"{len(answers)} answers for {count} texts")
    return answers


def dense(output: Any) -> Any:
    if isinstance(output, torch.Tensor):
        output = output.detach().cpu()
        return (output.double() if output.is_floating_point() else output).numpy()
    if sparse.issparse(output):
        return output.toarray()
    return output.to_numpy() if hasattr(output, "to_numpy") else output


def _is_named(item: Any) -> bool:
    first = item[0] if isinstance(item, list | tuple) and item else item
    if isinstance(first, str):
        return not re.fullmatch(r"-?\d*\.\d+(e-?\d+)?", first)  # a score, written out
    return isinstance(first, Mapping)


def _named(item: Any) -> Named:
    if item is None or (isinstance(item, float) and np.isnan(item)):
        return None
    if isinstance(item, str):
        return Top(str(item))
    if isinstance(item, Mapping):
        if isinstance(item.get("labels"), list):  # a zero-shot pipeline's
            return _by_name(zip(item["labels"], item["scores"], strict=True))
        if isinstance(item.get("label"), str | int | np.integer):
            score = item.get("score")
            return Top(str(item["label"]), None if score is None else float(score))
        return {
            str(name): float(np.nan if score is None else score) for name, score in item.items()
        }
    if item and isinstance(item[0], str):
        label, score = item
        return Top(label, float(score))
    if len(item) == 1:
        return _named(item[0])
    return _by_name((entry["label"], entry["score"]) for entry in item)


def _by_name(ranked: Any) -> dict[str, float]:
    """Pipelines rank labels by score, and the order of classes must not depend on the text."""
    return dict(sorted((str(label), float(score)) for label, score in ranked))


class Columns:
    """A function's labels, in order. Those that the user has not given are learnt as they come."""

    def __init__(self, names: Sequence[str] | None) -> None:
        self.names = list(names or ())
        self._given = bool(names)
        self._awaited: str | None = None

    def table(self, answers: Sequence[dict[str, float] | None]) -> np.ndarray:
        """Scores by name as a table. A label that an answer leaves out scores 0."""
        rows = [None if answer is None else self._placed(answer) for answer in answers]
        table = np.zeros((len(rows), max(len(self.names), 1)))
        for scores, row in zip(table, rows, strict=True):
            if row is None:
                scores[:] = np.nan
            else:
                scores[list(row)] = list(row.values())
        return table

    def spread(self, answers: Sequence[Top | None], target: str | None) -> np.ndarray:
        """Top labels as probabilities. What a score leaves is shared among the other classes."""
        if self._given and len(self.names) == 1:
            self.names = absent_present(self.names[0])
        tops = [answer and self._index(answer.label) for answer in answers]
        known = [name.casefold() for name in self.names]
        if target is not None and not self._given and target.casefold() not in [*known, "gold"]:
            self._index(target)
            self._awaited = target
        if len(self.names) == 1:
            self._index(UNSEEN)
        table = np.full((len(answers), max(len(self.names), 2)), np.nan)
        for scores, answer, top in zip(table, answers, tops, strict=True):
            if answer is not None:
                score = 1.0 if answer.score is None else float(np.clip(answer.score, 1e-6, 1))
                # A low top score means that there are more classes than have been seen.
                scores[:] = min((1 - score) / (len(scores) - 1), score * 0.999)
                scores[top] = score
        return table

    def _placed(self, answer: dict[str, float]) -> dict[int, float]:
        if self._given and answer.keys() >= set(self.names):
            return {index: answer[name] for index, name in enumerate(self.names)}
        return {self._index(label): score for label, score in answer.items()}

    def _index(self, label: str) -> int:
        names = self.names
        if label in names:
            return names.index(label)
        if self._given:
            if (unnamed := re.fullmatch(r"LABEL_(\d+)", label)) and int(unnamed[1]) < len(names):
                return int(unnamed[1])
            try:
                return find_label(label, names)
            except UsageError:
                raise UsageError(
                    f"The model answered {label!r}, which is not one of {names_of(names)}. Put "
                    "`label_names=` right or, if that is a score, say `scores=margins`."
                ) from None
        is_awaited = self._awaited in names and label.casefold() == str(self._awaited).casefold()
        if (stand_in := self._awaited if is_awaited else UNSEEN) in names:
            # In place, so that the results which hold this list get the name too.
            names[names.index(stand_in)] = label
        else:
            self.names = [*names, label]
        return self.names.index(label)
