"""The output folder of an audit or a replay: its files, their checksums, and overwriting rules.

A finished folder is never changed in place. A new run writes to a `.draft` folder inside it, and
the draft's files replace the old ones only when that run has finished too.
"""

from __future__ import annotations

import hashlib
import json
import os
import re
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from textattack_cf.auditing.gates import Verdict
from textattack_cf.auditing.result import AuditResult
from textattack_cf.cache import digest, write_atomically
from textattack_cf.errors import UsageError
from textattack_cf.runs.resume import open_log

FORMAT_VERSION = 1
_DATA_FILES = (
    *(f"{name}.jsonl" for name in ("results", "replay", "judge", "checks", "reader")),
    *(f"{name}/[0-9]*.jsonl" for name in ("corrections", "labels")),
)
"""Patterns for the files whose checksums the summary records."""
_VERDICT_KEYS = ("verdict", "passed", "gates", "no_worse")
_WITHDRAWN = "NO VERDICT: The last run into this folder has not finished. This is an earlier one."
_VERDICT_ON_THE_PAGE = re.compile(
    rb'<h2 id="headline".*?</h2>(.*?)(?:<section id="gates">.*?</section>)', re.DOTALL
)


class FolderTaken(UsageError):
    """The output folder holds something that this run may not replace."""


