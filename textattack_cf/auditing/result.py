"""A finished audit or replay, as a program, a terminal and a notebook see it."""

from __future__ import annotations

import html
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from textattack_cf.auditing.findings import Example, Finding
from textattack_cf.auditing.gates import AnyGate
from textattack_cf.auditing.rates import Rate
from textattack_cf.auditing.showing.wording import opening_lines, reader_note, training_note
from textattack_cf.records import read_records
from textattack_cf.report.page import abridged, environment, field_segments
from textattack_cf.runs.results import Explanations
from textattack_cf.runs.resume import Log

_PRINTED_RATES = {
    "changed_rate": "Label changed",
    "flip_rate": "Flipped",
    "stored_accuracy": "Accuracy before",
    "accuracy": "Accuracy",
    "corrected_rate": "Misclassified rows corrected",
    "disputed_rate": "Flips disputed",
    "error_rate": "Failed rows",
}
_control = re.compile(r"[\x00-\x1f\x7f-\x9f]")


@dataclass(frozen=True)
class AuditResult:
    report: Path
    """The HTML page, in the run folder."""
    summary: dict[str, Any] = field(repr=False)
    """The contents of summary.json."""
    gates: Sequence[AnyGate]
    index: Any = field(default=None, repr=False, compare=False)
    """That of the pandas object that was audited."""

    @property
    def passed(self) -> bool:
        """Whether every gate was passed."""
        return all(gate.passed for gate in self.gates)

    @property
    def findings(self) -> list[Finding]:
        """The most serious first. In a replay, the stored ones, each with `still_present`."""
        return list(map(Finding.from_dict, self.summary["findings"]))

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
        lines = [*opening_lines(self.summary), ""]
        for number, finding in enumerate(self.findings, start=1):
            lines += [f"{number}. {finding.title} [{finding.kind}, {finding.severity}]"]
            lines += [*(f"   {line}" for line in _finding_lines(finding)), ""]
        return "\n".join(map(printable, [*lines, *self._closing_lines()]))

    def _repr_html_(self) -> str:
        top = environment().get_template("audit_notebook.html")
        rest = html.escape("\n".join(self._closing_lines()))
        return top.render(opening=opening_lines(self.summary), findings=self.findings) + (
            f'<div style="white-space:pre-wrap">{rest}</div>'
        )

    def _closing_lines(self) -> Iterator[str]:
        for kind, check in self.summary["checks"].items():
            state = f"{'Checked' if check['ran'] else 'LEFT OUT'} {kind}"
            yield f"{state}: {check['outcome'].replace('_', ' ')}. {check['note']}".strip()
        if about_reader := reader_note(self.summary):
            yield about_reader
        for name, title in _PRINTED_RATES.items():
            if (rate := self.summary.get(name)) and rate["total"]:
                yield f"{title}: {Rate.from_dict(rate)}"
        yield from (f"{'Passed' if gate.passed else 'FAILED'}: {gate}." for gate in self.gates)
        yield f"Report: {self.report}"


def printable(line: str) -> str:
    """Users' text must not drive the terminal."""
    return _control.sub(" ", line)


def _finding_lines(finding: Finding) -> Iterator[str]:
    yield finding.evidence
    if finding.outcome != "found":
        return
    for example in finding.examples[:1]:
        where = "For example" if example.row is None else f"Row {example.row}"
        yield f"{where}: {_marked(example)}  ({example.in_words(finding.label)})"
    if finding.training:
        yield training_note(finding.training)
    yield f"Next: {finding.advice}"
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
