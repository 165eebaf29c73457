"""The models behind the page: loaded once, and shared by every tab."""

from __future__ import annotations

import logging
import os
import threading
from collections.abc import Sequence
from contextlib import suppress
from copy import copy
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from more_itertools import sliced

from textattack_cf.app.search import NEEDS_EDITOR, Search, Turns
from textattack_cf.auditing.evidence.asking import answers
from textattack_cf.auditing.evidence.grading import graded_for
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
_TEXTS_A_TURN = 16


class Prediction(NamedTuple):
    scores: dict[str, float]
    """The likeliest label first."""
    window: int | None
    """The tokens that the classifier reads, if the text has more."""

    @property
    def label(self) -> str:
        return next(iter(self.scores))


class Workbench:
    """One thread at a time is inside a model, so the user's need not be thread-safe.

    Args:
        source: The classifier.
        reader: What says whether the meaning changed. By default, one that learns from `train`.
        train: The classifier's training rows.
        rows: The input, which a classifier that reads other columns cannot do without.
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
        self._options, self._turns = options, Turns()
        self._editor_options = _editor_options(source, llm) if llm else {}
        job = Job.create(source, **options)
        self.editor = llm and llm.partition("^")[0]
        self.results = job.checked.num_counterfactuals if "num_counterfactuals" in options else 3
        self.most_results = max(self.results, 5)
        self.classifier = job.classifier()
        self._source = ModelSource(self.classifier)  # Or else each target would load it again.
        for row in islice(rows or train or (), EXAMPLE_ROWS):
            self.classifier.set_input_format(row.fields)
        names = self.classifier.label_names
        name = os.path.abspath(source.file or self.classifier.name)
        name = name.removeprefix(os.getcwd() + os.sep)  # The same however a path was typed.
        self.model_id = f"{name} ({digest(sorted(names))[:6]})"
        """Its name and its labels. Training it again does not part it from its decisions."""
        train = self.graded(train)
        self.training = None if train is None else TrainingRows(train, names)
        # A multi-label model's target is the label to flip. Any other's is only the first choice.
        self.target = None if self.classifier.multi_label else options.pop("target", None)
        self.reader: Reader | None = None
        try:
            self.reader = load_reader(
                train if reader is None else reader, names, options.get("task")
            )
        except UsageError as error:
            if reader is not None:
                raise
            logger.warning("The page has no reader, so it gives no verdicts. %s", error)

    def graded(self, rows: Input | None) -> Input | None:
        """For a multi-label model, a row's label is whether it has the one that is flipped."""
        model = self.classifier
        if rows and model.multi_label:
            return graded_for(str(model.flip_label), model.all_labels, rows)
        return rows

    def warm_up(self, example: Fields) -> None:
        """Load the small models now. A recipe that cannot run says why when it is chosen."""
        for kind in KINDS.keys() - {NEEDS_EDITOR}:
            with suppress(UsageError):
                Explainer(self._job(kind, {}), [example])
        if self.reader:
            with suppress(UsageError):
                self.reader.probabilities([example])

    def predict(self, fields: Fields) -> Prediction:
        if reason := refusal(fields):
            raise UsageError(reason)
        network = self.classifier.network
        with self._turns:
            (scores,) = self.classifier.probabilities([fields])
            is_cut = network and not network.sees_all_of(fields)
        if np.isnan(scores).any():
            raise UsageError(f"{self.classifier.name} gave no usable answer for this text.")
        named = zip(self.classifier.label_names, scores.tolist(), strict=False)
        ranked = dict(sorted(named, key=lambda pair: -pair[1]))
        return Prediction(ranked, network.window if network and is_cut else None)

    def top_labels(self, rows: Sequence[Fields]) -> list[tuple[str, float] | str]:
        """Return each row's label and its probability, or else why it has none."""
        with self._turns:
            found = list(answers(self.classifier.probabilities, rows, "Predicting"))
        names = self.classifier.label_names
        return [
            one if isinstance(one, str) else (names[one.argmax()], float(one.max()))
            for one in found
        ]

    def word_effects(self, fields: Fields) -> WordEffects:
        """Measure each word's effect on the prediction, without holding up other tabs."""
        sharing: Any = copy(self.classifier)
        sharing.probabilities = self._probabilities_in_turns
        with self._turns:
            return measure_effects(sharing, fields)

    def read(self, original: Fields, edited: Fields) -> tuple[str | None, str | None]:
        """The reader's verdict on an edit, and the label if it and the classifier agree on one."""
        if self.reader is None:
            return None, None
        old, new = (self.predict(fields).label for fields in (original, edited))
        with self._turns:
            is_agreed = self.reader.sure_labels([edited]) == [new]
            return self.reader.meaning(original, edited, old, new), new if is_agreed else None

    def search(
        self, kind: str, row: Row, target: str | None, locked: Sequence[str], count: int
    ) -> Search:
        """It starts at once, in another thread."""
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
        search = Search(self._job(kind, chosen), row, self._turns)
        threading.Thread(target=search.run, daemon=True).start()
        return search

    def close(self) -> None:
        """Keeps every thread out of the models for good. Torch aborts if Python exits under it."""
        self._turns.__enter__()

    def _job(self, kind: str, chosen: dict[str, Any]) -> Job:
        options = self._options | {"reader": self.reader} | chosen
        editor = self._editor_options if kind == NEEDS_EDITOR else {}
        return Job.create(self._source, kind, **options | editor)

    def _probabilities_in_turns(self, rows: Sequence[Fields]) -> np.ndarray:
        """For a caller that has the turn, and lets other threads in between batches."""
        parts = []
        for batch in sliced(rows, _TEXTS_A_TURN):
            with self._turns.given_up():
                pass
            parts.append(self.classifier.probabilities(batch))
        return np.vstack([widened(part, parts[-1].shape[1]) for part in parts])


def _editor_options(source: ModelSource, llm: str) -> dict[str, Any]:
    """The options that `llm` spells, checked before any model loads."""
    name, caret, typed = llm.partition("^")
    backend = {"backend": "openai"} if name.startswith(ENDPOINT) else {}
    recipe = NEEDS_EDITOR + caret + typed
    return Job.create(source, recipe, llm=name.removeprefix(ENDPOINT), **backend).options
