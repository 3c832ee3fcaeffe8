"""Writes through indices that are large enough to go a slab at a time."""

import numpy as np
import pytest

import tcore

RANDOM = np.random.default_rng(0)
ROWS, COLUMNS = RANDOM.integers(-50, 50, (2, 500, 400))


@pytest.mark.parametrize("accumulate", [False, True])
@pytest.mark.parametrize("shape", [(), (400, 1), (500, 400, 2)])
def test_several_indices_write_in_order(shape, accumulate):
    values, wanted = RANDOM.integers(9, size=shape), np.zeros((50, 50, 2), np.int64)
    indices = tcore.tensor(ROWS), tcore.tensor(COLUMNS[0])
    found = tcore.tensor(wanted).index_put_(indices, tcore.tensor(values), accumulate)
    if accumulate:
        np.add.at(wanted, (ROWS, COLUMNS[0]), values)
    else:
        wanted[ROWS, COLUMNS[0]] = values
    np.testing.assert_array_equal(found.numpy(), wanted)


def test_a_bad_index_in_the_last_slab_leaves_the_tensor_alone():
    x, columns = tcore.zeros(50, 50), tcore.tensor(COLUMNS)
    columns[-1, -1] = 50
    with pytest.raises(IndexError, match="50"):
        x[tcore.tensor(ROWS), columns] = 1
    assert not x.any()


@pytest.mark.parametrize("density", [0, 1e-5, 0.5])
@pytest.mark.parametrize("trailing", [(), (3,)])
def test_a_mask_takes_its_values_in_order(density, trailing):
    mask, wanted = (RANDOM.random((700, 600)) < density).T, np.zeros((600, 700, *trailing))
    values, found = RANDOM.random((mask.sum(), *trailing)), tcore.tensor(wanted)
    with pytest.raises(RuntimeError):
        found[tcore.from_numpy(mask)] = tcore.ones(len(values) + 2, *trailing).double()
    assert not found.any()
    wanted[mask] = values
    found[tcore.from_numpy(mask)] = tcore.tensor(values)
    np.testing.assert_array_equal(found.numpy(), wanted)


def test_a_mask_may_be_the_tensor_that_it_writes():
    x = tcore.ones(600, 600, dtype=tcore.bool)
    x[x.t()] = False
    assert not x.any()
