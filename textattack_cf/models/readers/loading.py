"""From whatever the user gives as `reader` to a `Reader`. docs/meaning.md has the kinds."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from transformers import AutoConfig

from textattack_cf.errors import UsageError
from textattack_cf.inputs import FORMATS, open_input
from textattack_cf.inputs.objects import as_rows
from textattack_cf.models.classifiers.entailment import entailment_column
from textattack_cf.models.classifiers.instruction import (
    InstructionClassifier,
    is_instruction_model,
    load_instruction_model,
)
from textattack_cf.models.classifiers.loading import load_classifier
from textattack_cf.models.classifiers.source import ModelSource
from textattack_cf.models.pretrained import load
from textattack_cf.models.readers import zero_shot
from textattack_cf.models.readers.base import Reader
from textattack_cf.models.readers.classifier import ClassifierReader
from textattack_cf.models.readers.examples import ExampleReader
from textattack_cf.models.store import MODELS

_JUDGE_TEXT_TOKENS = 448


def load_reader(reader: Any, label_names: Sequence[str], task: str | None = None) -> Reader:
    """None or "default", a labelled file, labelled rows, or anything that `model` takes."""
    names = tuple(label_names)
    if isinstance(reader, Reader) and tuple(reader.label_names) == names:
        return reader
    if reader is None or isinstance(reader, str | os.PathLike):
        name = os.fspath(reader or "default")
        if name.partition("^")[0].endswith(".py"):
            return ClassifierReader(ModelSource(file=name).load(fast=False), names)
        if os.path.isfile(name) or Path(name).suffix[1:].lower() in FORMATS or name[:3] == "hf:":
            return ExampleReader(Path(name).name, open_input(name), names)
        return _by_name(name, names, task)
    if isinstance(reader, Iterable) and not (isinstance(reader, tuple) or _predicts(reader)):
        return ExampleReader("the labelled rows", as_rows(reader), names)
    return ClassifierReader(ModelSource(reader).load(fast=False), names)


def load_judge(
    judge: Any, label_names: Sequence[str], prompt: str | None = None
) -> ClassifierReader:
    """Any second classifier, or the name of an instruction model that is asked which label fits."""
    if isinstance(judge, str | os.PathLike) and is_instruction_model(str(judge)):
        if prompt is not None and "{text}" not in prompt:
            raise UsageError("`judge_prompt=` needs {text} where the text goes.")
        model, tokenizer = load_instruction_model(str(judge), "judge")
        judge = InstructionClassifier(
            model, tokenizer, label_names, prompt, text_tokens=_JUDGE_TEXT_TOKENS
        )
    elif prompt is not None:
        raise UsageError("The judge is not an instruction model. Drop `judge_prompt=`.")
    return ClassifierReader(load_classifier(judge, fast=False), label_names, "judge")


def _predicts(model: Any) -> bool:
    return callable(model) or hasattr(model, "predict")


@MODELS.kept(4)  # Recipes and checks share them, and what they have read.
def _by_name(name: str, names: tuple[str, ...], task: str | None) -> Reader:
    infers = zero_shot.is_inference(names)
    if name == "default":
        name = zero_shot.INFERENCE_MODEL if infers else zero_shot.ZERO_SHOT_MODEL
    elif is_instruction_model(name):
        model = InstructionClassifier(*load_instruction_model(name, "reader"), names, task=task)
        return ClassifierReader(model, names)
    elif not _is_entailment_model(name):
        return ClassifierReader(ModelSource(name).load(fast=False), names)
    if infers:
        return zero_shot.InferenceReader(name, names)
    return zero_shot.ZeroShotReader(name, names, task)


def _is_entailment_model(name: str) -> bool:
    try:
        return entailment_column(load(AutoConfig, name, "reader")) is not None
    except UsageError:
        return False  # Perhaps a TextAttack shortcut. If not, the classifier loader says so.
