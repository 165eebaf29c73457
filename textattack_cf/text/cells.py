"""Attach a row's other cells, such as a plan or a price, to its texts.

Most code passes a row around as a dict of texts. Some classifiers also read other columns, so that
dict carries the row's other cells as an attribute. They are never edited.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

from pydantic_core import to_jsonable_python

from textattack_cf.text.words import Fields

EXAMPLE_ROWS = 20
"""How many of a run's first rows a classifier gets as examples of what the columns hold."""

Dtype = str | dict[str, Any]
"""The name of a pandas dtype, or a categorical one's `categories` and `ordered`."""


class Cells(NamedTuple):
    """A row's other cells: the values by column, with None if missing, and each column's type."""

    values: Mapping[str, Any]
    dtypes: Mapping[str, Dtype]

    def to_json(self) -> dict[str, Any]:
        """Return the keys `cells` and `cell_types` of a stored record, or none without cells."""
        if not self.values:
            return {}
        stored = {"cells": self.values, "cell_types": self.dtypes}
        return dict(to_jsonable_python(stored, fallback=str, bytes_mode="base64"))

    @classmethod
    def from_json(cls, record: Mapping[str, Any]) -> Cells:
        """Read the cells back from a stored record."""
        return cls(record.get("cells") or {}, record.get("cell_types") or {})


NO_CELLS = Cells({}, {})


class _FieldsWithCells(dict[str, str]):
    """A plain dict of texts, with the row's other cells as an attribute."""

    cells = NO_CELLS


def with_cells(fields: Fields, cells: Cells) -> dict[str, str]:
    """Return a copy of the texts with `cells` attached."""
    if not cells.values:
        return dict(fields)
    carrier = _FieldsWithCells(fields)
    carrier.cells = cells
    return carrier


def cells_of(fields: Fields) -> Cells:
    """Return the cells attached to the texts. `dict(fields)` and `fields | ...` drop them."""
    return getattr(fields, "cells", NO_CELLS)
