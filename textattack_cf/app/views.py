"""The page's pieces of HTML. Every value in them is escaped."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from importlib.resources import files
from typing import Any

import jinja2
from more_itertools import take, unique_everseen

from textattack_cf.app.decisions import Decision
from textattack_cf.app.workbench import Prediction
from textattack_cf.auditing.training import Neighbour
from textattack_cf.report.page import environment
from textattack_cf.text.edits import diff
from textattack_cf.text.words import Fields, Word

_SHOWN_LABELS, _NAMED_WORDS, _SHOWN_DECISIONS = 4, 5, 50
_FAINT = 0.1  # A word that matters less is neither marked nor named.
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


def prediction(
    fields: Fields, found: Prediction, gold: str | None, nearest: Mapping[str, Sequence[Neighbour]]
) -> str:
    reliance = {word: weight for word, weight in found.reliance.items() if weight >= _FAINT}
    ranked = (word.text for word in sorted(reliance, key=lambda word: -reliance[word]))
    strongest = take(_NAMED_WORDS, unique_everseen(ranked, str.casefold))
    runs = {name: list(_weighted_runs(name, text, reliance)) for name, text in fields.items()}
    return _macro(
        "prediction", _leading(found.scores), runs, strongest, found.window, gold, nearest
    )


def result(draft: Decision, scores: Mapping[str, float], window: int | None = None) -> str:
    return _macro("result", draft, _leading(scores), window)


def verdict(meaning: str | None, change: str | None = None) -> str:
    """Plain text."""
    kind = f" Kind of change: {change}." if change else ""
    return f"Reader: {_VERDICTS[meaning]}.{kind}" if meaning else ""


def decisions(
    decided: Mapping[str, Decision], warnings: Mapping[str, str], everything: bool
) -> str:
    accepted = sum(each.accepted for each in decided.values())
    shown = list(decided.values())[::-1][: None if everything else _SHOWN_DECISIONS]
    return _macro("decisions", shown, warnings, accepted, len(decided) - accepted)


def _leading(scores: Mapping[str, float]) -> list[tuple[str, float]]:
    return sorted(scores.items(), key=lambda pair: -pair[1])[:_SHOWN_LABELS]


def _weighted_runs(
    name: str, text: str, reliance: Mapping[Word, float]
) -> Iterator[tuple[str, float]]:
    position = 0
    for word in sorted(word for word in reliance if word.field == name):
        yield text[position : word.start], 0.0
        yield word.text, reliance[word]
        position = word.end
    yield text[position:], 0.0
