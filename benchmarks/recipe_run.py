"""Recipes on some rows of one task: quality, queries, processor time and memory.

    python benchmarks/recipe_run.py DATA sst2 closs-eo --rows 0:50 --perplexity --reference

DATA is a folder with the files named in docs/benchmarks.md. tasks.py has the tasks.
"""

from __future__ import annotations

import argparse
import json
import random
import re
import resource
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from statistics import fmean
from typing import Any

import torch
from judges import TaskJudge
from tasks import TASKS, Task, black_box, label_only, records

from textattack_cf import Explanation, read_records
from textattack_cf.inputs.rows import Row
from textattack_cf.metrics.summary import summarize
from textattack_cf.models.classifiers.source import ModelSource
from textattack_cf.runs.explainer import Explainer
from textattack_cf.runs.job import Job

GPT2 = "openai-community/gpt2"
_negation = re.compile(r"\b(?:no|not|never|nobody|no one|none|nothing|cannot|without)\b|n['’]t\b")


def run(
    task: Task, data: Path, source: ModelSource, recipe: Any, rows: Sequence[Row], **options: Any
) -> Iterator[Explanation]:
    """Each row's result for each of the task's targets. `seconds` is processor time."""
    options = task.options_for(str(recipe), data) | options
    corpus = [row.fields for row in rows]
    explainers = [
        Explainer(Job.create(source, recipe, **({"target": target} | options)), corpus)
        for target in task.targets
    ]
    for row in rows:
        for explainer, target in zip(explainers, task.targets, strict=True):
            started = time.process_time()
            result = explainer.explain(row)
            if target is None or result.original_label != target:
                yield replace(result, seconds=time.process_time() - started)


def saved(results: Iterator[Explanation], path: Path) -> Iterator[Explanation]:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a") as file:
        for result in results:
            print(json.dumps(result.to_dict()), file=file, flush=True)
            yield result


def measure(
    results: list[Explanation], judge: TaskJudge | None = None, perplexity: Sequence[str] = ()
) -> dict[str, Any]:
    summary = summarize(results, perplexity_models=perplexity, judge=judge)
    figures = {name: figure.value for name, figure in summary.figures.items()}
    if flips := [result for result in results if result.flipped]:
        figures["adds_a_negation"] = sum(map(_adds_a_negation, flips)) / len(flips)
    if flips and judge:
        before = judge.labels([flip.original for flip in flips])
        after = judge.labels([flip.counterfactual for flip in flips])
        old = [flip.original_label for flip in flips]
        for name, labels in (("judge_keeps_old_label", old), ("judge_is_unmoved", before)):
            figures[name] = sum(a == b for a, b in zip(after, labels, strict=True)) / len(flips)
        figures["judge_gives_original_the_old_label"] = sum(map(str.__eq__, before, old)) / len(old)
    return figures | {"statuses": summary.statuses}


def _adds_a_negation(flip: Explanation) -> bool:
    before, after = (" ".join(row.values()).lower() for row in (flip.original, flip.counterfactual))
    return len(_negation.findall(after)) > len(_negation.findall(before))


def show(results: list[Explanation], count: int) -> None:
    """Random flips, the same ones each time, for reading."""
    flips = [result for result in results if result.flipped]
    for result in random.Random(0).sample(flips, min(count, len(flips))):
        print(f"row {result.row}: {result}")


def pass_seconds(model: str, results: list[Explanation]) -> list[float]:
    """A float32 pass of each row alone: the quickest of three, to be hard on ourselves."""
    from transformers import AutoModelForSequenceClassification, AutoTokenizer

    network = AutoModelForSequenceClassification.from_pretrained(model).eval()
    tokenizer = AutoTokenizer.from_pretrained(model)

    @torch.inference_mode()
    def once(result: Explanation) -> float:
        inputs = tokenizer(*result.original.values(), return_tensors="pt", truncation=True)
        started = time.process_time()
        network(**inputs)
        return time.process_time() - started

    return [min(once(result) for _ in range(3)) for result in results]


