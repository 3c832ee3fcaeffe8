"""Activations."""

from __future__ import annotations

import warnings

import tcore
from tcore import Tensor, ops
from tcore.overrides import composite

__all__ = [
    "celu",
    "celu_",
    "elu",
    "elu_",
    "gelu",
    "glu",
    "gumbel_softmax",
    "hardshrink",
    "hardsigmoid",
    "hardswish",
    "hardtanh",
    "hardtanh_",
    "leaky_relu",
    "leaky_relu_",
    "log_softmax",
    "logsigmoid",
    "mish",
    "prelu",
    "relu",
    "relu6",
    "relu_",
    "rrelu",
    "rrelu_",
    "selu",
    "selu_",
    "sigmoid",
    "silu",
    "softmax",
    "softmin",
    "softplus",
    "softshrink",
    "softsign",
    "tanh",
    "tanhshrink",
    "threshold",
    "threshold_",
]

gelu = ops.gelu
softplus = ops.softplus
logsigmoid = ops.log_sigmoid
relu_ = ops.relu_
elu_ = ops.elu_
leaky_relu_ = ops.leaky_relu_
hardtanh_ = ops.hardtanh_
celu_ = ops.celu_
selu_ = ops.selu_
rrelu_ = ops.rrelu_
threshold_ = ops.threshold_
prelu = ops.prelu
hardshrink = ops.hardshrink
softshrink = ops.softshrink


@composite
def relu(input: Tensor, inplace: bool = False) -> Tensor:
    """max(x, 0).

    >>> tnn.functional.relu(tcore.tensor([-1.0, 2.0]))
    tensor([0., 2.])
    """
    return relu_(input) if inplace else ops.relu(input)


@composite
def leaky_relu(input: Tensor, negative_slope: float = 0.01, inplace: bool = False) -> Tensor:
    """x where it is positive, and `negative_slope` x elsewhere.

    >>> tnn.functional.leaky_relu(tcore.tensor([-4.0, 2.0]), 0.5)
    tensor([-2.,  2.])
    """
    return (leaky_relu_ if inplace else ops.leaky_relu)(input, negative_slope)


@composite
def elu(input: Tensor, alpha: float = 1.0, inplace: bool = False) -> Tensor:
    """x where it is positive, and `alpha` (exp(x) - 1) elsewhere.

    >>> tnn.functional.elu(tcore.tensor([-1.0, 2.0]))
    tensor([-0.6321,  2.0000])
    """
    return (elu_ if inplace else ops.elu)(input, alpha)


@composite
def hardtanh(
    input: Tensor, min_val: float = -1.0, max_val: float = 1.0, inplace: bool = False
) -> Tensor:
    """x clamped to [`min_val`, `max_val`].

    >>> tnn.functional.hardtanh(tcore.tensor([-3.0, 0.0]))
    tensor([-1.,  0.])
    """
    if min_val > max_val:
        raise ValueError(f"hardtanh: min_val must not exceed max_val, got {min_val} and {max_val}")
    return (hardtanh_ if inplace else ops.hardtanh)(input, min_val, max_val)


@composite
def relu6(input: Tensor, inplace: bool = False) -> Tensor:
    """x clamped to [0, 6].

    >>> tnn.functional.relu6(tcore.tensor([-1.0, 7.0]))
    tensor([0., 6.])
    """
    return hardtanh(input, 0, 6, inplace)


@composite
def silu(input: Tensor, inplace: bool = False) -> Tensor:
    """x sigmoid(x).

    >>> tnn.functional.silu(tcore.ones(1))
    tensor([0.7311])
    """
    return ops.silu_(input) if inplace else ops.silu(input)


@composite
def mish(input: Tensor, inplace: bool = False) -> Tensor:
    """x tanh(softplus(x)).

    >>> tnn.functional.mish(tcore.ones(1))
    tensor([0.8651])
    """
    return ops.mish_(input) if inplace else ops.mish(input)


@composite
def hardsigmoid(input: Tensor, inplace: bool = False) -> Tensor:
    """relu6(x + 3) / 6.

    >>> tnn.functional.hardsigmoid(tcore.zeros(1))
    tensor([0.5000])
    """
    return ops.hardsigmoid_(input) if inplace else ops.hardsigmoid(input)


@composite
def hardswish(input: Tensor, inplace: bool = False) -> Tensor:
    """x hardsigmoid(x).

    >>> tnn.functional.hardswish(tcore.ones(1))
    tensor([0.6667])
    """
    return ops.hardswish_(input) if inplace else ops.hardswish(input)


def sigmoid(input: Tensor) -> Tensor:
    """The same as `tcore.sigmoid`."""
    return input.sigmoid()


def tanh(input: Tensor) -> Tensor:
    """The same as `tcore.tanh`."""
    return input.tanh()


def _softmax_dim(op: str, input: Tensor, dim: int | None, stacklevel: int) -> int:
    if dim is None:
        dim = 0 if input.dim() in (0, 1, 3) else 1
        warnings.warn(f"{op}: no dim was given, so it is taken to be {dim}", stacklevel=stacklevel)
    return dim


