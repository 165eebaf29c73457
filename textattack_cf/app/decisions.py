"""The results that the user has accepted or rejected, their file, and their export as rows."""

from __future__ import annotations

import codecs
import json
import time
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from filelock import FileLock
from more_itertools import unique_everseen

from textattack_cf.augmenting.output import SOURCE_COLUMN
from textattack_cf.cache import json_lines, write_atomically
from textattack_cf.errors import UsageError
from textattack_cf.text.cells import Cells, cells_of, with_cells

# How each line of the file starts.
_OPENING = b'{"row"'


@dataclass(frozen=True)
class Decision:
    """The user's latest decision on one result of a search."""

    id: str
    """The result's id, which stays when the user edits its text. The file calls it `row`."""
    original: dict[str, str]
    """The text that was searched, with any other cells that the model reads."""
    edited: dict[str, str]
    label: str
    source_row: int | None = None
    accepted: bool = False
    time: float = 0.0
    offered: dict[str, str] | None = None
    """The search's result, of which `edited` may be a correction."""
    label_chosen: bool = True
    """Whether the user picked the label, and did not just take the one suggested."""
    model: str | None = None
    """The classifier that was served. Older files do not say."""
    revision: str = ""
    """A random id for this decision, by which a repeated or outdated request is recognised."""

    def to_dict(self) -> dict[str, Any]:
        """Return the decision's line in the file."""
        values = vars(self).copy()
        return {"row": values.pop("id"), **values, **cells_of(self.original).to_json()}

    @classmethod
    def from_dict(cls, line: Mapping[str, Any]) -> Decision:
        """Read a line of the file. Keys that the user has added are ignored."""
        values = {name: line[name] for name in line.keys() & cls.__dataclass_fields__.keys()}
        values["id"] = line["row"]
        for side in ("original", "edited"):
            values[side] = with_cells(line[side], Cells.from_json(line))
        return cls(**values)


class Decisions:
    """A JSONL file with one line for each decided result. Several processes may share it."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.read()  # A file of another kind is refused before the page opens.

    def read(self) -> dict[str, Decision]:
        """Return the decisions by id, the oldest first."""
        try:
            content = self.path.read_bytes() if self.path.exists() else b""
            found = sorted(
                map(Decision.from_dict, _parse_lines(content)), key=lambda each: each.time
            )
        except (ValueError, TypeError, KeyError, AttributeError, IsADirectoryError):
            raise UsageError(
                f"{self.path} holds something else than decisions. Name another with `decisions=`."
            ) from None
        return {each.id: each for each in found}

    def add(self, decision: Decision, replaces: Collection[str] = ()) -> None:
        """Store a decision. Storing the same revision again changes nothing.

        Args:
            decision: The decision. Its time is set here.
            replaces: The revisions of this result that the user knew of when deciding.

        Raises:
            UsageError: The result has a decision that the user has not seen.
        """
        path = self.path.resolve()
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(path.with_name(f".{path.name}.lock")):
            decided = self.read()
            if stored := decided.pop(decision.id, None):
                if stored.revision and stored.revision == decision.revision:
                    return
                if stored.revision not in replaces:
                    raise UsageError("Another tab has decided on this result meanwhile.")
            # Decisions are ordered by time, so that must not fall even if the clock is set back.
            now = max([time.time(), *(each.time for each in decided.values())])
            lines = [each.to_dict() for each in (*decided.values(), replace(decision, time=now))]
            path.touch()  # The file that replaces this one must get the same permissions.
            mode = path.stat().st_mode
            write_atomically(path, json_lines(lines).encode())
            path.chmod(mode)


def training_rows(
    decisions: Iterable[Decision],
    columns: Sequence[str] = (),
    label_column: str = "label",
    spellings: Mapping[str, object] | None = None,
) -> list[dict[str, Any]]:
    """Turn the accepted decisions into rows like `augment`'s. Identical rows are given once.

    Args:
        decisions: The decisions on one model.
        columns: The names for the texts. The second is used only if some decision is on a pair. By
            default the texts keep their own names.
        label_column: The name for the label.
        spellings: Each label as the input has it.

    Returns:
        For each row its texts, the other cells that the model reads, its label and `source_row`.
    """
    accepted = [each for each in decisions if each.accepted]
    width = max((len(each.edited) for each in accepted), default=0)
    rows = []
    for each in accepted:
        names = columns[:width] if len(columns) >= len(each.edited) else each.edited
        # A single text among pairs gets an empty second text.
        row: dict[str, Any] = dict(zip(names, [*each.edited.values(), ""], strict=False))
        row |= cells_of(each.original).to_json().get("cells", {})
        row[label_column] = (spellings or {}).get(each.label, each.label)
        rows.append(row | {SOURCE_COLUMN: each.source_row})
    return list(unique_everseen(rows, json.dumps))


def _parse_lines(content: bytes) -> Iterator[dict[str, Any]]:
    """Yield each line's JSON, despite a byte-order mark, blank lines or a half-written end."""
    lines = content.removeprefix(codecs.BOM_UTF8).splitlines(keepends=True)
    for line in filter(bytes.strip, lines):
        try:
            yield json.loads(line)
        except ValueError:
            # Only a last line that a kill or a full disk has cut short is passed over.
            if line.endswith((b"\n", b"\r")) or not _OPENING.startswith(line[: len(_OPENING)]):
                raise
