"""Decompositions in single precision, through the LAPACK loops behind `numpy.linalg`.

NumPy builds those loops, but its functions always call the double ones, at twice the time and more
than twice the memory. Their module is private and may change in any release, so each loop is used
only if it is found with the signature below. A function here takes one matrix and returns what
NumPy's of that name would.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

_SIGNATURES = {
    "eigvalsh": dict.fromkeys(["eigvalsh_lo", "eigvalsh_up"], "(m,m)->(m)"),
    "eigh": dict.fromkeys(["eigh_lo", "eigh_up"], "(m,m)->(m),(m,m)"),
    "eigvals": {"eigvals": "(m,m)->(m)"},
    "eig": {"eig": "(m,m)->(m),(m,m)"},
    "svdvals": {"svd": "(m,n)->(p)"},
    "svd": {"svd_f": "(m,n)->(m,m),(p),(n,n)", "svd_s": "(m,n)->(m,p),(p),(p,n)"},
    "lstsq": {"lstsq": "(m,n),(m,nrhs),()->(n,nrhs),(nrhs),(),(p)"},
}


def _loop(name: str) -> Any:
    return getattr(getattr(np.linalg, "_umath_linalg", None), name, None)


def offers(name: str) -> bool:
    return all(
        getattr(_loop(loop), "signature", None) == signature
        for loop, signature in _SIGNATURES[name].items()
    )


def _run(name: str, *arguments: Any) -> Any:
    with np.errstate(invalid="raise"):  # by which a loop reports that LAPACK did not converge
        return _loop(name)(*arguments)


def eigvalsh(a: NDArray[Any], triangle: str) -> Any:
    return _run("eigvalsh_lo" if triangle in "Ll" else "eigvalsh_up", a)


def eigh(a: NDArray[Any], triangle: str) -> Any:
    return _run("eigh_lo" if triangle in "Ll" else "eigh_up", a)


def eigvals(a: NDArray[Any]) -> Any:
    return _run("eigvals", a)


def eig(a: NDArray[Any]) -> Any:
    return _run("eig", a)


def svdvals(a: NDArray[Any]) -> Any:
    return _run("svd", a)


def svd(a: NDArray[Any], full_matrices: bool) -> Any:
    return _run("svd_f" if full_matrices else "svd_s", a)


def lstsq(a: NDArray[Any], b: NDArray[Any], rcond: float) -> Any:
    return _run("lstsq", a, b, np.float32(rcond))
