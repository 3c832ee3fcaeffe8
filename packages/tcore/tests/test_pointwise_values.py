"""Pointwise ops against NumPy and Python."""

import math
import operator

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import tcore
from tcore import ops

NAN, INF = math.nan, math.inf
POINTS = [0.0, -0.0, 1e-8, -0.3, 0.5, -0.5, 1, -1, 1.5, 2.5, -2.5, 3, -3, 7.3, 25, -25, 1e4, -1e4]
POINTS += [INF, -INF, NAN]
INTEGERS = ("uint8", "int8", "int16", "int32", "int64")
erf, erfc = np.vectorize(math.erf), np.vectorize(math.erfc)

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")  # NumPy's, at the extremes


def named(module, names):
    return {name: getattr(module, name) for name in names.split()}


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def softplus(x):
    return np.logaddexp(0, x)


ANALYTIC = {
    **named(np, "sqrt exp exp2 expm1 log log2 log10 log1p"),
    **named(np, "sin cos tan sinh cosh tanh square abs angle"),
    **{
        f"a{n[3:]}": f for n, f in named(np, "arcsin arccos arctan arcsinh arccosh arctanh").items()
    },
    "neg": np.negative,
    "conj": np.conj,
    "reciprocal": np.reciprocal,
    "rsqrt": lambda x: 1 / np.sqrt(x),
    "sigmoid": sigmoid,
    "silu": lambda x: x * sigmoid(x),
}
UNARY = ANALYTIC | {
    **named(np, "floor ceil round trunc signbit"),
    **named(np, "isnan isinf isfinite logical_not"),
    "angle": lambda x: np.angle(x + 0.0),
    "frac": lambda x: x - np.trunc(x),
    "sign": lambda x: np.nan_to_num(np.sign(x)),
    "erf": erf,
    "erfc": erfc,
    "relu": lambda x: np.maximum(x, 0),
    "leaky_relu": lambda x: np.maximum(x, 0.01 * x),
    "elu": lambda x: np.where(x > 0, x, np.expm1(x)),
    "hardtanh": lambda x: np.clip(x, -1, 1),
    "hardsigmoid": lambda x: np.clip(x / 6 + 0.5, 0, 1),
    "hardswish": lambda x: x * np.clip(x / 6 + 0.5, 0, 1),
    "softplus": softplus,
    "log_sigmoid": lambda x: -softplus(-x),
    "mish": lambda x: x * np.tanh(softplus(x)),
}
BINARY = {
    **named(operator, "add sub mul eq ne lt le gt ge"),
    **named(np, "maximum minimum fmod remainder floor_divide"),
    **named(np, "hypot copysign isclose"),
    **named(np, "logical_and logical_or logical_xor"),
    "div": np.divide,
    "pow": np.power,
    "atan2": np.arctan2,
    "clamp_min": np.maximum,
    "clamp_max": np.minimum,
    "xlogy": lambda x, y: np.where((x == 0) & ~np.isnan(y), 0, x * np.log(y)),
}
TOLERANCES = pytest.mark.parametrize(("dtype", "rtol"), [("float32", 3e-6), ("float64", 1e-12)])


def check(actual, expected, rtol):
    actual = actual.numpy()
    assert_allclose(actual, expected.astype(actual.dtype), rtol=rtol, atol=1e-38)


@TOLERANCES
@pytest.mark.parametrize("name", UNARY)
def test_functions_of_one_real(name, dtype, rtol):
    x = np.array(POINTS, dtype)
    check(getattr(ops, name)(tcore.tensor(x)), UNARY[name](x.astype(np.float64)), rtol)


@TOLERANCES
@pytest.mark.parametrize("name", BINARY)
def test_functions_of_two_reals(name, dtype, rtol):
    a = np.array(POINTS, dtype)
    actual = getattr(ops, name)(tcore.tensor(a[:, None]), tcore.tensor(a))
    check(actual, BINARY[name](a[:, None].astype(np.float64), a.astype(np.float64)), rtol)


