"""The HTML fragments and status lines that the page shows. Every value in the HTML is escaped."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cache
from importlib.resources import files
from typing import Any

import jinja2
from more_itertools import take, unique_everseen

from textattack_cf.app.decisions import Decision
from textattack_cf.report.page import environment
from textattack_cf.text.edits import diff
from textattack_cf.text.effects import WordEffects
from textattack_cf.text.words import Fields

# How many of each the page shows: a prediction's labels, the words for or against it, and the
# decisions before "Show all" is pressed.
_SHOWN_LABELS, _NAMED_WORDS, _SHOWN_DECISIONS = 4, 5, 50
# A word with less than this share of the largest effect is neither marked nor named.
_MIN_STRENGTH = 0.1
_VERDICTS = {"changed": "the meaning changed", "kept": "the meaning stayed", "unclear": "unclear"}


@cache
def template(file_name: str) -> jinja2.Template:
    """Return a template from this folder. It can use the reports' macros and filters."""
    source = files(__package__).joinpath(file_name).read_text(encoding="utf-8")
    return environment().from_string(source, {"edits_between": diff})


def render(macro: str, *values: Any) -> str:
    """Return the HTML that a macro of views.html makes of `values`."""
    return str(getattr(template("views.html").module, macro)(*values))


def top_scores(scores: Mapping[str, float]) -> list[tuple[str, float]]:
    """Return the few likeliest labels with their probabilities, the likeliest first."""
    return sorted(scores.items(), key=lambda pair: -pair[1])[:_SHOWN_LABELS]


def effects(word_effects: WordEffects) -> str:
    """Return a text with its words coloured by effect, and the strongest words on each side."""

    def strongest(sign: int) -> list[Any]:
        words = [w for w in word_effects if sign * word_effects.strength(w) >= _MIN_STRENGTH]
        words.sort(key=lambda word: -abs(word.effect or 0))
        return take(_NAMED_WORDS, unique_everseen(words, lambda word: word.word.casefold()))

    return render("effects", word_effects, strongest(1), strongest(-1), _MIN_STRENGTH)


def result(
    original: Fields, edited: Fields, scores: Mapping[str, float], window: int | None = None
) -> str:
    """Return an edit as a diff, with its probabilities. `window` is as in `Prediction`."""
    return render("result", original, edited, top_scores(scores), window)


def verdict(meaning: str | None, change: str | None = None) -> str:
    """Return what the reader says of an edit's meaning, as plain text."""
    kind = f" Kind of change: {change}." if change else ""
    return f"Reader: {_VERDICTS[meaning]}.{kind}" if meaning else ""


def decisions(
    own: Sequence[Decision],
    warnings: Mapping[str, str],
    of_other_models: Mapping[str, Sequence[Decision]],
    everything: bool,
) -> str:
    """Return the list of the served model's decisions, the newest first.

    Args:
        own: The decisions on the served model, the oldest first.
        warnings: What to show beside some of them, by id.
        of_other_models: The file's other decisions, by model. Each model gets a download link.
        everything: Whether to list them all, and not only the newest.
    """
    accepted = sum(each.accepted for each in own)
    shown = own[::-1] if everything else own[::-1][:_SHOWN_DECISIONS]
    return render("decisions", shown, warnings, accepted, len(own) - accepted, of_other_models)
