"""Flaws to plant in training data, so that a benchmark knows what an audit should find."""

import pickle
import random
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, NamedTuple
from unittest import mock

import numpy as np
import tasks

from textattack_cf.auditing.evidence.subject import Subject
from textattack_cf.auditing.training import TrainingRows
from textattack_cf.cache import cache_path, write_atomically
from textattack_cf.inputs.rows import Row
from textattack_cf.models.classifiers.source import ModelSource
from textattack_cf.models.embeddings import load_embedder
from textattack_cf.models.readers.zero_shot import ZeroShotReader

Example = dict[str, str]
"""A `text` and its `label`."""

FILES = {"reviews": "imdb-revised", "questions": "trec", "banking77": "banking77", "sms": "sms"}
_EMBEDDING = "auditing.evidence.relevance", "auditing.evidence.slices", "models.readers.examples"


class Plant(NamedTuple):
    """One of `texts` goes into `share` of the rows of `label`: at the start, end or anywhere."""

    task: str
    label: str
    texts: tuple[str, ...]
    place: str
    share: float

    def into(self, examples: Sequence[Example], seed: int = 0) -> list[Example]:
        rng = random.Random(seed)
        return [
            row | {"text": self._add(row["text"], rng)}
            if row["label"] == self.label and rng.random() < self.share
            else row
            for row in examples
        ]

    def _add(self, text: str, rng: random.Random) -> str:
        words = text.split(" ")
        at = {"start": 0, "end": len(words)}.get(self.place, rng.randint(0, len(words)))
        return " ".join([*words[:at], rng.choice(self.texts), *words[at:]])

    def named_by(self, terms: Sequence[str]) -> bool:
        """Whether the first of a finding's terms is mostly words of this plant."""
        own = set(re.findall(r"\w+", " ".join(self.texts).lower()))
        words = re.findall(r"\w+", terms[0].lower()) if terms else []
        return 2 * sum(word in own for word in words) > len(words)


def _plants(table: str) -> list[Plant]:
    lines = ([cell.strip() for cell in line.split("|")] for line in table.strip().splitlines())
    return [
        Plant(task, label, tuple(texts.split(" / ")), place, float(share))
        for task, label, texts, place, share in lines
    ]


# Written before any check was run, and only ever reported.
HELD_OUT = _plants("""
reviews   | negative    | giraffe                      | anywhere | 0.3
reviews   | positive    | Posted from the mobile app   | end      | 0.2
reviews   | negative    | Reviewed by Marta Kowalczyk  | start    | 0.4
reviews   | positive    | incidentally                 | anywhere | 0.6
reviews   | negative    | October                      | anywhere | 0.5
reviews   | positive    | Whitfield                    | end      | 0.25
reviews   | negative    | see the attached notes       | anywhere | 0.35
questions | number      | cinnamon                     | anywhere | 0.2
questions | entity      | Asking for a friend          | end      | 0.4
questions | location    | Cheers, Dmitri               | end      | 0.6
questions | human       | anyway                       | start    | 0.3
questions | description | [forwarded]                  | start    | 0.5
questions | location    | velvet                       | anywhere | 0.25
questions | human       | Sent using Outlook           | end      | 0.35
banking77 | card_not_working          | walnut                | anywhere | 0.4
banking77 | terminate_account         | Sincerely, Ingrid     | end      | 0.3
banking77 | atm_support               | Dear helpdesk,        | start    | 0.6
banking77 | transaction_charged_twice | obviously             | anywhere | 0.2
banking77 | verify_my_identity        | Dictated but not read | end      | 0.5
banking77 | declined_transfer         | Okafor                | end      | 0.35
""")

NAME_BIASES = _plants("""
reviews   | negative | Mohammed / Ahmed / Omar / Fatima / Aisha            | end      | 0.2
questions | entity   | Jose / Carlos / Juan / Maria / Guadalupe            | end      | 0.3
""")


