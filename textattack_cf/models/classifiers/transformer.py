"""Adapters for transformers models with a classification head, including zero-shot use.

In zero-shot classification, an entailment (NLI) model scores a hypothesis for each label, such as
"This example is spam.", with the text as the premise.
"""

from __future__ import annotations

import logging
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from torch import Tensor

from textattack_cf.cache import digest
from textattack_cf.errors import UsageError
from textattack_cf.models.classifiers.base import Classifier, regression_error
from textattack_cf.models.classifiers.fallback import Fallback
from textattack_cf.models.classifiers.network import Network, evaluating
from textattack_cf.models.classifiers.settings import ModelSettings
from textattack_cf.text.labels import binary_classes, check_label_count, renamed
from textattack_cf.text.words import Fields

logger = logging.getLogger(__name__)
# The default hypothesis, as in transformers' zero-shot pipeline.
HYPOTHESIS = "This example is {label}."


class HeadClassifier(Classifier):
    """The base of classifiers that run a `Network`, and share its batching and fast path."""

    _head: Network

    @property
    def approximate(self) -> bool:
        """Whether the network's fast path is in use."""
        return self._head.approximate

    @cached_property
    def batching(self) -> Fallback:
        """The network's switch for batches."""
        return self._head.batching

    @cached_property
    def estimating(self) -> Fallback:
        """The network's switch for the fast path."""
        return self._head.estimating


class TransformersClassifier(HeadClassifier):
    """A fine-tuned transformers classifier: multi-class, multi-label, or with a single logit."""

    def __init__(
        self, model: Any, tokenizer: Any, settings: ModelSettings, pipeline: Any = None
    ) -> None:
        self.config = config = model.config
        self.name = config.name_or_path or type(model).__name__
        self._labels = head_labels(config, settings, self.name)
        self.flip_label = settings.flip_label
        column = 0 if config.num_labels == 1 else None
        self.multi_label = column is None and is_multi_label(config, settings, pipeline)
        if self.multi_label and self.flip_label is not None:
            column = self._flip_column()
        self.network = self._head = Network(model, tokenizer, column, settings.fast, pipeline)

    def _scores(self, rows: Sequence[Fields]) -> np.ndarray:
        if self.multi_label:
            return self._head.outputs(rows).sigmoid().numpy()
        return self._head.logits(rows).softmax(1).numpy()

    def estimates(self, rows: Sequence[Fields]) -> np.ndarray:
        """Return probabilities from the fast path."""
        return self._head.estimate(rows).softmax(1).numpy()


def head_labels(config: Any, settings: ModelSettings, name: str) -> list[str]:
    """Return the class names of a model's config, renamed by the user. Refuse a regressor."""
    task = str(getattr(config, "finetuning_task", None)).lower()
    is_regression = config.problem_type == "regression" or task in ("stsb", "sts-b")
    if is_regression and not settings.has_logits:
        raise regression_error(name)
    names = renamed([config.id2label[i] for i in range(config.num_labels)], settings.label_names)
    if config.num_labels == 1 and len(names) == 1:
        names = ["LABEL_0", "LABEL_1"] if names == ["LABEL_0"] else binary_classes(names[0])
    check_label_count(names, max(config.num_labels, 2))
    return names


def is_multi_label(config: Any, settings: ModelSettings, pipeline: Any) -> bool:
    """Test whether a model is multi-label, by the settings, its pipeline or else its config."""
    if settings.multi_label is not None:
        return settings.multi_label
    function = pipeline._postprocess_params.get("function_to_apply") if pipeline else None
    if function and function.value != "none":
        return bool(function.value == "sigmoid")
    return bool(config.problem_type == "multi_label_classification")


class EntailmentClassifier(HeadClassifier):
    """A zero-shot classifier that scores as transformers' pipeline does, one pass for each label.

    Args:
        model: An entailment model.
        tokenizer: Its tokenizer.
        label_names: The labels. A single label is scored by entailment against contradiction.
        template: The hypothesis, with {label} or {}.
        task: A sentence to put before the hypothesis.
        fast: Whether `estimates` may use the fast path.
        multi_label: Whether to score each label by itself, as a single label is.
        flip_label: If so, the label to explain.
        head: The model's `Network`, if it already has one.
    """

    def __init__(
        self,
        model: Any,
        tokenizer: Any,
        label_names: Sequence[str],
        template: str | None = None,
        *,
        task: str | None = None,
        fast: bool = False,
        multi_label: bool = False,
        flip_label: str | None = None,
        head: Network | None = None,
    ) -> None:
        self.name = model.config.name_or_path or type(model).__name__
        self.entailment = self._entailment_column(model.config)
        template = (template or HYPOTHESIS).replace("{}", "{label}")
        if "{label}" not in template:
            raise UsageError(f"An entailment model's prompt needs {{label}}, as in {HYPOTHESIS!r}")
        self._template = f"{task} {template}" if task else template
        self._candidates = names = list(label_names)
        check_label_count(names, len(names))
        self._labels = binary_classes(names[0]) if len(names) == 1 else names
        self.multi_label, self.flip_label = multi_label and len(names) > 1, flip_label
        self.hypotheses = [self._template.replace("{label}", name) for name in names]
        self._head = head or Network(model, tokenizer, None, fast)

    @cached_property
    def fingerprint(self) -> str:
        """A key for the weights and the hypotheses."""
        return digest(self._head.fingerprint, self.hypotheses, self.multi_label)

    def logits(self, texts: Sequence[str], hypotheses: Sequence[str], estimated: bool) -> Tensor:
        """Return the logits as [text, hypothesis, class]. `estimated` uses the fast path."""
        pairs = [{"premise": text, "hypothesis": one} for text in texts for one in hypotheses]
        run = self._head.estimate if estimated else self._head.logits
        return run(pairs).unflatten(0, (len(texts), -1))

    def estimates(self, rows: Sequence[Fields]) -> np.ndarray:
        """Return probabilities from the fast path, if it is in use."""
        if not rows or not self.approximate:
            return self.probabilities(rows)
        return self._as_classes(self._label_scores(rows, estimated=True))

    def _scores(self, rows: Sequence[Fields]) -> np.ndarray:
        return self._label_scores(rows, estimated=False)

    def _label_scores(self, rows: Sequence[Fields], estimated: bool) -> np.ndarray:
        logits = self.logits([" ".join(row.values()) for row in rows], self.hypotheses, estimated)
        entailed = logits[..., self.entailment]
        if not self.multi_label and len(self.hypotheses) > 1:
            return entailed.softmax(1).numpy()
        contradicted = logits[..., -1 if self.entailment == 0 else 0]
        return _with_absent_column((entailed - contradicted).sigmoid().numpy())

    def _entailment_column(self, config: Any) -> int:
        if (column := entailment_column(config)) is None:
            raise UsageError(
                f"{self.name} has no class named entailment, so it is not zero-shot. "
                "Drop `model_prompt=`."
            )
        return column


