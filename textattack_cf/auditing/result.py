"""The result of an audit or a replay, and how it is worded in a terminal, a notebook or a page.

A *reader* is a second model, which says what label a text should have.
"""

from __future__ import annotations

import html
import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from textattack_cf.auditing.findings import NOT_GATED, SEVERITIES, Example, Finding, listed, plural
from textattack_cf.auditing.gates import Gate, Verdict
from textattack_cf.auditing.metrics import Rate, ungraded_notes
from textattack_cf.records import read_records
from textattack_cf.report.page import abridged, environment, field_segments
from textattack_cf.runs.explain import Explanations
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
"""The summary's rates that the terminal shows, with their titles."""
_PRINTED_TERMS = 10
_CONTROL_CHARACTER = re.compile(r"[\x00-\x1f\x7f-\x9f]")


@dataclass(frozen=True)
class AuditResult:
    """What `audit` and `replay` return. Printing it shows the findings and the verdict."""

    report: Path
    """The HTML page, in the run folder."""
    summary: dict[str, Any] = field(repr=False)
    """The contents of summary.json."""
    verdict: Verdict
    index: Any = field(default=None, repr=False, compare=False)
    """The index of the audited DataFrame or Series, if there was one."""

    @property
    def passed(self) -> bool:
        """Whether every gate was passed."""
        return self.verdict.passed

    @property
    def gates(self) -> Sequence[Gate]:
        """Every gate that was applied, with its result."""
        return self.verdict.gates

    @property
    def findings(self) -> list[Finding]:
        """The findings, the most serious first. In a replay they are the stored ones, retested."""
        return list(map(Finding.from_dict, self.summary["findings"]))

    @property
    def new_findings(self) -> list[Finding]:
        """In a replay, the findings that the stored audit did not have."""
        return list(map(Finding.from_dict, self.summary.get("new_findings", [])))

    def to_pandas(self) -> Any:
        """Return a DataFrame of the input rows. An audit adds each row's kinds of finding."""
        import pandas as pd

        if self.summary["kind"] == "replay":
            lines = Log(self.report.with_name("replay.jsonl"), b"{")
            return pd.DataFrame(lines).drop(columns="format_version").set_index("row")
        results = Explanations(read_records(self.report.with_name("results.jsonl")), self.index)
        cited = [(finding.kind, set(finding.rows)) for finding in self.findings]
        kinds = [
            list(dict.fromkeys(kind for kind, rows in cited if result.row in rows))
            for result in results
        ]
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
        findings = top.render(opening=opening, findings=self.findings + self.new_findings)
        return f'{findings}<div style="white-space:pre-wrap">{rest}</div>'

    def _closing_lines(self, reword: Callable[[str], str]) -> Iterator[str]:
        """Yield what follows the findings: the strongest terms, the checks, the rates and gates."""
        summary = self.summary
        if table := summary["reliance"]:
            yield f"What the model relies on most, of {len(table):,} terms in the report:"
            yield from (f"  {_reliance_line(entry)}" for entry in table[:_PRINTED_TERMS])
        checks = summary["checks"]
        if unnamed := [kind for kind, check in checks.items() if check["note"] == NOT_GATED]:
            yield f"LEFT OUT, as no gate names them: {', '.join(unnamed)}."
        for kind, check in checks.items():
            if kind not in unnamed:
                state = f"{'Checked' if check['ran'] else 'LEFT OUT'} {kind}"
                outcome = check["outcome"].replace("_", " ")
                yield f"{state}: {outcome}. {reword(check['note'])}".strip()
        for title, terms in (("Allowed", summary["allow"]), ("Forbidden", summary["forbid"])):
            if terms:
                yield f"{title}: {listed(terms, len(terms), 'and')}"
        if about_reader := reader_note(summary):
            yield reword(about_reader)
        for name, title in _PRINTED_RATES.items():
            if (rate := summary.get(name)) and rate["total"]:
                if name in ("accuracy", "stored_accuracy") and "all_labels_accuracy" in summary:
                    title += ", first label"
                yield f"{title}: {Rate.from_dict(rate)}"
        if (macro_f1 := summary["macro_f1"]) is not None:
            before = summary.get("stored_macro_f1")
            yield f"Macro F1: {macro_f1:.3f}" + ("" if before is None else f", from {before:.3f}")
        if len(self.gates) > 1:
            for gate in self.gates:
                yield f"{'Passed' if gate.passed else 'FAILED'}: {reword(str(gate))}."
        yield f"Report: {self.report}"


def printable(line: str) -> str:
    """Replace control characters with spaces, so that users' text cannot drive the terminal."""
    return _CONTROL_CHARACTER.sub(" ", line)


