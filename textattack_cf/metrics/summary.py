"""The figures for a set of results, each with the rows that it counts."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import TYPE_CHECKING, Any, get_args

import numpy as np

from textattack_cf.metrics import measures
from textattack_cf.metrics.measures import final_texts, joined
from textattack_cf.records import Explanation, Meaning, Status
from textattack_cf.text.words import MAX_CHARACTERS

if TYPE_CHECKING:
    from textattack_cf.metrics.sentence_encoder import SentenceEncoder
    from textattack_cf.models.readers.classifier import ClassifierReader


def _ratio_of_medians(pairs: np.ndarray) -> float:
    edited, original = np.median(pairs, axis=0)
    return float(edited / original)


@dataclass(frozen=True, eq=False)
class Figure:
    """A statistic of one measure. Each row's value is kept, so that rows can be resampled."""

    title: str
    values: np.ndarray
    """One entry for each row: NaN where the figure does not count the row."""
    statistic: Callable[[np.ndarray], Any] = np.mean
    decimals: int = 3

    @cached_property
    def counted(self) -> np.ndarray:
        missing = np.isnan(self.values)
        return ~(missing.any(axis=1) if missing.ndim > 1 else missing)

    @property
    def rows(self) -> int:
        """The denominator."""
        return int(self.counted.sum())

    @property
    def value(self) -> float | None:
        return float(self.statistic(self.values[self.counted])) if self.rows else None

    def over_flips(self, flipped: np.ndarray) -> Figure:
        values = self.values.copy()
        values[~flipped] = np.nan
        return Figure(f"{self.title}, flips only", values, self.statistic, self.decimals)


@dataclass(frozen=True)
class Summary:
    """`summary["similarity"].value` and `.rows`. docs/metrics.md defines each figure."""

    statuses: dict[str, int]
    figures: dict[str, Figure]

    @property
    def rows(self) -> int:
        return sum(self.statuses.values())

    def __getitem__(self, name: str) -> Figure:
        return self.figures[name]

    def to_dict(self) -> dict[str, Any]:
        """Plain JSON values: each figure by name, and its row count under `denominators`."""
        return {
            "rows": self.rows,
            "statuses": self.statuses,
            **{name: figure.value for name, figure in self.figures.items()},
            "denominators": {name: figure.rows for name, figure in self.figures.items()},
        }


def summarize(
    explanations: Iterable[Explanation],
    *,
    perplexity_models: Sequence[str] = (),
    sentence_encoder: SentenceEncoder | None = None,
    judge: ClassifierReader | None = None,
) -> Summary:
    """Measure the results from their texts. Only the models that are named get loaded.

    The first perplexity model gives `perplexity`, and each further one `perplexity[NAME]`.
    """
    results = list(explanations)
    flipped = np.array([result.flipped for result in results], dtype=bool)
    originals = [joined(result.original) for result in results]
    finals = [joined(final_texts(result)) for result in results]
    figures = _flip_scores(results)

    def add(name: str, figure: Figure) -> None:
        measure, bracket, model = name.partition("[")
        figures[name] = figure
        figures[f"{measure}_flipped{bracket}{model}"] = figure.over_flips(flipped)

    add("similarity", Figure("Similarity", _column(map(measures.similarity, originals, finals))))
    rates = (measures.word_edit_rate(result.original, final_texts(result)) for result in results)
    add("word_edit_rate", Figure("Word edit rate", _column(rates)))
    if sentence_encoder:
        cosines = _column(sentence_encoder.similarities(originals, finals))
        add("sentence_similarity", Figure("Sentence similarity", cosines))
    for position, model in enumerate(dict.fromkeys(perplexity_models)):
        from textattack_cf.metrics.perplexity import perplexities

        key, of = (f"[{model}]", f" ({model})") if position else ("", "")
        texts = map(_scorable, finals + originals)
        after, before = np.split(_column(perplexities(texts, model, progress=True)), 2)
        add(f"perplexity{key}", Figure(f"Perplexity{of}", after, np.median, 1))
        figures[f"original_perplexity{key}"] = Figure(
            f"Originals' perplexity{of}", before, np.median, 1
        )
        pairs = np.column_stack([after, before])
        add(f"perplexity_ratio{key}", Figure(f"Perplexity ratio{of}", pairs, _ratio_of_medians, 2))
        own_ratios = Figure(f"Paired perplexity ratio{of}", after / before, np.median, 2)
        add(f"paired_perplexity_ratio{key}", own_ratios)
    if judge:
        figures["agreement"] = Figure("Agreement", _column(agreements(results, judge)))
    return Summary(_statuses(results), figures | _meanings(results) | _costs(results))


def prefetch_perplexities(sets: Iterable[Iterable[Explanation]], models: Sequence[str]) -> None:
    """Score several methods' texts together, for `summarize` to find remembered.

    That is cheaper than set by set, because their edits of one row tend to start alike.
    """
    results = list(chain.from_iterable(sets))
    texts = {joined(row) for result in results for row in (result.original, final_texts(result))}
    for model in models:
        from textattack_cf.metrics.perplexity import REMEMBERED_TEXTS, perplexities

        if len(texts) <= REMEMBERED_TEXTS:
            perplexities(map(_scorable, texts), model, progress=True)


def agreements(results: Sequence[Explanation], judge: ClassifierReader) -> list[bool | None]:
    """For each flip, whether the judge also gives the new label. None for the other rows."""
    flips = [final_texts(result) for result in results if result.flipped]
    labels = iter(measures.by_shape(judge.labels, flips))
    return [
        next(labels) == result.counterfactual_label if result.flipped else None
        for result in results
    ]


def _scorable(text: str) -> str:
    """A text far too long to explain would take hours to score, so it gets no perplexity."""
    return text if len(text) <= 2 * MAX_CHARACTERS else ""


def _column(values: Iterable[float | None]) -> np.ndarray:
    return np.array(list(values), dtype=float)  # None becomes NaN


def _statuses(results: list[Explanation]) -> dict[str, int]:
    return dict.fromkeys(get_args(Status), 0) | Counter(result.status for result in results)


def _flip_scores(results: list[Explanation]) -> dict[str, Figure]:
    attempted = (None if result.status == "skipped" else result.flipped for result in results)
    capped = (r.flipped and measures.within_cap(r.original, final_texts(r)) for r in results)
    return {
        "label_flip_score": Figure("Label flip score", _column(r.flipped for r in results)),
        "label_flip_score_attempted": Figure("Label flip score, attempted", _column(attempted)),
        "label_flip_score_within_cap": Figure("Label flip score, within cap", _column(capped)),
    }


def _meanings(results: list[Explanation]) -> dict[str, Figure]:
    """What a reader made of the flips, where one ran."""
    read = [result.meaning if result.flipped else None for result in results]
    return {
        f"meaning_{kind}": Figure(
            f"Meaning {kind}", _column(None if found is None else found == kind for found in read)
        )
        for kind in get_args(Meaning)
        if any(read)
    }


def _costs(results: list[Explanation]) -> dict[str, Figure]:
    """Queries and seconds of an attempted row, where the results record them."""
    costs = {}
    for name, decimals in (("queries", 1), ("seconds", 2)):
        values = [None if r.status == "skipped" else getattr(r, name) for r in results]
        if any(values):
            costs[name] = Figure(f"{name.capitalize()} a row", _column(values), np.mean, decimals)
    return costs
