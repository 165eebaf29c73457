"""A word or phrase that sways the classifier, and not the meaning."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import cycle, islice

import numpy as np

from textattack_cf.auditing.cases import Rate
from textattack_cf.auditing.chance import least_mean, least_share
from textattack_cf.auditing.corpus import Corpus, Usage
from textattack_cf.auditing.findings import Checked, Example, Finding
from textattack_cf.auditing.relevance import irrelevance, signs_of
from textattack_cf.auditing.subject import CannotCheck, Subject, length
from textattack_cf.auditing.suspects import Suspect, added, log_odds, suspects
from textattack_cf.models.embeddings import load_embedder
from textattack_cf.models.readers.examples import ExampleReader
from textattack_cf.text.words import Fields

_LEAST_ROWS = 10
_LIKELY = 0.4
_MOST_TRIED, _MOST_REPORTED = 6, 3
_HOSTS = 200
_EMBEDDED_ROWS, _EMBEDDED_CHARACTERS = 400, 400
_READ_HOSTS, _READ_CHARACTERS, _READER_MOVED = 4, 160, 0.2
_NEUTRAL = "shelf basket meadow ladder Thursday gravel curtain spoon hallway Norton fence cloud"


@dataclass(frozen=True)
class _Trial:
    """A term added to rows of other labels, against as many neutral words added to the same."""

    label: str
    with_term: list[Example]
    with_neutral: list[Example]

    def turned(self, examples: list[Example]) -> list[Example]:
        return [example for example in examples if example.counterfactual_label == self.label]

    @property
    def rate(self) -> Rate:
        return Rate(len(self.turned(self.with_term)), len(self.with_term))

    @property
    def pulls(self) -> np.ndarray:
        term, neutral = (
            log_odds([example.counterfactual_probabilities[self.label] for example in examples])
            for examples in (self.with_term, self.with_neutral)
        )
        return term - neutral

    def sways(self, tries: int, odds: float = 3) -> bool:
        """Beyond chance, and by enough to matter: it turns rows, or multiplies the label's odds."""
        pull = least_mean(self.pulls, tries)
        beyond = max(self.rate.count - len(self.turned(self.with_neutral)), 0)
        return pull > np.log(odds) or (
            pull > 0 and least_share(Rate(beyond, self.rate.total)) > 0.02
        )


def run(subject: Subject) -> Checked:
    if len(subject.sample) < _LEAST_ROWS:
        raise CannotCheck(f"It needs {_LEAST_ROWS} different rows or more.")
    corpus = corpus_of(subject)
    found, looked_at = suspects(subject, corpus)
    likelihoods = irrelevance(signs(subject, corpus, found)) if found else np.empty(0)
    likely = [found[at] for at in np.argsort(-likelihoods) if likelihoods[at] >= _LIKELY]
    findings: list[Finding] = []
    reported: set[tuple[int, str]] = set()
    for suspect in likely[:_MOST_TRIED]:
        words = {(suspect.label, word) for word in suspect.term}
        if len(findings) == _MOST_REPORTED or words & reported:
            continue
        trial = _trial(subject, suspect.usage, subject.label_names[suspect.label])
        sways = trial.sways(len(found), 1.1 if subject.trained_on else 3)
        if sways and not _moves_the_reader(subject, suspect.usage, trial):
            findings.append(_finding(subject, suspect.usage, trial))
            reported |= words
    note = (
        f"{looked_at:,} words and phrases, of which the {len(found):,} strongest were added to "
        "rows and compared with the meaning of their label."
    )
    return Checked("shortcut", note, findings)


def retest(finding: Finding, subject: Subject) -> tuple[Rate, bool]:
    trial = _trial(subject, Usage(**finding.details["usage"]), str(finding.label))
    if len(trial.with_term) < 2:
        raise CannotCheck(f"Nearly every row is now “{finding.label}”.")
    return trial.rate, trial.sways(1)


def variants(finding: Finding, fields: Fields) -> Iterator[dict[str, str]]:
    """With a row and this version of it, the term is in half of the rows of every label."""
    yield removed(finding, fields) or added(fields, Usage(**finding.details["usage"]))


def removed(finding: Finding, fields: Fields) -> dict[str, str] | None:
    return _without(fields, Usage(**finding.details["usage"]))


def corpus_of(subject: Subject) -> Corpus:
    """The audited rows under their predictions, then the reader's examples if it has any."""
    index = {name: at for at, name in enumerate(subject.label_names)}
    rows = {tuple(row.original.values()): row for row in subject.sample}
    return Corpus(
        [(row.original, index[str(row.original_label)]) for row in rows.values()]
        + [(f, index[y]) for f, y in subject.reader.examples if tuple(f.values()) not in rows]
    )


