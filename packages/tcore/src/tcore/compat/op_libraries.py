"""What ``torch.ops`` holds besides the ``aten`` namespace."""

from typing import NoReturn


def load_library(path: str) -> NoReturn:
    """Raise ``OSError``, which libraries take to mean that their compiled ops are unavailable."""
    raise OSError(f"load_library: cannot load {path}: tcore does not run code built for PyTorch")
