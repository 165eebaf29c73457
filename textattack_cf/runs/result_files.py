"""Reading result files so that they can be scored.

There are three formats: our JSONL, TextAttack's CSV log, and the CSV files that McAleese & Keane
2024 ("the paper") published.
"""

from __future__ import annotations

import codecs
import io
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from textattack_cf.errors import UsageError
from textattack_cf.inputs import inside_fence
from textattack_cf.inputs.columns import name_key
from textattack_cf.inputs.delimited import delimited_table
from textattack_cf.inputs.table import Broken
from textattack_cf.metrics import PAIR_SEPARATOR, by_field_count
from textattack_cf.records import Explanation, Status, read_records
from textattack_cf.text.cells import EXAMPLE_ROWS, cells_of, with_cells
from textattack_cf.text.words import Fields

if TYPE_CHECKING:
    from textattack_cf.models.classifiers.base import Classifier

# The columns by which the two CSV formats are recognised.
_PAPER_CSV = {"original_text", "original_score", "counterfactual_text", "counterfactual_score"}
_LOG_CSV = {"original_text", "perturbed_text", "original_output", "perturbed_output", "result_type"}
# TextAttack's log marks a changed word as [[word]]. In "[[[dull]]]" the outer pair is text.
_CHANGED_WORD = re.compile(r"\[\[([^\[\]]+)\]\]")
# It starts each field of a pair with its name, as "[[[[Premise]]]]: " or as "Premise: ".
_MARKED_FIELD_NAME = re.compile(r"(?:^|<SPLIT>)\[\[\[\[(.+?)\]\]\]\]: ")
_PLAIN_FIELD_NAME = re.compile(r"(?:^|<SPLIT>)([^\W\d_a-z][^\WA-Z]*): ")


class Results(NamedTuple):
    """The rows of a result file, and the names of its classes."""

    explanations: list[Explanation]
    label_names: list[str]
    """The classes in order. The CSV formats only number them."""


def read_results(
    path: str | PathLike[str], label_names: Sequence[str] | None = None, limit: int | None = None
) -> Results:
    """Read a file of results. Its format is detected from its content.

    Args:
        path: The JSONL that `explain` writes, TextAttack's CSV log, or a CSV file with the columns
            `original_text`, `original_score`, `counterfactual_text` and `counterfactual_score`.
        label_names: Names for the classes in order, to replace the file's own names or numbers.
        limit: Read only this many rows. By default all are read.

    Returns:
        A named tuple of `explanations`, with an `Explanation` for each row, and `label_names`.

    Raises:
        UsageError: The file is empty, is in none of these formats, or has a row that is damaged.

    Example:
        >>> explanations, label_names = read_results("results.jsonl")
        >>> print(sum(result.flipped for result in explanations))
    """
    with open(path, "rb") as file:
        start = file.read(1024).removeprefix(codecs.BOM_UTF8).lstrip()
    is_jsonl = start.startswith(b"{") or not start
    records = list(islice(read_records(path) if is_jsonl else _read_csv(path), limit))
    if not records:
        raise UsageError(f"{path} holds no results.")
    if is_jsonl:
        stored = next((r.original_probabilities for r in records if r.original_probabilities), {})
        results = Results(records, list(stored))
    else:
        labels = [r.original_label for r in records] + [r.counterfactual_label for r in records]
        last = max(1, *(int(label or 0) for label in labels))  # There are at least two classes.
        results = Results(records, [str(number) for number in range(last + 1)])
    if label_names and len(label_names) < len(results.label_names):
        raise UsageError(
            f"{path} has {len(results.label_names)} classes. Name them all with `label_names=`."
        )
    return _renamed(results, label_names) if label_names else results


def reclassified(results: Results, classifier: Classifier) -> Results:
    """Return the results with labels and flips from `classifier`, in place of the stored ones."""
    rows: list[Fields] = []  # Each original, followed by its counterfactual.
    for result in results.explanations:
        if result.counterfactual:
            cells = cells_of(result.original)
            rows += [with_cells(result.original, cells), with_cells(result.counterfactual, cells)]
    for row in rows[:EXAMPLE_ROWS]:
        classifier.set_input_format(row)
    names = list(classifier.label_names)
    answers = iter(by_field_count(classifier.confirmed_probabilities, rows))

    def relabelled(result: Explanation) -> Explanation:
        if not result.counterfactual:
            return result
        before, after = (dict(zip(names, next(answers).tolist(), strict=True)) for _ in range(2))
        old, new = max(names, key=before.__getitem__), max(names, key=after.__getitem__)
        return replace(
            result,
            status=_status(old, new),
            original_label=old,
            counterfactual_label=new,
            original_probabilities=before,
            counterfactual_probabilities=after,
        )

    return Results([relabelled(result) for result in results.explanations], names)


