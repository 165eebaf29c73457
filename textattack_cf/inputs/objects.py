"""Read input rows from Python objects: lists, dicts, pandas objects and data sets."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from more_itertools import always_iterable

from textattack_cf.errors import UsageError, first_line
from textattack_cf.inputs import open_input
from textattack_cf.inputs.columns import USUAL_NAMES, guess_label, name_key
from textattack_cf.inputs.formats import loaded_dataset_table
from textattack_cf.inputs.rows import Row, Rows, table_rows
from textattack_cf.inputs.table import Table, frame_dtypes
from textattack_cf.text.cells import cells_of, with_cells


@dataclass(frozen=True)
class Input:
    """Rows, and where they came from.

    Attributes:
        rows: The rows.
        name: The file's name as the user gave it, or None for data in memory.
        index: The index of a pandas object. A row's own `index` is its position in this one.
        label_column: The column that the gold labels came from.
        reading_flags: The flags that a command needs to read the file again, besides its columns.
    """

    rows: Rows
    name: str | None = None
    index: Any = None
    label_column: str | None = None
    reading_flags: Sequence[str] = ()

    def __iter__(self) -> Iterator[Row]:
        return iter(self.rows)

    def __len__(self) -> int:
        return len(self.rows)


def as_fields(text: Any) -> dict[str, str]:
    """Return the texts of `as_row`, with any other cells attached."""
    return as_row(text).fields


def as_row(text: Any) -> Row:
    """Return the row for a text, a pair, or one row of a table as a Series or a mapping."""
    if isinstance(text, str):
        text = [text]
    if isinstance(text, Sequence) and len(text) <= 2:
        text = dict(zip(("text", "text_pair"), text, strict=False))
    if isinstance(text, Mapping) and _may_be_texts(text):
        return Row(0, with_cells(text, cells_of(text)))
    if hasattr(text, "items") and not hasattr(text, "columns"):  # a row, but not a DataFrame
        with suppress(UsageError):
            (row,) = table_rows(_records_table([dict(text.items())]))
            if not row.problem:
                return row
    raise UsageError(
        "Give one text, one pair of texts, or one row with a column such as `text`. For many "
        "rows, use explain_all()."
    )


def as_rows(
    data: Any,
    text_column: str | Sequence[str] | None = None,
    label_column: str | None = None,
    labels: Iterable[object] | None = None,
    split: str | None = None,
) -> Input:
    """Return the rows of the `data` that a function of the Python API was given.

    Args:
        data: A path; a list, array or Series of texts or pairs; or a table, which is a DataFrame, a
            list of dicts, a dict of lists or a `datasets.Dataset`.
        text_column: A table's text column, or the two of a pair. By default it is found as in a
            file.
        label_column: A table's column of gold labels.
        labels: The gold labels in the order of the rows, in place of `label_column`.
        split: The split to read, if `data` is a data set that has several.
    """
    if isinstance(data, Input):
        return data
    import pandas as pd

    columns = [str(name) for name in always_iterable(text_column)]
    label = None if label_column is None else str(label_column)
    name = os.fspath(data) if isinstance(data, str | os.PathLike) else None
    if name is None:
        rows = _object_rows(data, columns, label, split)
    else:
        rows = open_input(name, columns, label, split=split)
    index = data.index if isinstance(data, pd.Series | pd.DataFrame) else None
    found = Input(rows, name, index, getattr(rows, "label_column", None))
    if not len(found):
        raise UsageError("There are no texts in the data.")
    if labels is None:
        return found
    if label or isinstance(labels, str):
        raise UsageError("Give a list as `labels=`, or else a column's name as `label_column=`.")
    golds = [None if gold is None else str(gold) for gold in map(_python_value, labels)]
    if len(golds) != len(found):
        raise UsageError(f"There are {len(found)} texts and {len(golds)} labels.")
    return replace(found, rows=[replace(r, label=g) for r, g in zip(found, golds, strict=True)])


def column_values(data: Any, column: str | None) -> Iterable[object]:
    """Return a column's values with their own types, if `data` is a table in memory.

    A `Row` holds its label only as a string.
    """
    if isinstance(data, str | os.PathLike | Input | Iterator) or column is None:
        return ()
    if isinstance(data, list):
        return [record.get(column) for record in data]
    return next(data[name] for name in getattr(data, "column_names", data) if str(name) == column)


def _object_rows(data: Any, columns: list[str], label: str | None, split: str | None) -> Rows:
    """Return the rows of any `data` that is not a path."""
    import datasets
    import pandas as pd

    if isinstance(data, datasets.Dataset | datasets.DatasetDict):
        return table_rows(loaded_dataset_table(data, split), columns, label)
    if isinstance(data, pd.DataFrame | Mapping):
        return table_rows(_frame_table(data), columns, label)
    if not isinstance(data, Iterable) or hasattr(data, "columns"):
        raise UsageError(
            f"Cannot read a {type(data).__name__}. Give a path, a list, a pandas Series or "
            "DataFrame, or a datasets.Dataset."
        )
    if isinstance(data, Iterator):
        data = list(data)
    if isinstance(next(iter(data), None), Row) and not columns and not label:
        return data
    items = list(map(_python_value, data))
    is_records = bool(items) and all(isinstance(item, Mapping) for item in items)
    if is_records and (columns or label or not _holds_only_texts(items)):
        return table_rows(_records_table(items), columns, label)
    if columns or label:
        raise UsageError("`text_column=` and `label_column=` go with a table, not with texts.")
    try:
        texts = [as_fields("" if item is None else item) for item in items]
    except UsageError:
        raise UsageError("Each row must be a text, a pair of texts or a dict.") from None
    if any(fields.keys() != texts[0].keys() for fields in texts):
        raise UsageError("The rows differ in their fields. Give only texts, or only pairs.")
    return [Row(index, fields) for index, fields in enumerate(texts)]


def _holds_only_texts(records: list[Mapping[Any, Any]]) -> bool:
    """Test whether each dict is just a text or a pair, and not a table's row.

    A text beside its label or its id makes a table's row.
    """
    if not all(map(_may_be_texts, records)):
        return False
    cells = (cell for record in records for cell in record.items())
    prose_keys = {name_key(str(key)) for key, value in cells if " " in value}
    has_one_text_column = len(prose_keys) == 1 and prose_keys <= USUAL_NAMES
    return not has_one_text_column


def _may_be_texts(record: Mapping[Any, Any]) -> bool:
    """Test whether a dict holds one string or two, and no label."""
    are_strings = all(isinstance(value, str) for value in record.values())
    return len(record) in (1, 2) and are_strings and not guess_label(list(map(str, record)))


def _records_table(records: list[Any]) -> Table:
    import pandas as pd

    return _frame_table(pd.DataFrame(records, dtype=object))


def _frame_table(data: Any) -> Table:
    import pandas as pd

    try:
        frame = pd.DataFrame(data)
    except ValueError as error:
        raise UsageError(
            f"A dict must hold a list for each column ({first_line(error)})."
        ) from None
    names = [str(name) for name in frame.columns]

    def records() -> Iterator[dict[str, object]]:
        for cells in frame.itertuples(index=False, name=None):
            yield dict(zip(names, map(_python_value, cells), strict=True))

    return Table(names, records, dtypes=frame_dtypes(frame))


def _python_value(cell: Any) -> Any:
    """Return a NumPy value as a Python one, and any kind of missing value as None."""
    import numpy as np
    import pandas as pd

    cell = cell.tolist() if isinstance(cell, np.ndarray | np.generic) else cell
    return None if pd.api.types.is_scalar(cell) and pd.isna(cell) else cell
