"""The gradients of a convolution, in ops that can be differentiated again."""

from __future__ import annotations

from tcore import Tensor, ops


def backward(
    grad_output: Tensor,
    input: Tensor,
    weight: Tensor,
    bias_sizes: tuple[int, ...] | None,
    stride: tuple[int, ...],
    padding: tuple[int, ...],
    dilation: tuple[int, ...],
    transposed: bool,
    output_padding: tuple[int, ...],
    groups: int,
    output_mask: tuple[bool, ...],
) -> tuple[Tensor | None, Tensor | None, Tensor | None]:
    settings = (stride, padding, dilation, transposed, output_padding, groups)
    wants_input, wants_weight, wants_bias = output_mask
    for_input = for_weight = for_bias = None
    if wants_input:
        for_input = ops.convolution_input_backward(grad_output, weight, input.shape, *settings)
    if wants_weight:
        for_weight = ops.convolution_weight_backward(grad_output, input, weight.shape, *settings)
    if wants_bias:
        for_bias = grad_output.sum([0, *range(2, grad_output.ndim)]).reshape(bias_sizes or (-1,))
    return for_input, for_weight, for_bias
