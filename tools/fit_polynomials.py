"""Print the coefficients of the polynomials in tcore's `cpu/simd/`, lowest power first."""

from __future__ import annotations

import math
from collections.abc import Callable
from statistics import NormalDist

import numpy as np

Function = Callable[[float], float]
Problem = tuple[Function, Function, float, float, int]


def fit(target: Function, weight: Function, low: float, high: float, terms: int) -> list[float]:
    """Minimise the largest weighted error by Lawson's reweighted least squares.

    Each coefficient is rounded to float32 in turn, and the later ones make up for it.
    """
    x = (low + high) / 2 + (high - low) / 2 * np.cos(np.pi * (np.arange(2000) + 0.5) / 2000)
    weights = np.array([weight(point) for point in x])
    rest = weights * [target(point) for point in x]
    basis = weights[:, None] * np.vander(x, terms, increasing=True)
    coefficients = []
    for first in range(terms):
        emphasis = np.ones_like(x)
        for _ in range(60):
            root = np.sqrt(emphasis)
            solution = np.linalg.lstsq(basis[:, first:] * root[:, None], rest * root)[0]
            emphasis *= np.abs(basis[:, first:] @ solution - rest) + 1e-30
            emphasis /= emphasis.max()
        coefficients.append(float(np.float32(solution[0])))
        rest = rest - coefficients[-1] * basis[:, first]
    print(f"// largest error {np.abs(rest).max():.1e}")
    return coefficients


def exp_rest(r: float) -> float:
    return (math.expm1(r) - r) / r**2


def tails(a: float) -> float:
    """The chance that a standard normal value is further than `a` from zero."""
    return math.erfc(a / math.sqrt(2))


def odd_rest(function: Function) -> Function:
    """P such that function(x) = x + x^3 P(x^2)."""
    return lambda s: (function(math.sqrt(s)) / math.sqrt(s) - 1) / s


def digamma(x: float) -> float:
    y = x + 100
    series = math.log(y) - 1 / (2 * y) - 1 / (12 * y**2) + 1 / (120 * y**4)
    return series - math.fsum(1 / (x + k) for k in range(100))


def erfinv_at(w: float) -> float:
    """erfinv(y), where w = -log(1 - y^2)."""
    y = math.sqrt(-math.expm1(-w))
    return -NormalDist().inv_cdf(math.exp(-w) / (1 + y) / 2) / math.sqrt(2)


def scaled_erfc(t: float) -> float:
    """(1 + 2a) exp(a^2) erfc(a), where t = (a - 2) / (a + 2)."""
    a = 2 * (1 + t) / (1 - t)
    return (1 + 2 * a) * math.exp(a * a) * math.erfc(a)


def relative(target: Function, low: float, high: float, terms: int) -> Problem:
    return target, lambda x: 1 / abs(target(x)), low, high, terms


FITS: dict[str, Problem] = {
    "exp": (exp_rest, lambda r: r * r / math.exp(r), -0.347, 0.3471, 5),
    "expm1": (exp_rest, abs, -0.347, 0.3471, 6),
    "log": (lambda f: (math.log1p(f) - f + f * f / 2) / f**3, lambda f: f * f, -0.293, 0.415, 8),
    "tanh": (odd_rest(math.tanh), abs, 1e-4, 0.625**2, 5),
    "sin": (odd_rest(math.sin), abs, 1e-4, 0.79**2, 3),
    "cos": (lambda s: (math.cos(math.sqrt(s)) - 1 + s / 2) / s**2, lambda s: s * s, 1e-3, 0.63, 3),
    "erf near zero": (lambda s: math.erf(math.sqrt(s)) / math.sqrt(s) - 1, lambda s: 1, 0, 1, 7),
    "erf far": (lambda a: -math.log(math.erfc(a)) / a - 1, lambda a: a * math.erfc(a), 1, 4, 7),
    "exp2": (lambda f: (2**f - 1) / f, lambda f: abs(f) / 2**f, -0.5, 0.5001, 5),
    # The last coefficient must come out negative, so that the tail keeps falling beyond the range.
    "normal tail": (lambda a: math.log2(tails(a)) / a, lambda a: a * tails(a) ** 0.75, 0, 9, 8),
    "atan": (odd_rest(math.atan), abs, 1e-4, 1, 8),
    "lgamma": relative(lambda u: math.lgamma(1.5 + u) / (u * u - 0.25), -0.4999, 0.4999, 10),
    "digamma": relative(lambda u: digamma(1.5 + u) / (u + 0.03836785503163766), -0.5, 0.5, 11),
    "erfc": relative(scaled_erfc, -1, 0.68, 10),
    "erfinv middle": relative(
        lambda v: erfinv_at(v + 2) / math.sqrt(-math.expm1(-v - 2)), -1.9999, 2, 9
    ),
    "erfinv tail": relative(lambda v: erfinv_at((v + 0.3) ** -2) * (v + 0.3), -0.202, 0.2, 10),
}

if __name__ == "__main__":
    for name, problem in FITS.items():
        print(f"{name}:", ", ".join(f"{np.float32(c)!s}f" for c in fit(*problem)))
