"""Making OpenVINO's 8-bit copy of a checkpoint, once."""

from __future__ import annotations

import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import huggingface_hub as hub
import psutil
from filelock import FileLock
from tqdm import tqdm

from textattack_cf.cache import cache_path
from textattack_cf.errors import UsageError, first_line
from textattack_cf.models.engine.base import ADVICE, Checkpoint

NO_TELEMETRY = {"OPENVINO_TELEMETRY_OPTOUT": "1", "HF_HUB_DISABLE_TELEMETRY": "1"}
_EXPORT = "optimum.commands.optimum_cli export openvino --weight-format int8 --library transformers"
# In bytes for each byte of a 16-bit checkpoint, as measured on the default model.
_MEMORY, _SCRATCH, _RESULT = 1.5, 1.0, 0.5
_BAR = "{l_bar}{bar}| {elapsed}"
_OTHER_FILES = ["*.json", "*.txt", "*.jinja", "*.model"]


class NotConvertible(Exception):
    """OpenVINO does not know this kind of model."""


def converted(checkpoint: Checkpoint) -> Path:
    """The folder has its name only when it is whole."""
    folder = cache_path("editors", checkpoint.key)
    with FileLock(folder.with_suffix(".lock")):
        if not folder.exists():
            for interrupted in folder.parent.glob(f"{folder.name}.partial*"):
                shutil.rmtree(interrupted, ignore_errors=True)
            source, size = _downloaded(checkpoint.name, folder.parent)
            with tempfile.TemporaryDirectory(
                "", f"{folder.name}.partial", folder.parent
            ) as scratch:
                _export(checkpoint.name, source, size, Path(scratch)).rename(folder)
    return folder


def require_memory(size: float, purpose: str) -> None:
    if (free := psutil.virtual_memory().available) < size:
        raise UsageError(
            f"{purpose} takes {_amount(size)} of memory, and {_amount(free)} is free. Close other "
            "programs, or set the option llm to a smaller model or one on a server."
        )


def _downloaded(name: str, destination: Path) -> tuple[Path, int]:
    """The checkpoint's folder, and the size of its weights. Room is checked before it is used."""
    is_folder = Path(name).is_dir()
    source = Path(name if is_folder else hub.snapshot_download(name, local_files_only=True))
    weights = _weights({file.name: file.stat().st_size for file in source.iterdir()})
    try:
        if not is_folder and not hub.constants.HF_HUB_OFFLINE:
            files = _weights(dict.fromkeys(hub.list_repo_files(name, revision=source.name), 0))
            urls = {file: hub.hf_hub_url(name, file, revision=source.name) for file in files}
            weights = {file: hub.get_hf_file_metadata(url).size or 0 for file, url in urls.items()}
        missing = sum(size for file, size in weights.items() if not (source / file).exists())
        size = sum(weights.values())
        require_memory(_MEMORY * size, f"Converting {name}")
        _require_disk(source, missing, "HF_HOME")
        shared = missing if source.stat().st_dev == destination.stat().st_dev else 0
        _require_disk(destination, shared + (_SCRATCH + _RESULT) * size, "TEXTATTACK_CF_CACHE")
        download = f"downloading {_amount(missing)}, and " if missing else ""
        print(
            f"First use of {name}: {download}converting it to 8 bits, which takes a few minutes "
            f"and leaves {_amount(_RESULT * size)} in {destination}.",
            file=sys.stderr,
        )
        if missing:
            patterns = [*weights, *_OTHER_FILES]
            hub.snapshot_download(name, revision=source.name, allow_patterns=patterns)
    except OSError as error:
        raise UsageError(f"Cannot download {name!r} ({first_line(error)[:160]}).") from error
    if not size:
        raise UsageError(f"{name!r} has no weights here. {ADVICE}")
    return source, size


def _weights(sizes: dict[str, int]) -> dict[str, int]:
    for start, end in (("model", ".safetensors"), ("pytorch_model", ".bin"), ("adapter_model", "")):
        if found := {
            f: size for f, size in sizes.items() if f.startswith(start) and f.endswith(end)
        }:
            return found
    return {}


def _require_disk(folder: Path, size: float, variable: str) -> None:
    if (free := shutil.disk_usage(folder).free) < size:
        raise UsageError(
            f"The chat model needs {_amount(size)} of disk in {folder}, and {_amount(free)} is "
            f"free. Make room, or set {variable} to a folder on another disk."
        )


def _export(name: str, source: Path, size: int, scratch: Path) -> Path:
    """In a process of its own, which gives its memory back and may be killed for lack of it."""
    result, log = scratch / "model", scratch / "log"
    task = ["--task", "text-generation-with-past", "--model", str(source), str(result)]
    environment = os.environ | NO_TELEMETRY | {"HF_HUB_OFFLINE": "1", "TMPDIR": str(scratch)}
    command = [sys.executable, "-P", "-m", *_EXPORT.split(), *task]
    total = (_SCRATCH + _RESULT) * size
    # Away from a terminal each update is a new line of a log.
    pause = 1 if sys.stderr.isatty() else 10
    with log.open("w") as output, tqdm(desc="Converting", total=total, bar_format=_BAR) as bar:
        process = subprocess.Popen(command, stdout=output, stderr=output, env=environment)
        try:
            while process.returncode is None:
                with suppress(subprocess.TimeoutExpired):
                    process.wait(pause)
                with suppress(FileNotFoundError):  # The exporter removes files as it goes.
                    written = sum(file.stat().st_size for file in scratch.rglob("*"))
                    bar.n = total if process.returncode == 0 else max(bar.n, min(written, total))
                bar.refresh()
        finally:
            process.kill()
            process.wait()
    if process.returncode < 0:
        raise UsageError(f"The conversion of {name} was killed, most likely for lack of memory.")
    if process.returncode or not (result / "openvino_detokenizer.xml").exists():
        last_words = log.read_text(errors="replace").strip().rpartition("\n")[2][:200]
        raise NotConvertible(f"OpenVINO cannot convert {name} ({last_words}).")
    return result


def _amount(size: float) -> str:
    return str(tqdm.format_sizeof(size, "B"))
