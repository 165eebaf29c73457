"""Gradients at the word embeddings of any transformers model."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

from textattack_cf.models.tokens import Tokens
from textattack_cf.text.words import Word


@dataclass
class Gradient:
    """Of the aimed class's lead in logits, at a text's word embeddings."""

    tokens: Tokens
    vectors: Tensor
    values: Tensor

    def saliency(self, word: Word) -> float:
        at = self.tokens.of(word)
        return float((self.vectors[at] * self.values[at]).square().sum())

    def swap_gains(self, words: Sequence[Word], embeddings: Tensor) -> Tensor:
        """For each word, the first-order gain from putting each of `embeddings` in its place."""
        if not words:
            return torch.empty(0, len(embeddings))
        places = [self.tokens.of(word) for word in words]
        slopes = torch.stack([self.values[at].mean(0) for at in places])
        now = torch.stack([(self.vectors[at] * self.values[at]).sum() for at in places])
        return (slopes @ embeddings.T - now[:, None]).cpu()


class Embedded(TorchFunctionMode):
    """Within it, a model's first look-up in `table` gives `vectors` for its one text.

    Passing `inputs_embeds` would not do: BART and T5 need the ids as well, and Gemma would skip
    its scaling. Unlike a hook, this leaves the model alone and holds for one thread only.
    """

    def __init__(self, table: Tensor, vectors: Tensor) -> None:
        super().__init__()
        self._table: Tensor | None = table
        self._vectors = vectors

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        found = func(*args, **kwargs or {})
        if func is not torch.nn.functional.embedding or args[1] is not self._table:
            return found
        self._table = None
        padding = found.flatten(0, -2)[len(self._vectors) :]  # Longformer adds its own.
        return torch.cat([self._vectors.to(found), padding]).view_as(found)


def lead(logits: Tensor, aim: int) -> Tensor:
    """How far a class is ahead of the best other. Unlike a probability, it does not saturate."""
    return logits[aim] - torch.cat([logits[:aim], logits[aim + 1 :]]).max()
