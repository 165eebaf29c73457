"""What a record says of how it was made, and whether a run may go on from there."""

from __future__ import annotations

from collections.abc import Iterator
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from textattack_cf.models.classifiers.base import Classifier
    from textattack_cf.runs.job import Job

Settings = dict[str, Any]

VERSION = version("textattack-cf")
# These change how a result is fetched or measured, not what it is, so a resumed run may differ.
_INCIDENTAL = {"perplexity_model", "concurrency", "retries", "request_timeout", "chat_cache"}

# Stored runs may name these, though their recipes no longer take them.
_DELETED = {"fluency_lm", "masked_lm"}
# The records of the first release name no version, and do not say which options were chosen.
_FIRST_DEFAULTS = {
    **{"margin": 0, "max_edit_rate": 0.3, "protect": [], "editable": [], "prune": False},
    **{"num_counterfactuals": 1, "seed": 0, "precision": "auto", "query_budget": 3000},
    **{"beam_width": 15, "candidates": 30, "appearances": 5, "keep_share": 0.3},
    **{"learning_rate": 0.005, "movement_penalty": 1, "backend": "auto", "answers": 3},
    **{"attempts": 4, "temperature": 0.7, "top_p": 1, "frequency_penalty": 0},
}
_FIRST_RECIPES: dict[str, Settings] = {
    "fluent-flip": {
        **{"prune": True, "query_budget": 1000, "batch_size": 18, "word_table": True},
        "masked_lm": "distilbert/distilbert-base-uncased",
        "fluency_lm": "distilbert/distilgpt2",
        "edits": ["swap", "insert", "delete"],
    },
    "hotflip-cf": {"query_budget": 1000},
    "polyjuice": {
        **{"query_budget": None, "generator": "uw-hai/polyjuice", "backend": "transformers"},
        **{"samples": 32, "answers": None, "temperature": 1, "max_tokens": 64, "batch_size": 16},
        "codes": ["lexical", "resemantic", "negation", "insert", "delete"],
        "fluency_filter": 10,
    },
    **{name: {} for name in ("closs-eo", "closs", "closs-rtl", "closs-sv")},
    **{n: {"query_budget": None, "precision": "exact"} for n in ("fizle-naive", "fizle-guided")},
}
_FIRST_STOCK = {"query_budget": None}


def settings_of(job: Job, classifier: Classifier, learnt: list[str]) -> Settings:
    """All that decides a row's result, besides the row. `chosen` are not at their defaults."""
    checked, name = job.checked, classifier.name
    options = checked.model_dump(mode="json", exclude=_INCIDENTAL)
    return {
        "version": VERSION,
        "recipe": job.recipe,
        "options": options,
        "chosen": [option for option in options if option in checked.chosen],
        # A folder goes by its last name, which is the same from anywhere.
        "model": Path(name).resolve().name if Path(name).is_dir() else name,
        "fingerprint": classifier.fingerprint,
        "model_file": job.source.file_digest,
        "corpus": learnt,
    }


class Difference(NamedTuple):
    name: str
    then: object
    now: object
    by_upgrade: bool = False
    """If so the package has changed, and not what the user asks for."""

    def __str__(self) -> str:
        return f"{self.name} was {self.then!r}, and is now {self.now!r}"


def differences(stored: Settings, wanted: Settings) -> Iterator[Difference]:
    """A setting that a later release has added is none, unless the user chooses it."""
    stored = {"version": "unrecorded", "recipe": None, "options": {}} | stored
    is_upgraded = stored["version"] != wanted["version"]
    for name in [name for name in stored if name not in ("options", "chosen")]:
        if stored[name] != wanted.get(name):
            by_upgrade = is_upgraded and name in ("version", "corpus")
            yield Difference(name, stored[name], wanted.get(name), by_upgrade)
    then, now = stored["options"], wanted["options"]
    chosen = {*stored.get("chosen", _first_chosen(stored)), *wanted["chosen"]}
    for name in dict.fromkeys([*then, *wanted["chosen"]]):
        if then.get(name) != now.get(name):
            is_deleted = name in _DELETED and name not in now
            yield Difference(name, then.get(name), now.get(name), is_deleted or name not in chosen)


def _first_chosen(stored: Settings) -> list[str]:
    defaults = _FIRST_DEFAULTS | _FIRST_RECIPES.get(stored["recipe"], _FIRST_STOCK)
    return [name for name, value in stored["options"].items() if value != defaults.get(name)]
