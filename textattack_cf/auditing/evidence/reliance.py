"""What a classifier relies on: its strongest terms, each measured by adding it to other rows."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any, Literal, NamedTuple

import numpy as np

from textattack_cf.auditing.evidence.subject import Subject
from textattack_cf.auditing.evidence.suspects import Suspect
from textattack_cf.auditing.rates import Rate
from textattack_cf.models.odds import log_odds

Verdict = Literal["cue", "artefact", "allowed", "forbidden"]

_HOSTS, _HOSTS_OF_A_SLOW_MODEL = 30, 16
_TERMS_OF_A_SLOW_MODEL = 24


class Reliance(NamedTuple):
    """One term's measured effect. Only the `verdict` is a guess, unless the user gave it."""

    suspect: Suspect
    rate: Rate
    """The rows of other labels that take its label when it is added."""
    effect: float
    """What it adds to the label's log-odds in those rows, on average."""
    verdict: Verdict

    def to_dict(self, subject: Subject) -> dict[str, Any]:
        """Return its entry in the summary's `reliance`."""
        term, training = self.suspect.usage.text, subject.training
        counts = Counter(training.labels[training.holders(term)]) if training else None
        return {
            "term": term,
            "label": self.suspect.label,
            "rate": self.rate.to_dict(),
            "effect": round(self.effect, 3),
            "training": None if counts is None else dict(counts.most_common()),
            "verdict": self.verdict,
        }


def measured_reliance(
    subject: Subject, suspects: Sequence[Suspect], verdicts: Sequence[Verdict]
) -> list[Reliance]:
    """Measure the suspects, and return them with the strongest first.

    Of a slow model's, only the strongest are measured, and any that is not taken for a cue.
    """
    is_fast = subject.classifier.cheap
    by_pull = sorted(zip(suspects, verdicts, strict=True), key=lambda pair: -pair[0].pull)
    chosen = [
        (suspect, verdict)
        for place, (suspect, verdict) in enumerate(by_pull)
        if is_fast or place < _TERMS_OF_A_SLOW_MODEL or verdict != "cue"
    ]
    size = _HOSTS if is_fast else _HOSTS_OF_A_SLOW_MODEL
    found: list[Reliance] = []
    for label in dict.fromkeys(suspect.label for suspect, _ in chosen):
        own = [pair for pair in chosen if pair[0].label == label]
        found += _measured(subject, label, own, size)
    return sorted(found, key=lambda one: (-(one.rate.share or 0), -one.effect))


def _measured(
    subject: Subject, label: str, terms: Iterable[tuple[Suspect, Verdict]], size: int
) -> Iterator[Reliance]:
    others = list(islice((row for row in subject.shuffled if row.label != label), 4 * size))
    # Long rows cost most, and one term says least in them.
    hosts, terms = sorted(others, key=lambda row: row.length > 500)[:size], list(terms)
    column = subject.label_names.index(label)
    answers = subject.ask([one.usage.added(row.fields) for one, _ in terms for row in hosts])
    for at, (suspect, verdict) in enumerate(terms):
        own = zip(hosts, answers[at * len(hosts) :], strict=False)
        pairs = [(row.scores, answer) for row, answer in own if answer is not None]
        turned = sum(int(after.argmax() == column) for _, after in pairs)
        odds = log_odds([[before[column], after[column]] for before, after in pairs], 1e-6)
        effect = float(np.mean(odds[:, 1] - odds[:, 0])) if pairs else 0.0
        yield Reliance(suspect, Rate(turned, len(pairs)), effect, verdict)