def times_faster(data: Path, results: list[Explanation], passes: list[float]) -> float:
    """Than the reference time, which is known for sst2 `0:50`."""
    runs = [run for run in records(data, "reference-runs") if run["method"] == "closs-eo"]
    calls = {int(run["row"]): int(run["classifier_calls"]) for run in runs}
    reference = sum(calls[result.row] * one for result, one in zip(results, passes, strict=True))
    return reference / sum(result.seconds for result in results)


def passes_by_length(results: list[Explanation], passes: list[float]) -> dict[str, float]:
    """A row's time over (one pass × the edits made), in thirds of the rows by length."""
    pairs = sorted(
        zip(results, passes, strict=True), key=lambda pair: len(pair[0].original["text"])
    )
    found = {}
    for third in range(3):
        part = pairs[third * len(pairs) // 3 : (third + 1) * len(pairs) // 3]
        words = [len(result.original["text"].split()) for result, _ in part]
        unit = sum(one * max(len(result.edits), 1) for result, one in part)
        found[f"{min(words)}-{max(words)} words"] = round(sum(r.seconds for r, _ in part) / unit, 1)
    return found


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("data", type=Path)
    add("task", choices=TASKS)
    add("recipes", nargs="+", metavar="recipe[^option=value]")
    add("--rows", default="held-out", help="tune, held-out, held-out[0:50], or a slice: 500:600")
    add("--perplexity", nargs="*", metavar="MODEL", help=f"default: {GPT2}")
    add("--judge", nargs="?", const="", metavar="MODEL", help="default: the task's own")
    add("--reference", action="store_true", help="speed over the reference time")
    add("--passes", action="store_true", help="time in passes for each edit made")
    add("--black-box", dest="hide", action="store_const", const=black_box, help="no gradients")
    add("--label-only", dest="hide", action="store_const", const=label_only, help="no scores")
    add("--save", type=Path, metavar="FOLDER", help="keep the records; kept rows are not run again")
    add("--same-as", type=Path, metavar="FILE", help="the share of results as in saved records")
    add("--show", nargs="?", type=int, const=50, default=0, help="print random flips")
    return parser.parse_args()


def main() -> None:
    args = arguments()
    task = TASKS[args.task]
    rows = task.rows(args.data, args.rows)
    source = ModelSource(task.classifier(args.data))
    if args.hide:
        inside = source.load(fast=False)
        source = ModelSource(args.hide(inside), label_names=inside.label_names)
    for recipe in args.recipes:
        name = "-".join([task.name, recipe, *([args.hide.__name__] if args.hide else [])])
        path = args.save and args.save / f"{name.replace('/', '_')}.jsonl"
        wanted = {row.index for row in rows}
        kept = read_records(path) if path and path.exists() else ()
        results = [result for result in kept if result.row in wanted]
        done = {result.row for result in results}
        memory = {}
        if left := [row for row in rows if row.index not in done]:
            found = run(task, args.data, source, recipe, left)
            for result in saved(found, path) if path else found:
                results.append(result)
                peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
                memory["after_100" if len(results) <= 100 else "at_end"] = peak
        show(results, args.show)
        figures = {"recipe": recipe, "task": f"{task.name} {args.rows}", "peak_megabytes": memory}
        passes = pass_seconds(task.model, results) if args.reference or args.passes else []
        if args.reference:
            figures["times_faster_than_reference"] = times_faster(args.data, results, passes)
        if args.passes:
            figures["passes_an_edit_by_length"] = passes_by_length(results, passes)
        if args.same_as:
            then = {record.row: record.counterfactual for record in read_records(args.same_as)}
            figures["same"] = fmean(one.counterfactual == then[one.row] for one in results)
        labels = next(r.original_probabilities for r in results if r.original_probabilities)
        judge = None if args.judge is None else TaskJudge(task, args.data, labels, args.judge)
        models = [] if args.perplexity is None else args.perplexity or [GPT2]
        figures |= measure(results, judge, models)
        rounded = {k: round(v, 3) if isinstance(v, float) else v for k, v in figures.items()}
        print(json.dumps(rounded), flush=True)


if __name__ == "__main__":
    main()
