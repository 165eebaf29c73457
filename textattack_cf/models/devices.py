"""Choosing the device that models run on, and managing its memory."""

from __future__ import annotations

import ctypes
import mmap
import os
import sys

import psutil
import torch

from textattack_cf.errors import UsageError, first_line

# Freed memory is returned to the system each time the process has grown by this much.
_TRIM_AFTER_BYTES = 350 * 2**20
_libc = ctypes.CDLL(None) if sys.platform == "linux" else None
_malloc_trim = getattr(_libc, "malloc_trim", None)
_bytes_after_last_trim = 0


def best_device() -> torch.device:
    """Return the device named in TextAttack's `TA_DEVICE`, or else CUDA, MPS or the CPU."""
    available = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available()}
    present = [*(kind for kind, is_there in available.items() if is_there), "cpu"]
    name = os.environ.get("TA_DEVICE", "").strip().lower() or present[0]
    try:
        device = torch.device(name)
    except RuntimeError as error:
        raise UsageError(f"TA_DEVICE={name} names no device ({first_line(error)}).") from error
    is_past_the_last = device.type == "cuda" and (device.index or 0) >= torch.cuda.device_count()
    if device.type not in present or is_past_the_last:
        raise UsageError(f"TA_DEVICE is {name}, which is not here. Use {' or '.join(present)}.")
    return device


def native_type(device: torch.device) -> torch.dtype:
    """Return the narrowest float type that the device multiplies in hardware."""
    generation = torch.cuda.get_device_capability(device)[0] if device.type == "cuda" else 0
    if generation >= 8:
        return torch.bfloat16
    return torch.float16 if generation == 7 or device.type == "mps" else torch.float32


def free_memory(device: torch.device) -> int:
    """Return the number of bytes that can still be allocated on a device."""
    if device.type == "cuda":
        return torch.cuda.mem_get_info(device)[0]
    free = int(psutil.virtual_memory().available)
    if device.type == "mps":  # It shares the machine's memory, and may use only a part.
        return min(free, torch.mps.recommended_max_memory() - torch.mps.driver_allocated_memory())
    return free


def is_out_of_memory(error: Exception) -> bool:
    """Test whether an error means that memory ran out. Only CUDA has a type for that."""
    phrases = "out of memory", "can't allocate memory", "not enough memory", "Invalid buffer size"
    has_memory_type = isinstance(error, torch.OutOfMemoryError | MemoryError)
    return has_memory_type or any(phrase in str(error) for phrase in phrases)


def release_freed_memory() -> None:
    """Return freed heap memory to the operating system, once enough has built up.

    Tensors of changing sizes leave holes in glibc's heap, which add up to a gigabyte in a long run.
    Releasing them after every batch would be slow. Without glibc this does nothing.
    """
    global _bytes_after_last_trim
    if _malloc_trim and _resident_bytes() > _bytes_after_last_trim + _TRIM_AFTER_BYTES:
        _malloc_trim(0)
        _bytes_after_last_trim = _resident_bytes()


def _resident_bytes() -> int:
    with open("/proc/self/statm", "rb") as sizes:
        return int(sizes.read().split()[1]) * mmap.PAGESIZE
