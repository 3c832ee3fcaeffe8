import numpy as np
import pytest
from numpy.testing import assert_array_equal

import tcore


def awkward(shape, dtype):
    """Many ties, both zeros, and for floats both infinities and NaN of both signs."""
    rng = np.random.default_rng(0)
    if np.dtype(dtype).kind != "f":
        return (rng.integers(-40, 40, shape) * 0x0101_0101_0101).astype(dtype)
    special = [0.0, -0.0, np.inf, -np.inf, np.nan, -np.nan]
    return rng.choice([*special, *rng.standard_normal(40) * 100], shape).astype(dtype)


def stable_order(a, dim, descending):
    ranks = np.unique(a, return_inverse=True)[1].reshape(a.shape)
    return np.argsort(-ranks if descending else ranks, dim, kind="stable")


@pytest.mark.parametrize("descending", [False, True])
@pytest.mark.parametrize("dtype", ["uint8", "int32", "int64", "float16", "float32", "float64"])
def test_sort_and_topk_are_stable_with_nan_largest(dtype, descending):
    for shape in [(1,), (30,), (3000,), (100, 20, 3)]:
        a = awkward(shape, dtype)
        x = tcore.tensor(a)
        for dim, length in enumerate(shape):
            order = stable_order(a, dim, descending)
            values, indices = x.sort(dim, descending)
            assert_array_equal(indices.numpy(), order)
            assert_array_equal(values.numpy(), np.take_along_axis(a, order, dim))
            assert_array_equal(
                x.argsort(stable=True, dim=dim, descending=descending).numpy(), order
            )
            for k in (0, 1, length // 50, length // 5, length * 2 // 3, length):
                top = x.topk(k, dim, descending)
                assert_array_equal(top.indices.numpy(), order.take(range(k), dim))
                assert_array_equal(top.values.numpy(), values.numpy().take(range(k), dim))


def test_topk_of_rising_values_keeps_replacing_its_candidates():
    assert tcore.arange(1000.0).topk(3).indices.tolist() == [999, 998, 997]


def test_sort_keeps_the_layout_of_its_input():
    values, indices = tcore.tensor([[3, 1, 2], [0, 5, 4]]).t().sort(0)
    assert values.tolist() == [[1, 0], [2, 4], [3, 5]]
    assert values.stride() == indices.stride() == (1, 3)


def test_scalars_and_empty_tensors_sort():
    assert [t.item() for t in tcore.tensor(2.0).sort()] == [2, 0]
    assert tcore.ones(0, 3).sort(0).indices.shape == (0, 3)


@pytest.mark.parametrize(
    ("call", "error", "text"),
    [
        (lambda x: x.topk(4), RuntimeError, "k is 4"),
        (lambda x: x.topk(-1), RuntimeError, "k is -1"),
        (lambda x: x.sort(1), IndexError, "dimension 1"),
        (lambda x: (x * 1j).sort(), RuntimeError, "complex64"),
    ],
)
def test_bad_arguments_raise(call, error, text):
    with pytest.raises(error, match=text):
        call(tcore.ones(3))
