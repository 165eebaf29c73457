"""The default reader: an entailment model that is told only the labels' names."""

from __future__ import annotations

import math
import re
import textwrap
from collections.abc import Sequence
from functools import cached_property

import lemminflect
import numpy as np
from scipy.special import expit, softmax
from transformers import AutoModelForSequenceClassification

from textattack_cf.cache import digest
from textattack_cf.errors import UsageError, names_of
from textattack_cf.models.classifiers.entailment import EntailmentClassifier
from textattack_cf.models.classifiers.network import Network
from textattack_cf.models.embeddings import load_embedder
from textattack_cf.models.odds import log_odds
from textattack_cf.models.pretrained import load_pretrained
from textattack_cf.models.readers.base import Reader
from textattack_cf.models.store import MODELS
from textattack_cf.text.words import Fields

ZERO_SHOT_MODEL = "MoritzLaurer/deberta-v3-xsmall-zeroshot-v1.1-all-33"
INFERENCE_MODEL = "cross-encoder/nli-deberta-v3-base"

# These make a probability about the share of such answers that are right: benchmarks/readers.py.
_LABEL_TEMPERATURE, _INFERENCE_TEMPERATURE = 2.5, 1.6
# Each label costs a pass, so of many only those whose names are nearest to the text are tried.
_SHORTLIST = 6
_PASSAGE = 1800  # characters, which fit the model's window
_ABBREVIATIONS = {"pos": "positive", "neg": "negative", "neu": "neutral"}
_denial = re.compile(r"^(?:not|non|no) ")


def spoken(label: str) -> str:
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|[\s_-]+", " ", label).strip().lower()
    return _ABBREVIATIONS.get(words, words)


def denies(label: str, other: str) -> bool:
    """As "not toxic" denies "toxic"."""
    return label != other and _denial.sub("", spoken(label)) == spoken(other)


def is_inference(label_names: Sequence[str]) -> bool:
    return "entailment" in map(spoken, label_names)


@MODELS.kept(2)
def _load_network(name: str) -> Network:
    return Network(*load_pretrained(AutoModelForSequenceClassification, name, "reader"), None, True)


class _EntailmentReader(Reader):
    def __init__(self, name: str, label_names: Sequence[str]) -> None:
        super().__init__(name, label_names)
        self._network = _load_network(name)
        self._spoken = [spoken(label) for label in label_names]

    def read(self, rows: Sequence[Fields]) -> np.ndarray:
        # One at a time: 8-bit answers vary with the batch, and results would with the rows' order.
        return np.array([self._read_one(row) for row in rows])

    def _read_one(self, row: Fields) -> np.ndarray:
        raise NotImplementedError


class InferenceReader(_EntailmentReader):
    """For pairs whose labels are the entailment model's own."""

    def __init__(self, name: str, label_names: Sequence[str]) -> None:
        super().__init__(name, label_names)
        own = [spoken(label) for _, label in sorted(self._network.model.config.id2label.items())]
        if len(label_names) == 2:  # Whatever the other is called, it is all but entailment.
            fits = [[(a == "entailment") == (b == "entailment") for b in self._spoken] for a in own]
        else:
            fits = [[a == b for b in self._spoken] for a in own]
        self._columns = np.array(fits, dtype=float)
        if not self._columns.any(axis=0).all():
            raise UsageError(
                f"The reader {name} cannot tell the labels {names_of(label_names)} apart. "
                "Give another, or a labelled file, with `reader=`."
            )

    @cached_property
    def fingerprint(self) -> str:
        return digest(self._network.fingerprint, self._spoken)

    def _read_one(self, row: Fields) -> np.ndarray:
        logits = self._network.estimate([row])[0].numpy()
        return softmax(logits / _INFERENCE_TEMPERATURE) @ self._columns


class ZeroShotReader(_EntailmentReader):
    """`task` is a sentence about the task, or one that holds {label} and says it of a text."""

    def __init__(self, name: str, label_names: Sequence[str], task: str | None = None) -> None:
        names = (spoken(name).removeprefix("label ") for name in label_names)
        telling = [name for name in names if re.search(r"[^\W\d]{2}", name)]
        if 2 * len(telling) <= len(label_names):  # Among many intents, one may be called "w2".
            raise UsageError(
                f"The labels {names_of(label_names[:5])} tell a reader nothing. Name them with "
                "`label_names=`, or give a labelled file with `reader=`."
            )
        super().__init__(name, label_names)
        # Of "toxic" and "not toxic", only the first is asked about.
        affirmed = {_denial.sub("", label) for label in self._spoken}
        self._asked = [*affirmed] if len(affirmed) == 1 else self._spoken
        describes = all("ADJ" in lemminflect.getAllLemmas(label) for label in self._asked)
        template = "This text is {label}." if describes else "This text is about {label}."
        if task and "{label}" in task:
            template, task = task, None
        head = self._network
        self._classifier = EntailmentClassifier(
            head.model, head.tokenizer, self._asked, template, task=task, head=head
        )
        self._name_vectors = load_embedder()(self._asked) if len(self._asked) > _SHORTLIST else None

    @cached_property
    def fingerprint(self) -> str:
        return digest(self._network.fingerprint, self._classifier.hypotheses)

    def _read_one(self, row: Fields) -> np.ndarray:
        text = " ".join(row.values())
        tried = np.arange(len(self._asked))
        if self._name_vectors is not None:
            tried = np.argsort(-self._name_vectors @ load_embedder()([text])[0])[:_SHORTLIST]
        odds = np.full(len(self._asked), -np.inf)
        odds[tried] = self._support(text, [self._classifier.hypotheses[at] for at in tried])
        if len(odds) > 1:
            return softmax(odds / _LABEL_TEMPERATURE)
        signs = [1 if label == self._asked[0] else -1 for label in self._spoken]
        return expit(odds * signs)

    def _support(self, text: str, hypotheses: Sequence[str]) -> np.ndarray:
        """The log-odds that each follows: the mean over passages, as what decides may come last."""
        count = math.ceil(len(text) / _PASSAGE)
        passages = count > 1 and textwrap.wrap(text, len(text) // count + 40)
        logits = self._classifier.logits(passages or [text], hypotheses, estimated=True)
        return log_odds(logits.softmax(2)[..., self._classifier.entailment].numpy()).mean(axis=0)
