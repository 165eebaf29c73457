"""A faster, approximate forward pass for the BERT family, built from a model's own weights.

It pads nothing, runs the last layer only for the positions that are read, and multiplies in int8
on a CPU or half precision on a GPU. A search sends many near-copies of one text, so a token whose
state is all but that of its twin in an earlier copy takes the twin's result.
"""

from __future__ import annotations

import copy
import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from operator import attrgetter
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers.activations import ACT2FN

from textattack_cf.models.fast.int8 import Int8Linear, int8_available
from textattack_cf.models.pretrained import best_device
from textattack_cf.models.tokens import Tokens

PROBE = "The quick answer, given in 1999, was not what anyone wanted to hear. Why? It's a fine day!"

# How far a token's state may be from its twin's, relative to its length, and still be reused.
_REUSE_WITHIN = 0.15
# Much of a RoBERTa state's length is common to all tokens, so a small drift means more there.
_ROBERTA_REUSE_WITHIN = 0.05
# A narrower model is too quick to gain from an approximation.
_MIN_WIDTH = 256

# The layers, then in each: query, key, value, attention output, norm, up, down, norm.
_BERT = (
    "encoder.layer attention.self.query attention.self.key attention.self.value "
    "attention.output.dense attention.output.LayerNorm intermediate.dense output.dense "
    "output.LayerNorm"
)
_DISTILBERT = (
    "transformer.layer attention.q_lin attention.k_lin attention.v_lin attention.out_lin "
    "sa_layer_norm ffn.lin1 ffn.lin2 output_layer_norm"
)
_ROBERTAS = ("roberta", "xlm-roberta", "camembert")
_LAYOUTS = {"distilbert": _DISTILBERT} | dict.fromkeys(("bert", *_ROBERTAS), _BERT)

Transform = Callable[[Tensor], Tensor]


def frozen_copy(module: nn.Module, device: torch.device) -> Any:
    """A float32 copy in eval mode."""
    return copy.deepcopy(module).to(device, torch.float32).eval().requires_grad_(False)


def fast_linear(
    layers: Sequence[nn.Linear], device: torch.device, differentiable: bool = False
) -> Transform:
    """The quickest way on a device to apply linear layers, side by side, to float32 input."""
    bias = torch.cat([layer.bias.detach() for layer in layers])
    if device.type == "cpu" and int8_available():
        return Int8Linear([layer.weight.cpu() for layer in layers], bias.cpu(), differentiable)
    on_gpu = device.type == "cuda"
    dtype = torch.bfloat16 if on_gpu and torch.cuda.is_bf16_supported() else torch.float32
    weight = torch.cat([layer.weight.detach() for layer in layers]).to(device, dtype)
    bias = bias.to(device, dtype)
    return lambda x: functional.linear(x.to(dtype), weight, bias).float()


def is_supported(model: Any) -> bool:
    """Whether the model is a stock one, with no adapters or quantisation, and worth speeding up."""
    config = model.config
    return (
        config.model_type in _LAYOUTS
        and config.hidden_size >= _MIN_WIDTH
        and not config.is_decoder
        and getattr(config, "position_embedding_type", "absolute") == "absolute"
        and all(
            type(part).__module__.startswith(("torch.nn.", "transformers."))
            for part in model.modules()
        )
        and not any(weight.is_meta for weight in model.parameters())
    )


@dataclass
class _Layer:
    query_key_value: Transform
    mix: Transform
    first_norm: Transform
    up: Transform
    activation: Transform
    down: Transform
    second_norm: Transform

    def feed_forward(self, x: Tensor) -> Tensor:
        return self.down(self.activation(self.up(x)))


