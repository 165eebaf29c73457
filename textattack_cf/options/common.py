"""The options that every recipe takes."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, field_serializer

DEFAULT_PERPLEXITY_MODEL = "openai-community/gpt2"


def _one_or_many(value: object) -> object:
    return (value,) if isinstance(value, str | int) else value


def _spelt(value: object) -> object:
    """A boolean model's classes are named True and False."""
    return str(value) if type(value).__name__ == "bool" else value  # NumPy's is named so too.


Label = Annotated[str | None, BeforeValidator(_spelt)]
Texts = Annotated[tuple[str, ...], BeforeValidator(_one_or_many)]


class Options(BaseModel):
    """docs/recipes.md describes each option."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", coerce_numbers_to_str=True, allow_inf_nan=False
    )

    PAPER: ClassVar[dict[str, Any]] = {}
    """What `compare --protocol paper` sets."""

    target: Label = None
    margin: float = Field(0.0, ge=0, lt=1)
    max_edit_rate: float | None = Field(0.3, gt=0)
    protect: Texts = ()
    editable: Texts = ()
    prune: bool = False
    num_counterfactuals: int = Field(1, ge=1)
    seed: int = Field(0, ge=0)
    query_budget: int | None = Field(None, ge=1)
    time_limit: float | None = Field(None, gt=0)
    precision: Literal["auto", "exact"] = "auto"
    perplexity_model: str = DEFAULT_PERPLEXITY_MODEL
    # Left out of a run's settings when unset, so that those of older runs still match.
    reader: Any = Field(None, exclude_if=lambda reader: reader is None)
    task: str | None = Field(None, exclude_if=lambda task: task is None)
    word_effects: bool = Field(False, exclude_if=lambda wanted: not wanted)

    @field_serializer("reader", when_used="json")
    def _reader_name(self, reader: Any) -> str:
        """A file or folder goes by its last name, which is the same from anywhere."""
        if isinstance(reader, str | os.PathLike):
            return Path(reader).resolve().name if os.path.exists(reader) else os.fspath(reader)
        return str(getattr(reader, "__name__", type(reader).__name__))
