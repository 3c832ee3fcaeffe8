"""Special functions, against high-precision values, NumPy and the standard library."""

import math
from math import inf, nan
from statistics import NormalDist

import numpy as np
import pytest
from numpy import polynomial
from numpy.testing import assert_allclose, assert_array_equal

import tcore
from tcore import special

# Arguments, then the value from mpmath at 60 digits. They span each function's methods.
RECORDED = {
    "digamma": [
        (-7.25, 5.189977214956288),
        (1e-05, -100000.57719921567),
        (0.5, -1.9635100260214235),
        (3.5, 1.103156640645243),
        (40, 3.676327374034843),
    ],
    "erfcx": [
        (-5, 144009798674.66104),
        (0.5, 0.6156903441929259),
        (24, 0.02348754606368264),
        (26, 0.021683584850562907),
        (1000000.0, 5.641895835474742e-07),
    ],
    "log_ndtr": [
        (-100, -5005.524208694205),
        (-2, -3.783184333682032),
        (0.5, -0.3689464152886564),
        (8, -6.220960574271786e-16),
    ],
    "i0": [
        (-3, 4.8807925858650245),
        (0.125, 1.0039100663533544),
        (19, 16446190.44061171),
        (21, 115513961.92215806),
        (80, 2.4751784043341704e33),
    ],
    "i1": [
        (-21, -112729199.13777553),
        (0.125, 0.06262214981123483),
        (19, 16007373.785836995),
    ],
    "i0e": [
        (-3, 0.2430003541618254),
        (21, 0.08758915965422785),
        (1000000.0, 0.00039894233026924577),
    ],
    "i1e": [
        (-3, -0.19682671329730086),
        (-21, -0.08547759644522977),
        (1000000.0, 0.0003989421307980308),
    ],
    "modified_bessel_i0": [
        (2, 2.2795853023360673),
    ],
    "modified_bessel_i1": [
        (2, 1.590636854637329),
    ],
    "modified_bessel_k0": [
        (1e-05, 11.628856980944363),
        (2, 0.11389387274953344),
        (2.125, 0.0977642576540254),
        (50, 3.4101677497894956e-23),
    ],
    "modified_bessel_k1": [
        (1e-05, 99999.99993935571),
        (2, 0.13986588181652243),
        (2.125, 0.1188353617424229),
        (50, 3.4441022267175555e-23),
    ],
    "scaled_modified_bessel_k0": [
        (0.5, 1.5241093857739094),
        (10000.0, 0.012532984717699286),
    ],
    "scaled_modified_bessel_k1": [
        (0.5, 2.731009708211786),
        (10000.0, 0.012533611351270506),
    ],
    "bessel_j0": [
        (-1, 0.7651976865579666),
        (30, -0.08636798358104021),
    ],
    "bessel_j1": [
        (-1, -0.4400505857449335),
        (30, -0.11875106261662294),
    ],
    "bessel_y0": [
        (0.5, -0.44451873350670656),
        (30, -0.11729573168666403),
    ],
    "bessel_y1": [
        (0.5, -1.471472392670243),
        (30, 0.08442557066174723),
    ],
    "airy_ai": [
        (-30, -0.08796818845684216),
        (-10, 0.04024123848644319),
        (-3.125, -0.4088584198820103),
        (0, 0.3550280538878172),
        (4.625, 0.0002512346083980899),
        (10, 1.1047532552898686e-10),
        (10.5, 2.2022745192834015e-11),
    ],
    "zeta": [
        (1.5, 1, 2.612375348685488),
        (2, 0.25, 17.19732915450711),
        (3, -4.25, -61.99063218366379),
        (4, -1000.75, 259.7575760903411),
        (30, 12, 4.6418371139547267e-33),
        (2.5, 1000000.0, 6.66667166666875e-10),
    ],
    "gammainc": [
        (0.5, 0.25, 0.5204998778130465),
        (3, 5, 0.8753479805169189),
        (40, 10, 7.341636314560472e-13),
        (1000, 990, 0.3795213785379639),
        (30000.0, 29500, 0.001859754166067958),
        (1000000.0, 1000500, 0.6915504757714972),
    ],
    "gammaincc": [
        (9.5367431640625e-07, 0.5, 5.338419671675147e-07),
        (0.5, 1.5, 0.0832645166635504),
        (3, 60, 1.6295866529378224e-23),
        (1000, 1200, 1.2881606086281433e-09),
        (30000.0, 31000, 5.566713980666504e-09),
    ],
}


def call(function, *arguments, dtype="float64"):
    return function(*(tcore.tensor(np.asarray(a, dtype)) for a in arguments)).numpy()