@pytest.mark.parametrize(("dtype", "rtol"), [("complex64", 3e-6), ("complex128", 1e-12)])
@pytest.mark.parametrize("name", ANALYTIC)
def test_functions_of_one_complex_number(name, dtype, rtol):
    z = np.array([0.3 + 0.1j, -2 + 1j, 1 - 3j, -0.1 - 0.2j, 0.5j], dtype)
    check(getattr(ops, name)(tcore.tensor(z)), ANALYTIC[name](z.astype(np.complex128)), rtol)


@pytest.mark.parametrize(
    "name", ["exp", "expm1", "log", "log2", "log1p", "tanh", "erf", "sin", "cos", "sigmoid"]
)
def test_vector_math_is_within_three_units_in_the_last_place(name):
    x = np.arange(0, 2**32, 40009, dtype=np.int64).astype(np.uint32).view(np.float32)
    x = np.concatenate([x, np.linspace(-110, 110, 20001, dtype=np.float32), np.float32(POINTS)])
    exact = UNARY[name](x.astype(np.float64))
    rounded, actual = exact.astype(np.float32), getattr(tcore, name)(tcore.tensor(x)).numpy()
    finite = np.isfinite(rounded)
    assert_array_equal(actual[~finite], rounded[~finite])
    assert_array_equal(np.signbit(actual[finite]), np.signbit(rounded[finite]))
    assert np.max(np.abs(actual - exact)[finite] / np.spacing(np.abs(rounded[finite]))) <= 3


def test_float64_exp_is_within_one_unit_in_the_last_place():
    x = np.concatenate([np.linspace(-750, 709.78, 100_001), np.linspace(-1, 1, 100_001)])
    wanted = np.array([math.exp(value) for value in x])
    assert (abs(tcore.tensor(x).exp().numpy() - wanted) <= np.spacing(wanted)).all()
    limits = tcore.tensor([0, 709.79, 1e300, np.inf, -1e300, -np.inf, np.nan], dtype=tcore.float64)
    assert_array_equal(limits.exp().numpy(), [1, np.inf, np.inf, np.inf, 0, 0, np.nan])


def test_gelu_does_not_cancel_in_the_lower_tail():
    x = np.linspace(-10, 10, 4001, dtype=np.float32)
    wide = x.astype(np.float64)
    actual, exact = ops.gelu(tcore.tensor(x)).numpy(), wide * erfc(-wide / math.sqrt(2)) / 2
    assert_allclose(actual, exact, rtol=3e-7, atol=5e-8)
    assert_allclose(actual[x > -4], exact[x > -4], rtol=1e-4)
    assert_allclose(ops.gelu(tcore.tensor(wide)).numpy(), exact, rtol=1e-12)
    far = ops.gelu(tcore.tensor([-3e38, -1e4, 1e4, INF, NAN]))
    assert_array_equal(far.numpy(), [0, 0, 1e4, INF, NAN])
    tanh_form = wide * (1 + np.tanh(math.sqrt(2 / math.pi) * (wide + 0.044715 * wide**3))) / 2
    assert_allclose(ops.gelu(tcore.tensor(x), approximate="tanh").numpy(), tanh_form, 1e-6, 1e-7)


def test_erfinv_inverts_erf_up_to_the_ends():
    y = np.concatenate([np.logspace(-300, -1, 50), np.linspace(0.1, 0.9), 1 - np.logspace(-15, -1)])
    x = tcore.erfinv(tcore.tensor(y)).numpy()
    assert_allclose(erf(x), y, rtol=1e-14)
    assert_allclose(erfc(x), 1 - y, rtol=1e-13)
    assert_array_equal(tcore.erfinv(tcore.tensor([-1, 0, 1, 2.0])).numpy(), [-INF, 0, INF, NAN])


def test_common_powers_are_exact():
    a = np.random.default_rng(0).random(100, dtype=np.float32)
    x = tcore.tensor(a)
    for power, expected in {0: a * 0 + 1, 1: a, 2: a * a, 0.5: np.sqrt(a), -1: 1 / a}.items():
        assert_array_equal((x**power).numpy(), expected)
    for power in (3, -2, -0.5, 1.75):
        assert_allclose((x**power).numpy(), a.astype(np.float64) ** power, rtol=3e-7)


