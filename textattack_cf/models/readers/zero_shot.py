"""The default readers: entailment models that need only the labels' names.

A *reader* is a second model, which says what label a text should have.
"""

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
from textattack_cf.models.classifiers.network import Network
from textattack_cf.models.classifiers.transformer import EntailmentClassifier
from textattack_cf.models.embeddings import load_embedder
from textattack_cf.models.odds import log_odds
from textattack_cf.models.pretrained import load_pretrained
from textattack_cf.models.readers.base import Reader, spoken
from textattack_cf.models.store import MODELS
from textattack_cf.text.words import Fields

# The default reader for most tasks, and the one for natural language inference.
ZERO_SHOT_MODEL = "MoritzLaurer/deberta-v3-xsmall-zeroshot-v1.1-all-33"
INFERENCE_MODEL = "cross-encoder/nli-deberta-v3-base"

# These calibrate the probabilities to the share of right answers in benchmarks/readers.py.
_LABEL_TEMPERATURE, _INFERENCE_TEMPERATURE = 2.5, 1.6
# Each label costs a pass, so only this many are tried: those whose names are nearest to the text.
_SHORTLIST = 6
# A longer text is read in passages, so that each fits the model's window.
_PASSAGE_CHARACTERS = 1800
_NEGATION_PREFIX = re.compile(r"^(?:not|non|no) ")


def denies(label: str, other: str) -> bool:
    """Test whether `label` is the negation of `other`, as "not toxic" is of "toxic"."""
    return label != other and _NEGATION_PREFIX.sub("", spoken(label)) == spoken(other)


def is_inference(label_names: Sequence[str]) -> bool:
    """Test whether the labels are those of natural language inference."""
    return "entailment" in map(spoken, label_names)


@MODELS.kept(2)
def _load_network(name: str) -> Network:
    model, tokenizer = load_pretrained(AutoModelForSequenceClassification, name, "reader")
    return Network(model, tokenizer, column=None, fast=True)


class _EntailmentReader(Reader):
    """The base of readers that run an entailment model on one row at a time."""

    def __init__(self, name: str, label_names: Sequence[str]) -> None:
        super().__init__(name, label_names)
        self._network = _load_network(name)
        self._spoken = [spoken(label) for label in label_names]

    def read(self, rows: Sequence[Fields]) -> np.ndarray:
        # One row at a time, because int8 answers vary with the batch and so with the rows' order.
        return np.array([self._read_one(row) for row in rows])

    def _read_one(self, row: Fields) -> np.ndarray:
        raise NotImplementedError


class InferenceReader(_EntailmentReader):
    """Reads (premise, hypothesis) pairs, for a task with the entailment model's own labels."""

    def __init__(self, name: str, label_names: Sequence[str]) -> None:
        super().__init__(name, label_names)
        own = [spoken(label) for _, label in sorted(self._network.model.config.id2label.items())]
        if len(label_names) == 2:  # The other label covers every class except entailment.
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
        """A key for the weights and the labels."""
        return digest(self._network.fingerprint, self._spoken)

    def _read_one(self, row: Fields) -> np.ndarray:
        logits = self._network.estimate([row])[0].numpy()
        return softmax(logits / _INFERENCE_TEMPERATURE) @ self._columns


class ZeroShotReader(_EntailmentReader):
    """Scores each label by whether the text entails a hypothesis like "This text is positive.".

    Args:
        name: An entailment model's hub id or folder.
        label_names: The labels, which must be meaningful words.
        task: A hypothesis of your own, with {label}, or else a sentence to put before the default
            one.
    """

    def __init__(self, name: str, label_names: Sequence[str], task: str | None = None) -> None:
        names = (spoken(name).removeprefix("label ") for name in label_names)
        meaningful = [name for name in names if re.search(r"[^\W\d]{2}", name)]
        if 2 * len(meaningful) <= len(label_names):  # Among many intents, one may be called "w2".
            raise UsageError(
                f"The labels {names_of(label_names[:5])} tell a reader nothing. Name them with "
                "`label_names=`, or give a labelled file with `reader=`."
            )
        super().__init__(name, label_names)
        # Of "toxic" and "not toxic", only the first is asked about.
        affirmed = {_NEGATION_PREFIX.sub("", label) for label in self._spoken}
        self._asked = [*affirmed] if len(affirmed) == 1 else self._spoken
        are_adjectives = all("ADJ" in lemminflect.getAllLemmas(label) for label in self._asked)
        template = "This text is {label}." if are_adjectives else "This text is about {label}."
        if task and "{label}" in task:
            template, task = task, None
        head = self._network
        self._classifier = EntailmentClassifier(
            head.model, head.tokenizer, self._asked, template, task=task, head=head
        )
        self._name_vectors = load_embedder()(self._asked) if len(self._asked) > _SHORTLIST else None

    @cached_property
    def fingerprint(self) -> str:
        """A key for the weights and the hypotheses."""
        return digest(self._network.fingerprint, self._classifier.hypotheses)

    def _read_one(self, row: Fields) -> np.ndarray:
        text = " ".join(row.values())
        tried = np.arange(len(self._asked))
        if self._name_vectors is not None:
            tried = np.argsort(-self._name_vectors @ load_embedder()([text])[0])[:_SHORTLIST]
        odds = np.full(len(self._asked), -np.inf)
        odds[tried] = self._entailment_log_odds(
            text, [self._classifier.hypotheses[at] for at in tried]
        )
        if len(odds) > 1:
            return softmax(odds / _LABEL_TEMPERATURE)
        signs = [1 if label == self._asked[0] else -1 for label in self._spoken]
        return expit(odds * signs)

    def _entailment_log_odds(self, text: str, hypotheses: Sequence[str]) -> np.ndarray:
        """Return the log-odds that the text entails each hypothesis.

        A long text gets the mean over its passages, because the deciding part may come last.
        """
        count = math.ceil(len(text) / _PASSAGE_CHARACTERS)
        # The extra 40 characters allow for breaks between words.
        passages = textwrap.wrap(text, len(text) // count + 40) if count > 1 else []
        logits = self._classifier.logits(passages or [text], hypotheses, estimated=True)
        return log_odds(logits.softmax(2)[..., self._classifier.entailment].numpy()).mean(axis=0)
