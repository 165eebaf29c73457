"""One recipe on some rows of one data set: quality, queries, speed and memory.

    python benchmarks/recipe_run.py DATA sst2 closs-eo --rows 0:50 --perplexity --reference

DATA is a folder with the files named in docs/benchmarks.md.
"""

from __future__ import annotations

import argparse
import csv
import functools
import json
import resource
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch

from textattack_cf.inputs import open_input
from textattack_cf.inputs.rows import Row
from textattack_cf.metrics.summary import summarize
from textattack_cf.models import tokens
from textattack_cf.models.classifiers import network
from textattack_cf.models.classifiers.source import ModelSource
from textattack_cf.models.fast import int8
from textattack_cf.models.proposers import masked_lm
from textattack_cf.models.readers.judge import load_judge
from textattack_cf.runs.explainer import Explainer
from textattack_cf.runs.job import Job

SENTIMENT = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
PAIRS = "cross-encoder/qnli-distilroberta-base"
GPT2 = "openai-community/gpt2"


class Stopwatch:
    """The time spent inside some functions."""

    def __init__(self, *places: tuple[Any, str]) -> None:
        self.seconds = 0.0
        for owner, name in places:
            setattr(owner, name, self._timed(getattr(owner, name)))

    def _timed(self, function: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(function)
        def timed(*args: Any, **kwargs: Any) -> Any:
            started = time.perf_counter()
            try:
                return function(*args, **kwargs)
            finally:
                self.seconds += time.perf_counter() - started

        return timed


def trec_pipeline(data: Path) -> Any:
    """TF-IDF and logistic regression, trained on the questions from row 1,000 on."""
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline

    rows = list(open_input(data / "trec.csv"))[1000:]
    pipeline = make_pipeline(
        TfidfVectorizer(ngram_range=(1, 2)), LogisticRegression(C=10, max_iter=500)
    )
    return pipeline.fit([row.fields["text"] for row in rows], [row.label for row in rows])


def one_pass_seconds(classifier: Any, row: Row) -> float:
    """A float32 forward pass at batch size one: the quickest of three, to be hard on ourselves."""
    inside = classifier.network
    inputs = inside.tokenizer(*row.fields.values(), return_tensors="pt", truncation=True)
    times = []
    for _ in range(3):
        started = time.perf_counter()
        with torch.inference_mode():
            inside.model(**inputs.to(inside.model.device)).logits.cpu()
        times.append(time.perf_counter() - started)
    return min(times)


def reference_calls(data: Path) -> dict[int, int]:
    with open(data / "reference-runs.csv", newline="", encoding="utf-8") as file:
        runs = [run for run in csv.DictReader(file) if run["method"] == "closs-eo"]
    return {int(run["row"]): int(run["classifier_calls"]) for run in runs}


def peak_megabytes() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("task", choices=["sst2", "qnli", "imdb-short", "imdb-long", "trec"])
    parser.add_argument("recipes", nargs="+", metavar="recipe[^option=value]")
    parser.add_argument("--rows", default=":", help="a slice, such as 500:1000")
    parser.add_argument("--perplexity", nargs="*", metavar="MODEL", help=f"default: {GPT2}")
    parser.add_argument("--judge", action="store_true", help="agreement with flan-t5-base")
    parser.add_argument("--reference", action="store_true", help="speed over the reference time")
    parser.add_argument("--passes", action="store_true", help="time in passes for each edit made")
    parser.add_argument("--black-box", action="store_true", help="hide the model in a function")
    parser.add_argument("--save", type=Path, metavar="FOLDER", help="keep the records")
    args = parser.parse_args()

    start, stop = (int(end) if end else None for end in args.rows.split(":"))
    rows = list(open_input(args.data / f"{args.task}.csv"))[start:stop]
    model = {"qnli": PAIRS}.get(args.task, SENTIMENT)
    source = ModelSource(trec_pipeline(args.data) if args.task == "trec" else model)
    if args.black_box:
        inside = source.load(fast=False)
        source = ModelSource(inside.__call__, label_names=inside.label_names)
    in_models = Stopwatch(
        *((network.Network, name) for name in ("logits", "estimate", "gradient")),
        (masked_lm.MaskedLM, "_scores"),
    )
    in_tokenizer = Stopwatch((tokens, "tokenize"))
    for recipe in args.recipes:
        job = Job.create(source, recipe)
        explainer = Explainer(job, (row.fields for row in rows))
        in_models.seconds = in_tokenizer.seconds = 0.0
        results, passes, memory = [], [], {}
        for row in rows:
            results.append(explainer.explain(row))
            if args.reference or args.passes:
                passes.append(one_pass_seconds(job.classifier(), row))
            if len(results) in (100, 1000, len(rows)):
                memory[len(results)] = peak_megabytes()
        seconds = sum(result.seconds for result in results)
        figures: dict[str, Any] = {
            "recipe": recipe,
            "task": f"{args.task}[{args.rows}]",
            "threads": torch.get_num_threads(),
            "int8": int8.int8_available(),
            "peak_megabytes_by_rows": memory,
        }
        if args.reference:
            calls = reference_calls(args.data)
            reference = sum(calls[row.index] * one for row, one in zip(rows, passes, strict=True))
            figures["times_faster_than_reference"] = reference / seconds
        if job.recipe == "closs-eo":
            figures["share_outside_models"] = (
                1 - (in_models.seconds - in_tokenizer.seconds) / seconds
            )
        if args.passes:
            figures["passes_an_edit_by_length"] = passes_by_length(results, passes)
        if args.save:
            args.save.mkdir(exist_ok=True)
            lines = (json.dumps(result.to_dict()) + "\n" for result in results)
            (args.save / f"{args.task}-{recipe.replace('/', '_')}.jsonl").write_text("".join(lines))
        summary = summarize(
            results,
            perplexity_models=[] if args.perplexity is None else args.perplexity or [GPT2],
            judge=load_judge("google/flan-t5-base", explainer.label_names())
            if args.judge
            else None,
        )
        figures |= {name: figure.value for name, figure in summary.figures.items()}
        rounded = {k: round(v, 3) if isinstance(v, float) else v for k, v in figures.items()}
        print(json.dumps(rounded | {"statuses": summary.statuses}), flush=True)


def passes_by_length(results: list[Any], passes: list[float]) -> dict[str, float]:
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


if __name__ == "__main__":
    main()
