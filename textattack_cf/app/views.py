"""The page's pieces of HTML. Every value in them is escaped."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from importlib.resources import files
from typing import Any

from textattack_cf.app.decisions import Decision
from textattack_cf.report.page import environment
from textattack_cf.text.edits import diff
from textattack_cf.text.words import Fields, Word

_SHOWN_LABELS, _NAMED_WORDS, _SHOWN_DECISIONS = 4, 5, 50
_VERDICTS = {
    "changed": "the meaning changed",
    "kept": "the meaning stayed",
    "unclear": "unclear",
}


@cache
def _macros() -> Any:
    source = files(__package__).joinpath("views.html").read_text(encoding="utf-8")
    return environment().from_string(source, {"edits_between": diff}).module


def message(text: str, is_error: bool = False) -> str:
    return str(_macros().message(text, is_error))


def prediction(fields: Fields, scores: Mapping[str, float], reliance: Mapping[Word, float]) -> str:
    strongest = sorted(reliance, key=lambda word: -reliance[word])[:_NAMED_WORDS]
    runs = {name: list(_weighted_runs(name, text, reliance)) for name, text in fields.items()}
    return str(_macros().prediction(_leading(scores), runs, [word.text for word in strongest]))


def result(draft: Decision, scores: Mapping[str, float]) -> str:
    return str(_macros().result(draft, _leading(scores)))


def verdict(meaning: str | None, change: str | None = None) -> str:
    kind = f" Kind of change: {change}." if change else ""
    return message(f"Reader: {_VERDICTS[meaning]}.{kind}") if meaning else ""


def standing(decision: Decision | None) -> str:
    if decision is None:
        return message("Not decided.")
    return message(f"Accepted as {decision.label}." if decision.accepted else "Rejected.")


def decisions(decided: Iterable[Decision]) -> str:
    newest_first = list(decided)[::-1]
    accepted = sum(each.accepted for each in newest_first)
    shown = newest_first[:_SHOWN_DECISIONS]
    return str(_macros().decisions(shown, accepted, len(newest_first) - accepted))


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
