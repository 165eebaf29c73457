"""Polyjuice (Wu et al. 2021): its prompt format, and sampling from its fine-tuned GPT-2.

A prompt holds a sentence, a control code that names the kind of change, and a template with blanks.
The model continues it from [SEP] on, with the text for each blank:

    It is good. <|perturb|> [negation] It is [BLANK] good. [SEP] not [ANSWER]
"""

from __future__ import annotations

import random
import time
from collections.abc import Iterator, Sequence

import regex
from more_itertools import chunked
from transformers import AutoModelForCausalLM

from textattack_cf.models.devices import best_device
from textattack_cf.models.engine.decoding import GenerationRequest
from textattack_cf.models.engine.engine import Engine
from textattack_cf.models.engine.loading import Checkpoint, checkpoint_of
from textattack_cf.models.pretrained import load_model
from textattack_cf.models.store import MODELS
from textattack_cf.options.rewrite import PolyjuiceOptions
from textattack_cf.text.words import sentences, whole_words

PERTURB, BLANK, SEP, ANSWER, EMPTY = "<|perturb|>", "[BLANK]", "[SEP]", "[ANSWER]", "[EMPTY]"

_MARKER = regex.compile(r"<\|\w+\|>|\[(?:BLANK|SEP|ANSWER|EMPTY)\]")
# The part of a prompt before its template.
_UP_TO_CODE = regex.compile(rf".*?{regex.escape(PERTURB)} \[\w+\]", regex.DOTALL)
# A longer sentence is split into pieces, and a blank covers at most a short phrase.
_MAX_SENTENCE_WORDS = 60
_MAX_PHRASE_WORDS = 4
_ADVICE = "Set the option generator to a hub id or folder that holds Polyjuice's weights."


def sentence_spans(text: str) -> Iterator[tuple[int, int]]:
    """Yield the (start, end) of each piece to perturb, as the model knows single sentences only.

    Any of Polyjuice's markers in the text fall between pieces, so the model never sees them.
    """
    unmarked = _MARKER.sub(lambda marker: "\n" * len(marker[0]), text)
    for _, start, end, _ in sentences(unmarked):
        words = whole_words({"": text[start:end]})
        if not words:
            continue
        inner = [start + word.start for word in words[_MAX_SENTENCE_WORDS::_MAX_SENTENCE_WORDS]]
        for left, right in zip([start, *inner], [*inner, end], strict=True):
            piece = text[left:right]
            yield right - len(piece.lstrip()), left + len(piece.rstrip())


def random_template(sentence: str, code: str, rng: random.Random) -> str:
    """Return the sentence with a blank for a word, a phrase, a gap between words, or all of it."""
    words = whole_words({"": sentence})
    kinds = {"insert": ["gap"], "delete": ["word", "phrase"]}.get(
        code, ["word", "word", "word", "phrase", "phrase", "gap", "all"]
    )
    kind, first = rng.choice(kinds), rng.randrange(len(words))
    start = words[first].start
    if kind == "all":
        return BLANK
    if kind == "gap":
        return f"{sentence[:start]}{BLANK} {sentence[start:]}"
    length = 1 if kind == "word" else rng.randint(2, _MAX_PHRASE_WORDS)
    return sentence[:start] + BLANK + sentence[words[first : first + length][-1].end :]


def prompt_for(sentence: str, code: str, template: str) -> str:
    """Return the prompt that asks for a template's blanks to be filled under a control code."""
    return f"{sentence} {PERTURB} [{code}] {template}"


def is_complete(sequence: str) -> bool:
    """Test whether a prompt and its continuation hold an answer for every blank."""
    template, separator, answers = sequence.partition(SEP)
    return bool(separator) and answers.count(ANSWER) >= template.count(BLANK)


def filled(sequence: str) -> str | None:
    """Return the template with its blanks filled, or None if the continuation is malformed."""
    if not is_complete(sequence):
        return None
    template, _, answers = _UP_TO_CODE.sub("", sequence, count=1).partition(SEP)
    sentence, *rest = template.split(BLANK)
    for answer, following in zip(answers.split(ANSWER), rest, strict=False):
        if answer.strip() in (EMPTY, ""):
            sentence = sentence.removesuffix(" ") + following
        else:
            sentence += answer.strip() + following
    return sentence.strip() if is_clean(sentence) else None


def is_clean(sentence: str) -> bool:
    """Test whether a sentence is not empty, and has no markers or broken characters."""
    return bool(sentence.strip()) and not _MARKER.search(sentence) and "\ufffd" not in sentence


class PolyjuiceModel:
    """Perturbs sentences with Polyjuice's model, placing blanks at random and without a parser."""

    def __init__(self, options: PolyjuiceOptions) -> None:
        self.options = options
        _load_generator(options.generator)  # So that missing weights end a run before it starts.

    def perturb(
        self, sentences: Sequence[str], seed: int, deadline: float
    ) -> Iterator[tuple[int, str]]:
        """Yield well-formed perturbations, as (index of a sentence, its new text).

        They are generated one batch at a time, until `deadline` on the clock of `time.monotonic`.
        """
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
        """Yield each prompt with its continuation, generating `batch_size` at a time.

        A prompt that is too long, or that comes after the deadline, is yielded as it is.
        """
        options = self.options
        engine, checkpoint = _load_generator(options.generator)
        max_tokens = min(options.max_tokens, engine.window // 4)
        for batch in chunked(enumerate(prompts), options.batch_size):
            requests = {
                number: GenerationRequest(
                    ids,
                    max_tokens,
                    stop_text=ANSWER,
                    stop_count=prompt.count(BLANK),
                    temperature=options.temperature,
                    seed=seed + number,
                )
                for number, prompt in batch
                if len(ids := checkpoint.encode(prompt)) + max_tokens <= engine.window
            }
            samples = engine.generate([*requests.values()], lambda: time.monotonic() >= deadline)
            texts = dict(zip(requests, (sample.text for sample in samples), strict=False))
            yield from (prompt + texts.get(number, "") for number, prompt in batch)


# `PolyjuiceModel` keeps only the model's name, so that its pickle is small.
@MODELS.kept(2)
def _load_generator(name: str) -> tuple[Engine, Checkpoint]:
    """Load a hub id or folder into an engine. So small a model needs no conversion to 8 bits."""
    model = load_model(AutoModelForCausalLM, name, "language model", _ADVICE, shared=False)
    checkpoint = checkpoint_of(name)
    return Engine(model.to(best_device()), checkpoint), checkpoint
