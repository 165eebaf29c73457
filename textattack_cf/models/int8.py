"""A linear layer in 8-bit integers, for CPUs.

torch's own dynamic quantisation gives a whole batch one scale, which a transformer's few outlying
activations ruin. Evening those out first costs little and cuts the error about fourfold.
"""

from __future__ import annotations

import warnings
from functools import cached_property
from typing import Any

import torch
from torch import Tensor


def int8_available() -> bool:
    """Whether this CPU has fast kernels, and this torch, which deprecates them, still ships them."""
    return torch.backends.quantized.engine in ("x86", "fbgemm") and hasattr(
        torch, "quantize_per_channel"
    )


class Int8Linear(torch.nn.Module):
    """Approximates `x @ weight.T + bias`, and its gradient with respect to `x`.

    The first call calibrates it, so that call must be a fixed probe, or results would depend on
    which row came first.
    """

    def __init__(self, weight: Tensor, bias: Tensor | None) -> None:
        super().__init__()
        self._weight = weight.detach().float()
        self._bias = torch.zeros(len(weight)) if bias is None else bias.detach().float()
        # After a feed-forward activation the outliers are in a few tokens. Elsewhere they are in a
        # few channels.
        self._scales_tokens = weight.shape[1] > weight.shape[0]
        self._packed: Any = None

    def forward(self, x: Tensor) -> Tensor:
        if self._packed is None:
            self._calibrate(x.detach().flatten(0, -2))
        if x.requires_grad:
            return _Differentiable.apply(x, self)
        if self._scales_tokens:
            return _by_token(x, self._packed).add_(self._bias)
        return _multiply(x * self._channel_scale, self._packed)

    def _calibrate(self, x: Tensor) -> None:
        if self._scales_tokens:
            self._packed = _pack(self._weight, None)
        else:
            peaks = x.abs().amax(0)
            self._channel_scale = peaks.clamp(min=float(peaks.median()) / 4 + 1e-6).rsqrt()
            self._packed = _pack(self._weight / self._channel_scale, self._bias)

    @cached_property
    def transposed(self) -> Any:
        return _pack(self._weight.T.contiguous(), None)


class _Differentiable(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, x: Tensor, layer: Int8Linear) -> Tensor:
        context.layer = layer
        return layer.forward(x.detach())

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor, None]:
        return _by_token(gradients[0], context.layer.transposed), None


def _pack(weight: Tensor, bias: Tensor | None) -> Any:
    scales = weight.abs().amax(1).clamp(min=1e-8) / 127
    zeros = torch.zeros(len(weight), dtype=torch.long)
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        quantized = torch.quantize_per_channel(weight, scales, zeros, 0, torch.qint8)
    return torch.ops.quantized.linear_prepack(quantized, bias)


def _multiply(x: Tensor, packed: Any) -> Tensor:
    # Seven-bit activations: with eight, CPUs without VNNI overflow.
    return torch.ops.quantized.linear_dynamic(x, packed, True)


def _by_token(x: Tensor, packed: Any) -> Tensor:
    peaks = torch.maximum(x.amax(-1, keepdim=True), -x.amin(-1, keepdim=True)).clamp_(min=1e-20)
    return _multiply(x / peaks, packed).mul_(peaks)
