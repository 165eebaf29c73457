"""Polyjuice through its authors' package, which places blanks by syntax and filters its samples."""

from __future__ import annotations

import copy
import logging
import math
import random
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from types import SimpleNamespace
from typing import Any

import numpy as np
import transformers

from textattack_cf.errors import UsageError, first_line
from textattack_cf.models.pretrained import load_model, load_tokenizer
from textattack_cf.models.proposers.polyjuice import BLANK, PolyjuiceModel, filled, is_clean
from textattack_cf.models.store import MODELS
from textattack_cf.options.rewrite import DEFAULT_CODES, PolyjuiceOptions

# The number of blanked templates for each sentence, as in the package.
_TEMPLATES = 3
_FLUENCY_MODEL = "openai-community/gpt2"


class PolyjuicePackage(PolyjuiceModel):
    """Perturbs sentences with the `polyjuice_nlp` package, using our sampler as its generator."""

    def __init__(self, options: PolyjuiceOptions) -> None:
        _package()
        super().__init__(options)
        if options.fluency_filter is not None:
            _fluency_scorer()

    def perturb(
        self, sentences: Sequence[str], seed: int, deadline: float
    ) -> Iterator[tuple[int, str]]:
        """Yield perturbations of a random sample of the sentences, as (index, new text)."""
        rng = random.Random(seed)
        most = math.ceil(self.options.samples / (_TEMPLATES * len(self.options.codes)))
        chosen = rng.sample(range(len(sentences)), min(most, len(sentences)))
        for index in chosen:
            if time.monotonic() >= deadline:
                return
            samples = max(self.options.samples // len(chosen), 1)
            with _numpy_seeded(seed):
                found = sorted(self._perturb(sentences[index], samples, seed, deadline))
            rng.shuffle(found)
            yield from ((index, text.strip()) for text in found if is_clean(text))

    def _perturb(self, sentence: str, samples: int, seed: int, deadline: float) -> list[str]:
        """Return the package's perturbations of one sentence."""
        package, codes = _package(), self.options.codes

        def generate(prompts: list[str], **unused: object) -> list[Any]:
            """Stands in for the package's pipeline call, which transformers no longer accepts."""
            # Share the samples evenly among the prompts.
            turns = [turn * len(prompts) // samples for turn in range(samples)]
            outputs: list[list[dict[str, str]]] = [[] for _ in prompts]
            sequences = self.continued([prompts[turn] for turn in turns], seed, deadline)
            for turn, sequence in zip(turns, sequences, strict=True):
                if filled(sequence):
                    outputs[turn].append({"generated_text": sequence})
            # The package concatenates these as arrays of one shape, so it is given the original,
            # which it drops, for a prompt without output.
            unchanged = [{"generated_text": f"[{codes[0]}] {sentence}"}]
            outputs = [output or unchanged for output in outputs]
            return outputs[0] if len(prompts) == 1 else outputs

        package.generator = generate
        if self.options.fluency_filter is not None:
            package.perplex_scorer = _fluency_scorer()
        parsed = package.spacy_processor(sentence)
        # Its search for a blank never ends if it may choose punctuation only.
        words = [token.i for token in parsed if not token.is_punct]
        templates = package.get_random_blanked_sentences(
            parsed, pre_selected_idxes=words, max_blank_sent_count=_TEMPLATES
        )
        return list(
            package.perturb(
                parsed,
                blanked_sent=sorted(text for text in templates if BLANK in text) or [BLANK],
                ctrl_code=None if codes == DEFAULT_CODES else list(codes),
                perplex_thred=self.options.fluency_filter,
                num_perturbations=None,
            )
        )


@MODELS.kept(1)
def _package() -> Any:
    """Import the package, and return its `Polyjuice` object with spaCy's parser loaded."""
    root = logging.getLogger()
    level, handlers = root.level, root.handlers[:]
    try:
        import polyjuice
    except (ImportError, LookupError, OSError) as error:
        raise UsageError(
            f"backend=polyjuice_nlp cannot import its package ({first_line(error)}). Install "
            "the extra `polyjuice` (pip install '.[polyjuice]') "
            "beside conda-forge's pattern and nltk_data."
        ) from error
    finally:  # The import turns on INFO logging for the whole process.
        root.setLevel(level)
        root.handlers[:] = handlers
    package = polyjuice.Polyjuice()
    try:
        package.validate_and_load_model("spacy_processor")
    except OSError as error:
        raise UsageError(
            "backend=polyjuice_nlp needs spaCy's English model: "
            "python -m spacy download en_core_web_sm"
        ) from error
    return package


@MODELS.kept(1)
def _fluency_scorer() -> SimpleNamespace:
    """Load GPT-2 for the package's fluency filter.

    The package's own loader passes an argument that transformers no longer accepts.
    """
    model = load_model(transformers.AutoModelForCausalLM, _FLUENCY_MODEL, "language model")
    model = copy.deepcopy(model)  # It may be shared, and its embeddings are resized below.
    tokenizer = load_tokenizer(_FLUENCY_MODEL)
    # The package leaves out of its sums whatever is padding, so that must be a token of its own.
    tokenizer.add_special_tokens({"pad_token": "<|pad|>"})
    embeddings = model.resize_token_embeddings(len(tokenizer), mean_resizing=False).weight.data
    embeddings[-1] = embeddings[:-1].mean(0)  # Left random, it would differ from run to run.
    # The package moves its inputs to the GPU if there is one.
    device = "cuda" if _package().is_cuda else "cpu"
    return SimpleNamespace(model=model.to(device), tokenizer=tokenizer)


@contextmanager
def _numpy_seeded(seed: int) -> Iterator[None]:
    """Seed NumPy's global generator, which the package uses, and restore it afterwards."""
    state = np.random.get_state()
    np.random.seed(seed)
    try:
        yield
    finally:
        np.random.set_state(state)
