"""Activations, and dropout."""

from __future__ import annotations

import warnings

import tcore
from tcore import Tensor, ops
from tcore.overrides import composite

__all__ = [
    "dropout",
    "elu",
    "elu_",
    "gelu",
    "hardsigmoid",
    "hardswish",
    "hardtanh",
    "hardtanh_",
    "leaky_relu",
    "leaky_relu_",
    "log_softmax",
    "logsigmoid",
    "mish",
    "relu",
    "relu6",
    "relu_",
    "sigmoid",
    "silu",
    "softmax",
    "softplus",
    "tanh",
]

gelu = ops.gelu
softplus = ops.softplus
logsigmoid = ops.log_sigmoid
relu_ = ops.relu_
elu_ = ops.elu_
leaky_relu_ = ops.leaky_relu_
hardtanh_ = ops.hardtanh_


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
def dropout(input: Tensor, p: float = 0.5, training: bool = True, inplace: bool = False) -> Tensor:
    """While training, zero each element with probability `p` and divide the rest by 1 - `p`.

    >>> sorted(set(tnn.functional.dropout(tcore.ones(100)).tolist()))
    [0.0, 2.0]
    """
    if not 0 <= p <= 1:
        raise ValueError(f"dropout: p must be in [0, 1], got {p}")
    return (ops.dropout_ if inplace else ops.dropout)(input, p, training)
