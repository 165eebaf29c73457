"""`Explanation`, the result for one row, and the JSONL format that stores it."""

from __future__ import annotations

import html
import json
from collections.abc import Callable, Iterator, Mapping
from dataclasses import asdict, dataclass, field
from os import PathLike
from typing import Any, Literal

from textattack_cf.errors import UsageError, first_line
from textattack_cf.text.cells import Cells, cells_of, with_cells
from textattack_cf.text.edits import Edit, segments
from textattack_cf.text.effects import WordEffects, printable

FORMAT_VERSION = 1
"""Written into every record. A record with a higher version is refused."""

Status = Literal["flipped", "not_flipped", "skipped", "error"]
Meaning = Literal["changed", "kept", "unclear"]


@dataclass(frozen=True)
class Alternative:
    """A further counterfactual for the same row. Its fields are those of `Explanation`."""

    counterfactual: dict[str, str]
    counterfactual_label: str
    counterfactual_probabilities: dict[str, float]
    edits: list[Edit]
    meaning: Meaning | None = None
    change: str | None = None


@dataclass(frozen=True, kw_only=True)
class Explanation:
    """What a recipe found for one row. Printing it shows the edits, as does a notebook.

    Attributes:
        row: The position of the row in the input, from 0.
        status: "flipped" if a counterfactual was found, "not_flipped" if the search found none,
            "skipped" if the row was not searched, or "error".
        reason: Why the row was not flipped.
        original: The row's texts, by column name.
        counterfactual: The edited texts. If the row was not flipped, the best attempt or None.
        original_label: The classifier's label for the original.
        counterfactual_label: Its label for the counterfactual.
        gold_label: The input's label, by the classifier's name for it where it has one.
        original_probabilities: The probability of each label for the original.
        counterfactual_probabilities: The same for the counterfactual.
        edits: The `Edit`s that turn `original` into `counterfactual`.
        meaning: Whether a second model, the reader, found the meaning "changed", "kept" or
            "unclear". None if no reader ran.
        change: The kinds of change in a paraphrase, such as "synonym".
        alternatives: Further counterfactuals, each with its own texts, label and edits.
        notes: Remarks, such as that the classifier saw only part of the text.
        word_effects: The effect of each word on the label, if that was asked for.
        queries: How many texts the search had the classifier score.
        seconds: The wall time of the search, without loading models.
        settings: The recipe, its options and the model's fingerprint.

    Example:
        >>> result = explain("A dull film.", model)
        >>> if result.flipped:
        ...     print(result.counterfactual["text"], result.counterfactual_label)
    """

    row: int = 0
    status: Status
    reason: str | None = None
    original: dict[str, str]
    counterfactual: dict[str, str] | None = None
    original_label: str | None = None
    counterfactual_label: str | None = None
    gold_label: str | None = None
    original_probabilities: dict[str, float] | None = None
    counterfactual_probabilities: dict[str, float] | None = None
    edits: list[Edit] = field(default_factory=list)
    meaning: Meaning | None = None
    change: str | None = None
    alternatives: list[Alternative] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    word_effects: WordEffects | None = None
    queries: int = 0
    seconds: float = 0.0
    settings: dict[str, Any] = field(default_factory=dict, repr=False)

    @property
    def flipped(self) -> bool:
        """Whether a counterfactual was found."""
        return self.status == "flipped"

    @property
    def cells(self) -> Mapping[str, Any]:
        """The row's other cells that the model was given, by column."""
        return cells_of(self.original).values

    def to_dict(self) -> dict[str, Any]:
        """Return the JSON object that stands for this row in a result file."""
        record = {"format_version": FORMAT_VERSION, **asdict(self)}
        record |= cells_of(self.original).to_json()
        for holder in (record, *record["alternatives"]):
            holder["edits"] = [edit._asdict() for edit in holder["edits"]]
        if self.word_effects is None:
            del record["word_effects"]
        return record

    @classmethod
    def from_dict(cls, record: dict[str, Any]) -> Explanation:
        """Rebuild an explanation from `to_dict`'s result. Keys that the user added are ignored."""
        if record["format_version"] > FORMAT_VERSION:
            raise UsageError(
                f"These results have format version {record['format_version']}. "
                "Upgrade textattack-cf to read them."
            )
        values = _known_values(cls, record)
        values["original"] = with_cells(record["original"], Cells.from_json(record))
        values["alternatives"] = [
            Alternative(**_known_values(Alternative, item))
            for item in record.get("alternatives") or []
        ]
        if effects := record.get("word_effects"):
            values["word_effects"] = WordEffects.from_dict(effects)
        return cls(**values)

    def __str__(self) -> str:
        diff = "\n".join(self._lines(printable, "[-{}-]", "{{+{}+}}"))
        return diff if self.word_effects is None else f"{diff}\n\n{self.word_effects}"

    def _repr_html_(self) -> str:
        lines = self._lines(
            html.escape,
            '<del style="background:#ffd7d5;color:#000">{}</del>',
            '<ins style="background:#ccf2d4;color:#000">{}</ins>',
        )
        effects = "" if self.word_effects is None else self.word_effects._repr_html_()
        return '<div style="white-space:pre-wrap">' + "\n".join(lines) + "</div>" + effects

    def _lines(self, escape: Callable[[str], str], removed: str, added: str) -> Iterator[str]:
        """Yield the lines to show: each prediction, then the texts with their edits marked.

        Args:
            escape: Makes text safe for the terminal or for HTML.
            removed: The format string for removed text.
            added: The format string for added text.
        """

        def marked(name: str, edits: list[Edit]) -> str:
            runs = segments(self.original[name], (edit for edit in edits if edit.field == name))
            return "".join(
                escape(kept)
                + (removed.format(escape(old)) if old else "")
                + (added.format(escape(new)) if new else "")
                for kept, old, new in runs
            )

        before = _prediction(self.original_label, self.original_probabilities)
        results: list[Explanation | Alternative] = [self, *self.alternatives]
        for result in results:
            if self.flipped:
                after = _prediction(
                    result.counterfactual_label, result.counterfactual_probabilities
                )
                if result.meaning:
                    after += f", meaning {result.meaning}"
                if result.change:
                    after += f" ({result.change})"
            else:
                after = f"{self.status.replace('_', ' ')}: {self.reason}"
            yield escape(f"{before} -> {after}" if before else after)
            for name in self.original:
                title = escape(f"{name}: ") if len(self.original) > 1 else ""
                yield f"  {title}{marked(name, result.edits if self.flipped else [])}"
        yield from (escape(f"  Note: {note}") for note in self.notes)


