"""Neural networks for tcore: PyTorch's `torch.nn`, with `torch.optim` as `tnn.optim`."""

import importlib as _importlib
import typing as _typing

from tnn import functional as functional
from tnn import init as init
from tnn.modules import *  # noqa: F403
from tnn.parameter import Buffer as Buffer
from tnn.parameter import Parameter as Parameter
from tnn.parameter import UninitializedBuffer as UninitializedBuffer
from tnn.parameter import UninitializedParameter as UninitializedParameter

_LAZY = ("attention", "distributions", "optim", "utils")

if _typing.TYPE_CHECKING:
    from tnn import optim as optim
else:

    def __getattr__(name):
        if name not in _LAZY:
            raise AttributeError(f"module 'tnn' has no attribute {name!r}")
        return _importlib.import_module(f"tnn.{name}")
