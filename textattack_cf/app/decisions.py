"""What the user has accepted and rejected, kept in a file as soon as it is decided."""

from __future__ import annotations

import threading
import time
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import TextIO

from textattack_cf.augmenting.output import NewRow, write_csv
from textattack_cf.cache import digest
from textattack_cf.errors import UsageError
from textattack_cf.runs.resume import Log, open_log

_OPENING = b'{"row"'


@dataclass(frozen=True)
class Decision:
    original: dict[str, str]
    edited: dict[str, str]
    label: str
    source_row: int | None = None
    accepted: bool = False
    time: float = field(default_factory=time.time)

    @property
    def key(self) -> str:
        """A later decision on the same edit replaces an earlier one."""
        return digest(list(self.original.values()), list(self.edited.values()))


class Decisions:
    def __init__(self, path: Path) -> None:
        self.path, self._writing = path, threading.Lock()
        self.read()  # A file of another kind is refused before the page opens.

    def read(self) -> dict[str, Decision]:
        """By key, the oldest first."""
        try:
            found = [
                Decision(**{name: entry[name] for name in Decision.__dataclass_fields__})
                for entry in Log(self.path, _OPENING)
            ]
        except (KeyError, IsADirectoryError):
            raise UsageError(
                f"{self.path} holds something else than decisions. Name another with `decisions=`."
            ) from None
        return {each.key: each for each in sorted(found, key=lambda each: each.time)}

    def add(self, decision: Decision) -> None:
        with self._writing, open_log(self.path, _OPENING) as log:
            log.keep(bool)
            log.extend([{"row": decision.key, **asdict(decision)}])

    def export(
        self, file: TextIO, columns: Sequence[str], label_column: str, spelt: Mapping[str, str]
    ) -> None:
        """The accepted edits, as `augment` writes its rows. `columns` may name a spare second."""
        accepted = [each for each in self.read().values() if each.accepted]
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
