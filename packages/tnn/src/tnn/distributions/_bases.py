"""What several families of distributions share."""

from __future__ import annotations

import operator
from typing import Any, ClassVar

import tcore
from tcore import Size, Tensor
from tnn import functional as F
from tnn.distributions import constraints
from tnn.distributions.distribution import Distribution
from tnn.distributions.utils import (
    Param,
    Shape,
    broadcast_all,
    lazy_property,
    logits_to_probs,
    probs_to_logits,
)


def filled(model: Tensor, value: float) -> Tensor:
    return model.new_full(model.shape, value)


def uniform_noise(shape: Shape, model: Tensor) -> Tensor:
    return tcore.rand(shape, dtype=model.dtype, device=model.device)


def normal_noise(shape: Shape, model: Tensor) -> Tensor:
    return tcore.randn(shape, dtype=model.dtype, device=model.device)


def log_beta(a: Tensor, b: Tensor) -> Tensor:
    return a.lgamma() + b.lgamma() - (a + b).lgamma()


def log_odds_mass(logits: Tensor, successes: Tensor, failures: Tensor) -> Tensor:
    """`log(p^successes (1 - p)^failures)`, without cancellation at either extreme."""
    return successes * F.logsigmoid(logits) + failures * F.logsigmoid(-logits)


def given_odds(owner: object, probs: Param | None, logits: Param | None) -> tuple[str, Any]:
    if (probs is None) == (logits is None):
        raise ValueError(f"{type(owner).__name__}: give exactly one of probs and logits")
    return ("logits", logits) if probs is None else ("probs", probs)


def forwarded(part: str, name: str) -> Any:
    """A property that reads an attribute of the distribution that another is built from."""
    return property(operator.attrgetter(f"{part}.{name}"))


class Odds:
    """Holds `probs` or `logits`, whichever was given, and derives the other on first use."""

    _is_binary = True
    _given: str

    def _hold_odds(self, probs: Param | None, logits: Param | None, *others: Param) -> list[Tensor]:
        """Keep the odds, and return the other parameters; all are broadcast together."""
        self._given, value = given_odds(self, probs, logits)
        odds, *rest = broadcast_all(value, *others)
        setattr(self, self._given, odds)
        return [other.to(odds.dtype) for other in rest]

    @property
    def _param(self) -> Tensor:
        value: Tensor = getattr(self, self._given)
        return value

    @property
    def param_shape(self) -> Size:
        return self._param.shape

    @lazy_property
    def logits(self) -> Tensor:
        return probs_to_logits(self._param, self._is_binary)

    @lazy_property
    def probs(self) -> Tensor:
        return logits_to_probs(self._param, self._is_binary)


class LocationScale(Distribution):
    """`loc + scale * z`, where subclasses describe the standard variable `z`."""

    arg_constraints = {"loc": constraints.real, "scale": constraints.positive}
    support = constraints.real
    has_rsample = True
    _batched = ("loc", "scale")
    _standard_entropy: ClassVar[float]

    def __init__(self, loc: Param, scale: Param, validate_args: bool | None = None) -> None:
        self.loc, self.scale = broadcast_all(loc, scale)
        super().__init__(self.loc.shape, validate_args=validate_args)

    def _standardised(self, value: Tensor) -> Tensor:
        self._check(value)
        return (value - self.loc) / self.scale

    @property
    def mean(self) -> Tensor:
        return self.loc

    @property
    def mode(self) -> Tensor:
        return self.loc

    def entropy(self) -> Tensor:
        return self.scale.log() + self._standard_entropy
