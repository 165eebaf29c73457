"""Where fitted heads, word tables and chat answers are kept between runs."""

from __future__ import annotations

import hashlib
import json
import os
import uuid
from pathlib import Path

import platformdirs


def digest(*parts: object) -> str:
    """A short key that changes with any of the parts, which must be JSON values."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:32]


def cache_path(kind: str, name: str) -> Path:
    root = os.environ.get("TEXTATTACK_CF_CACHE") or platformdirs.user_cache_dir("textattack_cf")
    folder = Path(root, kind)
    folder.mkdir(parents=True, exist_ok=True)
    return folder / name


def write_atomically(path: Path, content: bytes) -> None:
    """Write so that neither a kill nor a second writer can leave half a file."""
    partial = path.with_name(f".{path.name}.{uuid.uuid4().hex}")
    try:
        partial.write_bytes(content)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