class AuditFolder:
    """The paths of a run's files, and the steps by which a run claims and finishes the folder."""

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

    def other_label(self, number: int) -> Path:
        """Return the file of predictions for one of the summary's `other_labels`."""
        return self.path / "labels" / f"{number}.jsonl"

    def stored_summary(self) -> dict[str, Any] | None:
        """Return summary.json, or None unless it is one of ours."""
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
        """Return an audit's summary. Refuse a damaged audit, or one without the entry `needed`."""
        summary = self.stored_summary()
        if summary is None and self.summary.exists() and self.results.exists():
            raise UsageError(f"The audit in {self.path} is damaged: summary.json cannot be read.")
        if summary is None or summary["kind"] != "audit":
            raise UsageError(f"{self.path} is not an audit. Name the folder that one wrote.")
        if summary.get(needed, False) is False:
            raise UsageError(f"The audit in {self.path} is unfinished. Its command resumes it.")
        if damage := self._damage(summary):
            raise UsageError(
                f"The audit in {self.path} is damaged: {damage}. Restore it, or audit again."
            )
        return summary

    def check_free(self, kind: str, overwrite: bool) -> None:
        """Refuse a folder that holds anything but an undamaged run of this kind."""
        if self.path.exists() and not self.path.is_dir():
            raise FolderTaken(f"{self.path} is a file. Give `output=` a folder.")
        stored = self.stored_summary()
        # The commands that a report prints overwrite their own replays, and must lose no audit.
        if kind == "replay" and stored and stored["kind"] == "audit":
            raise FolderTaken(f"{self.path} holds an audit. Give the replay another `output=`.")
        if overwrite or not any(self.path.glob("[!.]*")):
            return
        if stored is None or stored["kind"] != kind:
            raise self.taken_error(
                f"another {stored['kind']}" if stored else "files that are not an audit's"
            )
        if kind == "audit" and not self._draft.is_finished and (damage := self._damage(stored)):
            raise self.taken_error(f"a damaged audit ({damage})")

    def taken_error(self, holding: str) -> FolderTaken:
        """Return the error that says what the folder already holds."""
        return FolderTaken(
            f"{self.path} holds {holding}. Choose another `output=`, or add `overwrite=True`."
        )

    @property
    def is_finished(self) -> bool:
        """Whether the folder holds a complete run."""
        return bool((self.stored_summary() or {}).get("complete"))

    @contextmanager
    def claim(
        self, kind: str, overwrite: bool, key: str, difference: Callable[[AuditFolder], str | None]
    ) -> Iterator[AuditFolder]:
        """Lock the folder, and yield the one to write in: itself, or a draft if it is finished.

        Args:
            kind: "audit" or "replay".
            overwrite: Whether to start again, whatever the folder holds.
            key: Tells this run from others, so that an interrupted replacement can resume.
            difference: Describes what a folder holds, if that is not part of this run.
        """
        self.check_free(kind, overwrite)
        with open_log(self.path / "run"):
            draft = self._draft
            if draft.is_finished:  # A run was killed while it moved its files.
                self._adopt(draft)
            draft_summary = draft.stored_summary() or {}
            is_replacing = not overwrite and draft_summary.get("replaces") == key
            if not overwrite and (held := difference(draft if is_replacing else self)):
                raise self.taken_error(held)
            if not self.is_finished:
                self._start_in_place(kind, overwrite)
                yield self
                return
            is_adding = bool(draft_summary) and not overwrite and "replaces" not in draft_summary
            is_resumed = is_replacing or is_adding
            if not is_resumed:
                shutil.rmtree(draft.path, ignore_errors=True)
                if not overwrite:
                    for file in self._data_files():
                        (draft.path / file).parent.mkdir(parents=True, exist_ok=True)
                        shutil.copyfile(self.path / file, draft.path / file)
                # Written last, since a draft without it is thrown away.
                draft._write_summary({"kind": kind} | ({"replaces": key} if overwrite else {}))
            try:
                yield draft
            except FolderTaken:
                if not is_resumed:
                    shutil.rmtree(draft.path)
                raise

    def write_unfinished(self, values: dict[str, Any]) -> None:
        """Add `values` to the summary, and mark it as incomplete."""
        self._write_summary((self.stored_summary() or {}) | values | {"complete": False})

    def finish(self, draft: AuditFolder, values: dict[str, Any], verdict: Verdict) -> AuditResult:
        """Write the final summary with the other files' checksums, and put the draft in place."""
        files = {file: _file_entry(draft.path / file) for file in draft._data_files()}
        # The verdict comes early in the file, where a person looks.
        summary = {"format_version": FORMAT_VERSION, "kind": values["kind"], **verdict.to_dict()}
        summary |= values | {"files": files, "complete": True}
        summary = draft._write_summary(summary | {"summary_digest": _summary_digest(summary)})
        if draft is not self:
            self._adopt(draft)
        return AuditResult(self.report, summary, verdict)

    @contextmanager
    def withdrawing_verdict(self, kind: str) -> Iterator[None]:
        """Take an earlier run's verdict out of its summary and page, while a run of `kind` starts.

        That is done first, so that no verdict stands after a run that fails or is killed. An audit
        that is refused the folder never began, so the verdict is then put back.
        """
        stored, originals = self.stored_summary(), {}
        if stored and stored["kind"] == kind and stored.get("gates"):
            originals = {f: f.read_bytes() for f in (self.summary, self.report) if f.exists()}
            stored.pop("no_worse", None)
            self._write_summary(stored | {"verdict": _WITHDRAWN, "passed": False, "gates": []})
        if page := originals.get(self.report):
            headline = rf'<h2 id="headline">{_WITHDRAWN}</h2>\1'.encode()
            write_atomically(self.report, _VERDICT_ON_THE_PAGE.sub(headline, page, 1))
        try:
            yield
        except FolderTaken:
            for file, content in originals.items() if kind == "audit" else ():
                write_atomically(file, content)
            raise

    @property
    def _draft(self) -> AuditFolder:
        return AuditFolder(self.path / ".draft")

    def _start_in_place(self, kind: str, overwrite: bool) -> None:
        if overwrite:
            for file in self._data_files():
                (self.path / file).unlink()
        if overwrite or not self.stored_summary():
            self.report.unlink(missing_ok=True)
            self._write_summary({"kind": kind, "complete": False})

    def _adopt(self, draft: AuditFolder) -> None:
        """Move a finished draft's files here. If this is cut short, it can be done again."""
        kept = (draft.stored_summary() or {})["files"]
        for file in set(self._data_files()) - set(kept):
            (self.path / file).unlink()
        for file in [*kept, self.counterfactuals.name, self.report.name, self.summary.name]:
            if (draft.path / file).exists():
                (self.path / file).parent.mkdir(exist_ok=True)
                (draft.path / file).replace(self.path / file)
        shutil.rmtree(draft.path)

    def _damage(self, summary: dict[str, Any]) -> str | None:
        """Say how a finished audit's files differ from what its summary records."""
        if not summary.get("complete"):
            return None
        if summary.get("summary_digest") not in (None, _summary_digest(summary)):
            return "summary.json has been changed"
        files = summary.get("files")
        if not files:  # Earlier releases stored no checksums, but their summaries count the rows.
            files = {self.results.name: {"rows": summary["rows"]}}
            if summary.get("judge") and summary["disputed_rate"]["total"]:
                files[self.judge_labels.name] = {"rows": summary["statuses"]["flipped"]}
        for file, recorded in files.items():
            if not (self.path / file).exists():
                return f"{file} is missing"
            found = _file_entry(self.path / file)
            if found["rows"] != recorded["rows"]:
                return f"{file} has {found['rows']:,} rows, and had {recorded['rows']:,}"
            if found["sha256"] != recorded.get("sha256", found["sha256"]):
                return f"{file} has been changed"
        return None

    def _data_files(self) -> list[str]:
        found = (file for pattern in _DATA_FILES for file in sorted(self.path.glob(pattern)))
        return [file.relative_to(self.path).as_posix() for file in found]

    def _write_summary(self, values: dict[str, Any]) -> dict[str, Any]:
        summary = {"format_version": FORMAT_VERSION, **values}
        self.path.mkdir(parents=True, exist_ok=True)
        write_atomically(self.summary, json.dumps(summary, indent=2).encode() + b"\n")
        return summary


def _summary_digest(summary: dict[str, Any]) -> str:
    """Return a checksum of a summary as it is stored, without the verdict that may be withdrawn."""
    kept = {k: v for k, v in summary.items() if k not in (*_VERDICT_KEYS, "summary_digest")}
    return digest(json.loads(json.dumps(kept)))


def _file_entry(path: Path) -> dict[str, Any]:
    """Return a file's line count and checksum. Line ends are ignored, as git may change them."""
    rows, sha256 = 0, hashlib.sha256()
    with path.open("rb") as lines:
        for line in filter(None, map(bytes.strip, lines)):
            rows += 1
            sha256.update(line + b"\n")
    return {"rows": rows, "sha256": sha256.hexdigest()}
