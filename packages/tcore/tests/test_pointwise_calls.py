"""Promotion, layouts, overlap and bad input of pointwise ops."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import tcore
from tcore import bfloat16, complex64, float16, float32, float64, int8, int16, int64, ops, uint8


def ones(dtype, *shape):
    return tcore.ones(shape or (2,), dtype=dtype)


def counting(*shape):
    return np.arange(np.prod(shape), dtype=np.float32).reshape(shape) % 1000


@pytest.mark.parametrize(
    ("compute", "dtype"),
    [
        (lambda: ones(uint8) + ones(int8), int16),
        (lambda: ones(uint8) + tcore.tensor(1), uint8),
        (lambda: ones(uint8) * 0.5, float32),
        (lambda: ones(int64) / 2, float32),
        (lambda: ones(int64) + ones(float16), float16),
        (lambda: ones(float16) + ones(bfloat16), float32),
        (lambda: ones(float16) * tcore.tensor(2, dtype=float64), float16),
        (lambda: ones(float32) * 1j, complex64),
        (lambda: ones(tcore.bool) + 1, int64),
        (lambda: ones(tcore.bool).square(), int64),
        (lambda: ones(int64).sqrt(), float32),
        (lambda: ones(int64) ** 0.5, float32),
        (lambda: ones(int64).clamp(0.5), float32),
        (lambda: ones(int64).div(2, rounding_mode=None), float32),
        (lambda: ones(complex64).abs(), float32),
        (lambda: ones(int64).masked_fill(ones(tcore.bool), 1.5), int64),
        (lambda: tcore.where(ones(tcore.bool), 1, 0.5), float32),
    ],
)
def test_result_dtypes(compute, dtype):
    assert compute().dtype == dtype


def test_a_number_keeps_its_precision_in_arithmetic_on_halves():
    assert (tcore.tensor([2.0**-10], dtype=float16) * 2**20).item() == 1024
    assert (tcore.tensor([1.0], dtype=float64) * 0.1).item() == 0.1


def test_a_comparison_rounds_to_the_common_dtype():
    half = tcore.tensor([0.1, 2048], dtype=float16)
    assert (half == 0.1).tolist() == [True, False]
    assert (half == tcore.tensor([0, 2049])).tolist() == [False, True]


@pytest.mark.parametrize("dtype", [float16, bfloat16])
@pytest.mark.parametrize("number", [0.1, 0.3, 0.7])
def test_a_number_at_which_a_function_jumps_is_rounded(number, dtype):
    x = tcore.tensor([number, -number], dtype=dtype)
    for result in (x % number, number % x, x.fmod(tcore.tensor(number)), x.hardshrink(number)):
        assert result.tolist() == [0, 0]


# Recorded from PyTorch.
@pytest.mark.parametrize(
    ("compute", "strides"),
    [
        (lambda x: x.permute(0, 2, 3, 1).exp(), (120, 5, 1, 20)),
        (lambda x: x.permute(3, 2, 1, 0)[::2] + 1, (1, 3, 12, 72)),
        (lambda x: x[0, 0].t() + x[0, 0].t().contiguous(), (1, 5)),
        (lambda x: x[0, 0].t().contiguous() + x[0, 0].t(), (4, 1)),
        (lambda x: x[0, 0, 0, :4] + x[0, 0].t(), (1, 5)),
        (lambda x: x[0, 0].t().masked_fill(tcore.tensor(True), 0), (4, 1)),
    ],
)
def test_results_follow_the_layout_of_their_operands(compute, strides):
    assert compute(tcore.zeros(2, 6, 4, 5)).stride() == strides


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ((), ()),
        ((0, 3), (3,)),
        ((70_001,), ()),
        ((300, 301), (301,)),
        ((300, 1), (1, 301)),
        ((40, 1500), (40, 1)),
        ((20_000, 3), (3,)),
        ((7, 1, 5, 2), (9, 1, 2)),
    ],
)
@pytest.mark.parametrize("dtype", ["float32", "int16"])
def test_broadcasting_across_blocks_and_threads(first, second, dtype):
    a, b = np.asarray(counting(*first, 1)[..., 0]), counting(*second, 1)[..., 0].astype(dtype)
    assert_array_equal((tcore.tensor(a) - tcore.tensor(b)).numpy(), a - b)
    assert_array_equal((tcore.tensor(a) > tcore.tensor(b)).numpy(), a > b)


def test_a_transposed_operand_and_a_strided_target():
    a, b = counting(150, 140), counting(140, 150)
    assert_array_equal((tcore.tensor(a) * tcore.tensor(b).t()).numpy(), a * b.T)
    target = tcore.zeros(150, 280, dtype=float64)
    tcore.mul(tcore.tensor(a), tcore.tensor(b).t(), out=target[:, ::2])
    assert_array_equal(target.numpy()[:, ::2], a * b.T)
    assert not target.numpy()[:, 1::2].any()


@pytest.mark.parametrize(
    ("target", "operand"),
    [
        (lambda x: x, lambda x: x),
        (lambda x: x, lambda x: x.T),
        (lambda x: x, lambda x: x[0]),
        (lambda x: x, lambda x: x[1, 1:2]),
        (lambda x: x[1:], lambda x: x[:-1]),
    ],
)
def test_an_operand_that_overlaps_the_target_is_read_first(target, operand):
    a = counting(60, 60)
    x, expected = tcore.tensor(a), target(a) + operand(a)
    assert_array_equal(target(x).add_(operand(x)).numpy(), expected)


def test_out_is_resized_with_a_warning_if_it_had_elements():
    out = tcore.zeros(5)
    with pytest.warns(UserWarning, match="resized"):
        tcore.neg(tcore.ones(2, 3).t(), out=out)
    assert (out.tolist(), out.stride()) == ([[-1, -1]] * 3, (1, 3))


@pytest.mark.parametrize(
    ("call", "error", "text"),
    [
        (lambda x: x + tcore.ones(3), RuntimeError, r"add.*\(2,?\).*\(3,?\)"),
        (lambda x: x.add_(tcore.ones(2, 2)), RuntimeError, "broadcast shape"),
        (lambda x: tcore.add(x, tcore.ones(2, 2), out=x), RuntimeError, "also an input"),
        (lambda x: x.long().mul_(0.5), RuntimeError, "float32.*int64"),
        (lambda x: x[:1].expand(2).neg_(), RuntimeError, "overlap"),
        (lambda x: x.long().add(1, alpha=0.5), RuntimeError, "alpha"),
        (lambda x: x.byte().add(1, alpha=300), RuntimeError, "overflow"),
        (lambda x: x - True, RuntimeError, "bool"),
        (lambda x: -x.bool(), RuntimeError, "bool"),
        (lambda x: x & x, NotImplementedError, "float32"),
        (lambda x: x < 1j, NotImplementedError, "complex64"),
        (lambda x: x.long() // 0, RuntimeError, "ZeroDivisionError"),
        (lambda x: tcore.ones(99_999).long() % 0, RuntimeError, "ZeroDivisionError"),
        (lambda x: x.long() ** -1, RuntimeError, "negative"),
        (lambda x: x.div(x, rounding_mode="up"), RuntimeError, "up.*trunc, floor"),
        (lambda x: x.div(1j, rounding_mode="floor"), NotImplementedError, "complex64"),
        (lambda x: ops.gelu(x, approximate="exact"), RuntimeError, "tanh"),
        (lambda x: tcore.maximum(x, 0), TypeError, "other"),
        (lambda x: x.clamp(), RuntimeError, "at least one"),
        (lambda x: x.byte().clamp(0, 300), RuntimeError, "overflow"),
        (lambda x: ops.hardtanh(x.byte()), RuntimeError, "negative"),
        (lambda x: x.lerp(x.double(), 0.5), RuntimeError, "one dtype"),
        (lambda x: x.addcdiv(x.long(), x.long()), RuntimeError, "integers"),
        (lambda x: tcore.where(x, x, x), RuntimeError, "bool"),
        (lambda x: x.masked_fill(x, 0), RuntimeError, "bool"),
        (lambda x: x.masked_fill(x > 0, x), RuntimeError, "no dimensions"),
        (lambda x: x.half().masked_fill(x > 0, -1e9), RuntimeError, "overflow"),
        (lambda x: x.isclose(x, rtol=-1), RuntimeError, "negative"),
        (lambda x: tcore.complex(x.long(), x.long()), RuntimeError, "int64"),
        (lambda x: (x * 1j).abs_(), RuntimeError, "in place"),
        (lambda x: x.imag, RuntimeError, "complex"),
    ],
)
def test_bad_input_raises_and_writes_nothing(call, error, text):
    x = tcore.ones(2)
    with pytest.raises(error, match=text):
        call(x)
    assert x.tolist() == [1, 1]
