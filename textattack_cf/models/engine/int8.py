"""A language model's linear layers in 8-bit integers, stored in the form that the kernel reads.

A few of a language model's activations are far larger than the rest, and would take up all the
levels. Inputs and weights are therefore turned by the same Hadamard rotation, which spreads those
over their neighbours and leaves the product as it was (Ashkboos et al. 2024, QuaRot). That needs no
calibration, and no token's result depends on the others in its batch.
"""

from __future__ import annotations

import ctypes
from functools import cache
from pathlib import Path

import torch
from safetensors.torch import load_file, save_file
from scipy.linalg import hadamard
from torch import Tensor, nn
from torch.nn import functional

from textattack_cf.cache import digest

ROTATION_SIZE = 32
# oneDNN compiles a kernel for each number of tokens, so those come in steps.
_TOKEN_STEP = 4
# So many outputs' weights stay in the CPU's cache while they are rounded.
_BLOCK = 128


class DamagedWeights(Exception):
    """A stored layer does not give the output that it gave when it was converted."""


class RotatedInt8Linear(nn.Module):
    """Approximates an `nn.Linear`, with one scale for each output and one for each token."""

    def __init__(self, packed: Tensor, scales: Tensor, bias: Tensor | None) -> None:
        super().__init__()
        self._packed, self._scales, self._bias = packed, scales, bias
        self._zero_points = torch.zeros(len(scales), dtype=torch.long)

    @classmethod
    def from_linear(cls, linear: nn.Linear) -> RotatedInt8Linear:
        levels, scales = [], []
        for block in linear.weight.split(_BLOCK):
            rotated = _rotate(block.float())
            scales.append(rotated.abs().amax(1).clamp_(min=1e-20) / 127)
            levels.append(rotated.div_(scales[-1][:, None]).round_().to(torch.int8))
        bias = None if linear.bias is None else linear.bias.float()
        return cls(_pack(torch.cat(levels)), torch.cat(scales), bias)

    def forward(self, x: Tensor) -> Tensor:
        # Queries, keys and values are made from one tensor, which is then rounded only once.
        if "_quantized" not in vars(x):
            vars(x)["_quantized"] = _quantize(x.flatten(0, -2))
        levels, steps = vars(x)["_quantized"]
        output = self._multiply(levels, _activation_zero(), x.dtype)[: len(steps)].mul_(steps)
        if self._bias is not None:
            output += self._bias
        return output.unflatten(0, x.shape[:-1])

    def save(self, path: Path) -> None:
        """Store the packed bytes, as packing takes ten times as long as reading them."""
        tensors = {"packed": _bytes_of(self._packed), "scales": self._scales}
        tensors["probe"] = self._probe()
        save_file(tensors | ({} if self._bias is None else {"bias": self._bias}), path)

    @classmethod
    def load(cls, path: Path, like: nn.Linear) -> RotatedInt8Linear:
        """Read what `save` wrote for a layer of the shape of `like`."""
        stored = load_file(path)
        packed = _packed_pattern(like.out_features, like.in_features).clone()
        if _bytes_of(packed).shape != stored["packed"].shape:
            raise DamagedWeights(path.name)
        _bytes_of(packed).copy_(stored["packed"])
        # Copies, so that the file does not stay in memory beside them.
        bias = stored["bias"].clone() if "bias" in stored else None
        layer = cls(packed, stored["scales"].clone(), bias)
        if not torch.allclose(layer._probe(), stored["probe"], atol=1e-3):
            raise DamagedWeights(path.name)
        return layer

    def _probe(self) -> Tensor:
        levels = torch.arange(self._packed.shape[0]) % 127
        return self._multiply(levels.to(torch.uint8).repeat(_TOKEN_STEP, 1), 64)[0].clone()

    def _multiply(self, levels: Tensor, zero: int, dtype: torch.dtype = torch.float32) -> Tensor:
        weight = self._packed, self._scales, self._zero_points, None
        output: tuple[object, ...] = 1.0, 0, dtype, "none", [], ""
        return torch.ops.onednn.qlinear_pointwise(levels, 1.0, zero, *weight, *output)


def activation_type() -> torch.dtype:
    """The type of all but the linear layers: bfloat16 if the CPU multiplies it in hardware."""
    return torch.bfloat16 if torch.cpu._is_avx512_bf16_supported() else torch.float32


def layout_key() -> str:
    """A key for the way in which this CPU and this torch hold a converted model."""
    layout = _bytes_of(_packed_pattern(128, 128)).tolist()
    return digest(ROTATION_SIZE, str(activation_type()), layout)[:8]


def forget_patterns() -> None:
    """Free the matrices that `load` keeps, one for each shape."""
    _packed_pattern.cache_clear()


def _quantize(rows: Tensor) -> tuple[Tensor, Tensor]:
    """Rotated activations as unsigned levels, padded for the kernel, and each token's step."""
    rows, zero = _rotate(rows), _activation_zero()
    # Half a level is spare, for the rounding of a step to bfloat16.
    steps = rows.abs().amax(1, keepdim=True).clamp_(min=1e-20).div_(zero - 1.5)
    levels = rows.div_(steps).round_().to(torch.int8).view(torch.uint8).add_(zero)  # It wraps.
    if spare := -len(levels) % _TOKEN_STEP:
        levels = functional.pad(levels, (0, 0, 0, spare))
    return levels, steps


def _rotate(rows: Tensor) -> Tensor:
    return (rows.reshape(-1, ROTATION_SIZE) @ _rotation(rows.dtype)).view(rows.shape)


@cache
def _rotation(dtype: torch.dtype) -> Tensor:
    return torch.tensor(hadamard(ROTATION_SIZE) / ROTATION_SIZE**0.5, dtype=dtype)


def _pack(levels: Tensor) -> Tensor:
    return torch.ops.onednn.qlinear_prepack(levels, None)


@cache
def _packed_pattern(outputs: int, inputs: int) -> Tensor:
    """Packed weights of this shape. Nothing but packing makes a tensor with the kernel's layout."""
    rows, columns = (torch.arange(size).to(torch.int8) for size in (outputs, inputs))
    return _pack(rows[:, None] * 3 + columns)


def _bytes_of(packed: Tensor) -> Tensor:
    """A view of a packed tensor's memory, which is valid while that tensor lives."""
    memory = ctypes.c_uint8 * torch.ops.mkldnn._nbytes(packed)
    address = torch.ops.mkldnn.data_ptr(packed)
    return torch.frombuffer(memory.from_address(address), dtype=torch.uint8)


@cache
def _activation_zero() -> int:
    """The level of zero: 128, or 64 on a CPU without VNNI, where 8-bit activations overflow."""
    layer = RotatedInt8Linear(_pack(torch.full((64, 64), 127).char()), torch.ones(64), None)
    product = layer._multiply(torch.full((_TOKEN_STEP, 64), 255, dtype=torch.uint8), 0)
    return 128 if product[0, 0] == 64 * 127 * 255 else 64
