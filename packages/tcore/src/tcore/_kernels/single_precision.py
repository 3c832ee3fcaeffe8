"""Large single-precision decompositions through SciPy, which is the extra `tcore[scipy]`.

NumPy converts such a matrix to double precision, which takes twice the time and more than twice
the memory. Each function here takes one matrix and returns what NumPy's of that name would.
"""

from __future__ import annotations

import functools
import importlib
import importlib.util
from typing import Any

from numpy.typing import NDArray

# From this size, a Python loop over a batch costs nothing beside the decompositions.
_LEAST_SIZE = 128


@functools.cache
def _scipy() -> Any:
    return importlib.util.find_spec("scipy") and importlib.import_module("scipy.linalg")


def applies_to(matrices: NDArray[Any]) -> bool:
    is_large = min(matrices.shape[-2:]) >= _LEAST_SIZE
    return is_large and matrices.dtype.char in "fF" and _scipy() is not None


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


def lstsq(a: NDArray[Any], b: NDArray[Any], rcond: float, spectrum: bool) -> Any:
    """Without `spectrum`, QR with pivoting finds the rank, and there are no singular values."""
    driver = "gelsd" if spectrum else "gelsy"
    return _scipy().lstsq(a, b, rcond, check_finite=False, lapack_driver=driver)
