import threading

import numpy as np
import pytest

import tcore
from tcore import _C, bfloat16, float16, float32, float64
from tcore.overrides import cast_composite


def square(dtype=float32, device="cpu"):
    return tcore.eye(2, dtype=dtype, device=device) + 1


@pytest.fixture
def cuda_rules():
    """The meta device follows CUDA's rules."""
    before = _C.exchange_autocast_devices(1 << 1)
    yield
    _C.exchange_autocast_devices(before)


@pytest.mark.parametrize(
    ("call", "given", "expected"),
    [
        (lambda x: x @ x, float32, bfloat16),
        (lambda x: x @ x, float16, bfloat16),
        (lambda x: x @ x, float64, float64),
        (lambda x: x @ x, tcore.int64, tcore.int64),
        (lambda x: x.mm(x.bfloat16()), float32, bfloat16),
        (lambda x: tcore.einsum("ij,jk", x, x), float32, bfloat16),
        (lambda x: x.addmm_(x + 1, x + 1), float32, float32),
        (lambda x: tcore.mm(x, x, out=square()), float32, float32),
        (tcore.matrix_exp, float32, float32),
        (tcore.linalg.inv, bfloat16, float32),
        (tcore.prod, bfloat16, float32),
        (tcore.exp, bfloat16, bfloat16),
    ],
)
def test_each_op_follows_its_rule_on_the_cpu(call, given, expected):
    with tcore.autocast("cpu"):
        assert call(square(given)).dtype == expected


@pytest.mark.parametrize(
    ("call", "given", "expected"),
    [
        (lambda x: x @ x, float32, float16),
        (tcore.exp, float16, float32),
        (tcore.sum, float16, float32),
        (tcore.sum, tcore.int32, tcore.int64),
        (lambda x: x.softmax(0), float16, float32),
        (lambda x: x.softmax(0, dtype=float16), float16, float16),
        (lambda x: x[0].dot(x[1]), float16, float16),
        (lambda x: x[0].dot(x[1].float()), float16, float32),
        (lambda x: square() @ square(), float32, float32),  # the CPU's autocast is off
    ],
)
def test_each_op_follows_its_rule_for_cuda(cuda_rules, call, given, expected):
    assert call(square(given, "meta")).dtype == expected


def test_a_product_has_the_values_of_its_rounded_operands():
    x = tcore.tensor(np.random.default_rng(0).normal(size=(5, 5)), dtype=float32)
    with tcore.autocast("cpu", dtype=float16):
        found = x @ x
    rounded = x.numpy().astype(np.float16).astype(np.float64)
    np.testing.assert_allclose(found.numpy(), rounded @ rounded, rtol=2**-10, atol=1e-6)


def test_blocks_nest_and_restore_after_an_error():
    x, block = square(), tcore.autocast("cpu", dtype=float16)
    with block:
        with pytest.raises(RuntimeError, match="mm"), tcore.autocast("cpu", enabled=False):
            assert (x @ x).dtype == float32
            x.mm(x[:1])
        with block, pytest.raises(RuntimeError, match="mm"):
            x.mm(x[:1])
        assert (x @ x).dtype == float16
    assert not tcore.is_autocast_enabled("cpu")
    assert tcore.get_autocast_dtype("cpu") == bfloat16


def test_it_decorates_functions_and_leaves_other_threads_alone():
    x, found = square(), []

    @tcore.autocast("cpu")
    def run():
        thread = threading.Thread(target=lambda: found.append((x @ x).dtype))
        thread.start()
        thread.join()
        return (x @ x).dtype

    assert (run(), found) == (bfloat16, [float32])


def replace_data(weight, source):
    weight.data = tcore.full((2, 2), 3.0)


def write_outside(weight, source):
    with tcore.amp.suspended():
        weight.fill_(3)


def write_in_a_thread(weight, source):
    thread = threading.Thread(target=weight.data.fill_, args=(3,))
    thread.start()
    thread.join()


@pytest.mark.parametrize(
    "write",
    [
        lambda weight, source: weight.fill_(3),
        lambda weight, source: weight[:].fill_(3),
        lambda weight, source: weight.data.fill_(3),
        lambda weight, source: weight.data[:].fill_(3),
        lambda weight, source: weight.detach().fill_(3),
        lambda weight, source: source.fill_(3),
        lambda weight, source: weight.detach().numpy().fill(3),
        lambda weight, source: weight.untyped_storage().copy_(
            tcore.full((4,), 3.0).untyped_storage()
        ),
        replace_data,
        write_outside,
        write_in_a_thread,
    ],
)
def test_a_cached_cast_never_outlives_a_write(write):
    source = square()
    weight = tcore.Parameter(source)
    with tcore.no_grad(), tcore.autocast("cpu"):
        assert _C.cast_with_cache(weight, bfloat16) is _C.cast_with_cache(weight, bfloat16)
        write(weight, source)
        assert (tcore.eye(2) @ weight).tolist() == [[3, 3], [3, 3]]


def test_the_cache_can_be_switched_off():
    weight = tcore.Parameter(square())
    with tcore.no_grad(), tcore.autocast("cpu", cache_enabled=False):
        assert not tcore.is_autocast_cache_enabled()
        assert _C.cast_with_cache(weight, bfloat16) is not _C.cast_with_cache(weight, bfloat16)


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        ("none", (bfloat16, float32, False)),
        ("inner", (bfloat16, float32, True)),
        ("lower", (bfloat16, bfloat16, False)),
        ("float32", (float32, float32, False)),
        ("widest", (float32, float32, False)),
    ],
)
def test_a_python_function_can_have_a_rule(rule, expected):
    @cast_composite(cpu=rule)
    def look(x, rest):
        return x.dtype, rest[0].dtype, tcore.is_autocast_enabled("cpu")

    assert look(square(bfloat16), [square()]) == (bfloat16, float32, False)
    with tcore.autocast("cpu"):
        assert look(square(bfloat16), rest=[square()]) == expected


@pytest.mark.parametrize(
    ("call", "error"),
    [
        (lambda: tcore.autocast(tcore.device("cpu")), ValueError),
        (lambda: tcore.autocast("meta"), RuntimeError),
        (lambda: tcore.autocast("nothing"), RuntimeError),
        (lambda: tcore.autocast("cpu", dtype="half"), TypeError),
        (lambda: tcore.set_autocast_enabled("cpu", 1), TypeError),
        (lambda: cast_composite(cpu="half"), ValueError),
    ],
)
def test_bad_arguments_raise(call, error):
    with pytest.raises(error):
        call()


def test_a_dtype_that_is_not_lower_warns_and_leaves_it_off():
    with pytest.warns(UserWarning, match="float64"), tcore.autocast("cpu", dtype=float64):
        assert not tcore.is_autocast_enabled("cpu")
