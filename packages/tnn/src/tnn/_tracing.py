"""For layers that must keep values out of Python while traced, without importing `tnn.jit`."""

import sys

import tcore
from tcore import Tensor


def is_tracing() -> bool:
    tracer = sys.modules.get("tnn.jit._trace")
    return tracer is not None and bool(tracer.is_tracing())


def as_size(count: Tensor) -> int:
    """`int(count)`, in a way that a trace can follow."""
    return tcore.ops.empty([count, 0]).size(0) if is_tracing() else int(count)  # type: ignore[list-item]
