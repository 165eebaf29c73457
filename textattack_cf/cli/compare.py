"""`textattack-cf compare`: several recipes on the same rows, and the paper's table and figure."""

from __future__ import annotations

import argparse
import logging
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from textattack_cf.cli import flags
from textattack_cf.cli.input_flags import add_input_flags, input_from
from textattack_cf.cli.judge_flags import add_judge_flags, judge_from
from textattack_cf.cli.measure_flags import (
    add_measure_flags,
    keep_transformers_off_tensorflow,
    perplexity_models_from,
    sentence_encoder_from,
)
from textattack_cf.cli.model_flags import add_model_flags, model_from
from textattack_cf.comparing.run import resembles_a_recipe, run_each
from textattack_cf.errors import UsageError
from textattack_cf.options import split_recipes

if TYPE_CHECKING:
    from textattack_cf.runs.job import Job

logger = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--recipes",
        required=True,
        nargs="+",
        action="extend",
        metavar="A,B",
        help="ours or TextAttack's, each with any options: closs-eo^beam_width=5,hotflip-cf",
    )
    parser.add_argument(
        "--output", required=True, type=Path, metavar="DIR", help="the folder to write or resume"
    )
    parser.add_argument(
        "--protocol",
        choices=("default", "paper"),
        default="default",
        help="`paper` uses the settings of McAleese & Keane 2024",
    )
    add_input_flags(parser)
    add_model_flags(parser)
    flags.add_search_flags(parser)
    add_measure_flags(parser)
    add_judge_flags(parser)
    flags.add_run_flags(parser)


def run(args: argparse.Namespace) -> int:
    from textattack_cf.comparing.comparison import Comparison, Method
    from textattack_cf.comparing.manifest import build_manifest, recorded_usage, write_manifest
    from textattack_cf.comparing.page import PAGE, write_report
    from textattack_cf.comparing.tables import differences_table, headline_table
    from textattack_cf.metrics.summary import prefetch_perplexities, summarize

    keep_transformers_off_tensorflow()
    rows, jobs = input_from(args), _jobs(args)
    if args.output.exists() and not args.output.is_dir():
        raise UsageError(f"{args.output} is a file. Give --output a folder.")
    classifier = next(iter(jobs.values())).classifier()
    judge = judge_from(args, classifier.label_names)
    perplexity_models, encoder = perplexity_models_from(args), sentence_encoder_from(args)
    seed = int(args.seed or 0)

    args.output.mkdir(parents=True, exist_ok=True)
    runs = run_each(
        jobs,
        rows,
        args.output,
        workers=args.workers,
        ray_address=args.ray_address,
        overwrite=args.overwrite,
    )
    manifest = build_manifest(
        runs,
        classifier,
        model_name=args.model or args.model_from_file,
        source=args.input,
        protocol=args.protocol,
        seed=seed,
        measures={
            "perplexity_models": perplexity_models,
            "sentence_model": args.sentence_model if encoder else None,
            "judge": args.judge,
            "judge_prompt": getattr(judge, "template", None),
        },
        earlier_usage={} if args.overwrite else recorded_usage(args.output),
    )
    write_manifest(manifest, args.output)

    prefetch_perplexities((run.results for run in runs), perplexity_models)
    methods = []
    for name, _, results, _ in runs:
        summary = summarize(
            results, perplexity_models=perplexity_models, sentence_encoder=encoder, judge=judge
        )
        methods.append(Method(name, results, summary))
        if errors := summary.statuses["error"]:
            logger.warning("%s: %d rows ended in an error, and count as not flipped.", name, errors)
    comparison = Comparison(methods, seed)
    write_report(comparison, manifest, args.output)
    tables = headline_table(comparison), differences_table(comparison, brief=True)
    print("\n\n".join(table.for_terminal() for table in tables if table.rows))
    logger.info("Every measure and pair, and the edits side by side: %s", args.output / PAGE)
    return 0


def _jobs(args: argparse.Namespace) -> dict[str, Job]:
    """Every recipe and option is checked here, before any of them runs."""
    jobs: dict[str, Job] = {}
    shared = model_from(args)
    for recipe in (
        r for listing in args.recipes for r in split_recipes(listing, resembles_a_recipe)
    ):
        if recipe in jobs:
            raise UsageError(f"--recipes has {recipe} twice. Drop one, or give it other options.")
        job = flags.job_from(args, recipe)
        # Copies of one source share what it has loaded.
        job = replace(job, source=replace(shared, flip_label=job.source.flip_label))
        jobs[recipe] = job.under_paper_protocol() if args.protocol == "paper" else job
    if not jobs:
        raise UsageError("Name the recipes to compare, as in --recipes closs-eo,hotflip-cf.")
    return jobs
