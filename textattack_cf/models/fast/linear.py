"""Fast linear layers: in 8-bit integers on an x86 CPU, or in half precision on a GPU.

The int8 layers use the oneDNN kernels that torch's compiler also uses. A "level" is a quantised
integer, and a "step" is the value of one level. A transformer has a few very large activations,
which would ruin one step for a whole batch. Rescaling those first costs little, and cuts the error
about fourfold.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cache, cached_property
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from textattack_cf.models.devices import native_type

Transform = Callable[[Tensor], Tensor]

# A model with a smaller hidden size is too quick to gain from an approximation.
MIN_WIDTH = 256
# Activations use seven bits, because eight overflow on CPUs without VNNI.
_ACTIVATION_LEVELS = 127
# oneDNN compiles a kernel for each number of tokens, so that is padded to a multiple of this.
TOKEN_STEP = 4
# Weights are quantised this many rows at a time, so that they stay in the CPU's cache.
WEIGHT_BLOCK = 128


def is_plain(weight: Tensor) -> bool:
    """Test whether a weight is an ordinary parameter: not quantised, sharded or offloaded."""
    return type(weight) is nn.Parameter and weight.is_floating_point() and not weight.is_meta


def fast_linear(layers: Sequence[nn.Linear], device: torch.device, exact: bool) -> Transform:
    """Return a function that applies all the `layers` and concatenates their outputs.

    It takes and returns float32. With `exact`, it also computes in float32.
    """
    bias = torch.cat([layer.bias.detach() for layer in layers])
    weights = [layer.weight.detach() for layer in layers]
    if not exact and device.type == "cpu" and int8_available():
        return Int8Linear([weight.cpu() for weight in weights], bias.cpu())
    dtype = torch.float32 if exact else native_type(device)
    weight = (torch.cat(weights) if len(weights) > 1 else weights[0]).to(device, dtype)
    bias = bias.to(device, dtype)
    return lambda x: functional.linear(x.to(dtype), weight, bias).float()


@cache
def int8_available() -> bool:
    """Test whether this CPU has fast int8 kernels, and whether they work in this torch."""
    if not torch.backends.cpu.get_cpu_capability().startswith("AVX"):
        return False
    try:
        eye = torch.eye(8)
        return torch.allclose(_Int8Matrix(eye.char(), torch.ones(8)).by_token(eye), eye, atol=1e-3)
    except (AttributeError, RuntimeError):
        return False


class Int8Linear(torch.nn.Module):
    """Approximates `x @ weight.T + bias`, where `weight` is `weights` stacked.

    The first call calibrates the layer and frees the float weights. That call must be on a fixed
    probe, or results would depend on which row came first. The layer is differentiable in `x`.
    """

    def __init__(self, weights: Sequence[Tensor], bias: Tensor | None) -> None:
        super().__init__()
        self._weights = [weight.detach() for weight in weights]
        outputs = sum(map(len, weights))
        self._bias = torch.zeros(outputs) if bias is None else bias.detach().float().clone()
        # After a feed-forward activation the outliers are in a few tokens. Elsewhere they are in a
        # few channels.
        self._rescales_channels = weights[0].shape[1] <= outputs

    def forward(self, x: Tensor) -> Tensor:
        """Apply the layer to `x`, whose last dimension is the input channels."""
        rows = x.flatten(0, -2).float()
        if self._weights:
            with torch.inference_mode(False), torch.no_grad():
                self._calibrate(rows)
        if self._rescales_channels:
            rows = torch.addcmul(self._shift, rows, self._scale)
        product = _Differentiable.apply(rows, self) if rows.requires_grad else self._times(rows)
        return product.unflatten(0, x.shape[:-1]).to(x.dtype)

    def _times(self, x: Tensor) -> Tensor:
        if self._rescales_channels:
            return self._matrix.by_batch(x, self._bias)
        return self._matrix.by_token(x).add_(self._bias)

    def _calibrate(self, x: Tensor) -> None:
        """Choose each input channel's shift and scale from `x`, and quantise the weights."""
        blocks = [block for weight in self._weights for block in weight.split(WEIGHT_BLOCK)]
        spread = torch.ones(x.shape[1])
        if self._rescales_channels:
            centre = x.median(0).values
            peaks = (x - centre).abs().amax(0)
            spread = peaks.clamp(min=float(peaks.median()) / 4 + 1e-6).sqrt()
            self._scale, self._shift = 1 / spread, -centre / spread
            self._bias = self._bias + torch.cat([block.float() @ centre for block in blocks])
        rounded = [_rounded(block * spread) for block in blocks]
        levels, steps = (torch.cat(parts) for parts in zip(*rounded, strict=True))
        self._matrix, self._levels = _Int8Matrix(levels, steps), levels
        self._weights = []

    @cached_property
    def _transposed(self) -> _Int8Matrix:
        """The transposed levels, for the backward pass."""
        return _Int8Matrix(self._levels.T.contiguous(), torch.ones(self._levels.shape[1]))


