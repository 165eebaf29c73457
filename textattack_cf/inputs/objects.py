"""Rows from what a Python program holds: lists, pandas objects and data sets."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from textattack_cf.errors import UsageError, first_line
from textattack_cf.inputs import open_input, table_rows
from textattack_cf.inputs.cell_types import frame_dtypes
from textattack_cf.inputs.columns import USUAL_NAMES, name_key, obvious_label
from textattack_cf.inputs.formats import loaded_dataset_table
from textattack_cf.inputs.rows import Row, Rows
from textattack_cf.inputs.table import Table
from textattack_cf.text.cells import cells_of, with_cells


@dataclass(frozen=True)
class Input:
    """Rows, and where they came from."""

    rows: Rows
    name: str | None = None
    """The file's, as the user gave it."""
    index: Any = None
    """A pandas object's index. A row's own `index` is its position in that."""
    label_column: str | None = None
    reading_flags: Sequence[str] = ()
    """What a command needs to read the file again, besides its columns."""

    def __iter__(self) -> Iterator[Row]:
        return iter(self.rows)

    def __len__(self) -> int:
        return len(self.rows)


def as_fields(text: Any) -> dict[str, str]:
    """Return the fields of a text, a pair, or one row of a table as a Series or a mapping."""
    if isinstance(text, str):
        return {"text": text}
    if isinstance(text, Sequence) and len(text) <= 2:
        text = dict(zip(("text", "text_pair"), text, strict=False))
    is_row = isinstance(text, Mapping) and len(text) in (1, 2)
    if is_row and isinstance(text, Mapping) and all(isinstance(v, str) for v in text.values()):
        return with_cells(text, cells_of(text))
    if hasattr(text, "items") and not hasattr(text, "columns"):
        with suppress(UsageError):
            (row,) = table_rows(_records_table([dict(text.items())]))
            if not row.problem:
                return row.fields
    raise UsageError(
        "Give one text, one pair of texts, or one row with a column such as `text`. For many "
        "rows, use explain_all()."
    )


def as_rows(
    data: Any,
    text_column: str | Sequence[str] | None = None,
    label_column: str | None = None,
    labels: Iterable[object] | None = None,
) -> Input:
    """Any `data` in docs/python.md. Columns are found as in a file; `labels` go by position."""
    if isinstance(data, Input):
        return data
    import pandas as pd

    columns = [str(name) for name in _listed(text_column)]
    label = None if label_column is None else str(label_column)
    name = os.fspath(data) if isinstance(data, str | os.PathLike) else None
    rows = _object_rows(data, columns, label) if name is None else open_input(name, columns, label)
    index = data.index if isinstance(data, pd.Series | pd.DataFrame) else None
    found = Input(rows, name, index, getattr(rows, "label_column", None))
    if not len(found):
        raise UsageError("There are no texts in the data.")
    if labels is None:
        return found
    if label or isinstance(labels, str):
        raise UsageError("Give a list as `labels=`, or else a column's name as `label_column=`.")
    golds = [None if gold is None else str(gold) for gold in map(_plain, labels)]
    if len(golds) != len(found):
        raise UsageError(f"There are {len(found)} texts and {len(golds)} labels.")
    return replace(found, rows=[replace(r, label=g) for r, g in zip(found, golds, strict=True)])


def column_values(data: Any, column: str | None) -> Iterable[object]:
    """A column's own values, where `data` is a table in memory. Rows hold them as text."""
    if isinstance(data, str | os.PathLike | Input | Iterator) or column is None:
        return ()
    if isinstance(data, list):
        return [record.get(column) for record in data]
    return next(data[name] for name in getattr(data, "column_names", data) if str(name) == column)


def _object_rows(data: Any, columns: list[str], label: str | None) -> Rows:
    import datasets
    import pandas as pd

    if isinstance(data, datasets.Dataset | datasets.DatasetDict):
        return table_rows(loaded_dataset_table(data), columns, label)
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
    items = list(map(_plain, data))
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
    """Whether each record is one text or a pair, and no text beside its label or its id."""
    keys = [str(key) for key in records[0]]
    cells = [cell for record in records for cell in record.items()]
    if len(keys) > 2 or obvious_label(keys) or not all(isinstance(v, str) for _, v in cells):
        return False
    prose = {name_key(str(key)) for key, value in cells if " " in value}
    return len(prose) != 1 or not prose <= USUAL_NAMES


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
            yield dict(zip(names, map(_plain, cells), strict=True))

    return Table(names, records, dtypes=frame_dtypes(frame))


def _plain(cell: Any) -> Any:
    """Python's own value for a NumPy one, and None for each way to say that it is missing."""
    import numpy as np
    import pandas as pd

    cell = cell.tolist() if isinstance(cell, np.ndarray | np.generic) else cell
    return None if pd.api.types.is_scalar(cell) and pd.isna(cell) else cell


def _listed(names: object) -> Iterable[object]:
    return names if isinstance(names, list | tuple) else [] if names is None else [names]
