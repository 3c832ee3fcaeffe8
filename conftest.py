"""Examples in docstrings use the packages without importing them, as those in docs/ do."""

import importlib
import os

import pytest

# The threads of NumPy's BLAS spin, which makes the oracle very slow on a busy machine.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


def pytest_runtest_setup(item):
    if isinstance(item, pytest.DoctestItem):
        for name in ("tcore", "tautograd", "tdata", "thub", "tnn"):
            item.dtest.globs.setdefault(name, importlib.import_module(name))
