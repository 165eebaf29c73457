"""`compare`: run several recipes on the same rows, measure their results, and write a report."""

from __future__ import annotations

import difflib
import logging
import os
import re
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Any, Literal

from textattack_cf.cache import digest
from textattack_cf.comparing.comparison import CompareResult, Comparison, Method
from textattack_cf.comparing.folder import REPORT_FILES, RecipeRun, write_manifest, write_report
from textattack_cf.errors import UsageError, refuse_to_replace, unknown
from textattack_cf.inputs.objects import as_rows
from textattack_cf.inputs.rows import Rows
from textattack_cf.metrics.summary import prefetch_perplexities, summarize
from textattack_cf.models import DEFAULT_SENTENCE_MODEL
from textattack_cf.models.classifiers.source import ModelSource, model_source
from textattack_cf.models.store import MODELS
from textattack_cf.options import split_recipes
from textattack_cf.options.common import DEFAULT_PERPLEXITY_MODEL
from textattack_cf.recipes.catalog import RECIPES
from textattack_cf.records import read_records
from textattack_cf.runs.explain import Explanations
from textattack_cf.runs.job import Job, Recipe
from textattack_cf.runs.run import run_to_file

logger = logging.getLogger(__name__)

RecipeEntry = Recipe | tuple[Recipe, Mapping[str, Any]]
"""A recipe, alone or paired with options of its own."""

# The values of `perplexity_model` and `sentence_model` that leave that measure out.
_NO_MODEL = None, "none"


@MODELS.exclusive
def compare(
    model: Any,
    data: Any,
    output: str | os.PathLike[str] | None = None,
    *,
    recipes: Recipe | Sequence[RecipeEntry],
    text_column: str | Sequence[str] | None = None,
    label_column: str | None = None,
    labels: Iterable[object] | None = None,
    label_names: Sequence[str] | None = None,
    model_prompt: str | os.PathLike[str] | None = None,
    scores: str | None = None,
    multi_label: bool | None = None,
    protocol: Literal["default", "paper"] = "default",
    perplexity_model: str | Sequence[str] | None = DEFAULT_PERPLEXITY_MODEL,
    sentence_model: str | None = DEFAULT_SENTENCE_MODEL,
    judge: Any = None,
    judge_prompt: str | None = None,
    workers: int = 1,
    ray_address: str | None = None,
    overwrite: bool = False,
    **options: Any,
) -> CompareResult:
    """Run several recipes on the same rows, and compare their flips, similarity and perplexity.

    Args:
        model: Any classifier that `explain` takes.
        data: The texts or pairs: a list, a Series, a DataFrame, a `datasets.Dataset` or a path.
        output: A folder for the report and each recipe's results. The same call resumes it.
            Without one, nothing is kept on disk.
        recipes: The recipes, ours or TextAttack's. Each is a name, a recipe class, or a pair of
            either and a dict of its own options.
        text_column: The column of the text, or the two of a pair. By default they are guessed.
        label_column: The column of the gold labels. By default one that is called `label`.
        labels: The gold labels by position, in place of `label_column`.
        label_names: The model's classes in order, or the labels for a zero-shot model.
        model_prompt: The prompt of an entailment, instruction or chat model, or a file with it.
        scores: What a function's numbers are, such as `"logits"`. By default this is detected.
        multi_label: Whether several labels can hold at once. By default this is detected.
        protocol: With `"paper"`, options that you do not give have their values in McAleese &
            Keane 2024.
        perplexity_model: The causal language model that measures perplexity, several, or None.
        sentence_model: The sentence encoder that measures similarity of meaning, or None.
        judge: A second classifier or an instruction model, to say whether it agrees with each flip.
        judge_prompt: What an instruction model as judge is asked. It must hold `{text}`.
        workers: How many processes explain rows. More than one needs the extra `ray`.
        ray_address: A Ray cluster on which to run the workers.
        overwrite: Whether to run every recipe again, instead of resuming `output`.
        **options: Options for every recipe. A recipe's `build` lists those that it takes, as in
            `help(FluentFlip.build)`.

    Returns:
        The comparison, which prints as tables. It has `to_pandas()` with a row for each recipe,
        `results` with each recipe's explanations, and the path of its `report`.

    Raises:
        UsageError: The call has a mistake, or `output` holds the results of another run.

    Example:
        >>> recipes = ["fluent-flip", ("closs-eo", {"beam_width": 5})]
        >>> print(compare(model, "reviews.csv", "comparison", recipes=recipes))
    """
    rows = as_rows(data, text_column, label_column, labels)
    source = model_source(model, label_names, model_prompt, scores, multi_label)
    jobs = _create_jobs(source, recipes, options, protocol)
    if output is not None:
        if os.path.isfile(output):
            raise UsageError(f"{output} is a file. Give `output=` a folder.")
        for file_name in (*REPORT_FILES, *map(result_file_name, jobs)):
            refuse_to_replace(rows.name, Path(output, file_name))
    if judge_prompt and judge is None:
        raise UsageError("`judge_prompt=` needs `judge=`.")
    classifier = next(iter(jobs.values())).classifier()
    # These load before the recipes run, so that a mistake in them shows within seconds.
    measure_models = load_measure_models(perplexity_model, sentence_model)
    if judge is not None:
        from textattack_cf.models.readers.loading import load_judge

        measure_models["judge"] = load_judge(judge, classifier.label_names, judge_prompt)
    seed = int(options.get("seed") or 0)

    with tempfile.TemporaryDirectory() if output is None else nullcontext(output) as path:
        folder = Path(path)
        runs = _run_jobs(jobs, rows, folder, workers, ray_address, overwrite)
        manifest = write_manifest(
            folder,
            runs,
            classifier,
            model_name=source.file or _name_of(source.model) or classifier.name,
            input_name=rows.name or type(data).__name__,
            protocol=protocol,
            seed=seed,
            measures={
                "perplexity_models": measure_models["perplexity_models"],
                "sentence_model": None if sentence_model in _NO_MODEL else sentence_model,
                "judge": None if judge is None else _name_of(judge) or type(judge).__name__,
                "judge_prompt": judge_prompt,
            },
            overwrite=overwrite,
        )

    prefetch_perplexities((run.results for run in runs), measure_models["perplexity_models"])
    methods = []
    for name, _, explanations, _ in runs:
        summary = summarize(explanations, **measure_models)
        methods.append(Method(name, explanations, summary))
        if errors := summary.statuses["error"]:
            logger.warning("%s: %d rows ended in an error, and count as not flipped.", name, errors)
    comparison = Comparison(methods, seed)
    report = None if output is None else write_report(comparison, manifest, folder)
    results = {run.name: Explanations(run.results, rows.index) for run in runs}
    return CompareResult(comparison, results, report)


