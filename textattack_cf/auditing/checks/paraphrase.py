"""The `paraphrase` check: rewordings that keep the meaning, and turn a right prediction wrong."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from textattack_cf.auditing.context import AuditContext, CannotCheck, NothingToTest, PredictedRow
from textattack_cf.auditing.evidence.statistics import detectable_share, share_lower_bound
from textattack_cf.auditing.evidence.terms import tokenize
from textattack_cf.auditing.findings import HIGH, CheckResult, Example, Finding, Measurement
from textattack_cf.auditing.metrics import Rate
from textattack_cf.options.word_edits import EQUIVALENCE_MODEL
from textattack_cf.text.edits import Edit, apply
from textattack_cf.text.paraphrasing.plain_changes import plain_changes
from textattack_cf.text.paraphrasing.synonyms import synonyms
from textattack_cf.text.words import Fields

_MAX_ROWS, _MAX_ROWS_PER_RULE, _MIN_ROWS_PER_RULE = 400, 60, 3
_MIN_FALL = 0.1
"""How far the old label's probability must fall. Any edit flips a row on the boundary."""
_TOLERATED_FLIPS = 0.01
"""The share of its rows that a rule must flip, at the lower confidence bound, to be reported."""
_MAX_RULES = 5

_Edits = list[tuple[PredictedRow, Fields]]


class Rule(NamedTuple):
    """A rewording that writes `new` for `old`. Either may be empty."""

    old: str
    new: str
    plain: bool
    """Whether it cannot change the meaning. Other rules are checked in each place."""

    def __str__(self) -> str:
        if self.old and self.new:
            return f"writing “{self.new}” for “{self.old}”"
        return f"adding “{self.new}”" if self.new else f"leaving out “{self.old}”"


def run(context: AuditContext) -> CheckResult:
    """Apply each rewording to correctly classified rows, and report those that flip many."""
    rows = [row for row in context.english[:_MAX_ROWS] if not row.is_wrong]
    edits = defaultdict[Rule, _Edits](list)
    for row in rows:
        for rule, edited in rewordings(row.fields).items():
            edits[rule].append((row, edited))
    rules = [rule for rule in edits if len(edits[rule]) >= _MIN_ROWS_PER_RULE]
    rules.sort(key=lambda rule: -len(edits[rule]))
    if not rules:
        raise NothingToTest(
            f"No rewording applies to {_MIN_ROWS_PER_RULE} rightly labelled rows or more."
        )
    # Rules for the same words take turns, or the many added phrases would use up the budget.
    turns = {rule: [r.old for r in rules[:i]].count(rule.old) for i, rule in enumerate(rules)}
    budget, tried = context.row_budget(8, 300, 8 * _MAX_ROWS), dict[Rule, list[Example]]()
    for rule in sorted(rules, key=turns.__getitem__):
        if budget > 0:
            tried[rule] = context.edit_examples(edits[rule][:_MAX_ROWS_PER_RULE])
            budget -= len(tried[rule])
    flips = {rule: _firm_flips(rule, cases, len(tried)) for rule, cases in tried.items()}
    # A rule's harm is the share of its rows that it flips, times the share of rows that it fits.
    harms = {
        r: len(flips[r]) / len(tried[r]) * len(edits[r]) / len(rows) for r in tried if flips[r]
    }
    # Of the rules for the same words, only the most harmful is reported.
    worst = {rule.old: rule for rule in sorted(harms, key=harms.__getitem__)}.values()
    ranked = sorted(worst, key=lambda rule: -harms[rule])
    rare = {r: context.rare_words(set(tokenize(r.new)) - set(r.old.split())) for r in ranked}
    note = f"{len(tried):,} rewordings, in {sum(map(len, tried.values())):,} places."
    visible = detectable_share(_TOLERATED_FLIPS, max(map(len, tried.values())), len(tried))
    findings = []
    if found := [rule for rule in ranked if not rare[rule]][:_MAX_RULES]:
        findings.append(_finding(context, found, tried, flips, harms[found[0]]))
    if found := [rule for rule in ranked if rare[rule]][:_MAX_RULES]:
        finding, words = _finding(context, found, tried, flips, 0), [min(rare[r]) for r in found]
        findings.append(replace(finding, details=finding.details | {"rare": words}))
    could_see = f"a common rewording that flips {visible} of its rows, by {_MIN_FALL} or more"
    return CheckResult(note, findings, could_see)