def truncated(a, b):
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


@pytest.mark.parametrize("dtype", INTEGERS)
def test_integers_follow_python_and_wrap(dtype):
    low, high = int(np.iinfo(dtype).min), int(np.iinfo(dtype).max)
    values = [v for v in (low, low + 1, -7, -2, -1, 1, 2, 7, high) if v and low <= v <= high]
    x = tcore.tensor(np.array(values, dtype))
    for function, reference in [
        *((f, f) for f in (operator.add, operator.sub, operator.mul, operator.floordiv)),
        *((f, f) for f in (operator.mod, operator.and_, operator.or_, operator.xor)),
        (lambda a, b: a.div(b, rounding_mode="trunc"), truncated),
        (lambda a, b: a.div(b, rounding_mode="floor"), operator.floordiv),
        (tcore.fmod, lambda a, b: a - truncated(a, b) * b),
        (tcore.maximum, max),
        (operator.lshift, lambda a, b: a << b if 0 <= b < 64 else 0),
        (operator.rshift, lambda a, b: a >> (b if b >= 0 else 64)),
        (operator.pow, lambda a, b: pow(a, b, 2**64) if b > 0 or abs(a) == 1 else 0),
    ]:
        span = high - low + 1
        expected = [[(reference(a, b) - low) % span + low for b in values] for a in values]
        assert function(x[:, None], x).tolist() == expected


def test_bools_add_as_or_and_multiply_as_and():
    a, b = tcore.tensor([False, False, True, True]), tcore.tensor([False, True, False, True])
    assert (a + b).tolist() == (a | b).tolist() == [False, True, True, True]
    assert (a * b).tolist() == (a & b).tolist() == [False, False, False, True]
    assert (~a).tolist() == [True, True, False, False]


def test_limits_propagate_nan_and_max_wins():
    x = tcore.tensor([NAN, -INF, 0.5, INF])
    assert_array_equal(x.clamp(0, 1).numpy(), [NAN, 0, 0.5, 1])
    assert_array_equal(x.clamp(2, 1).numpy(), [NAN, 1, 1, 1])
    assert_array_equal(x.clamp(max=NAN).numpy(), [NAN] * 4)
    assert_array_equal(x.clamp(min=tcore.tensor([0, NAN, 1, 1])).numpy(), [NAN, NAN, 1, INF])


def test_lerp_is_exact_at_both_ends():
    start, end = tcore.tensor([1e8, 0.1]), tcore.tensor([0.1, 1e8])
    assert start.lerp(end, 0).tolist() == start.tolist()
    assert start.lerp(end, 1).tolist() == end.tolist()
    assert start.lerp(end, 0.25).tolist() == pytest.approx([0.75e8, 0.25e8])


def test_nan_to_num_takes_its_defaults_from_the_dtype():
    x = tcore.tensor([NAN, INF, -INF, 2], dtype=tcore.float16)
    assert x.nan_to_num().tolist() == [0, 65504, -65504, 2]
    assert x.nan_to_num(1, 3, 4).tolist() == [1, 3, 4, 2]
    assert tcore.tensor([complex(NAN, INF)]).nan_to_num(posinf=5).tolist() == [5j]


def test_round_to_decimals():
    x = tcore.tensor([1234.567, -0.125], dtype=tcore.float64)
    assert x.round(decimals=2).tolist() == [1234.57, -0.12]
    assert x.round(decimals=-2).tolist() == [1200, 0]


def test_parts_of_a_complex_tensor_are_views():
    z = tcore.complex(tcore.tensor([1.0, INF]), tcore.tensor([2.0, 3.0]))
    z.imag.mul_(2)
    assert z.tolist() == [1 + 4j, complex(INF, 6)]
    x = z.real
    assert x.real is x
    assert x.conj() is x
