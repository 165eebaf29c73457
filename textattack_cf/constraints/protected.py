"""Text that must not change."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Iterable, Sequence

import regex
from textattack.constraints import Constraint, PreTransformationConstraint
from textattack.shared import AttackedText

from textattack_cf.errors import UsageError, unknown
from textattack_cf.text.edited_text import WordIndex, fields_of
from textattack_cf.text.edits import diff
from textattack_cf.text.words import Fields, is_ideograph

Span = tuple[str, int, int]

_looks_like_pattern = regex.compile(r"[\\\[(|*?^${]|\.\+")


class _Protection(Constraint):
    """Rejects a text whose edits reach into any of the original's `spans`."""

    def __init__(self) -> None:
        super().__init__(compare_against_original=True)

    @abstractmethod
    def spans(self, fields: Fields) -> list[Span]: ...

    def _check_constraint(self, transformed: AttackedText, reference: AttackedText) -> bool:
        return bool(self._check_constraint_many([transformed], reference))

    def _check_constraint_many(
        self, transformed_texts: Sequence[AttackedText], reference: AttackedText
    ) -> list[AttackedText]:
        original = fields_of(reference)
        spans = self.spans(original)
        return [
            text
            for text in transformed_texts
            if not spans
            or not any(
                edit.field == field and edit.start < end and start < edit.end
                for edit in diff(original, fields_of(text))
                for field, start, end in spans
            )
        ]


class ProtectedText(_Protection):
    """Keeps each of `protect`, as a whole word or phrase in any letter case.

    One that holds regular-expression syntax also protects whatever it matches, in its own case.
    """

    def __init__(self, protect: str | Iterable[str]) -> None:
        super().__init__()
        self.protect = [protect] if isinstance(protect, str) else list(protect)
        self._patterns = [pattern for item in self.protect for pattern in _patterns(item)]

    def spans(self, fields: Fields) -> list[Span]:
        return [
            (field, match.start(), match.end())
            for field, text in fields.items()
            for pattern in self._patterns
            for match in pattern.finditer(text)
            if match.group()
        ]

    def extra_repr_keys(self) -> list[str]:
        return ["protect"]


def _patterns(item: str) -> list[regex.Pattern[str]]:
    item = item.strip()
    phrase = r"\s+".join(regex.sub("['’]", "['’]", regex.escape(word)) for word in item.split())
    before = r"\b" if item[:1].isalnum() and not is_ideograph(item) else ""
    after = r"\b" if item[-1:].isalnum() and not is_ideograph(item[-1]) else ""
    patterns = [regex.compile(before + phrase + after, regex.IGNORECASE)]
    if _looks_like_pattern.search(item):
        try:
            patterns.append(regex.compile(item))
        except regex.error as error:
            raise UsageError(
                f"Cannot protect {item!r}: as a regular expression, {error}. "
                "Put a backslash before a bracket or other symbol that stands for itself."
            ) from None
    return patterns


class EditableFields(_Protection):
    """Keeps every field but the named ones."""

    def __init__(self, editable: str | Iterable[str]) -> None:
        super().__init__()
        self.editable = [editable] if isinstance(editable, str) else list(editable)

    def spans(self, fields: Fields) -> list[Span]:
        editable = {name.casefold() for name in self.editable}
        if missing := editable - {field.casefold() for field in fields}:
            raise unknown("editable field", min(missing), fields)
        kept = [field for field in fields if field.casefold() not in editable]
        # One past each end, so that nothing can be added there either.
        return [(field, -1, len(fields[field]) + 1) for field in kept]

    def extra_repr_keys(self) -> list[str]:
        return ["editable"]


class SkipProtected(PreTransformationConstraint):
    """Steers transformations away from words that `protection` would not let them change."""

    def __init__(self, protection: ProtectedText | EditableFields) -> None:
        self.protection = protection

    def _get_modifiable_indices(self, current_text: AttackedText) -> set[int]:
        index, fields = WordIndex(current_text), fields_of(current_text)
        protected = {
            word
            for field, start, end in self.protection.spans(fields)
            for word in index.within(field, max(start, 0), min(end, len(fields[field])))
        }
        return set(range(current_text.num_words)) - protected
