import copy
import math
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import tautograd
import tcore
from tautograd import gradcheck
from tautograd.func import grad, jacrev, vmap
from tnn import distributions as D
from tnn.distributions import constraints, kl_divergence


@pytest.fixture(autouse=True)
def seeded_doubles():
    tcore.manual_seed(0)
    tcore.set_default_dtype(tcore.float64)
    yield
    tcore.set_default_dtype(tcore.float32)


t = tcore.tensor

LAWS = [
    (lambda: D.Bernoulli(0.3), stats.bernoulli(0.3)),
    (lambda: D.Beta(2, 0.7), stats.beta(2, 0.7)),
    (lambda: D.Binomial(30, 0.6), stats.binom(30, 0.6)),
    (lambda: D.Cauchy(1, 2), stats.cauchy(1, 2)),
    (lambda: D.Chi2(3), stats.chi2(3)),
    (lambda: D.ContinuousBernoulli(logits=-2), stats.truncexpon(2, scale=0.5)),
    (lambda: D.ContinuousBernoulli(logits=-1e-3), stats.truncexpon(1e-3, scale=1e3)),
    (lambda: D.Exponential(2), stats.expon(scale=0.5)),
    (lambda: D.FisherSnedecor(3, 9), stats.f(3, 9)),
    (lambda: D.Gamma(0.6, 2), stats.gamma(0.6, scale=0.5)),
    *((lambda c=c: D.GeneralizedPareto(1, 2, c), stats.genpareto(c, 1, 2)) for c in (-0.5, 0, 0.2)),
    (lambda: D.Geometric(0.2), stats.geom(0.2, -1)),
    (lambda: D.Gumbel(1, 2), stats.gumbel_r(1, 2)),
    (lambda: D.HalfCauchy(2), stats.halfcauchy(0, 2)),
    (lambda: D.HalfNormal(2), stats.halfnorm(0, 2)),
    (lambda: D.InverseGamma(3, 2), stats.invgamma(3, scale=2)),
    (lambda: D.Kumaraswamy(1, 3), stats.beta(1, 3)),
    (lambda: D.Laplace(1, 2), stats.laplace(1, 2)),
    (lambda: D.LogNormal(1, 0.5), stats.lognorm(0.5, scale=math.e)),
    (lambda: D.NegativeBinomial(2.5, 0.7), stats.nbinom(2.5, 0.3)),
    (lambda: D.Normal(1, 2), stats.norm(1, 2)),
    (lambda: D.Pareto(2, 3), stats.pareto(3, scale=2)),
    (lambda: D.Poisson(12), stats.poisson(12)),
    (lambda: D.StudentT(3, 1, 2), stats.t(3, 1, 2)),
    (lambda: D.Uniform(1, 3), stats.uniform(1, 2)),
    (lambda: D.Weibull(2, 1.5), stats.weibull_min(1.5, scale=2)),
]


def defines(distribution, method):
    """Whether the family has the method, here and in PyTorch."""
    try:
        method(getattr(distribution, "base_dist", distribution))
    except NotImplementedError:
        return False
    return True


@pytest.mark.parametrize(("make", "law"), LAWS)
def test_a_family_agrees_with_scipy(make, law):
    ours = pickle.loads(pickle.dumps(make())).expand((1,))
    levels = np.array([0.05, 0.3, 0.6, 0.95])
    points = law.ppf(levels)
    density = law.logpmf if ours.support.is_discrete else law.logpdf
    assert_allclose(ours.log_prob(t(points)).numpy(), density(points), 1e-9)
    assert_allclose((ours.sample((20_000,)).numpy() <= points).mean(0), law.cdf(points), atol=0.015)
    if np.isfinite(law.var()):
        assert_allclose([ours.mean.item(), ours.variance.item()], law.stats(), 1e-5)
    if defines(ours, lambda d: d.entropy()):
        assert_allclose(ours.entropy().item(), law.entropy(), 1e-8, 1e-12)
    if defines(ours, lambda d: d.cdf(d.sample())):
        assert_allclose(ours.cdf(t(points)).numpy(), levels, 1e-8)
    if defines(ours, lambda d: d.icdf(t(0.5))):
        assert_allclose(ours.icdf(t(levels)).numpy(), points, 1e-8)


COVARIANCE = np.array([[2, 0.5, 0], [0.5, 1, -0.3], [0, -0.3, 3]])
FACTOR = np.array([[1], [-2], [0.5]])


