"""The options that every recipe takes."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, field_serializer

DEFAULT_PERPLEXITY_MODEL = "openai-community/gpt2"


def _one_or_many(value: object) -> object:
    return (value,) if isinstance(value, str | int) else value


def _split_at_commas(value: object) -> object:
    return [part.strip() for part in value.split(",")] if isinstance(value, str) else value


def _bool_as_name(value: object) -> object:
    """Return True or False as a text, since a boolean model's classes have those names."""
    return str(value) if type(value).__name__ == "bool" else value  # NumPy's is named so too.


Label = Annotated[str | None, BeforeValidator(_bool_as_name)]
Texts = Annotated[tuple[str, ...], BeforeValidator(_one_or_many)]
CommaSeparated = BeforeValidator(_split_at_commas)
"""Lets a list option be given as one text, such as "swap,delete"."""


class Options(BaseModel):
    """The options of every recipe. A field's docstring is its description in `help()` and docs."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        coerce_numbers_to_str=True,
        allow_inf_nan=False,
        use_attribute_docstrings=True,
    )

    PAPER: ClassVar[dict[str, Any]] = {}
    """The values that `compare --protocol paper` sets, to follow McAleese & Keane 2024."""

    target: Label = None
    """The label to reach, by name or number. By default any other label will do. `gold` aims each
    row at its gold label. For a multi-label model, the label to flip."""
    margin: float = Field(0.0, ge=0, lt=1)
    """How far the new label's probability must lead the next one's."""
    max_edit_rate: float | None = Field(0.3, gt=0)
    """The cap: the largest share of a text's words that may be edited. None lifts it."""
    protect: Texts = ()
    """Words, phrases or regular expressions that must not change."""
    editable: Texts = ()
    """The fields of a pair that may change. By default both."""
    prune: bool = False
    """Whether to undo edits until no single one can be undone without losing the flip."""
    num_counterfactuals: int = Field(1, ge=1)
    """How many different results to look for. Further ones put in other words, and in other places
    while there are any. A row may get fewer."""
    seed: int = Field(0, ge=0)
    """The seed of the recipes that sample."""
    query_budget: int | None = Field(None, ge=1)
    """The most texts that the classifier evaluates for a row. None means no limit."""
    time_limit: float | None = Field(None, gt=0)
    """The most seconds for a row. Results then depend on the machine's speed."""
    precision: Literal["auto", "exact"] = "auto"
    """`auto` lets a search rank texts by a fast approximation of the classifier, and `exact` does
    not. A flip is always confirmed by the classifier itself."""
    perplexity_model: str = DEFAULT_PERPLEXITY_MODEL
    """The language model that measures perplexity for TextAttack's table and logs."""
    # Left out of a run's settings when unset, so that those of older runs still match.
    reader: Any = Field(None, exclude_if=lambda reader: reader is None)
    """The second model that says whether an edit changed the meaning: `default`, a file of labelled
    rows, or any classifier."""
    task: str | None = Field(None, exclude_if=lambda task: task is None)
    """What the classifier decides, in a sentence. It is told to a reader and to a chat model."""
    word_effects: bool = Field(False, exclude_if=lambda wanted: not wanted)
    """Whether to also measure how far each word speaks for or against the prediction."""

    @classmethod
    def descriptions(cls) -> dict[str, str]:
        """Return what each option means. One that only changes a default inherits that."""
        return {
            name: " ".join(field.description.split())
            for kind in reversed(cls.__mro__)
            if issubclass(kind, Options)
            for name, field in kind.model_fields.items()
            if field.description
        }

    @property
    def chosen(self) -> set[str]:
        """The names of the options that are not at their defaults."""
        fields = type(self).model_fields

        def is_default(value: object, default: object) -> bool:
            # An object, such as a DataFrame for `reader`, may not compare as a plain value does.
            return value is None if default is None else value == default

        return {name for name, value in self if not is_default(value, fields[name].default)}

    @field_serializer("reader", when_used="json")
    def _reader_name(self, reader: Any) -> str:
        """Return the reader's name for a run's settings. A path is cut to its last part."""
        if isinstance(reader, str | os.PathLike):
            return Path(reader).resolve().name if os.path.exists(reader) else os.fspath(reader)
        return str(getattr(reader, "__name__", type(reader).__name__))


class StockOptions(Options):
    """The options of TextAttack's own recipes, which have constraints of their own and no cap."""

    max_edit_rate: float | None = Field(None, gt=0)
