"""Polyjuice's fine-tuned GPT-2, driven through transformers."""

from __future__ import annotations

import random
import time
from collections.abc import Iterator, Sequence

from textattack_cf.models.proposers.polyjuice_format import (
    filled,
    is_complete,
    prompt_for,
    random_template,
)
from textattack_cf.models.sampling import load_sampler
from textattack_cf.options.rewrite import PolyjuiceOptions

_ADVICE = "Set the option generator to a hub id or folder that holds Polyjuice's weights."


class PolyjuiceModel:
    """Perturbs sentences, placing the blanks by word positions alone."""

    def __init__(self, options: PolyjuiceOptions) -> None:
        self.options = options
        load_sampler(options.generator, _ADVICE)  # Missing weights end a run before its first row.

    def perturb(
        self, sentences: Sequence[str], seed: int, deadline: float
    ) -> Iterator[tuple[int, str]]:
        """Well-formed samples, as (index of a sentence, its new text), made a batch at a time."""
        rng = random.Random(seed)
        codes = self.options.codes
        chosen = rng.choices(
            range(len(sentences)), [len(text) for text in sentences], k=self.options.samples
        )
        prompts = []
        for index in chosen:
            code = rng.choice(codes)
            template = random_template(sentences[index], code, rng)
            prompts.append(prompt_for(sentences[index], code, template))
        for index, sequence in zip(chosen, self.continued(prompts, seed, deadline), strict=True):
            if sentence := filled(sequence):
                yield index, sentence

    def continued(self, prompts: Sequence[str], seed: int, deadline: float) -> Iterator[str]:
        """Each prompt with its continuation, which is empty if it has no room or no time."""
        size = self.options.batch_size
        for start in range(0, len(prompts), size):
            yield from self._batch(prompts[start : start + size], seed + start, deadline)

    def _batch(self, prompts: Sequence[str], seed: int, deadline: float) -> list[str]:
        sampler, sequences = load_sampler(self.options.generator, _ADVICE), list(prompts)
        encoded = [sampler.encode(prompt) for prompt in prompts]
        room = sampler.window - min(self.options.max_tokens, sampler.window // 4)
        fitting = [index for index, ids in enumerate(encoded) if len(ids) <= room]
        if fitting and time.monotonic() < deadline:
            samples = sampler.sample(
                [encoded[index] for index in fitting],
                seed=seed,
                max_tokens=self.options.max_tokens,
                temperature=self.options.temperature,
                seconds=deadline - time.monotonic(),
                is_complete=lambda at, text: is_complete(prompts[fitting[at]] + text),
            )
            for index, sample in zip(fitting, samples, strict=True):
                sequences[index] += sample.text
        return sequences
