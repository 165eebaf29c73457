"""A forward pass for `generate` that wastes no work on padding, finished rows or a shared prefix.

`generate` works on a padded rectangle of tokens. On a CPU each of them costs the same, and most
would be padding. So the tokens that the model has yet to read are packed into one sequence. A
custom attention function lets each token see one shared copy of the prefix's keys and values,
followed by those of its own row.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any, NamedTuple

import torch
from more_itertools import chunked
from torch import Tensor
from torch.nn import functional
from transformers import AttentionInterface

# The name under which the attention function is registered with transformers.
ATTENTION = "textattack_cf_packed"
# The model types in which tokens interact only through attention, so that rows can be packed. Each
# is tested against plain decoding.
PACKABLE = frozenset(
    {"gemma2", "gemma3_text", "granite", "llama", "mistral", "olmo2", "qwen2", "qwen3", "smollm3"}
)

# When the key-value cache is full, each row gets room for this many more tokens.
_CACHE_STEP = 16


class Token(NamedTuple):
    """A token id, at a position in one row of the batch."""

    row: int
    position: int
    """Counted from the end of the prefix."""
    id: int


class PackedRows:
    """The keys and values of several rows that continue one prefix.

    Args:
        model: A causal language model whose attention implementation is `ATTENTION`.
        rows: The number of rows.
        prefix: Keys and values from `read_prefix`, or None.
        check: Called at each layer. It may raise, to end a pass early.
    """

    def __init__(
        self, model: Any, rows: int, prefix: Tensor | None, check: Callable[[], None]
    ) -> None:
        self._model, self._rows, self._prefix, self._check = model, rows, prefix, check
        # Multiplying by a transposed view is several times slower on some CPUs.
        self._prefix_keys = None if prefix is None else prefix[:, 0].mT.contiguous()
        self._prefix_length = 0 if prefix is None else prefix.shape[-2]
        self._tokens_per_pass = 128 if model.device.type == "cpu" else 1024
        self.capacity = 0
        """How many tokens the cache has room for in each row."""
        self.cache: dict[int, Tensor] = {}
        """For each layer: [keys or values, row, head, position, channel]."""

    def read(self, tokens: Sequence[Token], wanted: set[Token]) -> dict[Token, Tensor]:
        """Run tokens, sorted by row and position, and return the logits after the wanted ones."""
        if (longest := max(token.position for token in tokens) + 1) > self.capacity:
            self.capacity = longest + _CACHE_STEP
        logits: dict[Token, Tensor] = {}
        for chunk in chunked(tokens, self._tokens_per_pass):
            # The model must be asked for some logits, even in a chunk where none is wanted.
            kept = [at for at, token in enumerate(chunk) if token in wanted] or [0]
            rows, positions, ids = torch.tensor(chunk, device=self._model.device).T
            self._lay_out(chunk, rows, positions)
            output = type(self._model).forward(
                self._model,
                input_ids=ids[None],
                position_ids=positions[None] + self._prefix_length,
                use_cache=False,
                logits_to_keep=torch.tensor(kept, device=ids.device),
                packed_rows=self,
            )
            logits |= {chunk[at]: one for at, one in zip(kept, output.logits[0], strict=True)}
        return {token: logits[token] for token in wanted}

    def copy_row(self, source: int, destination: int) -> None:
        """Give a row the keys and values of another."""
        for cache in self.cache.values():
            cache[:, destination] = cache[:, source]

    def _lay_out(self, chunk: list[Token], rows: Tensor, positions: Tensor) -> None:
        """Work out, once for all layers, where the tokens stand in a rectangle of their rows."""
        starts = {token.row: token.position for token in reversed(chunk)}
        columns = [token.position - starts[token.row] for token in chunk]
        first, end = chunk[0].row, chunk[-1].row + 1
        # A slice of the cache costs nothing to take, but it includes the rows that have ended.
        is_dense = 2 * len(starts) > end - first
        self._cache_rows: slice | Tensor
        self._cache_rows, places = (
            (slice(first, end), rows - first) if is_dense else rows.unique(return_inverse=True)
        )
        self._cache_indices = rows, positions
        self._rectangle_indices = places, torch.tensor(columns, device=rows.device)
        self._rectangle = end - first if is_dense else len(starts), max(columns) + 1
        key_positions = torch.arange(-self._prefix_length, self.capacity, device=rows.device)
        self._distances = (positions[:, None] - key_positions)[:, None]
        self._is_future = self._distances[..., self._prefix_length :] < 0

    def attend(
        self, layer: int, query: Tensor, keys_values: Tensor, window: int | None, cap: float | None
    ) -> Tensor:
        """Attention for packed tokens.

        Args:
            layer: The layer's index.
            query: Scaled queries, as [token, key head, query head in its group, channel].
            keys_values: The tokens' own, as [token, keys or values, key head, channel].
            window: The width of a sliding window, if the layer has one.
            cap: The soft cap on scores, if the layer has one.
        """
        self._check()
        keys, values = self._store(layer, keys_values)
        # The row's own scores and the prefix's stay apart, as joining them would copy both.
        own = self._by_row(query, keys.mT).transpose(0, 1)
        parts = [(own, self._distances[..., self._prefix_length :])]
        if self._prefix_keys is not None:
            shared = _by_head(query.transpose(0, 1), self._prefix_keys[layer])
            parts.append((shared, self._distances[..., : self._prefix_length]))
        for scores, distances in parts:
            if cap:
                scores.div_(cap).tanh_().mul_(cap)
            if window:
                scores.masked_fill_(distances >= window, -torch.inf)
        own.masked_fill_(self._is_future, -torch.inf)
        highest = reduce(torch.maximum, (scores.amax(-1, keepdim=True) for scores, _ in parts))
        total = sum(scores.sub_(highest).exp_().sum(-1, keepdim=True) for scores, _ in parts)
        output = self._by_row(own.transpose(0, 1), values).transpose(0, 1)
        if self._prefix is not None:
            output += _by_head(shared, self._prefix[layer, 1])
        return (output / total).transpose(0, 1)

    def _store(self, layer: int, keys_values: Tensor) -> Tensor:
        """Add the tokens to the layer's cache, and return their rows' part of it."""
        _, _, heads, channels = keys_values.shape
        if layer not in self.cache:
            self.cache[layer] = keys_values.new_zeros(2, self._rows, heads, self.capacity, channels)
        elif growth := self.capacity - self.cache[layer].shape[-2]:
            self.cache[layer] = functional.pad(self.cache[layer], (0, 0, 0, growth))
        rows, positions = self._cache_indices
        self.cache[layer][:, rows, :, positions] = keys_values
        return self.cache[layer][:, self._cache_rows]

    def _by_row(self, packed: Tensor, matrices: Tensor) -> Tensor:
        """Multiply each token by its own row's [head, in, out] matrices, in one padded product."""
        (height, width), (rows, columns) = self._rectangle, self._rectangle_indices
        _, heads, group, size = packed.shape
        rectangle = packed.new_zeros(height, heads, width, group, size)
        rectangle[rows, :, columns] = packed
        product = rectangle.flatten(2, 3) @ matrices
        return product.unflatten(2, (width, group))[rows, :, columns]


