"""Indexing with tensors, gather, scatter and nonzero on the GPU."""

import numpy as np
import pytest
from parity import EVERY, FLOATS, REALS, check, for_dtypes, indices, sample, with_gaps

import tcore
import tcuda

ALL = slice(None)
ROWS, COLUMNS = tcore.tensor([3, -1, 0]), tcore.tensor([[1], [-4]])
MASK = sample(5, 6, 8) > 0
# No key names an element twice.
KEYS = {
    "rows": (ROWS,),
    "middle": (ALL, ROWS),
    "last": (..., ROWS.int()),
    "broadcast": (ROWS, COLUMNS),
    "apart": (ROWS, ALL, COLUMNS),
    "three": (ROWS, COLUMNS, with_gaps(ROWS)),
    "mask": (MASK,),
    "mask of rows": (MASK[:, :, 0],),
    "trailing mask": (ALL, MASK[0]),
    "mask and integers": (MASK[:, :, 1], tcore.tensor([2])),
    "empty mask": (tcore.zeros(5, dtype=tcore.bool),),
    "no indices": (ROWS[:0],),
    "new axis": (tcore.tensor(True), ROWS),
}


def permutations(*shape):
    """Indices that are distinct along the last dimension."""
    return sample(*shape, seed=4).argsort(-1)


@pytest.fixture
def deterministic():
    tcore.use_deterministic_algorithms(True)
    yield
    tcore.use_deterministic_algorithms(False)


@pytest.mark.parametrize("key", KEYS.values(), ids=KEYS)
@pytest.mark.parametrize("arrange", [tcore.clone, with_gaps])
def test_a_key_reads_and_writes_what_it_does_on_the_cpu(key, arrange):
    def put(x, key, values):
        x[key] = values

    x = arrange(sample(5, 6, 8))
    check(lambda x, key: (x[key], x[key].stride()), x, key, grad=True)
    check(lambda x: x[key], x)
    for values in (sample(*x[key].shape, seed=2), sample(1), tcore.tensor(7.0), 3):
        check(put, x, key, values)
    check(lambda x: put(x, key, tcore.tensor(7.0)), x)


@for_dtypes(*EVERY)
@pytest.mark.parametrize("width", [1, 2, 3, 4, 16, 300])
def test_rows_move_whole_at_any_width_and_alignment(dtype, width):
    for x in (sample(9, width, dtype=dtype), sample(9, width + 1, dtype=dtype)[:, 1:]):
        check(tcore.index_select, x, 0, indices(9, 20))
        check(tcore.Tensor.index_copy_, x, 0, permutations(9)[:4], sample(4, width, dtype=dtype))


def test_many_indices_and_many_dimensions():
    x = with_gaps(sample(*[2] * 11))
    key = tuple(indices(2, 5, seed=seed) for seed in range(9))
    check(lambda x, key: x[key], x, key, grad=True)
    check(tcore.gather, x, 3, indices(2, *x.shape), grad=True)


@for_dtypes(*EVERY)
def test_repeated_indices_accumulate(dtype):
    x, index = sample(7, 5, dtype=dtype), indices(7, 12)
    source = with_gaps(sample(12, 5, dtype=dtype))
    check(tcore.Tensor.index_put_, x, (index - 7,), source, accumulate=True)
    check(tcore.Tensor.index_add_, x, 0, index, source)
    check(tcore.Tensor.index_add_, x.T, -1, index.int(), source.T, alpha=1 + (dtype != tcore.bool))
    check(tcore.Tensor.scatter_add_, x, 0, indices(7, 11, 4), source)
    for reduce in ("add", "multiply"):
        check(tcore.Tensor.scatter_, x, 1, indices(5, 6, 3), source, reduce=reduce)
        check(tcore.Tensor.scatter_, x, 1, indices(5, 6, 3), 1, reduce=reduce)


@for_dtypes(*REALS)
@pytest.mark.parametrize("reduce", ["amax", "amin"])
def test_scatter_keeps_extremes(dtype, reduce):
    x, source = sample(4, 5, dtype=dtype), sample(9, 5, dtype=dtype)
    if dtype.is_floating_point:
        source[2, 2] = float("nan")
    check(tcore.scatter_reduce, x, 0, indices(4, 9, 5), source, reduce)


def test_halves_that_meet_in_a_scatter_are_added_in_float32():
    ones = tcore.ones(2000, 1, dtype=tcore.bfloat16)
    check(tcore.Tensor.scatter_add_, ones[:2].clone(), 0, indices(2, 2000, 1), ones)


