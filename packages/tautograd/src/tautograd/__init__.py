"""Reverse-mode automatic differentiation for tcore's tensors.

>>> x = tcore.tensor([1.0, 2.0], requires_grad=True)
>>> (x * x).sum().backward()
>>> x.grad
tensor([2., 4.])
"""

import importlib
from typing import TYPE_CHECKING

from tautograd import anomaly_mode, function, functional, grad_mode, graph
from tautograd.anomaly_mode import detect_anomaly, is_anomaly_enabled, set_detect_anomaly
from tautograd.engine import backward, grad, queue_callback
from tautograd.function import Function
from tautograd.grad_mode import (
    enable_grad,
    inference_mode,
    is_grad_enabled,
    no_grad,
    set_grad_enabled,
)
from tautograd.gradcheck import GradcheckError, gradcheck, gradgradcheck
from tautograd.variable import Variable

if TYPE_CHECKING:
    from tautograd import forward_ad, func
else:

    def __getattr__(name):
        if name not in ("forward_ad", "func", "profiler"):
            raise AttributeError(f"module 'tautograd' has no attribute {name!r}")
        return importlib.import_module(f"tautograd.{name}")


__version__ = "1!0.1.0"

__all__ = [
    "Function",
    "GradcheckError",
    "Variable",
    "anomaly_mode",
    "backward",
    "detect_anomaly",
    "enable_grad",
    "forward_ad",
    "func",
    "function",
    "functional",
    "grad",
    "grad_mode",
    "gradcheck",
    "gradgradcheck",
    "graph",
    "inference_mode",
    "is_anomaly_enabled",
    "is_grad_enabled",
    "no_grad",
    "queue_callback",
    "set_detect_anomaly",
    "set_grad_enabled",
]
