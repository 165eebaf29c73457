"""Loading and batching for the models that score results: perplexity, judge, sentence encoder."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import torch
from tqdm import tqdm

from textattack_cf.models.pretrained import load_model, load_tokenizer

_TOKENS_A_BATCH = 512
_TOKENS_A_GPU_BATCH = 8192


def load_pretrained(auto_class: Any, name: str, role: str) -> tuple[Any, Any]:
    """A float32 model, on the GPU if there is one, and its tokenizer."""
    device = "cuda" if torch.cuda.is_available() else "cpu"
    return load_model(auto_class, name, role).to(device, torch.float32), load_tokenizer(name)


def tokenizable(text: str) -> str:
    """JSON can hold half of a surrogate pair, which tokenizers refuse."""
    return text.encode(errors="replace").decode()


def token_bar(title: str | None, total: int) -> tqdm:
    """A progress bar that shows only with a title, and only on a terminal."""
    return tqdm(total=total, desc=title, unit="token", leave=False, disable=None if title else True)


def batches_by_length(lengths: Sequence[int], title: str | None = None) -> Iterator[list[int]]:
    """Indices in batches of like length, under a token budget. A title adds a progress bar."""
    budget = _TOKENS_A_GPU_BATCH if torch.cuda.is_available() else _TOKENS_A_BATCH
    order = sorted(range(len(lengths)), key=lambda index: -lengths[index])
    with token_bar(title, sum(lengths)) as bar:
        start = 0
        while start < len(order):
            batch = order[start : start + max(1, budget // max(1, lengths[order[start]]))]
            yield batch
            start += len(batch)
            bar.update(sum(lengths[index] for index in batch))
