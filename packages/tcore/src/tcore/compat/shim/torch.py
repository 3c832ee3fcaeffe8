"""Stands in for PyTorch in child processes, which find this folder first on PYTHONPATH."""

import sys

import tcore.compat

del sys.modules[__name__]  # `install` puts the aliased module in its place
tcore.compat.install()
