"""The quickest way to apply linear layers on a device."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from textattack_cf.models.devices import native_type
from textattack_cf.models.fast.int8 import Int8Linear, int8_available

Transform = Callable[[Tensor], Tensor]

MIN_WIDTH = 256
"""A narrower layer is too quick to gain from an approximation."""


def is_plain(weight: Tensor) -> bool:
    """Not quantised, sharded or offloaded."""
    return type(weight) is nn.Parameter and weight.is_floating_point() and not weight.is_meta


def fast_linear(layers: Sequence[nn.Linear], device: torch.device, exact: bool) -> Transform:
    """Applies linear layers, side by side, to float32 input. With `exact`, in float32."""
    bias = torch.cat([layer.bias.detach() for layer in layers])
    weights = [layer.weight.detach() for layer in layers]
    if not exact and device.type == "cpu" and int8_available():
        return Int8Linear([weight.cpu() for weight in weights], bias.cpu())
    dtype = torch.float32 if exact else native_type(device)
    weight = (torch.cat(weights) if weights[1:] else weights[0]).to(device, dtype)
    bias = bias.to(device, dtype)
    return lambda x: functional.linear(x.to(dtype), weight, bias).float()
