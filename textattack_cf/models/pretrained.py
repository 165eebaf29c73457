"""Loading from the hub or a folder, with errors that name the fix.

What is in the Hugging Face cache is used as it is, with no word to the hub, until `refresh`.
"""

from __future__ import annotations

import logging
import re
import sys
from contextlib import suppress
from fnmatch import filter as matching
from functools import cache
from pathlib import Path
from typing import Any

import huggingface_hub as hub
import torch
import transformers
from tqdm import tqdm

from textattack_cf.cache import files_version
from textattack_cf.errors import UsageError, first_line
from textattack_cf.models.devices import best_device
from textattack_cf.models.store import MODELS

logger = logging.getLogger(__name__)

_HUB_SECONDS = 5
_ADVICE = (
    "Give a Hugging Face hub id that this machine can reach, or a folder written by "
    "save_pretrained."
)
# In the order in which transformers looks for them.
_WEIGHT_FILES = ("model*.safetensors", "pytorch_model*.bin", "adapter_model.*")
_LOADERS_WITHOUT_WEIGHTS = ("AutoTokenizer", "AutoConfig", "GenerationConfig")


def load_pretrained(
    auto_class: Any, name: str, role: str, advice: str = _ADVICE, gpu_dtype: Any = torch.float32
) -> tuple[Any, Any]:
    """A model on the best device, in float32 on a CPU, and its tokenizer."""
    device = best_device()
    dtype = torch.float32 if device.type == "cpu" else gpu_dtype
    model = load_model(auto_class, name, role, advice, dtype=dtype)
    return model.to(device), load_tokenizer(name)


def load_model(
    auto_class: Any, name: str, role: str, advice: str = _ADVICE, shared: bool = True, **how: Any
) -> Any:
    """Refuses a checkpoint that lacks the head for its role, which would be left random.

    A caller that will change the model asks for one that is not `shared`.
    """
    how.setdefault("dtype", torch.float32)
    if shared and (
        in_use := MODELS.checkpoints.get((auto_class, name, repr(how), model_version(name)))
    ):
        return in_use
    model, report = load(auto_class, name, role, advice, output_loading_info=True, **how)
    if report["missing_keys"]:
        raise UsageError(
            f"{name!r} is not a trained {role}: it has no weights for "
            f"{sorted(report['missing_keys'])[0]}. Name a model that was trained as one."
        )
    if shared:
        MODELS.checkpoints[auto_class, name, repr(how), model_version(name)] = model
    return model.eval().requires_grad_(False)


def model_version(name: str) -> str | None:
    """Return a key that changes with a folder's files, or else the commit that the cache holds."""
    if Path(name).exists():
        return files_version(name)
    with suppress(ValueError):  # It is no hub id, as loading will say.
        if isinstance(config := hub.try_to_load_from_cache(name, "config.json"), str):
            return Path(config).parent.name
    return None


def load_tokenizer(name: str) -> Any:
    return load(transformers.AutoTokenizer, name, "tokenizer")


@MODELS.loads
def load(loader: Any, name: str, role: str, advice: str = _ADVICE, **how: Any) -> Any:
    """The one call of `from_pretrained`: for a model, a tokenizer or a config."""
    verbosity = transformers.logging.get_verbosity()
    transformers.logging.set_verbosity_error()
    try:
        if not Path(name).exists():
            # Each kind of tokenizer fails in a way of its own when a file is missing.
            with suppress(Exception):
                return _from_cache(loader, name, **how)
            if getattr(loader, "__name__", None) not in _LOADERS_WITHOUT_WEIGHTS:
                _announce(name, role)
        return loader.from_pretrained(name, **how)
    except Exception as error:  # Broken files and libraries raise all kinds.
        why = _why_not_loaded(error, advice)
        raise UsageError(f"Cannot load the {role} {name!r}. {why}") from error
    finally:
        transformers.logging.set_verbosity(verbosity)


def _why_not_loaded(error: BaseException, advice: str) -> str:
    """Name the cause of a failed load. `advice` is given only where the name may be at fault."""
    # transformers reports a class whose module fails to import as one that it cannot find.
    if missing := re.match(r"Could not (?:find |import module ')(\w+)", str(error)):
        try:
            getattr(transformers, missing[1])
        except Exception as cause:
            return (
                f"transformers {transformers.__version__} cannot import {missing[1]} beside torch "
                f"{torch.__version__} ({first_line(cause.__cause__ or cause)}). Install "
                "textattack-cf again, which picks releases that work together."
            )
    is_system_error = isinstance(error, OSError) and error.errno is not None
    if isinstance(error, OSError | ValueError | TypeError) and not is_system_error:
        return f"{advice} ({first_line(error)[:300]})"
    return first_line(error)


def refresh(name: str) -> str | None:
    """Make the hub's latest commit of a model the one that is loaded. None if it names none."""
    if Path(name).exists():
        return None
    cached = None
    with suppress(OSError, ValueError):
        cached = Path(hub.snapshot_download(name, local_files_only=True)).name
    try:
        # Asked first since it gives up at once, where a download tries again for half a minute.
        latest = hub.model_info(name, timeout=_HUB_SECONDS).sha
        if cached not in (None, latest):
            # Any request for a file moves the cache on, even for one that an adapter lacks.
            with suppress(hub.errors.EntryNotFoundError):
                hub.hf_hub_download(name, "config.json")
    except (OSError, ValueError) as error:
        if cached and not hub.constants.HF_HUB_OFFLINE:
            _warn_of_cached(name, type(error).__name__)
        return cached
    return latest


@cache
def _warn_of_cached(name: str, reason: str) -> None:
    logger.warning("Cannot ask the hub for a newer %s (%s). Using the cached one.", name, reason)


def _from_cache(loader: Any, name: str, **how: Any) -> Any:
    """By its folder: given a hub id, transformers asks the hub even with `local_files_only`."""
    folder = hub.snapshot_download(name, local_files_only=True)
    loaded = loader.from_pretrained(folder, **how)
    main: Any = loaded[0] if isinstance(loaded, tuple) else loaded
    for part in (main, getattr(main, "config", main)):
        if getattr(part, "name_or_path", None) == folder:  # An adapter bears its base's name.
            part.name_or_path = name
    return loaded


def _announce(name: str, role: str) -> None:
    with suppress(OSError, ValueError):  # Loading then says what is wrong.
        files = hub.list_repo_files(name)
        weights = next(filter(None, (matching(files, kind) for kind in _WEIGHT_FILES)), [])
        urls = (hub.hf_hub_url(name, file) for file in weights)
        if size := sum(hub.get_hf_file_metadata(url).size or 0 for url in urls):
            amount = tqdm.format_sizeof(size, "B")
            print(f"Downloading the {role} {name}, once: {amount}.", file=sys.stderr)
