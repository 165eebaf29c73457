"""A judge is a reader that only measures: it takes no part in a search."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import Any

from textattack_cf.errors import UsageError
from textattack_cf.models.classifiers.instruction import (
    InstructionClassifier,
    is_instruction_model,
    load_instruction_model,
)
from textattack_cf.models.classifiers.loading import load_classifier
from textattack_cf.models.readers.classifier import ClassifierReader

_TEXT_TOKENS = 448


def load_judge(
    judge: Any, label_names: Sequence[str], prompt: str | None = None
) -> ClassifierReader:
    """Any second classifier, or the name of an instruction model that is asked which label fits."""
    if isinstance(judge, str | os.PathLike) and is_instruction_model(str(judge)):
        if prompt is not None and "{text}" not in prompt:
            raise UsageError("`judge_prompt=` needs {text} where the text goes.")
        model, tokenizer = load_instruction_model(str(judge), "judge")
        judge = InstructionClassifier(
            model, tokenizer, label_names, prompt, text_tokens=_TEXT_TOKENS
        )
    elif prompt is not None:
        raise UsageError("The judge is not an instruction model. Drop `judge_prompt=`.")
    return ClassifierReader(load_classifier(judge, fast=False), label_names, "judge")