def _read_csv(path: str | PathLike[str]) -> Iterator[Explanation]:
    """Yield the rows of either CSV format, however the file spells its columns' names."""
    try:
        text = Path(path).read_bytes().decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise UsageError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
    lines = inside_fence(lambda: io.StringIO(text, newline=""))
    table = delimited_table(lines, _PAPER_CSV | _LOG_CSV, ",")
    known = {name_key(name): name for name in (*_PAPER_CSV, *_LOG_CSV, "num_queries")}
    columns = {known[key]: name for name in table.columns if (key := name_key(name)) in known}
    is_log = columns.keys() >= _LOG_CSV
    if text.strip() and not (is_log or columns.keys() >= _PAPER_CSV):
        raise UsageError(
            f"{path} is not a result file. Give textattack-cf's JSONL, TextAttack's CSV log, or a "
            f"CSV with the columns {', '.join(sorted(_PAPER_CSV))}."
        )
    for index, record in enumerate(table.records()):
        try:
            if isinstance(record, Broken):
                raise ValueError(record.problem)
            cells = {ours: str(record[theirs] or "") for ours, theirs in columns.items()}
            yield replace(_from_log(cells) if is_log else _from_paper(cells), row=index)
        except (ValueError, OverflowError) as error:
            raise UsageError(f"Cannot read row {index} of {path} ({error}).") from error


def _status(old_label: str | None, new_label: str | None) -> Status:
    return "not_flipped" if old_label == new_label else "flipped"


def _from_paper(cells: dict[str, str]) -> Explanation:
    """Convert a row of the paper's CSV, where a score is the probability of class 1 of two."""

    def fields(text: str) -> dict[str, str]:
        return dict(zip(("text", "text_pair"), text.split(PAIR_SEPARATOR, 1), strict=False))

    def label(score: str) -> str:
        if not 0 <= (probability := float(score.replace(",", "."))) <= 1:
            raise ValueError(f"the score {score} is not a probability")
        return str(int(probability >= 0.5))

    # Flips are recomputed, like everything else, so the found_flip column is not read.
    old, new = label(cells["original_score"]), label(cells["counterfactual_score"])
    return Explanation(
        status=_status(old, new),
        original=fields(cells["original_text"]),
        counterfactual=fields(cells["counterfactual_text"]),
        original_label=old,
        counterfactual_label=new,
    )


def _from_log(cells: dict[str, str]) -> Explanation:
    """Convert a row of TextAttack's CSV log."""
    skipped = cells["result_type"] == "Skipped"
    # A text that was refused, or that the classifier failed on, has no output.
    outputs = (cells[f"{side}_output"] for side in ("original", "perturbed"))
    old, new = (None if skipped and not output else _class_number(output) for output in outputs)
    # An attack can change the label and still fail, by missing its target or its margin.
    status = "not_flipped" if cells["result_type"] == "Failed" else _status(old, new)
    return Explanation(
        status="skipped" if skipped else status,
        original=_logged_fields(cells["original_text"]),
        counterfactual=None if skipped else _logged_fields(cells["perturbed_text"]),
        original_label=old,
        counterfactual_label=None if skipped else new,
        queries=int(float(cells.get("num_queries") or 0)),
    )


def _class_number(output: str) -> str:
    if not re.fullmatch(r"\d+(\.0*)?", output):
        raise ValueError(f"the output {output!r} is not a class number")
    return str(int(float(output)))


def _logged_fields(text: str) -> dict[str, str]:
    """Undo what TextAttack's logger adds: field names, <SPLIT> for a new line, and [[marks]]."""
    fields = {"text": text}
    for pattern in (_PLAIN_FIELD_NAME, _MARKED_FIELD_NAME):
        before, *parts = pattern.split(text)
        names = [name.lower() for name in parts[::2]]
        if not before and len(set(names)) == len(names) > 1:
            fields = dict(zip(names, parts[1::2], strict=True))
    return {
        name: _CHANGED_WORD.sub(r"\1", part).replace("<SPLIT>", "\n")
        for name, part in fields.items()
    }


def _renamed(results: Results, names: Sequence[str]) -> Results:
    """Return the results with their classes renamed, by position."""
    new: dict[str | None, str] = dict(zip(results.label_names, names, strict=False))

    def rekeyed(probabilities: dict[str, float] | None) -> dict[str, float] | None:
        return probabilities and {new.get(name, name): p for name, p in probabilities.items()}

    renamed = [
        replace(
            result,
            original_label=new.get(result.original_label),
            counterfactual_label=new.get(result.counterfactual_label),
            original_probabilities=rekeyed(result.original_probabilities),
            counterfactual_probabilities=rekeyed(result.counterfactual_probabilities),
        )
        for result in results.explanations
    ]
    return Results(renamed, list(names))