@pytest.mark.parametrize(
    ("make", "law"),
    [
        (lambda: D.Dirichlet(t([1.0, 2, 3])), stats.dirichlet([1, 2, 3])),
        (
            lambda: D.MultivariateNormal(tcore.ones(3), precision_matrix=t(COVARIANCE).inverse()),
            stats.multivariate_normal(np.ones(3), COVARIANCE),
        ),
        (
            lambda: D.LowRankMultivariateNormal(tcore.ones(3), t(FACTOR), tcore.ones(3)),
            stats.multivariate_normal(np.ones(3), FACTOR @ FACTOR.T + np.eye(3)),
        ),
        (lambda: D.Wishart(5, t(COVARIANCE)), stats.wishart(5, COVARIANCE)),
    ],
)
def test_a_multivariate_family_agrees_with_scipy(make, law):
    ours = make()
    draws = ours.sample((10_000,))
    assert ours.log_prob(draws[:1]).item() == pytest.approx(law.logpdf(draws[0].numpy()))
    assert ours.entropy().item() == pytest.approx(law.entropy())
    assert ((draws.mean(0) - ours.mean).abs() < 0.05 * ours.stddev).all()
    assert_allclose(draws.var(0).numpy(), ours.variance.numpy(), 0.1)


@pytest.mark.parametrize("k", [1e-7, 1, 500])
def test_von_mises_agrees_with_scipy(k):
    ours, law = D.VonMises(0, k), stats.vonmises(k)
    draws = ours.sample((5000,))
    assert stats.kstest(draws.numpy(), law.cdf).pvalue > 0.01
    assert_allclose(ours.log_prob(draws[:5]).numpy(), law.logpdf(draws[:5].numpy()))


def test_every_lkj_correlation_has_the_same_variance():
    factor = D.LKJCholesky(4, 2.0).sample((20_000,))
    variances = D.utils.tril_matrix_to_vec((factor @ factor.mT).var(0), -1)
    assert_allclose(variances.numpy(), 1 / (2 * 2 + 4 - 1), 0.04)


@pytest.mark.parametrize(
    "make",
    [
        lambda: D.Kumaraswamy(2, 3),
        lambda: D.Weibull(1, 0.5),
        lambda: D.Weibull(0.5, 3),
        lambda: D.GeneralizedPareto(0, 2, -2),
    ],
)
def test_the_mode_is_where_the_density_peaks(make):
    grid = tcore.linspace(1e-4, 1 - 1e-4, 1001)
    assert grid[make().log_prob(grid).argmax()].item() == pytest.approx(
        make().mode.item(), abs=2e-3
    )


@pytest.mark.parametrize(
    "make", [lambda a: D.Gamma(a, 2.0), lambda a: D.Beta(a, 2.0), lambda a: D.Beta(0.5, a)]
)
def test_implicit_gradients_are_unbiased(make):
    a = t([0.3, 1.0, 8.0])
    estimate = grad(lambda a: make(a).rsample((40_000,)).mean(0).sum())(a)
    assert_allclose(estimate.numpy(), grad(lambda a: make(a).mean.sum())(a).numpy(), 0.03)


@pytest.mark.parametrize(
    "make",
    [
        lambda: (D.Beta(2, 3), D.Gamma(2, 3)),
        lambda: (D.Gamma(2, 3), D.Gumbel(1, 2)),
        lambda: (D.Uniform(0.2, 0.7), D.Beta(2, 3)),
        lambda: (D.Uniform(2, 3), D.Pareto(1, 2)),
        lambda: (D.Normal(1, 2), D.Laplace(0, 3)),
        lambda: (D.Geometric(0.3), D.Geometric(0.5)),
        lambda: (D.Wishart(4, tcore.eye(3)), D.Wishart(5, t(COVARIANCE))),
    ],
)
def test_a_divergence_is_the_mean_log_ratio(make):
    p, q = make()
    draws = p.sample((5000,))
    ratios = p.log_prob(draws) - q.log_prob(draws)
    assert abs(ratios.mean() - kl_divergence(p, q)) < 4 * ratios.std() / math.sqrt(5000)


def test_gradients_that_pytorch_lacks_match_finite_differences():
    def draw(df, root):
        tcore.manual_seed(0)
        return D.Wishart(df, root @ root.T).rsample((2,))

    assert gradcheck(draw, (4.0, t(COVARIANCE, requires_grad=True)))
    a, rate = (t(values, requires_grad=True) for values in ([0.5, 3.0], 2.0))
    assert gradcheck(lambda *pair: D.Gamma(*pair).cdf(t([[0.3], [4.0]])), (a, rate))


@pytest.mark.parametrize("family", [D.Gamma, D.Beta])
def test_only_a_second_derivative_of_an_implicit_draw_raises(family):
    a = t(2.0, requires_grad=True)
    (slope,) = tautograd.grad(family(a, 1.0).rsample(), a, create_graph=True)
    assert slope > 0
    with pytest.raises(NotImplementedError, match="only once"):
        slope.backward()


