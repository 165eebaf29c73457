"""A faster, approximate forward pass for the BERT family, built from a model's own weights.

It pads nothing, runs the last layer only for the positions that are needed, and multiplies in int8
on a CPU or in half precision on a GPU.

A search sends many near-copies of one text. A token's "twin" is the first token in the batch with
the same id at the same position. While their hidden states are almost equal, the token reuses its
twin's results from the linear layers.
"""

from __future__ import annotations

import copy
import itertools
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from operator import attrgetter
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers.activations import ACT2FN

from textattack_cf.models.devices import best_device
from textattack_cf.models.fast.linear import MIN_WIDTH, Transform, fast_linear, is_plain
from textattack_cf.models.tokens import Tokens

# A token reuses its twin's result if their states differ by less than this share of its distance
# from the batch's mean state. The state's norm would mislead, as most of it can be common to all
# tokens.
_REUSE_WITHIN = 0.08

# Attribute paths, first to the list of layers, and then within each layer to its query, key, value,
# attention output, first norm, feed-forward up and down projections, and second norm.
_BERT = (
    "encoder.layer attention.self.query attention.self.key attention.self.value "
    "attention.output.dense attention.output.LayerNorm intermediate.dense output.dense "
    "output.LayerNorm"
)
_DISTILBERT = (
    "transformer.layer attention.q_lin attention.k_lin attention.v_lin attention.out_lin "
    "sa_layer_norm ffn.lin1 ffn.lin2 output_layer_norm"
)
_LAYOUTS = dict.fromkeys(("bert", "roberta", "xlm-roberta", "camembert"), _BERT) | {
    "distilbert": _DISTILBERT,
    "deberta-v2": re.sub("(query|key|value)", r"\1_proj", _BERT),
}


def frozen_copy(module: nn.Module, device: torch.device) -> Any:
    """Return a float32 copy of a module, in eval mode and without gradients."""
    return copy.deepcopy(module).to(device, torch.float32).eval().requires_grad_(False)


def is_supported(model: Any) -> bool:
    """Test whether a model is a stock, unquantised encoder that is wide enough to speed up."""
    config = model.config
    return (
        config.model_type in _LAYOUTS
        and config.hidden_size >= MIN_WIDTH
        and not getattr(config, "is_decoder", False)
        and (config.model_type != "deberta-v2" or _is_deberta_v3(config))
        and getattr(config, "position_embedding_type", "absolute") == "absolute"
        and all(
            type(part).__module__.startswith(("torch.nn.", "transformers."))
            for part in model.modules()
        )
        and all(map(is_plain, model.parameters()))
    )


@dataclass
class _Layer:
    """The parts of one transformer layer, as functions."""

    query_key_value: Transform
    attention_output: Transform
    first_norm: Transform
    up: Transform
    activation: Transform
    down: Transform
    second_norm: Transform
    attention: Callable[..., Tensor] = functional.scaled_dot_product_attention

    def feed_forward(self, x: Tensor) -> Tensor:
        return self.down(self.activation(self.up(x)))


class FastEncoder:
    """An approximate copy of a model's encoder.

    Args:
        model: A model that `is_supported`.
        probe: The model's tokens for a fixed text, on which its int8 layers are calibrated.
        exact: Whether to do without quantisation and reuse, so that answers are the same on any
            machine.
    """

    def __init__(self, model: Any, probe: Tokens, exact: bool = False) -> None:
        self.device = best_device() if model.device.type == "cpu" else model.device
        self._exact = exact
        config = model.config
        # Not the number of heads, which pruning changes layer by layer.
        self._head_width = config.hidden_size // config.num_attention_heads
        self._has_segments = config.model_type != "distilbert"
        self.embeddings = frozen_copy(model.base_model.embeddings, self.device)
        activation = ACT2FN[getattr(config, "hidden_act", None) or config.activation]
        layers, *parts = _LAYOUTS[config.model_type].split()
        self._layers = [
            self._convert(attrgetter(*parts)(layer), activation)
            for layer in attrgetter(layers)(model.base_model)
        ]
        if config.model_type == "deberta-v2":
            body = model.base_model.encoder
            for layer, own in zip(self._layers, body.layer, strict=True):
                layer.attention = _DebertaAttention(body, own.attention.self, self.device)
        if not exact:  # The first pass calibrates the int8 layers.
            with torch.no_grad():
                self.states([probe], [range(len(probe.ids))])

    def _convert(self, parts: Sequence[Any], activation: Transform) -> _Layer:
        def linear(*layers: nn.Linear) -> Transform:
            return fast_linear(layers, self.device, self._exact)

        query, key, value, attention_output, first_norm, up, down, second_norm = parts
        return _Layer(
            linear(query, key, value),
            linear(attention_output),
            frozen_copy(first_norm, self.device),
            linear(up),
            activation,
            linear(down),
            frozen_copy(second_norm, self.device),
        )

    def states(self, batch: Sequence[Tokens], positions: Sequence[Sequence[int]]) -> Tensor:
        """Return the last hidden states at each text's `positions`, stacked.

        It is fastest if the batch is sorted by length.
        """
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
        reuses = len(batch) > 1 and self.device.type == "cpu" and not self._exact
        twins = _first_twins(ids) if reuses else None
        return self._run(x, [group.shape for group in ids], self._tensor(read), twins)

    def states_from(self, vectors: Tensor, tokens: Tokens) -> Tensor:
        """Return all of one text's last hidden states, from its word embeddings."""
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
        """Run the layers on the embedded tokens of a whole batch.

        Args:
            x: The tokens of all the texts, one after another.
            shapes: The (number of texts, length) of each run of equally long texts.
            read: The indices of the tokens whose states to return, or None for all.
            twins: The index of each token's twin, or None to reuse nothing.
        """
        for layer in self._layers:
            attended = self._attend(layer, self._reusing(layer.query_key_value, x, twins), shapes)
            if layer is self._layers[-1] and read is not None:
                x, attended, twins = x[read], attended[read], None
            x = layer.first_norm(layer.attention_output(attended) + x)
            x = layer.second_norm(self._reusing(layer.feed_forward, x, twins) + x)
        return x

    def _reusing(self, transform: Transform, x: Tensor, twins: Tensor | None) -> Tensor:
        """Apply `transform` to `x`, computing it only for tokens that differ from their twins."""
        if twins is None:
            return transform(x)
        indices = torch.arange(len(x))
        drift = x.index_select(0, twins).sub_(x).norm(dim=1)
        fresh = (drift > _REUSE_WITHIN * (x - x.mean(0)).norm(dim=1)) | (twins == indices)
        # For each token, the position among the fresh tokens of the result that it takes.
        sources = (fresh.cumsum(0) - 1)[torch.where(fresh, indices, twins)]
        return transform(x.index_select(0, indices[fresh])).index_select(0, sources)

    def _attend(self, layer: _Layer, projected: Tensor, shapes: Sequence[Sequence[int]]) -> Tensor:
        """Run attention on each run of equally long texts, so that no mask is needed."""
        outputs = []
        blocks = projected.split([texts * length for texts, length in shapes])
        for block, (texts, length) in zip(blocks, shapes, strict=True):
            heads = block.view(texts, length, 3, -1, self._head_width)
            query, key, value = heads.permute(2, 0, 3, 1, 4)
            attended = layer.attention(query, key, value)
            outputs.append(attended.transpose(1, 2).reshape(texts * length, -1))
        return torch.cat(outputs) if len(outputs) > 1 else outputs[0]


