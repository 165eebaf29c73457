"""Loading the reader or judge that the user names, and a reader of whether two texts agree.

A *reader* is a second model, which says what label a text should have.
"""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from transformers import AutoConfig

from textattack_cf.errors import UsageError
from textattack_cf.inputs import FORMATS, open_input
from textattack_cf.inputs.objects import as_rows
from textattack_cf.models.classifiers.instruction import (
    InstructionClassifier,
    is_instruction_model,
    load_instruction_model,
)
from textattack_cf.models.classifiers.loading import load_classifier
from textattack_cf.models.classifiers.source import ModelSource
from textattack_cf.models.classifiers.transformer import entailment_column
from textattack_cf.models.pretrained import load
from textattack_cf.models.readers import zero_shot
from textattack_cf.models.readers.base import SURE, ClassifierReader, Reader
from textattack_cf.models.readers.examples import ExampleReader
from textattack_cf.models.store import MODELS
from textattack_cf.text.words import Fields, sentences

# An instruction model that judges is given at most this many tokens of a text.
_JUDGE_TEXT_TOKENS = 448


def load_reader(reader: Any, label_names: Sequence[str], task: str | None = None) -> Reader:
    """Return a reader for these labels.

    Args:
        reader: None or "default" for the zero-shot reader; a labelled file, dataset or rows to
            learn from; a Python file that defines a model; or anything that `load_classifier`
            takes.
        label_names: The classifier's labels.
        task: A sentence about the task, for a zero-shot or instruction model.
    """
    names = tuple(label_names)
    if isinstance(reader, Reader) and tuple(reader.label_names) == names:
        return reader
    if reader is None or isinstance(reader, str | os.PathLike):
        name = os.fspath(reader or "default")
        if name.partition("^")[0].endswith(".py"):
            return ClassifierReader(ModelSource(file=name).load(fast=False), names)
        is_data_file = os.path.isfile(name) or Path(name).suffix[1:].lower() in FORMATS
        if is_data_file or name.startswith("hf:"):
            return ExampleReader(Path(name).name, open_input(name), names)
        return _load_by_name(name, names, task)
    if isinstance(reader, Iterable) and not (isinstance(reader, tuple) or _is_model(reader)):
        return ExampleReader("the labelled rows", as_rows(reader), names)
    return ClassifierReader(ModelSource(reader).load(fast=False), names)


def load_judge(
    judge: Any, label_names: Sequence[str], prompt: str | None = None
) -> ClassifierReader:
    """Return a judge for these labels.

    Args:
        judge: The name of an instruction model, or anything that `load_classifier` takes.
        label_names: The classifier's labels.
        prompt: An instruction model's prompt, with {text}.
    """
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


def _is_model(model: Any) -> bool:
    """Test whether an iterable object is a model, such as a pipeline, and not a set of rows."""
    return callable(model) or hasattr(model, "predict")


@MODELS.kept(4)  # So that recipes and checks share a reader and its cached answers.
def _load_by_name(name: str, names: tuple[str, ...], task: str | None) -> Reader:
    """Load the reader of a hub id, a folder or "default", according to its kind of model."""
    is_inference = zero_shot.is_inference(names)
    if name == "default":
        name = zero_shot.INFERENCE_MODEL if is_inference else zero_shot.ZERO_SHOT_MODEL
    elif is_instruction_model(name):
        model = InstructionClassifier(*load_instruction_model(name, "reader"), names, task=task)
        return ClassifierReader(model, names)
    elif not _is_entailment_model(name):
        return ClassifierReader(ModelSource(name).load(fast=False), names)
    if is_inference:
        return zero_shot.InferenceReader(name, names)
    return zero_shot.ZeroShotReader(name, names, task)


def _is_entailment_model(name: str) -> bool:
    try:
        return entailment_column(load(AutoConfig, name, "reader")) is not None
    except UsageError:
        return False  # Perhaps a TextAttack shortcut. If not, the classifier loader says so.


class Equivalence:
    """Tests whether two texts say the same thing, by whether each entails the other.

    It needs no labels. It catches a change of fact or of polarity, but not bad grammar or a slight
    shift of meaning. `name` is an entailment model's hub id or folder.
    """

    def __init__(self, name: str) -> None:
        self._reader = load_reader(name, ["entailment", "not entailment"])

    def same(self, first: Fields, second: Fields) -> bool:
        """Test whether two rows mean the same. Only the sentences that differ are read."""
        for field, text in first.items():
            for one, other in _differing_sentences(text, second[field]):
                if not (self._entails(one, other) and self._entails(other, one)):
                    return False
        return True

    def _entails(self, premise: str, hypothesis: str) -> bool:
        pair = {"premise": premise, "hypothesis": hypothesis}
        return bool(self._reader.probabilities([pair])[0, 0] >= SURE)

    def __repr__(self) -> str:
        return self._reader.name


def _differing_sentences(first: str, second: str) -> list[tuple[str, str]]:
    """Return the pairs of sentences that differ, or the whole texts if their counts differ."""
    ones, others = ([one.text for one in sentences(text)] for text in (first, second))
    pairs = zip(ones, others, strict=True) if len(ones) == len(others) else [(first, second)]
    return [(one, other) for one, other in pairs if one != other]
