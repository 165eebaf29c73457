"""Choosing where a chat model runs, and in which type, and loading it there."""

from __future__ import annotations

import logging
from pathlib import Path
from typing import Any

import huggingface_hub as hub
import psutil
import torch
from transformers import AutoModelForCausalLM

from textattack_cf.errors import UsageError
from textattack_cf.models.devices import best_device, free_memory, is_out_of_memory, native_type
from textattack_cf.models.engine.base import ADVICE, Checkpoint
from textattack_cf.models.engine.conversion import (
    amount,
    empty_model,
    int8_bytes,
    load_int8,
    require_disk,
)
from textattack_cf.models.fast.int8 import int8_available
from textattack_cf.models.pretrained import load_model

logger = logging.getLogger(__name__)

_WORKING_BYTES = 2**29
"""The least that a small batch needs beside the weights."""


def load_chat_model(checkpoint: Checkpoint) -> Any:
    """The model on the best device that has room for it, and else on the CPU."""
    empty, device = empty_model(checkpoint), best_device()
    weights = empty.num_parameters()
    if not Path(checkpoint.name).is_dir():
        snapshot = Path(hub.snapshot_download(checkpoint.name, local_files_only=True))
        present = sum(file.stat().st_size for file in snapshot.iterdir() if file.is_file())
        require_disk(snapshot, 2 * weights - present, "HF_HOME")
    if device.type != "cpu" and (model := _load_on_gpu(checkpoint, device, weights)):
        return model
    if int8_available() and not hasattr(empty.config, "quantization_config"):
        _require_memory(checkpoint, int8_bytes(empty))
        return load_int8(checkpoint)
    _require_memory(checkpoint, 2 * weights)
    # Few CPUs multiply bfloat16 in hardware, so it is only for want of room.
    has_room = psutil.virtual_memory().available >= 4 * weights + _WORKING_BYTES
    return _load(checkpoint, torch.float32 if has_room else torch.bfloat16)


def _load_on_gpu(checkpoint: Checkpoint, device: torch.device, weights: int) -> Any:
    """None, with a warning, if the device has too little memory."""
    dtype = native_type(device)
    needed = weights * dtype.itemsize + _WORKING_BYTES
    if free_memory(device) >= needed:
        model = _load(checkpoint, dtype)
        try:
            return model.to(device)
        except RuntimeError as error:
            if not is_out_of_memory(error):
                raise
            model.to("cpu")
    logger.warning(
        "%s needs %s on %s, which has too little free. It runs on the CPU, which is slower.",
        checkpoint.name,
        amount(needed),
        device,
    )
    return None


def _load(checkpoint: Checkpoint, dtype: torch.dtype) -> Any:
    # The engine changes its model's attention, so it must not share the model with a classifier.
    return load_model(
        AutoModelForCausalLM, checkpoint.name, "language model", ADVICE, shared=False, dtype=dtype
    )


def _require_memory(checkpoint: Checkpoint, weight_bytes: int) -> None:
    needed, free = weight_bytes + _WORKING_BYTES, psutil.virtual_memory().available
    if free < needed:
        raise UsageError(
            f"{checkpoint.name} takes {amount(needed)} of memory, and {amount(free)} is free. "
            "Close other programs, or set the option llm to a smaller model or one on a server."
        )
