"""Zero-shot classification: which label's hypothesis does a text entail?"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from torch import Tensor

from textattack_cf.cache import digest
from textattack_cf.errors import UsageError
from textattack_cf.models.classifiers.base import Classifier
from textattack_cf.models.classifiers.network import Network
from textattack_cf.text.words import Fields

HYPOTHESIS = "This example is {label}."


class EntailmentClassifier(Classifier):
    """Scores as a zero-shot pipeline does, in one pass for each text and label.

    `template` holds {label} or {}, and `task` is a sentence to put before it.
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
    ) -> None:
        self.name = model.config.name_or_path or type(model).__name__
        column = entailment_column(model.config)
        if column is None:
            raise UsageError(f"{self.name} has no class named entailment, so it is not zero-shot.")
        self.entailment = column
        template = (template or HYPOTHESIS).replace("{}", "{label}")
        if "{label}" not in template:
            raise UsageError(f"An entailment model's prompt needs {{label}}, as in {HYPOTHESIS!r}")
        template = f"{task} {template}" if task else template
        self._label_names = list(label_names)
        self._hypotheses = [template.replace("{label}", name) for name in label_names]
        self._network = Network(model, tokenizer, None, fast)

    @property
    def label_names(self) -> list[str]:
        return self._label_names

    @cached_property
    def fingerprint(self) -> str:
        return digest(self._network.fingerprint, self._hypotheses)

    @property
    def approximate(self) -> bool:
        return self._network.approximate

    def logits(self, pairs: Sequence[Fields]) -> Tensor:
        """The model's own logits, for any premises and hypotheses."""
        return self._network.logits(pairs)

    def probabilities(self, rows: Sequence[Fields]) -> np.ndarray:
        return self._scores(rows, self._network.logits)

    def estimates(self, rows: Sequence[Fields]) -> np.ndarray:
        return self._scores(rows, self._network.estimate)

    def _scores(self, rows: Sequence[Fields], run: Callable[[list[Fields]], Tensor]) -> np.ndarray:
        if not rows:
            return np.empty((0, len(self._hypotheses)))
        pairs: list[Fields] = [
            {"premise": " ".join(row.values()), "hypothesis": hypothesis}
            for row in rows
            for hypothesis in self._hypotheses
        ]
        return run(pairs)[:, self.entailment].view(len(rows), -1).softmax(1).numpy()


def entailment_column(config: Any) -> int | None:
    names = config.id2label.items()
    return next((index for index, name in names if str(name).lower().startswith("entail")), None)
