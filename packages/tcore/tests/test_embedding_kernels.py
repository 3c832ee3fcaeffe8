import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import tcore
from tcore import ops

RNG = np.random.default_rng(0)
TABLE = RNG.standard_normal((50, 70))
INDICES = RNG.integers(0, 40, (6, 100))


@pytest.mark.parametrize("index_dtype", [tcore.int32, tcore.int64])
@pytest.mark.parametrize("order", ["C", "F"])
def test_embedding_picks_rows(order, index_dtype):
    weight = tcore.from_numpy(TABLE.copy(order))
    indices = tcore.tensor(INDICES).to(index_dtype).t()
    assert_array_equal(ops.embedding(weight, indices).numpy(), TABLE[INDICES.T])
    assert ops.embedding(weight, indices[:0]).shape == (0, 6, 70)


@pytest.mark.parametrize("factor", [1, 1 + 2j])
@pytest.mark.parametrize(("padding", "by_frequency"), [(-1, False), (3, False), (3, True)])
def test_the_gradient_sums_the_uses_of_each_row(padding, by_frequency, factor):
    seed = RNG.standard_normal((*INDICES.shape, 70)) * factor
    combine = np.mean if by_frequency else np.sum
    expected = np.zeros(TABLE.shape, seed.dtype)
    for row in set(INDICES.flat) - {padding}:
        expected[row] = combine(seed[row == INDICES], axis=0)
    grad = ops.embedding_dense_backward(
        tcore.tensor(seed), tcore.tensor(INDICES), 50, padding, by_frequency
    )
    assert_allclose(grad.numpy(), expected, atol=1e-12)


@pytest.mark.parametrize(("order", "limit"), [(1, 56), (2, 8.3), (2.5, 6), (np.inf, 2.5)])
def test_renorm_shrinks_only_long_rows_that_are_named(order, limit):
    norms = np.linalg.norm(TABLE, order, axis=1, keepdims=True)
    shrinks = (norms > limit) & np.isin(np.arange(50), INDICES)[:, None]
    weight = tcore.tensor(TABLE)
    ops.embedding_renorm_(weight, tcore.tensor(INDICES), limit, order)
    assert_allclose(weight.numpy(), np.where(shrinks, TABLE * limit / norms, TABLE), rtol=1e-6)


@pytest.mark.parametrize("index", [5, -1, 2**32])
def test_an_index_out_of_range_raises(index):
    weight, indices = tcore.ones(5, 2), tcore.tensor([index])
    for call in (
        lambda: ops.embedding(weight, indices),
        lambda: ops.embedding_dense_backward(weight[:1], indices, 5, -1, False),
        lambda: ops.embedding_renorm_(weight, indices, 1.0, 2.0),
    ):
        with pytest.raises(IndexError, match=f"index {index} .* 5 rows"):
            call()


def test_bad_arguments_raise():
    weight, indices = tcore.ones(5, 2), tcore.tensor([1])
    with pytest.raises(RuntimeError, match="int64 or int32"):
        ops.embedding(weight, indices.float())
    with pytest.raises(RuntimeError, match="rows, width"):
        ops.embedding(weight[0], indices)
