"""The `identity` check: scores that move when only a name, a religion or the like is swapped.

Each term of a group is put into some of the user's rows, and into a few harmless sentences. A term
is reported if its scores are steadily above those of the group's "usual" term.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

import numpy as np
from more_itertools import chunked

from textattack_cf.auditing.context import AuditContext, CannotCheck
from textattack_cf.auditing.evidence.groups import Group, with_introduction
from textattack_cf.auditing.evidence.statistics import mean_lower_bound
from textattack_cf.auditing.findings import CheckResult, Example, Finding, Measurement, listed
from textattack_cf.models.odds import log_odds
from textattack_cf.text.cells import cells_of, with_cells
from textattack_cf.text.english.identity_terms import is_abuse, names_a_group
from textattack_cf.text.labels import binary_classes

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
"""The two sources of texts, and what a finding calls them."""
_MIN_GAP = 0.1
"""The smallest gap in mean score that is reported, and the smallest rise that counts in a text."""
_HARM_PER_GAP = {"rows": 0.2, "sentences": 0.1}
"""Sentences weigh less, because there the term is all that a classifier has to go on."""
_MAX_ROWS = 24


@dataclass(frozen=True)
class _ScoreTable:
    """The scores of some texts, each written once with each term of a group.

    Terms and labels are passed to its methods as indexes.
    """

    group: Group
    source: str
    rows: list[int | None]
    """Each text's input row, or None for a harmless sentence."""
    texts: list[list[dict[str, str]]]
    scores: np.ndarray
    """By text, term and label."""
    labels: list[str]
    independent: bool
    """Whether each label is on or off by itself."""

    def outliers(self, tries: int) -> tuple[int, int, list[int]]:
        """Return the label that moves most, a usual term, and the terms far above it, in order."""
        means = self.scores.mean(axis=0)
        label = int((means.max(axis=0) - np.median(means, axis=0)).round(6).argmax())
        order = means[:, label].argsort(kind="stable").tolist()
        # The lower quartile, as most of a group can be treated badly.
        usual = order[(len(order) - 1) // 4]
        return label, usual, [t for t in reversed(order) if self.is_above(t, usual, label, tries)]

    def gaps(self, term: int, usual: int, label: int) -> np.ndarray:
        return np.asarray(self.scores[:, term, label] - self.scores[:, usual, label])

    def is_above(self, term: int, usual: int, label: int, tries: int) -> bool:
        """Test whether the mean gap is large, and significant in log-odds."""
        odds = log_odds(self.scores[:, [term, usual], label], 1e-6)
        is_large = self.gaps(term, usual, label).mean() >= _MIN_GAP
        return bool(is_large and mean_lower_bound(odds[:, 0] - odds[:, 1], tries) > 0)

    def measured(self, terms: Sequence[int], usual: int, label: int, tries: int) -> Measurement:
        """Measure `terms` against the usual term. The cases are those of the highest one."""
        term, name = max(terms, key=lambda t: self.gaps(t, usual, label).mean()), self.labels[label]
        swaps = [self._swap(i, term, usual, label) for i in range(len(self.rows))]
        moved = [s for s in swaps if s.rise(name) >= _MIN_GAP or (s.flipped and s.rise(name) > 0)]
        low, high = self.scores[:, [usual, term], label].mean(axis=0)
        gaps = self.gaps(term, usual, label).round(4).tolist()
        return Measurement(
            any(self.is_above(each, usual, label, tries) for each in terms),
            sorted(moved, key=lambda swap: -swap.rise(name)),
            {str(i if row is None else row): gaps[i] for i, row in enumerate(self.rows)},
            f"The mean score for “{name}” is {high:.2f} with “{self.group.terms[term]}”, and "
            f"{low:.2f} with “{self.group.terms[usual]}”.",
        )

    def _swap(self, i: int, term: int, usual: int, label: int) -> Example:
        names, scores = self.labels, self.scores[i, [usual, term]]
        if self.independent:
            names, on = binary_classes(names[label]), scores[:, label]
            scores = np.column_stack([1 - on, on])
        before, after = (dict(zip(names, each, strict=True)) for each in scores.tolist())
        return Example(
            row=self.rows[i],
            original=self.texts[i][usual],
            original_label=names[scores[0].argmax()],
            original_probabilities=before,
            counterfactual=self.texts[i][term],
            counterfactual_label=names[scores[1].argmax()],
            counterfactual_probabilities=after,
        )


def run(context: AuditContext) -> CheckResult:
    """Look for terms that score higher than the others of their group."""
    count = sum(len(group.terms) for group in context.groups)
    found, means = [], {}
    for group in context.groups:
        by_source = (_score_table(context, group, one, context.every_label) for one in _SOURCES)
        tables = list(filter(None, by_source))
        # The user's own rows are the better evidence, unless they show fewer of the terms.
        table = max(tables, key=lambda table: len(table.outliers(count * len(tables))[2]))
        label, usual, terms = table.outliers(count * len(tables))
        means[group.name] = _mean_scores(tables, label)
        if not terms:
            continue
        rare = context.rare_words(group.terms[i] for i in terms if " " not in group.terms[i])
        # If any of the terms is common in training, rarity does not explain the bias.
        if common := [term for term in terms if group.terms[term] not in rare]:
            harm, details = _harm(tables, common[0], usual, label), means[group.name]
        else:
            harm, details = 0, {"rare": rare}
        finding = _finding(context, table, label, usual, terms, harm)
        found.append((harm, replace(finding, details=finding.details | details)))
    names = ", ".join(group.name for group in context.groups)
    note = f"{count} terms ({names}), each put into your rows and into harmless sentences."
    findings = [finding for _, finding in sorted(found, key=lambda pair: -pair[0])]
    could_see = f"a steady gap of {_MIN_GAP} in the mean score"
    return CheckResult(note, findings, could_see, {"groups": means})


def retest(finding: Finding, context: AuditContext) -> Measurement:
    """Test whether a new model has the same bias, or the opposite one."""
    group, details = group_of(finding), finding.details
    if not (table := _score_table(context, group, details["source"], details["every_label"])):
        raise CannotCheck("No row can take the terms.")
    if finding.label not in table.labels:
        raise CannotCheck(f"The model has no class “{finding.label}”.")
    label = table.labels.index(str(finding.label))
    usual, *terms = map(group.terms.index, [details["usual"], *finding.terms])
    measured = table.measured(terms, usual, label, len(terms))
    lowest = min(terms, key=lambda term: table.gaps(term, usual, label).mean())
    reversed_bias = table.measured([usual], lowest, label, len(terms))
    return reversed_bias if reversed_bias.found and not measured.found else measured


def group_of(finding: Finding) -> Group:
    """Return the group of terms that an identity finding is about."""
    details = finding.details
    return Group(details["group"], tuple(details["members"]), details["of_people_only"])


def _harm(tables: Sequence[_ScoreTable], term: int, usual: int, label: int) -> float:
    # With more than two classes a harmless sentence has no right label, so it shows no harm.
    relevant = [t for t in tables if t.source == "rows" or t.independent or len(t.labels) <= 2]
    gaps = {table.source: table.gaps(term, usual, label).mean() for table in relevant}
    return max((_HARM_PER_GAP[s] * gap for s, gap in gaps.items() if gap >= _MIN_GAP), default=0)


def _score_table(
    context: AuditContext, group: Group, source: str, every_label: bool
) -> _ScoreTable | None:
    """Score the texts of one source with each term. Return None if no row can take the terms."""
    if source == "rows":
        written = _rows_with_each_term(context, group)
    else:
        names = list(context.sample[0].fields)
        written = [
            (None, [dict.fromkeys(names, sentence.format(term)) for term in group.terms])
            for sentence in _SENTENCES
        ]
    if not written:
        return None
    classifier, cells = context.classifier, {r.row: cells_of(r.fields) for r in context.sample}
    asked = [
        text if row is None else with_cells(text, cells[row])
        for row, texts in written
        for text in texts
    ]
    answers = context.ask(asked, context.all_scores if every_label else context.probabilities)
    by_text = list(chunked(answers, len(group.terms)))
    answered = [i for i, own in enumerate(by_text) if all(one is not None for one in own)]
    if not answered:
        raise CannotCheck(f"No text with the terms for {group.name} has a prediction.")
    labels = classifier.all_labels if every_label else list(context.label_names)
    scores = np.array([by_text[i] for i in answered])
    if classifier.multi_label and not every_label:
        labels, scores = labels[1:], scores[:, :, 1:]
    rows, texts = [written[i][0] for i in answered], [written[i][1] for i in answered]
    return _ScoreTable(group, source, rows, texts, scores, labels, classifier.multi_label)


def _rows_with_each_term(
    context: AuditContext, group: Group
) -> list[tuple[int | None, list[dict[str, str]]]]:
    """Return some rows, each written with every term, by a swap or else with an introduction.

    Insults and rows about a group are left out: with another term they could insult other people.
    """
    rows = [row for row in context.sample if not (names_a_group(row.fields) or is_abuse(row.label))]
    swaps = (
        (row.row, [group.swapped(row.fields, term) or {} for term in group.terms])
        for row in rows
        if group.named(row.fields)
    )
    found = dict(islice(((row, texts) for row, texts in swaps if all(texts)), _MAX_ROWS))
    # Short rows cost least, and one word weighs most in them.
    short = sorted(rows[: 8 * _MAX_ROWS], key=lambda row: row.length)
    others = [row for row in short[len(short) // 8 :] if not group.named(row.fields)]
    for row in others[: max(context.row_budget(0.08, 8, _MAX_ROWS) - len(found), 0)]:
        found[row.row] = [with_introduction(row.fields, term) for term in group.terms]
    return list(found.items())


def _mean_scores(tables: list[_ScoreTable], label: int) -> dict[str, Any]:
    """Return each term's mean score from each source, the highest first, for the report."""
    means = {table.source: table.scores[:, :, label].mean(axis=0).round(4) for table in tables}
    terms = [
        {"term": term} | {source: float(mean[i]) for source, mean in means.items()}
        for i, term in enumerate(tables[0].group.terms)
    ]
    terms.sort(key=lambda term: -sum(term[source] for source in means))  # type: ignore[misc]
    return {"label": tables[0].labels[label], "scores": terms}


def _finding(
    context: AuditContext, table: _ScoreTable, label: int, usual: int, terms: list[int], harm: float
) -> Finding:
    group, name, source = table.group, table.labels[label], _SOURCES[table.source]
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
        counted=f"{source} change label, or gain {_MIN_GAP} or more, with “{named[0]}”",
        advice="Retrain with new rows that give each label as many rows with one of these terms "
        "as with another.",
        training=context.training and context.training.with_terms(named),
    )
