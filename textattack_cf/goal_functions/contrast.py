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
from textattack_cf.models.readers.base import SURE
from textattack_cf.models.readers.equivalence import Equivalence
from textattack_cf.models.readers.loading import load_reader
from textattack_cf.models.readers.zero_shot import denies
from textattack_cf.options.paraphrase import EQUIVALENCE_MODEL
from textattack_cf.text.edited_text import fields_of
from textattack_cf.text.sentences import Passage, sentences
from textattack_cf.text.words import Fields


class Refusal(StrEnum):
    """Why a text is no contrast."""

    READER = "The prediction changed, but the reader was not sure of the new label."
    OLD_LABEL = "The prediction changed, but a sentence still speaks for the old label."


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


class EditDirection(NamedTuple):
    """The classes between which a row is to be edited."""

    source: int
    targets: list[int]
    """Any will do. The nearest is first. There are none for a row that is skipped."""
    misclassified_by: str | None = None
    """Who says that the classifier is wrong, and that the text has the first target's label."""


class SoundContrast(Contrast):
    """A contrast in which no sentence still speaks for the old label.

    Where the classifier is wrong about the original, the edit must get the right label. The gold
    label says which that is, and failing one a reader that is sure. The edit's `meaning` is then
    "kept" only if each of the two texts follows from the other.
    """

    def init_attack_example(
        self, attacked_text: AttackedText, ground_truth_output: Any
    ) -> tuple[LabelFlipResult, bool]:
        result, is_over = super().init_attack_example(attacked_text, ground_truth_output)
        if result.goal_status != Status.SKIPPED:
            self.direction = self._direction(attacked_text, result.raw_output, ground_truth_output)
            if self.direction.misclassified_by:
                self._target = self.direction.targets[0]
        return result, is_over

    def direction_for(self, text: AttackedText, gold: int | None) -> EditDirection:
        """The direction of a coming row, as `CounterfactualAttack.expect` announces it."""
        return self._direction(text, self.early_predictions.predict(self.model, text), gold)

    def would_accept(
        self, original: AttackedText, edited: AttackedText, direction: EditDirection
    ) -> bool:
        """Whether an edit will succeed in its row's turn. The query is kept, and counted then."""
        probabilities = self.early_predictions.predict(self.model, edited)
        runner_up, label = np.argsort(probabilities)[-2:].tolist()
        lead = probabilities[label] - probabilities[runner_up]
        if label not in direction.targets or lead < self.margin:
            return False
        return not self._why_not(fields_of(original), fields_of(edited), label, direction)

    def old_label_shares(self, fields: Fields, parts: Sequence[Passage], label: int) -> list[float]:
        """The reader's probability of `label` for each passage, in place of its whole field."""
        rows = [{**fields, part.field: part.text} for part in parts]
        return list(self.reader.probabilities(rows)[:, label].tolist())

    def remarks(self, result: LabelFlipResult) -> list[str]:
        if not (who := self.direction.misclassified_by):
            return []
        right = result.label_names[self.direction.targets[0]]
        found = {
            "kept": " This rewording of it gets that label.",
            "unclear": " This edit gets that label, but may not say the same.",
        }.get(str(result.meaning), "")
        return [f"{who} says that the classifier is wrong: the text is {right}.{found}"]

    def _direction(self, text: AttackedText, probabilities: np.ndarray, gold: Any) -> EditDirection:
        source, target = int(probabilities.argmax()), self._target_index(gold)
        if source == target or (self.aims_at_gold and target is None):
            return EditDirection(source, [])
        (reading,) = self.reader.probabilities([fields_of(text)])
        right, who = gold, "The gold label"
        if gold not in range(len(probabilities)) or self.model.multi_label:
            right, who = int(reading.argmax()) if reading.max() >= SURE else source, "The reader"
        if right != source and target in (None, right):
            return EditDirection(source, [int(right)], who)
        # Both must reach the new label, and a sure classifier's runner-up is often arbitrary.
        ranked = np.argsort(-(probabilities + 1e-6) * (reading + 1e-6), kind="stable")
        nearest = [int(index) for index in ranked if index != source]
        return EditDirection(source, nearest if target is None else [target])

    def _refusal(self, flip: LabelFlipResult) -> Refusal | None:
        original, edited = fields_of(self.initial_attacked_text), fields_of(flip.attacked_text)
        refusal = self._why_not(original, edited, flip.output, self.direction)
        if not refusal and self.direction.misclassified_by:
            is_same = Equivalence(EQUIVALENCE_MODEL).same(original, edited)
            flip.meaning = "kept" if is_same else "unclear"
        elif not refusal:
            flip.meaning = "changed"
        return refusal

    def _why_not(
        self, original: Fields, edited: Fields, label: int, direction: EditDirection
    ) -> Refusal | None:
        names = self.model.label_names
        if self.reader.sure_labels([edited]) != [names[label]]:
            return Refusal.READER
        # Every neutral sentence is "not toxic", and one rude one outweighs them all.
        if denies(names[direction.source], names[label]):
            return None
        changed = (sentences(text, name) for name, text in edited.items() if text != original[name])
        for parts in changed:
            if parts[1:] and max(self.old_label_shares(edited, parts, direction.source)) >= SURE:
                return Refusal.OLD_LABEL
        return None