def read_prefix(model: Any, tokens: Sequence[int], check: Callable[[], None]) -> Tensor:
    """Return a prefix's keys and values, as [layer, keys or values, head, position, channel]."""
    rows = PackedRows(model, 1, None, check)
    rows.read([Token(0, position, token) for position, token in enumerate(tokens)], set())
    return torch.stack([rows.cache[layer][:, 0, :, : len(tokens)] for layer in sorted(rows.cache)])


def _by_head(packed: Tensor, matrices: Tensor) -> Tensor:
    """Multiply [head, token, query head, in] by [head, in, out] matrices that all share."""
    return (packed.flatten(1, 2) @ matrices).unflatten(1, packed.shape[1:3])


def _attention(
    module: Any, query: Tensor, key: Tensor, value: Tensor, mask: None, **settings: Any
) -> tuple[Tensor, None]:
    """Call `PackedRows.attend` for transformers, whose tensors are [1, head, token, channel]."""
    queries = (query[0] * settings["scaling"]).transpose(0, 1).unflatten(1, (key.shape[1], -1))
    keys_values = torch.cat([key, value]).permute(2, 0, 1, 3)
    limits = settings.get("sliding_window"), settings.get("softcap")
    output = settings["packed_rows"].attend(module.layer_idx, queries, keys_values, *limits)
    return output.flatten(1, 2)[None], None


AttentionInterface.register(ATTENTION, _attention)
