"""Which columns hold the texts and the gold label."""

from __future__ import annotations

import logging
import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import islice

from textattack_cf.errors import UsageError, unknown
from textattack_cf.inputs.table import HEAD_ROWS, Broken, Table

logger = logging.getLogger(__name__)

_TEXTS = (
    *("text", "texts", "sentence", "review", "comment", "message", "content", "body"),
    *("tweet", "utterance", "document", "question", "query", "feedback"),
)
_PAIRS = (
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
# In order of preference.
_LABELS = ("label", "goldlabel", "truelabel", "labels", "gold")
USUAL_NAMES = frozenset({*_TEXTS, *_LABELS, *(name for pair in _PAIRS for name in pair)})

_LETTER = re.compile(r"[^\W\d]")
_TWO_WORDS = re.compile(r"[^\W\d]\W*\s\W*[^\W\d]")


def name_key(name: str) -> str:
    """A column's name, without the case, spacing and punctuation that people vary."""
    return re.sub(r"[\W_]+", "", name.casefold()) or name.strip()


def named_column(name: str, columns: Sequence[str]) -> str:
    """The column that the user means by `name`."""
    matches = [column for column in columns if column == name] or [
        column for column in columns if name_key(column) == name_key(name)
    ]
    if not matches:
        raise unknown("column", name, columns)
    if len(matches) > 1:
        raise UsageError(f"{len(matches)} columns are called {name!r}. Rename all but one.")
    return matches[0]


def obvious_label(columns: Sequence[str]) -> str | None:
    by_key = {name_key(column): column for column in columns}
    return next((named_column(by_key[key], columns) for key in _LABELS if key in by_key), None)


def obvious_texts(table: Table, label: str | None) -> list[str]:
    """The one text column or the one pair, going by the names and then by the contents."""
    columns = [column for column in table.columns if column != label]
    by_key = {name_key(column): column for column in columns}
    pairs = [pair for pair in _PAIRS if set(pair) <= set(by_key)]
    usual = [key for key in by_key if key in _TEXTS]
    if len(pairs) == 1 and set(usual) <= set(pairs[0]):
        return [named_column(by_key[key], columns) for key in pairs[0]]
    if len(usual) == 1 and not pairs:
        return [named_column(by_key[usual[0]], columns)]
    head = [item for item in islice(table.records(), HEAD_ROWS) if not isinstance(item, Broken)]
    looks_headless = table.has_header and not all(_could_be_a_name(c, head) for c in table.columns)
    if not usual and not pairs and not looks_headless:
        candidates = _columns_with(_LETTER if len(columns) == 1 else _TWO_WORDS, head, columns)
        if len(candidates) == 1:
            logger.info("Reading the texts from the column %r.", candidates[0])
            return candidates
    listed = ", ".join(repr(column[:40]) for column in table.columns)
    advice = (
        " If those are data, add a header line, or read the file as it is with `no_header=True`, "
        "or with `format=txt` if each whole line is one text."
    )
    for column, cell in head[0].items() if head else ():
        if isinstance(cell, dict) and cell:
            advice = f" A field inside one has a path, such as {column}.{next(iter(cell))}."
    raise UsageError(
        f"Name the text with `text_column=`, or both of a pair. The columns are: {listed}."
        + advice * table.has_header
    )


def _could_be_a_name(cell: str, head: Sequence[Mapping[str, object]]) -> bool:
    """False for a sentence, a number or one of the column's values: that file has no header."""
    is_a_value = any(row.get(cell) == cell for row in head)
    return len(cell.split()) <= 2 and not re.search(r"[.!?]$|^\d+$", cell) and not is_a_value


def _columns_with(
    pattern: re.Pattern[str], head: Sequence[Mapping[str, object]], columns: Iterable[str]
) -> list[str]:
    """The columns in which most of the first cells hold the pattern."""

    def holds(cell: object) -> bool:
        return isinstance(cell, str) and pattern.search(cell[:200]) is not None

    return [name for name in columns if 2 * sum(holds(row.get(name)) for row in head) > len(head)]
