"""The models behind the page: loaded once, and shared by every tab.

A *reader* is a second model, which says what label a text should have.
"""

from __future__ import annotations

import logging
import os
import threading
from collections.abc import Sequence
from contextlib import suppress
from copy import copy
from functools import cache, partial
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from more_itertools import sliced

from textattack_cf.app.search import EDITOR_RECIPE, FairLock, Search
from textattack_cf.auditing.evidence.asking import answers
from textattack_cf.auditing.evidence.multi_label import graded_for
from textattack_cf.auditing.training import TrainingRows
from textattack_cf.cache import digest
from textattack_cf.constraints import ProtectedText
from textattack_cf.errors import UsageError
from textattack_cf.inputs.objects import Input
from textattack_cf.inputs.rows import Row
from textattack_cf.models.classifiers.base import widened
from textattack_cf.models.classifiers.settings import ENDPOINT
from textattack_cf.models.classifiers.source import ModelSource
from textattack_cf.models.occlusion import measure_effects
from textattack_cf.models.readers.base import Reader
from textattack_cf.models.readers.loading import load_reader
from textattack_cf.runs.explainer import Explainer
from textattack_cf.runs.job import Job
from textattack_cf.text.cells import EXAMPLE_ROWS
from textattack_cf.text.effects import WordEffects
from textattack_cf.text.words import Fields, refusal

logger = logging.getLogger(__name__)

KINDS = {
    "fluent-flip": "The smallest edit",
    "contrast-flip": "One that changes the meaning",
    "paraphrase-flip": "One that keeps the meaning",
}
"""The recipes that the page offers, with their titles there."""
# While word effects are measured, other tabs get the models after each batch of this many texts.
_BATCH_SIZE = 16


class Prediction(NamedTuple):
    """The classifier's answer for one text."""

    scores: dict[str, float]
    """Each label's probability, the likeliest first."""
    window: int | None
    """How many tokens the classifier reads, if the text is longer than that."""

    @property
    def label(self) -> str:
        """The predicted label."""
        return next(iter(self.scores))


