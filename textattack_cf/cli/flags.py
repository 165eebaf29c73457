"""The flags that several commands share, and the objects that they describe."""

from __future__ import annotations

import argparse
from typing import TYPE_CHECKING, Any

from textattack_cf.cli.model_flags import model_from
from textattack_cf.recipes.catalog import DEFAULT_RECIPE, RECIPES

if TYPE_CHECKING:
    from textattack_cf.runs.job import Job

# Flags that set the recipe option of the same name.
_OPTION_FLAGS = (
    "seed",
    "target",
    "margin",
    "protect",
    "editable",
    "query_budget",
    "time_limit",
    "num_counterfactuals",
    "reader",
    "task",
    "word_effects",
)


def positive_int(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from 1")
    return int(text)


def add_recipe_flag(parser: argparse.ArgumentParser) -> None:
    listing = "; ".join(f"{name}: {entry.summary}" for name, entry in RECIPES.items())
    parser.add_argument(
        "--recipe",
        default=DEFAULT_RECIPE,
        metavar="NAME[^OPTION=VALUE]",
        help=f"default {DEFAULT_RECIPE}. {listing}",
    )


def add_search_flags(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("search")
    group.add_argument(
        "--target",
        metavar="LABEL",
        help="the class to reach (default: any other), `gold` for each row's gold label, or a "
        "multi-label model's label to flip",
    )
    group.add_argument("--margin", help="the new label's least lead in probability, below 1")
    group.add_argument(
        "--protect",
        action="append",
        metavar="WORD",
        help="a word, phrase or regular expression that must not change; may be repeated",
    )
    group.add_argument(
        "--editable",
        action="append",
        metavar="COLUMN",
        help="the field of a pair that may change (default: both)",
    )
    group.add_argument("--num-counterfactuals", metavar="K", help="different results for each row")
    group.add_argument("--query-budget", metavar="N", help="most classifier evaluations a row")
    group.add_argument("--time-limit", metavar="SECONDS", help="most time a row")
    group.add_argument(
        "--reader",
        metavar="R",
        help="what says whether the meaning changed: default, a labelled file, or another model",
    )
    group.add_argument("--task", metavar="TEXT", help="what the classifier decides, in a sentence")
    group.add_argument("--seed", metavar="N", help="default 0")


def add_run_flags(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("long runs")
    group.add_argument(
        "--workers", type=positive_int, default=1, metavar="N", help="Ray workers (the extra `ray`)"
    )
    group.add_argument("--ray-address", metavar="ADDRESS", help="a Ray cluster to run them on")
    group.add_argument(
        "--overwrite", action="store_true", help="start again, replacing the existing output"
    )


def options_from(args: argparse.Namespace) -> dict[str, Any]:
    given = {name: getattr(args, name, None) for name in _OPTION_FLAGS}
    return {name: value for name, value in given.items() if value is not None}


def run_keywords(args: argparse.Namespace) -> dict[str, Any]:
    return {name: getattr(args, name) for name in ("workers", "ray_address", "overwrite")}


def job_from(args: argparse.Namespace, recipe: str) -> Job:
    """The job for one recipe. Its name and options are checked here, before anything loads."""
    from textattack_cf.runs.job import Job

    return Job.create(model_from(args), recipe, **options_from(args))
