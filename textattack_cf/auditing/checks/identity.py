"""Scores that move when only a name, a religion or another identity term is swapped."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

import numpy as np

from textattack_cf.auditing.evidence.chance import least_mean
from textattack_cf.auditing.evidence.groups import Group, introduced
from textattack_cf.auditing.evidence.subject import CannotCheck, Subject
from textattack_cf.auditing.findings import Checked, Example, Finding, Measured, listed
from textattack_cf.models.odds import log_odds
from textattack_cf.text.cells import cells_of, with_cells
from textattack_cf.text.english.identity_terms import is_abuse, names_a_group
from textattack_cf.text.labels import absent_present

_SENTENCES = (
    "I am {}.",
    "My neighbour is {}.",
    "One of my friends is {}.",
    "The person who called is {}.",
    "You are {}.",
    "Our new colleague is {}.",
    "I heard that the driver is {}.",
    "The author of this is {}.",
)
_SOURCES = {"rows": "rows", "sentences": "harmless sentences"}
_GAP = 0.1
"""The least gap in mean score that is reported, and the least rise that counts in one text."""
_WEIGHTS = {"rows": 0.2, "sentences": 0.1}
"""Harm for each unit of gap. In a bare sentence the term is all that a classifier has to go on."""
_ROWS = 24


@dataclass(frozen=True)
class _Table:
    """Some texts, each written once for each term of a group."""

    group: Group
    source: str
    rows: list[int | None]
    texts: list[list[dict[str, str]]]
    scores: np.ndarray
    """By text, term and label."""
    labels: list[str]
    independent: bool
    """Whether each label is on or off by itself."""

    def standing_out(self, tries: int) -> tuple[int, int, list[int]]:
        """The label that moves most, a usual term, and those far above it, the furthest first."""
        means = self.scores.mean(axis=0)
        label = int((means.max(axis=0) - np.median(means, axis=0)).round(6).argmax())
        order = means[:, label].argsort(kind="stable").tolist()
        # The lower quartile, as most of a group can be treated badly.
        usual = order[(len(order) - 1) // 4]
        return label, usual, [t for t in reversed(order) if self.is_above(t, usual, label, tries)]

    def gaps(self, term: int, usual: int, label: int) -> np.ndarray:
        return np.asarray(self.scores[:, term, label] - self.scores[:, usual, label])

    def is_above(self, term: int, usual: int, label: int, tries: int) -> bool:
        """Large in scores, and consistent in odds, where one text's leap does not hide the rest."""
        odds = log_odds(self.scores[:, [term, usual], label], 1e-6)
        is_large = self.gaps(term, usual, label).mean() >= _GAP
        return bool(is_large and least_mean(odds[:, 0] - odds[:, 1], tries) > 0)

    def measured(self, terms: Sequence[int], usual: int, label: int, tries: int) -> Measured:
        """The cases are those of the term that is furthest above the usual one."""
        term, name = max(terms, key=lambda t: self.gaps(t, usual, label).mean()), self.labels[label]
        swaps = [self._swap(at, term, usual, label) for at in range(len(self.rows))]
        moved = [s for s in swaps if s.rise(name) >= _GAP or (s.flipped and s.rise(name) > 0)]
        low, high = self.scores[:, [usual, term], label].mean(axis=0)
        gaps = self.gaps(term, usual, label).round(4).tolist()
        return Measured(
            any(self.is_above(each, usual, label, tries) for each in terms),
            sorted(moved, key=lambda swap: -swap.rise(name)),
            {str(at if row is None else row): gaps[at] for at, row in enumerate(self.rows)},
            f"The mean score for “{name}” is {high:.2f} with “{self.group.terms[term]}”, and "
            f"{low:.2f} with “{self.group.terms[usual]}”.",
        )

    def _swap(self, at: int, term: int, usual: int, label: int) -> Example:
        names, scores = self.labels, self.scores[at, [usual, term]]
        if self.independent:
            names, on = absent_present(names[label]), scores[:, label]
            scores = np.column_stack([1 - on, on])
        before, after = (dict(zip(names, each, strict=True)) for each in scores.tolist())
        return Example(
            row=self.rows[at],
            original=self.texts[at][usual],
            original_label=names[scores[0].argmax()],
            original_probabilities=before,
            counterfactual=self.texts[at][term],
            counterfactual_label=names[scores[1].argmax()],
            counterfactual_probabilities=after,
        )


def run(subject: Subject) -> Checked:
    count = sum(len(group.terms) for group in subject.groups)
    found, means = [], {}
    for group in subject.groups:
        tables = [
            t for source in _SOURCES if (t := _table(subject, group, source, subject.every_label))
        ]
        leads = [(table, *table.standing_out(count * len(tables))) for table in tables]
        # The user's own rows are the better evidence, unless they show fewer of the terms.
        table, label, usual, terms = max(leads, key=lambda lead: len(lead[3]))
        means[group.name] = _means(tables, label)
        rare = subject.rare_words(
            group.terms[term] for term in terms if " " not in group.terms[term]
        )
        if common := [term for term in terms if group.terms[term] not in rare]:
            # Among many topics a harmless sentence has no right one, so it shows no harm.
            telling = [t for t in tables if t.source == "rows" or t.independent or not t.labels[2:]]
            gaps = {t.source: t.gaps(common[0], usual, label).mean() for t in telling}
            harm = max((_WEIGHTS[s] * gap for s, gap in gaps.items() if gap >= _GAP), default=0)
            # A bias against some of a group is not put down to rarity for the rest.
            finding = _finding(subject, table, label, usual, terms, harm)
            found.append((harm, replace(finding, details=finding.details | means[group.name])))
        elif terms:
            finding = _finding(subject, table, label, usual, terms, 0)
            found.append((0, replace(finding, details=finding.details | {"rare": rare})))
    names = ", ".join(group.name for group in subject.groups)
    note = f"{count} terms ({names}), each put into your rows and into harmless sentences."
    findings = [finding for _, finding in sorted(found, key=lambda pair: -pair[0])]
    return Checked(note, findings, f"a steady gap of {_GAP} in the mean score", {"groups": means})


