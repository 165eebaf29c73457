"""Fields inside a record's objects and lists, named by a path such as `data.text`."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import Any

import jmespath
from more_itertools import collapse

from textattack_cf.errors import UsageError
from textattack_cf.inputs.table import Broken, Table

# A key outside any brackets. JMESPath wants quotes round one that is not a plain ASCII name.
_KEY = re.compile(r'(\[[^\]]*\]|"[^"]*")|[^.\[\]"]+')


def with_columns(table: Table, columns: Mapping[str, Callable[[Any], object]]) -> Table:
    """Return the table with further columns, each computed from a record."""
    return replace(
        table,
        columns=list(dict.fromkeys([*table.columns, *columns])),
        records=lambda: (
            record
            if isinstance(record, Broken)
            else {**record, **{name: value(record) for name, value in columns.items()}}
            for record in table.records()
        ),
    )


def with_paths(table: Table, names: Iterable[str]) -> Table:
    """Return the table with a column for each of `names` that is a JMESPath into its records.

    Raises:
        UsageError: A path cannot be parsed, or finds nothing in any record.
    """
    known = {column.casefold().strip() for column in table.columns}
    paths = [name for name in names if re.search(r"\..|\[", name) and name.casefold() not in known]
    if not paths:
        return table
    extended = with_columns(table, {path: _finder(path) for path in paths})
    for path in paths:
        records = (record for record in extended.records() if not isinstance(record, Broken))
        if all(record[path] is None for record in records):
            raise UsageError(
                f"No record has a column or a field {path!r}. Write `[]` after the name of a list. "
                f"The columns are: {', '.join(table.columns)}."
            )
    return extended


def _finder(path: str) -> Callable[[Any], object]:
    """What a path finds: None, one value, or a flat list of several."""
    try:
        query = jmespath.compile(_KEY.sub(lambda key: key[1] or json.dumps(key[0]), path))
    except jmespath.exceptions.JMESPathError as error:
        raise UsageError(f"{path!r} is neither a column nor a path such as data.text.") from error

    def find(record: Any) -> object:
        found = query.search(record)
        if not isinstance(found, list):
            return found
        values = [value for value in collapse(found, dict) if value is not None]
        # Several annotations may give one answer.
        values = [value for at, value in enumerate(values) if value not in values[:at]]
        return values[0] if len(values) == 1 else values or None

    return find
