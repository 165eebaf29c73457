"""Goals that also check the meaning: it must change with the prediction, or must stay the same.

A *reader* is a second model that stands in for a person, and says which label a text should have.
It is asked last, about verified flips alone, and its answers do not count as queries.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from textattack.goal_function_results import GoalFunctionResultStatus as Status
from textattack.shared import AttackedText

from textattack_cf.goal_functions.label_flip import LabelFlip, LabelFlipResult
from textattack_cf.models.readers.base import SURE, Reader
from textattack_cf.models.readers.loading import Equivalence, load_reader
from textattack_cf.models.readers.zero_shot import denies
from textattack_cf.options.word_edits import EQUIVALENCE_MODEL
from textattack_cf.text.edited_text import fields_of
from textattack_cf.text.paraphrasing import recognised
from textattack_cf.text.words import Fields, Passage, sentences

_READER_IS_UNSURE = "The prediction changed, but the reader was not sure of the new label."


class Contrast(LabelFlip):
    """Succeeds when the prediction changes, and a second model is sure of the same new label.

    That model, the reader, stands in for a person. It is asked only about flips that the classifier
    has confirmed, and its answers do not count as queries.

    Args:
        model: Any classifier that `explain` takes.
        target: The label to reach, as in `LabelFlip`. By default any other label will do.
        margin: How far the new label's probability must lead the next one's.
        query_budget: The most texts that the classifier evaluates for a row, or None.
        time_limit: The most seconds for a row, or None.
        reader: A file of labelled rows, or any classifier. By default, an entailment model that
            goes by the labels' names.
        task: What the classifier decides, in a sentence, for a reader that goes by names.

    Example:
        >>> goal = Contrast(model, reader="train.csv")
        >>> attack = CounterfactualAttack(goal, [MaxEditRate()], MaskedLMSwap(), FluentSearch())
    """

    def __init__(
        self,
        model: Any,
        target: str | int | None = None,
        margin: float = 0.0,
        query_budget: int | None = None,
        time_limit: float | None = None,
        *,
        reader: Any = None,
        task: str | None = None,
    ) -> None:
        super().__init__(model, target, margin, query_budget, time_limit)
        self.reader = load_reader(reader, self.model.label_names, task)

    def _objection(self, flip: LabelFlipResult) -> str | None:
        (label,) = self.reader.sure_labels([fields_of(flip.attacked_text)])
        return None if label == flip.label_names[flip.output] else _READER_IS_UNSURE

    def extra_repr_keys(self) -> list[str]:
        """Return the settings that TextAttack prints."""
        return [*super().extra_repr_keys(), "reader"]


class EditDirection(NamedTuple):
    """The classes between which a row is to be edited."""

    source: int
    targets: list[int]
    """Any of these will do, and the nearest is first. A row that is skipped has none."""
    misclassified_by: str | None = None
    """Who says that the classifier is wrong, and that the text has the first target's label."""


