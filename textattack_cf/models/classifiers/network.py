"""A transformers classifier seen from inside: logits, embeddings and gradients.

The reference is the model on one text alone. Batches, the fast path and gradients each have to
agree with it on a few probes before they are used, and are dropped if they fail later.
"""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property, partial
from typing import Any

import torch
from torch import Tensor, nn

from textattack_cf.models import tokens
from textattack_cf.models.classifiers.fallback import Fallback
from textattack_cf.models.classifiers.fingerprint import fingerprint
from textattack_cf.models.classifiers.gradients import Embedded, Gradient, lead
from textattack_cf.models.devices import best_device
from textattack_cf.models.fast import encoder
from textattack_cf.models.fast.classifier import FastClassifier
from textattack_cf.models.memory import release_freed_memory
from textattack_cf.models.tokens import Tokens
from textattack_cf.models.vocabulary import Vocabulary
from textattack_cf.text.words import Fields

PROBES = [{"text": text} for text in (encoder.PROBE, *encoder.PROBE.split(","))]
FAR_OFF = 0.25
"""An approximation that misses a probability by more than this is of no use."""

# Relative to the largest logit: more than float32's rounding, and less than half precision's.
_ROUNDING = 5e-4
_TOKEN_BUDGET = 1536
_GPU_TOKEN_BUDGET = 32768

_FromVectors = Callable[[Tensor, Tokens], tuple[Tensor, Tensor]]


