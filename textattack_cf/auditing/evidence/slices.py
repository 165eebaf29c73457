"""Slices: groups of rows with a simple description, on which a classifier may do worse."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import regex
from scipy import sparse, stats

from textattack_cf.auditing.evidence.statistics import fisher_p_value
from textattack_cf.auditing.evidence.terms import TOKEN_KINDS, TokenKind, without_terms
from textattack_cf.auditing.findings import listed
from textattack_cf.auditing.training import Corpus
from textattack_cf.inputs.rows import Row
from textattack_cf.models.embeddings import load_embedder
from textattack_cf.text.words import ENGLISH_STOPWORDS, Fields

MIN_SLICE_ROWS = 5
_LENGTHS = (20, 30, 40, 50, 60, 80, 100, 120, 150, 200, 300, 400, 500, 700, 1000, 1500, 2000, 5000)
"""The lengths, in characters, at which rows are split into short and long ones."""
_TOPIC_COUNTS, _TOPIC_ROWS, _TOPIC_CHARACTERS = (2, 3, 5, 8), 600, 300
"""The numbers of topics to split a class into, and limits on the rows and text that are used."""
_MAX_CATEGORIES = 12
"""A column of numbers with more values than this is split at quantiles."""
_MIN_ODDS_RATIO = 4
"""The smallest change in a label's odds, from training to audited rows, that counts as a shift."""


class Slice(NamedTuple):
    """A group of rows.

    Attributes:
        family: "length", "word", "token", "topic" or "column". Each family is corrected for
            multiple testing by itself, so that the many words do not drown out the few lengths.
        description: What the rows have in common, as it reads after "rows".
        members: The positions of the rows in the corpus.
        terms: The words that define the slice.
        holds: Tests whether a row belongs to it. Word and topic slices have no such test.
        undo: An edit that takes a row out of it.
        undo_description: That edit, as it reads at the start of a sentence.
    """

    family: str
    description: str
    members: np.ndarray
    terms: Sequence[str] = ()
    holds: Callable[[Row], bool] | None = None
    undo: Callable[[Fields], Fields | None] | None = None
    undo_description: str = ""

    def members_in(self, corpus: Corpus) -> np.ndarray:
        """Return its rows in any corpus. A topic has none, as it is a cluster of audited rows."""
        if self.family == "word":
            return np.unique(np.concatenate([corpus.rows_with(word) for word in self.terms]))
        return np.flatnonzero(list(map(self.holds, corpus.rows)) if self.holds else [])


def slices_of(corpus: Corpus, topic_labels: Sequence[str]) -> Iterator[Slice]:
    """Yield every candidate slice of the rows. Topics are sought within each of `topic_labels`."""
    for one in (*_column_slices(corpus), *_length_slices(), *_token_slices()):
        yield one._replace(members=one.members_in(corpus))
    rows_by_word = np.split(corpus.vectors.indices, corpus.vectors.indptr[1:-1])
    for word, members in zip(corpus.words, rows_by_word, strict=True):
        if len(members) >= MIN_SLICE_ROWS:
            yield word_slice([word], members)
    for label in topic_labels:
        yield from _topic_slices(corpus, np.flatnonzero(corpus.labels == label)[:_TOPIC_ROWS])


def word_slice(words: list[str], members: np.ndarray) -> Slice:
    """Return the slice of the rows that contain any of the words."""
    undo, undone = partial(without_terms, words), "Without those" if words[1:] else "Without it"
    return Slice("word", f"that hold {listed(words)}", members, words, None, undo, undone)


def _defined_by(family: str, description: str, holds: Callable[..., bool], *args: Any) -> Slice:
    """Return a slice that `holds(*args, row)` defines. Its members are filled in later."""
    return Slice(family, description, np.empty(0), holds=partial(holds, *args))


