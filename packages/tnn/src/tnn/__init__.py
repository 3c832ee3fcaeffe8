"""Neural networks for tcore: PyTorch's `torch.nn`, with `torch.optim` as `tnn.optim`."""

import importlib as _importlib
import typing as _typing

from tnn import functional as functional
from tnn import init as init
from tnn._factory import factory_kwargs as factory_kwargs
from tnn.modules import *  # noqa: F403
from tnn.parameter import Buffer as Buffer
from tnn.parameter import Parameter as Parameter
from tnn.parameter import UninitializedBuffer as UninitializedBuffer
from tnn.parameter import UninitializedParameter as UninitializedParameter

# Loaded on first use: the module that holds a name, or None for a module of that name.
_LAZY = {
    **dict.fromkeys(["attention", "common_types", "distributions", "grad", "optim", "utils"]),
    "compile": "compiler",
    "compiler": None,
    **dict.fromkeys(["jit", "onnx"]),
    "DataParallel": "parallel",
    "parallel": None,
    "flop_counter": None,
    "summary": "_summary",
    "tensorboard": None,
}

if _typing.TYPE_CHECKING:
    from tnn import compiler as compiler
    from tnn import distributions as distributions
    from tnn import grad as grad
    from tnn import jit as jit
    from tnn import onnx as onnx
    from tnn import optim as optim
    from tnn import parallel as parallel
    from tnn import utils as utils
    from tnn._summary import summary as summary
    from tnn.compiler import compile as compile
    from tnn.parallel import DataParallel as DataParallel
else:

    def __getattr__(name):
        if name not in _LAZY:
            raise AttributeError(f"module 'tnn' has no attribute {name!r}")
        module = _importlib.import_module(f"tnn.{_LAZY[name] or name}")
        return getattr(module, name) if _LAZY[name] else module

    def __dir__():
        return sorted({*globals(), *_LAZY})
