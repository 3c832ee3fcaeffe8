"""Running a composite in float32, so that half-precision results are rounded only once."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

import tcore
from tcore import Tensor, dtype

_HALVES = (tcore.float16, tcore.bfloat16)
_Result = TypeVar("_Result")


def _cast(value: Any, sources: tuple[dtype, ...], target: dtype) -> Any:
    if isinstance(value, Tensor):
        return value.to(target) if value.dtype in sources else value
    if isinstance(value, (tuple, list)):
        return tuple(_cast(item, sources, target) for item in value)
    return value


def wide(tensor: Tensor) -> Tensor:
    """`tensor` in the dtype that arithmetic on it is done in: float32 for halves."""
    return tensor.to(tcore.float32) if tensor.dtype in _HALVES else tensor


def widened(body: Callable[..., _Result]) -> Callable[..., _Result]:
    def run(*args: Any) -> Any:
        tensors = [arg for arg in args if isinstance(arg, Tensor) and arg.is_floating_point()]
        deciding = {tensor.dtype for tensor in [t for t in tensors if t.ndim] or tensors}
        names_dtype = any(isinstance(arg, dtype) for arg in args)
        if len(deciding) != 1 or names_dtype or (half := deciding.pop()) not in _HALVES:
            return body(*args)
        return _cast(body(*_cast(args, _HALVES, tcore.float32)), (tcore.float32,), half)

    return run
