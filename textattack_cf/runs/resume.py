"""`Log`: a JSONL file with a line for each finished row, from which an interrupted run resumes."""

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

from textattack_cf.cache import replacing
from textattack_cf.errors import UsageError

Entry = dict[str, Any]
"""One line of a log. Its key `row` is the index of its input row."""


@contextmanager
def open_log(path: Path, opening: bytes = b"{") -> Iterator[Log]:
    """Yield the `Log` at `path`, and lock out other writers meanwhile."""
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    lock = path.with_name(f".{path.name}.lock")  # Beside the file, where every writer finds it.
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
    """A run's finished rows. To resume, `keep` the valid entries, and `extend` with the rest."""

    path: Path
    opening: bytes
    """How each line starts. This tells a half-written last line from the text of another file."""

    def __iter__(self) -> Iterator[Entry]:
        """Yield the entries. A line that is not a JSON object gives an empty one."""
        return (entry for entry, _ in self._entries_and_sizes())

    def keep(self, is_valid: Callable[[Entry], bool]) -> set[int]:
        """Cut the file down to the last valid entry of each row, in the order of the rows.

        Returns:
            The indices of the rows that were kept.
        """
        spans, offset = {}, 0  # By row: where its line starts, and its size in bytes.
        for entry, size in self._entries_and_sizes():
            if "row" in entry and is_valid(entry):
                spans[entry["row"]] = offset, size
            offset += size
        kept = [spans[row] for row in sorted(spans)]
        *new_starts, new_size = accumulate((size for _, size in kept), initial=0)
        with self._reporting_write_errors():
            if new_starts == [start for start, _ in kept]:  # No kept line has to move.
                with self.path.open("ab") as file:
                    file.truncate(new_size)
            else:
                self._rewrite(kept)
        return set(spans)

    def extend(self, entries: Iterable[Entry]) -> None:
        """Append each entry as it comes. At the end, sort the file by row."""
        try:
            for entry in entries:
                with self._reporting_write_errors(), self.path.open("ab") as file:
                    file.write(json.dumps(entry).encode() + b"\n")
        finally:
            self.keep(lambda entry: True)

    def _rewrite(self, spans: list[tuple[int, int]]) -> None:
        """Replace the file by these (start, size) parts of it."""
        with replacing(self.path) as copy, self.path.open("rb") as old, copy.open("wb") as new:
            shutil.copymode(self.path, copy)
            for start, size in spans:
                old.seek(start)
                new.write(old.read(size))

    def _entries_and_sizes(self) -> Iterator[tuple[Entry, int]]:
        with suppress(FileNotFoundError), self.path.open("rb") as lines:
            for line in lines:
                if not line.endswith(b"\n") and self.opening.startswith(line[: len(self.opening)]):
                    return  # A kill or a full disk cut the last line short.
                try:
                    yield json.loads(line) if line.startswith(b"{") else {}, len(line)
                except ValueError:
                    yield {}, len(line)

    @contextmanager
    def _reporting_write_errors(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise UsageError(
                f"Cannot write {self.path}: {error.strerror or error}. The finished rows are "
                "kept; put it right, and the same command resumes."
            ) from error
