"""Loading a local chat model on the best device that has room for it.

On an x86 CPU the model is converted to 8-bit integers once, and later loaded from the cache.
"""

from __future__ import annotations

import logging
import shutil
import sys
import tempfile
import threading
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import huggingface_hub as hub
import psutil
import torch
from filelock import FileLock
from more_itertools import always_iterable
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import nn
from tqdm import tqdm
from transformers import AutoConfig, AutoModelForCausalLM, GenerationConfig

from textattack_cf.cache import cache_path, digest
from textattack_cf.errors import UsageError
from textattack_cf.models.devices import best_device, free_memory, is_out_of_memory, native_type
from textattack_cf.models.engine import int8
from textattack_cf.models.fast.linear import int8_available
from textattack_cf.models.pretrained import load, load_model, load_tokenizer, model_version
from textattack_cf.models.store import MODELS

_ADVICE = (
    "Set llm to a chat model's hub id or folder; "
    "for a model on a server, set OPENAI_API_KEY or OPENAI_BASE_URL."
)
_tokenizer = MODELS.kept(2)(load_tokenizer)
# A fast tokenizer raises an error if two threads use it at once.
_tokenizer_lock = threading.Lock()
logger = logging.getLogger(__name__)
# The memory that a small batch needs beside the weights.
_WORKING_BYTES = 2**29
# The file of a converted model that holds all but its linear layers.
_UNCONVERTED = "unconverted.safetensors"


class Checkpoint(NamedTuple):
    """A hub id or folder, at one version of its weights."""

    name: str
    key: str
    """A key that changes with the weights."""

    @property
    def config(self) -> Any:
        """The model's transformers config."""
        return load(AutoConfig, self.name, "language model", _ADVICE)

    @property
    def end_tokens(self) -> list[int]:
        """The tokens with which the model ends an answer."""
        configs = [self.config, self.tokenizer]
        with suppress(UsageError):  # Many models have none.
            configs.append(load(GenerationConfig, self.name, "generation config"))
        return [end for one in configs for end in always_iterable(one.eos_token_id)]

    @property
    def tokenizer(self) -> Any:
        """The model's tokenizer, which is loaded once and shared."""
        return _tokenizer(self.name)

    def encode(self, text: str) -> list[int]:
        """Return a text's token ids, without adding special tokens. It is thread-safe."""
        with _tokenizer_lock:
            return list(self.tokenizer(text, add_special_tokens=False, verbose=False)["input_ids"])


def checkpoint_of(name: str) -> Checkpoint:
    """Identify the weights behind a hub id or folder, without downloading them."""
    load(AutoConfig, name, "language model", _ADVICE)
    return Checkpoint(name, digest(name, model_version(name)))


def load_chat_model(checkpoint: Checkpoint) -> Any:
    """Return the model on a GPU if one has room, and otherwise on the CPU.

    Raises:
        UsageError: There is too little memory or disk.
    """
    empty, device = _empty_model(checkpoint), best_device()
    weights = empty.num_parameters()
    if not Path(checkpoint.name).is_dir():
        snapshot = Path(hub.snapshot_download(checkpoint.name, local_files_only=True))
        present = sum(file.stat().st_size for file in snapshot.iterdir() if file.is_file())
        _require_disk(snapshot, 2 * weights - present, "HF_HOME")  # Two bytes a weight.
    if device.type != "cpu" and (model := _load_on_gpu(checkpoint, device, weights)):
        return model
    if int8_available() and not hasattr(empty.config, "quantization_config"):
        _require_memory(checkpoint, _int8_bytes(empty))
        return load_int8(checkpoint)
    _require_memory(checkpoint, 2 * weights)
    # Few CPUs multiply bfloat16 in hardware, so use it only if float32 does not fit.
    has_room = psutil.virtual_memory().available >= 4 * weights + _WORKING_BYTES
    return _load_as(checkpoint, torch.float32 if has_room else torch.bfloat16)


def _load_on_gpu(checkpoint: Checkpoint, device: torch.device, weights: int) -> Any:
    """Return the model on `device`, or None with a warning if it has too little memory."""
    dtype = native_type(device)
    needed = weights * dtype.itemsize + _WORKING_BYTES
    if free_memory(device) >= needed:
        model = _load_as(checkpoint, dtype)
        try:
            return model.to(device)
        except RuntimeError as error:
            if not is_out_of_memory(error):
                raise
            model.to("cpu")
    logger.warning(
        "%s needs %s on %s, which has too little free. It runs on the CPU, which is slower.",
        checkpoint.name,
        _size(needed),
        device,
    )
    return None


def _load_as(checkpoint: Checkpoint, dtype: torch.dtype) -> Any:
    # The engine changes its model's attention, so it must not share the model with a classifier.
    return load_model(
        AutoModelForCausalLM, checkpoint.name, "language model", _ADVICE, shared=False, dtype=dtype
    )


def _require_memory(checkpoint: Checkpoint, weight_bytes: int) -> None:
    """Raise a `UsageError` unless weights of this size fit in the free memory."""
    needed, free = weight_bytes + _WORKING_BYTES, psutil.virtual_memory().available
    if free < needed:
        raise UsageError(
            f"{checkpoint.name} takes {_size(needed)} of memory, and {_size(free)} is free. "
            "Close other programs, or set the option llm to a smaller model or one on a server."
        )


