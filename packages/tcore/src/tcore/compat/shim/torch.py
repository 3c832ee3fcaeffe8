"""Stands in for PyTorch: importing it gives tcore and its sibling packages."""

import sys

import tcore.compat

del sys.modules[__name__]  # `install` puts the aliased module in its place
tcore.compat.install(children=False)  # they find this file as this process did
