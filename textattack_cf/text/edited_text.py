"""Between edits and TextAttack's `AttackedText`. The only place that builds one."""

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
_words_in = lru_cache(maxsize=2**14)(words_from_text)


class Candidate(AttackedText):
    """An `AttackedText` that also holds what our components know about it."""

    cells: Cells = NO_CELLS
    """The row's other columns, for a model that reads them."""
    priority: float | None = None
    """How promising its transformation finds it, beside that one's other candidates."""
    fluency_cost: float | None = None
    """How badly its newest edit is expected to read."""
    _words: list[str] | None

    @property
    def words(self) -> list[str]:
        """TextAttack's words. A search builds thousands of near-copies, so each is split once."""
        if self._words is None:
            text = self.text
            # TextAttack segments Chinese in context.
            chunks = [text] if _chinese.search(text) else text.split()
            split = words_from_text if len(chunks) == 1 else _words_in
            self._words = [word for chunk in chunks for word in split(chunk)]
        return self._words


def new_text(fields: Fields) -> Candidate:
    """Return a row as a text that TextAttack's components take."""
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
    """`parent` with edits made."""
    return rewritten(parent, apply(parent._text_input, edits))


def rewritten(parent: AttackedText, fields: Fields) -> Candidate:
    """New texts as a child of `parent`, with the bookkeeping that TextAttack's constraints read.

    `generate_new_attacked_text` cannot do this: it garbles texts whose number of words changes.
    """
    child = new_text(fields)
    moved_to = np.full(parent.num_words + 1, -1)  # The last entry sends -1 to -1.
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
    """Where TextAttack's words stand. It numbers them across fields, and splits `3.5` in two."""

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
        """The indices of the words that overlap a span."""
        offset = self._offsets[field]
        return range(
            bisect.bisect_right(self._ends, offset + start),
            bisect.bisect_left(self._starts, offset + end),
        )

    def of_field(self, field: str) -> range:
        return self.within(field, 0, len(self._fields[field]))

    def permits(self, edit: Edit | Word, indices: Collection[int]) -> bool:
        """Whether every word that an edit touches is in `indices`; between words, a neighbour.

        TextAttack gives an emoji no index, so one may be edited unless its whole field is closed.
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
    """The whole words that TextAttack's word `indices` cover, with the emoji if asked for."""
    index, allowed = WordIndex(text), set(indices)
    words = (words_and_emoji if emoji else whole_words)(fields_of(text))
    return [word for word in words if index.permits(word, allowed)]


def indices_of(text: AttackedText, words: Iterable[Word]) -> tuple[int, ...]:
    """TextAttack's indices for whole words."""
    index = WordIndex(text)
    return tuple(sorted({i for word in words for i in index.within(*word[:3])}))
