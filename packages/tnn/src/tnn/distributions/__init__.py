"""Probability distributions: PyTorch's `torch.distributions`, in its module paths."""

from tnn.distributions import transforms
from tnn.distributions.bernoulli import Bernoulli
from tnn.distributions.beta import Beta
from tnn.distributions.binomial import Binomial
from tnn.distributions.categorical import Categorical
from tnn.distributions.cauchy import Cauchy
from tnn.distributions.chi2 import Chi2
from tnn.distributions.constraint_registry import biject_to, transform_to
from tnn.distributions.continuous_bernoulli import ContinuousBernoulli
from tnn.distributions.dirichlet import Dirichlet
from tnn.distributions.distribution import Distribution
from tnn.distributions.exp_family import ExponentialFamily
from tnn.distributions.exponential import Exponential
from tnn.distributions.fishersnedecor import FisherSnedecor
from tnn.distributions.gamma import Gamma
from tnn.distributions.generalized_pareto import GeneralizedPareto
from tnn.distributions.geometric import Geometric
from tnn.distributions.gumbel import Gumbel
from tnn.distributions.half_cauchy import HalfCauchy
from tnn.distributions.half_normal import HalfNormal
from tnn.distributions.independent import Independent
from tnn.distributions.inverse_gamma import InverseGamma
from tnn.distributions.kl import kl_divergence, register_kl
from tnn.distributions.kumaraswamy import Kumaraswamy
from tnn.distributions.laplace import Laplace
from tnn.distributions.lkj_cholesky import LKJCholesky
from tnn.distributions.log_normal import LogNormal
from tnn.distributions.logistic_normal import LogisticNormal
from tnn.distributions.lowrank_multivariate_normal import LowRankMultivariateNormal
from tnn.distributions.mixture_same_family import MixtureSameFamily
from tnn.distributions.multinomial import Multinomial
from tnn.distributions.multivariate_normal import MultivariateNormal
from tnn.distributions.negative_binomial import NegativeBinomial
from tnn.distributions.normal import Normal
from tnn.distributions.one_hot_categorical import (
    OneHotCategorical,
    OneHotCategoricalStraightThrough,
)
from tnn.distributions.pareto import Pareto
from tnn.distributions.poisson import Poisson
from tnn.distributions.relaxed_bernoulli import RelaxedBernoulli
from tnn.distributions.relaxed_categorical import RelaxedOneHotCategorical
from tnn.distributions.studentT import StudentT
from tnn.distributions.transformed_distribution import TransformedDistribution
from tnn.distributions.transforms import *  # noqa: F403
from tnn.distributions.uniform import Uniform
from tnn.distributions.von_mises import VonMises
from tnn.distributions.weibull import Weibull
from tnn.distributions.wishart import Wishart

__all__ = [
    "Bernoulli",
    "Beta",
    "Binomial",
    "Categorical",
    "Cauchy",
    "Chi2",
    "ContinuousBernoulli",
    "Dirichlet",
    "Distribution",
    "Exponential",
    "ExponentialFamily",
    "FisherSnedecor",
    "Gamma",
    "GeneralizedPareto",
    "Geometric",
    "Gumbel",
    "HalfCauchy",
    "HalfNormal",
    "Independent",
    "InverseGamma",
    "Kumaraswamy",
    "LKJCholesky",
    "Laplace",
    "LogNormal",
    "LogisticNormal",
    "LowRankMultivariateNormal",
    "MixtureSameFamily",
    "Multinomial",
    "MultivariateNormal",
    "NegativeBinomial",
    "Normal",
    "OneHotCategorical",
    "OneHotCategoricalStraightThrough",
    "Pareto",
    "Poisson",
    "RelaxedBernoulli",
    "RelaxedOneHotCategorical",
    "StudentT",
    "TransformedDistribution",
    "Uniform",
    "VonMises",
    "Weibull",
    "Wishart",
    "biject_to",
    "kl_divergence",
    "register_kl",
    "transform_to",
]
__all__ += transforms.__all__
