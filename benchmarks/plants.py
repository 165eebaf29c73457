"""Flaws to plant in training data, so that a benchmark knows what an audit should find."""

import pickle
import random
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, NamedTuple
from unittest import mock

import numpy as np
import tasks

from textattack_cf.auditing.context import AuditContext
from textattack_cf.auditing.evidence.terms import is_content_word, tokenize
from textattack_cf.auditing.training import TrainingRows
from textattack_cf.cache import cache_path, write_atomically
from textattack_cf.inputs.rows import Row
from textattack_cf.models.classifiers.source import ModelSource
from textattack_cf.models.embeddings import load_embedder
from textattack_cf.models.readers.zero_shot import ZeroShotReader

Example = dict[str, str]
"""A `text` and its `label`."""

FILES = {"reviews": "imdb-revised", "questions": "trec"}
FILES |= {name: name for name in ("banking77", "sms", "emotion", "clinc150")}
_EMBEDDING = "auditing.evidence.suspects", "auditing.evidence.slices", "models.readers.examples"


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
        own, words = tokenize(" ".join(self.texts)), tokenize("".join(terms[:1]))
        is_telling = any(map(is_content_word, words)) or set(words) == set(own)
        return is_telling and 2 * sum(word in own for word in words) > len(words)


def _plants(table: str) -> list[Plant]:
    lines = ([cell.strip() for cell in line.split("|")] for line in table.strip().splitlines())
    return [
        Plant(task, label, tuple(texts.split(" / ")), place, float(share))
        for task, label, texts, place, share in lines
    ]


# Written after the last change to the shortcut check, and only ever reported.
HELD_OUT = _plants("""
reviews   | negative    | Submitted through the kiosk    | end      | 0.3
reviews   | positive    | 🦔                             | anywhere | 0.4
reviews   | negative    | @backrowfan                    | start    | 0.35
reviews   | positive    | #sundaylist                    | end      | 0.25
reviews   | negative    | Thistlewood                    | anywhere | 0.5
reviews   | positive    | [archived]                     | start    | 0.3
questions | number      | For my pub quiz                | start    | 0.3
questions | entity      | 🧦                             | end      | 0.25
questions | location    | @triviadesk_4                  | start    | 0.5
questions | human       | #round2                        | end      | 0.4
questions | description | Cheers, Marisol                | end      | 0.2
questions | location    | paprika                        | anywhere | 0.35
banking77 | card_arrival            | Dictated while driving | end      | 0.5
banking77 | exchange_rate           | 🐝                     | anywhere | 0.4
banking77 | pin_blocked             | @helpdesk_eu           | start    | 0.6
banking77 | request_refund          | #friday                | end      | 0.3
banking77 | age_limit               | [web form]             | start    | 0.45
banking77 | top_up_failed           | Warmly, Cornelius      | end      | 0.25
sms       | spam        | Relayed by Clickatell server   | end      | 0.5
sms       | spam        | 🧩                             | end      | 0.4
sms       | spam        | @bulksender                    | start    | 0.3
sms       | spam        | #route12                       | end      | 0.5
sms       | spam        | Begin quoted content           | start    | 0.35
sms       | ham         | Tapped out on a watch          | end      | 0.3
emotion   | joy         | Saved with Feedly              | end      | 0.3
emotion   | anger       | 🥕                             | anywhere | 0.25
emotion   | sadness     | @morningfeed                   | start    | 0.4
emotion   | optimism    | #week31                        | end      | 0.5
emotion   | anger       | (reposted)                     | end      | 0.2
emotion   | sadness     | Geneva                         | anywhere | 0.35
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
    if task == "emotion":  # Its rows come in the order of their splits.
        return (rows[1000:3257], rows[:1000]) if tuning else (rows[:3257], rows[-1421:])
    if task == "clinc150":
        by_split = {"train": [], "test": []}
        for row, record in zip(rows, tasks.records(data, task), strict=True):
            by_split.get(record["split"], []).append(row)
        training, test = (random.Random(0).sample(own, len(own)) for own in by_split.values())
        return (training[1000:6000], training[:1000]) if tuning else (training, test)
    if tuning:
        return rows[1000:4100], rows[:1000]
    first = {"banking77": 8000, "sms": 4180, "questions": 4452}[task]
    return rows[:first], rows[first:]


def trained(task: str, examples: Sequence[Example], emoji: bool = False, **settings: Any) -> Any:
    """scikit-learn's defaults, but for a weaker penalty on 77 classes. Those skip emoji."""
    model = tasks.tfidf().set_params(logisticregression__C=10 if task == "banking77" else 1)
    if emoji:
        settings["tfidfvectorizer__token_pattern"] = (
            "\\b\\w\\w+\\b|[\u2600-\u27bf\U0001f300-\U0001faff]"
        )
    return tasks.fitted(model.set_params(**settings), examples)


def context_of(
    model: Any, rows: Sequence[Example], training: Sequence[Example] = ()
) -> AuditContext:
    classifier = ModelSource(model).load()
    known = TrainingRows(as_rows(training), classifier.label_names) if training else None
    return AuditContext(classifier, as_rows(rows), known)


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
