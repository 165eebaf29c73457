"""The sentences that the terminal, a notebook and the page share."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from typing import Any

from textattack_cf.auditing.findings import SEVERITIES
from textattack_cf.auditing.rates import Rate


def opening_lines(summary: Mapping[str, Any]) -> list[str]:
    """The headline, and for a replay what it rests on."""
    findings = summary["findings"]
    counted = f"{len(findings)} finding{'s' * (len(findings) != 1)}"
    if summary["kind"] == "replay":
        return _of_a_replay(summary, counted)
    left_out = sum(not check["ran"] for check in summary["checks"].values())
    if left_out == len(summary["checks"]):
        return ["No check was run"]
    severities = Counter(finding["severity"] for finding in findings)
    counted += f": {', '.join(f'{severities[s]} {s}' for s in SEVERITIES if severities[s])}"
    gap = f", but {left_out} of {len(summary['checks'])} checks did not run" * bool(left_out)
    return [(counted if findings else "Nothing found") + gap]


def _of_a_replay(summary: Mapping[str, Any], counted: str) -> list[str]:
    outcomes = Counter(finding["outcome"] for finding in summary["findings"])
    present = f"Still present: {outcomes['found']} of {counted}"
    if untested := outcomes["not_run"]:
        present = f"{untested} of {counted} could not be tested. Still present: {outcomes['found']}"
    lines = [present if outcomes else "No stored findings"]
    rows = f"Rows fixed: {summary['now_right']:,}. Rows broken: {summary['now_wrong']:,}."
    if gate := summary.get("no_worse"):
        return [gate["words"], rows, *lines]
    return [*lines, rows] if summary["accuracy"]["total"] else lines


def reader_note(summary: Mapping[str, Any]) -> str | None:
    if not summary.get("reader"):
        return None
    what = f"The reader, a second model that says what a text means, was {summary['reader']}."
    if (rate := Rate.from_dict(summary["reader_accuracy"])).share is None:
        return what
    doubt = " That is weak: give a better one as `reader=`." * (rate.share < 0.7)
    return f"{what} It gave the gold label in {rate} of a sample.{doubt}"


def training_note(training: Mapping[str, Any]) -> str:
    counts = [(label, count) for label, count in training["counts"].items() if count]
    if not counts:
        return f"There are no training rows {training['counted']}."
    parts = [f"{count:,} “{label}”" for label, count in counts[:4]]
    if len(counts) > 4 or len(counts) < len(training["counts"]):
        parts.append(f"{sum(count for _, count in counts[4:]) or 'none'} with another label")
    return f"Training rows {training['counted']}: {', '.join(parts)}."
