"""The models behind the page: loaded once, and shared by every tab."""

from __future__ import annotations

import logging
import threading
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from textattack_cf.app.search import NEEDS_EDITOR, Search, Turns
from textattack_cf.auditing.evidence.grading import graded_for
from textattack_cf.auditing.training import TrainingRows
from textattack_cf.constraints import ProtectedText
from textattack_cf.errors import UsageError
from textattack_cf.goal_functions import LabelFlip
from textattack_cf.goal_functions.importance import importance
from textattack_cf.inputs.objects import Input
from textattack_cf.inputs.rows import Row
from textattack_cf.models.classifiers.source import ModelSource
from textattack_cf.models.readers.base import Reader
from textattack_cf.models.readers.loading import load_reader
from textattack_cf.runs.explainer import Explainer
from textattack_cf.runs.job import Job
from textattack_cf.text.edited_text import new_text
from textattack_cf.text.words import Fields, Word, refusal, whole_words

logger = logging.getLogger(__name__)

KINDS = {
    "fluent-flip": "The smallest edit",
    "contrast-flip": "One that changes the meaning",
    "paraphrase-flip": "One that keeps the meaning",
}


class Prediction(NamedTuple):
    scores: dict[str, float]
    """The likeliest label first."""
    window: int | None
    """The tokens that the classifier reads, if the text has more."""
    reliance: dict[Word, float]
    """How much it rests on each word, from 0 to 1."""

    @property
    def label(self) -> str:
        return next(iter(self.scores))


class Workbench:
    """One thread at a time is inside a model, so the user's need not be thread-safe."""

    def __init__(
        self, source: ModelSource, reader: Any = None, train: Input | None = None, **options: Any
    ) -> None:
        self._source, self._options, self._turns = source, options, Turns()
        self.classifier = Job.create(source, **options).classifier()
        names = self.classifier.label_names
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

    def predict(self, fields: Fields, *, with_reliance: bool = False) -> Prediction:
        """In one turn, since each may have to wait for a batch of a search."""
        if reason := refusal(fields):
            raise UsageError(reason)
        network = self.classifier.network
        with self._turns:
            goal, text = LabelFlip(self.classifier), new_text(fields)
            result, _ = goal.init_attack_example(text, None)
            weights = importance(goal, text, whole_words(fields)) if with_reliance else {}
            is_cut = network and not network.sees_all_of(fields)
        named = zip(result.label_names, result.raw_output.tolist(), strict=True)
        top = max(weights.values(), default=0.0)
        return Prediction(
            dict(sorted(named, key=lambda pair: -pair[1])),
            network.window if network and is_cut else None,
            {word: weight / top for word, weight in weights.items() if weight > 0},
        )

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
        return Job.create(self._source, kind, **self._options | {"reader": self.reader} | chosen)
