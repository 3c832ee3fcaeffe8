import math

import numpy as np
import pytest

import tcore
from tcore import tensor
from tcore.testing import assert_close, make_tensor


@pytest.mark.parametrize(
    ("actual", "expected", "options"),
    [
        (tensor([1.0, math.inf]), tensor([1.00001, math.inf]), {}),
        (tensor(1.0).bfloat16(), tensor(1.01).bfloat16(), {}),
        (tensor(1j), tensor(1.00001j), {}),
        (tensor(math.nan), tensor(math.nan), {"equal_nan": True}),
        (tensor(1.0), tensor(1.000001).double(), {"check_dtype": False}),
        (tensor([1]), tensor([2]), {"rtol": 0, "atol": 1}),
        (tcore.Parameter(tcore.ones(0, 2)), tcore.ones(0, 2), {}),
        (tensor(1.0, device="meta"), tensor(2.0), {"check_device": False}),
        ({"a": [1, None, (True, np.ones(2))]}, {"a": (1, None, [True, np.ones(2)])}, {}),
        (np.float32(1), 1.0000001, {}),
        (1, 1.0, {"check_dtype": False}),
    ],
)
def test_close_values_pass(actual, expected, options):
    assert assert_close(actual, expected, **options) is None


@pytest.mark.parametrize(
    ("actual", "expected", "options", "text"),
    [
        (tensor([[1.0, 2.0]]), tensor([[1.0, 2.5]]), {}, r"is 0.5, at \(0, 1\): got 2.0, but"),
        (tensor(1.0).double(), tensor(1.000001).double(), {}, "rtol=1e-07"),
        (tensor(math.nan), tensor(math.nan), {}, "1 of 1"),
        (tensor(1.0), tensor(math.inf), {}, "1 of 1"),
        (tensor(2**62), tensor(2**62 + 1), {}, "difference is 1,"),
        (tensor(-(2**63)), tensor(2**63 - 1), {"rtol": 0, "atol": 1}, "1 of 1"),
        (tcore.ones(1), tcore.ones(()), {}, "shapes differ"),
        (tensor(1), tensor(1.0), {}, "dtypes differ"),
        (tensor(1, device="meta"), tensor(1), {}, "devices differ"),
        (tcore.eye(2).T, tcore.eye(2), {"check_stride": True}, "strides differ"),
        ({"a": [0, 1]}, {"a": [0, 2]}, {}, r"item \['a'\]\[1\]"),
        ([1], [1, 2], {}, "lengths differ"),
        ({1: 1}, {2: 1}, {}, "keys differ"),
        (None, 1, {}, "None"),
        (1, 1.0, {}, "types differ"),
        (1.0, math.inf, {}, "inf"),
        (1, 2, {"msg": "mine"}, "^mine$"),
        (1, 2, {"msg": "mine: {}".format}, "^mine: Got 1"),
    ],
)
def test_differences_are_described(actual, expected, options, text):
    with pytest.raises(AssertionError, match=text):
        assert_close(actual, expected, **options)


@pytest.mark.parametrize(
    ("actual", "expected", "options", "error"),
    [
        ("a", "a", {}, TypeError),
        (tensor(1.0), 1.0, {}, TypeError),
        (tcore.ones(1), np.ones(1), {}, TypeError),
        (tcore.Parameter(tensor(1.0)), tensor(1.0), {"allow_subclasses": False}, TypeError),
        (1, 1, {"rtol": 1}, ValueError),
    ],
)
def test_what_cannot_be_compared_raises(actual, expected, options, error):
    with pytest.raises(error, match="assert_close: "):
        assert_close(actual, expected, **options)


@pytest.mark.parametrize(
    ("dtype", "options", "recorded"),
    [
        (tcore.float32, {}, [-0.0674, 4.8280, -7.4074, -6.6235]),
        (tcore.float32, {"noncontiguous": True}, [4.8280, -6.6235, 2.4134, 7.1360]),
        (tcore.complex64, {}, [-0.0674 + 4.8280j, -7.4074 - 6.6235j]),
        (tcore.int64, {}, [6, -5, -9, -9]),
        (tcore.uint8, {}, [4, 9, 3, 0]),
        (tcore.uint8, {"exclude_zero": True}, [4, 9, 3, 1]),
        (tcore.bool, {}, [False, True, True, False]),
    ],
)
def test_made_tensors_are_those_recorded_from_pytorch(dtype, options, recorded):
    tcore.manual_seed(0)
    made = make_tensor(len(recorded), dtype=dtype, device="cpu", **options)
    assert made.is_contiguous() != ("noncontiguous" in options)
    assert_close(made, tensor(recorded, dtype=dtype), rtol=0, atol=1e-4)


def test_infinite_bounds_give_finite_values():
    options = {"low": -math.inf, "high": math.inf, "requires_grad": True}
    made = make_tensor((2, 3), dtype=tcore.float32, device="cpu", **options)
    assert made.shape == (2, 3) and made.isfinite().all() and made.requires_grad


@pytest.mark.parametrize(
    "options",
    [
        {"low": 2, "high": 2},
        {"low": math.nan},
        {"low": -5, "high": -1},
        {"requires_grad": True},
        {"noncontiguous": True, "memory_format": tcore.contiguous_format},
    ],
)
def test_impossible_requests_raise(options):
    with pytest.raises(ValueError, match="make_tensor: "):
        make_tensor(3, dtype=tcore.uint8, device="cpu", **options)