def _known_values(kind: type[Explanation | Alternative], record: dict[str, Any]) -> dict[str, Any]:
    """Return those of a record's values that are fields of `kind`, with its edits rebuilt."""
    values = {key: record[key] for key in kind.__dataclass_fields__ if key in record}
    return values | {"edits": [Edit(**edit) for edit in record.get("edits") or []]}


def _prediction(label: str | None, probabilities: dict[str, float] | None) -> str:
    return f"{label} ({probabilities[label]:.1%})" if label and probabilities else ""


def read_records(path: str | PathLike[str]) -> Iterator[Explanation]:
    """Read the explanations in a JSONL result file, one at a time.

    Args:
        path: A file that `textattack-cf explain` or `explain_all` wrote.

    Yields:
        An `Explanation` for each row, in the order of the file.

    Raises:
        UsageError: A line is not a result record, or a newer release wrote it.

    Example:
        >>> flips = [result for result in read_records("results.jsonl") if result.flipped]
    """
    with open(path, "rb") as lines:
        for number, line in enumerate(lines, start=1):
            try:
                if line.strip():
                    yield Explanation.from_dict(json.loads(line))
            except UsageError:
                raise
            except (ValueError, KeyError, TypeError) as error:
                raise UsageError(
                    f"Line {number} of {path} is not a textattack-cf result record "
                    f"({first_line(error)})."
                ) from error
