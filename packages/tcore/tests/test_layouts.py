"""Joining, splitting, turning and enumerating, against NumPy and itertools."""

import itertools

import numpy as np
import pytest

import tcore

X = np.arange(24).reshape(2, 3, 4)


@pytest.mark.parametrize(
    "call",
    [
        lambda lib, x: lib.atleast_1d(x[0, 0, 0], x),
        lambda lib, x: lib.atleast_2d(x[0, 0, 0], x[0, 0]),
        lambda lib, x: lib.atleast_3d(x[0, 0], x[0]),
        lambda lib, x: [lib.dstack([x[0], x[1]]), lib.column_stack([x[0], x[1, :, 0]])],
        lambda lib, x: [*lib.hsplit(x, 3), *lib.vsplit(x, [1]), *lib.dsplit(x, [3, 1, 9])],
        lambda lib, x: [lib.fliplr(x), lib.flipud(x), lib.diagflat(x[0], -1)],
        lambda lib, x: [lib.rot90(x, k, (2, 0)) for k in range(-1, 5)],
    ],
)
def test_numpy_s_names_give_numpy_s_results(call):
    assert [t.tolist() for t in call(tcore, tcore.tensor(X))] == [a.tolist() for a in call(np, X)]


@pytest.mark.parametrize("cuts", [1, 3, 6, [], [1, -1]])
def test_tensor_split_makes_views_of_nearly_equal_parts(cuts):
    x, expected = tcore.tensor(X), [part.tolist() for part in np.array_split(X, cuts, 2)]
    for given in (cuts, tcore.tensor(cuts, dtype=tcore.int64)):
        parts = x.tensor_split(given, 2)
        assert [part.tolist() for part in parts] == expected
        assert parts[0].data_ptr() == x.data_ptr()


@pytest.mark.parametrize(("size", "r"), [(0, 2), (1, 3), (4, 1), (5, 3), (40, 39)])
def test_combinations_come_in_the_order_of_itertools(size, r):
    x = tcore.arange(size)
    assert tcore.combinations(x, r).tolist() == [*map(list, itertools.combinations(range(size), r))]
    repeating = itertools.combinations_with_replacement(range(size), min(r, 2))
    assert tcore.combinations(x, min(r, 2), True).tolist() == [*map(list, repeating)]


@pytest.mark.parametrize("name", ["tril_indices", "triu_indices"])
def test_triangle_indices(name):
    for rows, columns, offset in itertools.product([0, 1, 4], [0, 3, 6], range(-7, 8)):
        expected = np.array(getattr(np, name)(rows, offset, columns))
        assert getattr(tcore, name)(rows, columns, offset).tolist() == expected.tolist()


def test_a_triangle_costs_only_the_rows_that_it_touches():
    assert tcore.triu_indices(2**60, 2).tolist() == [[0, 0, 1], [0, 1, 1]]


def test_spaced_values():
    np.testing.assert_allclose(
        tcore.logspace(-2, tcore.tensor(3), 7, 2), np.logspace(-2, 3, 7, base=2)
    )
    assert tcore.logspace(0, 15, 16, dtype=tcore.int64).tolist() == [10**k for k in range(16)]
    assert tcore.linspace(tcore.tensor(1.0), 2, 3).tolist() == [1, 1.5, 2]
    with pytest.warns(UserWarning, match="deprecated"):
        assert tcore.range(3, 0, -1.5).tolist() == [3, 1.5, 0]


def test_copies_of_views_and_scatters_leave_the_input_alone():
    x = tcore.tensor(X)
    results = [tcore.alias_copy(x), tcore.view_copy(x.mT, [-1]), *tcore.unbind_copy(x, 1)]
    results += [tcore.unsqueeze_copy(x, 0), x.diagonal_scatter(x[:, 0].t() + 1)]
    for result in results:
        assert result.is_contiguous()
        result.zero_()
    assert x[1, 0].as_strided_scatter(tcore.tensor([-1]), [1], [1], 13).tolist() == [12, -1, 14, 15]
    assert x.tolist() == X.tolist()


def test_split_copies_may_be_written_over_their_input():
    x = tcore.arange(4)
    tcore.split_copy(x, 2, out=[x[2:], x[:2]])
    assert x.tolist() == [2, 3, 0, 1]


@pytest.mark.parametrize(
    "call",
    [
        lambda x: tcore.broadcast_shapes((2,), (3,)),
        lambda x: tcore.block_diag(x),
        lambda x: tcore.cartesian_prod(x),
        lambda x: tcore.combinations(tcore.ones(200), 100),
        lambda x: x.hsplit(2),
        lambda x: x.tensor_split(0),
        lambda x: x.rot90(1, (0, -3)),
        lambda x: x.diagonal_scatter(x),
        lambda x: x.as_strided_scatter(x[0, 0], [4], [100]),
        lambda x: tcore.unbind_copy(x, out=[x]),
        lambda x: tcore.empty_permuted((2, 3), (0, 0)),
        lambda x: tcore.logspace(x, 1, 2),
    ],
)
def test_bad_input_raises(call):
    with pytest.raises(RuntimeError):
        call(tcore.tensor(X))
