"""Gradients with respect to the word embeddings of a transformers model."""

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
    """The gradient of a class's `logit_margin` with respect to a text's word embeddings.

    Attributes:
        tokens: The text.
        vectors: Each token's embedding.
        values: The gradient at each of those embeddings.
    """

    tokens: Tokens
    vectors: Tensor
    values: Tensor

    def saliency(self, word: Word) -> float:
        """Return a word's importance: the squared norm of gradient times embedding."""
        at = self.tokens.of(word)
        return float((self.vectors[at] * self.values[at]).square().sum())

    def swap_gains(self, words: Sequence[Word], embeddings: Tensor) -> Tensor:
        """Estimate to first order the gain from replacing each word by each of `embeddings`."""
        if not words:
            return torch.empty(0, len(embeddings))
        places = [self.tokens.of(word) for word in words]
        slopes = torch.stack([self.values[at].mean(0) for at in places])
        now = torch.stack([(self.vectors[at] * self.values[at]).sum() for at in places])
        return (slopes @ embeddings.T - now[:, None]).cpu()


class InjectedEmbeddings(TorchFunctionMode):
    """A context in which a model's first look-up in the embedding `table` returns `vectors`.

    Passing `inputs_embeds` would not work for every model: BART and T5 also need the ids, and Gemma
    would skip its scaling. Unlike a hook, this does not change the model, and it affects only the
    current thread. The model must be given a single text.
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


def logit_margin(logits: Tensor, aim: int) -> Tensor:
    """Return the logit of the class `aim` minus the highest other logit.

    Unlike a probability, this does not saturate.
    """
    return logits[aim] - torch.cat([logits[:aim], logits[aim + 1 :]]).max()