@pytest.mark.parametrize(("dtype", "tolerance"), [("float64", 1e-13), ("float32", 5e-7)])
@pytest.mark.parametrize("name", RECORDED)
def test_values_match_recorded_ones(name, dtype, tolerance):
    *arguments, expected = zip(*RECORDED[name], strict=True)
    actual = call(getattr(special, name), *arguments, dtype=dtype)
    assert_allclose(actual, expected, rtol=tolerance)


SMALL = np.geomspace(1e-37, 0.5, 500)


def erfinv(y):
    return -NormalDist().inv_cdf((1 - y) / 2) / math.sqrt(2)


@pytest.mark.parametrize(
    ("function", "oracle", "points"),
    [
        (tcore.lgamma, math.lgamma, np.r_[SMALL, 1 / SMALL[100:], np.linspace(-3.1, 8.95, 2003)]),
        (tcore.digamma, lambda x: call(tcore.digamma, x), np.r_[SMALL, np.linspace(0.5, 30, 3000)]),
        (tcore.erfc, math.erfc, np.linspace(-5, 11, 4001)),
        (tcore.erfinv, erfinv, np.r_[np.linspace(-0.999, 0.999, 2000), 1 - SMALL[420:]]),
        (special.ndtri, NormalDist().inv_cdf, np.r_[SMALL, np.linspace(0.001, 0.999, 2000)]),
    ],
)
def test_vectorised_float32_is_within_eight_units(function, oracle, points):
    points = points.astype("float32").astype("float64")
    expected = np.array([oracle(x) for x in points])
    assert_allclose(call(function, points), expected, rtol=1e-12, atol=1e-14)
    error = np.abs(call(function, points, dtype="float32") - expected)
    assert np.all(error <= 8 * np.spacing(np.abs(expected).astype("float32")))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize(
    ("name", "arguments", "expected"),
    [
        ("gammaln", [[-inf, -1, 0, 1, 2, inf, nan]], [inf, inf, inf, 0, 0, inf, nan]),
        ("psi", [[-inf, -1, -0.0, 0.0, inf, nan]], [nan, nan, inf, -inf, inf, nan]),
        ("erfinv", [[-2, -1, 0, 1, nan]], [nan, -inf, 0, inf, nan]),
        ("ndtri", [[-1, 0, 0.5, 1, 2, nan]], [nan, -inf, 0, inf, nan, nan]),
        ("erfc", [[-inf, 0, inf, nan]], [2, 1, 0, nan]),
        ("ndtr", [[-inf, 0, inf, nan]], [0, 0.5, 1, nan]),
        ("log_ndtr", [[-inf, inf, nan]], [-inf, 0, nan]),
        ("erfcx", [[-inf, -30, 0, inf, nan]], [inf, inf, 1, 0, nan]),
        ("entr", [[-1, 0, 1, nan]], [-inf, 0, 0, nan]),
        ("logit", [[-1, 0, 0.5, 1, nan]], [nan, -inf, 0, inf, nan]),
        ("i0e", [[-inf, 0, inf, nan]], [0, 1, 0, nan]),
        ("i1", [[-1e30, 0, 1e30, nan]], [-inf, 0, inf, nan]),
        ("modified_bessel_k1", [[-1, 0, inf, nan]], [nan, inf, 0, nan]),
        ("airy_ai", [[-inf, 1e30, inf, nan]], [nan, 0, nan, nan]),
        ("sinc", [[0, inf]], [1, nan]),
        ("spherical_bessel_j0", [[0, inf, nan]], [1, 0, nan]),
        ("xlog1py", [[0, 0, 1], [-1, nan, -1]], [0, nan, -inf]),
        ("zeta", [[0.5, 1, 2, 2.5, 2, inf], [1, 1, -3, -0.5, inf, 1]], [nan, inf, inf, nan, 0, 1]),
        ("gammainc", [[0, 0, 1, 1, inf, -1], [0, 1, 0, inf, 1, 1]], [nan, 1, 0, 1, 0, nan]),
        ("chebyshev_polynomial_u", [[1, -1, 2, 2], [1001, 1001, -1, nan]], [1002, -1002, 0, 0]),
    ],
)
def test_poles_and_limits(name, arguments, expected, dtype):
    assert_array_equal(call(getattr(special, name), *arguments, dtype=dtype), expected)


def test_float64_inverses_reach_the_subnormals():
    p = np.geomspace(1e-320, 0.4, 300)
    assert_allclose(call(special.ndtri, p), [NormalDist().inv_cdf(x) for x in p], rtol=2e-15)
    y = np.geomspace(1e-300, 0.5, 300)
    assert_allclose([math.erf(x) for x in call(tcore.erfinv, y)], y, rtol=1e-15)


def chebyshev(ratio):
    return lambda x, n: ratio(np.arccos(x), n)


def from_numpy(family):
    return lambda x, n: family.basis(n)(x)


