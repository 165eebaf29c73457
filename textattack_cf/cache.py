"""Where fitted heads, word tables and chat answers are kept between runs."""

from __future__ import annotations

import hashlib
import json
import logging
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import platformdirs

logger = logging.getLogger(__name__)


def digest(*parts: object) -> str:
    """A short key that changes with any of the parts, which must be JSON values."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:32]


def files_version(path: str | os.PathLike[str]) -> str | None:
    """Return a key that changes with a file or a folder's files, or None if there are none."""
    files = sorted(Path(path).iterdir()) if os.path.isdir(path) else [Path(path)]
    stats = [(os.path.realpath(file), file.stat()) for file in files if os.path.isfile(file)]
    stamps = [(name, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns) for name, stat in stats]
    return digest(stamps) if stamps else None


def cache_path(kind: str, name: str) -> Path:
    """Return where to read and write an entry.

    If the cache cannot be written, that is in a temporary folder, which links to an entry that the
    cache already has.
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
    logger.warning(
        "Cannot write to the cache %s, so what this run works out is not kept. Name another "
        "folder with the variable TEXTATTACK_CF_CACHE.",
        root,
    )
    return TemporaryDirectory(prefix="textattack_cf-")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a file to write, which then takes the place of `path` whole or not at all."""
    partial = path.with_name(f".{path.name}.{uuid.uuid4().hex}")
    try:
        yield partial
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_atomically(path: Path, content: bytes) -> None:
    """Write so that neither a kill nor a second writer can leave half a file."""
    with replacing(path) as partial:
        partial.write_bytes(content)
