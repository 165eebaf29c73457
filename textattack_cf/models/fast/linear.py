"""The quickest way to apply linear layers on a device: one layer, or all of any model's."""

from __future__ import annotations

import copy
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers.pytorch_utils import Conv1D

from textattack_cf.models.fast.int8 import Int8Linear, int8_available

Transform = Callable[[Tensor], Tensor]

MIN_WIDTH = 256
"""A narrower layer is too quick to gain from an approximation."""


def is_plain(weight: Tensor) -> bool:
    """Not quantised, sharded or offloaded."""
    return type(weight) is nn.Parameter and weight.is_floating_point() and not weight.is_meta


def fast_linear(
    layers: Sequence[nn.Linear], device: torch.device, differentiable: bool = False
) -> Transform:
    """Applies linear layers, side by side, to float32 input."""
    bias = torch.cat([layer.bias.detach() for layer in layers])
    if device.type == "cpu" and int8_available():
        return Int8Linear([layer.weight.cpu() for layer in layers], bias.cpu(), differentiable)
    dtype = native_type(device)
    weight = torch.cat([layer.weight.detach() for layer in layers]).to(device, dtype)
    bias = bias.to(device, dtype)
    return lambda x: functional.linear(x.to(dtype), weight, bias).float()


def native_type(device: torch.device) -> torch.dtype:
    """The narrowest float that the device multiplies in hardware. Older cards only emulate them."""
    generation = torch.cuda.get_device_capability(device)[0] if device.type == "cuda" else 0
    return (
        torch.bfloat16 if generation >= 8 else torch.float16 if generation == 7 else torch.float32
    )


def in_int8(model: Any, differentiable: bool = False) -> Any:
    """A twin of any model with its wide linear layers in int8, or else the model itself.

    The twin shares every other weight. As for `Int8Linear`, its first input must be a fixed probe.
    """
    twins: dict[int, Any] = {}
    for layer in model.modules():
        if type(layer) in (nn.Linear, Conv1D) and is_plain(layer.weight) and layer.weight.is_cpu:
            weight = layer.weight.T if type(layer) is Conv1D else layer.weight
            if min(weight.shape) >= MIN_WIDTH and int8_available():
                twins[id(layer)] = Int8Linear([weight], layer.bias, differentiable)
    if not twins:
        return model
    shared = {id(tensor): tensor for tensor in (*model.parameters(), *model.buffers())}
    return copy.deepcopy(model, shared | twins).eval()
