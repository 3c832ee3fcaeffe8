"""Convolution and pooling."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from typing import Any

from tnn.onnx import _layout
from tnn.onnx._builder import Builder, Sym, fixed
from tnn.onnx._layout import along, arange, flatten, reduce, squeeze, unsqueeze
from tnn.onnx._rules.table import Rule, rule
from tnn.onnx._rules.views import windows_of


def _each(sizes: Sequence[Any], count: int, what: str) -> list[int]:
    return list(fixed(sizes, what)) * (count if len(sizes) == 1 else 1)


def batched(x: Sym, count: int, compute: Rule) -> Any:
    """ONNX's operators need a batch in front of the channels and `count` more dimensions."""
    if x.rank == count + 2:
        return compute(x)
    result = compute(unsqueeze(x, 0))
    if isinstance(result, Sym):
        return squeeze(result, 0)
    return [None if each is None else squeeze(each, 0) for each in result]


@rule("convolution")
def _convolution(
    g: Builder,
    x: Sym,
    weight: Sym,
    bias: Sym | None,
    stride: Any,
    padding: Any,
    dilation: Any,
    transposed: bool,
    output_padding: Any,
    groups: Any,
) -> Any:
    count = weight.rank - 2
    dilations = _each(dilation, count, "dilation")
    if padding == "same":
        kernel = fixed(weight.sizes()[2:], "kernel size")
        totals = [step * (size - 1) for step, size in zip(dilations, kernel, strict=True)]
        pads = [total // 2 for total in totals] + [total - total // 2 for total in totals]
    else:
        pads = _each([0] if padding == "valid" else padding, count, "padding") * 2
    options = {"strides": _each(stride, count, "stride"), "pads": pads, "dilations": dilations}
    if transposed:
        options["output_padding"] = _each(output_padding, count, "output_padding")
    given = [weight] if bias is None else [weight, bias]
    kind = "ConvTranspose" if transposed else "Conv"

    def compute(x: Sym) -> Sym:
        channels = weight.size(1) * groups if transposed else weight.size(0)
        dims = [x.shape[0], channels, *[None] * count]
        return g.op(kind, x, *given, group=groups, shape=dims, **options)

    return batched(x, count, compute)


@rule("conv1d conv2d conv3d")
def _conv(g: Builder, *args: Any) -> Any:
    return _convolution(g, *args[:6], False, (), args[6])  # type: ignore[call-arg]


@rule("conv_transpose1d conv_transpose2d conv_transpose3d")
def _conv_transpose(g: Builder, *args: Any) -> Any:
    x, weight, bias, stride, padding, output_padding, groups, dilation = args
    return _convolution(g, x, weight, bias, stride, padding, dilation, True, output_padding, groups)


def _count(g: Builder) -> int:
    """The number of dimensions that the op's name states."""
    return int(next(letter for letter in g.node.op.name if letter.isdigit()))


def _ends(spans: list[int], strides: list[int], pads: list[int], ceil_mode: bool) -> list[int]:
    """The padding at the far side that gives the windows of `ceil_mode` without it, at any size.

    Runtimes disagree on a last window that would start in the padding.
    """
    if not ceil_mode:
        return pads
    return [min(p + s - 1, k - 1) for k, s, p in zip(spans, strides, pads, strict=True)]


@rule("max_pool1d max_pool2d max_pool3d")
@rule("max_pool1d_with_indices max_pool2d_with_indices max_pool3d_with_indices")
def _max_pool(
    g: Builder, x: Sym, kernel: Any, stride: Any, padding: Any, dilation: Any, ceil_mode: bool
) -> Any:
    count, has_indices = _count(g), g.node.op.returns == "tuple"
    kernel, pads = _each(kernel, count, "kernel size"), _each(padding, count, "padding")
    strides, dilations = (
        _each(stride or kernel, count, "stride"),
        _each(dilation, count, "dilation"),
    )
    spans = [(k - 1) * d + 1 for k, d in zip(kernel, dilations, strict=True)]
    ends = _ends(spans, strides, pads, ceil_mode)
    options = {"kernel_shape": kernel, "strides": strides, "dilations": dilations}

    def compute(x: Sym) -> Any:
        if any(end >= size for end, size in zip(ends, kernel, strict=True)):
            # ONNX Runtime takes no padding that is as large as the kernel.
            values = g.op("MaxPool", _layout.pad(x, pads, ends, -math.inf), **options)
            return [values, None] if has_indices else values
        if not has_indices:
            return g.op("MaxPool", x, pads=pads + ends, **options)
        values, indices = g.ops("MaxPool", 2, x, pads=pads + ends, **options)
        return [values, indices % math.prod(x.sizes()[2:])]  # ONNX counts over all planes

    return batched(x, count, compute)


@rule("avg_pool1d avg_pool2d avg_pool3d")
def _avg_pool(
    g: Builder,
    x: Sym,
    kernel: Any,
    stride: Any,
    padding: Any,
    ceil_mode: bool,
    counts_padding: bool,
    divisor: Any = None,
) -> Any:
    count = _count(g)
    if any(isinstance(size, Sym) for size in kernel) and not any(fixed(padding, "padding")):
        pairs = zip(
            kernel * count if len(kernel) == 1 else kernel, x.sizes()[-count:], strict=False
        )
        for size, whole in pairs:  # as in avg_pool2d(x, x.size(3))
            g.require(g.equal(size, whole), "a pool's window was as large as its input")
        if divisor is None and g.node.outputs[0].shape[-count:] == (1,) * count:
            return reduce("ReduceMean", x, range(-count, 0), True)
    kernel, pads = _each(kernel, count, "kernel size"), _each(padding, count, "padding")
    strides = _each(stride or kernel, count, "stride")
    ends = _ends(kernel, strides, pads, ceil_mode)
    options = {"kernel_shape": kernel, "strides": strides, "pads": pads + ends}

    def mean(x: Sym, counts_padding: bool = True) -> Sym:
        return g.op("AveragePool", x, count_include_pad=int(counts_padding), **options)

    def compute(x: Sym) -> Any:
        if divisor is not None:
            return mean(x) * (math.prod(kernel) / fixed(divisor, "divisor"))
        if not counts_padding or ends == pads or not any(pads):
            return mean(x, counts_padding and any(pads))
        # The padding that was asked for counts, and what ceil_mode adds does not.
        sizes = [size + 2 * pad for size, pad in zip(x.sizes()[2:], pads, strict=True)]
        rest = [0] * count + [end - pad for end, pad in zip(ends, pads, strict=True)]
        ones = _layout.full(g, [1, 1, *sizes], 1, x.dtype)
        return mean(x) / g.op("AveragePool", ones, count_include_pad=1, **options | {"pads": rest})

    return batched(x, count, compute)


def _adaptive_along(x: Sym, dim: int, count: Any, is_max: bool) -> Any:
    g, size = x.g, x.size(dim)
    if size is count or (isinstance(size, int) and not isinstance(count, Sym) and size == count):
        return x
    numbers = unsqueeze(arange(g, count), 1)
    starts, ends = numbers * size / count, ((numbers + 1) * size + (count - 1)) / count
    places = starts + arange(g, (size + (count - 1)) // count + 1)
    windows = g.op("Gather", x, g.minimum(places, ends - 1), axis=dim)
    if is_max:
        return reduce("ReduceMax", windows, dim + 1)
    inside = unsqueeze(places < ends, *range(2, x.rank - dim + 1))
    total = reduce("ReduceSum", g.where(inside, windows, 0), dim + 1)
    return total / along(squeeze(ends - starts, 1), dim, x.rank).to(x.dtype)


@rule("adaptive_avg_pool1d adaptive_avg_pool2d adaptive_avg_pool3d")
@rule("adaptive_max_pool1d adaptive_max_pool2d adaptive_max_pool3d")
def _adaptive_pool(g: Builder, x: Sym, sizes: tuple[Any, ...]) -> Any:
    count, is_max = _count(g), "max" in g.node.op.name
    pairs = list(zip(x.sizes()[-count:], sizes * count if len(sizes) == 1 else sizes, strict=False))
    if all(not isinstance(new, Sym) and new == 1 for _, new in pairs):
        kind = "GlobalMaxPool" if is_max else "GlobalAveragePool"
        x = batched(x, count, functools.partial(g.op, kind))
    elif all(type(old) is type(new) is int and new and old % new == 0 for old, new in pairs):
        kernel, kind = [old // new for old, new in pairs], "MaxPool" if is_max else "AveragePool"
        x = batched(x, count, lambda x: g.op(kind, x, kernel_shape=kernel, strides=kernel))
    else:
        for dim, (_, new) in enumerate(pairs, x.rank - count):
            x = _adaptive_along(x, dim, new, is_max)
    return [x, None] if is_max else x


@rule("max_unpool2d max_unpool3d")
def _max_unpool(g: Builder, x: Sym, indices: Sym, sizes: tuple[Any, ...], *_: Any) -> Sym:
    values, places = flatten(x, -len(sizes)), flatten(indices, -len(sizes))
    empty = _layout.full(g, [*values.sizes()[:-1], math.prod(sizes)], 0, x.dtype)
    return _layout.unflatten(g.op("ScatterElements", empty, places, values, axis=-1), -1, sizes)


@rule("im2col")
def _im2col(g: Builder, x: Sym, kernel: Any, dilation: Any, padding: Any, stride: Any) -> Sym:
    x = _layout.pad(x, padding, padding)
    x = windows_of(x, -1, kernel[1], stride[1], dilation[1])
    x = windows_of(x, -3, kernel[0], stride[0], dilation[0])
    return flatten(flatten(_layout.movedim(x, [-3, -1], [-4, -3]), -2), -4, -2)


@rule("col2im")
def _col2im(
    g: Builder, x: Sym, sizes: Any, kernel: Any, dilation: Any, padding: Any, stride: Any
) -> Any:
    options = {"dilations": dilation, "pads": padding * 2, "strides": stride}

    def compute(x: Sym) -> Sym:
        dims = [x.shape[0], x.size(1) // math.prod(kernel), *sizes]
        return g.op("Col2Im", x, sizes, kernel, shape=dims, **options)

    return batched(x, 1, compute)
