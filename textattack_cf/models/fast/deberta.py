"""DeBERTa's relative positions, which transformers projects anew, all of them, for each batch."""

from __future__ import annotations

from functools import lru_cache
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional


def is_v3(config: Any) -> bool:
    return bool(
        config.relative_attention
        and getattr(config, "share_att_key", False)
        and set(config.pos_att_type) == {"c2p", "p2c"}
        and getattr(config, "position_buckets", 0) > 0
        and not getattr(config, "conv_kernel_size", 0)
    )


class RelativeAttention:
    """One layer's attention, with its projections of the distances made once."""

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
        used, index = _distances(length, *self._buckets)
        index = index.to(query.device).expand(texts, heads, -1, -1)
        by_query = torch.einsum("thlw,hwd->thld", query, self._keys[..., used]).gather(3, index)
        by_key = torch.einsum("thlw,hwd->thdl", key, self._queries[..., used]).gather(2, index)
        scale = (3 * width) ** -0.5
        bias = (by_query + by_key) * scale
        return functional.scaled_dot_product_attention(query, key, value, bias, scale=scale)


@lru_cache(maxsize=32)
@torch.inference_mode(False)
def _distances(length: int, buckets: int, farthest: int) -> tuple[slice, Tensor]:
    """The distances that occur in a text, and which of them lies between each two tokens."""
    from transformers.models.deberta_v2.modeling_deberta_v2 import build_relative_position

    places = torch.empty(length, 0)
    index = build_relative_position(places, places, buckets, farthest)[0]
    index = (index + buckets).clamp(0, 2 * buckets - 1)
    return slice(int(index.min()), int(index.max()) + 1), index - index.min()
