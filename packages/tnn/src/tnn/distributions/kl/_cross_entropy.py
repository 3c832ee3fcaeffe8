"""Divergences as cross-entropy minus entropy.

Each function gives the mean of `-q.log_prob` for one family of `q`, from moments of `p`.
"""

from __future__ import annotations

import functools
import math
from typing import Any

import tcore
from tcore import Tensor
from tnn.distributions._bases import log_beta
from tnn.distributions.bernoulli import Bernoulli
from tnn.distributions.beta import Beta
from tnn.distributions.binomial import Binomial
from tnn.distributions.continuous_bernoulli import ContinuousBernoulli
from tnn.distributions.distribution import Distribution
from tnn.distributions.exponential import Exponential
from tnn.distributions.gamma import Gamma
from tnn.distributions.gumbel import Gumbel
from tnn.distributions.kl._registry import Divergence, register_kl
from tnn.distributions.laplace import Laplace
from tnn.distributions.normal import Normal
from tnn.distributions.pareto import Pareto
from tnn.distributions.poisson import Poisson
from tnn.distributions.uniform import Uniform
from tnn.distributions.utils import Param, euler_constant


def _ends(p: Any) -> tuple[Any, Any]:
    return p.support.lower_bound, getattr(p.support, "upper_bound", math.inf)


def _uniform_mean_log(low: Tensor, high: Tensor) -> Tensor:
    return (tcore.xlogy(high, high) - tcore.xlogy(low, low)) / (high - low) - 1


def _mean_log(p: Any) -> Tensor:
    """The mean of `log x`."""
    if isinstance(p, Gamma):
        return p.concentration.digamma() - p.rate.log()
    if isinstance(p, Exponential):
        return -euler_constant - p.rate.log()
    if isinstance(p, Beta):
        return p._dirichlet._mean_log()[..., 0]
    if isinstance(p, Pareto):
        return p.scale.log() + 1 / p.alpha
    return _uniform_mean_log(p.low, p.high)


def _mean_decay(p: Any, q: Gumbel) -> Tensor:
    """The mean of `exp((q.loc - x) / q.scale)`, from the moment generating function of `p`."""
    t = 1 / q.scale
    if isinstance(p, Normal):
        log_mean = (p.scale * t).square() / 2 - p.loc * t
    elif isinstance(p, Gumbel):
        log_mean = (1 + p.scale * t).lgamma() - p.loc * t
    elif isinstance(p, Uniform):
        width = (p.high - p.low) * t
        log_mean = (-(-width).expm1() / width).log() - p.low * t
    else:
        log_mean = -getattr(p, "concentration", 1) * (t / p.rate).log1p()
    return (q.loc * t + log_mean).exp()


def _inside(p: Any, low: Param, high: Param, cross_entropy: Tensor) -> Tensor:
    """Infinite wherever `p` reaches outside [low, high]."""
    start, end = _ends(p)
    outside = tcore.as_tensor((start < low) | (end > high), device=cross_entropy.device)
    return tcore.where(outside, math.inf, cross_entropy)


def _normal(p: Any, q: Normal) -> Tensor:
    squares: Tensor = p.variance + (p.mean - q.loc).square()
    return squares / (2 * q.variance) + q.entropy() - 0.5


def _exponential(p: Any, q: Exponential) -> Tensor:
    return _inside(p, 0, math.inf, q.rate * p.mean - q.rate.log())


def _gamma(p: Any, q: Gamma) -> Tensor:
    a = q.concentration
    return _inside(
        p, 0, math.inf, q.rate * p.mean - (a - 1) * _mean_log(p) + a.lgamma() - a * q.rate.log()
    )


def _uniform(p: Any, q: Uniform) -> Tensor:
    return _inside(p, q.low, q.high, q.entropy())


def _continuous_bernoulli(p: Any, q: ContinuousBernoulli) -> Tensor:
    return _inside(p, 0, 1, q._log_normalizer(q.logits) - q.logits * p.mean)


def _gumbel(p: Any, q: Gumbel) -> Tensor:
    mean: Tensor = p.mean
    return q.scale.log() + (mean - q.loc) / q.scale + _mean_decay(p, q)


def _pareto(p: Any, q: Pareto) -> Tensor:
    mean = (q.alpha + 1) * _mean_log(p) - q.alpha * q.scale.log() - q.alpha.log()
    return _inside(p, q.scale, math.inf, mean)


def _beta(p: Uniform, q: Beta) -> Tensor:
    a, b = q.concentration1, q.concentration0
    mirrored = _uniform_mean_log(1 - p.high, 1 - p.low)
    return _inside(p, 0, 1, log_beta(a, b) - (a - 1) * _mean_log(p) - (b - 1) * mirrored)


def _laplace(p: Normal, q: Laplace) -> Tensor:
    z = (p.loc - q.loc) / (p.scale * math.sqrt(2))
    distance = p.scale * math.sqrt(2) * ((-z.square()).exp() / math.sqrt(math.pi) + z * z.erf())
    return distance / q.scale + (2 * q.scale).log()


def _poisson(p: Bernoulli, q: Poisson) -> Tensor:
    return q.rate - tcore.xlogy(p.probs, q.rate)


def _infinite(p: Distribution, q: Distribution) -> Tensor:
    return p.mean.new_full(tcore.broadcast_shapes(p.batch_shape, q.batch_shape), math.inf)


def _minus_entropy(cross_entropy: Divergence, p: Distribution, q: Distribution) -> Tensor:
    return cross_entropy(p, q) - p.entropy()


_UNBOUNDED = (Normal, Laplace, Gumbel)
_RAYS = (Exponential, Gamma, Pareto)

# The family of q: its cross-entropy, the families of p that it serves, and those that always
# reach outside the support of q.
_TABLE: dict[type, tuple[Divergence | None, tuple[type, ...], tuple[type, ...]]] = {
    Normal: (_normal, (Beta, ContinuousBernoulli, Uniform, Laplace, Gumbel, *_RAYS), ()),
    Exponential: (_exponential, (Beta, ContinuousBernoulli, Uniform, Gamma, Pareto), _UNBOUNDED),
    Gamma: (_gamma, (Beta, Uniform, *_RAYS), _UNBOUNDED),
    Uniform: (_uniform, (Beta, ContinuousBernoulli, Uniform), _UNBOUNDED + _RAYS),
    ContinuousBernoulli: (
        _continuous_bernoulli,
        (Beta, ContinuousBernoulli, Uniform),
        _UNBOUNDED + _RAYS,
    ),
    Gumbel: (_gumbel, (Exponential, Gamma, Normal, Uniform, Gumbel), ()),
    Pareto: (
        _pareto,
        (Pareto, Uniform),
        (Beta, ContinuousBernoulli, Exponential, Gamma, *_UNBOUNDED),
    ),
    Beta: (_beta, (Uniform,), _UNBOUNDED + _RAYS),
    Laplace: (_laplace, (Normal,), ()),
    Poisson: (_poisson, (Bernoulli,), ()),
    Bernoulli: (None, (), (Poisson,)),
    Binomial: (None, (), (Poisson,)),
}

for _q, (_formula, _served, _outside) in _TABLE.items():
    for _p in _outside:
        register_kl(_p, _q)(_infinite)
    if _formula is not None:
        for _p in _served:
            register_kl(_p, _q)(functools.partial(_minus_entropy, _formula))
