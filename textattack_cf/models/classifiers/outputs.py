"""Interpreting what a classifier function returns: numbers, scores by name, or top labels."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import expit, softmax

from textattack_cf.errors import UsageError, names_of
from textattack_cf.text.labels import UNSEEN, DiscoveredNames, binary_classes, find_label

# How far outside [0, 1] a probability may lie.
_ROUNDING_ERROR = 1e-3


class TopLabel(NamedTuple):
    """The answer of a function that gives only the likeliest label, perhaps with its score."""

    label: str
    score: float | None = None

    def as_scores(self) -> dict[str, float]:
        """Return it as scores by label. A missing score counts as 1."""
        return {self.label: 1.0 if self.score is None else self.score}


# One text's answer: its top label, its scores by label, or None if there is no answer.
NamedAnswer = TopLabel | dict[str, float] | None


def read_output(output: Any, count: int) -> np.ndarray | list[NamedAnswer]:
    """Parse a function's output for `count` texts.

    Returns:
        A table of scores, a vector of integer classes, or a list of answers that name labels.

    Raises:
        ValueError: The output has the wrong shape.
    """
    output = dense(output)
    answers: np.ndarray | list[NamedAnswer]
    if any(map(_is_named, output)):
        answers = [_read_named(item) for item in output]
    else:
        answers = np.asarray(output)
        if answers.ndim == 3 and answers.shape[2] == 2:
            # Scores for each label's absence and presence. scikit-learn gives one table a label.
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
    """Convert a tensor, a sparse matrix or a pandas object to an array. Leave anything else."""
    if hasattr(output, "detach"):  # A torch tensor. Importing torch to ask would take seconds.
        output = output.detach().cpu()
        return (output.double() if output.is_floating_point() else output).numpy()
    if sparse.issparse(output):
        return output.toarray()
    return output.to_numpy() if hasattr(output, "to_numpy") else output


def _is_named(item: Any) -> bool:
    """Test whether one text's answer names a label, and is not just numbers."""
    first = item[0] if isinstance(item, list | tuple) and item else item
    if isinstance(first, str):
        return not re.fullmatch(r"-?\d*\.\d+(e-?\d+)?", first)  # A score as a string is no label.
    return isinstance(first, Mapping)


def _read_named(item: Any) -> NamedAnswer:
    """Parse one text's answer: a label, a (label, score), a mapping, or a pipeline's output."""
    if item is None or (isinstance(item, float) and np.isnan(item)):
        return None
    if isinstance(item, str):
        return TopLabel(str(item))
    if isinstance(item, Mapping):
        if isinstance(item.get("labels"), list):  # A zero-shot pipeline's output.
            return _by_name(zip(item["labels"], item["scores"], strict=True))
        if isinstance(item.get("label"), str | int | np.integer):
            score = item.get("score")
            return TopLabel(str(item["label"]), None if score is None else float(score))
        return {
            str(name): float(np.nan if score is None else score) for name, score in item.items()
        }
    if item and isinstance(item[0], str):
        label, score = item
        return TopLabel(label, float(score))
    if len(item) == 1:
        return _read_named(item[0])
    return _by_name((entry["label"], entry["score"]) for entry in item)


def _by_name(ranked: Any) -> dict[str, float]:
    """Return (label, score) pairs as a dict sorted by label.

    Pipelines sort by score, but the order of the classes must not depend on the text.
    """
    return dict(sorted((str(label), float(score)) for label, score in ranked))


class LabelColumns:
    """Assigns a column to each of a function's labels.

    If the user gave no `names`, the labels are learnt from the answers as they appear.
    """

    def __init__(self, names: Sequence[str] | None) -> None:
        self.names = list(names or ())
        self._given = bool(names)
        self._unseen_target: str | None = None

    def from_scores(self, answers: Sequence[dict[str, float] | None]) -> np.ndarray:
        """Return scores by label as a table. A missing label scores 0, a missing answer NaN."""
        rows = [None if answer is None else self._by_column(answer) for answer in answers]
        if any(row and list(row) != sorted(row) for row in rows):  # As when sorted by score.
            self._mark_as_discovered()
        table = np.zeros((len(rows), max(len(self.names), 1)))
        for scores, row in zip(table, rows, strict=True):
            if row is None:
                scores[:] = np.nan
            else:
                scores[list(row)] = list(row.values())
        return table

    def from_top_labels(self, answers: Sequence[TopLabel | None], target: str | None) -> np.ndarray:
        """Return top labels as probabilities, sharing the remainder among the other classes.

        `target` is the label that the user wants. It gets a column even if no answer has named it.
        """
        if self._given and len(self.names) == 1:
            self.names = binary_classes(self.names[0])
        self._mark_as_discovered()
        tops = [answer and self._index(answer.label) for answer in answers]
        known = [name.casefold() for name in self.names]
        if target is not None and not self._given and target.casefold() not in [*known, "gold"]:
            self._index(target)  # Reserve a column for a target that no answer has named yet.
            self._unseen_target = target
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

    def _mark_as_discovered(self) -> None:
        if not (self._given or isinstance(self.names, DiscoveredNames)):
            self.names = DiscoveredNames(self.names)

    def _by_column(self, answer: dict[str, float]) -> dict[int, float]:
        """Return an answer's scores by column number."""
        if self._given and answer.keys() >= set(self.names):
            return {index: answer[name] for index, name in enumerate(self.names)}
        return {self._index(label): score for label, score in answer.items()}

    def _index(self, label: str) -> int:
        """Return a label's column. A new label takes a placeholder's column, or a new one."""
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
        is_target = (
            self._unseen_target in names and label.casefold() == str(self._unseen_target).casefold()
        )
        if (stand_in := self._unseen_target if is_target else UNSEEN) in names:
            # In place, so that the results which hold this list get the name too.
            names[names.index(stand_in)] = label
        else:
            self.names = type(names)([*names, label])
        return self.names.index(label)


class ScoreKind(NamedTuple):
    """What a function's numbers are: logits or probabilities, of classes or independent labels."""

    logits: bool
    multi_label: bool

    def probabilities(self, scores: np.ndarray) -> np.ndarray:
        """Convert scores of this kind to probabilities."""
        if not self.logits:
            return scores.clip(0, 1)
        is_separate = self.multi_label or scores.shape[1] == 1
        return expit(scores) if is_separate else softmax(scores, axis=1)


def in_unit_range(scores: np.ndarray) -> bool:
    """Test whether all the scores lie between 0 and 1."""
    return bool((abs(scores - 0.5) <= 0.5 + _ROUNDING_ERROR).all())


def sum_to_one(scores: np.ndarray) -> bool:
    """Test whether each row sums to 1, allowing for the rounding that its digits show."""
    step = np.select([_is_rounded(scores, 1), _is_rounded(scores, 2)], [0.1, 0.01], 0.001)
    slack = (scores.shape[1] * step / 2).clip(0.02, 0.2) + 1e-6
    return scores.shape[1] == 1 or bool((abs(scores.sum(1) - 1) <= slack).all())


def surely_sum_to_one(scores: np.ndarray) -> bool:
    """Test whether some row sums to 1 in so many digits that it cannot be chance."""
    return bool(((abs(scores.sum(1) - 1) < 1e-5) & ~_is_rounded(scores, 3)).any())


def _is_rounded(scores: np.ndarray, decimals: int) -> np.ndarray:
    """Return, for each row, whether its scores have at most this many decimals."""
    return (abs(scores - scores.round(decimals)) < 1e-5).all(axis=1)
