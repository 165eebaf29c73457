"""`Network`: the logits, embeddings and gradients of a transformers classifier.

The reference is always the user's model, run on one text at a time. Batches, the fast path and
gradients are shortcuts. Each must agree with the reference on a few probe texts before it is used,
and is dropped if it fails later.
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
from textattack_cf.models.classifiers.fallback import MAX_PROBABILITY_ERROR, PROBES, Fallback
from textattack_cf.models.classifiers.gradients import Gradient, InjectedEmbeddings, logit_margin
from textattack_cf.models.devices import best_device, release_freed_memory
from textattack_cf.models.fast import encoder
from textattack_cf.models.fast.encoder import FastClassifier
from textattack_cf.models.pretrained import fingerprint
from textattack_cf.models.tokens import Tokens, Vocabulary
from textattack_cf.text.words import Fields

# As a share of the largest logit: more than float32's rounding, and less than half precision's.
_FLOAT32_TOLERANCE = 5e-4
# The most tokens in a padded batch, on a CPU and on a GPU.
_TOKEN_BUDGET = 1536
_GPU_TOKEN_BUDGET = 32768

# A function from a text's word embeddings and tokens to its class logits and last hidden states.
_FromVectors = Callable[[Tensor, Tokens], tuple[Tensor, Tensor]]


class Network:
    """Runs a transformers classifier without changing its weights, gradients, mode or device.

    Args:
        model: A model with a sequence classification head.
        tokenizer: Its tokenizer.
        column: For a one-logit or multi-label head, the logit to read as two classes.
        fast: Whether `estimate` may use an approximation.
        pipeline: The model's text-classification pipeline, if that is how the user calls it.
    """

    def __init__(
        self, model: Any, tokenizer: Any, column: int | None, fast: bool, pipeline: Any = None
    ) -> None:
        self.model, self.tokenizer, self._column, self._fast = model, tokenizer, column, fast
        self._pipeline = pipeline
        own = pipeline._preprocess_params if pipeline else {}
        self.window = own.get("max_length") or tokens.window(model, tokenizer)
        self._truncation = {"truncation": own.get("truncation") or True, "max_length": self.window}
        self._fast_model: FastClassifier | None = None
        self._batches_are_close = False

    def __reduce__(self) -> tuple[Any, ...]:
        return Network, (self.model, self.tokenizer, self._column, self._fast, self._pipeline)

    @cached_property
    def fingerprint(self) -> str:
        """A key that changes with any weight of the model."""
        return fingerprint(self.model, self.tokenizer, self._column)

    def outputs(self, rows: Sequence[Fields]) -> Tensor:
        """Return every logit of the head, as the model gives it for each text alone."""
        if len(rows) == 1:
            return self._single_outputs(rows)
        together = partial(self._batched_outputs, self.model, rows)
        return self.batching.run(together, partial(self._single_outputs, rows))

    def logits(self, rows: Sequence[Fields]) -> Tensor:
        """Return the class logits from the model itself, at its own precision."""
        return self._as_classes(self.outputs(rows))

    @property
    def approximate(self) -> bool:
        """Whether `estimate` differs from `logits`."""
        return self.estimating.is_on

    def estimate(self, rows: Sequence[Fields]) -> Tensor:
        """Return the class logits from the fast path, or from the model if that is off."""
        return self._as_classes(
            self.estimating.run(
                lambda: _finite(self._approximate_outputs(rows)), lambda: self.outputs(rows)
            )
        )

    def sees_all_of(self, fields: Fields) -> bool:
        """Test whether a row fits in the model's window without truncation."""
        (text,) = tokens.tokenize(self.tokenizer, [fields], self.window + 1)
        return len(text.ids) <= self.window

    def locate(self, fields: Fields) -> Tokens:
        """Tokenize a row, and record each token's characters."""
        return tokens.locate(self.tokenizer, fields, self.window)

    @cached_property
    def embeddings(self) -> Tensor:
        """The word embedding matrix, in float32."""
        if self.approximate and self._fast_model:
            return self._fast_model.encoder.embeddings.word_embeddings.weight.detach()
        return self._working_model.get_input_embeddings().weight.detach().float()

    @cached_property
    def vocabulary(self) -> Vocabulary:
        """The model's tokens that are whole words."""
        return Vocabulary(self.tokenizer, len(self.embeddings))

    def run_from(self, vectors: Tensor, text: Tokens) -> tuple[Tensor, Tensor]:
        """Return class logits and last hidden states from word embeddings, differentiably."""
        return self._with_fastest_model(lambda run: run(vectors, text))

    def gradient(self, fields: Fields, aim: int | None, exact: bool = False) -> Gradient | None:
        """Return the gradient toward the class `aim`, or None if gradients were dropped.

        If `aim` is None, it is the second likeliest class. `exact` bypasses the fast path.
        """
        return self.gradients.run(lambda: self._gradient(fields, aim, exact), lambda: None)

    @cached_property
    def batching(self) -> Fallback:
        """Whether batches score as single texts do. It is checked on first use."""
        fallback = Fallback("batches")
        if (logits := fallback.run(lambda: self._padding[1], lambda: None)) is None:
            return fallback
        self._batches_are_close = self._probe_error(logits) <= MAX_PROBABILITY_ERROR
        is_exact = (
            logits - self._reference
        ).abs().max() <= _FLOAT32_TOLERANCE * self._reference.abs().max()
        if not self._batches_are_close:
            fallback.drop("they change its scores")
        elif not is_exact or is_half_precision(self.model):
            fallback.is_on = False  # Batches are then an approximation, used only by `estimate`.
        return fallback

    @cached_property
    def estimating(self) -> Fallback:
        """Whether the fast path is in use. It is built and checked on first use."""
        fallback = Fallback("the fast path", self._fast)
        fallback.run(partial(self._set_up_fast_path, fallback), lambda: None)
        return fallback

    @cached_property
    def gradients(self) -> Fallback:
        """Whether gradients are available. They are checked on first use."""
        # Only a fast tokenizer says which characters a gradient belongs to.
        fallback = Fallback("gradients", self.tokenizer.is_fast)
        fallback.run(partial(self._check_gradients, fallback), lambda: None)
        return fallback

    def _set_up_fast_path(self, fallback: Fallback) -> None:
        """Choose the fastest way to run the model, and drop it if it is far off on the probes."""
        if encoder.is_supported(self.model):
            self._fast_model = FastClassifier(self.model, self._tokenized(PROBES)[0])
        elif self.batching.is_on:  # Batches are exact, so only a copy on a GPU would be faster.
            fallback.is_on = self._working_model is not self.model
        else:  # Batches that are close but not exact can serve as the estimate.
            fallback.is_on = self._batches_are_close
        if (
            fallback.is_on
            and (error := self._probe_error(_finite(self._approximate_outputs(PROBES))))
            > MAX_PROBABILITY_ERROR
        ):
            fallback.drop(f"it misses a probability by {error:.2f}")

    def _check_gradients(self, fallback: Fallback) -> None:
        """Drop gradients if running from embeddings changes the scores or gives only zeros."""
        text = self.locate(PROBES[0])
        with torch.no_grad():
            logits, _ = self.run_from(self.embeddings[text.ids], text)
        reference = self._as_classes(self._reference)[0]
        if (logits.cpu().softmax(0) - reference.softmax(0)).abs().max() > MAX_PROBABILITY_ERROR:
            fallback.drop("it scores its own embeddings differently")
        elif not self._gradient(PROBES[0], None).values.any():
            fallback.drop("they are all zero")

    @cached_property
    def _reference(self) -> Tensor:
        """The model's logits for each probe by itself."""
        return self._single_outputs(PROBES)

    def _probe_error(self, logits: Tensor) -> float:
        """Return the largest error in probability of these logits for the probes."""
        ours, true = (self._as_classes(outputs).softmax(1) for outputs in (logits, self._reference))
        return float((ours - true).abs().max().nan_to_num(1))

    @cached_property
    def _padding(self) -> tuple[bool, Tensor]:
        """Whether to pad on the left, and the probes' logits when padded that way.

        The tokenizer's side is only a hint: XLNet needs the left, and GPT-2 goes wrong there.
        """
        texts = self._tokenized(PROBES)
        sides = (False, True) if self.tokenizer.padding_side == "left" else (False,)
        tried = [
            (on_left, self._in_batches(texts, partial(self._run_padded, self.model, on_left)))
            for on_left in sides
        ]
        return min(
            tried, key=lambda way: (way[1] - self._reference).abs().nan_to_num(1e9).max().item()
        )

    @cached_property
    def _working_model(self) -> Any:
        """The model for searches that have no fast encoder: a copy on an idle GPU, or itself."""
        is_idle = self.model.device.type == "cpu" and best_device().type != "cpu"
        if self._fast and is_idle and not self._fast_model:
            return copy.deepcopy(self.model).to(best_device())
        return self.model

    def _single_outputs(self, rows: Sequence[Fields]) -> Tensor:
        with torch.no_grad(), evaluating(self.model):
            return torch.stack([self._call(*row.values()).cpu().double() for row in rows])

    def _call(self, *texts: str) -> Tensor:
        """Return the logits for one text or pair, calling the model as the user would."""
        if self._pipeline is None:
            inputs = self.tokenizer(*texts, return_tensors="pt", **self._truncation)
            return self.model(**inputs.to(self.model.device))[0][0]
        row = dict(zip(("text", "text_pair"), texts, strict=False))
        answer = self._pipeline(row, top_k=None, function_to_apply="none", **self._truncation)
        by_label = {entry["label"]: entry["score"] for entry in answer}
        names = self.model.config.id2label
        return torch.tensor([by_label[names[index]] for index in range(len(names))])

    def _batched_outputs(self, model: Any, rows: Sequence[Fields]) -> Tensor:
        run = partial(self._run_padded, model, self._padding[0])
        return self._in_batches(self._tokenized(rows), run)

    def _approximate_outputs(self, rows: Sequence[Fields]) -> Tensor:
        if self._fast_model is None:
            return self._batched_outputs(self._working_model, rows)
        with torch.inference_mode():
            return self._in_batches(self._tokenized(rows), self._fast_model.logits)

    def _tokenized(self, rows: Sequence[Fields]) -> list[Tokens]:
        return tokens.tokenize(self.tokenizer, rows, self.window)

    def _in_batches(self, texts: list[Tokens], run: Callable[[list[Tokens]], Tensor]) -> Tensor:
        """Apply `run` to batches of similar length, and return the results in input order."""
        budget = _TOKEN_BUDGET if best_device().type == "cpu" else _GPU_TOKEN_BUDGET
        order = list(tokens.batches_by_length([len(text.ids) for text in texts], budget=budget))
        parts = []
        for batch in order:
            # To the CPU first, because Apple's GPUs have no float64.
            parts.append(run([texts[i] for i in batch]).cpu().double())
            release_freed_memory()
        return torch.cat(parts)[torch.tensor([i for batch in order for i in batch]).argsort()]

    def _run_padded(self, model: Any, on_left: bool, batch: Sequence[Tokens]) -> Tensor:
        with torch.no_grad(), evaluating(model):
            return model(**self._inputs(model, batch, on_left))[0]

    def _inputs(self, model: Any, batch: Sequence[Tokens], on_left: bool) -> dict[str, Tensor]:
        pad_id = model.config.pad_token_id or 0
        ids, mask = tokens.pad([text.ids for text in batch], pad_id, on_left, model.device)
        segments, _ = tokens.pad([text.segments for text in batch], 0, on_left, model.device)
        inputs = {"input_ids": ids, "attention_mask": mask, "token_type_ids": segments}
        return {name: inputs[name] for name in inputs if name in self.tokenizer.model_input_names}

    def _gradient(self, fields: Fields, aim: int | None, exact: bool = False) -> Gradient:
        text = self.locate(fields)

        def gradient_of(run: _FromVectors) -> Gradient:
            vectors = self.embeddings[text.ids].requires_grad_()
            logits, _ = run(vectors, text)
            toward = int(logits.argsort(descending=True)[1]) if aim is None else aim
            (values,) = torch.autograd.grad(logit_margin(logits, toward), vectors)
            return Gradient(text, vectors.detach(), _finite(values))

        with torch.inference_mode(False), torch.enable_grad():
            return gradient_of(self._model_from) if exact else self._with_fastest_model(gradient_of)

    def _with_fastest_model(self, job: Callable[[_FromVectors], Any]) -> Any:
        """Call `job` with the fast model's forward function, or else with the real model's."""
        plain = partial(job, self._model_from)
        if self.approximate and self._fast_model:
            return self.estimating.run(partial(job, self._fast_model_from), plain)
        return plain()

    def _fast_model_from(self, vectors: Tensor, text: Tokens) -> tuple[Tensor, Tensor]:
        assert self._fast_model
        states = self._fast_model.encoder.states_from(vectors, text)
        return self._as_classes(self._fast_model.head(states[:1]))[0], states

    def _model_from(self, vectors: Tensor, text: Tokens) -> tuple[Tensor, Tensor]:
        model = self._working_model
        inputs = self._inputs(model, [text], on_left=False)
        with evaluating(model), InjectedEmbeddings(model.get_input_embeddings().weight, vectors):
            output = model(**inputs, output_hidden_states=True, return_dict=True)
        layers = output.get("encoder_hidden_states") or output.hidden_states
        # Prompt tuning puts states of its own first.
        return self._as_classes(output.logits.float())[0], layers[-1][0, -len(vectors) :].float()

    def _as_classes(self, logits: Tensor) -> Tensor:
        """Convert the head's logits to class logits: with a `column`, to [0, that logit]."""
        if self._column is None:
            return logits
        logit = logits[:, self._column]
        return torch.stack([torch.zeros_like(logit), logit], dim=1)


def is_half_precision(model: Any) -> bool:
    """Test whether a model has 16-bit weights, which make scores depend a little on the batch."""
    return any(weight.dtype in (torch.float16, torch.bfloat16) for weight in model.parameters())


@contextmanager
def evaluating(model: nn.Module) -> Iterator[None]:
    """Put a model in eval mode, and restore each module's mode afterwards."""
    training = [part for part in model.modules() if part.training]
    for part in training:
        part.training = False
    try:
        yield
    finally:
        for part in training:
            part.training = True


def _finite(values: Tensor) -> Tensor:
    """Return the values, or raise an `ArithmeticError` if one is NaN or infinite."""
    if not values.isfinite().all():
        raise ArithmeticError("a value is not a finite number")
    return values
