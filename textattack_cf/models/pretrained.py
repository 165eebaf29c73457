"""Loading transformers models from the hub or a folder, and identifying their weights.

A model in the Hugging Face cache is loaded without contacting the hub. Call `refresh` first to get
its latest commit. A failed load raises a `UsageError` that says how to fix it.
"""

from __future__ import annotations

import hashlib
import logging
import re
import sys
from contextlib import suppress
from fnmatch import filter as matching
from functools import cache
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

import huggingface_hub as hub
import torch
import transformers
from tqdm import tqdm

from textattack_cf.cache import cache_path, digest, files_version, write_atomically
from textattack_cf.errors import UsageError, first_line
from textattack_cf.models.devices import best_device
from textattack_cf.models.store import MODELS

logger = logging.getLogger(__name__)

_HUB_TIMEOUT_SECONDS = 5
_ADVICE = (
    "Give a Hugging Face hub id that this machine can reach, or a folder written by "
    "save_pretrained."
)
# The names of weight files, in the order in which transformers looks for them.
_WEIGHT_FILES = ("model*.safetensors", "pytorch_model*.bin", "adapter_model.*")
_LOADERS_WITHOUT_WEIGHTS = ("AutoTokenizer", "AutoConfig", "GenerationConfig")
# For each model passed to `note_checkpoint`, a key for the files that it came from.
_checkpoint_keys: WeakKeyDictionary[Any, str] = WeakKeyDictionary()


def load_pretrained(auto_class: Any, name: str, role: str) -> tuple[Any, Any]:
    """Return `load_model`'s model on the best device, and its tokenizer."""
    return load_model(auto_class, name, role).to(best_device()), load_tokenizer(name)


def load_model(
    auto_class: Any,
    name: str,
    role: str,
    advice: str = _ADVICE,
    shared: bool = True,
    **options: Any,
) -> Any:
    """Return a frozen model in eval mode, on the CPU and by default in float32.

    A model that is already in memory is reused. A caller that will change the model must pass
    `shared=False`. `load` explains the other arguments.

    Raises:
        UsageError: The checkpoint lacks weights, such as its head, which would be left random.
    """
    options.setdefault("dtype", torch.float32)
    key = auto_class, name, repr(options)
    if shared and (in_use := MODELS.checkpoints.get((key, model_version(name)))):
        return in_use
    model, report = load(auto_class, name, role, advice, output_loading_info=True, **options)
    if report["missing_keys"]:
        raise UsageError(
            f"{name!r} is not a trained {role}: it has no weights for "
            f"{sorted(report['missing_keys'])[0]}. Name a model that was trained as one."
        )
    if shared:
        MODELS.checkpoints[key, model_version(name)] = model
    return model.eval().requires_grad_(False)


def model_version(name: str) -> str | None:
    """Return a key that changes with a folder's files, or the cached commit of a hub id."""
    if Path(name).exists():
        return files_version(name)
    with suppress(ValueError):  # It is no hub id, as loading will say.
        if isinstance(config := hub.try_to_load_from_cache(name, "config.json"), str):
            return Path(config).parent.name
    return None


def load_tokenizer(name: str) -> Any:
    """Return the tokenizer of a hub id or folder."""
    return load(transformers.AutoTokenizer, name, "tokenizer")


@MODELS.loads
def load(loader: Any, name: str, role: str, advice: str = _ADVICE, **options: Any) -> Any:
    """Load a model, tokenizer or config: from the cache if it is there, or else from the hub.

    Args:
        loader: Anything with a `from_pretrained` method, such as `AutoTokenizer`.
        name: A hub id or a folder.
        role: What to call it in messages, such as "classifier".
        advice: What to tell the user if the name seems to be wrong.
        **options: Passed to `from_pretrained`.
    """
    verbosity = transformers.logging.get_verbosity()
    transformers.logging.set_verbosity_error()
    try:
        if not Path(name).exists():
            # A file missing from the cache raises all kinds of error. The hub is tried next.
            with suppress(Exception):
                return _from_cache(loader, name, **options)
            if getattr(loader, "__name__", None) not in _LOADERS_WITHOUT_WEIGHTS:
                _announce_download(name, role)
        return loader.from_pretrained(name, **options)
    except Exception as error:  # Broken files and libraries raise all kinds.
        why = _why_not_loaded(error, advice)
        raise UsageError(f"Cannot load the {role} {name!r}. {why}") from error
    finally:
        transformers.logging.set_verbosity(verbosity)