class FastEncoder:
    """The encoder of a model that `is_supported`. `probe` is the model's tokens for `PROBE`."""

    def __init__(self, model: Any, probe: Tokens, differentiable: bool = False) -> None:
        self.device, self._differentiable = best_device(), differentiable
        config = model.config
        self._heads = config.num_attention_heads
        self._has_segments = config.model_type != "distilbert"
        is_roberta = config.model_type in _ROBERTAS
        self._reuse_within = _ROBERTA_REUSE_WITHIN if is_roberta else _REUSE_WITHIN
        self.embeddings = frozen_copy(model.base_model.embeddings, self.device)
        activation = ACT2FN[getattr(config, "hidden_act", None) or config.activation]
        layers, *parts = _LAYOUTS[config.model_type].split()
        self._layers = [
            self._convert(attrgetter(*parts)(layer), activation)
            for layer in attrgetter(layers)(model.base_model)
        ]
        with torch.no_grad():
            self.states_from(self.embeddings.word_embeddings(self._tensor(probe.ids)), probe)

    def _convert(self, parts: Sequence[Any], activation: Transform) -> _Layer:
        def linear(*layers: nn.Linear) -> Transform:
            return fast_linear(layers, self.device, self._differentiable)

        query, key, value, mix, first_norm, up, down, second_norm = parts
        return _Layer(
            linear(query, key, value),
            linear(mix),
            frozen_copy(first_norm, self.device),
            linear(up),
            activation,
            linear(down),
            frozen_copy(second_norm, self.device),
        )

    def states(self, batch: Sequence[Tokens], positions: Sequence[Sequence[int]]) -> Tensor:
        """The last hidden states at each text's `positions`, stacked. Quickest sorted by length."""
        groups = [list(group) for _, group in itertools.groupby(batch, lambda text: len(text.ids))]
        ids = [self._tensor([text.ids for text in group]) for group in groups]
        x = torch.cat(
            [
                self._embed(self.embeddings.word_embeddings(group_ids), group)
                for group_ids, group in zip(ids, groups, strict=True)
            ]
        )
        starts = itertools.accumulate((len(text.ids) for text in batch), initial=0)
        read = [start + at for start, row in zip(starts, positions, strict=False) for at in row]
        # On a GPU, finding the twins costs more than it saves.
        twins = _first_twins(ids) if len(batch) > 1 and self.device.type == "cpu" else None
        return self._run(x, [group.shape for group in ids], self._tensor(read), twins)

    def states_from(self, vectors: Tensor, tokens: Tokens) -> Tensor:
        """One text's last hidden states, from its word embeddings."""
        return self._run(self._embed(vectors[None], [tokens]), [(1, len(vectors))], None, None)

    def _tensor(self, values: object) -> Tensor:
        return torch.tensor(values, dtype=torch.long, device=self.device)

    def _embed(self, vectors: Tensor, group: Sequence[Tokens]) -> Tensor:
        if self._has_segments:
            segments = self._tensor([text.segments for text in group])
            return self.embeddings(inputs_embeds=vectors, token_type_ids=segments).flatten(0, 1)
        return self.embeddings(None, vectors).flatten(0, 1)

    def _run(
        self, x: Tensor, shapes: Sequence[Sequence[int]], read: Tensor | None, twins: Tensor | None
    ) -> Tensor:
        for layer in self._layers:
            attended = self._attend(self._reusing(layer.query_key_value, x, twins), shapes)
            if layer is self._layers[-1] and read is not None:
                x, attended, twins = x[read], attended[read], None
            x = layer.first_norm(layer.mix(attended) + x)
            x = layer.second_norm(self._reusing(layer.feed_forward, x, twins) + x)
        return x

    def _reusing(self, transform: Transform, x: Tensor, twins: Tensor | None) -> Tensor:
        if twins is None:
            return transform(x)
        indices = torch.arange(len(x))
        drift = x.index_select(0, twins).sub_(x).norm(dim=1)
        fresh = (drift > self._reuse_within * x.norm(dim=1)) | (twins == indices)
        sources = (fresh.cumsum(0) - 1)[torch.where(fresh, indices, twins)]
        return transform(x.index_select(0, indices[fresh])).index_select(0, sources)

    def _attend(self, projected: Tensor, shapes: Sequence[Sequence[int]]) -> Tensor:
        outputs = []
        blocks = projected.split([texts * length for texts, length in shapes])
        for block, (texts, length) in zip(blocks, shapes, strict=True):
            query, key, value = block.view(texts, length, 3, self._heads, -1).permute(2, 0, 3, 1, 4)
            attended = functional.scaled_dot_product_attention(query, key, value)
            outputs.append(attended.transpose(1, 2).reshape(texts * length, -1))
        return torch.cat(outputs) if len(outputs) > 1 else outputs[0]


def _first_twins(groups: Sequence[Tensor]) -> Tensor:
    """For each token of a batch, the index of the first with the same id at the same position."""
    keys = torch.cat([((ids << 20) + torch.arange(ids.shape[1])).flatten() for ids in groups])
    kinds = keys.unique(return_inverse=True)[1]
    indices = torch.arange(len(keys))
    return indices.scatter_reduce(0, kinds, indices, "amin", include_self=False)[kinds]