def weight_steps(weight: Tensor) -> Tensor:
    """Return the step of each row of a weight, such that its largest value is level 127."""
    return weight.abs().amax(1).clamp_(min=1e-20) / 127


def _rounded(weight: Tensor) -> tuple[Tensor, Tensor]:
    """Quantise a weight in place, and return its levels and each row's step."""
    steps = weight_steps(weight)
    return weight.mul_(1 / steps[:, None]).round_().to(torch.int8), steps


def pack(levels: Tensor) -> Tensor:
    """Return int8 weights in the memory layout that the kernel reads."""
    return torch.ops.onednn.qlinear_prepack(levels, None)


class PackedWeight:
    """An int8 weight matrix from `pack`, with the step of each output."""

    def __init__(self, packed: Tensor, steps: Tensor) -> None:
        self.packed, self.steps = packed, steps
        self._zero_points = torch.zeros(len(steps), dtype=torch.long)

    def multiply(
        self,
        levels: Tensor,
        step: float = 1.0,
        zero: int = 0,
        bias: Tensor | None = None,
        dtype: torch.dtype = torch.float32,
    ) -> Tensor:
        """Return `((levels - zero) * step) @ weight.T + bias`, for uint8 `levels`."""
        weight = self.packed, self.steps, self._zero_points, bias
        # The output's scale, zero point and type, and no fused activation.
        output: tuple[Any, ...] = 1.0, 0, dtype, "none", [], ""
        return torch.ops.onednn.qlinear_pointwise(levels, step, zero, *weight, *output)


class _Int8Matrix(PackedWeight):
    """The weight `levels * steps[:, None]`, which quantises the float inputs that it is given."""

    def __init__(self, levels: Tensor, steps: Tensor) -> None:
        super().__init__(pack(levels), steps)
        # Each output's sum of weights, by which the activations' zero level is subtracted.
        self._sums = self._times(torch.ones(1, levels.shape[1]), 1.0, None)[0]

    def by_batch(self, x: Tensor, bias: Tensor) -> Tensor:
        """Multiply `x`, quantised with one step for the whole batch, and add the bias."""
        step, zero = map(float, _step_and_zero(*x.aminmax()))
        return self._times(x.mul(1 / step).add_(zero + 0.5), step, bias - zero * step * self._sums)

    def by_token(self, x: Tensor) -> Tensor:
        """Multiply `x`, quantised with one step for each token."""
        step, zero = _step_and_zero(x.amin(1, keepdim=True), x.amax(1, keepdim=True))
        product = self._times(torch.addcmul(zero + 0.5, x, 1 / step), 1.0, None)
        return product.addcmul_(zero, self._sums, value=-1).mul_(step)

    def _times(self, levels: Tensor, step: float, bias: Tensor | None) -> Tensor:
        count, width = levels.shape
        padded = torch.zeros(count + -count % TOKEN_STEP, width, dtype=torch.uint8)
        padded[:count] = levels  # This truncates, so callers add 0.5 to round.
        return self.multiply(padded, step, bias=bias)[:count]


def _step_and_zero(low: Tensor, high: Tensor) -> tuple[Tensor, Tensor]:
    """Return the step that covers a range of activations, and the level of zero.

    That level is a whole number, so that the many activations near zero are represented well.
    """
    step = (high - low).clamp(min=1e-20) / _ACTIVATION_LEVELS
    return step, (-low / step).round()


class _Differentiable(torch.autograd.Function):
    """An `Int8Linear`'s product, with a backward pass that is also in int8."""

    @staticmethod
    def forward(context: Any, x: Tensor, layer: Int8Linear) -> Tensor:
        context.layer = layer
        return layer._times(x)

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor, None]:
        layer = context.layer
        return layer._transposed.by_token(gradients[0] * layer._matrix.steps), None