def _why_not_loaded(error: BaseException, advice: str) -> str:
    """Describe why a load failed. `advice` is included only if the name may be at fault."""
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
    """Make later loads of a hub id use its latest commit, and return that commit.

    If the hub cannot be reached, it returns the cached commit, or None. For a folder it returns
    None.
    """
    if Path(name).exists():
        return None
    cached = None
    with suppress(OSError, ValueError):
        cached = Path(hub.snapshot_download(name, local_files_only=True)).name
    try:
        # This call fails at once without a network, while a download retries for half a minute.
        latest = hub.model_info(name, timeout=_HUB_TIMEOUT_SECONDS).sha
        if cached not in (None, latest):
            # Requesting any file, even a missing one, points the cache at the latest commit.
            with suppress(hub.errors.EntryNotFoundError):
                hub.hf_hub_download(name, "config.json")
    except (OSError, ValueError) as error:
        if cached and not hub.constants.HF_HUB_OFFLINE:
            _warn_of_cached(name, type(error).__name__)
        return cached
    return latest


@cache
def _warn_of_cached(name: str, reason: str) -> None:
    """Warn, once for each model and reason, that the hub could not be asked."""
    logger.warning("Cannot ask the hub for a newer %s (%s). Using the cached one.", name, reason)


def _from_cache(loader: Any, name: str, **options: Any) -> Any:
    """Load from the cache's folder. Given a hub id, transformers would contact the hub."""
    folder = hub.snapshot_download(name, local_files_only=True)
    loaded = loader.from_pretrained(folder, **options)
    main: Any = loaded[0] if isinstance(loaded, tuple) else loaded
    for part in (main, getattr(main, "config", main)):
        if getattr(part, "name_or_path", None) == folder:  # An adapter keeps its base's name.
            part.name_or_path = name
    return loaded


def _announce_download(name: str, role: str) -> None:
    """Print the size of the weights that are about to be downloaded."""
    with suppress(OSError, ValueError):  # The load that follows reports the error.
        files = hub.list_repo_files(name)
        weights = next(filter(None, (matching(files, kind) for kind in _WEIGHT_FILES)), [])
        urls = (hub.hf_hub_url(name, file) for file in weights)
        if size := sum(hub.get_hf_file_metadata(url).size or 0 for url in urls):
            amount = tqdm.format_sizeof(size, "B")
            print(f"Downloading the {role} {name}, once: {amount}.", file=sys.stderr)


def note_checkpoint(model: Any, name: str) -> None:
    """Record the files that a model was just loaded from, so its `fingerprint` can be cached."""
    if revision := model_version(name):
        _checkpoint_keys[model] = digest(
            name, revision, type(model).__name__, transformers.__version__
        )


def fingerprint(model: Any, tokenizer: Any, column: int | None = None) -> str:
    """Return a key that changes with any weight of a model, its vocabulary, or `column`.

    Hashing the weights is slow, so the key is cached on disk after `note_checkpoint`.
    """
    if model not in _checkpoint_keys:
        return digest(_hash_weights(model), tokenizer.get_vocab(), column)
    path = cache_path("fingerprints", digest(_checkpoint_keys[model], column))
    if not path.exists():
        write_atomically(path, digest(_hash_weights(model), tokenizer.get_vocab(), column).encode())
    return path.read_text()


def _hash_weights(model: Any) -> str:
    # Quantised layers keep their weights packed, outside the parameters.
    packed = [
        weight().int_repr()
        for part in model.modules()
        if ".quantized." in type(part).__module__ and callable(weight := getattr(part, "weight", 0))
    ]
    hashed = hashlib.sha1(usedforsecurity=False)
    for tensor in [*model.parameters(), *packed]:
        hashed.update(tensor.detach().cpu().contiguous().view(-1).view(torch.uint8).numpy())
    return hashed.hexdigest()
