"""A judge's labels for the flips, stored as they come so that a run can resume."""

from __future__ import annotations

import os
import uuid
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from more_itertools import chunked
from tqdm import tqdm

from textattack_cf.cache import digest
from textattack_cf.records import read_records
from textattack_cf.runs.resume import Log, open_log
from textattack_cf.text.words import Fields

_BATCH_ROWS = 64


class SecondOpinion:
    """`judge` is a model's name, or any classifier."""

    def __init__(self, judge: Any, prompt: str | None, label_names: Sequence[str]) -> None:
        from textattack_cf.models.classifiers.instruction import InstructionClassifier
        from textattack_cf.models.readers.loading import load_judge

        self._judge = load_judge(judge, label_names, prompt)
        self._version: object
        if isinstance(judge, str | os.PathLike):
            model = self._judge.classifier
            weights = None if isinstance(model, InstructionClassifier) else model.fingerprint
            self.name, self._version = str(judge), (str(judge), prompt, weights)
        else:
            # Nothing tells whether an object has changed, so its labels are never reused.
            self.name, self._version = self._judge.name, uuid.uuid4().hex

    def labels(self, results: Path, path: Path) -> dict[int, str | None]:
        """For each flipped row. `path` is left with a line for each."""

        def flips() -> Iterator[tuple[int, Fields]]:
            return ((r.row, r.counterfactual or {}) for r in read_records(results) if r.flipped)

        keys = {row: digest(self._version, fields) for row, fields in flips()}
        with open_log(path) as log:
            done = log.keep(lambda line: line["key"] == keys.get(line["row"]))
            left = tqdm(
                (f for f in flips() if f[0] not in done), "Judging", len(keys) - len(done), delay=3
            )
            log.extend(
                {"row": row, "label": label, "key": keys[row]}
                for batch in chunked(left, _BATCH_ROWS)
                for (row, _), label in zip(
                    batch, self._judge.labels([f for _, f in batch]), strict=True
                )
            )
        return stored_labels(path)


def stored_labels(path: Path) -> dict[int, str | None]:
    return {line["row"]: line["label"] for line in Log(path, b"{")}
