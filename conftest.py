"""Examples in docstrings use the packages without importing them, as those in docs/ do."""

import importlib

import pytest


def pytest_runtest_setup(item):
    if isinstance(item, pytest.DoctestItem):
        for name in ("tcore", "tautograd", "tnn"):
            item.dtest.globs.setdefault(name, importlib.import_module(name))
