"""The model that the engine runs, and what it is asked."""

from __future__ import annotations

import threading
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from more_itertools import always_iterable
from transformers import AutoConfig, GenerationConfig

from textattack_cf.cache import digest
from textattack_cf.errors import UsageError
from textattack_cf.models.pretrained import load, load_tokenizer, model_version
from textattack_cf.models.store import MODELS

ADVICE = (
    "Set llm to a chat model's hub id or folder; "
    "for a model on a server, set OPENAI_API_KEY or OPENAI_BASE_URL."
)
_tokenizer = MODELS.kept(2)(load_tokenizer)
_encoding = threading.Lock()  # A fast tokenizer refuses a second thread.


class Checkpoint(NamedTuple):
    """A hub id or folder, at one version of its weights."""

    name: str
    key: str
    """It changes with the weights."""

    @property
    def config(self) -> Any:
        return load(AutoConfig, self.name, "language model", ADVICE)

    @property
    def end_tokens(self) -> list[int]:
        """The tokens with which the model ends an answer."""
        configs = [self.config, self.tokenizer]
        with suppress(UsageError):  # Many models have none.
            configs.append(load(GenerationConfig, self.name, "generation config"))
        return [end for one in configs for end in always_iterable(one.eos_token_id)]

    @property
    def tokenizer(self) -> Any:
        return _tokenizer(self.name)

    def encode(self, text: str) -> list[int]:
        with _encoding:
            return list(self.tokenizer(text, add_special_tokens=False, verbose=False)["input_ids"])


def checkpoint_of(name: str) -> Checkpoint:
    """Identify the weights behind a hub id or folder, without downloading them."""
    load(AutoConfig, name, "language model", ADVICE)
    return Checkpoint(name, digest(name, model_version(name)))


class GenerationRequest(NamedTuple):
    """One prompt to continue once."""

    prompt: Sequence[int]
    max_tokens: int
    prefix_length: int = 0
    """How many of the prompt's first tokens other requests share. Those are read only once."""
    stop_text: str = ""
    temperature: float = 0.0
    top_p: float = 1.0
    seed: int = 0
    original: Sequence[int] = ()
    """The tokens that the answer would have if it copied the text that it edits."""
    copy_bonus: float = 0.0
    """Added to the logit of the token that carries `original` on."""

    @property
    def prefix(self) -> tuple[int, ...]:
        return tuple(self.prompt[: self.prefix_length])

    @property
    def suffix(self) -> list[int]:
        return list(self.prompt[self.prefix_length :])
