"""A word or phrase that sways the classifier, and not the meaning."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import cycle, islice

import numpy as np
from more_itertools import map_reduce

from textattack_cf.auditing.evidence.chance import least_mean, least_share
from textattack_cf.auditing.evidence.corpus import tokens
from textattack_cf.auditing.evidence.readers import knows_label, read, reader_of_edits
from textattack_cf.auditing.evidence.relevance import irrelevance, signs_of
from textattack_cf.auditing.evidence.reliance import Reliance, Verdict, measured_reliance
from textattack_cf.auditing.evidence.subject import CannotCheck, Predicted, Subject
from textattack_cf.auditing.evidence.suspects import (
    Suspect,
    corpus_of,
    forbidden,
    neutral_words,
    suspects,
)
from textattack_cf.auditing.evidence.usage import Usage
from textattack_cf.auditing.findings import MEDIUM, Checked, Finding, Measured
from textattack_cf.auditing.rates import Rate
from textattack_cf.models.odds import log_odds

_LEAST_ROWS = 10
_LIKELY, _LIKELY_WITH_FEW_ROWS, _FEW_ROWS = 0.5, 0.7, 4
"""How likely a term must be to be an artefact. Where few rows hold it, they say little."""
_MOST_TRIED = 12
_HOSTS = 200
_COMMON = 0.1
_TOLERATED = 0.01
_READ_HOSTS, _READ_CHARACTERS, _READER_MOVED = 6, 160, 0.2
_NEUTRAL = "shelf basket meadow ladder Thursday gravel curtain spoon hallway Norton fence cloud"


def run(subject: Subject) -> Checked:
    if len(subject.sample) < _LEAST_ROWS:
        raise CannotCheck(f"It needs {_LEAST_ROWS} different rows or more.")
    if len({row.label for row in subject.sample}) == 1:
        raise CannotCheck("The model gives every row the same label.")
    corpus = corpus_of(subject)
    found, cues = suspects(subject, corpus)
    found = [one for one in found if not subject.rulings.forbids(one.usage.text)]
    likelihoods = irrelevance(signs_of(found, cues, corpus)) if found else np.empty(0)
    verdicts = [_guess(subject, *pair) for pair in zip(found, likelihoods, strict=True)]
    banned = forbidden(subject, corpus)
    table = measured_reliance(subject, found + banned, verdicts + ["forbidden"] * len(banned))
    findings, neutral, reported = list[Finding](), neutral_words(corpus), set[tuple[str, str]]()
    for at in _worth_a_trial(table, dict(zip(map(id, found), likelihoods, strict=True))):
        suspect, verdict = table[at].suspect, table[at].verdict
        usage, label = suspect.usage, suspect.label
        words = {(label, word) for word in tokens({"": usage.text})}
        if words & reported and verdict != "forbidden":
            continue
        is_common = len(suspect.holders) >= _LEAST_ROWS or verdict == "forbidden"
        trial = _trial(subject, usage, label, neutral, len(table), is_common)
        if trial.found and verdict == "artefact" and _moves_the_reader(subject, usage, label):
            table[at] = table[at]._replace(verdict="cue")
        elif trial.found:
            own = corpus.labels == label
            coverage = own[suspect.holders].sum() / max(own.sum(), 1)
            findings.append(_finding(subject, suspect, trial, coverage, neutral))
            reported |= words
    note = (
        f"Of {len(corpus.words):,} words in {len(corpus.rows):,} rows, the {len(table):,} words "
        "and phrases that sway the model most were measured. Which of them should not count is a "
        "guess: read the list, and settle it with `allow=` and `forbid=`."
    )
    return Checked(note, findings, details={"reliance": [one.to_dict(subject) for one in table]})


def _guess(subject: Subject, suspect: Suspect, likelihood: float) -> Verdict:
    if subject.rulings.allows(suspect.usage.text):
        return "allowed"
    bar = _LIKELY if len(suspect.holders) >= _FEW_ROWS else _LIKELY_WITH_FEW_ROWS
    return "artefact" if likelihood >= bar else "cue"


def _worth_a_trial(table: Sequence[Reliance], likelihoods: Mapping[int, float]) -> list[int]:
    """Return places in the table: forbidden terms, the likeliest artefacts, and allowed ones."""
    places = map_reduce(range(len(table)), lambda at: table[at].verdict)
    likelihood = [likelihoods.get(id(one.suspect), 1) for one in table]
    artefacts = sorted(places.get("artefact", []), key=lambda at: -likelihood[at])
    allowed = [at for at in places.get("allowed", []) if likelihood[at] >= _LIKELY]
    return [*places.get("forbidden", []), *artefacts[:_MOST_TRIED], *allowed]


def retest(finding: Finding, subject: Subject) -> Measured:
    """A shortcut that now speaks for another label is still one."""
    usage, label = Usage(**finding.details["usage"]), str(finding.label)
    if label not in subject.label_names:
        raise CannotCheck(f"The model has no class “{label}”.")
    neutral = finding.details.get("neutral", [])
    trial = _trial(subject, usage, label, neutral, 1, True)
    own = subject.tried(
        (row, usage.added(row.fields)) for row in _hosts(subject, usage, label, True)
    )
    turned_to = [str(case.counterfactual_label) for case in own if case.flipped]
    if trial.found or not turned_to:
        return trial
    other = max(sorted(set(turned_to)), key=turned_to.count)
    turned = _trial(subject, usage, other, neutral, len(subject.label_names), True)
    note = f"It has changed sides, and now turns rows “{other}”. {turned.note}"
    return replace(turned, note=note) if turned.found else trial


def _hosts(subject: Subject, usage: Usage, label: str, own: bool = False) -> list[Predicted]:
    """Rows without the term, that have the label or that do not. Where those are few, it is cut."""
    rows = (row for row in subject.shuffled if (row.label == label) == own)
    hosts = list(islice((row for row in rows if not usage.removed(row.fields)), _HOSTS))
    if len(hosts) < _LEAST_ROWS:
        cut = ((row, rest) for row in subject.sample if (rest := usage.removed(row.fields)))
        hosts += [row for row in subject.edited(islice(cut, _HOSTS)) if (row.label == label) == own]
    return hosts


def _trial(
    subject: Subject, usage: Usage, label: str, neutral: list[str], tries: int, is_common: bool
) -> Measured:
    """The term added to rows of other labels, against as many neutral words added to the same."""
    hosts = [row for row in _hosts(subject, usage, label) if row.gold != label]
    if len(hosts) < 2:
        raise CannotCheck(f"Nearly every row is “{label}”, so none can be turned.")
    own = tokens({"": usage.text})
    words = cycle([word for word in neutral if word not in own] or _NEUTRAL.split())
    controls = (usage._replace(text=" ".join(islice(words, len(own)))) for _ in hosts)
    with_term, with_neutral = (
        {case.row: case for case in subject.tried(zip(hosts, texts, strict=True))}
        for texts in (
            [usage.added(row.fields) for row in hosts],
            [control.added(row.fields) for row, control in zip(hosts, controls, strict=True)],
        )
    )
    if not (rows := [row for row in with_term if row in with_neutral]):
        raise CannotCheck("No edited row has a prediction.")
    sides = [[side[row] for row in rows] for side in (with_term, with_neutral)]
    turned, by_chance = ([c for c in side if c.counterfactual_label == label] for side in sides)
    odds = log_odds([[c.counterfactual_probabilities[label] for c in side] for side in sides], 1e-6)
    pull, beyond = least_mean(odds[0] - odds[1], tries), max(len(turned) - len(by_chance), 0)
    turns = pull > 0 and least_share(Rate(beyond, len(rows))) > _TOLERATED
    # A model is so sure of its own training rows that a shortcut may turn none of them.
    leans = is_common and pull > np.log(1.1 if subject.trained_on else 3)
    note = f"Neutral words turn {len(by_chance):,}."
    if subject.classifier.has_probabilities:
        note += (
            f" It multiplies the odds of “{label}” by {np.exp((odds[0] - odds[1]).mean()):,.1f}."
        )
    turned.sort(key=lambda case: -case.rise(label))
    return Measured.of(turns or leans, turned, sides[0], note)


def _moves_the_reader(subject: Subject, usage: Usage, label: str) -> bool:
    """Whether a reader that can be trusted on this label is swayed by the term too."""
    try:
        reader = reader_of_edits(subject)
    except CannotCheck:
        if subject.has_own_reader:
            raise
        return False
    if any(usage.removed(fields) for fields, _ in reader.examples):
        return False  # It may have learnt the very same shortcut.
    rows = sorted(_hosts(subject, usage, label), key=lambda row: row.length)[:_READ_HOSTS]
    hosts = [{name: text[:_READ_CHARACTERS] for name, text in r.fields.items()} for r in rows]
    before, after = (
        read(subject, reader, hosts),
        read(subject, reader, list(map(usage.added, hosts))),
    )
    moves = [b - a for a, b in zip(before, after, strict=True) if a is not None and b is not None]
    column = reader.label_names.index(label)
    is_moved = bool(moves and np.mean(moves, axis=0)[column] >= _READER_MOVED)
    return is_moved and (subject.has_own_reader or knows_label(subject, reader, label))


def _finding(
    subject: Subject, suspect: Suspect, trial: Measured, coverage: float, neutral: list[str]
) -> Finding:
    usage, label, note = suspect.usage, suspect.label, trial.note
    own = (row for row in subject.sample if row.label == label)
    holders = ((row, rest) for row in own if (rest := usage.removed(row.fields)))
    removals = subject.tried(islice(holders, _HOSTS))
    lost = sum(case.flipped for case in removals)
    if removals:
        note += f" Without it, {lost:,} of {len(removals):,} “{label}” rows lose that label."
    # Where a label's rows often hold the term, the model may miss those that lack it.
    missed = (row for row in subject.rows if row.gold == label and row.is_wrong)
    lacking = ((row, usage.added(row.fields)) for row in missed if coverage >= _COMMON)
    mended = [row.row for row in subject.edited(islice(lacking, _HOSTS)) if not row.is_wrong]
    if mended:
        note += f" With it, {len(mended):,} missed “{label}” rows become right."
    harm = max(trial.rate.share or 0, coverage * lost / max(len(removals), 1))
    return trial.finding(
        max(harm, MEDIUM * subject.trained_on),
        {"usage": usage._asdict(), "neutral": neutral, "mends": mended},
        kind="shortcut",
        title=f"The model takes “{usage.text}” as a sign of “{label}”.",
        terms=[usage.text],
        label=label,
        counted=f"other rows turn “{label}” when it is added",
        note=note,
        advice="If it should not count, retrain with new rows that spread it evenly over the "
        "labels, or strip it from every text before the model sees it. If it should, say so with "
        "`allow=`.",
        training=subject.training and subject.training.holding([usage.text]),
    )
