"""A small causal LM that a search consults on how well a text reads.

It is quick and approximate. Reported perplexities come from `perplexity`, and another model.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import torch
from transformers import AutoModelForCausalLM
from transformers.pytorch_utils import Conv1D

from textattack_cf.models.fast.encoder import PROBE
from textattack_cf.models.fast.int8 import Int8Linear, int8_available
from textattack_cf.models.pretrained import load_pretrained

_MAX_TOKENS = 128
_BATCH = 16


@lru_cache(maxsize=1)
def load_fluency_model(name: str) -> FluencyModel:
    return FluencyModel(name)


class FluencyModel:
    def __init__(self, name: str) -> None:
        self.name = name
        model, self._tokenizer = load_pretrained(
            AutoModelForCausalLM, name, "causal language model"
        )
        self._device = model.device
        self._body, self._head = model.base_model, model.get_output_embeddings()
        if self._device.type == "cpu" and int8_available() and model.config.model_type == "gpt2":
            for layer in list(self._body.modules()):
                for child_name, child in list(layer.named_children()):
                    if isinstance(child, Conv1D):
                        setattr(layer, child_name, Int8Linear([child.weight.T], child.bias))
            # What all words' embeddings share moves no probability, but would swamp 8 bits.
            self._head = Int8Linear([self._head.weight - self._head.weight.mean(0)], None)
            self.losses([PROBE])
            for weight in self._body.parameters():  # Lets go of the checkpoint's memory map.
                weight.data = weight.data.clone()

    def __reduce__(self) -> tuple[Any, ...]:
        return load_fluency_model, (self.name,)

    def __repr__(self) -> str:
        return self.name

    def losses(self, texts: Sequence[str]) -> list[float]:
        """Each text's mean token loss. With no start token, as it may begin mid-sentence."""
        encoded = self._tokenizer(list(texts), add_special_tokens=False, split_special_tokens=True)
        rows = [ids[:_MAX_TOKENS] for ids in encoded["input_ids"]]
        return [
            loss
            for first in range(0, len(rows), _BATCH)
            for loss in self._mean_losses(rows[first : first + _BATCH])
        ]

    @torch.inference_mode()
    def _mean_losses(self, rows: list[list[int]]) -> list[float]:
        length = max(2, *map(len, rows))
        ids = torch.tensor([row + [0] * (length - len(row)) for row in rows], device=self._device)
        counts = torch.tensor([max(len(row) - 1, 0) for row in rows], device=self._device)
        real = torch.arange(length - 1, device=self._device) < counts[:, None]
        if not real.any():
            return [0.0] * len(rows)
        states = self._body(ids[:, :-1], use_cache=False).last_hidden_state
        losses = torch.zeros(real.shape, device=self._device)
        losses[real] = torch.nn.functional.cross_entropy(
            self._head(states[real]).float(), ids[:, 1:][real], reduction="none"
        )
        return list((losses.sum(1) / counts.clamp(min=1)).tolist())
