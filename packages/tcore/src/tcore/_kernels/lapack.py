"""The decompositions that NumPy's LAPACK computes: for each, a shape rule and then a kernel."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

import tcore
from tcore import Tensor
from tcore._kernels import single_precision
from tcore._linalg_error import LinAlgError
from tcore._matrices import (
    check_matrices,
    check_shape,
    new_matrices,
    new_solutions,
    real_dtype,
)
from tcore._numpy_exchange import share_tensor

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


def _store(results: tuple[Tensor, ...], arrays: Any) -> None:
    for result, array in zip(results, arrays, strict=True):
        share_tensor(result)[...] = array


def _decompose(
    name: str, results: tuple[Tensor, ...], matrices: NDArray[Any], *options: Any
) -> None:
    """Fill the results from the routine of that name."""
    one_by_one = single_precision.applies_to(matrices)
    routine = getattr(single_precision if one_by_one else np.linalg, name)
    for index in np.ndindex(matrices.shape[:-2] if one_by_one else ()):
        arrays = _call(routine, matrices[index], *options)
        _store(tuple(result[index] for result in results), arrays if results[1:] else (arrays,))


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
    # LAPACK's driver takes one matrix, overrides an rcond outside (0, 1), and is slow on a wide b.
    driven = a.ndim == 2 and a.size and b.size and 0 < rcond < 1
    if driven and single_precision.applies_to(a):
        solution, _, rank, values = single_precision.lstsq(a, b, rcond, spectrum)
        return solution, rank, values if spectrum else 0
    if driven and 4 * b.shape[-1] <= a.shape[-1] + 4:
        solution, _, rank, values = np.linalg.lstsq(a, b, rcond)
        return solution, rank, values
    u, values, vh = np.linalg.svd(a.astype(np.promote_types(a.dtype, np.float64)), False)
    kept = values > rcond * values[..., :1]
    weights = np.where(kept, 1 / values, 0)[..., None]
    return vh.conj().mT @ (weights * (u.conj().mT @ b)), kept.sum(-1), values


def least_squares(A: Tensor, B: Tensor, rcond: float, spectrum: bool, *results: Tensor) -> None:
    a = _finite(share_tensor(A), RuntimeError)
    _store(results, _call(_shortest_solution, a, share_tensor(B), rcond, spectrum))
