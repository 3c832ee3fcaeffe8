import copy
import io
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import tcore
from tcore import sparse_coo_tensor as coo
from tcore import sparse_csr_tensor as csr

LAYOUTS = [tcore.sparse_coo, tcore.sparse_csr, tcore.sparse_csc]


def sample(shape, count, layout, seed=0):
    """A sparse tensor whose entries were given unsorted and repeated, and the array it equals."""
    random = np.random.default_rng(seed)
    places = np.stack([random.integers(max(size, 1), size=count) for size in shape])
    values, array = random.normal(size=count), np.zeros(shape)
    np.add.at(array, tuple(places), values)
    return coo(places, values, shape).to_sparse(layout=layout), array


@pytest.mark.parametrize("layout", LAYOUTS, ids=str)
@pytest.mark.parametrize(("shape", "count"), [((5, 7), 20), ((4, 3), 0), ((1, 1), 3), ((0, 2), 0)])
@pytest.mark.parametrize(
    "op",
    [
        lambda x, y, d: x,
        lambda x, y, d: x.T,
        lambda x, y, d: x + y * 2 - x / 4,
        lambda x, y, d: x * y,
        lambda x, y, d: x * d,
        lambda x, y, d: x - d,
        lambda x, y, d: abs(-x) ** 3,
        lambda x, y, d: x @ d.T,
        lambda x, y, d: d.T @ x,
        lambda x, y, d: x @ y.T,
        lambda x, y, d: x @ d.sum(0),
        lambda x, y, d: x.sum(0),
        lambda x, y, d: x.sum(),
        lambda x, y, d: x[:, -1],
    ],
)
def test_ops_match_numpy(op, shape, count, layout):
    (x, a), (y, b) = (sample(shape, count, layout, seed) for seed in (0, 1))
    dense = np.random.default_rng(2).normal(size=shape)
    found = op(x, y, tcore.tensor(dense))
    assert_allclose(found.to_dense().numpy(), op(a, b, dense), atol=1e-12, strict=True)
    assert_allclose(x.to_dense().numpy(), a, atol=1e-12)


@pytest.mark.parametrize("layout", LAYOUTS, ids=str)
@pytest.mark.parametrize("dtype", [tcore.int32, tcore.bfloat16, tcore.float32, tcore.complex64])
def test_a_product_of_many_entries_is_summed_accurately(layout, dtype):
    matrix = tcore.ones(2, 4096, dtype=dtype).to_sparse(layout=layout)
    assert (matrix @ tcore.ones(4096, 70, dtype=dtype)).tolist() == [[4096] * 70] * 2


def test_coalescing_sorts_and_sums():
    x = coo([[1, 0, 1]], [[1, 2], [3, 4], [5, 6]])
    assert (x.shape, x.sparse_dim(), x.dense_dim(), x._nnz()) == ((2, 2), 1, 1, 3)
    merged = x.coalesce()
    assert (merged.indices().tolist(), merged.values().tolist()) == ([[0, 1]], [[3, 4], [6, 8]])
    assert merged.coalesce() is merged
    assert not x.is_coalesced()


def test_compressed_rows_may_be_int32_and_unsorted():
    x = csr(tcore.tensor([0, 0, 3]).int(), tcore.tensor([2, 0, 2]).int(), [1.0, 2.0, -4.0])
    assert x.col_indices().dtype == tcore.int32
    assert x.abs().to_dense().tolist() == [[0, 0, 0], [2, 0, 3]]
    assert (x @ tcore.arange(3.0)).tolist() == [0, -6]


@pytest.mark.parametrize("layout", LAYOUTS, ids=str)
def test_a_write_changes_no_other_tensor(layout):
    x = tcore.eye(2).to_sparse(layout=layout)
    x.detach().mul_(3)
    for result in x.clone(), x * 1, x + tcore.zeros_like(x), -x:
        result.mul_(2).add_(x).sqrt_()
    assert x.to_dense().tolist() == [[3, 0], [0, 3]]
    assert x.zero_()._nnz() == 0


def through_a_file(x):
    tcore.save(x, file := io.BytesIO())
    return tcore.load(io.BytesIO(file.getvalue()))


@pytest.mark.parametrize("layout", LAYOUTS, ids=str)
@pytest.mark.parametrize(
    "way", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x)), through_a_file]
)
def test_copies_are_equal_and_independent(way, layout):
    x, array = sample((3, 4), 9, layout)
    copied = way(tcore.Parameter(x))
    x.mul_(0)
    assert isinstance(copied, tcore.Parameter)
    assert (copied.layout, copied._nnz(), copied.requires_grad) == (layout, x._nnz(), True)
    assert_array_equal(copied.detach().to_dense().numpy(), array)


def test_a_file_with_an_index_out_of_range_is_refused():
    x = tcore.eye(2).to_sparse()
    x._indices()[0, 0] = 2
    with pytest.raises(pickle.UnpicklingError, match="index 2 is out of range"):
        through_a_file(x)


@pytest.mark.parametrize(
    ("cause", "call"),
    [
        (
            "sparse_coo_tensor: index 3 is out of range for dimension 1",
            lambda: coo([[0], [3]], [1], (2, 3)),
        ),
        ("index -1 is out of range", lambda: coo([[-1]], [1])),
        ("do not fit", lambda: coo([[0, 1]], [1], (2,))),
        ("a row per sparse dimension", lambda: coo([0, 1], [1, 2])),
        ("unsorted", lambda: coo([[1, 0]], [1, 2], is_coalesced=True)),
        ("sparse_csr_tensor: index 2 is out of range", lambda: csr([0, 1], [2], [1], (1, 2))),
        ("must rise", lambda: csr([0, 2, 1], [0], [1], (2, 2))),
        ("needs 3 offsets", lambda: csr([0, 1], [0], [1], (2, 2))),
        ("unsorted", lambda: csr([0, 2], [1, 0], [1, 2], check_invariants=True)),
        ("uncoalesced", lambda: coo([[1, 0]], [1, 2]).values()),
        ("expected a sparse tensor", lambda: tcore.ones(1).indices()),
        ("cannot be multiplied", lambda: tcore.eye(2).to_sparse() @ tcore.ones(3, 1)),
        ("does not broadcast", lambda: tcore.ones(2) + tcore.eye(2).to_sparse()),
    ],
)
def test_bad_input_names_the_cause(cause, call):
    with pytest.raises(RuntimeError, match=cause):
        call()


@pytest.mark.parametrize(
    ("name", "call"),
    [
        ("cos", tcore.cos),
        ("add", lambda x: x + 1),
        ("div", lambda x: 1 / x),
        ("pow", lambda x: x**0),
        ("reshape", lambda x: x.reshape(4)),
        ("softmax", lambda x: x.softmax(0)),
        ("mean", tcore.mean),
        ("numpy", np.asarray),
        ("indexing", lambda x: x[1:]),
        ("copy_", lambda x: tcore.ones(2, 2).copy_(x)),
        ("neg", lambda x: tcore.neg(x, out=x)),
    ],
)
def test_other_ops_are_refused_by_name(name, call):
    with pytest.raises(NotImplementedError, match=f"^{name}: "):
        call(tcore.eye(2).to_sparse())
