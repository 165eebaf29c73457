"""The goal of a paraphrase: a flip of a text that still says the same."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from textattack.goal_function_results import GoalFunctionResultStatus as Status

from textattack_cf.goal_functions.label_flip import LabelFlip
from textattack_cf.goal_functions.result import LabelFlipResult
from textattack_cf.models.readers.base import SURE, Reader
from textattack_cf.models.readers.equivalence import Equivalence
from textattack_cf.text.edited_text import fields_of
from textattack_cf.text.paraphrasing.paraphrases import recognised
from textattack_cf.text.words import Fields


class SameMeaningFlip(LabelFlip):
    """Succeeds when the prediction changes and the meaning does not. Results name their `change`.

    Meaning is checked last, on verified flips alone, and those checks are not counted as queries.
    A `reader` turns a flip down unless the old label fits both texts far better than the new.
    """

    def __init__(
        self,
        *args: Any,
        equivalence: Equivalence | None = None,
        reader: Reader | None = None,
        **more: Any,
    ) -> None:
        super().__init__(*args, **more)
        self.equivalence, self.reader = equivalence, reader

    def verified(self, results: Sequence[LabelFlipResult]) -> list[LabelFlipResult]:
        checked = super().verified(results)
        for result in checked:
            if result.goal_status == Status.SUCCEEDED:
                self._check(result)
        return checked

    def _check(self, flip: LabelFlipResult) -> None:
        original, edited = fields_of(self.initial_attacked_text), fields_of(flip.attacked_text)
        kinds, plainly_changed = recognised(original, edited)
        # The original first: where the reader doubts that, no edit of it need be read.
        if not all(self._keeps_old_label(row, flip) for row in (original, edited)):
            flip.reason = "The prediction changed, but the old label may not have been right."
        elif self.equivalence and not self.equivalence.same(plainly_changed, edited):
            flip.reason = "The prediction changed, but the meaning may have changed too."
        else:
            flip.meaning, flip.change = "kept", "+".join(kinds)
            return
        flip.goal_status = Status.SEARCHING

    def _keeps_old_label(self, row: Fields, flip: LabelFlipResult) -> bool:
        """Where the reader sees neither label, the classifier must have been firm."""
        if self.reader is None:
            return True
        old, new = self.reader.probabilities([row])[0, [self._source, flip.output]]
        if old + new < 1 - SURE:
            return bool(self._result(self.initial_attacked_text).raw_output[self._source] > 0.5)
        return bool(old >= SURE * (old + new))

    def extra_repr_keys(self) -> list[str]:
        return [*super().extra_repr_keys(), "equivalence", "reader"]
