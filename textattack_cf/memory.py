"""Giving freed memory back to the system."""

from __future__ import annotations

import ctypes
import sys

# glibc keeps the holes that tensors of ever-changing sizes leave, up to a gigabyte in a long run.
_trim = getattr(ctypes.CDLL(None), "malloc_trim", None) if sys.platform == "linux" else None


def release_freed_memory() -> None:
    if _trim:
        _trim(0)
