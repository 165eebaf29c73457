"""A TF-IDF index of labelled rows, and the training rows that are shown behind a finding."""

from __future__ import annotations

import logging
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property, reduce
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from textattack_cf.auditing.evidence.asking import truncated
from textattack_cf.auditing.evidence.terms import tokenize, tokens
from textattack_cf.auditing.findings import MAX_EXAMPLES, Example
from textattack_cf.errors import UsageError, names_of
from textattack_cf.inputs.columns import name_key
from textattack_cf.inputs.objects import Input, as_rows
from textattack_cf.inputs.rows import Row, Rows
from textattack_cf.text.cells import EXAMPLE_ROWS, Cells, cells_of, with_cells
from textattack_cf.text.labels import check_numbering, gold_label
from textattack_cf.text.words import Fields

logger = logging.getLogger(__name__)

_SHOWN_ROWS, _SHOWN_CHARACTERS = 6, 400
"""How many training rows a finding shows, and how much of each."""
_RARE_ROWS, _RARE_SHARE = 10, 0.005
"""A word is rare if it is in fewer training rows than both of these."""
_NO_LABEL = "(no label)"


class Neighbour(NamedTuple):
    """A row whose text is similar to a given one."""

    row: int
    fields: dict[str, str]
    label: str
    similarity: float
    """The cosine of the two texts' TF-IDF vectors."""


class Corpus:
    """Labelled rows, indexed by their words. It needs no model, and works in any language.

    `by_row` and `vectors` are the same TF-IDF matrix of rows by words, stored for quick access by
    row and by column. `columns` gives each word's column. A row's "position" is its index in
    `rows`.
    """

    def __init__(self, rows: Iterable[Row]) -> None:
        from sklearn.feature_extraction.text import TfidfVectorizer

        self.rows = list(rows)
        if not any(tokens(row.fields) for row in self.rows):
            raise UsageError("No row holds a word.")
        self.labels = np.array([row.label for row in self.rows], dtype=object)
        self._vectorizer = TfidfVectorizer(analyzer=tokens, sublinear_tf=True, dtype=np.float32)
        self.by_row = self._vectorizer.fit_transform(row.fields for row in self.rows)
        self.vectors = self.by_row.tocsc()
        self.words: list[str] = self._vectorizer.get_feature_names_out().tolist()
        self.columns: dict[str, int] = self._vectorizer.vocabulary_

    def rows_with(self, term: str) -> np.ndarray:
        """Return the positions of the rows that contain a word or a phrase."""
        words = tokenize(term)
        if not words or not self.columns.keys() >= set(words):
            return np.empty(0, dtype=int)
        found = reduce(np.intersect1d, (self.vectors[:, self.columns[w]].indices for w in words))
        if len(words) == 1:
            return np.asarray(found)
        texts = (f" {' '.join(tokens(self.rows[i].fields))} " for i in found)
        return np.asarray(found[[f" {' '.join(words)} " in text for text in texts]])

    def similarities(self, fields: Fields) -> np.ndarray:
        """Return the cosine similarity of a text to every row."""
        vector = self._vectorizer.transform([fields])
        return np.asarray(self.vectors[:, vector.indices] @ vector.data)

    def nearest(self, fields: Fields, label: str, count: int = 3) -> Sequence[Neighbour]:
        """Return the rows of a label that are most similar to a text, and share a word with it."""
        similarities = self.similarities(fields)
        near = np.flatnonzero((similarities > 0) & (self.labels == label))
        return [
            Neighbour(
                self.rows[i].index, self.rows[i].fields, label, round(float(similarities[i]), 3)
            )
            for i in near[np.argsort(-similarities[near], kind="stable")[:count]]
        ]


