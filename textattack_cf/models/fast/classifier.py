"""A classifier on the fast path."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from torch import Tensor, nn
from transformers.activations import ACT2FN

from textattack_cf.models.fast import encoder
from textattack_cf.models.tokens import Tokens


class FastClassifier:
    """The fast encoder under the classifier's own head."""

    def __init__(self, model: Any, probe: Tokens) -> None:
        self.encoder = encoder.FastEncoder(model, probe)
        if model.config.model_type == "distilbert":
            parts = [model.pre_classifier, nn.ReLU(), model.classifier]
        elif model.config.model_type == "bert":
            parts = [model.bert.pooler.dense, nn.Tanh(), model.classifier]
        elif model.config.model_type == "deberta-v2":
            parts = [model.pooler.dense, ACT2FN[model.config.pooler_hidden_act], model.classifier]
        else:
            parts = [model.classifier.dense, nn.Tanh(), model.classifier.out_proj]
        self.head = encoder.frozen_copy(nn.Sequential(*parts), self.encoder.device)

    def logits(self, batch: Sequence[Tokens]) -> Tensor:
        return self.head(self.encoder.states(batch, [[0]] * len(batch)))
