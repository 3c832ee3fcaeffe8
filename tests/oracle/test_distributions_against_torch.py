"""Every family, transform and divergence, in float64, with gradients and draws from one seed."""

import importlib
import pkgutil

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose

import tcore
import tnn

pytestmark = pytest.mark.filterwarnings("ignore:Singular sample")

LIBRARIES = [(tcore, tnn.distributions), (torch, torch.distributions)]


@pytest.fixture(autouse=True)
def doubles():
    """Parts of PyTorch make constants of the default dtype."""
    for core, _ in LIBRARIES:
        core.set_default_dtype(core.float64)
    yield
    for core, _ in LIBRARIES:
        core.set_default_dtype(core.float32)


RANDOM = np.random.default_rng(0)
ROOTS = RANDOM.normal(size=(2, 3, 3))
VALUES = {
    "x": RANDOM.normal(size=(2, 3)),
    "a": np.array([[0.4, 1.5, 6.0], [2.5, 30.0, 1.2]]),
    "b": np.array([0.7, 2.2, 5.0]),
    "p": np.array([[0.1, 0.4995, 0.8], [0.3, 0.6, 0.97]]),
    "W": RANDOM.normal(size=(3, 2)),
    "L": np.linalg.cholesky(ROOTS @ ROOTS.transpose(0, 2, 1) + np.eye(3)),
}

FAMILIES = [
    *(f"{name}({odds})" for odds in ("p", "logits=x") for name in (
        "Bernoulli", "Categorical", "Geometric", "OneHotCategorical",
        "OneHotCategoricalStraightThrough",
    )),
    *(f"{name}(x, b)" for name in (
        "Normal", "Cauchy", "Laplace", "Gumbel", "LogNormal", "LogisticNormal", "VonMises",
    )),
    *(f"{name}(a)" for name in (
        "Chi2", "Dirichlet", "Exponential", "HalfCauchy", "HalfNormal", "Poisson",
    )),
    *(f"{name}(a, b)" for name in (
        "Beta", "FisherSnedecor", "Gamma", "InverseGamma", "Kumaraswamy", "Pareto", "Weibull",
    )),
    "Binomial(50, p)",
    "Binomial(4, logits=x)",
    "ContinuousBernoulli(logits=x)",
    "ContinuousBernoulli(p / 3)",
    "GeneralizedPareto(x, b, x / 3)",
    "Independent(Normal(x, b), 1)",
    "LKJCholesky(2, a)",
    "LowRankMultivariateNormal(x, W, b)",
    "MixtureSameFamily(Categorical(p), Normal(x, b))",
    "MixtureSameFamily(Categorical(b[:2]), Independent(Laplace(x, b), 1))",
    "Multinomial(5, p)",
    "MultivariateNormal(x, L @ L.mT)",
    "MultivariateNormal(b, precision_matrix=L @ L.mT)",
    "MultivariateNormal(x, scale_tril=L[0].tril())",
    "NegativeBinomial(a, p)",
    "RelaxedBernoulli(b[1], p)",
    "RelaxedOneHotCategorical(b[0], logits=x)",
    "StudentT(a, x, b)",
    "Uniform(x, x + b)",
    "Wishart(b[:2] + 4, L @ L.mT)",
    "Wishart(3.5, scale_tril=L[0].tril())",
    "TransformedDistribution(Normal(x, p), [TanhTransform(1), AffineTransform(x, -b)])",
    "TransformedDistribution(Normal(b, b), [AffineTransform(x, b, 1), SigmoidTransform()])",
    "TransformedDistribution(Normal(x, p), ReshapeTransform((2, 3), (6,)))",
]  # fmt: skip

# docs/distributions.md lists these: PyTorch's values there are not the mode.
WRONG_MODES = ("Kumaraswamy", "Weibull")
# PyTorch approximates their implicit gradients or Bessel functions; ours are checked against SciPy.
APPROXIMATED = (
    "Beta",
    "Chi2",
    "Dirichlet",
    "Fisher",
    "Gamma",
    "InverseGamma",
    "Student",
    "Wishart",
)


def build(core, distributions, expression):
    leaves = {name: core.tensor(value, requires_grad=True) for name, value in VALUES.items()}
    return eval(expression, {**vars(distributions), **leaves}), list(leaves.values())


