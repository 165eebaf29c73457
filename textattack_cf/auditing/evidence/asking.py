"""Asking a model about many texts, so that a text that it fails on loses only its own answer."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from typing import TYPE_CHECKING

import numpy as np
from more_itertools import chunked
from tqdm import tqdm

from textattack_cf.errors import UsageError, first_line
from textattack_cf.inputs.rows import Row
from textattack_cf.text.cells import EXAMPLE_ROWS, cells_of, with_cells
from textattack_cf.text.words import MAX_CHARACTERS, Fields, refusal

if TYPE_CHECKING:
    from textattack_cf.models.classifiers.base import Classifier

ScoreFunction = Callable[[Sequence[Fields]], np.ndarray]
"""A function that returns a row of scores for each text."""


def reason_not_asked(row: Row) -> str | None:
    """Say why a row is unreadable, empty or too long, or return None if it is usable."""
    texts = row.fields.values()
    is_usable = any(map(str.strip, texts)) and sum(map(len, texts)) <= MAX_CHARACTERS
    return row.problem or (None if is_usable else refusal(row.fields))


def truncated(fields: Fields) -> dict[str, str]:
    """Return a row's texts, cut to the longest that is ever compared with others or shown."""
    texts = {name: text[:MAX_CHARACTERS] for name, text in fields.items()}
    return with_cells(texts, cells_of(fields))


def prepare_classifier(classifier: Classifier, rows: Iterable[Row]) -> Classifier:
    """Show a classifier the first rows, so that it knows its input format and its classes."""
    for row in islice((row for row in rows if not reason_not_asked(row)), EXAMPLE_ROWS):
        classifier.set_input_format(row.fields)
    _ = classifier.all_labels  # A function is probed at the first use of this.
    return classifier


def predictions(classifier: Classifier, rows: Iterable[Row]) -> dict[int, np.ndarray | str]:
    """Return the model's scores, or its error message, for every usable row, by row number."""
    asked = [row for row in rows if not reason_not_asked(row)]
    ask = prepare_classifier(classifier, asked).confirmed_scores
    found = answers(ask, [row.fields for row in asked], "Predicting")
    return {row.index: answer for row, answer in zip(asked, found, strict=True)}


def answers(
    ask: ScoreFunction, texts: Sequence[Fields], doing: str, batch_size: int = 256
) -> Iterator[np.ndarray | str]:
    """Yield each text's scores, or a message if the model fails on it.

    A pass that takes more than a few seconds shows a progress bar, with `doing` as its title.
    """
    # Away from a terminal each update is a new line of a log.
    interval = 0.1 if sys.stderr.isatty() else 10
    with tqdm(None, doing, len(texts), False, mininterval=interval, unit="text", delay=3) as bar:
        for batch in chunked(texts, batch_size):
            yield from _score_or_bisect(ask, batch)
            bar.update(len(batch))


def _score_or_bisect(ask: ScoreFunction, texts: Sequence[Fields]) -> Iterator[np.ndarray | str]:
    """Score a batch. If that raises, score each half, down to the single texts that fail."""
    try:
        table = ask(texts)
    except UsageError:
        raise
    except Exception as error:  # The user's own model may raise anything.
        if len(texts) == 1:
            yield first_line(error)
        else:
            yield from _score_or_bisect(ask, texts[: len(texts) // 2])
            yield from _score_or_bisect(ask, texts[len(texts) // 2 :])
    else:
        yield from ("no usable answer" if np.isnan(row).any() else row for row in table)
