"""The options that every recipe takes."""

from __future__ import annotations

from typing import Annotated, Any, ClassVar, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

DEFAULT_PERPLEXITY_MODEL = "openai-community/gpt2"


def _one_or_many(value: object) -> object:
    return (value,) if isinstance(value, str | int) else value


Texts = Annotated[tuple[str, ...], BeforeValidator(_one_or_many)]


class Options(BaseModel):
    """docs/recipes.md describes each option."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", coerce_numbers_to_str=True, allow_inf_nan=False
    )

    PAPER: ClassVar[dict[str, Any]] = {}
    """What `compare --protocol paper` sets."""

    target: str | None = None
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
