"""Sparse work takes memory for its entries, and none for its shape."""

import subprocess
import sys

import pytest

PRODUCT = """
import re, sys
import numpy as np
import tcore

n, nnz = 1_000_000, 5_000_000
random = np.random.default_rng(0)
places, values, vector = random.integers(n, size=(2, nnz)), random.random(nnz), random.random(n)
matrix = tcore.sparse_coo_tensor(places, values, (n, n), dtype=tcore.float32)
if sys.argv[1] == "csr":
    matrix = matrix.to_sparse_csr()
x = tcore.tensor(vector, dtype=tcore.float32, requires_grad=True)
y = matrix @ x
y.backward(x.detach())
for found, (rows, columns) in (y.detach(), places), (x.grad, places[::-1]):
    expected = np.bincount(rows, values * vector[columns], n)
    np.testing.assert_allclose(found.numpy(), expected, rtol=1e-5)
with open("/proc/self/status") as status:
    print(re.search(r"VmHWM:\\s*(\\d+) kB", status.read())[1])
"""


@pytest.mark.parametrize("layout", ["coo", "csr"])
def test_a_million_by_million_matrix_multiplies_a_vector_within_1_gb(layout):
    peak = 1024 * int(subprocess.check_output([sys.executable, "-c", PRODUCT, layout]))
    print(f"{layout}: {peak / 1e6:.0f} MB at the peak")
    assert peak < 1e9
