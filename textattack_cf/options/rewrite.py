"""Options of the recipes that rewrite a whole text."""

from __future__ import annotations

import json
import os
import re
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import BeforeValidator, Field, ValidationInfo, field_validator, model_validator

from textattack_cf.options.common import Options

DEFAULT_LLM = "ibm-granite/granite-3.3-2b-instruct"

PLACEHOLDER = re.compile(r"\{(\w+)\}")
"""A slot in a prompt. Other braces are text."""

_SLOTS = ("text", "task", "label", "target", "rules", "format")

ControlCode = Literal[
    "lexical", "resemantic", "negation", "insert", "delete", "quantifier", "restructure", "shuffle"
]
DEFAULT_CODES: tuple[ControlCode, ...] = ("lexical", "resemantic", "negation", "insert", "delete")


def _split_at_commas(value: object) -> object:
    return [part.strip() for part in value.split(",")] if isinstance(value, str) else value


commas = BeforeValidator(_split_at_commas)


class ChatOptions(Options):
    """Which chat model to ask, and how. docs/rewrite-recipes.md describes each option."""

    llm: str | None = Field(default=None, min_length=1)
    backend: Literal["auto", "local", "openai"] = "auto"
    task: str | None = None
    labels: Annotated[tuple[str, ...], commas] | None = None
    glue_tasks: bool = False
    answers: int = Field(default=3, ge=1, le=64)
    attempts: int = Field(default=4, ge=1)
    temperature: float = Field(default=0.7, ge=0, le=2)
    top_p: float = Field(default=1.0, gt=0, le=1)
    frequency_penalty: float = Field(default=0.0, ge=-2, le=2)
    max_tokens: int | None = Field(default=None, ge=1)
    request_timeout: float = Field(default=60.0, gt=0)
    retries: int = Field(default=6, ge=0)
    concurrency: int = Field(default=16, ge=1)
    chat_cache: bool = True
    # Left out of a run's settings when unset, so that those of older runs still match.
    extra_body: dict[str, Any] | None = Field(default=None, exclude_if=lambda body: body is None)

    @field_validator("extra_body", mode="before")
    @classmethod
    def _read_extra_body(cls, value: object) -> object:
        """Take a JSON object, as a dict or as its text."""
        try:
            body = json.loads(value if isinstance(value, str) else json.dumps(value))
        except (ValueError, TypeError):
            raise ValueError('give a JSON object, such as {"reasoning_effort": "low"}') from None
        if isinstance(body, dict) and (taken := body.keys() & {"model", "messages"}):
            raise ValueError(f"{min(taken)} cannot be replaced")
        return body or None

    @property
    def names_a_model(self) -> bool:
        return self.llm is not None and "llm" in self.model_fields_set

    @model_validator(mode="after")
    def _server_needs_a_model(self) -> Self:
        if self.backend == "openai" and not self.names_a_model:
            raise ValueError("backend=openai needs the model's name: add llm=NAME")
        return self


class EditorOptions(ChatOptions):
    """For a recipe that cannot do without a chat model."""

    llm: str = Field(default=DEFAULT_LLM, min_length=1)

    @model_validator(mode="before")
    @classmethod
    def _none_is_the_default(cls, values: dict[str, Any]) -> dict[str, Any]:
        return {name: value for name, value in values.items() if (name, value) != ("llm", None)}


class FizleOptions(EditorOptions):
    prompt: str | None = None
    words_prompt: str | None = None
    # With so few candidates, estimating them first would only add a pass.
    precision: Literal["auto", "exact"] = "exact"

    PAPER: ClassVar[dict[str, Any]] = {
        "max_edit_rate": None,
        "prune": False,
        "answers": 1,
        "attempts": 10,
        "glue_tasks": True,
        "temperature": 0.4,
        "top_p": 1.0,
        "frequency_penalty": 1.1,
    }

    @field_validator("prompt", "words_prompt", mode="before")
    @classmethod
    def _read_prompt(cls, value: object, info: ValidationInfo) -> object:
        """Hold a file's content, so that results record the prompt and workers need no file."""
        if not isinstance(value, str | os.PathLike):
            return value
        prompt = os.fspath(value)
        if os.path.isfile(prompt):
            try:
                prompt = Path(prompt).read_text(encoding="utf-8-sig")
            except OSError as error:
                raise ValueError(f"the file cannot be read ({error.strerror})") from error
        used = PLACEHOLDER.findall(prompt)
        if "text" not in used:
            raise ValueError("give a prompt that holds {text}, or the path of a file with one")
        known = (*_SLOTS, "words") if info.field_name == "prompt" else _SLOTS
        if stray := [name for name in used if name not in known]:
            raise ValueError(f"{{{stray[0]}}} is not a placeholder; use {', '.join(known)}")
        return prompt


class PolyjuiceOptions(Options):
    """docs/rewrite-recipes.md describes each option."""

    generator: str = "uw-hai/polyjuice"
    backend: Literal["transformers", "polyjuice_nlp"] = "transformers"
    codes: Annotated[tuple[ControlCode, ...], commas, Field(min_length=1)] = DEFAULT_CODES
    samples: int = Field(default=32, ge=1)
    answers: int | None = Field(default=None, ge=1)
    temperature: float = Field(default=1.0, ge=0)
    max_tokens: int = Field(default=64, ge=1, le=256)
    batch_size: int = Field(default=16, ge=1)
    fluency_filter: float | None = 10.0

    PAPER: ClassVar[dict[str, Any]] = {
        "max_edit_rate": None,
        "prune": False,
        "answers": 1,
        "temperature": 1.0,
    }