def _first_twins(groups: Sequence[Tensor]) -> Tensor:
    """Return, for each token, the index of the first with the same id at the same position."""
    # One integer for each (token id, position), with the position in the low 20 bits.
    keys = torch.cat([((ids << 20) + torch.arange(ids.shape[1])).flatten() for ids in groups])
    kinds = keys.unique(return_inverse=True)[1]
    indices = torch.arange(len(keys))
    return indices.scatter_reduce(0, kinds, indices, "amin", include_self=False)[kinds]


class FastClassifier:
    """A `FastEncoder` followed by a copy of the classifier's own head."""

    def __init__(self, model: Any, probe: Tokens) -> None:
        self.encoder = FastEncoder(model, probe)
        if model.config.model_type == "distilbert":
            parts = [model.pre_classifier, nn.ReLU(), model.classifier]
        elif model.config.model_type == "bert":
            parts = [model.bert.pooler.dense, nn.Tanh(), model.classifier]
        elif model.config.model_type == "deberta-v2":
            parts = [model.pooler.dense, ACT2FN[model.config.pooler_hidden_act], model.classifier]
        else:
            parts = [model.classifier.dense, nn.Tanh(), model.classifier.out_proj]
        self.head = frozen_copy(nn.Sequential(*parts), self.encoder.device)

    def logits(self, batch: Sequence[Tokens]) -> Tensor:
        """Return the head's logits for each text."""
        return self.head(self.encoder.states(batch, [[0]] * len(batch)))


def _is_deberta_v3(config: Any) -> bool:
    """Test whether a DeBERTa config has v3's attention, the only kind implemented here."""
    return bool(
        config.relative_attention
        and getattr(config, "share_att_key", False)
        and set(config.pos_att_type) == {"c2p", "p2c"}
        and getattr(config, "position_buckets", 0) > 0
        and not getattr(config, "conv_kernel_size", 0)
    )


class _DebertaAttention:
    """One DeBERTa layer's attention, with its relative position embeddings projected once.

    transformers projects all of them again for every batch.
    """

    @torch.no_grad()
    def __init__(self, encoder: Any, attention: Any, device: torch.device) -> None:
        distances, heads = encoder.get_rel_embedding(), attention.num_attention_heads
        self._queries, self._keys = (
            project(distances).to(device, torch.float32).unflatten(1, (heads, -1)).permute(1, 2, 0)
            for project in (attention.query_proj, attention.key_proj)
        )
        self._buckets = encoder.position_buckets, encoder.max_relative_positions

    def __call__(self, query: Tensor, key: Tensor, value: Tensor) -> Tensor:
        texts, heads, length, width = query.shape
        used, index = _relative_positions(length, *self._buckets)
        index = index.to(query.device).expand(texts, heads, -1, -1)
        by_query = torch.einsum("thlw,hwd->thld", query, self._keys[..., used]).gather(3, index)
        by_key = torch.einsum("thlw,hwd->thdl", key, self._queries[..., used]).gather(2, index)
        scale = (3 * width) ** -0.5
        bias = (by_query + by_key) * scale
        return functional.scaled_dot_product_attention(query, key, value, bias, scale=scale)


@lru_cache(maxsize=32)
@torch.inference_mode(False)
def _relative_positions(length: int, buckets: int, farthest: int) -> tuple[slice, Tensor]:
    """Return the range of position buckets that a text uses, and each token pair's bucket."""
    from transformers.models.deberta_v2.modeling_deberta_v2 import build_relative_position

    places = torch.empty(length, 0)
    index = build_relative_position(places, places, buckets, farthest)[0]
    index = (index + buckets).clamp(0, 2 * buckets - 1)
    return slice(int(index.min()), int(index.max()) + 1), index - index.min()
