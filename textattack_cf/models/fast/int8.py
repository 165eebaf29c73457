"""A linear layer in 8-bit integers, for CPUs.

torch's own dynamic quantisation gives a whole batch one scale, which a transformer's few outlying
activations ruin. Evening those out first costs little and cuts the error about fourfold.
"""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor


def int8_available() -> bool:
    """Whether this CPU has fast kernels, and this torch still ships them: they are deprecated."""
    return torch.backends.quantized.engine in ("x86", "fbgemm") and hasattr(
        torch, "quantize_per_channel"
    )


class Int8Linear(torch.nn.Module):
    """Approximates `x @ weight.T + bias`, where `weights` are the blocks of rows of `weight`.

    The first call calibrates it, so that call must be a fixed probe, or results would depend on
    which row came first. It then lets the weights go. `differentiable` means in `x`.
    """

    def __init__(
        self, weights: Sequence[Tensor], bias: Tensor | None, differentiable: bool = False
    ) -> None:
        super().__init__()
        self._weights, self._differentiable = (
            [weight.detach() for weight in weights],
            differentiable,
        )
        outputs = sum(map(len, weights))
        self._bias = torch.zeros(outputs) if bias is None else bias.detach().float().clone()
        # After a feed-forward activation the outliers are in a few tokens. Elsewhere they are in a
        # few channels.
        self._scales_tokens = weights[0].shape[1] > outputs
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
        weight = torch.cat(self._weights).float()
        if self._scales_tokens:
            self._packed = _pack(weight, None)
        else:
            peaks = x.abs().amax(0)
            self._channel_scale = peaks.clamp(min=float(peaks.median()) / 4 + 1e-6).rsqrt()
            self._packed = _pack(weight.div_(self._channel_scale), self._bias)
        if self._differentiable:
            self.transposed = _pack(torch.cat(self._weights).float().T.contiguous(), None)
        self._weights = []


class _Differentiable(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, x: Tensor, layer: Int8Linear) -> Tensor:
        context.layer = layer
        return layer.forward(x.detach())

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor, None]:
        return _by_token(gradients[0], context.layer.transposed), None


def _pack(weight: Tensor, bias: Tensor | None) -> Any:
    scales = _peaks(weight)[:, 0] / 127
    zeros = torch.zeros(len(weight), dtype=torch.long)
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        quantized = torch.quantize_per_channel(weight, scales, zeros, 0, torch.qint8)
    return torch.ops.quantized.linear_prepack(quantized, bias)


def _multiply(x: Tensor, packed: Any) -> Tensor:
    # Seven-bit activations: with eight, CPUs without VNNI overflow.
    return torch.ops.quantized.linear_dynamic(x, packed, True)


def _by_token(x: Tensor, packed: Any) -> Tensor:
    peaks = _peaks(x)
    return _multiply(x / peaks, packed).mul_(peaks)


def _peaks(x: Tensor) -> Tensor:
    return torch.maximum(x.amax(-1, keepdim=True), -x.amin(-1, keepdim=True)).clamp_(min=1e-20)
