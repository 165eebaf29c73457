"""The goal of a contrast: a flip that a reader would make too."""

from __future__ import annotations

from collections.abc import Sequence
from enum import StrEnum
from typing import Any, NamedTuple

import numpy as np
from textattack.goal_function_results import GoalFunctionResultStatus as Status
from textattack.shared import AttackedText

from textattack_cf.goal_functions.label_flip import LabelFlip
from textattack_cf.goal_functions.result import LabelFlipResult
from textattack_cf.models.chat import Chat
from textattack_cf.models.readers.base import SURE
from textattack_cf.models.readers.loading import load_reader
from textattack_cf.models.readers.soundness import soundness
from textattack_cf.models.readers.zero_shot import denies, spoken
from textattack_cf.text.edited_text import fields_of
from textattack_cf.text.language import is_english
from textattack_cf.text.sentences import passages
from textattack_cf.text.words import Fields

_FIRM_YES = 3.0
"""In log-odds. Of enough sampled answers, some poor one would get a bare Yes."""


class Refusal(StrEnum):
    """Why a text is no contrast."""

    READER = "The prediction changed, but the reader was not sure of the new label."
    UNSOUND = "The prediction changed, but the edit was not found to make sense."


class Contrast(LabelFlip):
    """Succeeds when the prediction changes and `reader` is sure of the same new label.

    The reader is asked last, about verified flips alone. Its answers are not counted as queries.
    """

    def __init__(
        self, *args: Any, reader: Any = None, task: str | None = None, **more: Any
    ) -> None:
        super().__init__(*args, **more)
        self.reader = load_reader(reader, self.model.label_names, task)

    def verified(self, results: Sequence[LabelFlipResult]) -> list[LabelFlipResult]:
        checked = super().verified(results)
        for flip in (result for result in checked if result.goal_status == Status.SUCCEEDED):
            if refusal := self._refusal(flip):
                flip.goal_status, flip.reason = Status.SEARCHING, refusal.value
        return checked

    def _refusal(self, flip: LabelFlipResult) -> Refusal | None:
        (label,) = self.reader.sure_labels([fields_of(flip.attacked_text)])
        return None if label == flip.label_names[flip.output] else Refusal.READER

    def extra_repr_keys(self) -> list[str]:
        return [*super().extra_repr_keys(), "reader"]


class Course(NamedTuple):
    """The classes between which a row is to be edited."""

    source: int
    targets: list[int]
    """Any will do. The nearest is first."""
    doubt: str | None = None
    """Who says that the text has the first target's label already."""


class SoundContrast(Contrast):
    """A chat model, `proofreader`, must also find each changed passage sound.

    Where the classifier is wrong about the original, only a flip to the right label will do. The
    gold label says which that is, and failing one a reader that is sure.
    """

    def __init__(self, *args: Any, proofreader: Chat, **more: Any) -> None:
        super().__init__(*args, **more)
        self.proofreader = proofreader
        self.refusals: dict[tuple[str, ...], Refusal] = {}
        """This row's refused texts, for a transformation to learn from."""
        self.doubtful: set[str] = set()
        """Passages that were drawn at random or pieced together."""
        self._odds: dict[tuple[str, str | None], float] = {}

    def init_attack_example(
        self, attacked_text: AttackedText, ground_truth_output: Any
    ) -> tuple[LabelFlipResult, bool]:
        result, is_over = super().init_attack_example(attacked_text, ground_truth_output)
        self.refusals, self.doubtful, self._odds = {}, set(), {}
        if result.goal_status != Status.SKIPPED:
            self.course = self._course(attacked_text, result.raw_output, ground_truth_output)
            if self.course.doubt:
                self._target = self.course.targets[0]
        return result, is_over

    def course_for(self, text: AttackedText) -> Course:
        """For a coming row, whose gold label is not known yet."""
        return self._course(text, self._predict(text), None)

    def _course(self, text: AttackedText, probabilities: np.ndarray, gold: Any) -> Course:
        source, target = int(probabilities.argmax()), self._target_index()
        (reading,) = self.reader.probabilities([fields_of(text)])
        right, doubt = gold, "The gold label"
        if gold not in range(len(probabilities)) or self.model.multi_label:
            right, doubt = int(reading.argmax()) if reading.max() >= SURE else source, "The reader"
        if right != source and target in (None, right):
            return Course(source, [int(right)], doubt)
        # Both must reach the new label, and a sure classifier's runner-up is often arbitrary.
        ranked = np.argsort(-(probabilities + 1e-6) * (reading + 1e-6), kind="stable")
        nearest = [int(index) for index in ranked if index != source]
        return Course(source, nearest if target is None else [target])

    def remarks(self, result: LabelFlipResult) -> list[str]:
        if not self.course.doubt:
            return []
        right = result.label_names[self.course.targets[0]]
        found = " This rewording of it gets that label." * (result.goal_status == Status.SUCCEEDED)
        return [
            f"{self.course.doubt} says that the classifier is wrong: the text is {right}.{found}"
        ]

    def _refusal(self, flip: LabelFlipResult) -> Refusal | None:
        edited = fields_of(flip.attacked_text)
        refusal = super()._refusal(flip) or self._proofread(edited, flip.output)
        if refusal:
            self.refusals[tuple(edited.values())] = refusal
        else:
            flip.meaning = "kept" if self.course.doubt else "changed"
        return refusal

    def soundness(self, texts: Sequence[str], label: int) -> list[float]:
        """The proofreader's log-odds. It raises `TimeoutError` when the row's time is up."""
        name = spoken(self.model.label_names[label]) if self._tells_the_label else None
        new = [text for text in texts if (text, name) not in self._odds]
        for text, odds in zip(new, soundness(self.proofreader, new, name, self), strict=True):
            self._odds[text, name] = odds
        return [self._odds[text, name] for text in texts]

    def are_sound(self, texts: Sequence[str], label: int) -> bool:
        odds = self.soundness(texts, label)
        return all(one >= self._bar(text) for text, one in zip(texts, odds, strict=True))

    @property
    def _tells_the_label(self) -> bool:
        """Only one of two opposites: told another, the proofreader refuses texts that have it."""
        names = self.model.label_names
        are_opposites = len(names) == 2 and not (denies(*names) or denies(*names[::-1]))
        return are_opposites and len(fields_of(self.initial_attacked_text)) == 1

    def _proofread(self, edited: Fields, label: int) -> Refusal | None:
        original = fields_of(self.initial_attacked_text)
        changed = [
            passage.text
            for field, text in edited.items()
            for passage in passages(text)
            if text != original[field]
            and (passage.text == text.strip() or passage.text not in original[field])
        ]
        try:
            return None if self.are_sound(changed, label) else Refusal.UNSOUND
        except TimeoutError:
            return Refusal.UNSOUND

    def _bar(self, passage: str) -> float:
        """The proofreader is seldom firm without a label, or outside English."""
        is_wary = passage in self.doubtful and self._tells_the_label and is_english(passage)
        return _FIRM_YES if is_wary else 0.0
