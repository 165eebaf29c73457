"""`WordEffects`, how much each word supports a label, and how it is displayed."""

from __future__ import annotations

import html
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from typing import Any

# Blue and orange, which colour-blind readers can tell apart.
_RGB_FOR, _RGB_AGAINST = "31,119,180", "255,127,14"
_BAR_WIDTH = 20  # characters


@dataclass(frozen=True)
class WordEffect:
    """The effect of one word or emoji on a label.

    Attributes:
        field: The column of the text that holds the word.
        start: Where the word starts in that text.
        end: Where it ends, exclusive.
        word: The word itself.
        effect: How far the label's log-odds fall when the word is removed. None if the model gave
            no usable answer for the text without it.
        ignored: Whether the model takes no notice of the word at all. An effect of 0 alone may
            only mean that other words make up for it.
    """

    field: str
    start: int
    end: int
    word: str
    effect: float | None
    ignored: bool = False


@dataclass(frozen=True)
class WordEffects:
    """The effect of each word of a row on one label. Iterating gives the words in reading order.

    Printing it shows a bar for each word, and a notebook shows the text shaded.

    Attributes:
        original: The row's texts, by column name.
        label: The label that the effects are measured on.
        probability: That label's probability for the whole row.
        words: A `WordEffect` for each word, with its `word`, `field`, `start`, `end` and `effect`.
            The effect is how far the label's log-odds fall when the word is removed.
        note: What limits the measurement, if anything does.

    Example:
        >>> effects = word_effects("A dull film.", model)
        >>> for word in effects:
        ...     print(word.word, word.effect)
    """

    original: dict[str, str]
    label: str
    probability: float
    words: list[WordEffect]
    note: str | None = None

    @classmethod
    def from_dict(cls, record: dict[str, Any]) -> WordEffects:
        """Rebuild the effects from the result of `dataclasses.asdict`."""
        words = [WordEffect(**word) for word in record["words"]]
        return replace(cls(**record), words=words)

    def __iter__(self) -> Iterator[WordEffect]:
        return iter(self.words)

    def __len__(self) -> int:
        return len(self.words)

    def to_pandas(self) -> Any:
        """Return a DataFrame with a row for each word: field, start, end, word and effect."""
        import pandas as pd

        columns = ["field", "start", "end", "word", "effect"]
        return pd.DataFrame(map(asdict, self.words), columns=columns).astype({"effect": float})

    def strength(self, word: WordEffect) -> float:
        """Return a word's effect / the largest in the row, from -1 to 1, for shading it."""
        largest = max(abs(one.effect or 0) for one in self.words)
        return word.effect / largest if word.effect else 0.0

    def segments(self, field: str) -> Iterator[tuple[str, WordEffect | None]]:
        """Yield one field's text in pieces: each word with its effect, and each gap with None."""
        text, position = self.original[field], 0
        for word in self.words:
            if word.field == field:
                yield text[position : word.start], None
                yield word.word, word
                position = word.end
        yield text[position:], None

    def __str__(self) -> str:
        lines = [f"Word effects on {self._title}, in log-odds; + speaks for it, and - against:"]
        effective = [word for word in self.words if word.effect]
        for word in sorted(effective, key=lambda word: -(word.effect or 0)):
            strength = self.strength(word)
            bar = ("+" if strength > 0 else "-") * round(abs(strength) * _BAR_WIDTH)
            lines.append(f"  {word.effect:+7.2f}  {bar:{_BAR_WIDTH}}  {self._name(word)}")
        others: dict[str, list[str]] = {}
        for word in self.words:
            if not word.effect:
                others.setdefault(_description(word), []).append(self._name(word))
        lines += [f"  {kind}: {', '.join(dict.fromkeys(names))}" for kind, names in others.items()]
        if self.note:
            lines.append(f"  Note: {self.note}")
        return printable("\n".join(lines))

    def _repr_html_(self) -> str:
        lines = [
            f'Words <span style="{_shade(1)}">for</span> and <span style="{_shade(-1)}">against'
            f"</span> {html.escape(self._title)}. The model ignores those that are struck out."
        ]
        for field in self.original:
            title = html.escape(f"{field}: ") if len(self.original) > 1 else ""
            lines.append(title + "".join(self._marked(*piece) for piece in self.segments(field)))
        if self.note:
            lines.append(html.escape(f"Note: {self.note}"))
        return '<div style="white-space:pre-wrap">' + "\n".join(lines) + "</div>"

    @property
    def _title(self) -> str:
        return f"{self.label} ({self.probability:.1%})"

    def _name(self, word: WordEffect) -> str:
        return f"{word.word} ({word.field})" if len(self.original) > 1 else word.word

    def _marked(self, text: str, word: WordEffect | None) -> str:
        if word is None:
            return html.escape(text)
        struck = "text-decoration:line-through;opacity:.6"
        style = struck if word.ignored else _shade(self.strength(word))
        return f'<span style="{style}" title="{_description(word)}">{html.escape(text)}</span>'


def _description(word: WordEffect) -> str:
    if word.effect is None:
        return "Not measured"
    if word.effect:
        return f"{word.effect:+.2f}"
    return "Ignored by the model" if word.ignored else "No effect when removed alone"


def _shade(strength: float) -> str:
    colour = _RGB_FOR if strength > 0 else _RGB_AGAINST
    return f"background:rgba({colour},{0.6 * abs(strength):.2f})"


def printable(text: str) -> str:
    """Return the text with its escape characters spelt out, so they cannot drive a terminal."""
    return text.replace("\x1b", "\\x1b").replace("\x9b", "\\x9b")
