"""The judges of the benchmark tasks. Their verdicts are cached, so scoring again costs nothing."""

from __future__ import annotations

import json
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import normalize
from sklearn.svm import LinearSVC
from tasks import TRAINED_FROM, Task, fitted, records

from textattack_cf.cache import cache_path, digest
from textattack_cf.text.words import Fields

# The wording in which FLAN models were taught inference.
_INFERENCE_PROMPT = (
    "{text}\nDoes the premise entail the hypothesis?\n"
    "OPTIONS:\n- yes\n- it is not possible to tell\n- no"
)
_INFERENCE_ANSWERS = {
    "yes": "entailment",
    "it is not possible to tell": "neutral",
    "no": "contradiction",
}


class TokenVectors(TransformerMixin, BaseEstimator):
    """The mean of GPT-2's token vectors, weighted by rarity, so that near words count alike."""

    def fit(self, texts: Sequence[str], _: Any = None) -> TokenVectors:
        from transformers import AutoModel, AutoTokenizer

        self.tokenizer_ = AutoTokenizer.from_pretrained("openai-community/gpt2")
        table = AutoModel.from_pretrained("openai-community/gpt2").wte.weight.detach().numpy()
        counts = np.bincount(np.concatenate(self._tokens(texts)), minlength=len(table))
        table = normalize(table - table.mean(axis=0))
        axes = np.linalg.svd(table[counts > 0], full_matrices=False)[2][:200]
        rarity = np.log(counts.sum() / (counts + 10)) ** 2
        self.table_ = (table @ axes.T * rarity[:, None]).astype(np.float32)
        return self

    def transform(self, texts: Sequence[str]) -> np.ndarray:
        return normalize(np.stack([self.table_[ids].sum(axis=0) for ids in self._tokens(texts)]))

    def _tokens(self, texts: Sequence[str]) -> list[list[int]]:
        return self.tokenizer_([f" {text.lower()}" for text in texts]).input_ids


def stronger_model() -> Any:
    """It has no sentence encoder, which a reader from examples does."""
    features = make_union(
        TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True),
        TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), sublinear_tf=True, min_df=2),
        TokenVectors(),
    )
    return make_pipeline(features, LinearSVC(C=0.5, tol=0.01, random_state=0))


class TaskJudge:
    """`name` is `trained`, an instruction model, an inference model or a second classifier."""

    def __init__(
        self, task: Task, data: Path, label_names: Sequence[str], name: str | None = None
    ) -> None:
        self.task, self.data, self.names = task, data, list(label_names)
        self.name = name or task.judge
        trained = repr(stronger_model()) + task.name if self.name == "trained" else ""
        self._path = cache_path("benchmarks", f"{digest(self.name, trained, self.names)}.jsonl")
        self._path.touch()

    def labels(self, rows: Sequence[Fields]) -> list[str]:
        known = dict(map(json.loads, self._path.read_text().splitlines()))
        keys = [digest(list(row.values())) for row in rows]
        if new := {key: row for key, row in zip(keys, rows, strict=True) if key not in known}:
            verdicts = dict(zip(new, self._ask(list(new.values())), strict=True))
            with self._path.open("a") as file:
                file.write("".join(json.dumps(item) + "\n" for item in verdicts.items()))
            known |= verdicts
        return [known[key] for key in keys]

    @cached_property
    def _ask(self) -> Callable[[list[Fields]], list[str]]:
        if self.name == "trained":
            model = fitted(stronger_model(), records(self.data, self.task.name)[TRAINED_FROM:])
            return lambda rows: model.predict([row["text"] for row in rows]).tolist()
        from transformers import AutoConfig

        from textattack_cf.models.readers.loading import load_judge

        infers = "entailment" in AutoConfig.from_pretrained(self.name).label2id
        if infers and "entailment" not in self.names:
            return self._by_entailment()
        if "flan" in self.name and "entailment" in self.names:
            judge = load_judge(self.name, list(_INFERENCE_ANSWERS), _INFERENCE_PROMPT)
            return lambda rows: [_INFERENCE_ANSWERS[answer] for answer in judge.labels(rows)]
        return load_judge(self.name, self.names).labels

    def _by_entailment(self) -> Callable[[list[Fields]], list[str]]:
        from transformers import pipeline

        ask = pipeline("zero-shot-classification", self.name)
        words = {name.lower().replace("_", " "): name for name in self.names}
        template = f"This {'review is' if 'positive' in words else 'text is about'} {{}}."
        return lambda rows: [
            words[ask(row["text"], list(words), hypothesis_template=template)["labels"][0]]
            for row in rows
        ]
