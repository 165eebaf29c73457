"""Changes that are meant to keep the meaning."""

from __future__ import annotations

from collections.abc import Collection, Sequence

from textattack.shared import AttackedText
from textattack.transformations import WordSwap

from textattack_cf.text.edited_text import WordIndex, edited, fields_of
from textattack_cf.text.edits import apply
from textattack_cf.text.paraphrasing.paraphrases import changes


class Paraphrase(WordSwap):
    """One change at a time, of the `kinds` in docs/meaning.md. It needs no model.

    A `WordSwap`, because TextAttack's word-level constraints apply to nothing else.
    """

    def __init__(self, kinds: Sequence[str]) -> None:
        super().__init__()
        self.kinds = kinds

    def _get_transformations(
        self, current_text: AttackedText, indices_to_modify: Collection[int]
    ) -> list[AttackedText]:
        fields, index = fields_of(current_text), WordIndex(current_text)
        distinct = {
            tuple(apply(fields, change.edits).values()): change.edits
            for change in changes(fields, self.kinds)
            if all(index.permits(edit, indices_to_modify) for edit in change.edits)
        }
        return [edited(current_text, edits) for edits in distinct.values()]

    def extra_repr_keys(self) -> list[str]:
        return ["kinds"]
