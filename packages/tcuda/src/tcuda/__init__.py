"""NVIDIA GPUs for tcore: PyTorch's `torch.cuda`, which is also `tcore.cuda`.

Importing it does not start the driver: the first use of a GPU does.

>>> import tcuda
>>> device = "cuda" if tcuda.is_available() else "cpu"
"""

# ruff: noqa: F403
# mypy: implicit-reexport

import importlib as _importlib
from typing import Any as _Any

import tcore as _tcore
from tcuda import devices, graphs, libraries, memory, random, streams
from tcuda.devices import *
from tcuda.graphs import *
from tcuda.libraries import *
from tcuda.memory import *
from tcuda.random import *
from tcuda.streams import *

__version__ = "1!0.1.0"
cuda_version = "13.0"

__all__: list[str] = []
__all__ += devices.__all__
__all__ += graphs.__all__
__all__ += libraries.__all__
__all__ += memory.__all__
__all__ += random.__all__
__all__ += streams.__all__

# Loaded on first use: the module that holds a name, or None for a module of that name.
_LAZY = {
    "make_graphed_callables": "graphed_callables",
    "reduce_storage": "sharing",
    **dict.fromkeys(["exchange", "nccl", "nvtx", "sharing"]),
}


def __getattr__(name: str) -> _Any:
    if name == "default_generators":
        return tuple(map(_tcore.random.default_generator_of, range(devices.device_count())))
    if name == "amp" or (name.endswith(("Tensor", "Storage")) and name in dir(_tcore.cuda)):
        return getattr(_tcore.cuda, name)
    if name not in _LAZY:
        raise AttributeError(f"module 'tcuda' has no attribute {name!r}")
    module = _importlib.import_module(f"tcuda.{_LAZY[name] or name}")
    return getattr(module, name) if _LAZY[name] else module


def __dir__() -> list[str]:
    return sorted({*globals(), *_LAZY, "amp", "default_generators"})
