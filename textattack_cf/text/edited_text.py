"""Convert between rows and edits on one side, and TextAttack's `AttackedText` on the other.

This is the only place that builds an `AttackedText`, and the only module of `text` that imports
TextAttack.
"""

from __future__ import annotations

import bisect
import re
from collections import OrderedDict
from collections.abc import Collection, Iterable
from functools import lru_cache

import Levenshtein
import numpy as np
from textattack.shared import AttackedText
from textattack.shared.utils import words_from_text

from textattack_cf.text.cells import NO_CELLS, Cells, cells_of, with_cells
from textattack_cf.text.edits import Edit, apply
from textattack_cf.text.words import Fields, Word, is_emoji, whole_words, words_and_emoji

_chinese = re.compile("[\u4e00-\u9fff]")
_cached_words_from_text = lru_cache(maxsize=2**14)(words_from_text)


class Candidate(AttackedText):
    """An `AttackedText` that also holds what this package's components know about it.

    Attributes:
        cells: The row's other columns, for a classifier that reads them.
        priority: How promising its transformation finds it, compared with that transformation's
            other candidates.
        fluency_cost: How badly its newest edit is expected to read.
    """

    cells: Cells = NO_CELLS
    priority: float | None = None
    fluency_cost: float | None = None
    _words: list[str] | None

    @property
    def words(self) -> list[str]:
        """TextAttack's words, cached by chunk, as a search makes many near-copies."""
        if self._words is None:
            text = self.text
            # TextAttack segments Chinese in context.
            chunks = [text] if _chinese.search(text) else text.split()
            split = words_from_text if len(chunks) == 1 else _cached_words_from_text
            self._words = [word for chunk in chunks for word in split(chunk)]
        return self._words


def new_text(fields: Fields) -> Candidate:
    """Return a row as the `AttackedText` that TextAttack's components take."""
    text = Candidate(OrderedDict(fields))
    text.cells = cells_of(fields)
    return text


def fields_of(text: AttackedText) -> dict[str, str]:
    """Return a text's fields by name, with its row's other cells attached."""
    return with_cells(text._text_input, _cells_in(text))


def priority_of(text: AttackedText) -> float | None:
    """Return a candidate's priority. TextAttack's own transformations give none."""
    return text.priority if isinstance(text, Candidate) else None


def _cells_in(text: AttackedText) -> Cells:
    return text.cells if isinstance(text, Candidate) else NO_CELLS


def edited(parent: AttackedText, edits: Iterable[Edit]) -> Candidate:
    """Return a child of `parent` with the edits made."""
    return rewritten(parent, apply(parent._text_input, edits))


def rewritten(parent: AttackedText, fields: Fields) -> Candidate:
    """Return `fields` as a child of `parent`, with the indices that TextAttack's constraints read.

    TextAttack's `generate_new_attacked_text` garbles a text whose number of words changes.
    """
    child = new_text(fields)
    # Each parent word's index in the child, or -1 if deleted. The extra entry maps -1 to -1.
    moved_to = np.full(parent.num_words + 1, -1)
    changed: set[int] = set()
    beside_deletion: set[int] = set()
    for kind, start, end, new_start, new_end in Levenshtein.opcodes(parent.words, child.words):
        if kind in ("equal", "replace"):
            moved_to[start:end] = np.arange(new_start, new_end)
        if kind in ("replace", "insert"):
            changed.update(range(new_start, new_end))
        if kind == "delete" and child.words:
            beside_deletion.add(min(new_start, child.num_words - 1))
    before = parent.attack_attrs
    carried = {int(moved_to[i]) for i in before["modified_indices"] if i < len(moved_to)} - {-1}
    child.attack_attrs.update(
        original_index_map=moved_to[np.minimum(before["original_index_map"], parent.num_words)],
        modified_indices=carried | changed,
        # Windowed constraints need somewhere to look, even after a deletion.
        newly_modified_indices=changed or beside_deletion,
        previous_attacked_text=parent,
    )
    child.cells = _cells_in(parent)
    if "label_names" in before:
        child.attack_attrs["label_names"] = before["label_names"]
    return child


class WordIndex:
    """Maps spans of characters to TextAttack's word indices.

    TextAttack numbers words across all fields, and splits them differently: `3.5` is two words.
    """

    def __init__(self, text: AttackedText) -> None:
        self._fields = fields_of(text)
        self._starts: list[int] = []
        self._ends: list[int] = []
        joined, position = text.text, 0
        for word in text.words:
            self._starts.append(joined.index(word, position))
            position = self._starts[-1] + len(word)
            self._ends.append(position)
        self._offsets, position = {}, 0
        for name, value in self._fields.items():
            self._offsets[name] = position
            position += len(value) + 1

    def within(self, field: str, start: int, end: int) -> range:
        """Return the indices of the words that overlap a span of one field."""
        offset = self._offsets[field]
        return range(
            bisect.bisect_right(self._ends, offset + start),
            bisect.bisect_left(self._starts, offset + end),
        )

    def of_field(self, field: str) -> range:
        """Return the indices of all the words of one field."""
        return self.within(field, 0, len(self._fields[field]))

    def permits(self, edit: Edit | Word, indices: Collection[int]) -> bool:
        """Test whether an edit touches only words whose index is in `indices`.

        An edit between words needs one of its neighbours to be in `indices`. TextAttack gives an
        emoji no index, so an emoji may be edited unless no word of its field may be.
        """
        touched = self.within(edit.field, edit.start, edit.end)
        if touched:
            return all(index in indices for index in touched)
        if is_emoji(self._fields[edit.field][edit.start : edit.end].strip()):
            field = self.of_field(edit.field)
            return not field or any(index in indices for index in field)
        neighbours = (touched.start - 1, touched.start)
        return any(index in indices and index in self.of_field(edit.field) for index in neighbours)


def editable_words(text: AttackedText, indices: Collection[int], emoji: bool = False) -> list[Word]:
    """Return the whole words that TextAttack's word `indices` cover, and emoji if asked for."""
    index, allowed = WordIndex(text), set(indices)
    fields = fields_of(text)
    words = words_and_emoji(fields) if emoji else whole_words(fields)
    return [word for word in words if index.permits(word, allowed)]


def indices_of(text: AttackedText, words: Iterable[Word]) -> tuple[int, ...]:
    """Return TextAttack's word indices for whole words, in order."""
    index = WordIndex(text)
    indices = {i for word in words for i in index.within(word.field, word.start, word.end)}
    return tuple(sorted(indices))
