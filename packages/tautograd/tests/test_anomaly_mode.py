import math
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import tautograd
import tcore
from tautograd import detect_anomaly, is_anomaly_enabled, set_detect_anomaly


def message_of(call):
    with pytest.raises(RuntimeError) as caught, detect_anomaly():
        call()
    return "\n".join([str(caught.value), *getattr(caught.value, "__notes__", [])])


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        (lambda x: x.log().sum(), "log: made nan values in 1 of 3 elements"),
        (lambda x: x.sqrt_(), "input: float32 (3,), from -1 to 4"),
        (lambda x: tcore.sqrt(x, out=tcore.full((3,), math.nan)), "sqrt: made"),
        (lambda x: x * math.inf, "other: inf"),
        (lambda x: x / x.abs(), "other: float32 (3,), from 0 to 4"),
        (lambda x: (x * 0 - math.inf).softmax(0), "from -inf to -inf"),
        (lambda x: (x * 1j) / (x * 1j), "magnitudes from 0 to 4"),
        (lambda x: x[:0].mean(), "input: float32 (0,)"),
    ],
)
def test_forward_op_is_named_with_its_line_and_inputs(call, expected):
    message = message_of(lambda: call(tcore.tensor([-1.0, 0.0, 4.0])))
    assert expected in message
    assert f"  at {__file__}:{call.__code__.co_firstlineno}: (lambda x: " in message


def test_backward_op_is_named_with_the_line_of_its_forward_op():
    def train():
        x = tcore.tensor([0.0, 4.0], requires_grad=True)
        root = x.sqrt()
        (root * 0).sum().backward()

    message = message_of(train)
    assert "from 0 to 2" in message and "during SqrtBackward0" in message
    assert f"{__file__}:{train.__code__.co_firstlineno + 2}: root = x.sqrt()" in message


def test_nan_that_is_passed_on_masked_or_never_written_is_no_anomaly():
    @tcore.overrides.composite
    def safe_root(x):
        return tcore.where(x > 0, x.sqrt(), 0)

    given = tcore.tensor([math.nan, 1.0])
    with detect_anomaly():
        assert (given.exp() + 1).isnan().tolist() == [True, False]
        assert tcore.ones(2).masked_fill(given > 0, math.nan).isnan().tolist() == [False, True]
        assert safe_root(tcore.tensor([-1.0, 4.0])).tolist() == [0, 2]
        tcore.full((10_000,), math.nan)  # its block is the next to be used
        assert not tcore.empty(10_000).isnan().any()
        assert tcore.ones(2, device="meta").log().shape == (2,)
        x = tcore.zeros(2, requires_grad=True)
        x.norm().backward()
        (x * 2).backward(given)
    assert x.grad.isnan().tolist() == [True, False]


def test_transforms_are_watched_on_the_whole_batch():
    slopes = tautograd.func.vmap(tautograd.func.grad(lambda x: x.sqrt() * 0))
    with detect_anomaly():
        assert slopes(tcore.tensor([1.0, 4.0])).tolist() == [0, 0]
    assert "during SqrtBackward0" in message_of(lambda: slopes(tcore.tensor([0.0, 4.0])))
    assert "from -1 to 4" in message_of(lambda: slopes(tcore.tensor([-1.0, 4.0])))


def test_nan_from_outside_tcore_is_caught_where_it_enters_a_gradient():
    class Broken(tautograd.Function):
        forward = staticmethod(lambda ctx, x: x * 1)
        backward = staticmethod(lambda ctx, grad: tcore.from_numpy(np.full(1, np.nan)))

    message = message_of(lambda: Broken.apply(tcore.ones(1, requires_grad=True)).backward())
    assert message.startswith("BrokenBackward: returned nan values")


def test_any_error_in_backward_names_the_forward_line():
    with detect_anomaly(check_nan=False):
        y = tcore.ones(1, requires_grad=True).exp()
        assert y.neg().sqrt().isnan().all()
    with pytest.raises(RuntimeError, match="inplace") as caught:
        y.add_(1).backward()
    assert caught.value.__notes__[0].endswith("y = tcore.ones(1, requires_grad=True).exp()")


def test_switches_nest_and_belong_to_one_thread():
    negative = tcore.tensor(-1.0)
    with detect_anomaly(), ThreadPoolExecutor(1) as pool:
        with set_detect_anomaly(False):
            assert not is_anomaly_enabled() and negative.log().isnan()
        assert is_anomaly_enabled()
        assert pool.submit(negative.log).result().isnan()
    with tcore.device("cpu"):
        set_detect_anomaly(True)
    try:
        with pytest.raises(RuntimeError, match="nan"):
            negative.log()
    finally:
        set_detect_anomaly(False)
    assert negative.log().isnan()
    with pytest.raises(RuntimeError, match="nan"):
        detect_anomaly()(tcore.log)(negative)
    with pytest.raises(TypeError, match="bools"):
        set_detect_anomaly("yes")
