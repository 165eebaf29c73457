"""The signed effect of each word on a label, and how a terminal or a notebook shows it."""

from __future__ import annotations

import html
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from typing import Any

from textattack_cf.text.typography import printable

# Blue and orange, which colour-blind readers can tell apart.
_FOR, _AGAINST = "31,119,180", "255,127,14"
_BAR_WIDTH = 20


@dataclass(frozen=True)
class WordEffect:
    """A word or emoji, where it stands, and how far the label's log-odds fall without it."""

    field: str
    start: int
    end: int
    word: str
    effect: float | None
    """None if the model gave no usable answer for the text without it."""
    ignored: bool = False
    """Whether the model takes no notice of it. An effect of 0 may only mean that it is spare."""


@dataclass(frozen=True)
class WordEffects:
    """The effects of a text's words on `label`. Iterating gives the words in reading order."""

    original: dict[str, str]
    label: str
    probability: float
    words: list[WordEffect]
    note: str | None = None
    """What limits the measurement, if anything does."""

    @classmethod
    def from_dict(cls, record: dict[str, Any]) -> WordEffects:
        """The inverse of `dataclasses.asdict`."""
        words = [WordEffect(**word) for word in record["words"]]
        return replace(cls(**record), words=words)

    def __iter__(self) -> Iterator[WordEffect]:
        return iter(self.words)

    def __len__(self) -> int:
        return len(self.words)

    def to_pandas(self) -> Any:
        """A DataFrame with a row for each word: `field`, `start`, `end`, `word` and `effect`."""
        import pandas as pd

        columns = ["field", "start", "end", "word", "effect"]
        return pd.DataFrame(map(asdict, self.words), columns=columns).astype({"effect": float})

    def strength(self, word: WordEffect) -> float:
        """A word's effect over the largest in the text, from -1 to 1, for shading it."""
        largest = max(abs(one.effect or 0) for one in self.words)
        return word.effect / largest if word.effect else 0.0

    def segments(self, field: str) -> Iterator[tuple[str, WordEffect | None]]:
        """One field's whole text in pieces: each word with its effect, and what lies between."""
        text, position = self.original[field], 0
        for word in self.words:
            if word.field == field:
                yield text[position : word.start], None
                yield word.word, word
                position = word.end
        yield text[position:], None

    def __str__(self) -> str:
        lines = [f"Word effects on {self._title}, in log-odds; + speaks for it, and - against:"]
        moving = [word for word in self.words if word.effect]
        for word in sorted(moving, key=lambda word: -(word.effect or 0)):
            strength = self.strength(word)
            bar = ("+" if strength > 0 else "-") * round(abs(strength) * _BAR_WIDTH)
            lines.append(f"  {word.effect:+7.2f}  {bar:{_BAR_WIDTH}}  {self._name(word)}")
        others: dict[str, list[str]] = {}
        for word in self.words:
            if not word.effect:
                others.setdefault(_description(word), []).append(self._name(word))
        lines += [f"  {kind}: {', '.join(dict.fromkeys(names))}" for kind, names in others.items()]
        lines += [f"  Note: {self.note}"] if self.note else []
        return printable("\n".join(lines))

    def _repr_html_(self) -> str:
        lines = [
            f'Words <span style="{_shade(1)}">for</span> and <span style="{_shade(-1)}">against'
            f"</span> {html.escape(self._title)}. The model ignores those that are struck out."
        ]
        for field in self.original:
            title = html.escape(f"{field}: ") if len(self.original) > 1 else ""
            lines.append(title + "".join(self._marked(*piece) for piece in self.segments(field)))
        lines += [html.escape(f"Note: {self.note}")] if self.note else []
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
    return f"background:rgba({_FOR if strength > 0 else _AGAINST},{0.6 * abs(strength):.2f})"