def load_measure_models(
    perplexity_model: str | Sequence[str] | None, sentence_model: str | None
) -> dict[str, Any]:
    """Load the models that `compare` takes under these names, as keywords for `summarize`."""
    given = perplexity_model if isinstance(perplexity_model, list | tuple) else [perplexity_model]
    names = [str(name) for name in dict.fromkeys(given) if name not in _NO_MODEL]
    keywords: dict[str, Any] = {"perplexity_models": names}
    # Each import brings in torch, so it is made only if its measure is wanted.
    for name in names:
        from textattack_cf.metrics.perplexity import load_language_model

        load_language_model(name)
    if sentence_model not in _NO_MODEL:
        from textattack_cf.metrics.sentence_encoder import load_sentence_encoder

        keywords["sentence_encoder"] = load_sentence_encoder(str(sentence_model))
    return keywords


def resembles_a_recipe(name: str) -> bool:
    """Test whether `name` is a recipe's, or nearly so.

    In `closs^protect=film,hotflp-cf`, the last word must be reported as a misspelt recipe, and not
    be taken for a second protected word.
    """
    if name in RECIPES:
        return True
    from textattack.attack_args import ATTACK_RECIPE_NAMES

    return bool(difflib.get_close_matches(name, [*RECIPES, *ATTACK_RECIPE_NAMES], cutoff=0.9))


def result_file_name(recipe: str) -> str:
    """Return the file name for the results of a recipe, given as `name` or `name^options`.

    It does not depend on the other recipes, so adding or reordering recipes reruns nothing.
    """
    name, _, options = recipe.partition("^")
    if not options:
        return f"{name}.jsonl"
    readable = re.sub(r"\W+", "-", options, flags=re.ASCII)[:40].strip("-")
    return f"{name}.{readable}.{digest(options)[:6]}.jsonl"


def _create_jobs(
    source: ModelSource,
    recipes: Recipe | Sequence[RecipeEntry],
    options: dict[str, Any],
    protocol: str,
) -> dict[str, Job]:
    """Check every recipe and option, and return the jobs by the names that the report shows."""
    if protocol not in ("default", "paper"):
        raise unknown("protocol", protocol, ["default", "paper"])
    jobs: dict[str, Job] = {}
    entries = [recipes] if isinstance(recipes, str | type) else recipes
    for recipe, own_options in _recipes_and_options(entries):
        job = Job.create(source, recipe, **(options | own_options))
        name = recipe if isinstance(recipe, str) else job.recipe
        name += "".join(f"^{key}={_stable_text(value)}" for key, value in own_options.items())
        if name in jobs:
            raise UsageError(f"`recipes=` has {name} twice. Drop one, or give it other options.")
        jobs[name] = job.under_paper_protocol() if protocol == "paper" else job
    if not jobs:
        raise UsageError("Name the recipes to compare, as in `recipes=closs-eo,hotflip-cf`.")
    return jobs


def _recipes_and_options(entries: Sequence[RecipeEntry]) -> Iterator[tuple[Recipe, dict[str, Any]]]:
    """Yield each recipe with its own options. One string may list several recipes."""
    for entry in entries:
        if isinstance(entry, str):
            yield from ((recipe, {}) for recipe in split_recipes(entry, resembles_a_recipe))
        else:
            yield (entry[0], dict(entry[1])) if isinstance(entry, tuple) else (entry, {})


def _stable_text(value: object) -> str:
    """Return an option's value as text that is the same in every process, for a file's name."""
    if isinstance(value, str | int | float | list | tuple | Path | None):
        return str(value)
    return getattr(value, "__name__", type(value).__name__)  # Its `repr` may hold its address.


def _run_jobs(
    jobs: Mapping[str, Job],
    rows: Rows,
    folder: Path,
    workers: int,
    ray_address: str | None,
    overwrite: bool,
) -> list[RecipeRun]:
    """Run the jobs one after another, each into its own resumable file in `folder`."""
    if len(jobs) > 1 and ray_address is None:
        # Build them all first, so that a problem with the last does not show only after hours.
        # That is skipped for a cluster, which may have models that this machine cannot load.
        for job in jobs.values():
            job.build()
    runs = []
    for number, (name, job) in enumerate(jobs.items(), start=1):
        logger.info("Recipe %d of %d: %s", number, len(jobs), name)
        path = folder / result_file_name(name)
        usage = run_to_file(
            job, rows, path, workers=workers, ray_address=ray_address, overwrite=overwrite
        )
        runs.append(RecipeRun(name, path, list(read_records(path)), usage))
    return runs


def _name_of(model: object) -> str | None:
    """Return the name or path that a model was given as, or None if it was given as an object."""
    return os.fspath(model) if isinstance(model, str | os.PathLike) else None
