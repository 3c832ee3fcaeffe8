"""The gradients of a convolution, for code that writes its own backward pass."""

from __future__ import annotations

from collections.abc import Sequence

import tcore
from tcore import Tensor
from tnn.modules.utils import _ntuple

__all__ = [f"conv{rank}d_{part}" for rank in (1, 2, 3) for part in ("input", "weight")]

Sizes = int | Sequence[int]


def _gradient(
    which: int, grad: Tensor, input: Tensor, weight: Tensor, window: tuple[Sizes, ...], groups: int
) -> Tensor:
    rank = weight.dim() - 2
    stride, padding, dilation = map(_ntuple(rank), window)
    wanted = [index == which for index in range(3)]
    return tcore.ops.convolution_backward(
        grad, input, weight, None, stride, padding, dilation, False, [0] * rank, groups, wanted
    )[which]


def conv_input(
    input_size: Sequence[int],
    weight: Tensor,
    grad_output: Tensor,
    stride: Sizes = 1,
    padding: Sizes = 0,
    dilation: Sizes = 1,
    groups: int = 1,
) -> Tensor:
    """The gradient of the input, of which only the shape is needed.

    >>> tnn.grad.conv1d_input((1, 1, 3), tcore.ones(1, 1, 2), tcore.ones(1, 1, 2))
    tensor([[[1., 2., 1.]]])
    """
    input = grad_output.new_zeros(1).expand(input_size)
    return _gradient(0, grad_output, input, weight, (stride, padding, dilation), groups)


def conv_weight(
    input: Tensor,
    weight_size: Sequence[int],
    grad_output: Tensor,
    stride: Sizes = 1,
    padding: Sizes = 0,
    dilation: Sizes = 1,
    groups: int = 1,
) -> Tensor:
    """The gradient of the weight, of which only the shape is needed.

    >>> tnn.grad.conv1d_weight(tcore.ones(1, 1, 3), (1, 1, 2), tcore.ones(1, 1, 2))
    tensor([[[2., 2.]]])
    """
    weight = grad_output.new_zeros(1).expand(weight_size)
    return _gradient(1, grad_output, input, weight, (stride, padding, dilation), groups)


conv1d_input = conv2d_input = conv3d_input = conv_input
conv1d_weight = conv2d_weight = conv3d_weight = conv_weight
