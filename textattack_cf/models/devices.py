"""Which device models run on, and what it can do."""

from __future__ import annotations

import os

import psutil
import torch

from textattack_cf.errors import UsageError, first_line


def best_device() -> torch.device:
    """The device that TextAttack's `TA_DEVICE` names, or else CUDA, Apple's MPS or the CPU."""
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
    """The narrowest float that the device multiplies in hardware. Older cards only emulate them."""
    generation = torch.cuda.get_device_capability(device)[0] if device.type == "cuda" else 0
    if generation >= 8:
        return torch.bfloat16
    return torch.float16 if generation == 7 or device.type == "mps" else torch.float32


def free_memory(device: torch.device) -> int:
    """The bytes that can still be allocated on a device."""
    if device.type == "cuda":
        return torch.cuda.mem_get_info(device)[0]
    free = int(psutil.virtual_memory().available)
    if device.type == "mps":  # It shares the machine's memory, and may use only a part.
        return min(free, torch.mps.recommended_max_memory() - torch.mps.driver_allocated_memory())
    return free


def is_out_of_memory(error: Exception) -> bool:
    """Only CUDA has an exception of its own for that."""
    phrases = "out of memory", "can't allocate memory", "not enough memory", "Invalid buffer size"
    is_named = isinstance(error, torch.OutOfMemoryError | MemoryError)
    return is_named or any(phrase in str(error) for phrase in phrases)
