"""A transformers classifier seen from inside: logits, embeddings and gradients."""

from __future__ import annotations

import copy
import hashlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import torch
from torch import Tensor, nn

from textattack_cf.cache import digest
from textattack_cf.models import tokens
from textattack_cf.models.fast import encoder
from textattack_cf.models.fast.shortcut import Shortcut
from textattack_cf.models.memory import release_freed_memory
from textattack_cf.models.tokens import Tokens
from textattack_cf.models.vocabulary import Vocabulary
from textattack_cf.text.words import Fields, Word

_TOKEN_BUDGET = 1536
_GPU_TOKEN_BUDGET = 32768
# The fast path is dropped if it misses a probability by more than this on the probe texts.
_TOLERANCE = 0.25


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


class Network:
    """Never changes `model`: not its weights, gradients, mode or device.

    `column` picks one logit, of a one-logit or multi-label head, to read as two classes.
    """

    def __init__(self, model: Any, tokenizer: Any, column: int | None, fast: bool) -> None:
        self.model, self.tokenizer, self._column, self._fast = model, tokenizer, column, fast
        self.window = tokens.window(model, tokenizer)

    def __reduce__(self) -> tuple[Any, ...]:
        return Network, (self.model, self.tokenizer, self._column, self._fast)

    @cached_property
    def fingerprint(self) -> str:
        """Changes with any weight."""
        weights = hashlib.sha1(usedforsecurity=False)
        for weight in self.model.parameters():
            weights.update(weight.detach().cpu().contiguous().view(-1).view(torch.uint8).numpy())
        return digest(weights.hexdigest(), self.tokenizer.get_vocab(), self._column)

    @property
    def approximate(self) -> bool:
        """Whether `estimate` differs from `logits`."""
        return self._shortcut is not None or self._working_model is not self.model

    def logits(self, rows: Sequence[Fields]) -> Tensor:
        """Class logits from the model itself, at its own precision."""
        return self._in_batches(rows, lambda batch: self._padded(self.model, batch))

    def estimate(self, rows: Sequence[Fields]) -> Tensor:
        """Class logits by the quickest route."""
        if self._shortcut:
            return self._in_batches(rows, self._shortcut.logits)
        return self._in_batches(rows, lambda batch: self._padded(self._working_model, batch))

    def sees_all_of(self, fields: Fields) -> bool:
        (text,) = tokens.tokenize(self.tokenizer, [fields], self.window + 1)
        return len(text.ids) <= self.window

    def locate(self, fields: Fields) -> Tokens:
        return tokens.locate(self.tokenizer, fields, self.window)

    @cached_property
    def embeddings(self) -> Tensor:
        if self._shortcut:
            return self._shortcut.encoder.embeddings.word_embeddings.weight.detach()
        return self._working_model.get_input_embeddings().weight.detach().float()

    @cached_property
    def vocabulary(self) -> Vocabulary:
        return Vocabulary(self.tokenizer, len(self.embeddings))

    def run_from(self, vectors: Tensor, text: Tokens) -> tuple[Tensor, Tensor]:
        """Class logits and last hidden states, from word embeddings. Differentiable."""
        if self._shortcut:
            states = self._shortcut.encoder.states_from(vectors, text)
            return self._classes(self._shortcut.head(states[:1]))[0], states
        model = self._working_model
        inputs = self._inputs(model, [text])
        del inputs["input_ids"]
        with _evaluating(model):
            output = model(
                inputs_embeds=vectors[None].to(model.dtype), output_hidden_states=True, **inputs
            )
        return self._classes(output.logits.float())[0], output.hidden_states[-1][0].float()

    def gradient(self, fields: Fields, aim: int | None) -> Gradient:
        """Toward the class `aim`, or toward the runner-up."""
        text = self.locate(fields)
        with torch.inference_mode(False), torch.enable_grad():
            vectors = self.embeddings[text.ids].requires_grad_()
            logits, _ = self.run_from(vectors, text)
            if aim is None:
                aim = int(logits.argsort(descending=True)[1])
            (values,) = torch.autograd.grad(lead(logits, aim), vectors)
        return Gradient(text, vectors.detach(), values)

    @cached_property
    def _shortcut(self) -> Shortcut | None:
        if not (self._fast and encoder.is_supported(self.model)):
            return None
        probes = [{"text": text} for text in (encoder.PROBE, *encoder.PROBE.split(","))]
        shortcut = Shortcut(self.model, tokens.tokenize(self.tokenizer, probes, self.window)[0])
        estimated, true = self._in_batches(probes, shortcut.logits), self.logits(probes)
        error = (estimated.softmax(1) - true.softmax(1)).abs().max()
        return shortcut if error <= _TOLERANCE else None

    @cached_property
    def _working_model(self) -> Any:
        """The model for the search where there is no shortcut: a copy on an idle GPU, or itself."""
        if self._fast and self.model.device.type == "cpu" and torch.cuda.is_available():
            return copy.deepcopy(self.model).to("cuda")
        return self.model

    def _in_batches(self, rows: Sequence[Fields], run: Any) -> Tensor:
        texts = tokens.tokenize(self.tokenizer, rows, self.window)
        budget = _GPU_TOKEN_BUDGET if torch.cuda.is_available() else _TOKEN_BUDGET
        if self.model.config.pad_token_id is None:
            budget = 0  # Such a model cannot find the end of a padded text.
        order = list(tokens.batches_by_length([len(text.ids) for text in texts], budget=budget))
        parts = []
        with torch.inference_mode():
            for batch in order:
                parts.append(run([texts[i] for i in batch]).double().cpu())
                release_freed_memory()
        positions = torch.tensor([i for batch in order for i in batch]).argsort()
        return self._classes(torch.cat(parts)[positions])

    def _padded(self, model: Any, batch: Sequence[Tokens]) -> Tensor:
        with _evaluating(model):
            return model(**self._inputs(model, batch)).logits

    def _inputs(self, model: Any, batch: Sequence[Tokens]) -> dict[str, Tensor]:
        length = max(len(text.ids) for text in batch)
        on_left = self.tokenizer.padding_side == "left"

        def pad(rows: list[list[int]], filler: int) -> Tensor:
            fills = [[filler] * (length - len(row)) for row in rows]
            pairs = zip(fills, rows, strict=True) if on_left else zip(rows, fills, strict=True)
            return torch.tensor([one + other for one, other in pairs], device=model.device)

        inputs = {
            "input_ids": pad([text.ids for text in batch], model.config.pad_token_id or 0),
            "attention_mask": pad([[1] * len(text.ids) for text in batch], 0),
        }
        if "token_type_ids" in self.tokenizer.model_input_names:
            inputs["token_type_ids"] = pad([text.segments for text in batch], 0)
        return inputs

    def _classes(self, logits: Tensor) -> Tensor:
        if self._column is None:
            return logits
        logit = logits[:, self._column]
        return torch.stack([torch.zeros_like(logit), logit], dim=1)


def lead(logits: Tensor, aim: int) -> Tensor:
    """How far a class is ahead of the best other. Unlike a probability, it does not saturate."""
    return logits[aim] - torch.cat([logits[:aim], logits[aim + 1 :]]).max()


@contextmanager
def _evaluating(model: nn.Module) -> Iterator[None]:
    """Turn dropout off for the time being."""
    training = [part for part in model.modules() if part.training]
    for part in training:
        part.training = False
    try:
        yield
    finally:
        for part in training:
            part.training = True