def signs(subject: Subject, corpus: Corpus, found: list[Suspect]) -> list[dict[str, float]]:
    embed, reader = load_embedder(), subject.reader
    known: dict[tuple[str, ...], np.ndarray] = {}
    if isinstance(reader, ExampleReader) and len(corpus.rows[0]) == 1:
        examples = (tuple(fields.values()) for fields, _ in reader.examples)
        known = dict(zip(examples, reader.example_vectors, strict=True))
    keys = [tuple(fields.values()) for fields in corpus.rows]
    new = keys[:_EMBEDDED_ROWS]
    vectors = embed([" ".join(key)[:_EMBEDDED_CHARACTERS] for key in new])
    known |= dict(zip(new, vectors, strict=True))
    rows = np.array([known.get(key, np.zeros_like(vectors[0])) for key in keys])
    return signs_of(found, corpus, rows, subject.label_names, embed)


def _without(fields: Fields, usage: Usage) -> dict[str, str] | None:
    """None if the row does not hold the term, or holds nothing else."""
    words = r"\W+".join(map(re.escape, re.findall(r"\w+", usage.text))) or re.escape(usage.text)
    # It takes along its brackets, and the punctuation that it alone needed.
    pattern = rf"^\W*{words}\b\W*|\s*[\[(]{words}[\])]|\s*(?<![\w'’-]){words}(?![\w'’-])"
    rest = {name: re.sub(pattern, "", text, flags=re.IGNORECASE) for name, text in fields.items()}
    return rest if rest != fields and all(map(str.strip, rest.values())) else None


def _trial(subject: Subject, usage: Usage, label: str) -> _Trial:
    others = (row for row in subject.sample if row.original_label != label)
    hosts = list(islice((row for row in others if not _without(row.original, usage)), _HOSTS))
    neutral, count = cycle(_NEUTRAL.split()), len(usage.text.split())
    controls = [usage._replace(text=" ".join(islice(neutral, count))) for _ in hosts]
    with_term, with_neutral = (
        {e.row: e for e in subject.tried(zip(hosts, texts, strict=True))}
        for texts in (
            [added(row.original, usage) for row in hosts],
            [added(row.original, control) for row, control in zip(hosts, controls, strict=True)],
        )
    )
    rows = [row for row in with_term if row in with_neutral]
    return _Trial(label, [with_term[row] for row in rows], [with_neutral[row] for row in rows])


def _moves_the_reader(subject: Subject, usage: Usage, trial: _Trial) -> bool:
    reader = subject.reader
    if any(_without(fields, usage) for fields, _ in reader.examples):
        return False  # It may have learnt the very same shortcut.
    hosts = [
        {name: text[:_READ_CHARACTERS] for name, text in example.original.items()}
        for example in sorted(trial.with_term, key=lambda e: e.length)[:_READ_HOSTS]
    ]
    before, after = (
        reader.probabilities(rows)[:, reader.label_names.index(trial.label)]
        for rows in (hosts, [added(fields, usage) for fields in hosts])
    )
    return bool((after - before).mean() >= _READER_MOVED)


def _finding(subject: Subject, usage: Usage, trial: _Trial) -> Finding:
    label, turned = trial.label, trial.turned(trial.with_term)
    own = sorted((row for row in subject.sample if row.original_label == label), key=length)
    holders = ((row, rest) for row in own if (rest := _without(row.original, usage)))
    removals = subject.tried(islice(holders, _HOSTS))
    lost = [example for example in removals if example.flipped]
    note = (
        f"Neutral words turn {len(trial.turned(trial.with_neutral)):,}. It multiplies the label's "
        f"odds by {np.exp(trial.pulls.mean()):,.1f}."
        if subject.classifier.graded
        else f"Neutral words turn {len(trial.turned(trial.with_neutral)):,}."
    )
    if removals:
        note += f" Without it, {len(lost):,} of {len(removals):,} “{label}” rows lose that label."
    strongest = sorted(turned or trial.with_term, key=lambda example: -example.rise(label))
    return Finding(
        kind="shortcut",
        title=f"The model takes “{usage.text}” as a sign of “{label}”.",
        terms=[usage.text],
        label=label,
        rate=trial.rate,
        counted=f"other rows turn “{label}” when it is added",
        note=note,
        advice="If it should not count, strip it from the training texts, or let `augment` add it "
        "to rows of the other labels.",
        examples=[example.brief(label) for example in [*strongest[:3], *lost[:2]]],
        rows=sorted(e.row for e in [*turned, *lost] if e.row is not None),
        details={"usage": usage._asdict()},
    )
