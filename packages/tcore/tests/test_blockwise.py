"""Ops that take a large input a block at a time, against NumPy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import tcore
from tcore import from_numpy


def test_runs_cross_blocks():
    values = np.random.default_rng(0).integers(0, 3, 150_000).astype(np.float32)
    expected = values[np.diff(values, prepend=-1) != 0]
    assert_array_equal(from_numpy(values).unique_consecutive().numpy(), expected)
    assert_array_equal(from_numpy(values).unique().numpy(), [0, 1, 2])


@pytest.mark.parametrize("density", [0.001, 0.5])
def test_rows_are_told_apart_by_any_column(density):
    rows = (np.random.default_rng(0).random((600, 400)) < density).astype(np.int64)
    got = from_numpy(rows).unique(dim=0, return_inverse=True, return_counts=True)
    expected = np.unique(rows, axis=0, return_inverse=True, return_counts=True)
    for tensor, array in zip(got, expected, strict=True):
        assert_array_equal(tensor.numpy().ravel(), array.ravel())


def test_each_count_is_drawn_from_its_own_parameters():
    counts = np.random.default_rng(0).integers(0, 2, (40_000, 2)).T * 1000.0
    tensor = from_numpy(counts)
    assert_array_equal(tcore.poisson(tensor).numpy() > 0, counts > 0)
    assert_array_equal(tcore.binomial(tensor, tensor.new_ones(1)).numpy(), counts)


@pytest.mark.parametrize("upper", [False, True])
def test_cholesky_inverse_of_several_bands(upper):
    real, imaginary = np.random.default_rng(0).standard_normal((2, 2, 270, 270))
    root = real + 1j * imaginary
    matrices = root @ root.conj().swapaxes(1, 2) / 270 + np.eye(270)
    factor = from_numpy(np.linalg.cholesky(matrices))
    inverse = tcore.cholesky_inverse(factor.mH if upper else factor, upper)
    assert_allclose(inverse.numpy(), np.linalg.inv(matrices), rtol=0, atol=1e-13)
