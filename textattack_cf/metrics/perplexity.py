"""Perplexity under a causal language model: exp of the mean token loss, with no start token.

That is the definition in McAleese & Keane 2024, where each text is scored alone. The same values
are computed here in batches. A batch is a prefix tree of its texts, laid out as one sequence with
an attention mask that lets a token see only its ancestors. So nothing is padded, and the start that
a counterfactual shares with its original is computed once.
"""

from __future__ import annotations

import functools
import math
import warnings
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from cachetools import LRUCache
from torch.nn.functional import linear
from transformers import AutoModelForCausalLM
from transformers.activations import NewGELUActivation

from textattack_cf.errors import UsageError
from textattack_cf.models.pretrained import load_pretrained
from textattack_cf.models.tokens import token_bar, tokenizable
from textattack_cf.options.common import DEFAULT_PERPLEXITY_MODEL

_MAX_WINDOW = 1024  # tokens
# Matrix products gain nothing from a larger tree, and the cost of attention grows with it.
_MAX_TREE_TOKENS = 256
# Logits are computed for this many vocabulary entries at a time. On a CPU they then stay in cache.
_VOCABULARY_BLOCK_CPU = 256
_VOCABULARY_BLOCK_GPU = 32768
REMEMBERED_TEXTS = 100_000
"""How many texts' perplexities each model keeps in memory."""


def perplexities(
    texts: Iterable[str], model: str = DEFAULT_PERPLEXITY_MODEL, *, progress: bool = False
) -> list[float | None]:
    """Return each text's perplexity under a causal LM, or None if it has under two tokens."""
    return load_language_model(model).perplexities(list(texts), progress=progress)


@functools.cache
def load_language_model(name: str) -> LanguageModel:
    """Load a causal LM from the hub or a folder, once for each process."""
    model, tokenizer = load_pretrained(AutoModelForCausalLM, name, "perplexity model")
    for module in list(model.modules()):
        if isinstance(getattr(module, "act", None), NewGELUActivation):
            module.act = torch.nn.GELU("tanh")  # The same function, in one kernel and not eight.
    return LanguageModel(model, tokenizer)


class _Window(NamedTuple):
    """A stretch of the tokens of `text` that fits the model's context."""

    tokens: list[int]
    first_scored: int = 1  # The tokens before this one are only context.
    text: str = ""


class _PrefixTree:
    """A batch of windows, in which windows that start alike share their first nodes."""

    def __init__(self, windows: Iterable[_Window] = ()) -> None:
        self.windows: list[_Window] = []
        self.nodes: dict[tuple[int, int], int] = {}  # (parent, token) -> place in the sequence
        self.predictions: list[tuple[int, int]] = []  # (node, the token that follows it)
        for window in windows:
            self.add(window)

    def add(self, window: _Window) -> None:
        self.windows.append(window)
        node = -1
        for position in range(1, len(window.tokens)):
            node = self.nodes.setdefault((node, window.tokens[position - 1]), len(self.nodes))
            if position >= window.first_scored:
                self.predictions.append((node, window.tokens[position]))

    def inputs(self) -> dict[str, torch.Tensor]:
        """Return the model's inputs. A node sees its ancestors, and its position is its depth."""
        tokens = torch.tensor([[token for _, token in self.nodes]])
        if len(self.windows) == 1:
            return {"input_ids": tokens, "attention_mask": torch.ones_like(tokens)}
        visible = np.eye(len(self.nodes), dtype=bool)
        for (parent, _), node in self.nodes.items():
            if parent >= 0:
                visible[node] |= visible[parent]
        mask = np.where(visible, np.float32(0), np.finfo(np.float32).min)
        return {
            "input_ids": tokens,
            "attention_mask": torch.from_numpy(mask)[None, None],
            "position_ids": torch.from_numpy(visible.sum(axis=1) - 1)[None],
        }


