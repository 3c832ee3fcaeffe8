"""Finding the formula for a pair of distributions."""

from __future__ import annotations

import functools
import warnings
from collections.abc import Callable
from typing import Any, TypeVar

from tcore import Tensor
from tnn.distributions.distribution import Distribution

Divergence = Callable[[Any, Any], Tensor]
Formula = TypeVar("Formula", bound=Divergence)

_KL_REGISTRY: dict[tuple[type, type], Divergence] = {}


def register_kl(type_p: type, type_q: type) -> Callable[[Formula], Formula]:
    """Decorate a function that gives KL(p ‖ q) for those classes and their subclasses."""
    if not all(
        isinstance(kind, type) and issubclass(kind, Distribution) for kind in (type_p, type_q)
    ):
        raise TypeError(
            f"register_kl: expected distribution classes, got {type_p!r} and {type_q!r}"
        )

    def register(formula: Formula) -> Formula:
        _KL_REGISTRY[type_p, type_q] = formula
        _formula_for.cache_clear()
        return formula

    return register


@functools.cache
def _formula_for(p: type, q: type) -> Divergence:
    by_p = [(a, b) for a in p.__mro__ for b in q.__mro__ if (a, b) in _KL_REGISTRY]
    if not by_p:
        raise NotImplementedError(
            f"kl_divergence: nothing is registered for {p.__name__} and {q.__name__}"
        )
    closest_q = min(by_p, key=lambda pair: q.__mro__.index(pair[1]))
    if _KL_REGISTRY[by_p[0]] is not _KL_REGISTRY[closest_q]:
        message = (
            f"kl_divergence: two formulas fit; register one for ({by_p[0][0].__name__}, "
            f"{closest_q[1].__name__})"
        )
        warnings.warn(message, RuntimeWarning, stacklevel=3)
    return _KL_REGISTRY[by_p[0]]


def kl_divergence(p: Distribution, q: Distribution) -> Tensor:
    """The mean under `p` of `p.log_prob - q.log_prob`, in closed form, for each of the batch.

    >>> from tnn.distributions import Normal, kl_divergence
    >>> kl_divergence(Normal(0.0, 1.0), Normal(1.0, 1.0))
    tensor(0.5000)
    """
    kinds: tuple[type, type] = type(p), type(q)
    return _formula_for(*kinds)(p, q)