def _finding_lines(finding: Finding, reword: Callable[[str], str]) -> Iterator[str]:
    yield reword(finding.evidence)
    if not finding.is_open:
        return
    for example in finding.examples[:1]:
        where = "For example" if example.row is None else f"Row {example.row}"
        yield f"{where}: {_marked(example)}  ({example.describe(finding.label)})"
    if finding.training:
        yield training_note(finding.training)
    yield f"Next: {reword(finding.advice)}"
    yield from (f"  {command}" for command in finding.commands)


def _marked(example: Example) -> str:
    """Return an example's text with its edits marked as [-old-]{+new+}."""
    texts = []
    for name, text in example.original.items():
        runs, marked = field_segments(text, name, example.edits), ""
        for i, (kept, old, new) in enumerate(runs):
            marked += abridged(kept, 50, i == 0, i == len(runs) - 1)
            marked += (f"[-{old}-]" if old else "") + (f"{{+{new}+}}" if new else "")
        texts.append(marked)
    return " | ".join(texts)


def opening_lines(summary: Mapping[str, Any]) -> list[str]:
    """Return the report's headlines, and notes on any rows that were not graded."""
    is_replay = summary["kind"] == "replay"
    lines = _replay_headlines(summary) if is_replay else [_audit_headline(summary)]
    return [*lines, *ungraded_notes(summary)]


def _audit_headline(summary: Mapping[str, Any]) -> str:
    left_out = sum(not check["ran"] for check in summary["checks"].values())
    if left_out == len(summary["checks"]) and not summary["findings"]:
        return "No check was run"
    severities = Counter(f["severity"] for f in summary["findings"] if not f["accepted"])
    counts = ", ".join(f"{severities[name]} {name}" for name in SEVERITIES if severities[name])
    total = severities.total()
    line = f"{total} {plural('finding', total)}: {counts}" if total else "Nothing found"
    if accepted := len(summary["findings"]) - total:
        line += f", besides {accepted} that you accept"
    if left_out:
        line += f", but {left_out} of {len(summary['checks'])} checks did not run"
    return line


def _replay_headlines(summary: Mapping[str, Any]) -> list[str]:
    """Return a replay's headlines, with the bad news first."""
    lines = []
    if lost := summary["lost_classes"]:
        lines.append(f"Lost: the model never gives {listed(lost)}")
    lines += [f"New: {f['title']}" for f in summary["new_findings"] if not f["accepted"]]
    findings = list(enumerate(summary["findings"], start=1))
    outcomes = Counter(finding["outcome"] for _, finding in findings)
    of_all = f"of {len(findings)} {plural('finding', len(findings))}"
    if untested := outcomes["not_run"]:
        lines.append(f"{untested} {of_all} could not be tested. Still present: {outcomes['found']}")
    else:
        present = f"Still present: {outcomes['found']} {of_all}"
        lines.append(present if findings else "No stored findings")
    lines += [f"Gone: {n}. {f['title']}" for n, f in findings if f["outcome"] == "passed"]
    if summary["accuracy"]["total"]:
        lines.append(
            f"Rows fixed: {summary['now_right']:,}. Rows broken: {summary['now_wrong']:,}."
        )
    return lines


def _reliance_line(entry: Mapping[str, Any]) -> str:
    """Put an entry of the summary's `reliance` into words."""
    rate = Rate.from_dict(entry["rate"])
    line = f"“{entry['term']}” turns {rate} of other rows “{entry['label']}”"
    if (counts := entry["training"]) is not None:
        own, total = counts.get(entry["label"], 0), sum(counts.values())
        line += f", the label of {own:,} of its {total:,} training rows"
    guess = {"cue": "we guess a cue", "artefact": "we guess an artefact"}
    return f"{line} [{guess.get(entry['verdict'], entry['verdict'])}]"


def reader_note(summary: Mapping[str, Any]) -> str | None:
    """Say which reader the checks used and how accurate it was, or return None if none was."""
    if not summary.get("reader"):
        return None
    what = f"The reader, a second model that says what a text means, was {summary['reader']}."
    if (rate := Rate.from_dict(summary["reader_accuracy"])).share is None:
        return what
    doubt = " That is weak: give a better one as `reader=`." if rate.share < 0.7 else ""
    return f"{what} It gave the gold label in {rate} of a sample.{doubt}"


def training_note(training: Mapping[str, Any]) -> str:
    """Put a finding's counts of training rows into a sentence."""
    counts = [(label, count) for label, count in training["counts"].items() if count]
    if not counts:
        return f"There are no training rows {training['counted']}."
    parts = [f"{count:,} “{label}”" for label, count in counts[:4]]
    if len(counts) > 4 or len(counts) < len(training["counts"]):
        parts.append(f"{sum(count for _, count in counts[4:]) or 'none'} with another label")
    return f"Training rows {training['counted']}: {', '.join(parts)}."
