"""Batches of matrices, as linear algebra takes and returns them: their checks and their layout."""

from __future__ import annotations

from collections.abc import Sequence

import tcore
from tcore import Tensor, ops
from tcore._widening import HALVES


def check_inexact(A: Tensor) -> None:
    if not (A.dtype.is_floating_point or A.dtype.is_complex):
        raise RuntimeError(f"needs a floating or complex tensor, not one of {A.dtype}")


def check_shape(A: Tensor, square: bool = False) -> None:
    if A.ndim < 2 or (square and A.shape[-1] != A.shape[-2]):
        kind = "square matrices" if square else "matrices"
        raise RuntimeError(f"needs {kind} in the last two dimensions, not shape {tuple(A.shape)}")


def check_matrices(A: Tensor, square: bool = False, halves: type = NotImplementedError) -> None:
    """Require what can be factored. `halves` is the class that PyTorch raises for those."""
    check_shape(A, square)
    check_inexact(A)
    if A.dtype in HALVES:
        raise halves(f"cannot factor a matrix of {A.dtype}: convert it with float() first")


def check_same_dtype(first: Tensor, second: Tensor) -> None:
    if first.dtype != second.dtype:
        raise RuntimeError(f"needs tensors of one dtype, not {first.dtype} and {second.dtype}")


def check_system(A: Tensor, B: Tensor, left: bool = True) -> None:
    """For `A @ X = B`, or `X @ A = B`, where `A` is square."""
    check_matrices(A, square=True)
    check_shape(B)
    check_same_dtype(A, B)
    if A.shape[-1] != B.shape[-2 if left else -1]:
        raise RuntimeError(
            f"a matrix of shape {tuple(A.shape)} needs a right-hand side with {A.shape[-1]} "
            f"{'rows' if left else 'columns'}, not one of shape {tuple(B.shape)}"
        )


def holds_vectors(A: Tensor, B: Tensor) -> bool:
    """Whether the right-hand side `B` is one vector, or one for each matrix of `A`."""
    return B.ndim == 1 or B.shape == A.shape[:-1]


def common_batch(first: Sequence[int], second: Sequence[int]) -> tuple[int, ...]:
    if first == second:
        return tuple(first)
    models = [ops.empty(shape, device="meta") for shape in (first, second)]
    return tuple(ops.broadcast_tensors(models)[0].shape)


def real_dtype(dtype: tcore.dtype) -> tcore.dtype:
    return {tcore.complex64: tcore.float32, tcore.complex128: tcore.float64}.get(dtype, dtype)


def new_matrices(A: Tensor, rows: int, columns: int, dtype: tcore.dtype | None = None) -> Tensor:
    """Uninitialised and column-major, with the batch and device of `A`."""
    strides = ops.empty((*A.shape[:-2], columns, rows), device="meta").mT.stride()
    return A.new_empty_strided((*A.shape[:-2], rows, columns), strides, dtype=dtype)


def check_least_squares(A: Tensor, B: Tensor) -> Sequence[int]:
    """Returns the shape of the batch."""
    check_matrices(A)
    check_same_dtype(A, B)
    if A.ndim != B.ndim or A.shape[-2] != B.shape[-2]:
        raise RuntimeError(
            f"the matrix has shape {tuple(A.shape)} and the right-hand side {tuple(B.shape)}, "
            "but they need the same numbers of dimensions and of rows"
        )
    return common_batch(A.shape[:-2], B.shape[:-2])


def new_solutions(A: Tensor, B: Tensor) -> Tensor:
    """Check a least-squares problem, and return its solutions uninitialised."""
    batch = check_least_squares(A, B)
    # LAPACK solves in place, so PyTorch's solutions have the strides of the longer side.
    whole = new_matrices(B.expand(*batch, -1, -1), max(A.shape[-2:]), B.shape[-1])
    return whole[..., : A.shape[-1], :]


def column_major(A: Tensor) -> Tensor:
    return A if A.mT.is_contiguous() else A.mT.contiguous().mT


def identity(A: Tensor, rows: int, columns: int | None = None) -> Tensor:
    """One identity matrix, with the dtype and device of `A`."""
    return ops.eye(rows, columns, dtype=A.dtype, device=A.device)


def diagonal(A: Tensor) -> Tensor:
    return ops.diagonal(A, 0, -2, -1)


def take_rows(A: Tensor, order: Tensor) -> Tensor:
    """Row `i` of the result is row `order[..., i]`. It is column-major; batches broadcast."""
    shape = (*common_batch(A.shape[:-2], order.shape[:-1]), A.shape[-1], A.shape[-2])
    return ops.gather(A.mT.expand(shape), -1, order.unsqueeze(-2).expand(shape)).mT