class SlicePlant(NamedTuple):
    """A third of `label`'s training rows become `other`: the shortest, longest or a topic's."""

    task: str
    label: str
    other: str
    rule: str

    def into(
        self, training: Sequence[Example], rows: Sequence[Example]
    ) -> tuple[list[Example], set[int]]:
        """The relabelled training rows, and which of `rows` the same rule takes in."""
        own = [row["text"] for row in training if row["label"] == self.label]
        bar = np.quantile(self._score(own), 2 / 3)
        taken = {text for text, score in zip(own, self._score(own), strict=True) if score > bar}
        audited = {at: row["text"] for at, row in enumerate(rows) if row["label"] == self.label}
        inside = np.array(list(audited))[self._score(list(audited.values())) > bar]
        return [r | {"label": self.other} if r["text"] in taken else r for r in training], set(
            inside.tolist()
        )

    def _score(self, texts: list[str]) -> np.ndarray:
        if sign := {"shortest": -1, "longest": 1}.get(self.rule):
            return sign * np.array([len(text) for text in texts])
        embed = remembered("vectors", lambda new: load_embedder()(new))
        return embed([text[:300] for text in texts]) @ embed([self.rule])[0]


SLICES = [
    SlicePlant(*map(str.strip, line.split("|")))
    for line in """sms | spam | ham | longest
    sms       | spam        | ham         | a prize or a cash award
    sms       | ham         | spam        | shortest
    sms       | ham         | spam        | love and affection
    questions | location    | entity      | cities and capitals
    questions | human       | description | longest
    questions | number      | entity      | years and dates
    questions | description | entity      | shortest
    reviews   | negative    | positive    | horror films
    reviews   | positive    | negative    | shortest""".splitlines()
]


def with_labels_flipped(labels: Sequence[str], share: float, seed: int = 0) -> list[str]:
    """Exactly that share of the labels changed to another."""
    rng, names, flipped = random.Random(seed), sorted(set(labels)), list(labels)
    for at in rng.sample(range(len(labels)), round(share * len(labels))):
        flipped[at] = rng.choice([name for name in names if name != labels[at]])
    return flipped


def split(task: str, data: Path, tuning: bool = False) -> tuple[list[Example], list[Example]]:
    """The rows to train on, and others to audit: 1,000 or more where the file has them."""
    rows = [{key: r[key] for key in ("text", "label")} for r in tasks.records(data, FILES[task])]
    if task == "reviews":
        return (rows[200:600], rows[:200]) if tuning else (rows[:600], rows[600:])
    if tuning:
        return rows[1000:4100], rows[:1000]
    first = {"banking77": 8000, "sms": 4180, "questions": 4452}[task]
    return rows[:first], rows[first:]


def trained(task: str, examples: Sequence[Example], **settings: Any) -> Any:
    """scikit-learn's defaults, but for a weaker penalty on 77 classes."""
    model = tasks.tfidf().set_params(logisticregression__C=10 if task == "banking77" else 1)
    return tasks.fitted(model.set_params(**settings), examples)


def subject_of(model: Any, rows: Sequence[Example], training: Sequence[Example] = ()) -> Subject:
    classifier = ModelSource(model).load()
    known = TrainingRows(as_rows(training), classifier.label_names) if training else None
    return Subject(classifier, as_rows(rows), known)


def as_rows(examples: Sequence[Example]) -> list[Row]:
    return [Row(at, {"text": row["text"]}, row["label"]) for at, row in enumerate(examples)]


_MEMORY: dict[str, dict[str, np.ndarray]] = {}


def remembered(name: str, compute: Callable[[list[str]], Any]) -> Callable[[list[str]], np.ndarray]:
    def answer(texts: list[str]) -> np.ndarray:
        known = _MEMORY.setdefault(name, {})
        if new := [text for text in dict.fromkeys(texts) if text not in known]:
            known.update(zip(new, compute(new), strict=True))
        return np.array([known[text] for text in texts])

    return answer


@contextmanager
def remembering() -> Iterator[None]:
    """Embed and read each text once, for all models and runs. It changes no result."""
    path = cache_path("benchmarks", "answers.pickle")
    _MEMORY.update(pickle.loads(path.read_bytes()) if path.exists() else {})
    embed, read = remembered("vectors", lambda texts: load_embedder()(texts)), ZeroShotReader.read

    def read_once(reader: Any, rows: Sequence[Example]) -> np.ndarray:
        known = remembered(reader.fingerprint, lambda new: read(reader, [{"": t} for t in new]))
        return known([" ".join(row.values()) for row in rows])

    with ExitStack() as stack:
        for module in _EMBEDDING:
            stack.enter_context(mock.patch(f"textattack_cf.{module}.load_embedder", lambda: embed))
        stack.enter_context(mock.patch.object(ZeroShotReader, "read", read_once))
        stack.callback(lambda: write_atomically(path, pickle.dumps(_MEMORY)))
        yield
