"""A finished audit or replay, as a program, a terminal and a notebook see it."""

from __future__ import annotations

import html
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from textattack_cf.auditing.findings import NOT_GATED, Example, Finding, listed
from textattack_cf.auditing.gates import AnyGate, Verdict
from textattack_cf.auditing.rates import Rate
from textattack_cf.auditing.showing.wording import (
    opening_lines,
    reader_note,
    reliance_line,
    training_note,
)
from textattack_cf.records import read_records
from textattack_cf.report.page import abridged, environment, field_segments
from textattack_cf.runs.results import Explanations
from textattack_cf.runs.resume import Log

_PRINTED_RATES = {
    "changed_rate": "Label changed",
    "flip_rate": "Flipped",
    "stored_accuracy": "Accuracy before",
    "accuracy": "Accuracy",
    "all_labels_accuracy": "Rows with every label right",
    "corrected_rate": "Misclassified rows corrected",
    "disputed_rate": "Flips disputed",
    "error_rate": "Failed rows",
}
_PRINTED_TERMS = 10
_control = re.compile(r"[\x00-\x1f\x7f-\x9f]")


@dataclass(frozen=True)
class AuditResult:
    report: Path
    """The HTML page, in the run folder."""
    summary: dict[str, Any] = field(repr=False)
    """The contents of summary.json."""
    verdict: Verdict
    index: Any = field(default=None, repr=False, compare=False)
    """That of the pandas object that was audited."""

    @property
    def passed(self) -> bool:
        """Whether every gate was passed."""
        return self.verdict.passed

    @property
    def gates(self) -> Sequence[AnyGate]:
        return self.verdict.gates

    @property
    def findings(self) -> list[Finding]:
        """The most serious first. In a replay, the stored ones, each with `still_present`."""
        return list(map(Finding.from_dict, self.summary["findings"]))

    @property
    def new_findings(self) -> list[Finding]:
        """In a replay, what the checks that ran afresh have found besides."""
        return list(map(Finding.from_dict, self.summary.get("new_findings", [])))

    def to_pandas(self) -> Any:
        """A line for each input row. An audit's says which kinds of finding cite the row."""
        import pandas as pd

        if self.summary["kind"] == "replay":
            lines = Log(self.report.with_name("replay.jsonl"), b"{")
            return pd.DataFrame(lines).drop(columns="format_version").set_index("row")
        results = Explanations(read_records(self.report.with_name("results.jsonl")), self.index)
        cited = [(finding.kind, set(finding.rows)) for finding in self.findings]
        kinds = [[*{kind: 0 for kind, rows in cited if row.row in rows}] for row in results]
        return results.to_pandas().assign(findings=kinds)

    def __str__(self) -> str:
        return self.text(str)

    def text(self, reword: Callable[[str], str]) -> str:
        """Return what the terminal shows. `reword` is applied to advice, and never to a row."""
        is_replay = self.summary["kind"] == "replay"
        verdict = [reword(self.verdict.words)] if self.verdict.words else []
        lines = [*(verdict if is_replay else []), *opening_lines(self.summary), ""]
        for number, finding in enumerate(self.findings + self.new_findings, start=1):
            state = "accepted" if finding.accepted else finding.severity
            lines += [f"{number}. {finding.title} [{finding.kind}, {state}, id {finding.id}]"]
            lines += [*(f"   {line}" for line in _finding_lines(finding, reword)), ""]
        return "\n".join(map(printable, [*lines, *self._closing_lines(reword), *verdict]))

    def _repr_html_(self) -> str:
        top = environment().get_template("audit_notebook.html")
        opening = [*filter(None, [self.verdict.words]), *opening_lines(self.summary)]
        rest = html.escape("\n".join(self._closing_lines(str)))
        return top.render(opening=opening, findings=self.findings + self.new_findings) + (
            f'<div style="white-space:pre-wrap">{rest}</div>'
        )

    def _closing_lines(self, reword: Callable[[str], str]) -> Iterator[str]:
        summary = self.summary
        if table := summary["reliance"]:
            yield f"What the model relies on most, of {len(table):,} terms in the report:"
            yield from (f"  {reliance_line(entry)}" for entry in table[:_PRINTED_TERMS])
        checks = summary["checks"]
        if unnamed := [kind for kind, check in checks.items() if check["note"] == NOT_GATED]:
            yield f"LEFT OUT, as no gate names them: {', '.join(unnamed)}."
        for kind, check in (pair for pair in checks.items() if pair[0] not in unnamed):
            state = f"{'Checked' if check['ran'] else 'LEFT OUT'} {kind}"
            yield f"{state}: {check['outcome'].replace('_', ' ')}. {reword(check['note'])}".strip()
        for title, terms in (("Allowed", summary["allow"]), ("Forbidden", summary["forbid"])):
            if terms:
                yield f"{title}: {listed(terms, len(terms), 'and')}"
        if about_reader := reader_note(summary):
            yield reword(about_reader)
        for name, title in _PRINTED_RATES.items():
            if (rate := summary.get(name)) and rate["total"]:
                is_of_one_label = name.endswith("accuracy") and "all_labels_accuracy" in summary
                which = ", first label" if is_of_one_label and name != "all_labels_accuracy" else ""
                yield f"{title}{which}: {Rate.from_dict(rate)}"
        if (macro_f1 := summary["macro_f1"]) is not None:
            before = summary.get("stored_macro_f1")
            yield f"Macro F1: {macro_f1:.3f}" + ("" if before is None else f", from {before:.3f}")
        for gate in self.gates if self.gates[1:] else ():
            yield f"{'Passed' if gate.passed else 'FAILED'}: {reword(str(gate))}."
        yield f"Report: {self.report}"


def printable(line: str) -> str:
    """Users' text must not drive the terminal."""
    return _control.sub(" ", line)


def _finding_lines(finding: Finding, reword: Callable[[str], str]) -> Iterator[str]:
    yield reword(finding.evidence)
    if not finding.is_open:
        return
    for example in finding.examples[:1]:
        where = "For example" if example.row is None else f"Row {example.row}"
        yield f"{where}: {_marked(example)}  ({example.in_words(finding.label)})"
    if finding.training:
        yield training_note(finding.training)
    yield f"Next: {reword(finding.advice)}"
    yield from (f"  {command}" for command in finding.commands)


def _marked(example: Example) -> str:
    parts = []
    for name, text in example.original.items():
        runs = field_segments(text, name, example.edits)
        parts += [
            abridged(kept, 50, at == 0, at == len(runs) - 1)
            + f"[-{old}-]" * bool(old)
            + f"{{+{new}+}}" * bool(new)
            for at, (kept, old, new) in enumerate(runs)
        ]
        parts.append(" | ")
    return "".join(parts[:-1])
