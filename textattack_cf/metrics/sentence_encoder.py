"""Sentence similarity: the cosine between the embeddings of two texts."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from textattack_cf.errors import UsageError, first_line
from textattack_cf.models import DEFAULT_SENTENCE_MODEL
from textattack_cf.models.embeddings import Embed, load_embedder

UNIVERSAL_SENTENCE_ENCODER = "https://tfhub.dev/google/universal-sentence-encoder/4"
_USE_BATCH = 256


class SentenceEncoder(NamedTuple):
    embed: Embed

    def similarities(self, first: Sequence[str], second: Sequence[str]) -> list[float]:
        """The cosine for each pair of texts. An unchanged text scores 1 without the model."""
        pairs = list(zip(first, second, strict=True))
        texts = list(dict.fromkeys(text for a, b in pairs if a != b for text in (a, b)))
        units = dict(zip(texts, self.embed(texts), strict=True)) if texts else {}
        return [1.0 if a == b else float(units[a] @ units[b]) for a, b in pairs]


def load_sentence_encoder(name: str = DEFAULT_SENTENCE_MODEL) -> SentenceEncoder:
    """A hub id or folder; or with TensorFlow `use`, a hub handle or a SavedModel folder."""
    handle = UNIVERSAL_SENTENCE_ENCODER if name == "use" else name
    if "://" in handle or Path(handle, "saved_model.pb").is_file():
        return SentenceEncoder(_saved_model(handle))
    return SentenceEncoder(load_embedder(name))


def _saved_model(handle: str) -> Embed:
    try:
        import tensorflow as tf
        import tensorflow_hub as hub
    except ImportError as error:
        raise UsageError(
            f"The Universal Sentence Encoder needs TensorFlow ({first_line(error)}). "
            "Install the extra `use`: pip install '.[use]'"
        ) from error
    try:
        model = hub.load(handle)
        model(tf.constant(["A first text."]))
    except (OSError, ValueError, TypeError, tf.errors.OpError) as error:
        raise UsageError(
            f"Cannot embed texts with {handle} ({first_line(error)}). "
            "Give the hub handle or the folder of a Universal Sentence Encoder."
        ) from error

    def embed(texts: list[str]) -> np.ndarray:
        encoded = [text.encode(errors="replace") for text in texts]
        batches = (encoded[at : at + _USE_BATCH] for at in range(0, len(texts), _USE_BATCH))
        vectors = np.concatenate([model(tf.constant(batch)).numpy() for batch in batches])
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(min=1e-12)

    return embed
