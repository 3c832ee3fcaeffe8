"""What distributions share: broadcasting, logits, cached properties and triangles."""

from __future__ import annotations

import math
import numbers
from collections.abc import Callable, Sequence
from typing import Any, Generic, TypeVar, cast

import tcore
from tcore import Tensor

__all__ = [
    "broadcast_all",
    "clamp_probs",
    "lazy_property",
    "logits_to_probs",
    "probs_to_logits",
    "tril_matrix_to_vec",
    "vec_to_tril_matrix",
]

T = TypeVar("T")
Param = Tensor | float
Shape = Sequence[int]

euler_constant = 0.5772156649015329


def broadcast_all(*values: Param) -> tuple[Tensor, ...]:
    """Broadcast tensors and numbers. A number takes the dtype and device of the first tensor.

    >>> tnn.distributions.utils.broadcast_all(tcore.zeros(2), 1)
    (tensor([0., 0.]), tensor([1., 1.]))
    """
    model = next((value for value in values if isinstance(value, Tensor)), None)
    dtype = tcore.get_default_dtype() if model is None else model.dtype
    tensors = []
    for value in values:
        if isinstance(value, Tensor):
            tensors.append(value)
        elif isinstance(value, numbers.Number):
            tensors.append(
                tcore.tensor(value, dtype=dtype, device=None if model is None else model.device)
            )
        else:
            raise ValueError(
                f"broadcast_all: expected tensors or numbers, got {type(value).__name__}"
            )
    return tuple(tcore.broadcast_tensors(*tensors))


def _standard_normal(shape: Shape, dtype: tcore.dtype, device: tcore.device) -> Tensor:
    return tcore.randn(shape, dtype=dtype, device=device)


def _sum_rightmost(value: Tensor, dim: int) -> Tensor:
    return value.sum(tuple(range(-dim, 0))) if dim else value


def logits_to_probs(logits: Tensor, is_binary: bool = False) -> Tensor:
    """The sigmoid of log-odds, or the softmax of log-probabilities along the last dimension."""
    return logits.sigmoid() if is_binary else logits.softmax(-1)


def clamp_probs(probs: Tensor) -> Tensor:
    """Keep probabilities one rounding error away from 0 and 1."""
    eps = tcore.finfo(probs.dtype).eps
    return probs.clamp(eps, 1 - eps)


def probs_to_logits(probs: Tensor, is_binary: bool = False) -> Tensor:
    """The inverse of `logits_to_probs`, after `clamp_probs`."""
    probs = clamp_probs(probs)
    return probs.log() - (-probs).log1p() if is_binary else probs.log()


class lazy_property(Generic[T]):
    """A property that is computed once, with gradients on: the first reader may not want them."""

    def __init__(self, wrapped: Callable[[Any], T]) -> None:
        self.wrapped = wrapped
        self.__doc__ = wrapped.__doc__

    def __get__(self, instance: Any, owner: object = None) -> T:
        if instance is None:
            return cast(T, self)
        with tcore.enable_grad():
            value = self.wrapped(instance)
        setattr(instance, self.wrapped.__name__, value)
        return value


def _triangle(size: int, diag: int, device: tcore.device) -> tuple[Tensor, Tensor]:
    rows, columns = tcore.tril_indices(size, size, diag, device=device)
    return rows, columns


def tril_matrix_to_vec(mat: Tensor, diag: int = 0) -> Tensor:
    """List the lower triangles of square matrices row by row, up to diagonal `diag`."""
    size = mat.shape[-1]
    if not -size <= diag < size:
        raise ValueError(f"tril_matrix_to_vec: diag must be in [{-size}, {size}), got {diag}")
    return mat[(..., *_triangle(size, diag, mat.device))]


def _triangle_size(count: int, diag: int) -> int:
    """The size of the square matrix that has `count` entries up to diagonal `diag`."""
    above = max(diag, 0)
    side = (math.isqrt(8 * (count + above * (above + 1)) + 1) - 1) // 2
    if side * (side + 1) // 2 != count + above * (above + 1):
        raise ValueError(f"{count} values do not fill a lower triangle up to diagonal {diag}")
    return side - diag


def vec_to_tril_matrix(vec: Tensor, diag: int = 0) -> Tensor:
    """The inverse of `tril_matrix_to_vec`.

    >>> tnn.distributions.utils.vec_to_tril_matrix(tcore.tensor([1, 2, 3])).tolist()
    [[1, 0], [2, 3]]
    """
    size = _triangle_size(vec.shape[-1], diag)
    matrix = vec.new_zeros(*vec.shape[:-1], size, size)
    matrix[(..., *_triangle(size, diag, vec.device))] = vec
    return matrix