def _empty_model(checkpoint: Checkpoint) -> Any:
    """Return the checkpoint's architecture, with no memory allocated for its weights."""
    try:
        with torch.device("meta"):
            return AutoModelForCausalLM.from_config(checkpoint.config, dtype=torch.float32).eval()
    except ValueError as error:
        raise UsageError(f"{checkpoint.name!r} is no causal language model. {_ADVICE}") from error


def _int8_bytes(model: nn.Module) -> int:
    """Return the size of a model's 8-bit copy."""
    converted = sum(layer.weight.numel() for layer in _convertible(model).values())
    rest = sum(tensor.numel() for tensor in _unconverted(model).values())
    return converted + rest * int8.activation_type().itemsize


def load_int8(checkpoint: Checkpoint) -> Any:
    """Return the model with 8-bit linear layers, converting it if no intact copy is cached."""
    folder = cache_path("editors", f"{checkpoint.key}-{int8.layout_key()}")
    with FileLock(folder.with_suffix(".lock")):
        if folder.exists():
            try:
                return _read_converted(checkpoint, folder)
            except (int8.DamagedWeights, SafetensorError, FileNotFoundError) as error:
                print(f"The copy in {folder} is damaged ({error}).", file=sys.stderr)
                shutil.rmtree(folder)
        _convert(checkpoint, folder)
        return _read_converted(checkpoint, folder)


def _require_disk(folder: Path, size: int, variable: str) -> None:
    """Raise a `UsageError` unless `size` bytes fit in `folder`.

    `variable` is the environment variable with which the user can move that folder.
    """
    if (free := shutil.disk_usage(folder).free) < size:
        raise UsageError(
            f"The chat model needs {_size(size)} of disk in {folder}, and {_size(free)} is "
            f"free. Make room, or set {variable} to a folder on another disk."
        )


def _size(size: float) -> str:
    """Return a number of bytes as text, such as "2.70GB"."""
    return str(tqdm.format_sizeof(size, "B"))


def _convert(checkpoint: Checkpoint, folder: Path) -> None:
    """Write the 8-bit copy one layer at a time. `folder` appears only once it is complete."""
    for interrupted in folder.parent.glob(f"{folder.name}.partial*"):
        shutil.rmtree(interrupted)
    size = _int8_bytes(_empty_model(checkpoint))
    _require_disk(folder.parent, size, "TEXTATTACK_CF_CACHE")
    print(
        f"First use of {checkpoint.name}: converting it to 8 bits, which leaves {_size(size)} in "
        f"{folder.parent}.",
        file=sys.stderr,
    )
    # In the checkpoint's own type, the weights are mapped from disk and not copied.
    model = load_model(
        AutoModelForCausalLM, checkpoint.name, "language model", _ADVICE, dtype="auto"
    )
    # Away from a terminal each update is a new line of a log.
    interval = 0.1 if sys.stderr.isatty() else 10
    with tempfile.TemporaryDirectory("", f"{folder.name}.partial", folder.parent) as scratch:
        (partial := Path(scratch, "model")).mkdir()
        for name, layer in tqdm(_convertible(model).items(), "Converting", mininterval=interval):
            int8.RotatedInt8Linear.from_linear(layer).save(partial / f"{name}.safetensors")
        rest = {
            name: tensor.to(int8.activation_type(), copy=True)
            if isinstance(tensor, nn.Parameter)
            else tensor.clone()
            for name, tensor in _unconverted(model).items()
        }
        save_file(rest, partial / _UNCONVERTED)
        partial.rename(folder)


def _read_converted(checkpoint: Checkpoint, folder: Path) -> Any:
    """Return the model that `_convert` wrote to `folder`."""
    model = _empty_model(checkpoint)
    for name, layer in _convertible(model).items():
        stored = int8.RotatedInt8Linear.load(folder / f"{name}.safetensors", layer)
        model.set_submodule(name, stored)
    int8.forget_patterns()
    for name, tensor in load_file(folder / _UNCONVERTED).items():
        path, _, attribute = name.rpartition(".")
        owner = model.get_submodule(path)
        is_parameter = isinstance(getattr(owner, attribute), nn.Parameter)
        setattr(owner, attribute, nn.Parameter(tensor, False) if is_parameter else tensor)
        if attribute == "inv_freq":  # Rotary embeddings keep a second reference to it.
            owner.original_inv_freq = tensor
    return model


def _convertible(model: nn.Module) -> dict[str, nn.Linear]:
    """Return the linear layers that can be quantised, by name."""
    return {
        name: layer
        for name, layer in model.named_modules()
        if type(layer) is nn.Linear and layer.in_features % int8.ROTATION_SIZE == 0
    }


def _unconverted(model: nn.Module) -> dict[str, torch.Tensor]:
    """Return the parameters and buffers outside the convertible layers, by name."""
    converted = _convertible(model)
    tensors = [*model.named_parameters(remove_duplicate=False), *model.named_buffers()]
    return {name: one for name, one in tensors if name.rpartition(".")[0] not in converted}
