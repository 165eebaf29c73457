"""The page's pieces of HTML. Every value in them is escaped."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cache
from importlib.resources import files
from typing import Any

import jinja2
from more_itertools import take, unique_everseen

from textattack_cf.app.decisions import Decision
from textattack_cf.app.rows import ListedRow
from textattack_cf.app.workbench import Prediction
from textattack_cf.auditing.training import Neighbour
from textattack_cf.report.page import environment
from textattack_cf.text.edits import diff
from textattack_cf.text.effects import WordEffects
from textattack_cf.text.words import Fields

_SHOWN_LABELS, _NAMED_WORDS, _SHOWN_DECISIONS, _SHOWN_ROWS = 4, 5, 50, 100
_FAINT = 0.1  # A word with less than this share of the largest effect is neither marked nor named.
_VERDICTS = {
    "changed": "the meaning changed",
    "kept": "the meaning stayed",
    "unclear": "unclear",
}


@cache
def _template(name: str) -> jinja2.Template:
    source = files(__package__).joinpath(name).read_text(encoding="utf-8")
    return environment().from_string(source, {"edits_between": diff})


def _macro(name: str, *values: Any) -> str:
    return str(getattr(_template("views.html").module, name)(*values))


def page(**context: Any) -> str:
    return _template("page.html").render(context)


def rows(matching: Sequence[ListedRow], everything: bool) -> str:
    return _macro("rows", matching[: None if everything else _SHOWN_ROWS], len(matching))


def row_counts(listed: Sequence[ListedRow], matching: int, unpredicted: int, total: int) -> str:
    """Plain text."""
    graded = sum(None not in (each.gold, each.predicted) for each in listed)
    failed = sum(bool(each.problem) for each in listed)
    parts = [
        f"{matching:,} of {'the first ' * (total > len(listed))}{len(listed):,} rows.",
        graded and f"Mistakes: {sum(each.is_mistake for each in listed):,} of {graded:,}.",
        unpredicted and f"Not predicted yet: {unpredicted:,}.",
        failed and f"Without a prediction: {failed:,}.",
    ]
    return " ".join(part for part in parts if part)


def prediction(
    found: Prediction,
    cells: Mapping[str, object],
    gold: str | None,
    nearest: Mapping[str, Sequence[Neighbour]],
    is_long: bool,
) -> str:
    return _macro("prediction", _leading(found.scores), found.window, cells, gold, nearest, is_long)


def effects(found: WordEffects) -> str:
    def strongest(sign: int) -> list[Any]:
        words = [word for word in found if sign * found.strength(word) >= _FAINT]
        words.sort(key=lambda word: -abs(word.effect or 0))
        return take(_NAMED_WORDS, unique_everseen(words, lambda word: word.word.casefold()))

    return _macro("effects", found, strongest(1), strongest(-1), _FAINT)


def result(
    original: Fields, edited: Fields, scores: Mapping[str, float], window: int | None = None
) -> str:
    return _macro("result", original, edited, _leading(scores), window)


def verdict(meaning: str | None, change: str | None = None) -> str:
    """Plain text."""
    kind = f" Kind of change: {change}." if change else ""
    return f"Reader: {_VERDICTS[meaning]}.{kind}" if meaning else ""


def decisions(
    own: Sequence[Decision],
    warnings: Mapping[str, str],
    of_other_models: Mapping[str, Sequence[Decision]],
    everything: bool,
) -> str:
    accepted = sum(each.accepted for each in own)
    shown = own[::-1][: None if everything else _SHOWN_DECISIONS]
    return _macro("decisions", shown, warnings, accepted, len(own) - accepted, of_other_models)


def _leading(scores: Mapping[str, float]) -> list[tuple[str, float]]:
    return sorted(scores.items(), key=lambda pair: -pair[1])[:_SHOWN_LABELS]
