"""The options of chat models, and of the recipes in which a language model rewrites a text."""

from __future__ import annotations

import json
import os
import re
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import Field, ValidationInfo, field_serializer, field_validator, model_validator

from textattack_cf.options.common import CommaSeparated, Options

DEFAULT_LLM = "ibm-granite/granite-3.3-2b-instruct"
"""The local editor: the chat model of the recipes that need one, unless `llm` names another."""

PLACEHOLDER = re.compile(r"\{(\w+)\}")
"""A slot in a prompt, such as `{text}`. Other braces are text."""
_SLOTS = ("text", "task", "label", "target", "rules", "format")

ControlCode = Literal[
    "lexical", "resemantic", "negation", "insert", "delete", "quantifier", "restructure", "shuffle"
]
"""The kinds of change that Polyjuice can be asked for."""
DEFAULT_CODES: tuple[ControlCode, ...] = ("lexical", "resemantic", "negation", "insert", "delete")


class ChatOptions(Options):
    """The options that say which chat model to ask, and how."""

    llm: str | None = Field(default=None, min_length=1)
    """The chat model: a hub id, a folder, or its name on a server. By default `contrast-flip` and
    FIZLE use the local editor, and `fluent-flip` uses none."""
    backend: Literal["auto", "local", "openai"] = "auto"
    """Where the chat model runs. With `auto`, a named model runs on a server if `OPENAI_BASE_URL`
    or `OPENAI_API_KEY` says so."""
    task: str | None = None
    labels: Annotated[tuple[str, ...], CommaSeparated] | None = None
    """The classes' names for the prompt, in order. By default the classifier's."""
    glue_tasks: bool = False
    """Whether to describe a model whose name says SST-2 or QNLI by that GLUE task and its class
    names."""
    answers: int = Field(default=3, ge=1, le=64)
    """How many rewrites to ask for."""
    attempts: int = Field(default=4, ge=1)
    """The most calls made to get them. Asking also stops once the model repeats itself."""
    temperature: float = Field(default=0.7, ge=0, le=2)
    """The sampling temperature."""
    top_p: float = Field(default=1.0, gt=0, le=1)
    """The probability mass from which tokens are sampled."""
    frequency_penalty: float = Field(default=0.0, ge=-2, le=2)
    """The penalty on repeated tokens. Only a server takes it."""
    max_tokens: int | None = Field(default=None, ge=1)
    """The most tokens in an answer. By default it follows the text's length, and grows after an
    answer that was cut off."""
    request_timeout: float = Field(default=60.0, gt=0)
    """The seconds to wait for a server's response."""
    retries: int = Field(default=6, ge=0)
    """How often to try again after a network or server error."""
    concurrency: int = Field(default=16, ge=1)
    """How many requests to a server may be under way. Lower it for a slow server or a tight rate
    limit."""
    chat_cache: bool = True
    """Whether to keep the chat model's answers on disk."""
    # Left out of a run's settings when unset, so that those of older runs still match.
    extra_body: dict[str, Any] | None = Field(default=None, exclude_if=lambda body: body is None)
    """Further fields for each request to a server, as a JSON object such as `{"reasoning_effort":
    "low"}`."""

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

    @model_validator(mode="after")
    def _server_needs_a_model(self) -> Self:
        if self.backend == "openai" and self.llm is None:
            raise ValueError("backend=openai needs the model's name: add llm=NAME")
        return self


class EditorOptions(ChatOptions):
    """The options of a recipe that always asks a chat model. Its results record which one."""

    @field_serializer("llm")
    def _name_the_editor(self, llm: str | None) -> str:
        return llm or DEFAULT_LLM


class ContrastFlipOptions(EditorOptions):
    """The options of `contrast-flip`."""

    # Whatever the number of classes, the new label then has over half of the probability.
    margin: float = Field(0.5, ge=0, lt=1)
    # Nine in ten of people's revisions of short texts are within this: docs/editor-benchmarks.md.
    max_edit_rate: float | None = Field(0.9, gt=0)
    query_budget: int | None = Field(1000, ge=1)
    attempts: int = Field(default=3, ge=1)
    """The number of rounds, from the closest edit to a free rewrite."""
    # With so few candidates, estimating them first would only add a pass.
    precision: Literal["auto", "exact"] = "exact"


class FizleOptions(EditorOptions):
    """The options of `fizle-naive` and `fizle-guided`."""

    prompt: str | None = None
    """Your own request for an edit: a text with `{text}` in it, or a file that holds one."""
    words_prompt: str | None = None
    """Your own first request of `fizle-guided`, which asks for the words that caused the label."""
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
        """Check a prompt. A file is read now, so that results record it and workers need none."""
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
    """The options of `polyjuice`."""

    generator: str = "uw-hai/polyjuice"
    """The fine-tuned GPT-2, as a hub id or a folder."""
    backend: Literal["transformers", "polyjuice_nlp"] = "transformers"
    """What runs the generator: `transformers`, or the authors' package `polyjuice_nlp`."""
    codes: Annotated[tuple[ControlCode, ...], CommaSeparated, Field(min_length=1)] = DEFAULT_CODES
    """The control codes to sample with. Others are `quantifier`, `restructure` and `shuffle`."""
    samples: int = Field(default=32, ge=1)
    """How many samples to draw for a row. Raise it for long texts."""
    answers: int | None = Field(default=None, ge=1)
    """Stop at this many well-formed samples. By default all are used."""
    temperature: float = Field(default=1.0, ge=0)
    """The sampling temperature, among the 50 likeliest tokens."""
    max_tokens: int = Field(default=64, ge=1, le=256)
    """The most new tokens in a sample."""
    batch_size: int = Field(default=16, ge=1)
    """How many samples are made at once."""
    fluency_filter: float | None = 10.0
    """For `polyjuice_nlp` only: the largest drop in GPT-2's log-probability that a sample may have.
    None turns that off."""

    PAPER: ClassVar[dict[str, Any]] = {
        "max_edit_rate": None,
        "prune": False,
        "answers": 1,
        "temperature": 1.0,
    }
