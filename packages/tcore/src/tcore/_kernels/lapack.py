"""The decompositions that NumPy's LAPACK computes: for each, a shape rule and then a kernel."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

import tcore
from tcore import Tensor
from tcore._kernels import lapacke, scipy_routines
from tcore._linalg_error import LinAlgError
from tcore._matrices import (
    check_matrices,
    check_shape,
    new_matrices,
    new_solutions,
    real_dtype,
)
from tcore._numpy_exchange import share_tensor

# NumPy's public functions convert all they are given to double precision, so a batch goes in parts
# of this many elements, and a matrix that is larger goes to a routine that needs no conversion.
_PART = 1 << 14

_PROBLEMS: dict[str, tuple[type[Exception], str]] = {
    "singular": (LinAlgError, "{matrix} is singular: pivot {info} is zero"),
    "zero pivot": (RuntimeError, "pivot {info} of {matrix} is zero; the _ex form allows that"),
    "indefinite": (
        LinAlgError,
        "{matrix} is not positive definite: its leading minor of order {info} is not positive",
    ),
    "deficient": (LinAlgError, "driver 'gels' needs full rank, which {matrix} lacks: use 'gelsd'"),
    "phase": (
        RuntimeError,
        "the loss depends on the phase of the complex vectors of {matrix}, which is arbitrary,"
        " so it has no gradient",
    ),
}


def require_results(info: Tensor, problem: str) -> Tensor:
    if problem not in _PROBLEMS:
        raise ValueError(f"the problem is {problem!r}, but must be one of {list(_PROBLEMS)}")
    return info.new_empty(0, device="meta" if info.is_meta else "cpu")


def require(info: Tensor, problem: str, _: Tensor) -> None:
    codes = share_tensor(info.cpu())
    if codes.any():
        where = tuple(np.argwhere(codes)[0].tolist())
        matrix = f"matrix {list(where)} of the batch" if where else "the matrix"
        kind, message = _PROBLEMS[problem]
        raise kind(message.format(matrix=matrix, info=codes[where]))


def _finite(array: NDArray[Any], kind: type[Exception] = LinAlgError) -> NDArray[Any]:
    """LAPACK's iterations may never end on what this refuses."""
    if not np.isfinite(array).all():
        raise kind("cannot decompose a matrix that holds NaN or infinity")
    return array


def _call(routine: Callable[..., Any], *arguments: Any, **keywords: Any) -> Any:
    try:
        with np.errstate(all="ignore"):
            return routine(*arguments, **keywords)
    except np.linalg.LinAlgError as error:
        raise LinAlgError(f"LAPACK failed on this input: {error}") from None


def _store(targets: list[NDArray[Any]], index: tuple[int | slice, ...], arrays: Any) -> None:
    for target, array in zip(targets, arrays, strict=True):
        target[index] = array


def _parts(batch: tuple[int, ...], area: int) -> Iterator[tuple[int | slice, ...]]:
    """Indices that cover a batch. Each gives at most `_PART` elements, or else one matrix."""
    if not batch or math.prod(batch) * area < _PART:
        yield ()
    elif step := _PART // (math.prod(batch[1:]) * area + 1):
        yield from ((slice(start, start + step),) for start in range(0, batch[0], step))
    else:
        yield from ((i, *rest) for i in range(batch[0]) for rest in _parts(batch[1:], area))


def _direct_source(matrices: NDArray[Any]) -> Any:
    """For one large matrix, a module with the routines that `numpy.linalg` lacks. Or else None."""
    if matrices.ndim > 2 or matrices.size < _PART:
        return None
    return next((source for source in (lapacke, scipy_routines) if source.is_available()), None)


def _decompose(
    name: str, results: tuple[Tensor, ...], matrices: NDArray[Any], *options: Any
) -> None:
    """Fill the results from the routine of that name."""
    targets = [share_tensor(result) for result in results]
    for index in _parts(matrices.shape[:-2], math.prod(matrices.shape[-2:])):
        source = _direct_source(matrices[index]) or np.linalg
        arrays = _call(getattr(source, name), matrices[index], *options)
        _store(targets, index, arrays if results[1:] else (arrays,))


def _new_spectrum(A: Tensor, dtype: tcore.dtype | None = None) -> Tensor:
    return A.new_empty((*A.shape[:-2], min(A.shape[-2:])), dtype=dtype or real_dtype(A.dtype))


