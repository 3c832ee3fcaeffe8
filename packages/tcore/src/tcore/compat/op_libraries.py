"""What ``torch.ops`` holds besides the ``aten`` namespace."""

import typing as _typing

import tcore as _tcore


def load_library(path: str) -> _typing.NoReturn:
    """Raise ``OSError``, which libraries take to mean that their compiled ops are unavailable."""
    raise OSError(f"load_library: cannot load {path}: tcore does not run code built for PyTorch")


def __getattr__(name: str) -> object:
    """Any other name is a namespace of custom ops, which may be empty."""
    if name.startswith(("__", "pytest")):  # pytest asks every module for its plugins and marks
        raise AttributeError(f"module 'torch.ops' has no attribute {name!r}")
    return getattr(_tcore.library.ops, name)