@composite
def softmax(
    input: Tensor, dim: int | None = None, _stacklevel: int = 3, dtype: tcore.dtype | None = None
) -> Tensor:
    """exp(x) / sum(exp(x)) along `dim`, after a cast to `dtype` if one is given.

    >>> tnn.functional.softmax(tcore.zeros(2), dim=0)
    tensor([0.5000, 0.5000])
    """
    return ops.softmax(input, _softmax_dim("softmax", input, dim, _stacklevel), dtype=dtype)


@composite
def log_softmax(
    input: Tensor, dim: int | None = None, _stacklevel: int = 3, dtype: tcore.dtype | None = None
) -> Tensor:
    """The logarithm of `softmax`, without its underflow.

    >>> tnn.functional.log_softmax(tcore.tensor([0.0, 200.0]), dim=0).tolist()
    [-200.0, 0.0]
    """
    return ops.log_softmax(input, _softmax_dim("log_softmax", input, dim, _stacklevel), dtype=dtype)


@composite
def softmin(
    input: Tensor, dim: int | None = None, _stacklevel: int = 3, dtype: tcore.dtype | None = None
) -> Tensor:
    """`softmax` of -x.

    >>> tnn.functional.softmin(tcore.tensor([-1.0, 2.0]), dim=0)
    tensor([0.9526, 0.0474])
    """
    return ops.softmax(-input, _softmax_dim("softmin", input, dim, _stacklevel), dtype=dtype)


@composite
def gumbel_softmax(
    logits: Tensor, tau: float = 1, hard: bool = False, eps: float = 1e-10, dim: int = -1
) -> Tensor:
    """A differentiable draw of a category: `softmax` of the logits plus Gumbel noise, over `tau`.

    With `hard` the value is one-hot, and the gradient is still that of the soft draw.

    >>> tnn.functional.gumbel_softmax(tcore.tensor([0.0, 99.0]), hard=True)
    tensor([0., 1.])
    """
    if eps != 1e-10:
        warnings.warn(f"gumbel_softmax: {eps=} is deprecated and has no effect", stacklevel=2)
    noise = ops.empty_like(logits, memory_format=tcore.contiguous_format).exponential_().log()
    soft = ((logits - noise) / tau).softmax(dim)
    if not hard:
        return soft
    return ops.zeros_like(soft).scatter_(dim, soft.argmax(dim, True), 1.0) - soft.detach() + soft


@composite
def celu(input: Tensor, alpha: float = 1.0, inplace: bool = False) -> Tensor:
    """x where it is positive, and `alpha` (exp(x / `alpha`) - 1) elsewhere.

    >>> tnn.functional.celu(tcore.tensor([-1.0, 2.0]), 2.0)
    tensor([-0.7869,  2.0000])
    """
    return (celu_ if inplace else ops.celu)(input, alpha)


@composite
def selu(input: Tensor, inplace: bool = False) -> Tensor:
    """`elu`, scaled so that a standard normal input keeps its mean and variance.

    >>> tnn.functional.selu(tcore.tensor([-1.0, 2.0]))
    tensor([-1.1113,  2.1014])
    """
    return selu_(input) if inplace else ops.selu(input)


@composite
def rrelu(
    input: Tensor,
    lower: float = 1 / 8,
    upper: float = 1 / 3,
    training: bool = False,
    inplace: bool = False,
) -> Tensor:
    """`leaky_relu` with slopes drawn from `lower` to `upper`, or their mean outside training.

    >>> tnn.functional.rrelu(tcore.tensor([-1.0, 2.0]), 0.0, 1.0)
    tensor([-0.5000,  2.0000])
    """
    return (rrelu_ if inplace else ops.rrelu)(input, lower, upper, training)


@composite
def threshold(input: Tensor, threshold: float, value: float, inplace: bool = False) -> Tensor:
    """x where it exceeds `threshold`, and `value` elsewhere.

    >>> tnn.functional.threshold(tcore.tensor([-1.0, 2.0]), 1, 9)
    tensor([9., 2.])
    """
    return (threshold_ if inplace else ops.threshold)(input, threshold, value)


@composite
def softsign(input: Tensor) -> Tensor:
    """x / (1 + abs(x)).

    >>> tnn.functional.softsign(tcore.tensor([-1.0, 2.0]))
    tensor([-0.5000,  0.6667])
    """
    return input / (input.abs() + 1) if input.is_complex() else ops.softsign(input)


@composite
def tanhshrink(input: Tensor) -> Tensor:
    """x - tanh(x).

    >>> tnn.functional.tanhshrink(tcore.tensor([-1.0, 2.0]))
    tensor([-0.2384,  1.0360])
    """
    return input - input.tanh()


@composite
def glu(input: Tensor, dim: int = -1) -> Tensor:
    """The first half along `dim`, times the sigmoid of the second.

    >>> tnn.functional.glu(tcore.tensor([3.0, 0.0]))
    tensor([1.5000])
    """
    return ops.glu(input, dim)
