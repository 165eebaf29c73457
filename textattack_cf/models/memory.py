"""Giving freed memory back to the system.

Tensors of ever-changing sizes leave holes in glibc's heap, and it keeps them: a gigabyte in a long
run. Giving them all back after each batch would be slow, so it waits until they add up.
"""

from __future__ import annotations

import ctypes
import mmap
import sys

_SLACK_BYTES = 350 * 2**20

_trim = getattr(ctypes.CDLL(None), "malloc_trim", None) if sys.platform == "linux" else None
_after_last_trim = 0


def release_freed_memory() -> None:
    global _after_last_trim
    if _trim and _resident_bytes() > _after_last_trim + _SLACK_BYTES:
        _trim(0)
        _after_last_trim = _resident_bytes()


def _resident_bytes() -> int:
    with open("/proc/self/statm", "rb") as sizes:
        return int(sizes.read().split()[1]) * mmap.PAGESIZE
