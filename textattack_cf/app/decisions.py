"""What the user has accepted and rejected, kept in a file as soon as it is decided."""

from __future__ import annotations

import codecs
import json
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, TextIO

from textattack_cf.augmenting.output import NewRow, write_csv
from textattack_cf.cache import digest, write_atomically
from textattack_cf.errors import UsageError
from textattack_cf.runs.resume import open_log

_OPENING = b'{"row"'


@dataclass(frozen=True)
class Decision:
    original: dict[str, str]
    edited: dict[str, str]
    label: str
    source_row: int | None = None
    accepted: bool = False
    time: float = field(default_factory=time.time)
    offered: dict[str, str] | None = None
    """The search's result, of which `edited` may be a correction."""

    @property
    def key(self) -> str:
        """A later decision on the same result, or on a correction of it, replaces this one."""
        return digest(list(self.original.values()), list((self.offered or self.edited).values()))


_FIELDS = Decision.__dataclass_fields__.keys()


class Decisions:
    def __init__(self, path: Path) -> None:
        self.path, self._lock = path, threading.RLock()
        self.read()  # A file of another kind is refused before the page opens.

    def read(self) -> dict[str, Decision]:
        """By key, the oldest first."""
        try:
            with self._lock:
                content = self.path.read_bytes() if self.path.exists() else b""
            found = [
                Decision(**{name: entry[name] for name in entry.keys() & _FIELDS})
                for entry in _entries(content)
            ]
            found.sort(key=lambda each: each.time)
        except (ValueError, TypeError, AttributeError, IsADirectoryError):
            raise UsageError(
                f"{self.path} holds something else than decisions. Name another with `decisions=`."
            ) from None
        return {each.key: each for each in found}

    def add(self, decision: Decision) -> None:
        with self._lock, open_log(self.path) as log:  # Another page's process may share the file.
            decided = self.read() | {decision.key: decision}
            lines = (json.dumps({"row": key, **asdict(each)}) for key, each in decided.items())
            log.path.touch()
            mode = log.path.stat().st_mode
            write_atomically(log.path, "".join(f"{line}\n" for line in lines).encode())
            log.path.chmod(mode)

    def export(
        self, file: TextIO, columns: Sequence[str], label_column: str, spelt: Mapping[str, str]
    ) -> None:
        """The accepted edits, as `augment` writes its rows. `columns` may name a spare second."""
        # Two results may have been corrected to one text.
        latest = {digest(each.original, each.edited): each for each in self.read().values()}
        accepted = [each for each in latest.values() if each.accepted]
        columns = columns[: max((len(each.edited) for each in accepted), default=len(columns))]
        rows = (
            NewRow(
                dict(zip(columns, [*each.edited.values(), ""], strict=False)),
                spelt.get(each.label, each.label),
                "" if each.source_row is None else each.source_row,
            )
            for each in accepted
        )
        write_csv(file, [*columns, label_column], rows)


def _entries(content: bytes) -> Iterator[dict[str, Any]]:
    """An editor may have left a byte-order mark, blank lines, or no end to the last line."""
    lines = content.removeprefix(codecs.BOM_UTF8).splitlines(keepends=True)
    for line in filter(bytes.strip, lines):
        try:
            yield json.loads(line)
        except ValueError:
            # A kill or a full disk may have cut an earlier version's last line short.
            if line.endswith((b"\n", b"\r")) or not _OPENING.startswith(line[: len(_OPENING)]):
                raise
