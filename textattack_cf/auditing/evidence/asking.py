"""Asking a model about many texts, so that one that it fails on costs only its own answer."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator, Sequence

import numpy as np
from more_itertools import chunked
from tqdm import tqdm

from textattack_cf.errors import UsageError, first_line
from textattack_cf.text.words import Fields

Ask = Callable[[Sequence[Fields]], np.ndarray]


def answers(
    ask: Ask, texts: Sequence[Fields], doing: str, batch_size: int = 256
) -> Iterator[np.ndarray | str]:
    """Each text's scores, or else why it has none. A pass that takes a while shows progress."""
    # Away from a terminal each update is a new line of a log.
    interval = 0.1 if sys.stderr.isatty() else 10
    with tqdm(None, doing, len(texts), False, mininterval=interval, unit="text", delay=3) as bar:
        for batch in chunked(texts, batch_size):
            yield from _halving(ask, batch)
            bar.update(len(batch))


def _halving(ask: Ask, texts: Sequence[Fields]) -> Iterator[np.ndarray | str]:
    try:
        table = ask(texts)
    except UsageError:
        raise
    except Exception as error:  # The user's own model may raise anything.
        if len(texts) == 1:
            yield first_line(error)
        else:
            yield from _halving(ask, texts[: len(texts) // 2])
            yield from _halving(ask, texts[len(texts) // 2 :])
    else:
        yield from ("no usable answer" if np.isnan(row).any() else row for row in table)
