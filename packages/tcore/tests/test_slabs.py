"""Ops large enough to be cut into slabs give what NumPy does."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import tcore


def whole_numbers(high, *shape):
    return np.random.default_rng(len(shape)).integers(-high, high, shape)


@pytest.mark.parametrize("shape", [(701, 499), (70_001, 3), (2, 600, 500), (1, 3, 300, 1, 200)])
def test_pointwise_ops_on_transposed_and_broadcast_operands(shape):
    a = whole_numbers(99, *shape).astype(np.float32)
    b, c = np.asfortranarray(a[::-1] * 2), a[..., :1] + 1
    x, y, z = map(tcore.from_numpy, (a.copy(), b, c))
    assert_array_equal(tcore.addcmul(x, y, z).numpy(), a + b * c)
    assert_array_equal((y > x).numpy(), b > a)
    assert_array_equal(x.sub_(y).numpy(), a - b)


def test_adding_a_tensors_own_transpose_in_place():
    a = whole_numbers(99, 600, 600)
    x = tcore.tensor(a)
    assert_array_equal(x.add_(x.t()).numpy(), a + a.T)


@pytest.mark.parametrize("middle", [False, True])
def test_indexing_by_several_large_tensors(middle):
    a = whole_numbers(99, 5, 5, 5)
    rows, columns = whole_numbers(5, 701, 1), whole_numbers(5, 499)
    index = (rows, slice(None), columns) if middle else (rows, columns)
    assert_array_equal(tcore.from_numpy(a)[index].numpy(), a[index])
    rows[-1] = 5
    with pytest.raises(IndexError, match="5"):
        tcore.from_numpy(a)[index]