class TrainingRows(Corpus):
    """The classifier's training rows. Unlabelled ones are kept, as any row may have leaked."""

    def __init__(self, rows: Rows, label_names: Sequence[str]) -> None:
        check_numbering((row.label for row in rows), label_names)
        kept = [
            replace(
                row,
                fields=truncated(row.fields),
                label=gold_label(row.label, label_names) or _NO_LABEL,
            )
            for row in rows
            if any(map(str.strip, row.fields.values()))
        ]
        if not any(row.label in label_names and tokens(row.fields) for row in kept):
            raise UsageError(
                f"No row of `train=` has a text and one of the labels {names_of(label_names[:8])}."
            )
        self.unreadable = sum(bool(row.problem) for row in rows)
        if self.unreadable:
            logger.warning("Leaving out %d training row(s) that cannot be read.", self.unreadable)
        super().__init__(kept)
        self.name = getattr(rows, "name", None) or "the training rows"
        self._label_names = label_names

    @cached_property
    def labelled(self) -> list[Row]:
        """The rows that have a label."""
        return [row for row in self.rows if row.label != _NO_LABEL]

    def is_rare(self, word: str) -> bool:
        """Test whether a model that learnt its words from these rows has hardly seen this one."""
        return len(self.rows_with(word)) < min(_RARE_ROWS, _RARE_SHARE * len(self.rows))

    def evidence(self, what: str, positions: Iterable[int]) -> dict[str, Any]:
        """Return a finding's `training` entry for some rows. `what` reads after "Training rows"."""
        rows = [self.rows[i] for i in dict.fromkeys(positions)]
        counts = Counter(dict.fromkeys(self._label_names, 0))
        counts.update(str(row.label) for row in rows)
        return {
            "counted": what,
            "counts": dict(counts.most_common()),
            "rows": [row.index for row in rows[:MAX_EXAMPLES]],
            "examples": [
                {"row": row.index, "label": row.label, "text": shortened(row.fields)}
                for row in rows[:_SHOWN_ROWS]
            ],
        }

    def with_terms(self, terms: Sequence[str]) -> dict[str, Any]:
        """Return the `evidence` of the rows that contain any of the terms."""
        what = f"that hold “{terms[0]}”" if len(terms) == 1 else "that hold these words"
        return self.evidence(what, np.concatenate([self.rows_with(term) for term in terms]))

    def nearest_to_cases(self, cases: Sequence[Example]) -> dict[str, Any]:
        """Return the `evidence` of the row that is most similar to each case."""
        nearest = (int(self.similarities(case.original).argmax()) for case in cases[:MAX_EXAMPLES])
        return self.evidence("nearest to these cases", nearest)


def training_input(
    data: Any,
    text_names: Sequence[str],
    text_column: str | Sequence[str] | None,
    label_column: str | None,
    keyword: str = "train",
) -> Input | None:
    """Open a second input, such as `train`, and match its text columns to the audited ones.

    `text_names` are the audited text columns, and `keyword` names this input in an error. The
    result is None if `data` is.
    """
    if data is None:
        return None
    rows = as_rows(data, text_column, label_column, split="train" if keyword == "train" else None)
    head = list(islice((row for row in rows if not row.problem), EXAMPLE_ROWS))
    own = list(head[0].fields) if head else list(text_names)
    if list(map(name_key, own)) == list(map(name_key, text_names)):
        return rows
    columns = {name_key(name): name for name in [*cells_of(head[0].fields).values, *own]}
    if all(name_key(name) in columns for name in text_names):
        names = [columns[name_key(name)] for name in text_names]
        return replace(rows, rows=[_with_texts(row, names) for row in rows])
    # The names differ. That is safe only if no other column could be the text.
    cells = (cell for row in head for cell in cells_of(row.fields).values.items())
    prose = Counter(name for name, cell in cells if isinstance(cell, str) and " " in cell.strip())
    if len(own) != len(text_names) or any(2 * count > len(head) for count in prose.values()):
        raise UsageError(
            f"The audited texts are {names_of(text_names)}, and `{keyword}=` has the columns "
            f"{names_of(columns.values())}. Give its texts the same names."
        )
    return rows


def _with_texts(row: Row, names: Sequence[str]) -> Row:
    """Return the row with the named columns as its texts, and the rest as its other cells."""
    values, dtypes = cells_of(row.fields)
    values = {**values, **row.fields}
    texts = {name: str(values.pop(name, None) or "") for name in names}
    cells = Cells(values, {name: dtypes.get(name, "object") for name in values})
    return replace(row, fields=with_cells(texts, cells))


def shortened(fields: dict[str, str]) -> str:
    """Return a row's texts as one line, cut to the length that a report shows."""
    text = " | ".join(fields.values())
    return text if len(text) <= _SHOWN_CHARACTERS else f"{text[:_SHOWN_CHARACTERS]} …"
