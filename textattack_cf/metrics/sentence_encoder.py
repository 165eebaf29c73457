"""Sentence similarity: the cosine between the embeddings of two texts."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from more_itertools import chunked

from textattack_cf.errors import UsageError, first_line
from textattack_cf.models import DEFAULT_SENTENCE_MODEL
from textattack_cf.models.embeddings import Embed, load_embedder

UNIVERSAL_SENTENCE_ENCODER = "https://tfhub.dev/google/universal-sentence-encoder/4"
_TENSORFLOW_BATCH_SIZE = 256


class SentenceEncoder(NamedTuple):
    """Compares texts by their embeddings. `embed` maps texts to vectors of length 1."""

    embed: Embed

    def similarities(self, first: Sequence[str], second: Sequence[str]) -> list[float]:
        """Return the cosine for each pair of texts. Equal texts score 1 without the model."""
        pairs = list(zip(first, second, strict=True))
        texts = list(dict.fromkeys(text for a, b in pairs if a != b for text in (a, b)))
        vectors = dict(zip(texts, self.embed(texts), strict=True)) if texts else {}
        return [1.0 if a == b else float(vectors[a] @ vectors[b]) for a, b in pairs]


def load_sentence_encoder(name: str = DEFAULT_SENTENCE_MODEL) -> SentenceEncoder:
    """Load a model that embeds sentences.

    Args:
        name: The hub id or folder of a sentence-transformers model. With TensorFlow installed, it
            may also be "use" for the Universal Sentence Encoder, a TensorFlow Hub handle, or the
            folder of a SavedModel.
    """
    handle = UNIVERSAL_SENTENCE_ENCODER if name == "use" else name
    if "://" in handle or Path(handle, "saved_model.pb").is_file():
        return SentenceEncoder(_load_tensorflow_encoder(handle))
    return SentenceEncoder(load_embedder(name))


def _load_tensorflow_encoder(handle: str) -> Embed:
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
        batches = chunked(encoded, _TENSORFLOW_BATCH_SIZE)
        vectors = np.concatenate([model(tf.constant(batch)).numpy() for batch in batches])
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(min=1e-12)

    return embed