def test_impossible_outcomes_add_nothing_or_infinity():
    p, q = D.Categorical(logits=t([0, 0, -math.inf])), D.Categorical(t([[1.0, 0, 0], [1, 1, 2]]))
    assert_allclose(kl_divergence(p, q).numpy(), [np.inf, np.log(2)])
    assert p.entropy().item() == pytest.approx(np.log(2))
    assert kl_divergence(D.Poisson(0), D.Poisson(2)) == 2
    assert kl_divergence(D.Uniform(0, 2), D.Uniform(0, 1)) == math.inf


@pytest.mark.parametrize(
    ("transform", "free"),
    [
        (D.StickBreakingTransform(), lambda y: y[:-1]),
        (D.CorrCholeskyTransform(), lambda y: D.utils.tril_matrix_to_vec(y, -1)),
        (D.IndependentTransform(D.SoftplusTransform(), 1), lambda y: y),
        (D.ComposeTransform([D.TanhTransform(), D.AffineTransform(1, -3, 1)]), lambda y: y),
    ],
)
def test_a_log_determinant_is_that_of_the_jacobian(transform, free):
    x = tcore.randn(6)
    y, jacobian = transform(x), jacrev(lambda x: free(transform(x)))(x)
    expected = np.linalg.slogdet(jacobian.numpy())[1]
    assert transform.log_abs_det_jacobian(x, y).item() == pytest.approx(expected)
    assert_allclose(copy.deepcopy(transform).inv(y).numpy(), x.numpy())
    assert transform.codomain.check(y) and transform.inv.inv is transform


def test_a_cache_inverts_a_saturated_tanh():
    squashed = D.TransformedDistribution(D.Normal(50, 1), D.TanhTransform(cache_size=1))
    assert squashed.log_prob(squashed.rsample()).isfinite()


def test_checks_and_draws_work_under_vmap():
    def log_density(scale):
        return D.Normal(0.0, scale).log_prob(t(1.0))

    assert_allclose(vmap(grad(log_density))(t([1.0, 2])).numpy(), [0, 1 / 8 - 1 / 2])
    with pytest.raises(ValueError, match="scale"):
        vmap(log_density)(t([1.0, -2]))
    draws = vmap(lambda a: D.Beta(a, 1.0).rsample(), randomness="different")(tcore.ones(3))
    assert len(set(draws.tolist())) == 3


@pytest.mark.parametrize(
    "make", [make for make, _ in LAWS] + [lambda: D.Categorical(tcore.ones(2))]
)
def test_empty_samples_and_the_meta_device(make):
    assert make().log_prob(make().sample((0,))).shape == (0,)
    with tcore.device("meta"):
        assert make().sample((2,)).is_meta


def test_a_subclass_with_its_own_arguments_must_define_expand():
    class Standard(D.Normal):
        def __init__(self):
            super().__init__(0.0, 1.0)

    with pytest.raises(NotImplementedError, match="Standard"):
        Standard().expand((2,))
    assert kl_divergence(Standard(), Standard()) == 0


@pytest.mark.parametrize(
    ("call", "error", "text"),
    [
        (lambda: D.Normal(0, -1), ValueError, r"(?s)scale must satisfy GreaterThan.*-1"),
        (lambda: D.Normal([0], 1), ValueError, "list"),
        (lambda: D.Bernoulli(), ValueError, "exactly one"),
        (lambda: D.Geometric(0), ValueError, "probs"),
        (lambda: D.Uniform(1, 1), ValueError, "low"),
        (lambda: D.Categorical(t([-1.0, 2])), ValueError, "Simplex"),
        (lambda: D.Multinomial(2, t([-1.0, 2])), ValueError, "Simplex"),
        (lambda: D.Categorical(tcore.ones(2)).log_prob(t(2)), ValueError, "upper_bound=1"),
        (lambda: D.Normal(tcore.ones(2), 1).log_prob(tcore.ones(3)), ValueError, r"\(3,\).*\(2,\)"),
        (lambda: D.Dirichlet(tcore.ones(2)).log_prob(t(1.0)), ValueError, "event shape"),
        (lambda: D.MultivariateNormal(t([0.0]), -tcore.eye(1)), ValueError, "PositiveDefinite"),
        (lambda: D.Wishart(1, tcore.eye(3)), ValueError, "df"),
        (lambda: D.Poisson(1).rsample(), NotImplementedError, "rsample"),
        (lambda: kl_divergence(D.Normal(0, 1), D.Cauchy(0, 1)), NotImplementedError, "Cauchy"),
        (lambda: D.biject_to(constraints.boolean), NotImplementedError, "Boolean"),
        (lambda: D.CorrCholeskyTransform()(tcore.ones(2)), ValueError, "2 values"),
    ],
)
def test_bad_input(call, error, text):
    with pytest.raises(error, match=text):
        call()


def test_checks_can_be_switched_off():
    assert D.HalfNormal(1, validate_args=False).log_prob(t(-1.0)) == -math.inf
