"""Sentence embeddings, each pooled as its model was trained to be."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import numpy as np

from textattack_cf.errors import UsageError
from textattack_cf.models import DEFAULT_SENTENCE_MODEL

Embed = Callable[[list[str]], np.ndarray]


@cache
def load_embedder(name: str = DEFAULT_SENTENCE_MODEL) -> Embed:
    """A function from texts to unit vectors. A plain transformers encoder is mean-pooled."""
    from sentence_transformers import SentenceTransformer

    from textattack_cf.models.pretrained import load
    from textattack_cf.models.tokens import tokenizable

    def from_pretrained(source: str) -> SentenceTransformer:
        # A cache may hold the weights but not the pooling, and it would then take means.
        return SentenceTransformer(source if Path(source, "modules.json").exists() else name)

    model = load(SimpleNamespace(from_pretrained=from_pretrained), name, "sentence model").float()
    if getattr(model.tokenizer, "pad_token", "") is None:
        raise UsageError(f"{name} is not a sentence encoder. Try {DEFAULT_SENTENCE_MODEL}.")
    return lambda texts: model.encode(
        list(map(tokenizable, texts)), normalize_embeddings=True, show_progress_bar=False
    )