class LanguageModel:
    """A causal LM that scores texts in batches.

    It remembers recent texts, because result files tend to share their originals.
    """

    def __init__(self, model: Any, tokenizer: Any) -> None:
        self.model, self.tokenizer = model, tokenizer
        self.window = min(_MAX_WINDOW, self._config_length("max_position_embeddings"))
        self._known: LRUCache[str, float | None] = LRUCache(REMEMBERED_TEXTS)
        self._refuse_unless_causal()
        self._head_gives_logits = self._has_plain_head()
        # A tree must not be longer than local attention reaches.
        local = min(self._config_length("sliding_window"), self._config_length("window_size"))
        largest_tree = min(_MAX_TREE_TOKENS, self.window, local)
        self.max_tree_tokens = largest_tree if self._supports_trees() else 0

    def perplexities(self, texts: Sequence[str], *, progress: bool = False) -> list[float | None]:
        """Return each text's perplexity, or None if it has under two tokens."""
        values = {text: self._known[text] for text in texts if text in self._known}
        if new := [text for text in dict.fromkeys(texts) if text not in values]:
            values |= self._score(new, progress)
        self._known.update(values)
        return [values[text] for text in texts]

    def _score(self, texts: list[str], progress: bool) -> dict[str, float | None]:
        # A special token's name inside a text is that text's own characters, not a command.
        encoded = self.tokenizer(
            [tokenizable(text) for text in texts],
            add_special_tokens=False,
            split_special_tokens=True,
            verbose=False,
        ).input_ids
        tokens = dict(zip(texts, encoded, strict=True))
        windows = [window for text in texts for window in self._windows(text, tokens[text])]
        losses = dict.fromkeys(texts, 0.0)
        total = sum(len(window.tokens) for window in windows)
        with token_bar("Perplexity" if progress else None, total) as bar:
            for tree in self._trees(windows):
                for window, loss in zip(tree.windows, self._summed_losses(tree), strict=True):
                    losses[window.text] += loss
                    bar.update(len(window.tokens))
        return {
            text: math.exp(loss / (len(tokens[text]) - 1)) if len(tokens[text]) > 1 else None
            for text, loss in losses.items()
        }

    def _windows(self, text: str, tokens: list[int]) -> Iterator[_Window]:
        """Yield windows that overlap by half, and score each token but the first exactly once."""
        start, scored = 0, 1
        while scored < len(tokens):
            yield _Window(tokens[start : start + self.window], scored - start, text)
            start, scored = start + self.window // 2, start + self.window

    def _trees(self, windows: list[_Window]) -> Iterator[_PrefixTree]:
        """Batch the windows, sorted so that equal starts come together. A long one goes alone."""
        tree = _PrefixTree()
        for window in sorted(windows):
            if tree.windows and len(tree.nodes) + len(window.tokens) > self.max_tree_tokens:
                yield tree
                tree = _PrefixTree()
            tree.add(window)
        if tree.windows:
            yield tree

    @torch.inference_mode()
    def _summed_losses(self, tree: _PrefixTree) -> list[float]:
        """Return the total token loss of each window in the tree."""
        inputs = {name: tensor.to(self.model.device) for name, tensor in tree.inputs().items()}
        nodes, targets = torch.tensor(tree.predictions, device=self.model.device).T
        if self._head_gives_logits:
            hidden = self.model.base_model(**inputs, use_cache=False)[0][0]
            losses = _head_losses(self.model.get_output_embeddings(), hidden, nodes, targets)
        else:
            logits = self.model(**inputs, use_cache=False).logits[0]
            totals = torch.cat([rows.logsumexp(dim=1) for rows in logits.split(64)])
            losses = totals[nodes] - logits[nodes, targets]
        counts = [len(window.tokens) - window.first_scored for window in tree.windows]
        return [part.sum().item() for part in losses.cpu().double().split(counts)]

    def _config_length(self, setting: str) -> int:
        return int(getattr(self.model.config, setting, None) or _MAX_WINDOW)

    @torch.inference_mode()
    def _refuse_unless_causal(self) -> None:
        """Raise a `UsageError` if a later token changes the logits of earlier ones."""
        # Two passes, since the rows of one batch are rounded differently on several threads.
        first, second = (
            self.model(tokens, attention_mask=torch.ones_like(tokens)).logits[0, :2]
            for tokens in torch.tensor([[[3, 4, 5]], [[3, 4, 6]]], device=self.model.device)
        )
        if not torch.allclose(first, second, rtol=1e-4, atol=1e-4):
            raise UsageError(
                f"{self.model.name_or_path} is not a causal language model. "
                f"Choose one such as {DEFAULT_PERPLEXITY_MODEL}."
            )

    @torch.inference_mode()
    def _has_plain_head(self) -> bool:
        """Test whether the logits are just a linear layer's output, as `_head_losses` needs.

        Gemma, Cohere and others rescale their logits.
        """
        tokens = torch.tensor([[3, 4]], device=self.model.device)
        inputs = {"input_ids": tokens, "attention_mask": torch.ones_like(tokens)}
        head, hidden = self.model.get_output_embeddings(), self.model.base_model(**inputs)[0]
        return (
            type(head) is torch.nn.Linear
            and hidden.shape[-1] == head.in_features
            and torch.equal(head(hidden), self.model(**inputs).logits)
        )

    def _supports_trees(self) -> bool:
        """Test whether a window gets the same loss in a tree as alone.

        ALiBi and state-space models refuse or ignore a tree's mask and positions.
        """
        windows = [_Window([3, 4, 5, 6, 7, 8]), _Window([3, 9, 10, 11])]
        alone = self._summed_losses(_PrefixTree(windows[1:]))[0]
        try:
            with warnings.catch_warnings(action="ignore"):
                together = self._summed_losses(_PrefixTree(windows))[1]
        except (TypeError, ValueError, RuntimeError, IndexError, AssertionError):
            return False
        return math.isclose(together, alone, abs_tol=1e-3)


def _head_losses(
    head: torch.nn.Linear, hidden: torch.Tensor, nodes: torch.Tensor, targets: torch.Tensor
) -> torch.Tensor:
    """Return each target's cross-entropy, with only one block of logits in memory at a time.

    Args:
        head: The model's output layer.
        hidden: The last hidden state of each node of the tree.
        nodes: For each prediction, the node that makes it.
        targets: For each prediction, the token that really follows.
    """
    used, place = nodes.unique(return_inverse=True)
    states = hidden[used]
    bias = head.weight.new_zeros(head.out_features) if head.bias is None else head.bias
    size = _VOCABULARY_BLOCK_CPU if hidden.is_cpu else _VOCABULARY_BLOCK_GPU
    blocks = zip(head.weight.split(size), bias.split(size), strict=True)
    totals = torch.stack([linear(states, *block).logsumexp(dim=1) for block in blocks]).logsumexp(0)
    return totals[place] - (hidden[nodes] * head.weight[targets]).sum(dim=1) - bias[targets]
