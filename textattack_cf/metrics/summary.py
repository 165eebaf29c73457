"""Summarize a set of results as figures, such as the flip rate and the median perplexity."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import TYPE_CHECKING, Any, get_args

import numpy as np

from textattack_cf.metrics import (
    by_field_count,
    final_texts,
    joined,
    similarity,
    within_cap,
    word_edit_rate,
)
from textattack_cf.records import Explanation, Meaning, Status
from textattack_cf.text.words import MAX_CHARACTERS

if TYPE_CHECKING:
    from textattack_cf.metrics.sentence_encoder import SentenceEncoder
    from textattack_cf.models.readers.base import ClassifierReader


def _ratio_of_medians(pairs: np.ndarray) -> float:
    edited, original = np.median(pairs, axis=0)
    return float(edited / original)


@dataclass(frozen=True, eq=False)
class Figure:
    """A statistic of one measure. Each row's value is kept, so that rows can be resampled.

    Attributes:
        title: The heading that tables show.
        values: One entry for each row, which is NaN if the figure does not count that row.
        statistic: The function that reduces the counted entries to one number.
        decimals: How many decimals to show.
    """

    title: str
    values: np.ndarray
    statistic: Callable[[np.ndarray], Any] = np.mean
    decimals: int = 3

    @cached_property
    def counted(self) -> np.ndarray:
        """A mask of the rows that the figure counts."""
        missing = np.isnan(self.values)
        return ~(missing.any(axis=1) if missing.ndim > 1 else missing)

    @property
    def rows(self) -> int:
        """How many rows the figure counts."""
        return int(self.counted.sum())

    @property
    def value(self) -> float | None:
        """The statistic, or None if no row is counted."""
        return float(self.statistic(self.values[self.counted])) if self.rows else None

    def over_flips(self, flipped: np.ndarray) -> Figure:
        """Return the same figure, counting only the rows in the mask `flipped`."""
        values = self.values.copy()
        values[~flipped] = np.nan
        return Figure(f"{self.title}, flips only", values, self.statistic, self.decimals)


@dataclass(frozen=True)
class Summary:
    """The number of rows with each status, and the figures by name: `summary["similarity"]`."""

    statuses: dict[str, int]
    figures: dict[str, Figure]

    @property
    def rows(self) -> int:
        """How many results were summarized."""
        return sum(self.statuses.values())

    def __getitem__(self, name: str) -> Figure:
        return self.figures[name]

    def to_dict(self) -> dict[str, Any]:
        """Return JSON values: each figure by name, and its row count under `denominators`."""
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
    """Measure a set of results from their texts. Only the models that are named get loaded.

    A row that was not flipped counts with its best attempt, or else with its original. Each measure
    of the edited text also comes over the flipped rows only, as `NAME_flipped`.

    Args:
        explanations: The results, as from `explain_all` or `read_records`.
        perplexity_models: Hub ids or folders of causal language models. The first gives the figure
            `perplexity`, and each further one `perplexity[NAME]`.
        sentence_encoder: A model from `load_sentence_encoder`, which adds `sentence_similarity`.
        judge: A second classifier, which adds `agreement`: the share of flips to which it also
            gives the new label.

    Returns:
        A `Summary`. Indexing it by a name, such as "label_flip_score", "similarity" or
        "word_edit_rate", gives a figure with its `value` and the number of `rows` that it counts.
        `to_dict()` gives all figures.

    Example:
        >>> results = read_records("results.jsonl")
        >>> summary = summarize(results, perplexity_models=["openai-community/gpt2"])
        >>> print(summary["label_flip_score"].value, summary["perplexity_flipped"].value)
    """
    results = list(explanations)
    flipped = np.array([result.flipped for result in results], dtype=bool)
    originals = [joined(result.original) for result in results]
    finals = [joined(final_texts(result)) for result in results]
    figures = _flip_scores(results)

    def add(name: str, figure: Figure, suffix: str = "") -> None:
        """Add a figure twice: over all rows, and over the flipped ones."""
        figures[name + suffix] = figure
        figures[f"{name}_flipped{suffix}"] = figure.over_flips(flipped)

    add("similarity", Figure("Similarity", _column(map(similarity, originals, finals))))
    rates = (word_edit_rate(result.original, final_texts(result)) for result in results)
    add("word_edit_rate", Figure("Word edit rate", _column(rates)))
    if sentence_encoder:
        cosines = _column(sentence_encoder.similarities(originals, finals))
        add("sentence_similarity", Figure("Sentence similarity", cosines))
    for position, model in enumerate(dict.fromkeys(perplexity_models)):
        from textattack_cf.metrics.perplexity import perplexities

        suffix, note = (f"[{model}]", f" ({model})") if position else ("", "")
        texts = map(_scorable, finals + originals)
        after, before = np.split(_column(perplexities(texts, model, progress=True)), 2)
        add("perplexity", Figure(f"Perplexity{note}", after, np.median, 1), suffix)
        of_originals = Figure(f"Originals' perplexity{note}", before, np.median, 1)
        figures[f"original_perplexity{suffix}"] = of_originals
        pairs = np.column_stack([after, before])
        ratio = Figure(f"Perplexity ratio{note}", pairs, _ratio_of_medians, 2)
        add("perplexity_ratio", ratio, suffix)
        paired = Figure(f"Paired perplexity ratio{note}", after / before, np.median, 2)
        add("paired_perplexity_ratio", paired, suffix)
    if judge:
        figures["agreement"] = Figure("Agreement", _column(_agreements(results, judge)))
    statuses = dict.fromkeys(get_args(Status), 0) | Counter(result.status for result in results)
    return Summary(statuses, figures | _meanings(results) | _costs(results))


def prefetch_perplexities(sets: Iterable[Iterable[Explanation]], models: Sequence[str]) -> None:
    """Score the texts of several sets of results together, and cache them for `summarize`.

    That is faster than set by set, because different edits of one row tend to start alike.
    """
    results = list(chain.from_iterable(sets))
    texts = {joined(row) for result in results for row in (result.original, final_texts(result))}
    for model in models:
        from textattack_cf.metrics.perplexity import REMEMBERED_TEXTS, perplexities

        if len(texts) <= REMEMBERED_TEXTS:
            perplexities(map(_scorable, texts), model, progress=True)


def _agreements(results: Sequence[Explanation], judge: ClassifierReader) -> list[bool | None]:
    """Return whether the judge also gives each flip's new label, and None for the other rows."""
    flips = [final_texts(result) for result in results if result.flipped]
    labels = iter(by_field_count(judge.labels, flips))
    return [
        next(labels) == result.counterfactual_label if result.flipped else None
        for result in results
    ]