def observe(expression, program, gradients=True):
    """From each library, the result of `program` and its gradients, or the class of its error."""
    seen = []
    for core, distributions in LIBRARIES:
        subject, leaves = build(core, distributions, expression)
        core.manual_seed(1)
        try:
            result = program(subject, core)
        except NotImplementedError:
            seen.append(NotImplementedError)
            continue
        if gradients and result.requires_grad and result.isfinite().all():
            weights = core.arange(1, result.numel() + 1).view(result.shape)
            (result * weights).sum().backward()
        grads = [
            np.zeros(leaf.shape) if leaf.grad is None else leaf.grad.numpy() for leaf in leaves
        ]
        seen.append([result.detach().numpy(), *grads])
    return seen


def check(expression, program, rtol=1e-6, gradient_rtol=None, gradients=True):
    ours, theirs = observe(expression, program, gradients)
    if NotImplementedError in (ours, theirs):
        assert ours is theirs
        return
    assert_allclose(ours[0], theirs[0], rtol, 1e-9, strict=True)
    for got, wanted in zip(ours[1:], theirs[1:], strict=True):
        if np.isfinite(wanted).all():
            slack = (gradient_rtol or rtol) * np.abs(wanted).max() + 1e-9
            assert_allclose(got, wanted, 0, slack)


PROGRAMS = {
    "sample": lambda d, core: d.sample((4,)),
    "expanded": lambda d, core: (e := d.expand((2, *d.batch_shape))).log_prob(e.sample()),
    "log_prob": lambda d, core: d.log_prob(d.sample((4,))),
    "entropy": lambda d, core: d.entropy(),
    "mean": lambda d, core: d.mean,
    "variance": lambda d, core: d.variance,
    "mode": lambda d, core: d.mode.detach(),
    "cdf": lambda d, core: d.cdf(d.sample((4,))),
    "icdf": lambda d, core: d.icdf(core.rand(d.sample().shape, dtype=core.float64)),
    "enumerate_support": lambda d, core: d.enumerate_support(),
    "rsample": lambda d, core: d.rsample((4,)),
    "in support": lambda d, core: d.support.check(d.sample((2,))),
}


@pytest.mark.parametrize("program", PROGRAMS)
@pytest.mark.parametrize("family", FAMILIES)
def test_family(family, program):
    if program == "mode" and family.startswith(WRONG_MODES):
        pytest.skip("PyTorch's mode is wrong")
    approximate = program == "rsample" and family.startswith(APPROXIMATED)
    # PyTorch cannot differentiate these. Ours are checked by finite differences.
    gradients = not (
        (program == "cdf" and family.startswith(("Chi2", "Gamma", "InverseGamma")))
        or (program == "rsample" and family.startswith("Wishart"))
    )
    check(
        family, PROGRAMS[program], gradient_rtol=5e-3 if approximate else None, gradients=gradients
    )


@pytest.mark.parametrize("family", FAMILIES)
def test_shapes_and_flags(family):
    ours, theirs = (build(*library, family)[0] for library in LIBRARIES)
    for name in ("batch_shape", "event_shape"):
        assert tuple(getattr(ours, name)) == tuple(getattr(theirs, name))
    for name in ("has_rsample", "has_enumerate_support"):
        assert getattr(ours, name) == getattr(theirs, name)
    assert ours.arg_constraints.keys() == theirs.arg_constraints.keys()
    assert type(ours.support).__name__ == type(theirs.support).__name__
    assert {name for name in dir(theirs) if name[0] != "_"} <= set(dir(ours))


@pytest.mark.parametrize("name", ["covariance_matrix", "precision_matrix", "scale_tril"])
@pytest.mark.parametrize("family", [f for f in FAMILIES if "variate" in f or "Wishart" in f])
def test_forms_of_the_covariance(family, name):
    check(family, lambda d, core: getattr(d, name))


def test_lkj_density():
    check(
        "LKJCholesky(3, a[..., None]), CorrCholeskyTransform()(x)", lambda s, _: s[0].log_prob(s[1])
    )


