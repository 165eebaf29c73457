"""What an engine is asked, and the model that it runs."""

from __future__ import annotations

import threading
from collections.abc import Callable
from functools import lru_cache
from typing import Any, NamedTuple, Protocol

from textattack_cf.models.pretrained import load_tokenizer
from textattack_cf.models.sampling import Sample

ADVICE = (
    "Set llm to a chat model's hub id or folder; "
    "for a model on a server, set OPENAI_API_KEY or OPENAI_BASE_URL."
)
_tokenizer = lru_cache(maxsize=2)(load_tokenizer)
_encoding = threading.Lock()  # A fast tokenizer refuses a second thread.


class Checkpoint(NamedTuple):
    name: str
    key: str
    """It changes with the weights."""

    @property
    def tokenizer(self) -> Any:
        return _tokenizer(self.name)

    def encode(self, text: str) -> list[int]:
        with _encoding:
            return list(self.tokenizer(text, add_special_tokens=False, verbose=False)["input_ids"])


class Order(NamedTuple):
    prompt: list[int]
    fixed: int
    """How many of the prompt's first tokens other orders will share."""
    answers: int
    max_tokens: int
    closing: str
    temperature: float
    top_p: float
    seed: int


class Engine(Protocol):
    window: int
    tokens_a_second: float | None
    """Once it has been measured."""

    def generate(self, order: Order, give_up: Callable[[], bool]) -> list[Sample]:
        """Several threads may call it at once."""
