"""Divergences between two distributions of one family."""

from __future__ import annotations

import math
from typing import Any

import tcore
from tcore import Tensor
from tnn import functional as F
from tnn.distributions._covariance import Gaussian, identity_like, solve_lower
from tnn.distributions.bernoulli import Bernoulli
from tnn.distributions.beta import Beta
from tnn.distributions.binomial import Binomial
from tnn.distributions.categorical import Categorical
from tnn.distributions.cauchy import Cauchy
from tnn.distributions.dirichlet import Dirichlet
from tnn.distributions.distribution import Distribution
from tnn.distributions.exp_family import ExponentialFamily
from tnn.distributions.exponential import Exponential
from tnn.distributions.geometric import Geometric
from tnn.distributions.half_normal import HalfNormal
from tnn.distributions.independent import Independent
from tnn.distributions.kl._registry import kl_divergence, register_kl
from tnn.distributions.laplace import Laplace
from tnn.distributions.lowrank_multivariate_normal import LowRankMultivariateNormal
from tnn.distributions.multivariate_normal import MultivariateNormal
from tnn.distributions.normal import Normal
from tnn.distributions.one_hot_categorical import OneHotCategorical
from tnn.distributions.poisson import Poisson
from tnn.distributions.transformed_distribution import TransformedDistribution
from tnn.distributions.utils import _sum_rightmost


def _ratio_term(ratio: Tensor) -> Tensor:
    return ratio - 1 - ratio.log()


def _expected_gap(p: Tensor, q: Tensor, log_ratio: Tensor) -> Tensor:
    """`p log(p / q)`, where an impossible outcome adds nothing or, if only `q` rules it out, ∞."""
    ordinary = tcore.where((p == 0) | (q == 0), 0, log_ratio)
    return tcore.where((q == 0) & (p != 0), math.inf, p * ordinary)


@register_kl(Bernoulli, Bernoulli)
def _one_trial(p: Bernoulli | Binomial | Geometric, q: Bernoulli | Binomial | Geometric) -> Tensor:
    success = F.logsigmoid(p.logits) - F.logsigmoid(q.logits)
    failure = F.logsigmoid(-p.logits) - F.logsigmoid(-q.logits)
    # 1 - probs rounds to zero long before large logits make failure impossible.
    p_fails, q_fails = (
        1 - d.probs if d._given == "probs" else (-d.logits).sigmoid() for d in (p, q)
    )
    return _expected_gap(p.probs, q.probs, success) + _expected_gap(p_fails, q_fails, failure)


@register_kl(Binomial, Binomial)
def _binomial(p: Binomial, q: Binomial) -> Tensor:
    if (p.total_count < q.total_count).any():
        raise NotImplementedError(
            "kl_divergence: there is no closed form when q has more trials than p"
        )
    return tcore.where(p.total_count > q.total_count, math.inf, p.total_count * _one_trial(p, q))


@register_kl(Geometric, Geometric)
def _geometric(p: Geometric, q: Geometric) -> Tensor:
    return _one_trial(p, q) / p.probs


@register_kl(Categorical, Categorical)
@register_kl(OneHotCategorical, OneHotCategorical)
def _categorical(p: Categorical, q: Categorical) -> Tensor:
    return _expected_gap(p.probs, q.probs, p.logits - q.logits).sum(-1)


@register_kl(Poisson, Poisson)
def _poisson(p: Poisson, q: Poisson) -> Tensor:
    return _expected_gap(p.rate, q.rate, p.rate.log() - q.rate.log()) + q.rate - p.rate


@register_kl(Normal, Normal)
def _normal(p: Normal, q: Normal) -> Tensor:
    return (_ratio_term((p.scale / q.scale).square()) + ((p.loc - q.loc) / q.scale).square()) / 2


@register_kl(HalfNormal, HalfNormal)
def _half_normal(p: HalfNormal, q: HalfNormal) -> Tensor:
    return kl_divergence(p.base_dist, q.base_dist)


@register_kl(Exponential, Exponential)
def _exponential(p: Exponential, q: Exponential) -> Tensor:
    return _ratio_term(q.rate / p.rate)


@register_kl(Cauchy, Cauchy)
def _cauchy(p: Cauchy, q: Cauchy) -> Tensor:
    # Chyzak and Nielsen, 2019
    return (
        ((p.scale - q.scale).square() + (p.loc - q.loc).square()) / (4 * p.scale * q.scale)
    ).log1p()


