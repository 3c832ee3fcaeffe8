"""Decompositions through SciPy, which is the extra `tcore[scipy]`, in the matrix's own precision.

A function with a name from `numpy.linalg` takes one matrix and returns what NumPy's would.
"""

from __future__ import annotations

import functools
import importlib
import importlib.util
from typing import Any

from numpy.typing import NDArray


@functools.cache
def _scipy() -> Any:
    return importlib.util.find_spec("scipy") and importlib.import_module("scipy.linalg")


def is_available() -> bool:
    return _scipy() is not None


def eigvalsh(a: NDArray[Any], triangle: str) -> Any:
    return _scipy().eigvalsh(a, lower=triangle in "Ll", check_finite=False, driver="evd")


def eigh(a: NDArray[Any], triangle: str) -> Any:
    return _scipy().eigh(a, lower=triangle in "Ll", check_finite=False, driver="evd")


def eigvals(a: NDArray[Any]) -> Any:
    return _scipy().eigvals(a, check_finite=False)


def eig(a: NDArray[Any]) -> Any:
    return _scipy().eig(a, check_finite=False)


def svdvals(a: NDArray[Any]) -> Any:
    return _scipy().svdvals(a, check_finite=False)


def svd(a: NDArray[Any], full_matrices: bool) -> Any:
    return _scipy().svd(a, full_matrices, check_finite=False)


def lstsq(a: NDArray[Any], b: NDArray[Any], rcond: float) -> Any:
    return _scipy().lstsq(a, b, rcond, check_finite=False, lapack_driver="gelsd")


def pivoted_lstsq(a: NDArray[Any], b: NDArray[Any], rcond: float) -> tuple[Any, int]:
    """The solution and the rank, by QR with pivoting."""
    solution, _, rank, _ = _scipy().lstsq(a, b, rcond, check_finite=False, lapack_driver="gelsy")
    return solution, rank
