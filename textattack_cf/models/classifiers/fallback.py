"""A shortcut is taken only for as long as it agrees with the user's model."""

from __future__ import annotations

import logging
from collections.abc import Callable
from typing import TypeVar

from textattack_cf.errors import UsageError, first_line

logger = logging.getLogger(__name__)

T = TypeVar("T")


class Fallback:
    """Whether a shortcut is still in use. Dropping it is said once."""

    def __init__(self, shortcut: str, is_on: bool = True) -> None:
        self._shortcut, self.is_on = shortcut, is_on
        self._checks = self._misses = 0

    def run(self, quick: Callable[[], T], plain: Callable[[], T]) -> T:
        """`quick()`, or else `plain()`. If both fail, the input is at fault and nothing changes."""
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
        """Count a check. It is dropped after `patience` misses, if they are most of the checks."""
        self._checks += 1
        self._misses += missed
        if self._misses >= patience and 2 * self._misses > self._checks:
            self.drop(f"it was far off in {self._misses} of {self._checks} checks")

    def drop(self, reason: str) -> None:
        if self.is_on:
            self.is_on = False
            logger.warning("Going on without %s for this classifier (%s).", self._shortcut, reason)
