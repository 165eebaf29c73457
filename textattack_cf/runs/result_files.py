"""Reading results to score: our JSONL, the paper's CSV and TextAttack's CSV log."""

from __future__ import annotations

import csv
import math
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from os import PathLike
from typing import TYPE_CHECKING, NamedTuple

from textattack_cf.errors import UsageError, first_line
from textattack_cf.metrics.measures import PAIR_SEPARATOR
from textattack_cf.records import Explanation, Status, read_records
from textattack_cf.words import Fields

if TYPE_CHECKING:
    from textattack_cf.models.classifier import Classifier

_PAPER_COLUMNS = {"original_text", "original_score", "counterfactual_text", "counterfactual_score"}
_LOG_COLUMNS = {
    "original_text",
    "perturbed_text",
    "original_output",
    "perturbed_output",
    "result_type",
}
# Innermost, so that the brackets of "[[[dull]]]" that are the text's own stay.
_mark = re.compile(r"\[\[([^\[\]]+)\]\]")
# TextAttack marks a field's name twice (bold, underlined), or not at all.
_field_name = re.compile(r"(?:^|<SPLIT>)\[\[\[\[(.+?)\]\]\]\]: ")
_plain_field_name = re.compile(r"(?:^|<SPLIT>)([^\W\d_a-z][^\WA-Z]*): ")


class Results(NamedTuple):
    explanations: list[Explanation]
    label_names: list[str]
    """The classes in order. The CSV formats only number them."""


def read_results(path: str | PathLike[str], label_names: Sequence[str] | None = None) -> Results:
    """Every row of a result file, whose format is told from its content.

    `label_names` names the numbered classes of the CSV formats.
    """
    with open(path, "rb") as file:
        is_jsonl = file.read(1024).lstrip().startswith(b"{")
    if is_jsonl:
        records = list(read_records(path))
        stored = next((r.original_probabilities for r in records if r.original_probabilities), {})
        return Results(records, list(stored))
    explanations = _read_csv(path)
    return _with_label_names(explanations, label_names, path)


def reclassified(results: Results, classifier: Classifier) -> Results:
    """The results, with labels and flips decided by `classifier` and not by what was stored."""
    names = list(classifier.label_names)
    attempts = [result for result in results.explanations if result.counterfactual]
    rows: list[Fields] = [t for r in attempts for t in (r.original, r.counterfactual or {})]
    verdicts = iter(classifier.probabilities(rows).tolist() if rows else [])

    def decided(result: Explanation) -> Explanation:
        if not result.counterfactual:
            return result
        before, after = (dict(zip(names, next(verdicts), strict=True)) for _ in range(2))
        old, new = max(names, key=before.__getitem__), max(names, key=after.__getitem__)
        return replace(
            result,
            status=_status(old, new),
            original_label=old,
            counterfactual_label=new,
            original_probabilities=before,
            counterfactual_probabilities=after,
        )

    return Results([decided(result) for result in results.explanations], names)


def _read_csv(path: str | PathLike[str]) -> list[Explanation]:
    csv.field_size_limit(2**31 - 1)
    explanations: list[Explanation] = []
    with open(path, encoding="utf-8-sig", newline="") as file:
        reader = csv.DictReader(file, restval="", strict=True)
        try:
            parse = _parser_for(set(reader.fieldnames or ()), path)
            for index, cells in enumerate(reader):
                explanations.append(replace(parse(cells), row=index))
        except UsageError:
            raise
        except UnicodeDecodeError as error:
            raise UsageError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
        except (ValueError, OverflowError, csv.Error) as error:
            raise UsageError(
                f"Cannot read line {reader.reader.line_num} of {path} ({first_line(error)})."
            ) from error
    return explanations


def _parser_for(
    columns: set[str], path: str | PathLike[str]
) -> Callable[[dict[str, str]], Explanation]:
    if columns >= _LOG_COLUMNS:
        return _from_log
    if columns >= _PAPER_COLUMNS:
        return _from_paper
    raise UsageError(
        f"{path} is not a result file. Give textattack-cf's JSONL, TextAttack's CSV log, or a CSV "
        f"with the columns {', '.join(sorted(_PAPER_COLUMNS))}."
    )


def _status(old_label: str, new_label: str) -> Status:
    return "not_flipped" if old_label == new_label else "flipped"


def _from_paper(cells: dict[str, str]) -> Explanation:
    def fields(text: str) -> dict[str, str]:
        return dict(zip(("text", "text_pair"), text.split(PAIR_SEPARATOR, 1), strict=False))

    def label(score: str) -> str:
        if math.isnan(probability := float(score)) or not 0 <= probability <= 1:
            raise ValueError(f"the score {score} is not a probability")
        return str(int(probability >= 0.5))

    # Its found_flip column is not read: it disagrees with its own scores.
    old, new = label(cells["original_score"]), label(cells["counterfactual_score"])
    return Explanation(
        status=_status(old, new),
        original=fields(cells["original_text"]),
        counterfactual=fields(cells["counterfactual_text"]),
        original_label=old,
        counterfactual_label=new,
    )


def _from_log(cells: dict[str, str]) -> Explanation:
    old, new = (_class_number(cells[f"{side}_output"]) for side in ("original", "perturbed"))
    skipped = cells["result_type"] == "Skipped"
    return Explanation(
        status="skipped" if skipped else _status(old, new),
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
    named = [("text", text)]
    for pattern in (_field_name, _plain_field_name):
        before, *parts = pattern.split(text)
        if not before and len(parts) >= 4:
            named = list(zip(map(str.lower, parts[::2]), parts[1::2], strict=True))
            if len(dict(named)) == len(named):
                break
            named = [("text", text)]
    return {name: _mark.sub(r"\1", value).replace("<SPLIT>", "\n") for name, value in named}


def _with_label_names(
    explanations: list[Explanation], given: Sequence[str] | None, path: str | PathLike[str]
) -> Results:
    numbers = [
        int(label)
        for result in explanations
        for label in (result.original_label, result.counterfactual_label)
        if label
    ]
    classes = max([1, *numbers]) + 1
    names = list(given or map(str, range(classes)))
    if len(names) < classes:
        raise UsageError(f"{path} has {classes} classes. Name them all in --label-names.")

    def name(label: str | None) -> str | None:
        return names[int(label)] if label else None

    return Results(
        [
            replace(
                result,
                original_label=name(result.original_label),
                counterfactual_label=name(result.counterfactual_label),
            )
            for result in explanations
        ],
        names,
    )
