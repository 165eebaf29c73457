"""The one way to resume: a JSONL file with a line for each finished row."""

from __future__ import annotations

import json
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from textattack_cf.errors import UsageError

Entry = dict[str, Any]


@contextmanager
def open_log(path: Path, opening: bytes = b"{") -> Iterator[Log]:
    """The log at `path`, for this writer alone. Each of its lines starts with `opening`."""
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    lock = path.with_name(f".{path.name}.lock")  # Beside it, where every writer will look.
    try:
        held = FileLock(lock).acquire(timeout=0)
    except Timeout:
        raise UsageError(f"Another run is writing {path}. Wait, or name another output.") from None
    with held:
        try:
            yield Log(path, opening)
        finally:
            with suppress(OSError):
                lock.unlink()


@dataclass(frozen=True)
class Log:
    """Entries are objects with a `row`. `keep` those that still hold, then `extend` by the rest."""

    path: Path
    opening: bytes

    def __iter__(self) -> Iterator[Entry]:
        """A line that is no JSON object gives an empty entry."""
        return (entry for entry, _ in self._lines())

    def keep(self, holds: Callable[[Entry], bool]) -> set[int]:
        """Leave one line for each row whose entry holds, in order of rows. Returns those rows."""
        spans, start = {}, 0
        for entry, size in self._lines():
            if "row" in entry and holds(entry):
                spans[entry["row"]] = start, size
            start += size
        kept = [spans[row] for row in sorted(spans)]
        *starts, end = accumulate((size for _, size in kept), initial=0)
        with self._writing(), self.path.open("a+b") as file:
            if starts == [start for start, _ in kept]:
                file.truncate(end)
                return set(spans)
            with (partial := self.path.with_name(f".{self.path.name}.part")).open("wb") as copy:
                for start, size in kept:
                    file.seek(start)
                    copy.write(file.read(size))
            file.close()
            shutil.copymode(self.path, partial)
            partial.replace(self.path)
        return set(spans)

    def extend(self, entries: Iterable[Entry]) -> None:
        """Write each entry as it comes. Those that fill gaps take their places at the end."""
        try:
            for entry in entries:
                with self._writing(), self.path.open("ab") as file:
                    file.write(json.dumps(entry).encode() + b"\n")
        finally:
            self.keep(bool)

    def _lines(self) -> Iterator[tuple[Entry, int]]:
        with suppress(FileNotFoundError), self.path.open("rb") as lines:
            for line in lines:
                if not line.endswith(b"\n") and self.opening.startswith(line[: len(self.opening)]):
                    return  # A kill or a full disk cut this line short.
                try:
                    yield json.loads(line) if line.startswith(b"{") else {}, len(line)
                except ValueError:
                    yield {}, len(line)

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise UsageError(
                f"Cannot write {self.path}: {error.strerror or error}. The finished rows are "
                "kept; put it right, and the same command resumes."
            ) from error
