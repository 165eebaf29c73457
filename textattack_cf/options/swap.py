"""Options of the word-swap recipes. The numbers are those of McAleese & Keane 2024."""

from __future__ import annotations

from typing import Any, ClassVar

from pydantic import Field

from textattack_cf.options.common import Options


class BeamOptions(Options):
    beam_width: int = Field(15, ge=1)
    candidates: int = Field(30, ge=1)


class HotFlipOptions(BeamOptions):
    # The paper has no budget. Without one, a long text that will not flip takes hours.
    query_budget: int | None = Field(1000, ge=1)


class ClossOptions(BeamOptions):
    PAPER: ClassVar[dict[str, Any]] = {"adaptive": False}

    adaptive: bool = True
    query_budget: int | None = Field(3000, ge=1)
    appearances: int = Field(5, ge=1)
    keep_share: float = Field(0.3, gt=0, le=1)
    masked_lm: str | None = None


class LatentClossOptions(ClossOptions):
    learning_rate: float = Field(0.005, gt=0)
    movement_penalty: float = Field(1.0, ge=0)


class RetrainedClossOptions(LatentClossOptions):
    corpus: str | None = None
