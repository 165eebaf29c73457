"""Describing a classifier to a chat model, which sees nothing of it but these words."""

from __future__ import annotations

import logging
import re
from collections.abc import Sequence
from typing import NamedTuple

from textattack_cf.errors import UsageError, names_of
from textattack_cf.options.rewrite import ChatOptions

logger = logging.getLogger(__name__)

_UNNAMED = re.compile(r"(label|class)?[_ ]?\d+", re.IGNORECASE)
# The paper's two classifiers name their task but not their classes, which are in GLUE's order.
_GLUE = {
    r"sst.?2": ("the sentiment of a film review", ("negative", "positive")),
    r"qnli": ("whether a sentence answers a question", ("entailment", "not_entailment")),
}


class Task(NamedTuple):
    description: str
    labels: Sequence[str]


def describe_task(model_name: str, label_names: Sequence[str], options: ChatOptions) -> Task:
    subject, labels = options.task, options.labels or label_names
    if len(labels) != len(label_names):
        raise UsageError(
            f"The option labels has {len(labels)} names, but the classifier has "
            f"{len(label_names)} classes. Name each, in the order {names_of(label_names)}."
        )
    for pattern, (known_subject, known_labels) in _GLUE.items():
        if options.glue_tasks and re.search(pattern, model_name.rpartition("/")[2], re.IGNORECASE):
            subject = subject or known_subject
            labels = known_labels if _unnamed(labels) and len(labels) == 2 else labels
    if _unnamed(labels) and not subject:
        logger.warning(
            "Class names such as %s tell a chat model nothing. Set the option labels or task.",
            labels[0],
        )
    choices = ", ".join(f'"{label}"' for label in labels)
    purpose = f" Its task: {subject.rstrip('. ')}." if subject else ""
    return Task(f"A text classifier chooses among the labels {choices}.{purpose}", labels)


def _unnamed(labels: Sequence[str]) -> bool:
    return all(_UNNAMED.fullmatch(label) for label in labels)
