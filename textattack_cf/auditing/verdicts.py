"""A judge's or a reader's labels, stored as they come so that a run can resume."""

from __future__ import annotations

import os
import uuid
from collections.abc import Callable, Collection, Iterator, Sequence
from pathlib import Path
from typing import Any

from more_itertools import chunked

from textattack_cf.cache import digest
from textattack_cf.records import read_records
from textattack_cf.runs.resume import Log, open_log
from textattack_cf.text.words import Fields

_BATCH_ROWS = 64


class SecondOpinion:
    """`judge` is a model's name, or any classifier."""

    def __init__(self, judge: Any, prompt: str | None, label_names: Sequence[str]) -> None:
        from textattack_cf.models.classifiers.loading import load_classifier
        from textattack_cf.models.readers.judge import ClassifierJudge, load_judge

        self._version: object
        if isinstance(judge, str | os.PathLike):
            self.name = str(judge)
            self._judge = load_judge(self.name, label_names, prompt)
            weights = getattr(self._judge, "classifier", None)
            self._version = self.name, prompt, weights and weights.fingerprint
        else:
            classifier = load_classifier(judge)
            self.name, self._judge = classifier.name, ClassifierJudge(classifier, label_names)
            # Nothing tells whether an object has changed, so its verdicts are never reused.
            self._version = uuid.uuid4().hex

    def verdicts(self, results: Path, path: Path) -> dict[int, str | None]:
        """The label for each flipped row."""

        def flips() -> Iterator[tuple[int, Fields]]:
            return ((r.row, r.counterfactual or {}) for r in read_records(results) if r.flipped)

        return stored_labels(path, flips, self._judge.labels, self._version)


def stored_labels(
    path: Path | None,
    texts: Callable[[], Iterator[tuple[int, Fields]]],
    label: Callable[[list[Fields]], Sequence[str | None]],
    version: object,
) -> dict[int, str | None]:
    """A label by row. `path` is left with a line for each; one of this `version` is reused."""

    def lines(done: Collection[int]) -> Iterator[dict[str, Any]]:
        for batch in chunked((text for text in texts() if text[0] not in done), _BATCH_ROWS):
            labels = label([fields for _, fields in batch])
            for (row, fields), name in zip(batch, labels, strict=True):
                yield {"row": row, "label": name, "key": digest(version, fields)}

    if path is None:
        return {line["row"]: line["label"] for line in lines(())}
    keys = {row: digest(version, fields) for row, fields in texts()}
    with open_log(path) as log:
        log.extend(lines(log.keep(lambda line: line["key"] == keys.get(line["row"]))))
    return read_verdicts(path)


def read_verdicts(path: Path) -> dict[int, str | None]:
    return {line["row"]: line["label"] for line in Log(path, b"{")}
