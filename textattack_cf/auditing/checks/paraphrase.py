"""Flips that keep the meaning, grouped into rules that are then tried on the other rows."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from textattack_cf.auditing.cases import Case, Rate
from textattack_cf.auditing.chance import least_share
from textattack_cf.auditing.findings import Checked, Example, Finding
from textattack_cf.auditing.subject import CannotCheck, Subject, length
from textattack_cf.models.readers.equivalence import Equivalence
from textattack_cf.options.paraphrase import EQUIVALENCE_MODEL
from textattack_cf.records import Explanation
from textattack_cf.text.edits import Edit, apply
from textattack_cf.text.phrases import free_words
from textattack_cf.text.plain_changes import plain_changes
from textattack_cf.text.synonyms import synonyms
from textattack_cf.text.words import Fields

_ROWS, _ROWS_A_RULE, _LEAST_ROWS = 400, 60, 3
_FIRM = 0.1
"""How far the old label must fall. Any classifier has rows on the line, that a breath moves."""
_TOLERATED = 0.01
_MOST_REPORTED = 3
_EXAMPLES = 5
_ADVICE = "Train on both wordings under one label: `augment` writes them."


class Rule(NamedTuple):
    old: str
    new: str
    plain: bool
    """Whether it cannot change the meaning. Other rules are checked in each place."""

    def __str__(self) -> str:
        if self.old and self.new:
            return f"Writing “{self.new}” for “{self.old}”"
        return f"Adding “{self.new}”" if self.new else f"Leaving out “{self.old}”"


def run(subject: Subject) -> Checked:
    reads = subject.given_reader is not None
    kept = _kept_by_the_search(subject) if reads else []
    learnt = [_rule(e.original, e.edits[0], False) for e in kept if len(e.edits) == 1]
    edits = _edits_by_rule(subject, learnt)
    rules = [rule for rule in edits if len(edits[rule]) >= _LEAST_ROWS and (rule.plain or reads)]
    rules.sort(key=lambda rule: -len(edits[rule]))
    # Rules for the same words take turns, or the many added phrases would use up the budget.
    turns = {rule: [r.old for r in rules[:at]].count(rule.old) for at, rule in enumerate(rules)}
    rules.sort(key=lambda rule: (rule not in learnt, turns[rule]))
    if not rules and not kept:
        raise CannotCheck(f"No English rewording applies to {_LEAST_ROWS} rows or more.")
    budget, tried = subject.rows_to_spend(8, 100, 8 * _ROWS), {}
    for rule in rules:
        if budget > 0:
            tried[rule] = subject.tried(edits[rule])
            budget -= len(edits[rule])
    findings = sorted(
        filter(None, (_judged(rule, examples, len(tried)) for rule, examples in tried.items())),
        key=lambda finding: -least_share(finding.rate),
    )
    # One of the openings that can be added stands for them all.
    findings = list({_family(f): f for f in reversed(findings)}.values())
    findings = sorted(findings, key=lambda finding: -least_share(finding.rate))[:_MOST_REPORTED]
    cited = {row for finding in findings for row in finding.rows}
    if len([example for example in kept if example.row not in cited]) > 1:
        findings.append(_pooled(subject, kept))
    note = f"{len(tried):,} rewordings, in {sum(map(len, tried.values())):,} places."
    note += "" if reads else " Without a reader, synonyms and the search's flips were left out."
    return Checked("paraphrase", note, findings)


def retest(finding: Finding, subject: Subject) -> tuple[Rate, bool]:
    if "rule" in finding.details:
        rule = Rule(**finding.details["rule"])
        tried = subject.tried(_edits_by_rule(subject, [rule]).get(rule, []))
        rate = Rate(len(_firm_flips(tried)), len(tried))
        return rate, _is_common(rate, 1)
    rows = subject.predicted([(e.row or 0, e.original, None) for e in finding.examples])
    edited = {example.row: example.counterfactual or {} for example in finding.examples}
    flips = len(_firm_flips(subject.tried((row, edited[row.row]) for row in rows)))
    return Rate(flips, finding.rate.total), flips > 1


def variants(finding: Finding, fields: Fields) -> list[dict[str, str]]:
    if "rule" not in finding.details:
        return [e.counterfactual or {} for e in finding.examples if e.original == fields]
    wanted = Rule(**finding.details["rule"])
    return [edited for rule, edited in _rewordings(fields, [wanted]) if rule == wanted][:1]


def _rule(fields: Fields, edit: Edit, plain: bool) -> Rule:
    old, new = (t.lower().split() for t in (fields[edit.field][edit.start : edit.end], edit.text))
    while old and new and old[-1] == new[-1]:
        del old[-1], new[-1]
    if old[1:] and new[1:] and {old[0], new[0]} <= {"a", "an"}:
        del old[0], new[0]
    return Rule(" ".join(old), " ".join(new), plain)


def _rewordings(fields: Fields, learnt: Sequence[Rule]) -> Iterator[tuple[Rule, dict[str, str]]]:
    for plain, changes in ((True, plain_changes(fields)), (False, synonyms(fields))):
        for change in changes:
            yield _rule(fields, change.edits[0], plain), apply(fields, change.edits)
    if swaps := [rule for rule in learnt if rule.old and rule.new and not rule.plain]:
        for word in free_words(fields):
            yield from ((r, apply(fields, [word.edit(r.new)])) for r in swaps if r.old == word.key)


def _edits_by_rule(
    subject: Subject, learnt: Sequence[Rule]
) -> dict[Rule, list[tuple[Explanation, Fields]]]:
    edits = defaultdict[Rule, list[tuple[Explanation, Fields]]](list)
    for row in subject.sample[:_ROWS]:
        for rule, edited in dict(_rewordings(row.original, learnt)).items():
            if len(edits[rule]) < _ROWS_A_RULE:
                edits[rule].append((row, edited))
    return edits


def _firm_flips(examples: Sequence[Example]) -> list[Example]:
    flips = [e for e in examples if e.flipped and e.rise(e.original_label) <= -_FIRM]
    return sorted(flips, key=lambda example: example.rise(example.original_label))


def _is_common(rate: Rate, tries: int) -> bool:
    return rate.count > 1 and least_share(rate, tries) > _TOLERATED


def _same(examples: Sequence[Example]) -> list[Example]:
    return [
        example
        for example in examples
        if Equivalence(EQUIVALENCE_MODEL).same(example.original, example.counterfactual or {})
    ]


def _kept_by_the_search(subject: Subject) -> list[Example]:
    """The search's flips that the reader does not follow, and that say the same as before."""
    flips = sorted((r for r in subject.sample if r.flipped and not r.meaning), key=length)
    unread = islice(
        (r for r in flips if Case(r).word_edits <= 2), subject.rows_to_spend(0.2, 20, 100)
    )
    marked = [row for row in subject.sample if row.meaning == "kept"][:_ROWS_A_RULE]
    same = _same(
        _firm_flips(subject.tried((r, r.counterfactual or {}) for r in [*marked, *unread]))
    )
    labels = subject.reader.sure_labels([example.counterfactual or {} for example in same])
    return [e for e, label in zip(same, labels, strict=True) if label == e.original_label]