class StrictContrast(Contrast):
    """The goal of contrast-flip: a `Contrast` in which no sentence still has the old label.

    If the classifier is wrong about the original, the edit must get the right label. The gold label
    says which that is, or without one a reader that is sure. The edit's `meaning` is then "kept"
    only if each of the two texts follows from the other.
    """

    def init_attack_example(
        self, attacked_text: AttackedText, ground_truth_output: Any
    ) -> tuple[LabelFlipResult, bool]:
        """Start a row's session, and work out the `direction` in which to edit it."""
        result, is_over = super().init_attack_example(attacked_text, ground_truth_output)
        if result.goal_status != Status.SKIPPED:
            self.direction = self._direction(attacked_text, result.raw_output, ground_truth_output)
            if self.direction.misclassified_by:
                self._target = self.direction.targets[0]
        return result, is_over

    def direction_for(self, text: AttackedText, gold: int | None) -> EditDirection:
        """Return the direction of a row whose turn has not come yet."""
        return self._direction(text, self.early_predictions.predict(self.model, text), gold)

    def would_accept(
        self, original: AttackedText, edited: AttackedText, direction: EditDirection
    ) -> bool:
        """Test whether an edit will succeed in its row's turn. The query is counted then."""
        probabilities = self.early_predictions.predict(self.model, edited)
        runner_up, label = np.argsort(probabilities)[-2:].tolist()
        margin = probabilities[label] - probabilities[runner_up]
        if label not in direction.targets or margin < self.margin:
            return False
        return not self._reader_objection(fields_of(original), fields_of(edited), label, direction)

    def read_passages(self, fields: Fields, parts: Sequence[Passage], label: int) -> list[float]:
        """Return the reader's probability of `label` with each passage in place of its field."""
        rows = [{**fields, part.field: part.text} for part in parts]
        return list(self.reader.probabilities(rows)[:, label].tolist())

    def notes_for(self, result: LabelFlipResult) -> list[str]:
        """Return a note if the classifier is wrong about the original."""
        if not (who := self.direction.misclassified_by):
            return []
        right = result.label_names[self.direction.targets[0]]
        about_the_edit = {
            "kept": " This rewording of it gets that label.",
            "unclear": " This edit gets that label, but may not say the same.",
        }.get(str(result.meaning), "")
        return [f"{who} says that the classifier is wrong: the text is {right}.{about_the_edit}"]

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
        # Both models must reach the new label, so both rank the classes: the runner-up of a
        # confident classifier is often arbitrary.
        ranked = np.argsort(-(probabilities + 1e-6) * (reading + 1e-6), kind="stable")
        nearest = [int(index) for index in ranked if index != source]
        return EditDirection(source, nearest if target is None else [target])

    def _objection(self, flip: LabelFlipResult) -> str | None:
        original, edited = fields_of(self.initial_attacked_text), fields_of(flip.attacked_text)
        if objection := self._reader_objection(original, edited, flip.output, self.direction):
            return objection
        if self.direction.misclassified_by:
            is_same = Equivalence(EQUIVALENCE_MODEL).same(original, edited)
            flip.meaning = "kept" if is_same else "unclear"
        else:
            flip.meaning = "changed"
        return None

    def _reader_objection(
        self, original: Fields, edited: Fields, label: int, direction: EditDirection
    ) -> str | None:
        """Return why the reader does not accept `label` for the edited text, or None if it does."""
        names = self.model.label_names
        if self.reader.sure_labels([edited]) != [names[label]]:
            return _READER_IS_UNSURE
        # From "not toxic" to "toxic", one rude sentence is enough, and the rest stay "not toxic".
        if denies(names[direction.source], names[label]):
            return None
        changed = (sentences(text, name) for name, text in edited.items() if text != original[name])
        for parts in changed:
            if len(parts) > 1 and max(self.read_passages(edited, parts, direction.source)) >= SURE:
                return "The prediction changed, but a sentence still speaks for the old label."
        return None


class SameMeaningFlip(LabelFlip):
    """The goal of paraphrase-flip: the prediction changes, and the meaning does not.

    Each result's `change` names the kinds of paraphrase that it holds.

    Args:
        model: Any classifier that `explain` takes.
        target: The label to reach, as in `LabelFlip`. By default any other label will do.
        margin: How far the new label's probability must lead the next one's.
        query_budget: The most texts that the classifier evaluates for a row, or None.
        time_limit: The most seconds for a row, or None.
        equivalence: If given, it must find that each text follows from the other.
        reader: If given, it must find that the old label fits both texts far better than the new.
    """

    def __init__(
        self,
        model: Any,
        target: str | int | None = None,
        margin: float = 0.0,
        query_budget: int | None = None,
        time_limit: float | None = None,
        *,
        equivalence: Equivalence | None = None,
        reader: Reader | None = None,
    ) -> None:
        super().__init__(model, target, margin, query_budget, time_limit)
        self.equivalence, self.reader = equivalence, reader

    def _objection(self, flip: LabelFlipResult) -> str | None:
        original, edited = fields_of(self.initial_attacked_text), fields_of(flip.attacked_text)
        # Changes such as a contraction are safe by rule, so only the others need the model's check.
        kinds, with_safe_changes = recognised(original, edited)
        # The original first: if the reader doubts that, no edit of it need be read.
        if not all(self._has_old_label(row, flip) for row in (original, edited)):
            return "The prediction changed, but the old label may not have been right."
        if self.equivalence and not self.equivalence.same(with_safe_changes, edited):
            return "The prediction changed, but the meaning may have changed too."
        flip.meaning, flip.change = "kept", "+".join(kinds)
        return None

    def _has_old_label(self, row: Fields, flip: LabelFlipResult) -> bool:
        """Test whether the reader clearly prefers the original's label for `row` to the flip's."""
        if self.reader is None:
            return True
        old, new = self.reader.probabilities([row])[0, [self._source, flip.output]]
        if old + new < 1 - SURE:  # It sees neither, so the classifier must have been confident.
            return bool(self._result(self.initial_attacked_text).raw_output[self._source] > 0.5)
        return bool(old >= SURE * (old + new))

    def extra_repr_keys(self) -> list[str]:
        """Return the settings that TextAttack prints."""
        return [*super().extra_repr_keys(), "equivalence", "reader"]
