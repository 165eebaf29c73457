"""The folder of an audit or a replay: its files, and who may write to it."""

from __future__ import annotations

import hashlib
import json
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from textattack_cf.auditing.gates import AnyGate
from textattack_cf.auditing.result import AuditResult
from textattack_cf.cache import write_atomically
from textattack_cf.errors import UsageError

FORMAT_VERSION = 1


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


class AuditFolder:
    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path)
        self.summary = self.path / "summary.json"
        self.report = self.path / "report.html"
        self.results = self.path / "results.jsonl"
        self.counterfactuals = self.path / "counterfactuals.csv"
        self.corrections = self.path / "corrections"
        self.judge_labels = self.path / "judge.jsonl"
        self.checks = self.path / "checks.jsonl"
        self.replay = self.path / "replay.jsonl"

    def stored_summary(self) -> dict[str, Any] | None:
        """None unless summary.json is one of ours."""
        try:
            summary = json.loads(self.summary.read_bytes())
        except (FileNotFoundError, NotADirectoryError, ValueError):
            return None
        if not isinstance(summary, dict) or summary.get("kind") not in ("audit", "replay"):
            return None
        if summary.get("format_version", 0) > FORMAT_VERSION:
            raise UsageError(f"{self.path} has a newer format. Upgrade textattack-cf to read it.")
        return summary

    def audit_summary(self, needed: str = "complete") -> dict[str, Any]:
        """Its findings are there before its search is complete."""
        summary = self.stored_summary()
        if summary is None or summary["kind"] != "audit":
            raise UsageError(f"{self.path} is not an audit. Name the folder that one wrote.")
        if summary.get(needed, False) is False:
            raise UsageError(f"The audit in {self.path} is unfinished. Its command resumes it.")
        return summary

    def check(self, identity: dict[str, Any], overwrite: bool) -> None:
        """Refuse a folder that holds anything but a run whose summary has these values."""
        if self.path.exists() and not self.path.is_dir():
            raise UsageError(f"{self.path} is a file. Give `output=` a folder.")
        stored = self.stored_summary()
        if overwrite or not any(self._visible_files()):
            return
        if stored is None or any(stored.get(key) != value for key, value in identity.items()):
            raise self.taken(
                f"another {stored['kind']}" if stored else "files that are not an audit's"
            )

    def taken(self, holding: str) -> UsageError:
        return UsageError(
            f"{self.path} holds {holding}. Choose another `output=`, or add `overwrite=True`."
        )

    @contextmanager
    def claim(self, identity: dict[str, Any], overwrite: bool) -> Iterator[None]:
        """Mark the folder as this run's. Overwriting removes an earlier run's files, no others."""
        self.check(identity, overwrite)
        self.path.mkdir(parents=True, exist_ok=True)
        stored = self.stored_summary()
        if overwrite:
            own = self.report, self.counterfactuals, self.judge_labels, self.replay, self.checks
            for file in (*own, self.path / "reader.jsonl", *self.corrections.glob("[0-9]*.jsonl")):
                file.unlink(missing_ok=True)
        # An audit replaces its own results, once it holds the lock on them.
        if overwrite and stored and stored["kind"] != identity["kind"]:
            self.results.unlink(missing_ok=True)
        before = self._sizes()
        kept = {
            k: v for k, v in (stored or {}).items() if k in ("findings", "labels") and not overwrite
        }
        self.write_unfinished(identity | kept)
        try:
            yield
        except UsageError:
            # A run that is refused has changed nothing, so the earlier one stands.
            if stored and not overwrite and self._sizes() == before:
                self._write_summary(stored)
            raise

    def write_unfinished(self, values: dict[str, Any]) -> None:
        self._write_summary(values | {"complete": False})

    def finish(self, figures: dict[str, Any], gates: Sequence[AnyGate]) -> AuditResult:
        """Written last, so that `complete` vouches for the other files."""
        gated = {
            "gates": [gate.to_dict() for gate in gates],
            "passed": all(gate.passed for gate in gates),
        }
        summary = self._write_summary(figures | gated | {"complete": True})
        return AuditResult(self.report, summary, gates)

    def _write_summary(self, values: dict[str, Any]) -> dict[str, Any]:
        summary = {"format_version": FORMAT_VERSION, **values}
        write_atomically(self.summary, json.dumps(summary, indent=2).encode() + b"\n")
        return summary

    def _sizes(self) -> list[int]:
        return [file.stat().st_size for file in (self.results, self.replay) if file.exists()]

    def _visible_files(self) -> Iterator[Path]:
        return self.path.glob("[!.]*")
