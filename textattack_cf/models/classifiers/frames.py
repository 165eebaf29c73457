"""Building the DataFrame for a model that reads other columns beside the text."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from textattack_cf.errors import UsageError
from textattack_cf.inputs.columns import name_key
from textattack_cf.text.cells import Dtype, cells_of
from textattack_cf.text.words import Fields


def to_frame(rows: Sequence[Fields], columns: Sequence[str] = ()) -> pd.DataFrame:
    """Build a model's input from rows' texts and the cells that travel with them.

    Args:
        rows: Rows with the same columns.
        columns: The columns that the model reads. By default, all that the rows have.

    Returns:
        A DataFrame with the input's types, and NaN for a missing cell.
    """
    dtypes, data = cells_of(rows[0]).dtypes, {}
    for column, source in match_columns(rows[0], columns).items():
        if source in rows[0]:
            data[column] = _column([row[source] for row in rows], "object")
        else:
            data[column] = _column([cells_of(row).values[source] for row in rows], dtypes[source])
    return pd.DataFrame(data, copy=False)


def match_columns(row: Fields, columns: Sequence[str]) -> dict[str, str]:
    """Return, for each of a model's columns, the name of the row's text or cell that fills it.

    Names match whatever their case and spacing. Texts that match none go in by position.
    """
    own = [*row, *cells_of(row).values]
    if not columns:
        return {name: name for name in own}
    by_key = {name_key(name): name for name in reversed(own)}
    found = {name: name if name in own else by_key.get(name_key(name)) for name in columns}
    if not set(found.values()) & set(row):
        free = [name for name in columns if len(columns) == len(row) or not found[name]]
        if len(free) == len(row):
            found.update(zip(free, row, strict=True))
    if None in found.values() or not set(found.values()) & set(row):
        raise UsageError(
            f"The model reads the columns {', '.join(columns)}, and this row has "
            f"{', '.join(own)}. Give rows that have them all with `input=`, and name the text "
            "with `text_column=`."
        )
    return {column: str(source) for column, source in found.items()}


def _column(values: list[Any], dtype: Dtype) -> Any:
    """Build one column, with the type that it had in the input."""
    if isinstance(dtype, dict):
        return pd.Categorical(values, **dtype)
    if dtype == "datetime":
        return pd.to_datetime(values, format="ISO8601")
    if None in values and dtype.startswith(("int", "uint", "bool")) and dtype != "boolean":
        dtype = "object" if dtype == "bool" else "float64"  # NumPy's have no missing value.
    return pd.Series([np.nan if value is None else value for value in values], dtype=dtype)


def columns_read(estimator: Any) -> list[str]:
    """Return the columns that a scikit-learn estimator reads, if it was fitted to a DataFrame.

    Columns that a `ColumnTransformer` drops are left out, however deeply it is nested.
    """
    columns = list(getattr(estimator, "feature_names_in_", ()))
    if not columns:
        return []
    if hasattr(estimator, "steps"):
        return columns_read(estimator.steps[0][1]) or columns
    if hasattr(estimator, "transformers_"):
        kept = (used for _, step, used in estimator.transformers_ if step != "drop")
        names = pd.Series(columns, index=columns)
        read = {name for used in kept for name in np.ravel(_select(names, used))}
    else:
        parts = _fitted_parts(list(vars(estimator).values()))
        read = {name for part in parts for name in columns_read(part)} or set(columns)
    return [name for name in columns if name in read] or columns


def _select(names: pd.Series, used: Any) -> Any:
    """Apply a `ColumnTransformer`'s selector: names, positions, a mask or a slice."""
    ends = [used.start, used.stop] if isinstance(used, slice) else np.ravel(used)
    return names.loc[used] if any(isinstance(end, str) for end in ends) else names.iloc[used]


def _fitted_parts(value: Any) -> Iterator[Any]:
    """Yield the estimators inside a wrapper that were fitted to a DataFrame."""
    if hasattr(value, "feature_names_in_"):
        yield value
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _fitted_parts(item)
    elif hasattr(value, "calibrators"):  # CalibratedClassifierCV's folds are no estimators.
        yield from _fitted_parts(value.estimator)
