"""The models behind the page: loaded once, and shared by every tab."""

from __future__ import annotations

import logging
import threading
from collections.abc import Sequence
from concurrent.futures import Future
from contextlib import suppress
from typing import Any

from textattack_cf.errors import UsageError
from textattack_cf.goal_functions import LabelFlip
from textattack_cf.goal_functions.importance import importance
from textattack_cf.inputs.rows import Row
from textattack_cf.models.classifiers.source import ModelSource
from textattack_cf.models.readers.base import Reader
from textattack_cf.models.readers.loading import load_reader
from textattack_cf.records import Explanation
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


class _Turns:
    """A lock that a thread cannot take back while another is waiting for it."""

    def __init__(self) -> None:
        self._next, self._held = threading.Lock(), threading.Lock()

    def __enter__(self) -> None:
        with self._next:
            self._held.acquire()

    def __exit__(self, *_: object) -> None:
        self._held.release()

    def give_way(self) -> None:
        self.__exit__()
        self.__enter__()


class Workbench:
    """One thread at a time is inside a model, so the user's need not be thread-safe."""

    def __init__(self, source: ModelSource, reader: Any = None, **options: Any) -> None:
        self._source, self._options, self._turns = source, options, _Turns()
        self.classifier = Job.create(source, **options).classifier()
        self.reader: Reader | None = None
        try:
            self.reader = load_reader(reader, self.classifier.label_names, options.get("task"))
        except UsageError as error:
            if reader is not None:
                raise
            logger.warning("The page has no reader, so it gives no verdicts. %s", error)

    def warm_up(self, example: Fields) -> None:
        """Load every recipe's models now. One that cannot run says why when it is chosen."""
        for kind in KINDS:
            with suppress(UsageError):
                self._explainer(kind, example, {})
        if self.reader:
            with suppress(UsageError):
                self.reader.probabilities([example])

    def predict(self, fields: Fields) -> dict[str, float]:
        if reason := refusal(fields):
            raise UsageError(reason)
        with self._turns:
            (scores,) = self.classifier.probabilities([fields]).tolist()
        if any(score != score for score in scores):
            raise UsageError("The classifier gave a score that is not a number.")
        return dict(zip(self.classifier.label_names, scores, strict=True))

    def reliance(self, fields: Fields) -> dict[Word, float]:
        """How much the prediction rests on each word, from 0 to 1."""
        with self._turns:
            goal, text = LabelFlip(self.classifier), new_text(fields)
            goal.init_attack_example(text, None)
            scores = importance(goal, text, whole_words(fields))
        top = max(scores.values(), default=0.0)
        return {word: score / top for word, score in scores.items() if score > 0}

    def meaning(self, original: Fields, edited: Fields, old: str, new: str) -> str | None:
        with self._turns:
            return self.reader.meaning(original, edited, old, new) if self.reader else None

    def search(
        self, kind: str, fields: Fields, target: str | None, locked: Sequence[str], count: int
    ) -> Search:
        """Starts at once, and gives way to other tabs before each batch of queries."""
        chosen: dict[str, Any] = {"num_counterfactuals": count}
        chosen["protect"] = (*self._options.get("protect", ()), *locked)
        if target is not None:
            chosen["target"] = target
        search = Search()

        def run() -> None:
            try:
                with self._turns:
                    explainer = self._explainer(kind, fields, chosen)
                    search.follow(explainer.attack, self._turns)
                    search.result.set_result(explainer.explain(Row(0, dict(fields))))
            except Exception as error:
                search.result.set_exception(error)

        threading.Thread(target=run, daemon=True).start()
        return search

    def close(self) -> None:
        """Keeps every thread out of the models for good. Torch aborts if Python exits under it."""
        self._turns.__enter__()

    def _explainer(self, kind: str, fields: Fields, chosen: dict[str, Any]) -> Explainer:
        options = self._options | {"reader": self.reader} | chosen
        return Explainer(Job.create(self._source, kind, **options), [fields])


class Search:
    """A search that is running in another thread."""

    def __init__(self) -> None:
        self.result: Future[Explanation] = Future()
        self.queries = 0
        self.stopped = False

    def follow(self, attack: Any, turns: _Turns) -> None:
        goal, ask = attack.goal_function, attack.search_method.get_goal_results

        def ask_in_turn(*args: Any, **kwargs: Any) -> Any:
            turns.give_way()
            self.queries, goal.stopped = goal.num_queries, self.stopped
            return ask(*args, **kwargs)

        attack.search_method.get_goal_results = ask_in_turn
