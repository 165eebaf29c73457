"""The cache on disk, and safe writing of files.

The cache keeps fitted heads, word tables and chat answers between runs.
"""

from __future__ import annotations

import hashlib
import json
import logging
import os
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import platformdirs

logger = logging.getLogger(__name__)


def digest(*parts: object) -> str:
    """Return a short hash of the parts, which must be JSON values."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:32]


def files_version(path: str | os.PathLike[str]) -> str | None:
    """Return a key that changes with a file or a folder's files, or None if there are none."""
    files = sorted(Path(path).iterdir()) if os.path.isdir(path) else [Path(path)]
    stats = [(os.path.realpath(file), file.stat()) for file in files if os.path.isfile(file)]
    stamps = [(name, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns) for name, stat in stats]
    return digest(stamps) if stamps else None


def cache_path(kind: str, name: str) -> Path:
    """Return the path at which to read and write the entry `name` in the cache's folder `kind`.

    If the cache cannot be written, the path is in a temporary folder. An entry that the read-only
    cache already holds is linked there, so that it is still found.
    """
    root = os.environ.get("TEXTATTACK_CF_CACHE") or platformdirs.user_cache_dir("textattack_cf")
    folder = Path(root, kind).absolute()
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
    if os.path.isdir(folder) and os.access(folder, os.W_OK):
        return folder / name
    path = Path(_temporary_cache(root).name, kind, name)
    path.parent.mkdir(exist_ok=True)
    if os.access(folder / name, os.R_OK):
        with suppress(OSError):  # It is there already, or links are not allowed.
            path.symlink_to(folder / name)
    return path


@cache
def _temporary_cache(root: str) -> TemporaryDirectory[str]:
    """Warn once that `root` cannot be written, and return a folder that lasts until exit."""
    logger.warning(
        "Cannot write to the cache %s, so what this run works out is not kept. Name another "
        "folder with the variable TEXTATTACK_CF_CACHE.",
        root,
    )
    return TemporaryDirectory(prefix="textattack_cf-")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a temporary path to write, which replaces `path` only if the block succeeds."""
    partial = path.with_name(f".{path.name}.{uuid.uuid4().hex}")
    try:
        yield partial
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def json_lines(records: Iterable[object], ensure_ascii: bool = True) -> str:
    """Return the text of a JSONL file that holds these records."""
    return "".join(f"{json.dumps(record, ensure_ascii=ensure_ascii)}\n" for record in records)


def write_atomically(path: Path, content: bytes) -> None:
    """Write a file so that neither a kill nor a second writer can leave half of it."""
    with replacing(path) as partial:
        partial.write_bytes(content)