class Network:
    """Never changes `model`: not its weights, gradients, mode or device.

    `column` picks one logit, of a one-logit or multi-label head, to read as two classes.
    `pipeline` is the model's text-classification pipeline, if that is how its owner calls it.
    """

    def __init__(
        self, model: Any, tokenizer: Any, column: int | None, fast: bool, pipeline: Any = None
    ) -> None:
        self.model, self.tokenizer, self._column, self._fast = model, tokenizer, column, fast
        self._pipeline = pipeline
        own = pipeline._preprocess_params if pipeline else {}
        self.window = own.get("max_length") or tokens.window(model, tokenizer)
        self._cutting = {"truncation": own.get("truncation") or True, "max_length": self.window}
        self._shortcut: FastClassifier | None = None
        self._batches_are_close = False

    def __reduce__(self) -> tuple[Any, ...]:
        return Network, (self.model, self.tokenizer, self._column, self._fast, self._pipeline)

    @cached_property
    def fingerprint(self) -> str:
        return fingerprint(self.model, self.tokenizer, self._column)

    def outputs(self, rows: Sequence[Fields]) -> Tensor:
        """Every logit of the head, as the model gives it for each text alone."""
        if len(rows) == 1:
            return self._alone(rows)
        together = partial(self._together, self.model, rows)
        return self.batching.run(together, partial(self._alone, rows))

    def logits(self, rows: Sequence[Fields]) -> Tensor:
        """Class logits from the model itself, at its own precision."""
        return self._classes(self.outputs(rows))

    @property
    def approximate(self) -> bool:
        """Whether `estimate` differs from `logits`."""
        return self.estimating.is_on

    def estimate(self, rows: Sequence[Fields]) -> Tensor:
        """Class logits by the quickest route."""
        return self._classes(
            self.estimating.run(lambda: _finite(self._quickly(rows)), lambda: self.outputs(rows))
        )

    def sees_all_of(self, fields: Fields) -> bool:
        (text,) = tokens.tokenize(self.tokenizer, [fields], self.window + 1)
        return len(text.ids) <= self.window

    def locate(self, fields: Fields) -> Tokens:
        return tokens.locate(self.tokenizer, fields, self.window)

    @cached_property
    def embeddings(self) -> Tensor:
        if self.approximate and self._shortcut:
            return self._shortcut.encoder.embeddings.word_embeddings.weight.detach()
        return self._working_model.get_input_embeddings().weight.detach().float()

    @cached_property
    def vocabulary(self) -> Vocabulary:
        return Vocabulary(self.tokenizer, len(self.embeddings))

    def run_from(self, vectors: Tensor, text: Tokens) -> tuple[Tensor, Tensor]:
        """Class logits and last hidden states, from word embeddings. Differentiable."""
        return self._by_either_route(lambda run: run(vectors, text))

    def gradient(self, fields: Fields, aim: int | None, exact: bool = False) -> Gradient | None:
        """Toward the class `aim`, or toward the runner-up. None once gradients are dropped."""
        return self.gradients.run(lambda: self._gradient(fields, aim, exact), lambda: None)

    @cached_property
    def batching(self) -> Fallback:
        guard = Fallback("batches")
        if (logits := guard.run(lambda: self._padding[1], lambda: None)) is None:
            return guard
        self._batches_are_close = self._miss(logits) <= FAR_OFF
        is_exact = (logits - self._truth).abs().max() <= _ROUNDING * self._truth.abs().max()
        if not self._batches_are_close:
            guard.drop("they change its scores")
        elif not is_exact or is_half_precision(self.model):
            guard.is_on = False  # They are an approximation then, which only `estimate` takes.
        return guard

    @cached_property
    def estimating(self) -> Fallback:
        guard = Fallback("the fast path", self._fast)
        guard.run(partial(self._prove_quick_route, guard), lambda: None)
        return guard

    @cached_property
    def gradients(self) -> Fallback:
        # Only a fast tokenizer says which characters a gradient belongs to.
        guard = Fallback("gradients", self.tokenizer.is_fast)
        guard.run(partial(self._prove_gradients, guard), lambda: None)
        return guard

    def _prove_quick_route(self, guard: Fallback) -> None:
        if encoder.is_supported(self.model):
            self._shortcut = FastClassifier(self.model, self._tokenized(PROBES)[0])
        elif self.batching.is_on:
            guard.is_on = self._working_model is not self.model
        else:
            guard.is_on = self._batches_are_close
        if guard.is_on and (miss := self._miss(_finite(self._quickly(PROBES)))) > FAR_OFF:
            guard.drop(f"it misses a probability by {miss:.2f}")

    def _prove_gradients(self, guard: Fallback) -> None:
        text = self.locate(PROBES[0])
        with torch.no_grad():
            logits, _ = self.run_from(self.embeddings[text.ids], text)
        truth = self._classes(self._truth)[0]
        if (logits.cpu().softmax(0) - truth.softmax(0)).abs().max() > FAR_OFF:
            guard.drop("it scores its own embeddings differently")
        elif not self._gradient(PROBES[0], None).values.any():
            guard.drop("they are all zero")

    @cached_property
    def _truth(self) -> Tensor:
        return self._alone(PROBES)

    def _miss(self, logits: Tensor) -> float:
        ours, true = (self._classes(outputs).softmax(1) for outputs in (logits, self._truth))
        return float((ours - true).abs().max().nan_to_num(1))

    @cached_property
    def _padding(self) -> tuple[bool, Tensor]:
        """Whether to pad on the left, and the probes' logits that way.

        The tokenizer's side is only a hint: XLNet needs the left, and GPT-2 goes wrong there.
        """
        texts = self._tokenized(PROBES)
        sides = (False, True) if self.tokenizer.padding_side == "left" else (False,)
        tried = [
            (on_left, self._in_batches(texts, partial(self._padded, self.model, on_left)))
            for on_left in sides
        ]
        return min(tried, key=lambda way: (way[1] - self._truth).abs().nan_to_num(1e9).max().item())

    @cached_property
    def _working_model(self) -> Any:
        """The model for the search where there is no shortcut: a copy on an idle GPU, or itself."""
        is_idle = self.model.device.type == "cpu" and best_device().type != "cpu"
        if self._fast and is_idle and not self._shortcut:
            return copy.deepcopy(self.model).to(best_device())
        return self.model

    def _alone(self, rows: Sequence[Fields]) -> Tensor:
        with torch.no_grad(), evaluating(self.model):
            return torch.stack([self._call(*row.values()).cpu().double() for row in rows])

    def _call(self, *texts: str) -> Tensor:
        if self._pipeline is None:
            inputs = self.tokenizer(*texts, return_tensors="pt", **self._cutting)
            return self.model(**inputs.to(self.model.device))[0][0]
        row = dict(zip(("text", "text_pair"), texts, strict=False))
        answer = self._pipeline(row, top_k=None, function_to_apply="none", **self._cutting)
        by_label = {entry["label"]: entry["score"] for entry in answer}
        names = self.model.config.id2label
        return torch.tensor([by_label[names[index]] for index in range(len(names))])

    def _together(self, model: Any, rows: Sequence[Fields]) -> Tensor:
        run = partial(self._padded, model, self._padding[0])
        return self._in_batches(self._tokenized(rows), run)

    def _quickly(self, rows: Sequence[Fields]) -> Tensor:
        if self._shortcut is None:
            return self._together(self._working_model, rows)
        with torch.inference_mode():
            return self._in_batches(self._tokenized(rows), self._shortcut.logits)

    def _tokenized(self, rows: Sequence[Fields]) -> list[Tokens]:
        return tokens.tokenize(self.tokenizer, rows, self.window)

    def _in_batches(self, texts: list[Tokens], run: Callable[[list[Tokens]], Tensor]) -> Tensor:
        budget = _TOKEN_BUDGET if best_device().type == "cpu" else _GPU_TOKEN_BUDGET
        order = list(tokens.batches_by_length([len(text.ids) for text in texts], budget=budget))
        parts = []
        for batch in order:
            # In this order, as Apple's GPUs have no float64.
            parts.append(run([texts[i] for i in batch]).cpu().double())
            release_freed_memory()
        return torch.cat(parts)[torch.tensor([i for batch in order for i in batch]).argsort()]

    def _padded(self, model: Any, on_left: bool, batch: Sequence[Tokens]) -> Tensor:
        with torch.no_grad(), evaluating(model):
            return model(**self._inputs(model, batch, on_left))[0]

    def _inputs(self, model: Any, batch: Sequence[Tokens], on_left: bool) -> dict[str, Tensor]:
        length = max(len(text.ids) for text in batch)

        def pad(rows: list[list[int]], filler: int) -> Tensor:
            fills = [[filler] * (length - len(row)) for row in rows]
            pairs = zip(fills, rows, strict=True) if on_left else zip(rows, fills, strict=True)
            return torch.tensor([one + other for one, other in pairs], device=model.device)

        inputs = {
            "input_ids": pad([text.ids for text in batch], model.config.pad_token_id or 0),
            "attention_mask": pad([[1] * len(text.ids) for text in batch], 0),
            "token_type_ids": pad([text.segments for text in batch], 0),
        }
        return {name: inputs[name] for name in inputs if name in self.tokenizer.model_input_names}

    def _gradient(self, fields: Fields, aim: int | None, exact: bool = False) -> Gradient:
        text = self.locate(fields)

        def by(run: _FromVectors) -> Gradient:
            vectors = self.embeddings[text.ids].requires_grad_()
            logits, _ = run(vectors, text)
            toward = int(logits.argsort(descending=True)[1]) if aim is None else aim
            (values,) = torch.autograd.grad(lead(logits, toward), vectors)
            return Gradient(text, vectors.detach(), _finite(values))

        with torch.inference_mode(False), torch.enable_grad():
            return by(self._model_from) if exact else self._by_either_route(by)

    def _by_either_route(self, job: Callable[[_FromVectors], Any]) -> Any:
        plain = partial(job, self._model_from)
        if self.approximate and self._shortcut:
            return self.estimating.run(partial(job, self._shortcut_from), plain)
        return plain()

    def _shortcut_from(self, vectors: Tensor, text: Tokens) -> tuple[Tensor, Tensor]:
        assert self._shortcut
        states = self._shortcut.encoder.states_from(vectors, text)
        return self._classes(self._shortcut.head(states[:1]))[0], states

    def _model_from(self, vectors: Tensor, text: Tokens) -> tuple[Tensor, Tensor]:
        model = self._working_model
        inputs = self._inputs(model, [text], on_left=False)
        with evaluating(model), Embedded(model.get_input_embeddings().weight, vectors):
            output = model(**inputs, output_hidden_states=True, return_dict=True)
        layers = output.get("encoder_hidden_states") or output.hidden_states
        # Prompt tuning puts states of its own first.
        return self._classes(output.logits.float())[0], layers[-1][0, -len(vectors) :].float()

    def _classes(self, logits: Tensor) -> Tensor:
        if self._column is None:
            return logits
        logit = logits[:, self._column]
        return torch.stack([torch.zeros_like(logit), logit], dim=1)


def is_half_precision(model: Any) -> bool:
    """If so, a text's scores depend a little on its batch, even where a probe does not show it."""
    return any(weight.dtype in (torch.float16, torch.bfloat16) for weight in model.parameters())


@contextmanager
def evaluating(model: nn.Module) -> Iterator[None]:
    """Turn dropout off for the time being."""
    training = [part for part in model.modules() if part.training]
    for part in training:
        part.training = False
    try:
        yield
    finally:
        for part in training:
            part.training = True


def _finite(values: Tensor) -> Tensor:
    if not values.isfinite().all():
        raise ArithmeticError("a value is not a finite number")
    return values
