"""The judge's labels for an audit's flips, stored as they come so that a run can resume."""

from __future__ import annotations

import json
import os
import uuid
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

from textattack_cf.cache import digest, write_atomically
from textattack_cf.records import Explanation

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

    def verdicts(self, results: Iterable[Explanation], path: Path) -> dict[int, str]:
        """The label for each flipped row. `path` is left with one line for each."""
        known = {line["key"]: line["label"] for line in _lines(path)}
        current: list[str] = []
        flips = (result for result in results if result.flipped)
        with path.open("a", encoding="utf-8") as file:
            while batch := list(islice(flips, _BATCH_ROWS)):
                lines = self._judged(batch, known)
                current += lines
                file.writelines(lines)
                file.flush()
        write_atomically(path, "".join(current).encode())
        return read_verdicts(path)

    def _judged(self, batch: list[Explanation], known: dict[str, str]) -> list[str]:
        texts = [result.counterfactual or {} for result in batch]
        keys = [digest(self._version, fields) for fields in texts]
        if new := {key: text for key, text in zip(keys, texts, strict=True) if key not in known}:
            known.update(zip(new, self._judge.labels(list(new.values())), strict=True))
        return [
            json.dumps({"row": result.row, "label": known[key], "key": key}) + "\n"
            for result, key in zip(batch, keys, strict=True)
        ]


def read_verdicts(path: Path) -> dict[int, str]:
    """The judge's label by row."""
    return {line["row"]: line["label"] for line in _lines(path)}


def _lines(path: Path) -> Iterator[dict[str, Any]]:
    with suppress(FileNotFoundError), path.open("rb") as file:
        for line in file:
            # A kill can tear a line. That flip is judged again.
            with suppress(ValueError):
                yield json.loads(line)
