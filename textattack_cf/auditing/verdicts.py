"""The judge's labels for an audit's flips, stored as they come so that a run can resume."""

from __future__ import annotations

import os
import uuid
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from more_itertools import chunked

from textattack_cf.cache import digest
from textattack_cf.records import read_records
from textattack_cf.runs.resume import Log, open_log

_BATCH_ROWS = 256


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

    def verdicts(self, results: Path, path: Path) -> dict[int, str]:
        """The label for each flipped row. `path` is left with one line for each."""
        flips = (result for result in read_records(results) if result.flipped)
        keys = {flip.row: digest(self._version, flip.counterfactual) for flip in flips}
        with open_log(path) as log:
            done = log.keep(lambda line: line["key"] == keys.get(line["row"]))
            new = (flip for flip in read_records(results) if flip.flipped and flip.row not in done)
            log.extend(
                {"row": flip.row, "label": label, "key": keys[flip.row]}
                for batch in chunked(new, _BATCH_ROWS)
                for labels in [self._judge.labels([flip.counterfactual or {} for flip in batch])]
                for flip, label in zip(batch, labels, strict=True)
            )
        return read_verdicts(path)


def read_verdicts(path: Path) -> dict[int, str]:
    """The judge's label by row."""
    return {line["row"]: line["label"] for line in Log(path, b"{")}
