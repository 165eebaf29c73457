"""A key that changes with any weight of a model."""

from __future__ import annotations

import hashlib
from typing import Any
from weakref import WeakKeyDictionary

import torch
import transformers

from textattack_cf.cache import cache_path, digest, write_atomically
from textattack_cf.models.pretrained import model_version

_checkpoints: WeakKeyDictionary[Any, str] = WeakKeyDictionary()


def note_checkpoint(model: Any, name: str) -> None:
    """For a model that we have just loaded: its weights are hashed once for these files."""
    if revision := model_version(name):
        _checkpoints[model] = digest(name, revision, type(model).__name__, transformers.__version__)


def fingerprint(model: Any, tokenizer: Any, column: int | None = None) -> str:
    if model not in _checkpoints:
        return digest(_hash_weights(model), tokenizer.get_vocab(), column)
    path = cache_path("fingerprints", digest(_checkpoints[model], column))
    if not path.exists():
        write_atomically(path, digest(_hash_weights(model), tokenizer.get_vocab(), column).encode())
    return path.read_text()


def _hash_weights(model: Any) -> str:
    # Quantised layers keep their weights packed, outside the parameters.
    packed = [
        weight().int_repr()
        for part in model.modules()
        if ".quantized." in type(part).__module__ and callable(weight := getattr(part, "weight", 0))
    ]
    hashed = hashlib.sha1(usedforsecurity=False)
    for tensor in [*model.parameters(), *packed]:
        hashed.update(tensor.detach().cpu().contiguous().view(-1).view(torch.uint8).numpy())
    return hashed.hexdigest()