def _length_slices() -> Iterator[Slice]:
    def is_under(limit: int, wanted: bool, row: Row) -> bool:
        return (sum(map(len, row.fields.values())) < limit) == wanted

    def twice(fields: Fields) -> Fields:
        return {name: f"{text} {text}" for name, text in fields.items()}

    def cut(limit: int, fields: Fields) -> Fields:
        return {
            name: text[: limit // len(fields)].rsplit(" ", 1)[0] for name, text in fields.items()
        }

    for limit in _LENGTHS:
        short = _defined_by("length", f"under {limit:,} characters", is_under, limit, True)
        yield short._replace(undo=twice, undo_description="Written twice over")
        long = _defined_by("length", f"of {limit:,} characters or more", is_under, limit, False)
        yield long._replace(undo=partial(cut, limit), undo_description="Cut to that length")


def _token_slices() -> Iterator[Slice]:
    def has(kind: TokenKind, wanted: bool, row: Row) -> bool:
        return kind.is_in(row.fields) == wanted

    for kind in TOKEN_KINDS:
        with_kind = _defined_by("token", f"with {kind.phrase}", has, kind, True)
        yield with_kind._replace(undo=kind.removed, undo_description="Without it")
        yield _defined_by("token", f"without {kind.phrase}", has, kind, False)


def _column_slices(corpus: Corpus) -> Iterator[Slice]:
    def equals(name: str, value: str, row: Row) -> bool:
        return row.others.get(name) == value

    def is_under(name: str, limit: float, wanted: bool, row: Row) -> bool:
        return (number := _number(row.others.get(name))) is not None and (number < limit) == wanted

    labels = {label.casefold() for label in corpus.labels}
    for name in dict.fromkeys(name for row in corpus.rows for name in row.others):
        values = Counter(filter(None, (row.others.get(name) for row in corpus.rows)))
        numbers = [_number(value) for value in values.elements()]
        if labels.issuperset(map(str.casefold, values)):
            continue  # Another model's predictions would only restate the errors.
        if len(values) > _MAX_CATEGORIES and None not in numbers:
            cuts = np.quantile(np.array(numbers), [0.1, 0.25, 0.5, 0.75, 0.9], method="nearest")
            for limit in np.unique(cuts).tolist():
                for wanted, side in ((True, "under"), (False, "at least")):
                    words = f"whose {name} is {side} {limit:g}"
                    yield _defined_by("column", words, is_under, name, limit, wanted)
            continue
        for value in (value for value, count in values.most_common(100) if count >= MIN_SLICE_ROWS):
            one = _defined_by("column", f"whose {name} is “{value}”", equals, name, value)
            yield one._replace(terms=[name, value])


def _number(cell: str | None) -> float | None:
    return float(cell) if cell and regex.fullmatch(r"-?\d+(\.\d+)?(e[+-]?\d+)?", cell) else None


def _topic_slices(corpus: Corpus, rows: np.ndarray) -> Iterator[Slice]:
    """Cluster rows by their embeddings, and name each cluster by the words that set it apart."""
    from scipy.cluster.hierarchy import cut_tree, linkage

    if not (counts := [count for count in _TOPIC_COUNTS if count * MIN_SLICE_ROWS <= len(rows)]):
        return
    texts = [" ".join(corpus.rows[i].fields.values())[:_TOPIC_CHARACTERS] for i in rows]
    clusters = cut_tree(linkage(load_embedder()(texts), "ward"), counts)
    held = corpus.vectors[rows] > 0
    for cluster in dict.fromkeys(tuple(cut == i) for cut in clusters.T for i in set(cut)):
        inside = np.array(cluster)
        contrast = (inside / inside.sum() - ~inside / (~inside).sum()) @ held
        top = np.argsort(-contrast, kind="stable")[:40]
        typical = (corpus.words[i] for i in top if contrast[i] > 0)
        words = [w for w in typical if w[1:].isalpha() and w not in ENGLISH_STOPWORDS][:3]
        if words:
            yield Slice("topic", f"on the topic of {listed(words, 3, 'and')}", rows[inside], words)


def membership(members: Sequence[np.ndarray], rows: int) -> Any:
    """Return a sparse matrix of slices by rows, with 1 where a row is in a slice."""
    ends = np.cumsum([0, *map(len, members)])
    return sparse.csr_array(
        (np.ones(ends[-1]), np.concatenate(members), ends), (len(members), rows)
    )


def label_shift_p_values(
    audited: Any, audited_has_label: np.ndarray, trained: Any, trained_has_label: np.ndarray
) -> Any:
    """Test, for each slice, whether a label is rarer in its training rows than in its audited rows.

    That suggests that those training rows are mislabelled. The slice is compared with the rows
    outside it (Woolf's test), so a different overall mix of classes does not count.

    Args:
        audited: The `membership` matrix of the audited rows.
        audited_has_label: Whether each audited row has the label.
        trained: The `membership` matrix of the training rows.
        trained_has_label: Whether each training row has the label.
    """
    # For each file: the slice's rows with the label and without it, then the same outside it.
    counts = []
    for table, has_label in ((audited, audited_has_label), (trained, trained_has_label)):
        own, others = table @ has_label, table @ ~has_label
        counts += [own, others, has_label.sum() - own, (~has_label).sum() - others]
    now, now_others, now_outside, _, then, then_others, then_outside, _ = counts
    cells = np.array(counts) + 0.5
    log_ratio = np.array([1, -1, -1, 1, -1, 1, 1, -1]) @ np.log(cells)
    is_large = (log_ratio > np.log(_MIN_ODDS_RATIO)) & (then + then_others >= now / 2)
    is_significant = stats.norm.sf(log_ratio / np.sqrt((1 / cells).sum(axis=0))) < 0.01
    # Fisher's test is exact where a cell is empty, which is just where Woolf's is weakest.
    within_slice, within_label = (
        fisher_p_value(now, now + now_rest, now + then, now + now_rest + then + then_rest)
        for now_rest, then_rest in ((now_others, then_others), (now_outside, then_outside))
    )
    return np.where(is_large & is_significant, np.maximum(within_slice, within_label), 1)
