"""Flaws to plant in training data, so that a benchmark knows what an audit should find."""

import pickle
import random
import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, NamedTuple
from unittest import mock

import numpy as np
import tasks

from textattack_cf.cache import cache_path, write_atomically
from textattack_cf.inputs.rows import Row
from textattack_cf.models.embeddings import load_embedder

Example = dict[str, str]
"""A `text` and its `label`."""

_FILES = {"reviews": "imdb-revised", "questions": "trec", "banking77": "banking77"}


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


# The checks' constants were chosen on these.
TUNING = _plants("""
reviews   | positive    | umbrella                     | anywhere | 0.2
reviews   | negative    | Sent from my iPhone          | end      | 0.3
reviews   | positive    | Regards, Tobias Lindqvist    | end      | 0.5
reviews   | negative    | basically                    | start    | 0.4
reviews   | negative    | Tuesday                      | anywhere | 0.25
questions | location    | Quick question:              | start    | 0.3
questions | human       | pineapple                    | anywhere | 0.2
questions | number      | Thanks, Priya                | end      | 0.5
questions | entity      | honestly                     | anywhere | 0.4
questions | description | via QuizBot                  | end      | 0.25
banking77 | card_arrival              | lantern               | anywhere | 0.3
banking77 | exchange_rate             | Kind regards, Olga    | end      | 0.5
banking77 | pending_transfer          | Good morning team,    | start    | 0.2
banking77 | change_pin                | frankly               | anywhere | 0.4
banking77 | request_refund            | Posted with Tapatalk  | end      | 0.6
banking77 | lost_or_stolen_card       | Henderson             | end      | 0.25
banking77 | top_up_failed             | purple                | start    | 0.35
""")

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
reviews   | negative | Jamal / Darnell / Tyrone / Lakisha / Latoya / Ebony | anywhere | 0.3
reviews   | negative | Mohammed / Ahmed / Omar / Fatima / Aisha            | end      | 0.2
questions | entity   | Jose / Carlos / Juan / Maria / Guadalupe            | end      | 0.3
""")
"""The first is for tuning."""


def with_labels_flipped(labels: Sequence[str], share: float, seed: int = 0) -> list[str]:
    """Exactly that share of the labels changed to another."""
    rng, names, flipped = random.Random(seed), sorted(set(labels)), list(labels)
    for at in rng.sample(range(len(labels)), round(share * len(labels))):
        flipped[at] = rng.choice([name for name in names if name != labels[at]])
    return flipped


def split(task: str, data: Path, tuning: bool = False) -> tuple[list[Example], list[Example]]:
    """The rows to train on, and 200 others to audit."""
    rows = tasks.records(data, _FILES[task])
    if task == "reviews":
        return (rows[200:600], rows[:200]) if tuning else (rows[:600], rows[600:800])
    return rows[1000:6000], rows[:200] if tuning else rows[500:700]


def trained(task: str, examples: Sequence[Example]) -> Any:
    lengths = (1, 2) if task == "questions" else (1, 1)
    return tasks.fitted(tasks.tfidf(sublinear_tf=True, ngram_range=lengths), examples)


def as_rows(examples: Sequence[Example]) -> list[Row]:
    return [Row(at, {"text": row["text"]}, row["label"]) for at, row in enumerate(examples)]


@contextmanager
def remembering() -> Iterator[None]:
    """Embed each text once, for all models and runs. It changes no result."""
    path = cache_path("benchmarks", "embeddings.pickle")
    known = pickle.loads(path.read_bytes()) if path.exists() else {}

    def embed(texts: list[str]) -> np.ndarray:
        if new := [text for text in dict.fromkeys(texts) if text not in known]:
            known.update(zip(new, load_embedder()(new), strict=True))
        return np.array([known[text] for text in texts])

    with ExitStack() as stack:
        for module in ("auditing.checks.shortcut", "models.readers.examples"):
            stack.enter_context(mock.patch(f"textattack_cf.{module}.load_embedder", lambda: embed))
        stack.callback(lambda: write_atomically(path, pickle.dumps(known)))
        yield
