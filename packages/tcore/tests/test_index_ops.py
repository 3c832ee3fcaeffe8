"""Reading and writing through tensors of indices, against NumPy."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import tcore
from tcore import from_numpy, ops

ALL = slice(None)
GRID = np.arange(4 * 5 * 6 * 9).reshape(4, 5, 6, 9)
INDICES = [
    ([3, -1, 0],),
    (ALL, [[0, 1], [4, 4]]),
    (ALL, ALL, ALL, [8, 0]),
    ([[0], [2]], [1, 1, -2]),
    (ALL, [0, 1], [2, 2]),
    (ALL, [0, 1], ALL, [2, 3]),
    ([True, False, True, True],),
    (ALL, GRID[0, :, :, 0] % 4 == 0),
    (GRID % 7 == 0,),
    (GRID < 0,),
    ([False, True, False, True], ALL, [5, 0]),
    (np.zeros(0, int), [1]),
    (np.array(2), ALL, np.int32([1, 3])),
]


def converted(indices):
    return [None if index is ALL else from_numpy(np.array(index)) for index in indices]


@pytest.mark.parametrize("indices", INDICES)
@pytest.mark.parametrize("dtype", [np.uint8, np.int16, np.float32, np.int64, np.complex128])
def test_advanced_indexing_reads_writes_and_accumulates_as_numpy_does(indices, dtype):
    for order in "CF":
        a = np.array(GRID, order=order).astype(dtype)
        x = from_numpy(a.copy(order))
        assert_array_equal(ops.index(x, converted(indices)).numpy(), a[indices], strict=True)
        values = np.arange(a[indices].size).astype(dtype).reshape(a[indices].shape)
        x.index_put_(converted(indices), from_numpy(values), accumulate=True)
        np.add.at(a, indices, values)
        assert_array_equal(x.numpy(), a)
        x.index_put_(converted(indices), from_numpy(values))
        a[indices] = values
        assert_array_equal(x.numpy(), a)


@pytest.mark.parametrize("dim", [0, 1, -1])
@pytest.mark.parametrize("shape", [(3, 4, 5), (30, 20, 300), (50, 300, 3)])
def test_ops_along_a_dimension_agree_with_numpy(dim, shape):
    rng = np.random.default_rng(0)
    a, b = rng.standard_normal((2, *shape)).astype(np.float32)
    x, y = from_numpy(a), from_numpy(b)
    vector, full = rng.integers(0, shape[dim], shape[dim]), rng.integers(0, shape[dim], shape)
    by_vector, by_full = [ALL] * 3, list(np.indices(shape))
    by_vector[dim], by_full[dim] = vector, full
    by_vector, by_full = tuple(by_vector), tuple(by_full)

    def after(places, values, combine=None):
        result = a.copy()
        combine.at(result, places, values) if combine else result.__setitem__(places, values)
        return result

    vector, full = from_numpy(vector), from_numpy(full)
    # Equal bits: repeated indices combine in order, however many threads share the work.
    for result, expected in [
        (x.index_select(dim, vector), a[by_vector]),
        (x.index_add(dim, vector, y, alpha=2), after(by_vector, 2 * b, np.add)),
        (x.index_copy(dim, vector, y), after(by_vector, b)),
        (x.index_fill(dim, vector, 7), after(by_vector, 7)),
        (x.gather(dim, full), a[by_full]),
        (x.take_along_dim(full - shape[dim], dim), a[by_full]),
        (x.scatter(dim, full, y), after(by_full, b)),
        (x.scatter(dim, full, 7), after(by_full, 7)),
        (x.scatter(dim, full, y, reduce="multiply"), after(by_full, b, np.multiply)),
        (x.scatter_add(dim, full, y), after(by_full, b, np.add)),
    ]:
        assert_array_equal(result.numpy(), expected, strict=True)


def test_gather_takes_an_expanded_index_smaller_than_its_input():
    index = tcore.tensor([[2], [0]]).expand(2, 3)
    assert tcore.arange(12).view(3, 4).gather(0, index).tolist() == [[8, 9, 10], [0, 1, 2]]


def test_scatter_add_does_not_stall_in_half_precision():
    ones = tcore.ones(1024, dtype=tcore.bfloat16)
    assert ones.new_zeros(1).scatter_add(0, tcore.zeros(1024, dtype=tcore.int64), ones) == 1024


@pytest.mark.parametrize("shape", [(), (0, 2), (7,), (3, 4, 5), (300, 301)])
def test_nonzero_and_masked_select_list_elements_in_row_major_order(shape):
    a = np.asarray(np.random.default_rng(0).choice([0.0, -0.0, 2.5, np.nan], shape)).T
    x = from_numpy(a)
    assert_array_equal(x.nonzero().numpy(), np.argwhere(a), strict=True)
    expected = [c.tolist() for c in np.atleast_1d(a).nonzero()]
    assert [c.tolist() for c in x.nonzero(as_tuple=True)] == expected
    assert [c.tolist() for c in tcore.where(x)] == expected
    assert_array_equal(x.masked_select(x > 0).numpy(), a[a > 0], strict=True)


def test_one_hot_infers_or_takes_the_number_of_classes():
    assert ops.one_hot(tcore.tensor([1, 0])).tolist() == [[0, 1], [1, 0]]
    assert ops.one_hot(tcore.tensor(1), 3).tolist() == [0, 1, 0]


WRITES = {
    "index_put_": lambda x, index, values: x.index_put_((index,), values),
    "index_copy_": lambda x, index, values: x.index_copy_(0, index, values),
    "index_add_": lambda x, index, values: x.index_add_(0, index, values),
    "index_fill_": lambda x, index, values: x.index_fill_(0, index, values[-1]),
    "scatter_": lambda x, index, values: x.scatter_(0, index, values),
    "scatter_add_": lambda x, index, values: x.scatter_add_(0, index, values),
}


@pytest.mark.parametrize("name", WRITES)
def test_index_and_source_may_be_the_target(name):
    x = tcore.tensor([1, 2, 3, 0])
    expected = WRITES[name](x.clone(), x.clone(), x.clone())
    assert WRITES[name](x, x, x).tolist() == expected.tolist()


@pytest.mark.parametrize("name", WRITES)
@pytest.mark.parametrize("bad", [4, -5, 2**32, -(2**63)])
def test_nothing_is_written_when_an_index_is_out_of_range(name, bad):
    x = tcore.zeros(4)
    with pytest.raises((IndexError, RuntimeError), match=f"{name}: index {bad} is out of bounds"):
        WRITES[name](x, tcore.tensor([0, bad]), tcore.ones(2))
    assert x.tolist() == [0] * 4


def test_meta_tensors_get_shapes_unless_those_depend_on_data():
    x = tcore.empty(4, 5, device="meta")
    assert ops.index(x, [None, tcore.zeros(2, 3, dtype=tcore.int64)]).shape == (4, 2, 3)
    with pytest.raises(NotImplementedError, match="depends on data"):
        ops.index(x, [tcore.ones(4, dtype=tcore.bool, device="meta")])


BAD = [
    (IndexError, "too many", lambda x, i: ops.index(x, [i, i, i])),
    (IndexError, "float32", lambda x, i: ops.index(x, [x])),
    (IndexError, "mask of shape", lambda x, i: ops.index(x, [None, i > 0])),
    (IndexError, "broadcast", lambda x, i: ops.index(x, [i, i.repeat(2)])),
    (IndexError, "size 0", lambda x, i: ops.index(x[:0], [i])),
    (RuntimeError, "broadcast", lambda x, i: x.index_put_((i > 0,), x)),
    (RuntimeError, "float64", lambda x, i: x.index_put_((i,), x.double())),
    (RuntimeError, "overlap", lambda x, i: x[0].expand(2, 3).index_put_((i,), x)),
    (RuntimeError, "index -1", lambda x, i: x.gather(1, -i[None])),
    (IndexError, "vector", lambda x, i: x.index_select(0, i[None])),
    (IndexError, "index -1", lambda x, i: x.index_select(0, -i)),
    (RuntimeError, "source must have", lambda x, i: x.index_add(1, i, x)),
    (RuntimeError, "as many dimensions", lambda x, i: x.gather(0, i)),
    (RuntimeError, "larger than the input", lambda x, i: x.gather(1, i.expand(3, 2))),
    (RuntimeError, "larger than the source", lambda x, i: x.scatter(1, i[None], x[:, :1])),
    (RuntimeError, "'mean'", lambda x, i: x.scatter(1, i[None], x, reduce="mean")),
    (RuntimeError, "must be bool", lambda x, i: x.masked_select(x)),
    (RuntimeError, "index 1", lambda x, i: ops.one_hot(i, 1)),
]


@pytest.mark.parametrize(("error", "message", "call"), BAD)
def test_bad_indices_raise(error, message, call):
    with pytest.raises(error, match=message):
        call(tcore.ones(2, 3), tcore.tensor([0, 1]))


@pytest.mark.parametrize("dtype", [np.int64, np.int32])
@pytest.mark.parametrize("order", "CF")
def test_large_indices_are_followed(dtype, order):
    random = np.random.default_rng(0)
    values = random.integers(0, 99, (210, 203))
    index = np.asarray(random.integers(0, 203, values.shape), dtype, order)
    sums = values.copy()
    np.add.at(sums, (np.arange(210)[:, None], index), values)
    tensor = from_numpy(values)
    assert_array_equal(tensor.scatter_add(1, from_numpy(index), tensor).numpy(), sums)
    assert_array_equal(tensor[:, 1][from_numpy(index - 100)].numpy(), values[:, 1][index - 100])


def test_large_index_may_be_its_own_target():
    order = np.random.default_rng(0).permutation(40_000)
    tensor = tcore.tensor(order)
    tensor.scatter_(0, tensor, tcore.arange(40_000))
    assert_array_equal(tensor.numpy(), order.argsort())


@pytest.mark.parametrize("bad", [-1, 5])
def test_large_index_is_checked_before_anything_is_written(bad):
    target, index = tcore.zeros(5), tcore.zeros(40_000, dtype=tcore.int64)
    index[-1] = bad
    with pytest.raises(RuntimeError, match=str(bad)):
        target.scatter_(0, index, 1.0)
    assert not target.any()


def test_nonzero_takes_out_only_without_as_tuple():
    x, out = tcore.tensor([0, 3]), tcore.empty(0, dtype=tcore.int64)
    assert tcore.nonzero(x, as_tuple=False, out=out) is out
    assert out.tolist() == [[1]]
    with pytest.raises(RuntimeError, match="as_tuple"):
        tcore.nonzero(x, as_tuple=True, out=out)


@pytest.mark.parametrize("dtype", [tcore.float16, tcore.bfloat16])
@pytest.mark.parametrize("width", [15, 16, 1100])
def test_rows_of_halves_are_rounded_after_each_addition(width, dtype):
    x, rows = tcore.randn(2, 2, width, generator=tcore.Generator().manual_seed(0)).to(dtype)
    got = x.index_add(0, tcore.tensor([1, 1]), rows)
    assert tcore.equal(got, tcore.stack([x[0], x[1] + rows[0] + rows[1]]))


@pytest.mark.parametrize("height", [1, 2, 301])
def test_long_rows_reach_their_places_in_order(height):
    random = np.random.default_rng(0)
    index, rows = random.integers(0, height, 400), random.normal(size=(400, 3, 129)).astype("f4")
    for source in (rows, rows[:, 0]):
        sums, last = np.zeros((2, height, *source.shape[1:]), "f4")
        for place, row in zip(index, source, strict=True):
            sums[place] += row
            last[place] = row
        x, i, values = tcore.zeros(sums.shape), tcore.tensor(index), tcore.tensor(source)
        np.testing.assert_array_equal(x.index_add(0, i, values).numpy(), sums)
        np.testing.assert_array_equal(x.index_put((i,), values).numpy(), last)
