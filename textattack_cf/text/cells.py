"""A row's other cells, such as a plan or a price, which travel unedited with its texts."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

from pydantic_core import to_jsonable_python

from textattack_cf.text.words import Fields

EXAMPLE_ROWS = 20
"""How many of a run's first rows a classifier is shown, so that it can borrow whole cells."""

Dtype = str | dict[str, Any]
"""The name of a pandas dtype, or a categorical one's `categories` and `ordered`."""


class Cells(NamedTuple):
    """Values by column, with None for a missing one, and each column's type."""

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
        """The inverse of `to_json`."""
        return cls(record.get("cells") or {}, record.get("cell_types") or {})


NO_CELLS = Cells({}, {})


class _FieldsWithCells(dict[str, str]):
    """To all but a classifier that reads other columns, a plain dict of texts."""

    cells = NO_CELLS


def with_cells(fields: Fields, cells: Cells) -> dict[str, str]:
    """Return a copy of the texts that takes `cells` along to the classifier."""
    if not cells.values:
        return dict(fields)
    carrier = _FieldsWithCells(fields)
    carrier.cells = cells
    return carrier


def cells_of(fields: Fields) -> Cells:
    """Return the cells that travel with the texts. `dict(fields)` and `fields | ...` drop them."""
    return getattr(fields, "cells", NO_CELLS)
