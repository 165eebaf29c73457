"""Constraints that keep parts of a text as they are: chosen words, fields, addresses and tags."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Iterable, Sequence

import regex
from textattack.constraints import Constraint, PreTransformationConstraint
from textattack.shared import AttackedText

from textattack_cf.errors import UsageError, unknown
from textattack_cf.text.edited_text import WordIndex, fields_of
from textattack_cf.text.edits import Edit, diff
from textattack_cf.text.words import Fields, is_unspaced, units

Span = tuple[str, int, int]
"""A field's name, and a start and an end in it."""

_REGEX_SYNTAX = regex.compile(r"[\\\[(|*?^${]|\.\+")
_WORD_OR_SYMBOL = regex.compile(r"\w+|\S")


def overlaps(edit: Edit, spans: Iterable[Span]) -> bool:
    """Test whether an edit changes any of `spans`. One that only adds text beside them does not."""
    return any(
        edit.field == field and edit.start < end and start < edit.end for field, start, end in spans
    )


class _Protection(Constraint):
    """Rejects a text whose edits overlap any of the original's `spans`."""

    def __init__(self) -> None:
        super().__init__(compare_against_original=True)

    @abstractmethod
    def spans(self, fields: Fields) -> list[Span]:
        """Return the parts of a row that must not change."""

    def _check_constraint(self, transformed: AttackedText, reference: AttackedText) -> bool:
        return bool(self._check_constraint_many([transformed], reference))

    def _check_constraint_many(
        self, transformed_texts: Sequence[AttackedText], reference: AttackedText
    ) -> list[AttackedText]:
        original = fields_of(reference)
        if not (spans := self.spans(original)):
            return list(transformed_texts)
        return [
            text
            for text in transformed_texts
            if not any(overlaps(edit, spans) for edit in diff(original, fields_of(text)))
        ]


class ProtectedText(_Protection):
    """Rejects a text in which a protected word, phrase or pattern has changed.

    Args:
        protect: One item or several. Each is protected wherever it stands as a whole word or
            phrase, in any letter case. One that holds regular-expression syntax also protects
            whatever it matches, in its own letter case.

    Example:
        >>> protected = ProtectedText(["New York", "#[0-9]+"])
        >>> constraints = [protected, SkipProtected(protected)]
    """

    def __init__(self, protect: str | Iterable[str]) -> None:
        super().__init__()
        self.protect = [protect] if isinstance(protect, str) else list(protect)
        self._patterns = [pattern for item in self.protect for pattern in _patterns(item)]

    def spans(self, fields: Fields) -> list[Span]:
        """Return where the protected items stand in a row."""
        return [
            (field, match.start(), match.end())
            for field, text in fields.items()
            for pattern in self._patterns
            for match in pattern.finditer(text)
            if match.group()
        ]

    def extra_repr_keys(self) -> list[str]:
        """Return the settings that TextAttack prints."""
        return ["protect"]


def _patterns(item: str) -> list[regex.Pattern[str]]:
    """Compile `item` as a literal phrase, and also as a regular expression if it looks like one."""
    item = item.strip()
    # Any white space matches, and so does either kind of apostrophe.
    phrase = r"\s+".join(regex.sub("['’]", "['’]", regex.escape(word)) for word in item.split())
    before = r"\b" if item[:1].isalnum() and not is_unspaced(item) else ""
    after = r"\b" if item[-1:].isalnum() and not is_unspaced(item[-1]) else ""
    patterns = [regex.compile(before + phrase + after, regex.IGNORECASE)]
    if _REGEX_SYNTAX.search(item):
        try:
            patterns.append(regex.compile(item))
        except regex.error as error:
            raise UsageError(
                f"Cannot protect {item!r}: as a regular expression, {error}. "
                "Put a backslash before a bracket or other symbol that stands for itself."
            ) from None
    return patterns


class EditableFields(_Protection):
    """Rejects a text in which any field has changed but the named ones.

    Args:
        editable: The name of the field that may change, or several, in any letter case.

    Example:
        >>> only_hypothesis = EditableFields("hypothesis")
        >>> constraints = [only_hypothesis, SkipProtected(only_hypothesis)]
    """

    def __init__(self, editable: str | Iterable[str]) -> None:
        super().__init__()
        self.editable = [editable] if isinstance(editable, str) else list(editable)

    def spans(self, fields: Fields) -> list[Span]:
        """Return the whole of each field that must not change."""
        editable = {name.casefold() for name in self.editable}
        if missing := editable - {field.casefold() for field in fields}:
            raise unknown("editable field", min(missing), fields)
        kept = [field for field in fields if field.casefold() not in editable]
        # One past each end, so that nothing can be added there either.
        return [(field, -1, len(fields[field]) + 1) for field in kept]

    def extra_repr_keys(self) -> list[str]:
        """Return the settings that TextAttack prints."""
        return ["editable"]


class SkipProtected(PreTransformationConstraint):
    """Keeps transformations away from protected words, so that no proposal is wasted on them.

    Use it together with the constraint that it is given, which checks the finished texts.

    Args:
        protection: A `ProtectedText` or an `EditableFields`.

    Example:
        >>> protected = ProtectedText("refund")
        >>> constraints = [protected, SkipProtected(protected)]
    """

    def __init__(self, protection: ProtectedText | EditableFields) -> None:
        self.protection = protection

    def _get_modifiable_indices(self, current_text: AttackedText) -> set[int]:
        index, fields = WordIndex(current_text), fields_of(current_text)
        modifiable = set(range(current_text.num_words))
        for field, start, end in self.protection.spans(fields):
            modifiable -= set(index.within(field, max(start, 0), min(end, len(fields[field]))))
        return modifiable


class WholeUnits(Constraint):
    """Rejects a text that edits inside a unit: a web or email address, a mention or a tag.

    A unit may still be removed, or replaced by plain words. Our word edits keep to this by
    themselves, but rewrites and TextAttack's transformations do not. Every recipe has it.

    Example:
        >>> constraints = [WholeUnits()]  # "@anna_k" may go, but may not become "@anna".
    """

    def __init__(self) -> None:
        super().__init__(compare_against_original=True)

    def _check_constraint(self, transformed: AttackedText, reference: AttackedText) -> bool:
        return keeps_units_whole(fields_of(reference), fields_of(transformed))


def keeps_units_whole(original: Fields, edited: Fields) -> bool:
    """Test whether each address, mention and tag is either unchanged or wholly gone."""
    found = units(original)
    if not found or [unit.text for unit in found] == [unit.text for unit in units(edited)]:
        return True
    edits = diff(original, edited)
    for field, start, end, text in found:
        touching = [e for e in edits if e.field == field and e.start <= end and start <= e.end]
        if any(overlaps(edit, [(field, start, end)]) for edit in touching):
            replacement = _WORD_OR_SYMBOL.findall(" ".join(edit.text for edit in touching).lower())
            if set(replacement) & set(_WORD_OR_SYMBOL.findall(text.lower())):
                return False
    return True
