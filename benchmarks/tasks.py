"""The benchmark tasks: each one's rows, splits, classifier, reader and judge.

    task = TASKS["banking77"]
    task.rows(data, "tune"), task.classifier(data), task.options_for("contrast-flip", data)

`data` is a folder with the files named in docs/benchmarks.md. Trained models are cached.
"""

from __future__ import annotations

import csv
import pickle
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import sklearn
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from textattack_cf.cache import cache_path, digest, write_atomically
from textattack_cf.inputs.rows import Row

SENTIMENT = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
TRAINED_FROM = 1000
"""Models that are trained here never see the rows before this one."""
READER_EXAMPLES = 4000


def records(data: Path, name: str) -> list[dict[str, str]]:
    with open(data / f"{name}.csv", newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def fitted(model: Any, examples: Sequence[dict[str, str]]) -> Any:
    """A scikit-learn model trained on each example's `text` and `label`."""
    texts, labels = ([example[key] for example in examples] for key in ("text", "label"))
    path = cache_path("benchmarks", digest(repr(model), texts, labels, sklearn.__version__))
    if not path.exists():
        write_atomically(path, pickle.dumps(sklearn.clone(model).fit(texts, labels)))
    return pickle.loads(path.read_bytes())


def tfidf(**vectorizer: Any) -> Any:
    return make_pipeline(TfidfVectorizer(**vectorizer), LogisticRegression(C=10, max_iter=500))


@dataclass(frozen=True)
class Task:
    name: str
    tune: str
    held_out: str
    """Slices of the file's rows."""
    model: Any = SENTIMENT
    """A hub name, or a scikit-learn model to train."""
    judge: str = "google/flan-t5-base"
    columns: tuple[str, ...] = ("text",)
    options: dict[str, Any] = field(default_factory=dict)
    targets: tuple[str | None, ...] = (None,)
    """Each row is run once for each."""
    reads_examples: bool = False
    repeats_rows: bool = False

    def rows(self, data: Path, which: str = "held-out") -> list[Row]:
        """`tune`, `held-out`, either with a slice of it (`tune[0:20]`), or a slice of the file."""
        found = [
            (tuple(record[column] for column in self.columns), record.get("label"))
            for record in records(data, self.name)
        ]
        if self.repeats_rows:
            found = list(dict.fromkeys(found))
        rows = [
            Row(index, dict(zip(self.columns, texts, strict=True)), label)
            for index, (texts, label) in enumerate(found)
        ]
        split, _, part = which.removesuffix("]").partition("[")
        whole = {"tune": self.tune, "held-out": self.held_out}.get(split, split)
        return rows[_slice(whole)][_slice(part or ":")]

    def classifier(self, data: Path) -> Any:
        if isinstance(self.model, str):
            return self.model
        return fitted(self.model, records(data, self.name)[TRAINED_FROM:])

    def reader(self, data: Path) -> str:
        """What to give as `reader`: the default, or a file of labelled training rows."""
        if not self.reads_examples:
            return "default"
        path = cache_path("benchmarks", f"{self.name}-examples.csv")
        if not path.exists():
            import pandas as pd

            examples = pd.DataFrame(records(data, self.name)[TRAINED_FROM:][:READER_EXAMPLES])
            write_atomically(path, examples.to_csv(index=False).encode())
        return str(path)

    def options_for(self, recipe: str, data: Path) -> dict[str, Any]:
        reads = self.reads_examples and recipe.startswith("contrast-flip")
        return self.options | ({"reader": self.reader(data)} if reads else {})


TASKS = {
    task.name: task
    for task in (
        Task("sst2", "0:500", "500:1000"),
        Task("sst2-sentences", "0:500", "500:1000"),
        Task("imdb-short", "0:50", "50:100"),
        Task("imdb-long", "0:20", "20:40"),
        # The training reviews, and the first 100 development reviews.
        Task("imdb-revised", "0:600", "600:700"),
        Task(
            "qnli",
            "0:500",
            "500:1000",
            "cross-encoder/qnli-distilroberta-base",
            columns=("question", "sentence"),
        ),
        Task(
            "snli-revised",
            "0:100",
            "100:200",
            "cross-encoder/nli-deberta-v3-small",
            columns=("premise", "hypothesis"),
            options={"editable": "hypothesis"},
            targets=("entailment", "neutral", "contradiction"),
            repeats_rows=True,
        ),
        Task("sms", "0:500", "500:1000", make_pipeline(TfidfVectorizer(), LogisticRegression())),
        Task(
            "trec", "0:500", "500:1000", tfidf(ngram_range=(1, 2)), "trained", reads_examples=True
        ),
        Task(
            "banking77",
            "0:500",
            "500:1000",
            tfidf(sublinear_tf=True),
            "trained",
            reads_examples=True,
        ),
    )
}


def black_box(classifier: Any) -> Callable[[list[Any]], np.ndarray]:
    """A loaded classifier as a plain function, with its gradients out of sight."""
    return lambda texts: classifier(texts)


def label_only(classifier: Any) -> Callable[[list[Any]], list[str]]:
    """A loaded classifier as a function that gives no scores."""
    return lambda texts: [classifier.label_names[i] for i in classifier(texts).argmax(axis=1)]


def _slice(text: str) -> slice:
    return slice(*(int(end) if end else None for end in text.split(":")))
