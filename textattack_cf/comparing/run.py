"""Running several recipes on the same rows, each into its own resumable file."""

from __future__ import annotations

import difflib
import logging
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from textattack_cf.cache import digest
from textattack_cf.errors import UsageError, unknown
from textattack_cf.inputs.rows import Rows
from textattack_cf.models.classifiers.source import ModelSource
from textattack_cf.options import split_recipes
from textattack_cf.recipes.catalog import RECIPES
from textattack_cf.records import Explanation, read_records
from textattack_cf.runs.job import Job, Recipe
from textattack_cf.runs.run import run_to_file

logger = logging.getLogger(__name__)

Entry = Recipe | tuple[Recipe, Mapping[str, Any]]


class Run(NamedTuple):
    name: str
    path: Path
    results: list[Explanation]
    usage: Mapping[str, int]


def jobs_for(
    source: ModelSource, recipes: Recipe | Sequence[Entry], options: dict[str, Any], protocol: str
) -> dict[str, Job]:
    """By name. Every recipe and option is checked here, before any of them runs."""
    if protocol not in ("default", "paper"):
        raise unknown("protocol", protocol, ["default", "paper"])
    jobs: dict[str, Job] = {}
    entries = [recipes] if isinstance(recipes, str | type) else recipes
    for recipe, own in _with_own_options(entries):
        job = Job.create(source, recipe, **(options | own))
        name = recipe if isinstance(recipe, str) else job.recipe
        name += "".join(f"^{option}={_shown(value)}" for option, value in own.items())
        if name in jobs:
            raise UsageError(f"`recipes=` has {name} twice. Drop one, or give it other options.")
        jobs[name] = job.under_paper_protocol() if protocol == "paper" else job
    if not jobs:
        raise UsageError("Name the recipes to compare, as in `recipes=closs-eo,hotflip-cf`.")
    return jobs


def _with_own_options(entries: Sequence[Entry]) -> Iterator[tuple[Recipe, dict[str, Any]]]:
    for entry in entries:
        if isinstance(entry, str):
            yield from ((recipe, {}) for recipe in split_recipes(entry, resembles_a_recipe))
        else:
            yield (entry[0], dict(entry[1])) if isinstance(entry, tuple) else (entry, {})


def _shown(value: object) -> object:
    """An object's own text may hold its address, which would name another file each time."""
    is_plain = isinstance(value, str | int | float | list | tuple | Path | None)
    return value if is_plain else getattr(value, "__name__", type(value).__name__)


def resembles_a_recipe(name: str) -> bool:
    """A misspelt recipe must be reported, and not become one more value of the option before it."""
    if name in RECIPES:
        return True
    from textattack.attack_args import ATTACK_RECIPE_NAMES

    return bool(difflib.get_close_matches(name, [*RECIPES, *ATTACK_RECIPE_NAMES], cutoff=0.9))


def result_file_name(recipe: str) -> str:
    """Depends on this recipe alone, so that adding or reordering recipes reruns nothing."""
    name, _, options = recipe.partition("^")
    if not options:
        return f"{name}.jsonl"
    readable = re.sub(r"\W+", "-", options, flags=re.ASCII)[:40].strip("-")
    return f"{name}.{readable}.{digest(options)[:6]}.jsonl"


def run_each(
    jobs: Mapping[str, Job],
    rows: Rows,
    folder: Path,
    *,
    workers: int = 1,
    ray_address: str | None = None,
    overwrite: bool = False,
) -> list[Run]:
    if len(jobs) > 1 and ray_address is None:
        # A model that will not load, or a classifier that does not suit the last recipe, must not
        # come to light after hours of the others. A cluster may have models that we cannot load.
        for job in jobs.values():
            job.build()
    runs = []
    for number, (name, job) in enumerate(jobs.items(), start=1):
        logger.info("Recipe %d of %d: %s", number, len(jobs), name)
        path = folder / result_file_name(name)
        usage = run_to_file(
            job, rows, path, workers=workers, ray_address=ray_address, overwrite=overwrite
        )
        runs.append(Run(name, path, list(read_records(path)), usage))
    return runs
