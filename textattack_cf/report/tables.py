"""Tables of text, for a terminal or for Markdown. A cell is always shown as it is."""

from __future__ import annotations

import re
from typing import NamedTuple

from tabulate import tabulate

from textattack_cf.metrics.intervals import Estimate

_control = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]")
# An underscore inside a word, and a bracket that starts no link, are already plain text.
_markup = re.compile(r"[\\`*<>|&~$]|(?<![^\W_])_|_(?![^\W_])|\](?=[(\[])")


class Table(NamedTuple):
    title: str
    note: str
    header: list[str]
    rows: list[list[str]]
    text_columns: int = 1
    """The columns after these hold numbers."""

    def for_terminal(self) -> str:
        body = self._tabulated([[_one_line(c) for c in r] for r in self._lines()], "simple")
        return "\n".join(filter(None, (_one_line(self.title), _one_line(self.note), body)))

    def as_markdown(self) -> str:
        body = self._tabulated([[_markdown(c) for c in r] for r in self._lines()], "pipe")
        return f"## {_markdown(self.title)}\n\n{_markdown(self.note)}\n\n{body}\n"

    def _lines(self) -> list[list[str]]:
        return [self.header, *self.rows]

    def _tabulated(self, lines: list[list[str]], style: str) -> str:
        sides = ["left" if i < self.text_columns else "right" for i in range(len(self.header))]
        return str(tabulate(lines[1:], lines[0], style, disable_numparse=True, colalign=sides))


def number(value: float | None, decimals: int, sign: str = "") -> str:
    return "–" if value is None else f"{value:{sign}z.{decimals}f}"


def interval(estimate: Estimate, decimals: int, sign: str = "") -> str:
    if estimate.low is None:
        return ""
    return f"[{number(estimate.low, decimals, sign)}, {number(estimate.high, decimals, sign)}]"


def in_full(estimate: Estimate, decimals: int) -> str:
    """The value, its interval and its denominator in one cell."""
    parts = number(estimate.value, decimals), interval(estimate, decimals), f"n={estimate.rows}"
    return " ".join(filter(None, parts))


def _one_line(text: str) -> str:
    return _control.sub(lambda match: ascii(match.group())[1:-1], text)


def _markdown(text: str) -> str:
    return _markup.sub(r"\\\g<0>", _one_line(text))
