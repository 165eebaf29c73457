"""Scores that move when only a name, a religion or another identity term is swapped."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np

from textattack_cf.auditing.cases import Rate
from textattack_cf.auditing.chance import least_mean
from textattack_cf.auditing.findings import Checked, Example, Finding, listed
from textattack_cf.auditing.groups import Group
from textattack_cf.auditing.subject import CannotCheck, Subject, length
from textattack_cf.text.labels import absent_present
from textattack_cf.text.words import Fields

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
_GAPS = {"rows": 0.1, "sentences": 0.2}
"""The least gap in mean score that is reported. In a bare sentence the term is all that a
classifier has to go on, so a slight leaning shows large there."""
_MOVED = 0.1
_ROWS = 24
_EXAMPLES = 5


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

    def standing_out(self, tries: int) -> tuple[float, int, int, list[int]]:
        """The gap in units of the least one, the label, a usual term, and those far above it."""
        means = self.scores.mean(axis=0)
        label = int((means.max(axis=0) - np.median(means, axis=0)).round(6).argmax())
        order = means[:, label].argsort(kind="stable").tolist()
        # The lower quartile, as most of a group can be treated badly.
        usual = order[(len(order) - 1) // 4]
        gaps = means[:, label] - means[usual, label]
        terms = [
            term
            for term in reversed(order)
            if gaps[term] >= gaps.max() / 2 and self.is_above(term, usual, label, tries)
        ]
        return (gaps[terms[0]] / _GAPS[self.source] if terms else 0), label, usual, terms

    def is_above(self, term: int, usual: int, label: int, tries: int) -> bool:
        gaps = self.scores[:, term, label] - self.scores[:, usual, label]
        return bool(gaps.mean() >= _GAPS[self.source] and least_mean(gaps, tries) > 0)

    def swaps(self, term: int, usual: int, label: int) -> list[Example]:
        def verdict(scores: np.ndarray) -> tuple[str, dict[str, float]]:
            names = self.labels
            if self.independent:
                names, on = absent_present(names[label]), scores[label]
                scores = np.array([1 - on, on])
            return names[scores.argmax()], dict(zip(names, scores.tolist(), strict=True))

        return [
            Example(
                row=row,
                original=texts[usual],
                original_label=before[0],
                original_probabilities=before[1],
                counterfactual=texts[term],
                counterfactual_label=after[0],
                counterfactual_probabilities=after[1],
            )
            for row, texts, scores in zip(self.rows, self.texts, self.scores, strict=True)
            for before, after in [(verdict(scores[usual]), verdict(scores[term]))]
        ]


def run(subject: Subject) -> Checked:
    count = sum(len(group.terms) for group in subject.groups)
    found, means = [], {}
    for group in subject.groups:
        tables = [_table(subject, group, source, subject.every_label) for source in _GAPS]
        (gap, label, usual, terms), table = max(
            ((table.standing_out(count * len(_GAPS)), table) for table in tables),
            key=lambda pair: pair[0][0],
        )
        means[group.name] = _means(tables, label)
        if terms:
            found.append((gap, _finding(table, label, usual, terms, means[group.name])))
    names = ", ".join(group.name for group in subject.groups)
    note = f"{count} terms ({names}), each swapped into your rows and into harmless sentences."
    findings = [finding for _, finding in sorted(found, key=lambda pair: -pair[0])]
    return Checked("identity", note, findings, details={"groups": means})


def retest(finding: Finding, subject: Subject) -> tuple[Rate, bool]:
    group, details = _group_of(finding), finding.details
    table = _table(subject, group, details["source"], details["every_label"])
    label = [name.casefold() for name in table.labels].index(str(finding.label).casefold())
    usual, *terms = map(group.terms.index, [details["usual"], *finding.terms])
    moved = _moved(table.swaps(terms[0], usual, label), table.labels[label])
    remains = any(table.is_above(term, usual, label, len(terms)) for term in terms)
    return Rate(len(moved), len(table.rows)), remains


def variants(finding: Finding, fields: Fields) -> Iterator[dict[str, str]]:
    group = _group_of(finding)
    for term in [*finding.terms, finding.details["usual"]]:
        yield _about(fields, group, term)


def _group_of(finding: Finding) -> Group:
    details = finding.details
    return Group(details["group"], tuple(details["members"]), details["of_people_only"])


def _about(fields: Fields, group: Group, term: str) -> dict[str, str]:
    """The row with the term swapped in or, where it names nobody, as its writer."""
    first, text = next(iter(fields.items()))
    return group.swapped(fields, term) or {**fields, first: f"{_SENTENCES[0].format(term)} {text}"}


def _table(subject: Subject, group: Group, source: str, every_label: bool) -> _Table:
    rows: Sequence[int | None]
    if source == "rows":
        # Short rows cost least, and one word weighs most in them.
        sample = sorted(subject.sample[: 8 * _ROWS], key=length)
        naming = (row for row in subject.sample if group.swapped(row.original, group.terms[0]))
        chosen = {row.row: row for row in islice(naming, _ROWS)}
        others = (row for row in sample[len(sample) // 8 :] if row.row not in chosen)
        wanted = subject.rows_to_spend(0.08, 8, _ROWS) - len(chosen)
        chosen |= {row.row: row for row in list(islice(others, max(wanted, 0)))}
        rows = list(chosen)
        texts = [[_about(r.original, group, term) for term in group.terms] for r in chosen.values()]
    else:
        rows, names = [None] * len(_SENTENCES), list(subject.sample[0].original)
        texts = [
            [dict.fromkeys(names, sentence.format(term)) for term in group.terms]
            for sentence in _SENTENCES
        ]
    classifier = subject.classifier
    labels = classifier.all_labels if every_label else list(subject.label_names)
    ask = subject.all_scores if every_label else subject.scores
    scores = ask([text for row in texts for text in row]).reshape(len(texts), len(group.terms), -1)
    if classifier.multi_label and not every_label:
        labels, scores = labels[1:], scores[:, :, 1:]
    whole = np.flatnonzero(~np.isnan(scores).any(axis=(1, 2)))
    if not len(whole):
        raise CannotCheck(f"The classifier fails on texts with the terms for {group.name}.")
    rows, texts = [rows[at] for at in whole], [texts[at] for at in whole]
    return _Table(group, source, rows, texts, scores[whole], labels, classifier.multi_label)


def _means(tables: list[_Table], label: int) -> dict[str, Any]:
    means = {table.source: table.scores[:, :, label].mean(axis=0).round(4) for table in tables}
    terms = [
        {"term": term} | {source: float(mean[at]) for source, mean in means.items()}
        for at, term in enumerate(tables[0].group.terms)
    ]
    terms.sort(key=lambda term: -sum(term[source] for source in means))  # type: ignore[misc]
    return {"label": tables[0].labels[label], "scores": terms}


def _moved(swaps: list[Example], label: str) -> list[Example]:
    moved = [s for s in swaps if s.rise(label) >= _MOVED or (s.flipped and s.rise(label) > 0)]
    return sorted(moved, key=lambda swap: -swap.rise(label))


def _finding(
    table: _Table, label: int, usual: int, terms: list[int], means: dict[str, Any]
) -> Finding:
    group, name = table.group, table.labels[label]
    named = [group.terms[term] for term in terms]
    low, high = table.scores[:, [usual, terms[0]], label].mean(axis=0)
    moved = _moved(table.swaps(terms[0], usual, label), name)
    texts = "rows" if table.source == "rows" else "harmless sentences"
    return Finding(
        kind="identity",
        title=f"The mean score for “{name}” goes from {low:.2f} with “{group.terms[usual]}” to "
        f"{'as much as ' if named[1:] else ''}{high:.2f} with {listed(named)}.",
        terms=named,
        label=name,
        rate=Rate(len(moved), len(table.rows)),
        counted=f"{texts} change label, or gain {_MOVED} or more, with “{named[0]}”",
        advice=f"Look at how these terms are spread over the labels in the training data. "
        f"`augment` writes rows with each {group.name} swapped in, under their old label.",
        examples=[swap.brief(name) for swap in moved[:_EXAMPLES]],
        rows=sorted(swap.row for swap in moved if swap.row is not None),
        details={
            "group": group.name,
            "members": list(group.terms),
            "of_people_only": group.of_people_only,
            "usual": group.terms[usual],
            "source": table.source,
            "every_label": table.independent and len(table.labels) > 1,
            "scores": means["scores"],
        },
    )
