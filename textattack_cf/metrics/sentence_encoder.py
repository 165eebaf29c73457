"""Sentence similarity: the cosine between the embeddings of two texts."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from textattack_cf.errors import UsageError, first_line
from textattack_cf.metrics import DEFAULT_SENTENCE_MODEL

UNIVERSAL_SENTENCE_ENCODER = "https://tfhub.dev/google/universal-sentence-encoder/4"
_USE_BATCH = 256

Embed = Callable[[list[str]], np.ndarray]


class SentenceEncoder:
    def __init__(self, embed: Embed) -> None:
        self.embed = embed

    def similarities(self, first: Sequence[str], second: Sequence[str]) -> list[float]:
        """The cosine for each pair of texts. An unchanged text scores 1 without the model."""
        pairs = list(zip(first, second, strict=True))
        texts = list(dict.fromkeys(text for a, b in pairs if a != b for text in (a, b)))
        units = {}
        if texts:
            vectors = self.embed(texts)
            lengths = np.linalg.norm(vectors, axis=1, keepdims=True).clip(min=1e-12)
            units = dict(zip(texts, vectors / lengths, strict=True))
        return [1.0 if a == b else float(units[a] @ units[b]) for a, b in pairs]


def load_sentence_encoder(name: str = DEFAULT_SENTENCE_MODEL) -> SentenceEncoder:
    """A transformers model; or with TensorFlow `use`, a hub handle or a SavedModel folder."""
    handle = UNIVERSAL_SENTENCE_ENCODER if name == "use" else name
    if "://" in handle or Path(handle, "saved_model.pb").is_file():
        return SentenceEncoder(_saved_model(handle))
    return SentenceEncoder(_mean_pooled(name))


def _mean_pooled(name: str) -> Embed:
    import torch
    from transformers import AutoModel

    from textattack_cf.models.scoring import batches_by_length, load_pretrained, tokenizable

    model, tokenizer = load_pretrained(AutoModel, name, "sentence model")
    limit = min(tokenizer.model_max_length, getattr(model.config, "max_position_embeddings", 512))

    @torch.inference_mode()
    def embed(texts: list[str]) -> np.ndarray:
        texts = [tokenizable(text) for text in texts]
        lengths = map(len, tokenizer(texts, truncation=True, max_length=limit).input_ids)
        vectors = np.empty((len(texts), model.config.hidden_size), dtype=np.float32)
        for batch in batches_by_length(list(lengths), "Sentence similarity"):
            inputs = tokenizer(
                [texts[index] for index in batch],
                padding=True,
                truncation=True,
                max_length=limit,
                return_tensors="pt",
            ).to(model.device)
            mask = inputs.attention_mask.unsqueeze(-1)
            summed = (model(**inputs).last_hidden_state * mask).sum(dim=1)
            vectors[batch] = (summed / mask.sum(dim=1).clamp(min=1)).cpu().numpy()
        return vectors

    if tokenizer.pad_token is None:
        raise UsageError(f"{name} is not a sentence encoder. Try {DEFAULT_SENTENCE_MODEL}.")
    return embed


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
        return np.concatenate([model(tf.constant(batch)).numpy() for batch in batches])

    return embed