def retest(finding: Finding, context: AuditContext) -> Measurement:
    """Apply a finding's rules with a new model.

    Any flip counts here, since a less confident model has the same flaw with smaller falls.
    """
    rules, tried = rules_of(finding), finding.details.get("trials")
    rows = [row for row in context.english[:_MAX_ROWS] if not row.is_wrong]
    cases: dict[str, Example] = {}
    for i, rule in enumerate(rules):
        own = (row for row in rows if not tried or f"{i}:{row.row}" in tried)
        edits = ((row, new) for row in own if (new := reworded(row.fields, rule)))
        cases |= {f"{i}:{case.row}": case for case in context.edit_examples(edits)}
    if not cases and not tried:  # An earlier release also took rewordings from its search.
        given = {case.row: case.counterfactual for case in finding.examples}
        pairs = ((row, new) for row in context.rows if (new := given.get(row.row)))
        cases = {str(case.row): case for case in context.edit_examples(pairs)}
    if 2 * len(cases) < len(tried or finding.examples):
        raise CannotCheck("The model now misreads most of the unedited texts.")
    flips = [case for case in cases.values() if case.flipped]
    found = _is_significant(Rate(len(flips), len(cases)), finding.details.get("tries", 1))
    return Measurement(found, flips, {key: int(case.flipped) for key, case in cases.items()})


def rules_of(finding: Finding) -> list[Rule]:
    """Return the rules of a paraphrase finding."""
    stored = finding.details.get("rules") or filter(None, [finding.details.get("rule")])
    return [Rule(**rule) for rule in stored]


def reworded(fields: Fields, rule: Rule) -> dict[str, str] | None:
    """Return a row with one rule applied, or None if the rule does not fit it."""
    # Finding all rewordings is slow, so first look for the rule's last word.
    if rule.old and not any(rule.old.split()[-1] in text.lower() for text in fields.values()):
        return None
    return rewordings(fields).get(rule)


def rewordings(fields: Fields) -> dict[Rule, dict[str, str]]:
    """Return every rewording of a row, by its rule."""
    return {
        _rule(fields, change.edits[0], plain): apply(fields, change.edits)
        for plain, changes in ((True, plain_changes(fields)), (False, synonyms(fields)))
        for change in changes
    }


def _rule(fields: Fields, edit: Edit, plain: bool) -> Rule:
    """Return the rule behind an edit, without the words and articles that both sides share."""
    old, new = (t.lower().split() for t in (fields[edit.field][edit.start : edit.end], edit.text))
    while old and new and old[-1] == new[-1]:
        del old[-1], new[-1]
    if old[1:] and new[1:] and {old[0], new[0]} <= {"a", "an"}:
        del old[0], new[0]
    return Rule(" ".join(old), " ".join(new), plain)


def _is_significant(rate: Rate, tries: int) -> bool:
    return rate.count > 1 and share_lower_bound(rate, tries) > _TOLERATED_FLIPS


def _firm_flips(rule: Rule, tried: Sequence[Example], tries: int) -> list[Example]:
    """Return a rule's clear flips, or none at all if there are no more than chance would give."""
    flips = [c for c in tried if c.flipped and c.rise(c.original_label) <= -_MIN_FALL]
    if not rule.plain and _is_significant(Rate(len(flips), len(tried)), tries):
        from textattack_cf.models.readers.loading import Equivalence  # It imports torch.

        same = Equivalence(EQUIVALENCE_MODEL).same
        flips = [case for case in flips if same(case.original, case.counterfactual or {})]
    flips.sort(key=lambda case: case.rise(case.original_label))
    return flips if _is_significant(Rate(len(flips), len(tried)), tries) else []


def _finding(
    context: AuditContext,
    rules: Sequence[Rule],
    tried: dict[Rule, list[Example]],
    flips: dict[Rule, list[Example]],
    harm: float,
) -> Finding:
    trials = {
        f"{i}:{case.row}": float(case in flips[rule])
        for i, rule in enumerate(rules)
        for case in tried[rule]
    }
    each = "; ".join(f"{rule}, {len(flips[rule])} of {len(tried[rule])}" for rule in rules)
    first, more = str(rules[0]), len(rules) - 1
    others = ["", ", and so does one other rewording", f", and so do {more} other rewordings"]
    new = [rule.new for rule in rules if rule.new]
    return Measurement(True, [case for rule in rules for case in flips[rule]], trials).finding(
        # The wording is ours, and no row of the user's has gone wrong by it yet.
        min(harm / 2, HIGH / 2),
        {"rules": [rule._asdict() for rule in rules], "tries": len(tried)},
        kind="paraphrase",
        title=f"{first[0].upper()}{first[1:]} changes the prediction{others[min(more, 2)]}.",
        terms=list(dict.fromkeys(term for rule in rules for term in (rule.old, rule.new) if term)),
        counted="reworded rows flip, though they say the same",
        note=f"By rewording: {each}." if more else "",
        advice="Retrain with new rows that have the other wording under the same label.",
        training=context.training.with_terms(new) if context.training and new else None,
    )