def eigvalsh_results(A: Tensor, triangle: str) -> Tensor:
    check_shape(A, square=True)
    if triangle.upper() not in ("L", "U"):
        raise RuntimeError(f"UPLO is {triangle!r}, but it must be 'L' or 'U'")
    check_matrices(A)
    return _new_spectrum(A)


def _hermitian(A: Tensor, triangle: str) -> NDArray[Any]:
    array = share_tensor(A)
    if not np.isfinite(array).all():
        _finite(np.tril(array) if triangle.upper() == "L" else np.triu(array))
    return array


def eigvalsh(A: Tensor, triangle: str, values: Tensor) -> None:
    _decompose("eigvalsh", (values,), _hermitian(A, triangle), triangle)


def eigh_results(A: Tensor, triangle: str) -> tuple[Tensor, Tensor]:
    return eigvalsh_results(A, triangle), new_matrices(A, A.shape[-1], A.shape[-1])


def eigh(A: Tensor, triangle: str, *results: Tensor) -> None:
    _decompose("eigh", results, _hermitian(A, triangle), triangle)


def eigvals_results(A: Tensor) -> Tensor:
    check_matrices(A, square=True)
    return _new_spectrum(A, tcore.promote_types(A.dtype, tcore.complex64))


def eigvals(A: Tensor, values: Tensor) -> None:
    _decompose("eigvals", (values,), _finite(share_tensor(A), RuntimeError))


def eig_results(A: Tensor) -> tuple[Tensor, Tensor]:
    values = eigvals_results(A)
    return values, new_matrices(A, A.shape[-1], A.shape[-1], values.dtype)


def eig(A: Tensor, *results: Tensor) -> None:
    _decompose("eig", results, _finite(share_tensor(A), RuntimeError))


def svdvals_results(A: Tensor, driver: str | None) -> Tensor:
    check_matrices(A)
    if driver is not None:
        raise RuntimeError(f"driver is {driver!r}, but on {A.device} it must be None")
    return _new_spectrum(A)


def svdvals(A: Tensor, _: str | None, values: Tensor) -> None:
    _decompose("svdvals", (values,), _finite(share_tensor(A)))


def svd_results(A: Tensor, full: bool, driver: str | None) -> tuple[Tensor, Tensor, Tensor]:
    values = svdvals_results(A, driver)
    m, n, k = A.shape[-2], A.shape[-1], values.shape[-1]
    return new_matrices(A, m, m if full else k), values, new_matrices(A, n if full else k, n)


def svd(A: Tensor, full: bool, _: str | None, *results: Tensor) -> None:
    _decompose("svd", results, _finite(share_tensor(A)), full)


def least_squares_results(A: Tensor, B: Tensor, *_: float) -> tuple[Tensor, Tensor, Tensor]:
    return new_solutions(A, B), A.new_empty(A.shape[:-2], dtype=tcore.int64), _new_spectrum(A)


def _shortest_solution(
    a: NDArray[Any], b: NDArray[Any], rcond: float, spectrum: bool
) -> tuple[Any, ...]:
    # LAPACK's drivers take one matrix, override an rcond outside (0, 1), and scale all of b alike.
    if a.ndim == 2 and a.size and b.size and 0 < rcond < 1 and np.isfinite(b).all():
        source = _direct_source(a)
        if source and not spectrum:
            return *source.pivoted_lstsq(a, b, rcond), 0
        solution, _, rank, values = (source or np.linalg).lstsq(a, b, rcond)
        return solution, rank, values
    u, values, vh = np.linalg.svd(a.astype(np.promote_types(a.dtype, np.float64)), False)
    kept = values > rcond * values[..., :1]
    weights = np.where(kept, 1 / values, 0)[..., None]
    return vh.conj().mT @ (weights * (u.conj().mT @ b)), kept.sum(-1), values


def least_squares(A: Tensor, B: Tensor, rcond: float, spectrum: bool, *results: Tensor) -> None:
    a, b = _finite(share_tensor(A), RuntimeError), share_tensor(B)
    targets, batch = [share_tensor(result) for result in results], a.shape[:-2]
    parts: Iterable[tuple[int | slice, ...]] = [()]
    # Otherwise a matrix serves several right-hand sides, and is decomposed once for them all.
    if targets[0].shape[:-2] == batch:
        b = np.broadcast_to(b, (*batch, *b.shape[-2:]))
        parts = _parts(batch, a.shape[-2] * (a.shape[-1] + b.shape[-1]))
    for index in parts:
        _store(targets, index, _call(_shortest_solution, a[index], b[index], rcond, spectrum))
