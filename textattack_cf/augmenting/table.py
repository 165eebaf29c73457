"""New rows in the shape of the input: its columns, its labels' values, and its other cells."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any

from textattack_cf.augmenting.output import SOURCE_COLUMN, NewRow, spellings
from textattack_cf.errors import UsageError
from textattack_cf.inputs import TableRows
from textattack_cf.inputs.objects import Input
from textattack_cf.text.cells import Cells, cells_of, with_cells


class TrainingTable:
    """`label_values` are the rows' labels as a Python program holds them, if one does."""

    def __init__(self, rows: Input, label_values: Iterable[object] = ()) -> None:
        self.rows, self.label_column = rows, rows.label_column or "label"
        self.classes: Sequence[str] = ()
        """The names that new rows' labels go by. They are known once a model has loaded."""
        first = next((row for row in rows if not row.problem), next(iter(rows))).fields
        self.text_columns = list(first)
        if SOURCE_COLUMN in (*first, self.label_column):
            raise UsageError(f"The output has a column {SOURCE_COLUMN}. Rename the input's.")
        taken = self.label_column, SOURCE_COLUMN
        self._other_columns = [name for name in cells_of(first).values if name not in taken]
        self.columns = [*first, self.label_column, *self._other_columns, SOURCE_COLUMN]
        self._label_dtype = getattr(label_values, "dtype", None)
        self._values = rows.rows.label_values() if isinstance(rows.rows, TableRows) else {}
        self._values |= {
            str(r.label): v for r, v in zip(rows, label_values, strict=False) if r.label
        }

    def cells(self, with_texts: bool) -> Iterator[object]:
        """Yield the column names and the labels, and with `with_texts` every other cell too."""
        yield from self.columns
        for row in self.rows:
            yield row.label
            if with_texts:
                yield from (*row.fields.values(), *cells_of(row.fields).values.values())

    def to_records(self, new: Sequence[NewRow]) -> list[dict[str, Any]]:
        """Return the rows as objects of JSON values."""
        records = []
        for row, label in zip(new, self._labels(new), strict=True):
            label = label.item() if hasattr(label, "item") else label
            cells = self._cells[row.source_row].to_json().get("cells", {})
            source = {SOURCE_COLUMN: row.source_row}
            records.append({**row.fields, self.label_column: label, **cells, **source})
        return records

    def to_frame(self, new: Sequence[NewRow]) -> Any:
        """Return the rows as a DataFrame. Joined to the input, it changes no column's type."""
        import pandas as pd

        from textattack_cf.models.classifiers.frames import to_frame

        # One row of the input gives an empty frame its types.
        first = next(row for row in self.rows if row.label and not row.problem)
        shown = new or [NewRow(first.fields, self.classes[0], first.index)]
        frame = to_frame([with_cells(row.fields, self._cells[row.source_row]) for row in shown])
        frame = frame.astype(dict.fromkeys(self.text_columns, str))
        frame[self.label_column] = pd.Series(self._labels(shown))
        if self._label_dtype is not None and self._values.keys() >= {*self._spelt.values()}:
            frame[self.label_column] = frame[self.label_column].astype(self._label_dtype)
        sources, index = [row.source_row for row in shown], self.rows.index
        frame[SOURCE_COLUMN] = sources if index is None else index[sources].to_flat_index()
        return frame[self.columns].head(len(new))

    def _labels(self, new: Sequence[NewRow]) -> list[Any]:
        typed = (self._spelt[row.label] for row in new)
        return [self._values.get(label, str(label)) for label in typed]

    @cached_property
    def _spelt(self) -> dict[str, str]:
        return spellings((row.label for row in self.rows), self.classes)

    @cached_property
    def _cells(self) -> dict[int, Cells]:
        names = self._other_columns
        return {
            row.index: Cells(
                {n: values.get(n) for n in names}, {n: dtypes.get(n, "object") for n in names}
            )
            for row in self.rows
            for values, dtypes in [cells_of(row.fields)]
        }
