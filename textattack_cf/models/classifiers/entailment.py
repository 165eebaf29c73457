"""Zero-shot classification: which label's hypothesis does a text entail?"""

from __future__ import annotations

import logging
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from torch import Tensor

from textattack_cf.cache import digest
from textattack_cf.errors import UsageError
from textattack_cf.models.classifiers.fallback import Fallback
from textattack_cf.models.classifiers.network import Network, evaluating
from textattack_cf.models.classifiers.settings import ModelSettings
from textattack_cf.models.classifiers.transformer import HeadClassifier, TransformersClassifier
from textattack_cf.text.labels import absent_present, check_label_count
from textattack_cf.text.words import Fields

logger = logging.getLogger(__name__)

HYPOTHESIS = "This example is {label}."


class EntailmentClassifier(HeadClassifier):
    """Scores as a zero-shot pipeline does, in one pass for each text and label.

    `template` holds {label} or {}, and `task` is a sentence to put before it. A lone label, or
    each of a `multi_label` classifier's, is scored by entailment against contradiction. `head`
    is the model's `Network`, if it has one already.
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
        self.entailment = self._entailment(model.config)
        template = (template or HYPOTHESIS).replace("{}", "{label}")
        if "{label}" not in template:
            raise UsageError(f"An entailment model's prompt needs {{label}}, as in {HYPOTHESIS!r}")
        self._template = f"{task} {template}" if task else template
        self._candidates = names = list(label_names)
        check_label_count(names, len(names))
        self._labels = absent_present(names[0]) if len(names) == 1 else names
        self.multi_label, self.flip_label = multi_label and len(names) > 1, flip_label
        self.hypotheses = [self._template.replace("{label}", name) for name in names]
        self._head = head or Network(model, tokenizer, None, fast)

    @cached_property
    def fingerprint(self) -> str:
        return digest(self._head.fingerprint, self.hypotheses, self.multi_label)

    def logits(self, texts: Sequence[str], hypotheses: Sequence[str], estimated: bool) -> Tensor:
        """The model's logits: texts by hypotheses by its own classes."""
        pairs = [{"premise": text, "hypothesis": one} for text in texts for one in hypotheses]
        run = self._head.estimate if estimated else self._head.logits
        return run(pairs).unflatten(0, (len(texts), -1))

    def estimates(self, rows: Sequence[Fields]) -> np.ndarray:
        if not rows or not self.approximate:
            return self.probabilities(rows)
        return self._classes(self._read(rows, estimated=True))

    def _scores(self, rows: Sequence[Fields]) -> np.ndarray:
        return self._read(rows, estimated=False)

    def _read(self, rows: Sequence[Fields], estimated: bool) -> np.ndarray:
        logits = self.logits([" ".join(row.values()) for row in rows], self.hypotheses, estimated)
        entailed = logits[..., self.entailment]
        if not self.multi_label and len(self.hypotheses) > 1:
            return entailed.softmax(1).numpy()
        contradicted = logits[..., -1 if self.entailment == 0 else 0]
        return _with_absence((entailed - contradicted).sigmoid().numpy())

    def _entailment(self, config: Any) -> int:
        if (column := entailment_column(config)) is None:
            raise UsageError(
                f"{self.name} has no class named entailment, so it is not zero-shot. "
                "Drop `model_prompt=`."
            )
        return column


class ZeroShotPipeline(EntailmentClassifier):
    """Takes its labels and hypothesis from the pipeline, unless `settings` has them."""

    def __init__(self, pipeline: Any, settings: ModelSettings) -> None:
        self._pipeline = pipeline
        own = pipeline._preprocess_params | pipeline._postprocess_params
        names = settings.label_names or own.get("candidate_labels")
        if not names:
            raise UsageError("Give the zero-shot pipeline's candidate labels with `label_names=`.")
        multi_label = (
            own.get("multi_label") if settings.multi_label is None else settings.multi_label
        )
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
        return self._proven(self._head.batching)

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
        return _with_absence(np.array([[by_label[name] for name in self._candidates]]))

    def _entailment(self, config: Any) -> int:
        return int(self._pipeline.entailment_id)


class RenamedOrZeroShot(TransformersClassifier):
    """An entailment model with one label name for each of its classes, which could mean two things.

    For pairs they rename its classes. A lone text has no hypothesis, so there they are zero-shot.
    """

    def __init__(
        self, model: Any, tokenizer: Any, settings: ModelSettings, pipeline: Any = None
    ) -> None:
        super().__init__(model, tokenizer, settings, pipeline)
        self._zero_shot = EntailmentClassifier(model, tokenizer, self._labels, head=self._head)
        self._met: set[int] = set()

    def set_input_format(self, row: Fields) -> None:
        self.network = self._head if len(row) > 1 else None
        if len(row) not in self._met:
            self._met.add(len(row))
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
        return (self.network or self._zero_shot).fingerprint

    def estimates(self, rows: Sequence[Fields]) -> np.ndarray:
        self.set_input_format(rows[0])
        return super().estimates(rows) if self.network else self._zero_shot.estimates(rows)

    def _scores(self, rows: Sequence[Fields]) -> np.ndarray:
        self.set_input_format(rows[0])
        return super()._scores(rows) if self.network else self._zero_shot._scores(rows)


def entailment_column(config: Any) -> int | None:
    names = config.id2label.items()
    return next((index for index, name in names if str(name).lower().startswith("entail")), None)


def _with_absence(scores: np.ndarray) -> np.ndarray:
    return np.hstack([1 - scores, scores]) if scores.shape[1] == 1 else scores