POLYNOMIALS = {
    "chebyshev_polynomial_t": from_numpy(polynomial.Chebyshev),
    "chebyshev_polynomial_u": chebyshev(lambda t, n: np.sin((n + 1) * t) / np.sin(t)),
    "chebyshev_polynomial_v": chebyshev(lambda t, n: np.cos((n + 0.5) * t) / np.cos(t / 2)),
    "chebyshev_polynomial_w": chebyshev(lambda t, n: np.sin((n + 0.5) * t) / np.sin(t / 2)),
    "hermite_polynomial_h": from_numpy(polynomial.Hermite),
    "hermite_polynomial_he": from_numpy(polynomial.HermiteE),
    "laguerre_polynomial_l": from_numpy(polynomial.Laguerre),
    "legendre_polynomial_p": from_numpy(polynomial.Legendre),
}


@pytest.mark.parametrize("name", POLYNOMIALS)
def test_orthogonal_polynomials(name):
    x = np.linspace(-0.95, 0.95, 12)
    for degree in (0, 1, 2, 7, 40, 41):
        expected = POLYNOMIALS[name](x, degree)
        assert_allclose(call(getattr(special, name), x, degree), expected, rtol=1e-10)
        if name.startswith("chebyshev"):
            shifted = getattr(special, f"shifted_{name}")
            assert_allclose(call(shifted, (x + 1) / 2, degree + 0.5), expected, rtol=1e-10)


def test_polygamma_and_mvlgamma():
    one = tcore.ones(1, dtype=tcore.float64)
    expected = [-np.euler_gamma, math.pi**2 / 6, -2.4041138063191885, math.pi**4 / 15]
    assert_allclose([tcore.polygamma(n, one).item() for n in range(4)], expected, rtol=1e-14)
    assert one.polygamma_(1) is one
    assert one.item() == pytest.approx(expected[1])
    terms = math.lgamma(3) + math.lgamma(2.5) + math.lgamma(2)
    assert tcore.tensor(3).mvlgamma(3).item() == pytest.approx(terms + 1.5 * math.log(math.pi))


@pytest.mark.parametrize("name", ["logaddexp", "logaddexp2", "fmax", "fmin", "float_power"])
def test_binary_ops_match_numpy_at_extremes(name):
    a, b = np.meshgrid(*[[-inf, -1000, -1.5, 0, 0.5, 2, 1000, inf, nan]] * 2)
    with np.errstate(all="ignore"):
        assert_allclose(call(getattr(tcore, name), a, b), getattr(np, name)(a, b), rtol=1e-14)


def test_a_second_namespace_has_the_same_ops():
    x = tcore.tensor([0.25, 2.0])
    assert special.expit(x).equal(x.sigmoid())
    assert special.softmax(x, 0).equal(x.softmax(0))
    assert special.round(x, decimals=1, out=tcore.empty(0)).equal(x.round(decimals=1))
    assert not hasattr(special, "expit_")
    assert not hasattr(tcore, "expit")


@pytest.mark.parametrize(
    ("action", "message"),
    [
        (lambda x: tcore.polygamma(-1, x), "n must not be negative"),
        (lambda x: x.long().polygamma_(1), "only a floating tensor"),
        (lambda x: x.mvlgamma(0), "p must be at least 1"),
        (lambda x: x.bool().mvlgamma(1), "not bools"),
        (lambda x: x.float_power_(2), "the result is .*float64"),
        (lambda x: x.heaviside(x.double()), "must have one dtype"),
        (lambda x: x.cfloat().deg2rad(), "must be real"),
        (lambda x: tcore.isposinf(x, out=x), "the result is .*bool"),
        (lambda x: special.legendre_polynomial_p(x / 2, 1e15), "degree .* is too large"),
    ],
)
def test_bad_input_raises(action, message):
    with pytest.raises(RuntimeError, match=message):
        action(tcore.ones(1))


@pytest.mark.parametrize(
    "name",
    ["exp2", "log10", "tan", "asin", "acos", "atan", "sinh", "cosh", "asinh", "acosh", "atanh"],
)
def test_derived_float32_functions_are_within_four_units(name):
    sizes = np.r_[np.geomspace(1e-44, 3e38, 3000), np.linspace(0, 4, 4001), 89.2, 149, inf, nan]
    points = np.r_[sizes, -sizes, 1 - SMALL, 1 + SMALL].astype("float32")
    with np.errstate(all="ignore"):
        expected = getattr(np, name)(points.astype("float64")).astype("float32")
    np.testing.assert_array_max_ulp(
        np.nan_to_num(call(getattr(tcore, name), points, dtype="float32")),
        np.nan_to_num(expected),
        4,
    )


def test_whole_powers_are_exact():
    powers = np.arange(-149, 128)
    assert_array_equal(call(tcore.exp2, powers, dtype="float32"), 2.0**powers)
    assert_array_equal(call(tcore.log10, 10.0 ** np.arange(11), dtype="float32"), np.arange(11))