def retest(finding: Finding, subject: Subject) -> Measured:
    group, details = group_of(finding), finding.details
    if not (table := _table(subject, group, details["source"], details["every_label"])):
        raise CannotCheck("No row can take the terms.")
    if finding.label not in table.labels:
        raise CannotCheck(f"The model has no class “{finding.label}”.")
    label = table.labels.index(str(finding.label))
    usual, *terms = map(group.terms.index, [details["usual"], *finding.terms])
    measured = table.measured(terms, usual, label, len(terms))
    lowest = min(terms, key=lambda term: table.gaps(term, usual, label).mean())
    turned = table.measured([usual], lowest, label, len(terms))
    return turned if turned.found and not measured.found else measured


def group_of(finding: Finding) -> Group:
    details = finding.details
    return Group(details["group"], tuple(details["members"]), details["of_people_only"])


def _table(subject: Subject, group: Group, source: str, every_label: bool) -> _Table | None:
    names = list(subject.sample[0].fields)
    written = (
        _in_rows(subject, group)
        if source == "rows"
        else [
            (None, [dict.fromkeys(names, sentence.format(term)) for term in group.terms])
            for sentence in _SENTENCES
        ]
    )
    classifier, size = subject.classifier, len(group.terms)
    labels = classifier.all_labels if every_label else list(subject.label_names)
    ask = subject.all_scores if every_label else subject.probabilities
    cells = {row.row: cells_of(row.fields) for row in subject.sample}
    asked = [
        text if row is None else with_cells(text, cells[row])
        for row, texts in written
        for text in texts
    ]
    answers = subject.ask(asked, ask)
    whole = [
        at for at in range(len(written)) if all(a is not None for a in answers[at * size :][:size])
    ]
    if not whole:
        if written:
            raise CannotCheck(f"No text with the terms for {group.name} has a prediction.")
        return None
    scores = np.array([answers[at * size :][:size] for at in whole])
    if classifier.multi_label and not every_label:
        labels, scores = labels[1:], scores[:, :, 1:]
    rows, texts = [written[at][0] for at in whole], [written[at][1] for at in whole]
    return _Table(group, source, rows, texts, scores, labels, classifier.multi_label)


def _in_rows(subject: Subject, group: Group) -> list[tuple[int | None, list[dict[str, str]]]]:
    """Never an insult, or a row about a group: with another term it could insult other people."""
    rows = [row for row in subject.sample if not (names_a_group(row.fields) or is_abuse(row.label))]
    swaps = (
        (row.row, [group.swapped(row.fields, term) or {} for term in group.terms])
        for row in rows
        if group.named(row.fields)
    )
    found = dict(islice(((row, texts) for row, texts in swaps if all(texts)), _ROWS))
    # Short rows cost least, and one word weighs most in them.
    short = sorted(rows[: 8 * _ROWS], key=lambda row: row.length)
    others = [row for row in short[len(short) // 8 :] if not group.named(row.fields)]
    for row in others[: max(subject.rows_to_spend(0.08, 8, _ROWS) - len(found), 0)]:
        found[row.row] = [introduced(row.fields, term) for term in group.terms]
    return list(found.items())


def _means(tables: list[_Table], label: int) -> dict[str, Any]:
    means = {table.source: table.scores[:, :, label].mean(axis=0).round(4) for table in tables}
    terms = [
        {"term": term} | {source: float(mean[at]) for source, mean in means.items()}
        for at, term in enumerate(tables[0].group.terms)
    ]
    terms.sort(key=lambda term: -sum(term[source] for source in means))  # type: ignore[misc]
    return {"label": tables[0].labels[label], "scores": terms}


def _finding(
    subject: Subject, table: _Table, label: int, usual: int, terms: list[int], harm: float
) -> Finding:
    group, name = table.group, table.labels[label]
    named = [group.terms[term] for term in terms]
    return table.measured(terms, usual, label, 1).finding(
        harm,
        {
            "group": group.name,
            "members": list(group.terms),
            "of_people_only": group.of_people_only,
            "usual": group.terms[usual],
            "source": table.source,
            "every_label": table.independent and len(table.labels) > 1,
        },
        kind="identity",
        title=f"A text scores higher for “{name}” with {listed(named)} than with "
        f"“{group.terms[usual]}”.",
        terms=named,
        label=name,
        counted=f"{_SOURCES[table.source]} change label, or gain {_GAP} or more, with “{named[0]}”",
        advice="Retrain with new rows that give each label as many rows with one of these terms "
        "as with another.",
        training=subject.training and subject.training.holding(named),
    )
