"""`Fallback`, which turns a speed-up off when it fails or disagrees with the user's model."""

from __future__ import annotations

import logging
from collections.abc import Callable
from typing import TypeVar

from textattack_cf.errors import UsageError, first_line

logger = logging.getLogger(__name__)

T = TypeVar("T")

# A fixed text on which int8 layers are calibrated.
PROBE = "The quick answer, given in 1999, was not what anyone wanted to hear. Why? It's a fine day!"
# Rows of different lengths, on which shortcuts are compared with the model.
PROBES = [{"text": text} for text in (PROBE, *PROBE.split(","))]
# An approximation that misses a probability by more than this is of no use.
MAX_PROBABILITY_ERROR = 0.25


class Fallback:
    """A switch for an optional shortcut, such as batching, the fast path or gradients.

    Args:
        name: What to call the shortcut in the warning that it was dropped.
        is_on: Whether the shortcut is in use.
    """

    def __init__(self, name: str, is_on: bool = True) -> None:
        self._name, self.is_on = name, is_on
        self._checks = self._misses = 0

    def run(self, quick: Callable[[], T], plain: Callable[[], T]) -> T:
        """Return `quick()`. If the shortcut is off or fails, return `plain()`.

        A failure drops the shortcut, unless `plain` fails too, since then the input is at fault.
        """
        if not self.is_on:
            return plain()
        try:
            return quick()
        except (UsageError, TimeoutError):
            raise
        except Exception as error:
            logger.debug("A shortcut failed", exc_info=True)
            reason = first_line(error)[:160]
        result = plain()
        self.drop(reason)
        return result

    def tally(self, missed: bool, patience: int) -> None:
        """Count a check. Drop the shortcut once misses reach `patience` and are the majority."""
        self._checks += 1
        self._misses += missed
        if self._misses >= patience and 2 * self._misses > self._checks:
            self.drop(f"it was far off in {self._misses} of {self._checks} checks")

    def drop(self, reason: str) -> None:
        """Turn the shortcut off for good, with one warning."""
        if self.is_on:
            self.is_on = False
            logger.warning("Going on without %s for this classifier (%s).", self._name, reason)