class Workbench:
    """Loads the classifier and the reader, and predicts, explains and searches with them.

    Only one thread at a time runs a model, so the user's model need not be thread-safe.

    Args:
        source: The classifier.
        reader: The model that says whether an edit changed the meaning. By default one that learns
            from `train`, or without that the default reader.
        train: The classifier's training rows.
        rows: The input. A classifier that reads other columns takes their format from it.
        llm: The editor, as `NAME` or `openai:NAME`, with any options after a `^`.
        **options: The options of every search.
    """

    def __init__(
        self,
        source: ModelSource,
        reader: Any = None,
        train: Input | None = None,
        rows: Input | None = None,
        llm: str | None = None,
        **options: Any,
    ) -> None:
        self._options, self._model_lock = options, FairLock()
        self._editor_options = _editor_options(source, llm) if llm else {}
        job = Job.create(source, **options)
        self.editor = llm and llm.partition("^")[0]
        # The menu "How many" starts at `default_count`, and goes up to `max_count`.
        has_count = "num_counterfactuals" in options
        self.default_count = job.checked.num_counterfactuals if has_count else 3
        self.max_count = max(self.default_count, 5)
        self.classifier = job.classifier()
        self._source = ModelSource(self.classifier)  # Or else each target would load it again.
        for row in islice(rows or train or (), EXAMPLE_ROWS):
            self.classifier.set_input_format(row.fields)
        names = self.classifier.label_names
        name = os.path.abspath(source.file or self.classifier.name)
        name = name.removeprefix(os.getcwd() + os.sep)  # The same however a path was typed.
        self.model_id = f"{name} ({digest(sorted(names))[:6]})"
        """What decisions are stored under. It is made of names alone, so it survives retraining."""
        self.train, train = train, self.with_usable_labels(train)
        self.training = None if train is None else TrainingRows(train, names)
        # A multi-label model's target is the label to flip, and stays an option of every search.
        # For any other model it is only what the menu "Toward" starts at.
        is_multi_label = self.classifier.multi_label
        self.default_target = None if is_multi_label else self._options.pop("target", None)
        self._reader_for = cache(partial(_optional_reader, reader, train, options.get("task")))
        self._reader_for(tuple(names))  # A mistake in it is told before the page opens.

    @property
    def reader(self) -> Reader | None:
        """The reader for the classes known by now. A function may name more as it answers."""
        return self._reader_for(tuple(self.classifier.label_names))

    def with_usable_labels(self, rows: Input | None) -> Input | None:
        """Return the rows. For a multi-label model, each label becomes "has the target" or not."""
        model = self.classifier
        if rows and model.multi_label:
            return graded_for(str(model.flip_label), model.all_labels, rows)
        return rows

    def warm_up(self, example: Fields) -> None:
        """Load every model but the editor. An error is shown later, if its recipe is chosen."""
        for kind in KINDS.keys() - {EDITOR_RECIPE}:
            with suppress(UsageError):
                Explainer(self._job(kind, {}), [example])
        if self.reader:
            with suppress(UsageError):
                self.reader.probabilities([example])

    def predict(self, fields: Fields) -> Prediction:
        """Classify one text. Raises a `UsageError` if it is refused, or gets no usable answer."""
        if reason := refusal(fields):
            raise UsageError(reason)
        network = self.classifier.network
        with self._model_lock:
            (scores,) = self.classifier.probabilities([fields])
            is_cut = network and not network.sees_all_of(fields)
        if np.isnan(scores).any():
            raise UsageError(f"{self.classifier.name} gave no usable answer for this text.")
        named = zip(self.classifier.label_names, scores.tolist(), strict=False)
        ranked = dict(sorted(named, key=lambda pair: -pair[1]))
        return Prediction(ranked, network.window if network and is_cut else None)

    def top_labels(self, rows: Sequence[Fields]) -> list[tuple[str, float] | str]:
        """Return each row's label and its probability, or else why it has none."""
        with self._model_lock:
            found = list(answers(self.classifier.confirmed_probabilities, rows, "Predicting"))
        names = self.classifier.label_names
        return [
            one if isinstance(one, str) else (names[one.argmax()], float(one.max()))
            for one in found
        ]

    def word_effects(self, fields: Fields) -> WordEffects:
        """Measure each word's effect on the prediction, without holding up other tabs."""
        classifier: Any = copy(self.classifier)  # A shallow copy, with one method replaced.
        classifier.probabilities = self._probabilities_in_batches
        with self._model_lock:
            return measure_effects(classifier, fields)

    def ask_reader(self, original: Fields, edited: Fields) -> tuple[str | None, str | None]:
        """Return the reader's verdict on an edit, and its label if both models agree on one."""
        if self.reader is None:
            return None, None
        old, new = (self.predict(fields).label for fields in (original, edited))
        with self._model_lock:
            is_agreed = self.reader.sure_labels([edited]) == [new]
            return self.reader.meaning(original, edited, old, new), new if is_agreed else None

    def start_search(
        self, kind: str, row: Row, target: str | None, locked: Sequence[str], count: int
    ) -> Search:
        """Start a search in another thread.

        Args:
            kind: The recipe, one of `KINDS`.
            row: The text.
            target: The label to reach, or None for any other than the predicted one.
            locked: Words or phrases of the text that must not change.
            count: How many counterfactuals to look for.
        """
        if reason := refusal(row.fields):
            raise UsageError(reason)
        if absent := [item for item in locked if not ProtectedText(item).spans(row.fields)]:
            raise UsageError(
                f"Cannot lock “{absent[0]}”: it is not in the text. Give whole words or phrases, "
                "with commas between."
            )
        chosen: dict[str, Any] = {"num_counterfactuals": count}
        chosen["protect"] = (*self._options.get("protect", ()), *locked)
        if target is not None:
            chosen["target"] = target
        search = Search(self._job(kind, chosen), row, self._model_lock)
        threading.Thread(target=search.run, daemon=True).start()
        return search

    def close(self) -> None:
        """Take the lock for good. torch aborts if Python exits while a thread is in a model."""
        self._model_lock.__enter__()

    def _job(self, kind: str, chosen: dict[str, Any]) -> Job:
        options = self._options | {"reader": self.reader} | chosen
        editor = self._editor_options if kind == EDITOR_RECIPE else {}
        return Job.create(self._source, kind, **options | editor)

    def _probabilities_in_batches(self, rows: Sequence[Fields]) -> np.ndarray:
        """Classify texts, and let other threads in between batches. The caller holds the lock."""
        parts = []
        for batch in sliced(rows, _BATCH_SIZE):
            self._model_lock.let_others_in()
            parts.append(self.classifier.probabilities(batch))
        # A function may name further classes in a later batch.
        return np.vstack([widened(part, parts[-1].shape[1]) for part in parts])


def _optional_reader(
    given: Any, train: Input | None, task: str | None, names: Sequence[str]
) -> Reader | None:
    """Load the reader. If the user has named none and the default one fails, warn and go on."""
    try:
        return load_reader(train if given is None else given, list(names), task)
    except UsageError as error:
        if given is not None:
            raise
        logger.warning("The page has no reader, so it gives no verdicts. %s", error)
        return None


def _editor_options(source: ModelSource, llm: str) -> dict[str, Any]:
    """Return the recipe options that `llm` stands for, checked before any model loads."""
    name, caret, written_options = llm.partition("^")
    backend = {"backend": "openai"} if name.startswith(ENDPOINT) else {}
    recipe = EDITOR_RECIPE + caret + written_options
    return Job.create(source, recipe, llm=name.removeprefix(ENDPOINT), **backend).options
