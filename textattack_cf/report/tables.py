"""Formatting tables for a terminal, Markdown or a spreadsheet, so that cells stay plain text."""

from __future__ import annotations

import re
from typing import NamedTuple

from tabulate import tabulate

from textattack_cf.metrics.intervals import Estimate

_CONTROL_CHARACTER = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]")
# An underscore inside a word, and a bracket that starts no link, are already plain text.
_MARKDOWN_SYNTAX = re.compile(r"[\\`*<>|&~$]|(?<![^\W_])_|_(?![^\W_])|\](?=[(\[])")


class Table(NamedTuple):
    """A table of text, with a title and a note."""

    title: str
    note: str
    header: list[str]
    rows: list[list[str]]
    text_columns: int = 1
    """The columns after these hold numbers."""

    def for_terminal(self) -> str:
        """Return the table in aligned columns, with control characters escaped."""
        body = self._tabulated([[_one_line(c) for c in r] for r in self._lines()], "simple")
        return "\n".join(filter(None, (_one_line(self.title), _one_line(self.note), body)))

    def as_markdown(self) -> str:
        """Return the table as a Markdown section."""
        body = self._tabulated([[_markdown(c) for c in r] for r in self._lines()], "pipe")
        return f"## {_markdown(self.title)}\n\n{_markdown(self.note)}\n\n{body}\n"

    def _lines(self) -> list[list[str]]:
        return [self.header, *self.rows]

    def _tabulated(self, lines: list[list[str]], style: str) -> str:
        sides = ["left" if i < self.text_columns else "right" for i in range(len(self.header))]
        return str(tabulate(lines[1:], lines[0], style, disable_numparse=True, colalign=sides))


def number(value: float | None, decimals: int, sign: str = "") -> str:
    """Format a number, or a dash for None. With `sign="+"`, a positive one gets a plus sign."""
    return "–" if value is None else f"{value:{sign}z.{decimals}f}"


def interval(estimate: Estimate, decimals: int, sign: str = "") -> str:
    """Format an estimate's confidence interval as "[low, high]", or as "" if it has none."""
    if estimate.low is None:
        return ""
    return f"[{number(estimate.low, decimals, sign)}, {number(estimate.high, decimals, sign)}]"


def in_full(estimate: Estimate, decimals: int) -> str:
    """Format an estimate's value, its interval and its number of rows as one cell."""
    parts = number(estimate.value, decimals), interval(estimate, decimals), f"n={estimate.rows}"
    return " ".join(filter(None, parts))


def spreadsheet_safe(text: str) -> str:
    """Return the text, behind an apostrophe if a spreadsheet would run it as a formula."""
    risky = text.startswith(("\t", "\r", "\n")) or text.lstrip().startswith(tuple("=+-@＝＋－＠"))
    return f"'{text}" if risky else text


def _one_line(text: str) -> str:
    return _CONTROL_CHARACTER.sub(lambda match: ascii(match.group())[1:-1], text)


def _markdown(text: str) -> str:
    return _MARKDOWN_SYNTAX.sub(r"\\\g<0>", _one_line(text))
