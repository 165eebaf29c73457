"""Rewordings that keep the meaning, and turn a right prediction into a wrong one."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from textattack_cf.auditing.evidence.chance import least_share, visible_share
from textattack_cf.auditing.evidence.corpus import tokens
from textattack_cf.auditing.evidence.subject import CannotCheck, NothingToTest, Predicted, Subject
from textattack_cf.auditing.findings import HIGH, Checked, Example, Finding, Measured
from textattack_cf.auditing.rates import Rate
from textattack_cf.models.readers.equivalence import Equivalence
from textattack_cf.options.paraphrase import EQUIVALENCE_MODEL
from textattack_cf.text.edits import Edit, apply
from textattack_cf.text.paraphrasing.plain_changes import plain_changes
from textattack_cf.text.paraphrasing.synonyms import synonyms
from textattack_cf.text.words import Fields

_ROWS, _ROWS_A_RULE, _LEAST_ROWS = 400, 60, 3
_FIRM = 0.1
"""How far the old label must fall. Any classifier has rows on the line, that a breath moves."""
_TOLERATED = 0.01
_MOST_RULES = 5

Edits = list[tuple[Predicted, Fields]]


class Rule(NamedTuple):
    old: str
    new: str
    plain: bool
    """Whether it cannot change the meaning. Other rules are checked in each place."""

    def __str__(self) -> str:
        if self.old and self.new:
            return f"writing “{self.new}” for “{self.old}”"
        return f"adding “{self.new}”" if self.new else f"leaving out “{self.old}”"


def run(subject: Subject) -> Checked:
    rows = [row for row in subject.english[:_ROWS] if not row.is_wrong]
    edits = defaultdict[Rule, Edits](list)
    for row in rows:
        for rule, edited in rewordings(row.fields).items():
            edits[rule].append((row, edited))
    rules = sorted((r for r in edits if len(edits[r]) >= _LEAST_ROWS), key=lambda r: -len(edits[r]))
    if not rules:
        raise NothingToTest(f"No rewording applies to {_LEAST_ROWS} rightly labelled rows or more.")
    # Rules for the same words take turns, or the many added phrases would use up the budget.
    turns = {rule: [r.old for r in rules[:at]].count(rule.old) for at, rule in enumerate(rules)}
    budget, tried = subject.rows_to_spend(8, 300, 8 * _ROWS), dict[Rule, list[Example]]()
    for rule in sorted(rules, key=turns.__getitem__):
        if budget > 0:
            tried[rule] = subject.tried(edits[rule][:_ROWS_A_RULE])
            budget -= len(tried[rule])
    flips = {rule: _firm_flips(rule, cases, len(tried)) for rule, cases in tried.items()}
    harms = {
        r: len(flips[r]) / len(tried[r]) * len(edits[r]) / len(rows) for r in tried if flips[r]
    }
    # One of the openings that can be added stands for them all.
    worst = {rule.old: rule for rule in sorted(harms, key=harms.__getitem__)}.values()
    ranked = sorted(worst, key=lambda rule: -harms[rule])
    rare = {
        rule: subject.rare_words(set(tokens({"": rule.new})) - {*rule.old.split()})
        for rule in ranked
    }
    note = f"{len(tried):,} rewordings, in {sum(map(len, tried.values())):,} places."
    visible = visible_share(_TOLERATED, max(map(len, tried.values())), len(tried))
    findings = []
    if found := [rule for rule in ranked if not rare[rule]][:_MOST_RULES]:
        findings.append(_finding(subject, found, tried, flips, harms[found[0]]))
    if found := [rule for rule in ranked if rare[rule]][:_MOST_RULES]:
        finding, words = _finding(subject, found, tried, flips, 0), [min(rare[r]) for r in found]
        findings.append(replace(finding, details=finding.details | {"rare": words}))
    could_see = f"a common rewording that flips {visible} of its rows, by {_FIRM} or more"
    return Checked(note, findings, could_see)


def retest(finding: Finding, subject: Subject) -> Measured:
    """Any flip counts here, since a less sure model has the same flaw with smaller falls."""
    rules, tried = rules_of(finding), finding.details.get("trials")
    rows = [row for row in subject.english[:_ROWS] if not row.is_wrong]
    cases: dict[str, Example] = {}
    for at, rule in enumerate(rules):
        own = (row for row in rows if not tried or f"{at}:{row.row}" in tried)
        edits = ((row, new) for row in own if (new := reworded(row.fields, rule)))
        cases |= {f"{at}:{case.row}": case for case in subject.tried(edits)}
    if not cases and not tried:  # An earlier release also took rewordings from its search.
        given = {case.row: case.counterfactual for case in finding.examples}
        pairs = ((row, new) for row in subject.rows if (new := given.get(row.row)))
        cases = {str(case.row): case for case in subject.tried(pairs)}
    if 2 * len(cases) < len(tried or finding.examples):
        raise CannotCheck("The model now misreads most of the unedited texts.")
    flips = [case for case in cases.values() if case.flipped]
    found = _is_common(Rate(len(flips), len(cases)), finding.details.get("tries", 1))
    return Measured(found, flips, {key: int(case.flipped) for key, case in cases.items()})


def rules_of(finding: Finding) -> list[Rule]:
    stored = finding.details.get("rules") or filter(None, [finding.details.get("rule")])
    return [Rule(**rule) for rule in stored]


def reworded(fields: Fields, rule: Rule) -> dict[str, str] | None:
    words = rule.old.split()[-1:]
    if not all(any(word in text.lower() for text in fields.values()) for word in words):
        return None
    return rewordings(fields).get(rule)


def rewordings(fields: Fields) -> dict[Rule, dict[str, str]]:
    return {
        _rule(fields, change.edits[0], plain): apply(fields, change.edits)
        for plain, changes in ((True, plain_changes(fields)), (False, synonyms(fields)))
        for change in changes
    }


def _rule(fields: Fields, edit: Edit, plain: bool) -> Rule:
    old, new = (t.lower().split() for t in (fields[edit.field][edit.start : edit.end], edit.text))
    while old and new and old[-1] == new[-1]:
        del old[-1], new[-1]
    if old[1:] and new[1:] and {old[0], new[0]} <= {"a", "an"}:
        del old[0], new[0]
    return Rule(" ".join(old), " ".join(new), plain)


def _is_common(rate: Rate, tries: int) -> bool:
    return rate.count > 1 and least_share(rate, tries) > _TOLERATED


def _firm_flips(rule: Rule, tried: Sequence[Example], tries: int) -> list[Example]:
    """None, unless they are more than chance would give."""
    flips = [case for case in tried if case.flipped and case.rise(case.original_label) <= -_FIRM]
    if not rule.plain and _is_common(Rate(len(flips), len(tried)), tries):
        same = Equivalence(EQUIVALENCE_MODEL).same
        flips = [case for case in flips if same(case.original, case.counterfactual or {})]
    flips.sort(key=lambda case: case.rise(case.original_label))
    return flips if _is_common(Rate(len(flips), len(tried)), tries) else []


def _finding(
    subject: Subject,
    rules: Sequence[Rule],
    tried: dict[Rule, list[Example]],
    flips: dict[Rule, list[Example]],
    harm: float,
) -> Finding:
    trials = {
        f"{at}:{case.row}": float(case in flips[rule])
        for at, rule in enumerate(rules)
        for case in tried[rule]
    }
    each = "; ".join(f"{rule}, {len(flips[rule])} of {len(tried[rule])}" for rule in rules)
    first, more = str(rules[0]), len(rules) - 1
    others = ["", ", and so does one other rewording", f", and so do {more} other rewordings"]
    new = [rule.new for rule in rules if rule.new]
    return Measured(True, [case for rule in rules for case in flips[rule]], trials).finding(
        # The wording is ours, and no row of the user's has gone wrong by it yet.
        min(harm / 2, HIGH / 2),
        {"rules": [rule._asdict() for rule in rules], "tries": len(tried)},
        kind="paraphrase",
        title=f"{first[0].upper()}{first[1:]} changes the prediction{others[min(more, 2)]}.",
        terms=list(dict.fromkeys(filter(None, (word for rule in rules for word in rule[:2])))),
        counted="reworded rows flip, though they say the same",
        note=f"By rewording: {each}." * bool(rules[1:]),
        advice="Retrain with new rows that have the other wording under the same label.",
        training=subject.training.holding(new) if subject.training and new else None,
    )