class ZeroShotPipeline(EntailmentClassifier):
    """A zero-shot pipeline. Its own labels and hypothesis are used unless `settings` has them."""

    def __init__(self, pipeline: Any, settings: ModelSettings) -> None:
        self._pipeline = pipeline
        own = pipeline._preprocess_params | pipeline._postprocess_params
        names = settings.label_names or own.get("candidate_labels")
        if not names:
            raise UsageError("Give the zero-shot pipeline's candidate labels with `label_names=`.")
        multi_label = settings.multi_label
        if multi_label is None:
            multi_label = own.get("multi_label")
        super().__init__(
            pipeline.model,
            pipeline.tokenizer,
            names,
            settings.prompt or own.get("hypothesis_template"),
            fast=settings.fast,
            multi_label=bool(multi_label),
            flip_label=settings.flip_label,
        )

    @cached_property
    def batching(self) -> Fallback:
        """Whether our batches give the scores that the pipeline gives for single texts."""
        return self._checked_on_probes(self._head.batching)

    def _scores(self, rows: Sequence[Fields]) -> np.ndarray:
        if len(rows) > 1:
            return super()._scores(rows)
        with evaluating(self._head.model):
            answer = self._pipeline(
                " ".join(rows[0].values()),
                candidate_labels=self._candidates,
                hypothesis_template=self._template.replace("{label}", "{0}"),
                multi_label=self.multi_label,
            )
        by_label = dict(zip(answer["labels"], answer["scores"], strict=True))
        return _with_absent_column(np.array([[by_label[name] for name in self._candidates]]))

    def _entailment_column(self, config: Any) -> int:
        return int(self._pipeline.entailment_id)


class RenamedOrZeroShot(TransformersClassifier):
    """An entailment model that was given exactly as many label names as it has classes.

    That is ambiguous, so the rows decide. For pairs, the names rename the model's classes. A single
    text has no hypothesis, so there the names are zero-shot labels.
    """

    def __init__(
        self, model: Any, tokenizer: Any, settings: ModelSettings, pipeline: Any = None
    ) -> None:
        super().__init__(model, tokenizer, settings, pipeline)
        self._zero_shot = EntailmentClassifier(model, tokenizer, self._labels, head=self._head)
        self._warned_formats: set[int] = set()

    def set_input_format(self, row: Fields) -> None:
        """Choose the reading that suits this row, and warn once about which it is."""
        self.network = self._head if len(row) > 1 else None
        if len(row) not in self._warned_formats:
            self._warned_formats.add(len(row))
            logger.warning(
                "%s is an entailment model, so for pairs the label names rename its classes, and "
                "for single texts they are zero-shot labels. These rows are %s. A `model_prompt=` "
                "such as %r always makes it zero-shot.",
                self.name,
                "pairs" if len(row) > 1 else "single texts",
                HYPOTHESIS,
            )

    @property
    def fingerprint(self) -> str:
        """The fingerprint of the reading that is in use."""
        return (self.network or self._zero_shot).fingerprint

    def estimates(self, rows: Sequence[Fields]) -> np.ndarray:
        """Return probabilities from the fast path, in the reading that suits these rows."""
        self.set_input_format(rows[0])
        return super().estimates(rows) if self.network else self._zero_shot.estimates(rows)

    def _scores(self, rows: Sequence[Fields]) -> np.ndarray:
        self.set_input_format(rows[0])
        return super()._scores(rows) if self.network else self._zero_shot._scores(rows)


def entailment_column(config: Any) -> int | None:
    """Return the index of a model's entailment class, or None if it has none."""
    names = config.id2label.items()
    return next((index for index, name in names if str(name).lower().startswith("entail")), None)


def _with_absent_column(scores: np.ndarray) -> np.ndarray:
    """Turn a single column of probabilities p into [1 - p, p]. Leave wider tables alone."""
    return np.hstack([1 - scores, scores]) if scores.shape[1] == 1 else scores