def _family(finding: Finding) -> str:
    return str(finding.details["rule"]["old"])


def _judged(rule: Rule, tried: list[Example], tries: int) -> Finding | None:
    flips = _firm_flips(tried)
    if not rule.plain and _is_common(Rate(len(flips), len(tried)), tries):
        flips = _same(flips)
    if not _is_common(rate := Rate(len(flips), len(tried)), tries):
        return None
    return Finding(
        kind="paraphrase",
        title=f"{rule} changes the prediction.",
        terms=list(filter(None, (rule.old, rule.new))),
        rate=rate,
        counted="rows where it applies flip",
        advice=_ADVICE,
        examples=[example.brief() for example in flips[:_EXAMPLES]],
        rows=sorted(example.row or 0 for example in flips),
        details={"rule": rule._asdict()},
    )


def _pooled(subject: Subject, kept: list[Example]) -> Finding:
    return Finding(
        kind="paraphrase",
        title=f"{len(kept):,} rows flip when they are reworded to say the same.",
        terms=[],
        rate=Rate(len(kept), len(subject.sample)),
        counted="rows were flipped by the search with no change of meaning",
        note="Not every flip was read, and the recipe paraphrase-flip looks for more.",
        advice=_ADVICE,
        examples=[example.brief() for example in kept],
        rows=sorted(example.row or 0 for example in kept),
    )
