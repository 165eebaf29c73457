"""Making a checkpoint's 8-bit copy once, and loading it."""

from __future__ import annotations

import shutil
import sys
import tempfile
from pathlib import Path
from typing import Any

import torch
from filelock import FileLock
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import nn
from tqdm import tqdm
from transformers import AutoModelForCausalLM

from textattack_cf.cache import cache_path
from textattack_cf.errors import UsageError
from textattack_cf.models.engine import int8
from textattack_cf.models.engine.base import ADVICE, Checkpoint
from textattack_cf.models.pretrained import load_model

_UNCONVERTED = "unconverted.safetensors"


def empty_model(checkpoint: Checkpoint) -> Any:
    """The checkpoint's architecture, with no memory behind its weights."""
    try:
        with torch.device("meta"):
            return AutoModelForCausalLM.from_config(checkpoint.config, dtype=torch.float32).eval()
    except ValueError as error:
        raise UsageError(f"{checkpoint.name!r} is no causal language model. {ADVICE}") from error


def int8_bytes(model: nn.Module) -> int:
    """The size of a model's 8-bit copy."""
    converted = sum(layer.weight.numel() for layer in _convertible(model).values())
    rest = sum(tensor.numel() for tensor in _unconverted(model).values())
    return converted + rest * int8.activation_type().itemsize


def load_int8(checkpoint: Checkpoint) -> Any:
    """The model with 8-bit linear layers. It is converted first, if no sound copy is stored."""
    folder = cache_path("editors", f"{checkpoint.key}-{int8.layout_key()}")
    with FileLock(folder.with_suffix(".lock")):
        if folder.exists():
            try:
                return _read(checkpoint, folder)
            except (int8.DamagedWeights, SafetensorError, FileNotFoundError) as error:
                print(f"The copy in {folder} is damaged ({error}).", file=sys.stderr)
                shutil.rmtree(folder)
        _convert(checkpoint, folder)
        return _read(checkpoint, folder)


def require_disk(folder: Path, size: int, variable: str) -> None:
    """Refuse to go on unless `size` bytes fit in `folder`, which `variable` can move."""
    if (free := shutil.disk_usage(folder).free) < size:
        raise UsageError(
            f"The chat model needs {amount(size)} of disk in {folder}, and {amount(free)} is "
            f"free. Make room, or set {variable} to a folder on another disk."
        )


def amount(size: float) -> str:
    return str(tqdm.format_sizeof(size, "B"))


def _convert(checkpoint: Checkpoint, folder: Path) -> None:
    """Write one layer at a time. The folder gets its name only when it is whole."""
    for interrupted in folder.parent.glob(f"{folder.name}.partial*"):
        shutil.rmtree(interrupted)
    size = int8_bytes(empty_model(checkpoint))
    require_disk(folder.parent, size, "TEXTATTACK_CF_CACHE")
    print(
        f"First use of {checkpoint.name}: converting it to 8 bits, which leaves {amount(size)} in "
        f"{folder.parent}.",
        file=sys.stderr,
    )
    # In the checkpoint's own type, the weights are mapped from disk and not copied.
    model = load_model(
        AutoModelForCausalLM, checkpoint.name, "language model", ADVICE, dtype="auto"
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


def _read(checkpoint: Checkpoint, folder: Path) -> Any:
    model = empty_model(checkpoint)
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
    return {
        name: layer
        for name, layer in model.named_modules()
        if type(layer) is nn.Linear and layer.in_features % int8.ROTATION_SIZE == 0
    }


def _unconverted(model: nn.Module) -> dict[str, torch.Tensor]:
    converted = _convertible(model)
    tensors = [*model.named_parameters(remove_duplicate=False), *model.named_buffers()]
    return {name: one for name, one in tensors if name.rpartition(".")[0] not in converted}
