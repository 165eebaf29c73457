"""The sentences that the terminal, a notebook and the page share."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from typing import Any

from textattack_cf.auditing.account import ungraded_note
from textattack_cf.auditing.findings import SEVERITIES, listed
from textattack_cf.auditing.rates import Rate


def opening_lines(summary: Mapping[str, Any]) -> list[str]:
    """Return the headline, what it rests on, and which rows could not be graded."""
    lines = _of_a_replay(summary) if summary["kind"] == "replay" else [_of_an_audit(summary)]
    labelled = summary.get("all_labels_accuracy", summary["accuracy"])["total"]
    return [*lines, *filter(None, [ungraded_note(summary["ungraded"], labelled)])]


def _of_an_audit(summary: Mapping[str, Any]) -> str:
    left_out = sum(not check["ran"] for check in summary["checks"].values())
    if left_out == len(summary["checks"]) and not summary["findings"]:
        return "No check was run"
    severities = Counter(f["severity"] for f in summary["findings"] if not f["accepted"])
    counts = ", ".join(f"{severities[name]} {name}" for name in SEVERITIES if severities[name])
    line = f"{_counted(severities.total())}: {counts}" if severities else "Nothing found"
    if accepted := len(summary["findings"]) - severities.total():
        line += f", besides {accepted} that you accept"
    return line + f", but {left_out} of {len(summary['checks'])} checks did not run" * bool(
        left_out
    )


def _of_a_replay(summary: Mapping[str, Any]) -> list[str]:
    """What has gone wrong comes first."""
    lines = []
    if lost := summary["lost_classes"]:
        lines.append(f"Lost: the model never gives {listed(lost)}")
    lines += [f"New: {f['title']}" for f in summary["new_findings"] if not f["accepted"]]
    findings = list(enumerate(summary["findings"], start=1))
    outcomes = Counter(finding["outcome"] for _, finding in findings)
    if untested := outcomes["not_run"]:
        tested = f"{untested} of {_counted(len(findings))} could not be tested"
        lines.append(f"{tested}. Still present: {outcomes['found']}")
    else:
        present = f"Still present: {outcomes['found']} of {_counted(len(findings))}"
        lines.append(present if findings else "No stored findings")
    lines += [f"Gone: {n}. {f['title']}" for n, f in findings if f["outcome"] == "passed"]
    if summary["accuracy"]["total"]:
        lines.append(
            f"Rows fixed: {summary['now_right']:,}. Rows broken: {summary['now_wrong']:,}."
        )
    return lines


def _counted(findings: int) -> str:
    return f"{findings} finding{'s' * (findings != 1)}"


def reliance_line(entry: Mapping[str, Any]) -> str:
    """Put an entry of the summary's `reliance` into words."""
    line = (
        f"“{entry['term']}” turns {Rate.from_dict(entry['rate'])} of other rows “{entry['label']}”"
    )
    if (counts := entry["training"]) is not None:
        own, total = counts.get(entry["label"], 0), sum(counts.values())
        line += f", the label of {own:,} of its {total:,} training rows"
    guess = {"cue": "we guess a cue", "artefact": "we guess an artefact"}
    return f"{line} [{guess.get(entry['verdict'], entry['verdict'])}]"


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
