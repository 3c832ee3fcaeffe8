import doctest
import importlib
import pkgutil

import pytest

import tcore
import tnn


@pytest.mark.parametrize("name", [m.name for m in pkgutil.walk_packages(tnn.__path__, "tnn.")])
def test_examples_run(name):
    module = importlib.import_module(name)
    assert doctest.testmod(module, globs={"tcore": tcore, "tnn": tnn}).failed == 0