TRANSFORMS = [
    *(f"{name}Transform(), x" for name in (
        "Abs", "CorrCholesky", "Exp", "Sigmoid", "Softmax", "Softplus", "StickBreaking", "Tanh",
    )),
    "AffineTransform(a, -b), x",
    "AffineTransform(1, 2.5, 1), x",
    "PowerTransform(-b), a",
    "LowerCholeskyTransform(), L",
    "PositiveDefiniteTransform(), L",
    "ReshapeTransform((3,), (3, 1)), x",
    "IndependentTransform(ExpTransform(), 1), x",
    "CumulativeDistributionTransform(Normal(p, b)), x",
    "ComposeTransform([ExpTransform(), StickBreakingTransform(), ExpTransform().inv]), x",
    "CatTransform([ExpTransform(), TanhTransform()], -1, [2, 1]), x",
    "StackTransform([ExpTransform(), TanhTransform()]), x",
    *(f"{registry}(constraints.{constraint}), x" for constraint in (
        "real_vector", "positive", "less_than(b)", "interval(-b, a)", "simplex", "corr_cholesky",
        "unit_interval", "stack([constraints.real, constraints.positive])",
    ) for registry in ("biject_to", "transform_to")),
]  # fmt: skip
USES = {
    "call": lambda t, x, core: t(x),
    "inverse": lambda t, x, core: t.inv(t(x)),
    "jacobian": lambda t, x, core: t.log_abs_det_jacobian(x, t(x)),
    "inverse jacobian": lambda t, x, core: t.with_cache().inv.log_abs_det_jacobian(t(x), x),
    "facts": lambda t, x, core: core.tensor(
        [t.domain.event_dim, t.codomain.event_dim, t.bijective, *t.forward_shape(x.shape)]
    ),
}


@pytest.mark.parametrize("use", USES)
@pytest.mark.parametrize("transform", TRANSFORMS)
def test_transform(transform, use):
    check(transform, lambda pair, core: USES[use](*pair, core))


# For each class in PyTorch's table: a p, and a q whose support covers some of the batch of p.
OPERANDS = {
    **{n: (f"{n}(p)", f"{n}(logits=x)") for n in (
        "Bernoulli", "Categorical", "Geometric", "OneHotCategorical",
    )},
    **{n: (f"{n}(x, b)", f"{n}(p, a + 1)") for n in ("Normal", "Cauchy", "Laplace", "Gumbel")},
    **{n: (f"{n}(a)", f"{n}(b)") for n in ("Dirichlet", "Exponential", "HalfNormal", "Poisson")},
    **{n: (f"{n}(a, b)", f"{n}(b, p)") for n in ("Beta", "Gamma")},
    "Binomial": ("Binomial(4, p)", "Binomial(4, logits=x)"),
    "ContinuousBernoulli": ("ContinuousBernoulli(p / 3)", "ContinuousBernoulli(logits=x)"),
    "Independent": ("Independent(Normal(x, b), 1)", "Independent(Laplace(b, a), 1)"),
    "LowRankMultivariateNormal": (
        "LowRankMultivariateNormal(x, W, b)", "LowRankMultivariateNormal(b, L[..., :1], a)",
    ),
    "MultivariateNormal": ("MultivariateNormal(b, L @ L.mT)", "MultivariateNormal(x, L.mT @ L)"),
    "Pareto": ("Pareto(p, a + 2)", "Pareto(p / 4, b)"),
    "TransformedDistribution": ("LogNormal(x, b)", "LogNormal(p, a)"),
    "Uniform": ("Uniform(p / 2, p)", "Uniform(x / 9 - p, b + 1)"),
}  # fmt: skip
PAIRS = [(p.__name__, q.__name__) for p, q in torch.distributions.kl._KL_REGISTRY]


# The general formula serves only Wishart, where PyTorch's result can be negative.
@pytest.mark.parametrize(("p", "q"), [pair for pair in PAIRS if "ExponentialFamily" not in pair])
def test_divergence(p, q):
    check(f"kl_divergence({OPERANDS[p][0]}, {OPERANDS[q][1]})", lambda result, core: result)


def test_the_same_pairs_names_and_modules_exist():
    assert {(p.__name__, q.__name__) for p, q in tnn.distributions.kl._KL_REGISTRY} == set(PAIRS)
    assert set(tnn.distributions.__all__) == set(torch.distributions.__all__)
    for module in pkgutil.iter_modules(torch.distributions.__path__):
        ours, theirs = (
            importlib.import_module(f"{d.__name__}.{module.name}") for _, d in LIBRARIES
        )
        assert set(theirs.__all__) <= set(dir(ours))
