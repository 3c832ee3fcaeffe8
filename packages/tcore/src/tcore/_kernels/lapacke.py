"""Decompositions in the matrix's own precision, through the C interface of NumPy's LAPACK.

`numpy.linalg` always computes in double precision, but the library in NumPy's wheels has every
routine. Their names are not promised to last, and other builds lack them, so ask `is_available`.
A function with a name from `numpy.linalg` takes one matrix and returns what NumPy's would. No
matrix may be empty or hold NaN.
"""

from __future__ import annotations

import ctypes
import functools
import importlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

_SYMBOL = "scipy_LAPACKE_{}64_"  # The suffix marks the interface with 64-bit integers.
_COLUMN_MAJOR, _NO_MEMORY = 102, -1010
_PREFIXES = {"f": "s", "d": "d", "F": "c", "D": "z"}


@functools.cache
def _library() -> ctypes.CDLL | None:
    """A handle on a module also finds the symbols of the libraries that it is linked to."""
    try:
        return ctypes.CDLL(importlib.import_module("numpy.linalg.lapack_lite").__file__)
    except (ImportError, OSError):
        return None


def is_available() -> bool:
    return hasattr(_library(), _SYMBOL.format("cgeev"))


def _to_c(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return ctypes.c_void_p(value.ctypes.data)
    if isinstance(value, np.floating):
        return np.ctypeslib.as_ctypes_type(value.dtype)(float(value))
    return ctypes.c_char(value.encode()) if isinstance(value, str) else ctypes.c_int64(value)


def _run(name: str, a: NDArray[Any], *arguments: Any) -> None:
    """Call the routine for the dtype of `a`."""
    name = _PREFIXES[a.dtype.char] + name
    routine = getattr(_library(), _SYMBOL.format(name))
    routine.restype = ctypes.c_int64
    info = routine(ctypes.c_int(_COLUMN_MAJOR), *map(_to_c, arguments))
    if info == _NO_MEMORY:
        raise MemoryError(f"there is no memory for the workspace of {name}")
    if info:
        raise np.linalg.LinAlgError(f"{name} ended with code {info}")


def _new(dtype: np.dtype[Any], *shape: int) -> NDArray[Any]:
    return np.empty(shape, dtype, "F")


def _hermitian(a: NDArray[Any], triangle: str, job: str) -> tuple[Any, Any]:
    n, work = len(a), a.copy("F")
    values = _new(a.real.dtype, n)
    _run("heevd" if np.iscomplexobj(a) else "syevd", a, job, triangle.upper(), n, work, n, values)
    return values, work


def eigvalsh(a: NDArray[Any], triangle: str) -> Any:
    return _hermitian(a, triangle, "N")[0]


def eigh(a: NDArray[Any], triangle: str) -> Any:
    return _hermitian(a, triangle, "V")


def _general(a: NDArray[Any], job: str) -> tuple[Any, Any]:
    n = len(a)
    parts = [_new(a.dtype, n) for _ in range(1 if np.iscomplexobj(a) else 2)]
    unused, vectors = _new(a.dtype, 1), _new(a.dtype, n, n if job == "V" else 1)
    _run("geev", a, "N", job, n, a.copy("F"), n, *parts, unused, 1, vectors, n)
    return parts[0] + 1j * parts[1] if parts[1:] else parts[0], vectors


def eigvals(a: NDArray[Any]) -> Any:
    return _general(a, "N")[0]


def eig(a: NDArray[Any]) -> Any:
    values, packed = _general(a, "V")
    if np.iscomplexobj(a):
        return values, packed
    # The two columns of a conjugate pair hold the real and the imaginary part of its first vector.
    vectors = packed.astype(values.dtype)
    for j in np.flatnonzero(values.imag > 0):
        vectors.imag[:, j] = packed[:, j + 1]
        vectors[:, j + 1] = vectors[:, j].conj()
    return values, vectors


def _singular(a: NDArray[Any], job: str) -> tuple[Any, Any, Any]:
    (m, n), k = a.shape, min(a.shape)
    columns, rows = {"A": (m, n), "S": (k, k), "N": (1, 1)}[job]
    u, values, vh = _new(a.dtype, m, columns), _new(a.real.dtype, k), _new(a.dtype, rows, n)
    _run("gesdd", a, job, m, n, a.copy("F"), m, values, u, m, vh, rows)
    return u, values, vh


def svdvals(a: NDArray[Any]) -> Any:
    return _singular(a, "N")[1]


def svd(a: NDArray[Any], full_matrices: bool) -> Any:
    return _singular(a, "A" if full_matrices else "S")


def _solve(
    name: str, a: NDArray[Any], b: NDArray[Any], extra: NDArray[Any], rcond: float
) -> tuple[Any, int]:
    (m, n), count = a.shape, b.shape[1]
    x, rank = np.zeros((max(m, n), count), a.dtype, "F"), np.zeros(1, np.int64)
    x[:m] = b
    cutoff = a.real.dtype.type(rcond)
    _run(name, a, m, n, count, a.copy("F"), m, x, len(x), extra, cutoff, rank)
    return x[:n], int(rank[0])


def lstsq(a: NDArray[Any], b: NDArray[Any], rcond: float) -> Any:
    values = _new(a.real.dtype, min(a.shape))
    solution, rank = _solve("gelsd", a, b, values, rcond)
    return solution, None, rank, values


def pivoted_lstsq(a: NDArray[Any], b: NDArray[Any], rcond: float) -> tuple[Any, int]:
    """The solution and the rank, by QR with pivoting."""
    return _solve("gelsy", a, b, np.zeros(a.shape[1], np.int64), rcond)  # zeros fix no column
