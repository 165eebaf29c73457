"""A linear layer in 8-bit integers, on the oneDNN kernels that torch's compiler also uses.

One scale for a whole batch would be ruined by a transformer's few outlying activations. Evening
those out first costs little and cuts the error about fourfold.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache, cached_property
from typing import Any

import torch
from torch import Tensor

# Seven-bit activations: with eight, CPUs without VNNI overflow.
_LEVELS = 127
# oneDNN compiles a kernel for each number of tokens, so those come in steps.
_TOKEN_STEP = 4
# So many outputs' weights stay in the CPU's cache while they are rounded.
_BLOCK = 128


@cache
def int8_available() -> bool:
    """Whether this CPU has fast kernels, and this torch has them in working order."""
    if not torch.backends.cpu.get_cpu_capability().startswith("AVX"):
        return False
    try:
        eye = torch.eye(8)
        return torch.allclose(_Matrix(eye.char(), torch.ones(8)).by_token(eye), eye, atol=1e-3)
    except (AttributeError, RuntimeError):
        return False


class Int8Linear(torch.nn.Module):
    """Approximates `x @ weight.T + bias`, where `weights` are the blocks of rows of `weight`.

    The first call calibrates it, so that call must be a fixed probe, or results would depend on
    which row came first. It then lets the weights go. It is differentiable in `x`.
    """

    def __init__(self, weights: Sequence[Tensor], bias: Tensor | None) -> None:
        super().__init__()
        self._weights = [weight.detach() for weight in weights]
        outputs = sum(map(len, weights))
        self._bias = torch.zeros(outputs) if bias is None else bias.detach().float().clone()
        # After a feed-forward activation the outliers are in a few tokens. Elsewhere they are in a
        # few channels.
        self._evens_channels = weights[0].shape[1] <= outputs

    def forward(self, x: Tensor) -> Tensor:
        rows = x.flatten(0, -2).float()
        if self._weights:
            with torch.inference_mode(False), torch.no_grad():
                self._calibrate(rows)
        if self._evens_channels:
            rows = torch.addcmul(self._shift, rows, self._scale)
        product = _Differentiable.apply(rows, self) if rows.requires_grad else self._times(rows)
        return product.unflatten(0, x.shape[:-1]).to(x.dtype)

    def _times(self, x: Tensor) -> Tensor:
        if self._evens_channels:
            return self._matrix.by_batch(x, self._bias)
        return self._matrix.by_token(x).add_(self._bias)

    def _calibrate(self, x: Tensor) -> None:
        blocks = [block for weight in self._weights for block in weight.split(_BLOCK)]
        spread = torch.ones(x.shape[1])
        if self._evens_channels:
            centre = x.median(0).values
            peaks = (x - centre).abs().amax(0)
            spread = peaks.clamp(min=float(peaks.median()) / 4 + 1e-6).sqrt()
            self._scale, self._shift = 1 / spread, -centre / spread
            self._bias = self._bias + torch.cat([block.float() @ centre for block in blocks])
        rounded = [_rounded(block * spread) for block in blocks]
        levels, steps = (torch.cat(parts) for parts in zip(*rounded, strict=True))
        self._matrix, self._levels = _Matrix(levels, steps), levels
        self._weights = []

    @cached_property
    def _transposed(self) -> _Matrix:
        return _Matrix(self._levels.T.contiguous(), torch.ones(self._levels.shape[1]))


def _rounded(weight: Tensor) -> tuple[Tensor, Tensor]:
    steps = weight.abs().amax(1).clamp_(min=1e-20) / 127
    return weight.mul_(1 / steps[:, None]).round_().to(torch.int8), steps


class _Matrix:
    """The weight `levels * steps[:, None]`, packed for the kernel."""

    def __init__(self, levels: Tensor, steps: Tensor) -> None:
        self.steps, self._zeros = steps, torch.zeros(len(steps), dtype=torch.long)
        self._packed = torch.ops.onednn.qlinear_prepack(levels, None)
        self._sums = self._times(torch.ones(1, levels.shape[1]), 1.0, None)[0]

    def by_batch(self, x: Tensor, bias: Tensor) -> Tensor:
        step, zero = map(float, _grid(*x.aminmax()))
        return self._times(x.mul(1 / step).add_(zero + 0.5), step, bias - zero * step * self._sums)

    def by_token(self, x: Tensor) -> Tensor:
        step, zero = _grid(x.amin(1, keepdim=True), x.amax(1, keepdim=True))
        product = self._times(torch.addcmul(zero + 0.5, x, 1 / step), 1.0, None)
        return product.addcmul_(zero, self._sums, value=-1).mul_(step)

    def _times(self, levels: Tensor, step: float, bias: Tensor | None) -> Tensor:
        count, width = levels.shape
        padded = torch.zeros(count + -count % _TOKEN_STEP, width, dtype=torch.uint8)
        padded[:count] = levels
        weight = self._packed, self.steps, self._zeros, bias
        output: tuple[Any, ...] = 1.0, 0, torch.float32, "none", [], ""
        return torch.ops.onednn.qlinear_pointwise(padded, step, 0, *weight, *output)[:count]


def _grid(low: Tensor, high: Tensor) -> tuple[Tensor, Tensor]:
    """The step between levels, and zero's level. That is whole, as most activations are near it."""
    step = (high - low).clamp(min=1e-20) / _LEVELS
    return step, (-low / step).round()


class _Differentiable(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, x: Tensor, layer: Int8Linear) -> Tensor:
        context.layer = layer
        return layer._times(x)

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor, None]:
        layer = context.layer
        return layer._transposed.by_token(gradients[0] * layer._matrix.steps), None
