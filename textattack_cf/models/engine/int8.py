"""A language model's linear layers in 8-bit integers, and their files on disk.

A few of a language model's activations are far larger than the rest, and would use up the whole
8-bit range. So inputs and weights are both multiplied by the same Hadamard rotation, which spreads
the outliers over neighbouring channels and leaves the product unchanged (QuaRot, Ashkboos et al.
2024). This needs no calibration, and no token's result depends on the others in its batch.

As in `fast.linear`, a "level" is a quantised integer, and a "step" is the value of one level.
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
from textattack_cf.models.fast.linear import (
    TOKEN_STEP,
    WEIGHT_BLOCK,
    PackedWeight,
    pack,
    weight_steps,
)

# Channels are rotated in groups of this many.
ROTATION_SIZE = 32


class DamagedWeights(Exception):
    """A stored layer does not give the output that it gave when it was converted."""


class RotatedInt8Linear(nn.Module):
    """Approximates an `nn.Linear`, with one scale for each output and one for each token."""

    def __init__(self, packed: Tensor, scales: Tensor, bias: Tensor | None) -> None:
        super().__init__()
        self.matrix, self._bias = PackedWeight(packed, scales), bias

    @classmethod
    def from_linear(cls, linear: nn.Linear) -> RotatedInt8Linear:
        """Quantise a linear layer."""
        levels, scales = [], []
        for block in linear.weight.split(WEIGHT_BLOCK):
            rotated = _rotate(block.float())
            scales.append(weight_steps(rotated))
            levels.append(rotated.div_(scales[-1][:, None]).round_().to(torch.int8))
        bias = None if linear.bias is None else linear.bias.float()
        return cls(pack(torch.cat(levels)), torch.cat(scales), bias)

    def forward(self, x: Tensor) -> Tensor:
        """Apply the layer to `x`, whose last dimension is the input channels."""
        # The query, key and value layers get the same tensor, so keep its quantised form on it.
        if "_quantized" not in vars(x):
            vars(x)["_quantized"] = _quantize(x.flatten(0, -2))
        levels, steps = vars(x)["_quantized"]
        product = self.matrix.multiply(levels, zero=_activation_zero(), dtype=x.dtype)
        output = product[: len(steps)].mul_(steps)
        if self._bias is not None:
            output += self._bias
        return output.unflatten(0, x.shape[:-1])

    def save(self, path: Path) -> None:
        """Store the layer already packed, since packing takes ten times as long as reading."""
        tensors = {"packed": _bytes_of(self.matrix.packed), "scales": self.matrix.steps}
        tensors["probe"] = self._probe()
        save_file(tensors | ({} if self._bias is None else {"bias": self._bias}), path)

    @classmethod
    def load(cls, path: Path, like: nn.Linear) -> RotatedInt8Linear:
        """Read what `save` wrote for a layer shaped as `like`, or raise `DamagedWeights`."""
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
        """Return the output for a fixed input, which serves as the stored layer's checksum."""
        levels = torch.arange(self.matrix.packed.shape[0]) % 127
        return self.matrix.multiply(levels.to(torch.uint8).repeat(TOKEN_STEP, 1), zero=64)[
            0
        ].clone()


def activation_type() -> torch.dtype:
    """Return the type for all but the linear layers: bfloat16 if the CPU has it in hardware."""
    return torch.bfloat16 if torch.cpu._is_avx512_bf16_supported() else torch.float32


def layout_key() -> str:
    """Return a key for how this CPU and this torch lay out packed weights in memory."""
    layout = _bytes_of(_packed_pattern(128, 128)).tolist()
    return digest(ROTATION_SIZE, str(activation_type()), layout)[:8]


def forget_patterns() -> None:
    """Free the packed matrices that `load` keeps, one for each shape."""
    _packed_pattern.cache_clear()


def _quantize(rows: Tensor) -> tuple[Tensor, Tensor]:
    """Rotate and quantise activations. Return the levels, padded, and each token's step."""
    rows, zero = _rotate(rows), _activation_zero()
    # Leave half a level unused, because the step itself may be rounded to bfloat16.
    steps = rows.abs().amax(1, keepdim=True).clamp_(min=1e-20).div_(zero - 1.5)
    # Adding in uint8 wraps around, which puts the negative levels just below `zero`.
    levels = rows.div_(steps).round_().to(torch.int8).view(torch.uint8).add_(zero)
    if spare := -len(levels) % TOKEN_STEP:
        levels = functional.pad(levels, (0, 0, 0, spare))
    return levels, steps


def _rotate(rows: Tensor) -> Tensor:
    return (rows.reshape(-1, ROTATION_SIZE) @ _rotation(rows.dtype)).view(rows.shape)


@cache
def _rotation(dtype: torch.dtype) -> Tensor:
    return torch.tensor(hadamard(ROTATION_SIZE) / ROTATION_SIZE**0.5, dtype=dtype)


@cache
def _packed_pattern(outputs: int, inputs: int) -> Tensor:
    """Return arbitrary packed weights of this shape, into which stored bytes can be copied.

    Only packing can make a tensor with the kernel's layout.
    """
    rows, columns = (torch.arange(size).to(torch.int8) for size in (outputs, inputs))
    return pack(rows[:, None] * 3 + columns)


def _bytes_of(packed: Tensor) -> Tensor:
    """Return a view of a packed tensor's memory, which is valid while that tensor lives."""
    memory = ctypes.c_uint8 * torch.ops.mkldnn._nbytes(packed)
    address = torch.ops.mkldnn.data_ptr(packed)
    return torch.frombuffer(memory.from_address(address), dtype=torch.uint8)


@cache
def _activation_zero() -> int:
    """Return the level of zero: 128, or 64 on a CPU without VNNI, where 8 bits overflow."""
    matrix = PackedWeight(pack(torch.full((64, 64), 127).char()), torch.ones(64))
    product = matrix.multiply(torch.full((TOKEN_STEP, 64), 255, dtype=torch.uint8))
    return 128 if product[0, 0] == 64 * 127 * 255 else 64
