"""Groups of rows that a sentence describes, and on which a classifier may do worse."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import regex

from textattack_cf.auditing.evidence.corpus import Corpus
from textattack_cf.auditing.evidence.token_kinds import TOKEN_KINDS, TokenKind
from textattack_cf.auditing.evidence.usage import Usage
from textattack_cf.auditing.findings import listed
from textattack_cf.inputs.rows import Row
from textattack_cf.models.embeddings import load_embedder
from textattack_cf.text.english.stopwords import ENGLISH_STOPWORDS
from textattack_cf.text.words import Fields

LEAST_ROWS = 5
_LENGTHS = (20, 30, 40, 50, 60, 80, 100, 120, 150, 200, 300, 400, 500, 700, 1000, 1500, 2000, 5000)
_TOPICS, _TOPIC_ROWS, _TOPIC_CHARACTERS = (2, 3, 5, 8), 600, 300
_FEW_VALUES = 12


class Slice(NamedTuple):
    family: str
    """Chance is allowed for within each family, so that many words do not drown one length."""
    words: str
    """As they read after "rows"."""
    members: np.ndarray
    """Their positions in the corpus."""
    terms: Sequence[str] = ()
    holds: Callable[[Row], bool] | None = None
    undo: Callable[[Fields], Fields | None] | None = None
    """An edit that takes a row out of the slice."""
    undone: str = ""


def slices_of(corpus: Corpus, labels: Sequence[str]) -> Iterator[Slice]:
    """Topics are sought within each of `labels`."""
    for one in (*_columns(corpus), *_lengths(), *_kinds_of_token()):
        yield one._replace(members=np.flatnonzero(list(map(one.holds or bool, corpus.rows))))
    for word, members in zip(
        corpus.words, np.split(corpus.vectors.indices, corpus.vectors.indptr[1:-1]), strict=True
    ):
        if len(members) >= LEAST_ROWS:
            yield holding([word], members)
    for label in labels:
        yield from _topics(corpus, np.flatnonzero(corpus.labels == label)[:_TOPIC_ROWS])


def holding(words: list[str], members: np.ndarray) -> Slice:
    def without(fields: Fields) -> Fields:
        for word in words:
            fields = Usage(word, "", False).removed(fields) or fields
        return fields

    undone = "Without those" if words[1:] else "Without it"
    return Slice("word", f"that hold {listed(words)}", members, words, None, without, undone)


def _described(family: str, words: str, holds: Callable[..., bool], *given: Any) -> Slice:
    return Slice(family, words, np.empty(0), holds=partial(holds, *given))


def _lengths() -> Iterator[Slice]:
    def is_under(limit: int, wanted: bool, row: Row) -> bool:
        return (sum(map(len, row.fields.values())) < limit) == wanted

    def twice(fields: Fields) -> Fields:
        return {name: f"{text} {text}" for name, text in fields.items()}

    def cut(limit: int, fields: Fields) -> Fields:
        return {
            name: text[: limit // len(fields)].rsplit(" ", 1)[0] for name, text in fields.items()
        }

    for limit in _LENGTHS:
        short = _described("length", f"under {limit:,} characters", is_under, limit, True)
        yield short._replace(undo=twice, undone="Written twice over")
        long = _described("length", f"of {limit:,} characters or more", is_under, limit, False)
        yield long._replace(undo=partial(cut, limit), undone="Cut to that length")


def _kinds_of_token() -> Iterator[Slice]:
    def has(kind: TokenKind, wanted: bool, row: Row) -> bool:
        return any(map(kind.pattern.search, row.fields.values())) == wanted

    for kind in TOKEN_KINDS:
        holding = _described("token", f"with {kind.one}", has, kind, True)
        yield holding._replace(undo=kind.removed, undone="Without it")
        yield _described("token", f"without {kind.one}", has, kind, False)


def _columns(corpus: Corpus) -> Iterator[Slice]:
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
        if len(values) > _FEW_VALUES and None not in numbers:
            cuts = np.quantile(np.array(numbers), [0.1, 0.25, 0.5, 0.75, 0.9], method="nearest")
            for limit in np.unique(cuts).tolist():
                for wanted, side in ((True, "under"), (False, "at least")):
                    words = f"whose {name} is {side} {limit:g}"
                    yield _described("column", words, is_under, name, limit, wanted)
            continue
        for value in (value for value, count in values.most_common(100) if count >= LEAST_ROWS):
            one = _described("column", f"whose {name} is “{value}”", equals, name, value)
            yield one._replace(terms=[name, value])


def _number(cell: str | None) -> float | None:
    return float(cell) if cell and regex.fullmatch(r"-?\d+(\.\d+)?(e[+-]?\d+)?", cell) else None


def _topics(corpus: Corpus, rows: np.ndarray) -> Iterator[Slice]:
    """Clusters of meaning, each named by the words that set it apart."""
    from scipy.cluster.hierarchy import cut_tree, linkage

    if not (counts := [count for count in _TOPICS if count * LEAST_ROWS <= len(rows)]):
        return
    texts = [" ".join(corpus.rows[at].fields.values())[:_TOPIC_CHARACTERS] for at in rows]
    clusters, held = (
        cut_tree(linkage(load_embedder()(texts), "ward"), counts),
        corpus.vectors[rows] > 0,
    )
    for cluster in dict.fromkeys(tuple(cut == at) for cut in clusters.T for at in set(cut)):
        inside = np.array(cluster)
        lead = (inside / inside.sum() - ~inside / (~inside).sum()) @ held
        telling = (corpus.words[at] for at in np.argsort(-lead, kind="stable")[:40] if lead[at] > 0)
        if words := [
            word for word in telling if word[1:].isalpha() and word not in ENGLISH_STOPWORDS
        ][:3]:
            yield Slice("topic", f"on the topic of {listed(words, 3, 'and')}", rows[inside], words)
