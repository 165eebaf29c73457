"""Sentence embeddings from sentence-transformers, with a cache of recent texts."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from types import SimpleNamespace

import numpy as np
from cachetools import LRUCache

from textattack_cf.errors import UsageError
from textattack_cf.models import DEFAULT_SENTENCE_MODEL
from textattack_cf.models.store import MODELS

Embed = Callable[[list[str]], np.ndarray]

_CACHED_TEXTS = 8192


@MODELS.kept(2)
def load_embedder(name: str = DEFAULT_SENTENCE_MODEL) -> Embed:
    """Load a sentence model, and return a function from texts to unit vectors.

    A sentence-transformers model is pooled as it was trained. A plain encoder is mean-pooled.
    """
    from sentence_transformers import SentenceTransformer

    from textattack_cf.models.pretrained import load
    from textattack_cf.models.tokens import tokenizable

    def from_pretrained(source: str) -> SentenceTransformer:
        # A cached folder without modules.json would silently get mean pooling, so use the hub id.
        return SentenceTransformer(source if Path(source, "modules.json").exists() else name)

    model = load(SimpleNamespace(from_pretrained=from_pretrained), name, "sentence model").float()
    if getattr(model.tokenizer, "pad_token", "") is None:
        raise UsageError(f"{name} is not a sentence encoder. Try {DEFAULT_SENTENCE_MODEL}.")
    # Several checks of an audit embed the same rows.
    recent: LRUCache[str, np.ndarray] = LRUCache(_CACHED_TEXTS)

    def embed(texts: list[str]) -> np.ndarray:
        known = {text: recent[text] for text in texts if text in recent}
        new = [text for text in dict.fromkeys(texts) if text not in known]
        cleaned = [tokenizable(text) for text in new]
        vectors = model.encode(cleaned, normalize_embeddings=True, show_progress_bar=False)
        known.update(zip(new, vectors, strict=True))
        recent.update(known)
        return np.array([known[text] for text in texts])

    return embed