def _scorable(text: str) -> str:
    """Return the text, or "" (which gets no perplexity) if it is so long as to take hours."""
    return text if len(text) <= 2 * MAX_CHARACTERS else ""


def _column(values: Iterable[float | None]) -> np.ndarray:
    return np.array(list(values), dtype=float)  # None becomes NaN


def _flip_scores(results: list[Explanation]) -> dict[str, Figure]:
    attempted = (None if result.status == "skipped" else result.flipped for result in results)
    capped = (r.flipped and within_cap(r.original, final_texts(r)) for r in results)
    return {
        "label_flip_score": Figure("Label flip score", _column(r.flipped for r in results)),
        "label_flip_score_attempted": Figure("Label flip score, attempted", _column(attempted)),
        "label_flip_score_within_cap": Figure("Label flip score, within cap", _column(capped)),
    }


def _meanings(results: list[Explanation]) -> dict[str, Figure]:
    """Return the share of flips with each `meaning`, if a reader judged any."""
    meanings = [result.meaning if result.flipped else None for result in results]
    figures = {}
    if any(meanings):
        for kind in get_args(Meaning):
            matches = (None if meaning is None else meaning == kind for meaning in meanings)
            figures[f"meaning_{kind}"] = Figure(f"Meaning {kind}", _column(matches))
    return figures


def _costs(results: list[Explanation]) -> dict[str, Figure]:
    """Return the mean queries and seconds of the rows not skipped, if the results record them."""
    costs = {}
    for name, decimals in (("queries", 1), ("seconds", 2)):
        values = [None if r.status == "skipped" else getattr(r, name) for r in results]
        if any(values):
            costs[name] = Figure(f"{name.capitalize()} a row", _column(values), np.mean, decimals)
    return costs