@register_kl(Laplace, Laplace)
def _laplace(p: Laplace, q: Laplace) -> Tensor:
    gap, ratio = (p.loc - q.loc).abs(), p.scale / q.scale
    return gap / q.scale + ratio * (-gap / p.scale).exp() - ratio.log() - 1


@register_kl(Dirichlet, Dirichlet)
def _dirichlet(p: Dirichlet, q: Dirichlet) -> Tensor:
    a, b = p.concentration, q.concentration
    return q._log_normalizer(b) - p._log_normalizer(a) + ((a - b) * p._mean_log()).sum(-1)


@register_kl(Beta, Beta)
def _beta(p: Beta, q: Beta) -> Tensor:
    return _dirichlet(p._dirichlet, q._dirichlet)


@register_kl(ExponentialFamily, ExponentialFamily)
def _bregman(p: ExponentialFamily, q: ExponentialFamily) -> Tensor:
    if type(p) is not type(q):
        raise NotImplementedError(
            f"kl_divergence: nothing is registered for {type(p).__name__} and {type(q).__name__}"
        )
    normalizer, means = p._normalizer_and_means()
    steps = [b - a for a, b in zip(p._natural_params, q._natural_params, strict=True)]
    return q._log_normalizer(*q._natural_params) - normalizer - p._inner(steps, means)


def _check_events(p: Distribution, q: Distribution, error: type[Exception]) -> None:
    if p.event_shape != q.event_shape:
        raise error(
            f"kl_divergence: the event shapes {tuple(p.event_shape)} and "
            f"{tuple(q.event_shape)} differ"
        )


def _precision_trace(q: Gaussian, columns: Tensor) -> Tensor:
    """`tr(Σ⁻¹ C Cᵀ)`, with the covariance of `q`."""
    columns = columns[(None,) * max(len(q.batch_shape) + 2 - columns.dim(), 0)]
    return q._mahalanobis(columns.movedim(-1, 0)).sum(0)


def _precision_diagonal(q: MultivariateNormal | LowRankMultivariateNormal) -> Tensor:
    if isinstance(q, LowRankMultivariateNormal):
        return 1 / q._unbroadcasted_cov_diag - q._correction().square().sum(-2)
    tril = q._unbroadcasted_scale_tril
    return solve_lower(tril, identity_like(tril)).square().sum(-2)


@register_kl(MultivariateNormal, MultivariateNormal)
@register_kl(MultivariateNormal, LowRankMultivariateNormal)
@register_kl(LowRankMultivariateNormal, MultivariateNormal)
@register_kl(LowRankMultivariateNormal, LowRankMultivariateNormal)
def _gaussian(
    p: MultivariateNormal | LowRankMultivariateNormal,
    q: MultivariateNormal | LowRankMultivariateNormal,
) -> Tensor:
    _check_events(p, q, ValueError)
    if isinstance(p, LowRankMultivariateNormal):
        trace = _precision_trace(q, p._unbroadcasted_cov_factor)
        trace = trace + (p._unbroadcasted_cov_diag * _precision_diagonal(q)).sum(-1)
    else:
        trace = _precision_trace(q, p._unbroadcasted_scale_tril)
    squares = trace + q._mahalanobis(p.loc - q.loc) - p.event_shape[0]
    return squares / 2 + q._half_log_det() - p._half_log_det()


@register_kl(TransformedDistribution, TransformedDistribution)
def _transformed(p: TransformedDistribution, q: TransformedDistribution) -> Tensor:
    if p.transforms != q.transforms:
        raise NotImplementedError(
            f"kl_divergence: the transforms {p.transforms} and {q.transforms} are not equal"
        )
    _check_events(p, q, NotImplementedError)
    return kl_divergence(p.base_dist, q.base_dist)


@register_kl(Independent, Independent)
def _independent(p: Independent[Any], q: Independent[Any]) -> Tensor:
    rank = p.reinterpreted_batch_ndims
    if rank != q.reinterpreted_batch_ndims:
        raise NotImplementedError(
            f"kl_divergence: p joins {rank} dimensions and q joins {q.reinterpreted_batch_ndims}"
        )
    return _sum_rightmost(kl_divergence(p.base_dist, q.base_dist), rank)
