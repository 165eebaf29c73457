"""Perplexity as the paper defines it: each text alone, no start token, exp of the mean loss."""

from __future__ import annotations

import functools
import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple

import torch
from torch.nn.functional import cross_entropy
from torch.nn.utils.rnn import pad_sequence
from transformers import AutoModelForCausalLM

from textattack_cf.errors import UsageError
from textattack_cf.metrics import DEFAULT_PERPLEXITY_MODEL
from textattack_cf.models.scoring import batches_by_length, load_pretrained, tokenizable

_LONGEST_WINDOW = 1024
_LOGITS_AT_ONCE = 2**24  # 64 MB
_REMEMBERED_TEXTS = 100_000


def perplexities(
    texts: Iterable[str], model: str = DEFAULT_PERPLEXITY_MODEL, *, progress: bool = False
) -> list[float | None]:
    """Each text's perplexity under a causal LM. A text of under two tokens has none."""
    return load_language_model(model).perplexities(list(texts), progress=progress)


@functools.cache
def load_language_model(name: str) -> LanguageModel:
    return LanguageModel(*load_pretrained(AutoModelForCausalLM, name, "perplexity model"))


class _Window(NamedTuple):
    text: str
    tokens: list[int]
    first_scored: int  # the tokens before this one are only context


class LanguageModel:
    """Scores texts in batches, and remembers recent ones: result files share their originals."""

    def __init__(self, model: Any, tokenizer: Any) -> None:
        self.model, self.tokenizer = model, tokenizer
        context = getattr(model.config, "max_position_embeddings", None) or _LONGEST_WINDOW
        self.window = min(context, _LONGEST_WINDOW)
        self._known: dict[str, float | None] = {}
        self._head_gives_logits = self._probe()

    def perplexities(self, texts: Sequence[str], *, progress: bool = False) -> list[float | None]:
        new = [text for text in dict.fromkeys(texts) if text not in self._known]
        self._known |= self._score(new, progress) if new else {}
        values = [self._known[text] for text in texts]
        for text in list(islice(self._known, max(0, len(self._known) - _REMEMBERED_TEXTS))):
            del self._known[text]
        return values

    @torch.inference_mode()
    def _probe(self) -> bool:
        """Refuse a model that reads ahead, and see whether its head can be run on its own."""
        tokens = torch.tensor([[3, 4, 5], [3, 4, 6]], device=self.model.device)
        logits = self.model(tokens, attention_mask=torch.ones_like(tokens)).logits
        if not torch.allclose(logits[0, :2], logits[1, :2], rtol=1e-4, atol=1e-4):
            raise UsageError(
                f"{self.model.name_or_path} is not a causal language model. "
                f"Choose one such as {DEFAULT_PERPLEXITY_MODEL}."
            )
        head, hidden = self.model.get_output_embeddings(), self._hidden(tokens, tokens > 0)
        return hidden.shape[-1] == head.weight.shape[-1] and torch.equal(head(hidden), logits)

    @torch.inference_mode()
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
        lengths = [len(window.tokens) for window in windows]
        losses = dict.fromkeys(texts, 0.0)
        for batch in batches_by_length(lengths, "Perplexity" if progress else None):
            chosen = [windows[index] for index in batch]
            for window, loss in zip(chosen, self._summed_losses(chosen), strict=True):
                losses[window.text] += loss
        return {
            text: math.exp(loss / (len(tokens[text]) - 1)) if len(tokens[text]) > 1 else None
            for text, loss in losses.items()
        }

    def _windows(self, text: str, tokens: list[int]) -> Iterator[_Window]:
        """Windows that overlap by half, and between them score every token but the first once."""
        start, scored = 0, 1
        while scored < len(tokens):
            yield _Window(text, tokens[start : start + self.window], scored - start)
            start, scored = start + self.window // 2, start + self.window

    def _summed_losses(self, windows: list[_Window]) -> list[float]:
        device = self.model.device
        tokens = pad_sequence([torch.tensor(w.tokens) for w in windows], batch_first=True)
        tokens = tokens.to(device)
        first, end = torch.tensor([(w.first_scored, len(w.tokens)) for w in windows]).to(device).T
        predicted = torch.arange(1, tokens.shape[1], device=device)
        real = predicted < end[:, None]
        scored = real & (predicted >= first[:, None])
        targets, losses = tokens[:, 1:][scored], []
        for logits in self._logits(tokens[:, :-1], real, scored):
            losses.append(cross_entropy(logits, targets[: len(logits)], reduction="none"))
            targets = targets[len(logits) :]
        by_window = torch.cat(losses).cpu().double().split(scored.sum(dim=1).tolist())
        return [loss.sum().item() for loss in by_window]

    def _logits(
        self, tokens: torch.Tensor, real: torch.Tensor, scored: torch.Tensor
    ) -> Iterator[torch.Tensor]:
        """The logits of the scored positions, in order, a bounded number at a time."""
        if self._head_gives_logits:
            head = self.model.get_output_embeddings()
            hidden = self._hidden(tokens, real)[scored]
            yield from map(head, hidden.split(_LOGITS_AT_ONCE // len(head.weight)))
        else:  # Gemma, Cohere and others rescale what the head gives.
            for row, mask, wanted in zip(tokens, real, scored, strict=True):
                yield self.model(row[None], attention_mask=mask[None].long()).logits[0, wanted]

    def _hidden(self, tokens: torch.Tensor, real: torch.Tensor) -> torch.Tensor:
        return self.model.base_model(tokens, attention_mask=real.long(), use_cache=False)[0]
