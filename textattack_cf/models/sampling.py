"""Seeded, batched and bounded sampling from a causal language model."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import torch
import transformers

from textattack_cf.models.pretrained import load_pretrained


class Sample(NamedTuple):
    text: str
    tokens: int
    finished: bool
    """False if the limit on tokens or on time cut it off."""
    logprob: float = 0.0
    """Of an answer of one token."""


class Sampler:
    """A causal LM and its tokenizer."""

    def __init__(self, name: str, advice: str) -> None:
        self._model, self.tokenizer = load_pretrained(
            transformers.AutoModelForCausalLM, name, "language model", advice, gpu_dtype="auto"
        )
        self._device = self._model.device
        self.window: int = getattr(self._model.config, "max_position_embeddings", 2**20)
        ends = self._model.generation_config.eos_token_id
        ends = [*(ends if isinstance(ends, list) else [ends]), self.tokenizer.eos_token_id]
        self._ends = [token for token in dict.fromkeys(ends) if token is not None]

    def encode(self, prompt: str) -> list[int]:
        return list(self.tokenizer(prompt, add_special_tokens=False, verbose=False)["input_ids"])

    def sample(
        self,
        prompts: Sequence[list[int]],
        *,
        seed: int,
        max_tokens: int,
        temperature: float,
        top_p: float = 1.0,
        seconds: float = math.inf,
        is_complete: Callable[[int, str], bool] = lambda index, text: False,
    ) -> list[Sample]:
        """Continue each prompt once, in one batch.

        A continuation ends at the end token, or once `is_complete(its index, its text)`. The
        prompts must leave room in `window`. The caller's random state is left as it was.
        """
        width = max(map(len, prompts))
        pad = self._ends[0] if self._ends else 0
        ids = [[pad] * (width - len(prompt)) + prompt for prompt in prompts]
        mask = [[0] * (width - len(prompt)) + [1] * len(prompt) for prompt in prompts]

        def read(output: torch.Tensor) -> list[Sample]:
            samples = []
            for index, tokens in enumerate(output[:, width:].tolist()):
                end = next((at for at, token in enumerate(tokens) if token in self._ends), None)
                text = self.tokenizer.decode(tokens[:end], clean_up_tokenization_spaces=False)
                finished = end is not None or is_complete(index, text)
                samples.append(Sample(text, len(tokens[:end]), finished))
            return samples

        def done(output: torch.Tensor, scores: object, **unused: object) -> torch.Tensor:
            return torch.tensor([sample.finished for sample in read(output)], device=self._device)

        decoding: dict[str, Any] = (
            {"do_sample": True, "temperature": temperature, "top_p": top_p, "top_k": 50}
            if temperature
            else {"do_sample": False}
        )
        with torch.random.fork_rng(), torch.inference_mode():
            torch.manual_seed(seed)
            output = self._model.generate(
                torch.tensor(ids, device=self._device),
                attention_mask=torch.tensor(mask, device=self._device),
                max_new_tokens=min(max_tokens, self.window - width),
                max_time=seconds if seconds < math.inf else None,
                stopping_criteria=transformers.StoppingCriteriaList([done]),
                pad_token_id=pad,
                return_dict_in_generate=True,
                output_logits=max_tokens == 1,
                **decoding,
            )
        samples = read(output.sequences)
        if max_tokens > 1:
            return samples
        logprobs = output.logits[0].log_softmax(-1).gather(1, output.sequences[:, -1:])
        return [one._replace(logprob=float(p)) for one, p in zip(samples, logprobs, strict=True)]


load_sampler = lru_cache(maxsize=2)(Sampler)
"""Loads a model once a process. Callers keep its name only, so that they pickle small."""
