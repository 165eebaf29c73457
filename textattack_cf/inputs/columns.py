"""Find the columns that hold the texts and the gold label: by name, by path, or by guessing."""

from __future__ import annotations

import json
import logging
import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Any

import jmespath
from more_itertools import collapse, unique_everseen

from textattack_cf.errors import UsageError, unknown
from textattack_cf.inputs.table import HEAD_ROWS, Table

logger = logging.getLogger(__name__)

# The usual names of columns, spelt as `name_key` gives them.
_TEXT_NAMES = (
    *("text", "texts", "sentence", "review", "comment", "message", "content", "body"),
    *("tweet", "utterance", "document", "question", "query", "feedback"),
)
_PAIR_NAMES = (
    ("question", "sentence"),
    ("premise", "hypothesis"),
    ("sentence1", "sentence2"),
    ("question1", "question2"),
    ("text1", "text2"),
    ("texta", "textb"),
    ("text", "textpair"),
    ("question", "answer"),
    ("question", "context"),
    ("question", "passage"),
    ("query", "passage"),
)
_LABEL_NAMES = ("label", "goldlabel", "truelabel", "labels", "gold")  # in order of preference
USUAL_NAMES = frozenset(collapse([_TEXT_NAMES, _PAIR_NAMES, _LABEL_NAMES]))

_LETTER = re.compile(r"[^\W\d]")
_TWO_WORDS = re.compile(r"[^\W\d]\W*\s\W*[^\W\d]")
# A part of a path: something in brackets or quotes (group 1), or else a bare key.
_PATH_PART = re.compile(r'(\[[^\]]*\]|"[^"]*")|[^.\[\]"]+')


@lru_cache(maxsize=256)
def name_key(name: str) -> str:
    """Return a name without the case, spacing, punctuation and Unicode form that people vary."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", name).casefold()) or name.strip()


def named_column(name: str, columns: Sequence[str]) -> str:
    """Return the column that the user means by `name`. An exact match comes before a loose one."""
    exact = [column for column in columns if column == name]
    matches = exact or [column for column in columns if name_key(column) == name_key(name)]
    if not matches:
        raise unknown("column", name, columns)
    if len(matches) > 1:
        raise UsageError(f"{len(matches)} columns are called {name!r}. Rename all but one.")
    return matches[0]


def guess_label(columns: Sequence[str]) -> str | None:
    """Return the column that has a usual name for labels, if there is one."""
    by_key = {name_key(column): column for column in columns}
    return next((named_column(by_key[key], columns) for key in _LABEL_NAMES if key in by_key), None)


def guess_texts(table: Table, label: str | None) -> list[str]:
    """Return the one text column or the one pair, going by the names and then by the contents.

    Raises:
        UsageError: The choice is not clear. The message lists the columns.
    """
    head = list(table.readable(HEAD_ROWS))
    # A key that only later records have is not their text.
    early = {column for record in head for column in record} or set(table.columns)
    columns = [column for column in table.columns if column in early and column != label]
    by_key = {name_key(column): column for column in columns}
    pairs = [pair for pair in _PAIR_NAMES if set(pair) <= set(by_key)]
    singles = [key for key in by_key if key in _TEXT_NAMES]
    if len(pairs) == 1 and set(singles) <= set(pairs[0]):
        return [named_column(by_key[key], columns) for key in pairs[0]]
    if len(singles) == 1 and not pairs:
        return [named_column(by_key[singles[0]], columns)]
    header_is_data = table.has_header and any(_is_data(name, head) for name in table.columns)
    if not singles and not pairs and not header_is_data:
        prose = _LETTER if len(columns) == 1 else _TWO_WORDS
        candidates = [column for column in columns if _mostly_matches(prose, column, head)]
        if len(candidates) == 1:
            logger.info("Reading the texts from the column %r.", candidates[0])
            return candidates
    listed = ", ".join(repr(column[:40]) for column in table.columns)
    advice = _advice(head[0] if head else {}) if table.has_header else ""
    raise UsageError(
        f"Name the text with `text_column=`, or both of a pair. The columns are: {listed}.{advice}"
    )


def _advice(record: Mapping[str, object]) -> str:
    """Return a hint for an input whose text column was not found, given its first record."""
    for column, cell in reversed(list(record.items())):
        if isinstance(cell, dict) and cell:
            return f" A field inside one has a path, such as {column}.{next(iter(cell))}."
    return (
        " If those are data, add a header line, or read the file as it is with `no_header=True`, "
        "or with `format=txt` if each whole line is one text."
    )


def _is_data(name: str, records: Sequence[Mapping[str, object]]) -> bool:
    """Test whether a column's name is really a sentence, a number or one of its own values."""
    is_a_value = any(record.get(name) == name for record in records)
    return is_a_value or len(name.split()) > 2 or bool(re.search(r"[.!?]$|^\d+$", name))


def _mostly_matches(
    pattern: re.Pattern[str], column: str, records: Sequence[Mapping[str, object]]
) -> bool:
    """Test whether the pattern occurs near the start of more than half of a column's cells."""
    cells = [record.get(column) for record in records]
    matches = [cell for cell in cells if isinstance(cell, str) and pattern.search(cell[:200])]
    return 2 * len(matches) > len(cells)


def with_paths(table: Table, names: Iterable[str]) -> Table:
    """Return the table with a column for each of `names` that is a JMESPath, such as `data.text`.

    Raises:
        UsageError: A path cannot be parsed, or finds nothing in any record.
    """
    known = {column.casefold().strip() for column in table.columns}
    paths = [name for name in names if re.search(r"\..|\[", name) and name.casefold() not in known]
    if not paths:
        return table
    extended = table.with_columns({path: _compile_path(path) for path in paths})
    for path in paths:
        if all(record[path] is None for record in extended.readable()):
            raise UsageError(
                f"No record has a column or a field {path!r}. Write `[]` after the name of a list. "
                f"The columns are: {', '.join(table.columns)}."
            )
    return extended


def _compile_path(path: str) -> Callable[[Any], object]:
    """Return a function that looks the path up in a record: None, one value, or a flat list."""
    # JMESPath needs quotes round any key that is not a plain ASCII name.
    quoted = _PATH_PART.sub(lambda part: part[1] or json.dumps(part[0]), path)
    try:
        query = jmespath.compile(quoted)
    except jmespath.exceptions.JMESPathError as error:
        raise UsageError(f"{path!r} is neither a column nor a path such as data.text.") from error

    def find(record: Any) -> object:
        found = query.search(record)
        if not isinstance(found, list):
            return found
        # Several annotations may give the same answer.
        values = [one for one in unique_everseen(collapse(found, dict)) if one is not None]
        return values[0] if len(values) == 1 else values or None

    return find
