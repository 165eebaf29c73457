"""Running several recipes on the same rows, each into its own resumable file."""

from __future__ import annotations

import difflib
import logging
import re
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from textattack_cf.cache import digest
from textattack_cf.inputs.rows import Rows
from textattack_cf.recipes.catalog import RECIPES
from textattack_cf.records import Explanation, read_records

if TYPE_CHECKING:
    from textattack_cf.runs.job import Job

logger = logging.getLogger(__name__)


class Run(NamedTuple):
    name: str
    path: Path
    results: list[Explanation]
    usage: Mapping[str, int]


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
    from textattack_cf.runs.run import run_to_file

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
