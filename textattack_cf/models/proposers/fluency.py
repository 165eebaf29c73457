"""A small causal LM that a search consults on how well a text reads.

It is quick and approximate. Reported perplexities come from `perplexity`, and another model.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache, lru_cache
from typing import Any

import torch
from transformers import AutoModelForCausalLM

from textattack_cf.models.fast.encoder import PROBE
from textattack_cf.models.fast.int8 import Int8Linear
from textattack_cf.models.fast.linear import in_int8
from textattack_cf.models.pretrained import load_pretrained
from textattack_cf.models.tokens import batches_by_length

_MAX_TOKENS = 128


@lru_cache(maxsize=1)
def load_fluency_model(name: str) -> FluencyModel:
    return FluencyModel(name)


class FluencyModel:
    def __init__(self, name: str) -> None:
        self.name = name
        model, self._tokenizer = load_pretrained(
            AutoModelForCausalLM, name, "causal language model"
        )
        self._device, self._spelling = model.device, cache(self._tokenizer.decode)
        self._body, self._head = in_int8(model.base_model), model.get_output_embeddings()
        if self._body is not model.base_model:
            # What all words' embeddings share moves no probability, but would swamp 8 bits.
            self._head = Int8Linear(
                [self._head.weight - self._head.weight.mean(0)], self._head.bias
            )
            self.token_losses([PROBE])
            for weight in self._body.parameters():  # Lets go of the checkpoint's memory map.
                weight.data = weight.data.clone()

    def __reduce__(self) -> tuple[Any, ...]:
        return load_fluency_model, (self.name,)

    def __repr__(self) -> str:
        return self.name

    def token_losses(self, texts: Sequence[str]) -> list[list[tuple[str, float]]]:
        """Each token but the first, with its loss. No start token: a text may be a fragment."""
        encoded = self._tokenizer(list(texts), add_special_tokens=False, split_special_tokens=True)
        rows = [ids[:_MAX_TOKENS] for ids in encoded["input_ids"]]
        losses: dict[int, list[float]] = {}
        for batch in batches_by_length([len(row) for row in rows]):
            losses |= zip(batch, self._losses([rows[index] for index in batch]), strict=True)
        return [
            list(zip(map(self._spelling, row[1:]), losses[index], strict=False))
            for index, row in enumerate(rows)
        ]

    @torch.inference_mode()
    def _losses(self, rows: list[list[int]]) -> list[list[float]]:
        length = max(2, *map(len, rows))
        ids = torch.tensor([row + [0] * (length - len(row)) for row in rows], device=self._device)
        counts = torch.tensor([max(len(row) - 1, 0) for row in rows], device=self._device)
        real = torch.arange(length - 1, device=self._device) < counts[:, None]
        losses = torch.zeros(real.shape, device=self._device)
        if real.any():
            states = self._body(ids[:, :-1], use_cache=False).last_hidden_state
            losses[real] = torch.nn.functional.cross_entropy(
                self._head(states[real]).float(), ids[:, 1:][real], reduction="none"
            )
        return list(losses.tolist())