@for_dtypes("complex64", "complex128")
def test_complex_products_scatter(dtype):
    x, source = sample(3, dtype=dtype), sample(8, dtype=dtype)
    check(tcore.Tensor.scatter_, x, 0, indices(3, 8), source, reduce="multiply")


@for_dtypes(*FLOATS)
@pytest.mark.parametrize("dim", [0, 1, -1])
def test_gather_scatter_and_fill_along_each_dimension(dtype, dim):
    x = with_gaps(sample(4, 4, 4, dtype=dtype))
    index = permutations(3, 3, 3).movedim(-1, dim)
    check(tcore.gather, x, dim, indices(4, 2, 3, 4), grad=True)
    check(tcore.gather, x, dim, indices(4, 2, 1, 1).expand(2, 4, 4))
    check(tcore.scatter, x, dim, index, sample(5, 4, 3, dtype=dtype))
    check(tcore.scatter, x, dim, index, 2.5, grad=True)
    check(tcore.index_select, x, dim, indices(4, 6), grad=True)
    check(tcore.index_fill, x, dim, ROWS, -2)
    check(tcore.index_fill, x, dim, ROWS, tcore.tensor(3.0))


def test_tensors_without_dimensions_or_elements():
    number, zero, none = tcore.tensor(2.0), tcore.tensor(0), ROWS[:0]
    for function in (tcore.gather, tcore.index_select):
        check(function, number, 0, zero)
        check(function, sample(3), 0, zero)
        check(function, sample(3), 0, none)
    for function in (tcore.scatter, tcore.scatter_add, tcore.index_add, tcore.index_copy):
        check(function, number, 0, zero, number + 1)
        check(function, sample(3), 0, none, sample(0))
    check(tcore.index_select, sample(3, 0), 0, zero)


def test_values_and_indices_may_overlap_the_target():
    order = permutations(3000)
    check(lambda x, order: x.index_put_((order,), x[:]), sample(3000), order)
    check(lambda x: x.index_put_((x[:],), tcore.arange(3000, device=x.device)), order)


@pytest.mark.usefixtures("deterministic")
def test_deterministic_writes_have_the_order_and_the_bits_of_the_cpu():
    x, index, source = sample(5, 3), indices(5, 900), sample(900, 3)
    for name in ("index_add", "index_copy"):
        found = getattr(x.cuda(), name)(0, index.cuda(), source.cuda())
        assert tcore.equal(found.cpu(), getattr(x, name)(0, index, source))


@pytest.mark.parametrize("bad", [4, -5, 2**40, -(2**63)])
@pytest.mark.parametrize(
    "use",
    [
        lambda x, i: x[i],
        lambda x, i: x.index_put_((i,), x[:2] + 1),
        lambda x, i: x.index_put_((i,), x[:2] + 1, accumulate=True),
        lambda x, i: x.index_select(0, i),
        lambda x, i: x.index_fill_(0, i, 1),
        lambda x, i: x.gather(0, i),
        lambda x, i: x.scatter_(0, i, 1),
    ],
)
def test_a_bad_index_is_reported_and_skipped(use, bad):
    whole = tcore.zeros(20, device="cuda")
    use(whole[8:12], tcore.tensor([0, bad], device="cuda"))
    with pytest.raises(IndexError, match=f"index {bad} is out of range for a size of 4"):
        tcuda.synchronize()
    assert set(np.flatnonzero(whole.cpu().numpy())) <= {8}


def test_shapes_that_a_mask_decides_are_checked():
    x, mask = tcore.zeros(4, 4, device="cuda"), tcore.tensor([True, False, True, True]).cuda()
    with pytest.raises(RuntimeError, match="cannot be broadcast"):
        x.index_put_((mask,), x[:2] + 1)
    with pytest.raises(IndexError, match="cannot be broadcast"):
        x[mask, tcore.tensor([0, 1])]


@pytest.mark.parametrize("shape", [(), (0,), (3, 0), (1,), (33,), (4, 5, 6), (131, 97)])
@pytest.mark.parametrize("share", [-9, 0, 2, 9])
def test_nonzero_lists_coordinates_in_order(shape, share):
    x = sample(*shape)
    check(lambda x: (x.nonzero(), x.nonzero().stride()), with_gaps(x > share))
    check(tcore.nonzero, x * (x > share))
