"""Small functions, most of them private to PyTorch, that libraries call on their main paths."""

from __future__ import annotations

import importlib
from collections.abc import Callable, Iterable
from types import ModuleType
from typing import Any

import tcore
from tcore import Tensor
from tcore._device import DeviceLike

Message = Callable[[], object] | None


def check_with(error_type: type[Exception], cond: bool, message: Message = None) -> None:
    if not isinstance(cond, bool):
        raise TypeError(f"_check: the condition must be a bool, not {type(cond).__name__}")
    if not cond:
        raise error_type(str(message()) if message else "_check: the condition is false")


def check(cond: bool, message: Message = None) -> None:
    check_with(RuntimeError, cond, message)


def check_tensor_all_with(
    error_type: type[Exception], cond: Tensor, message: Message = None
) -> None:
    if not isinstance(cond, Tensor) or cond.dtype != tcore.bool:
        raise TypeError(f"_check_tensor_all: the condition must be a bool tensor, not {cond!r}")
    check_with(error_type, bool(cond.all()), message)


def check_tensor_all(cond: Tensor, message: Message = None) -> None:
    check_tensor_all_with(RuntimeError, cond, message)


def assert_true(condition: object, message: object) -> None:
    if not condition:
        raise AssertionError(message)


def assert_async(input: Tensor, assert_msg: str = "_assert_async: the value is zero") -> None:
    check(input.is_meta or bool(input), lambda: assert_msg)


def shape_as_tensor(input: Tensor) -> Tensor:
    return tcore.tensor(input.shape, dtype=tcore.int64, device="cpu")


def element_size(dtype: tcore.dtype) -> int:
    return dtype.itemsize


def is_contiguous(input: Tensor) -> bool:
    return input.is_contiguous()


def accelerator() -> tcore.device:
    return tcore.accelerator.current_accelerator() or tcore.device("cpu")


def get_device_module(device: DeviceLike | None = None) -> ModuleType:
    return importlib.import_module(f"torch.{tcore.device(device or accelerator()).type}")


def tracing_state() -> bool | None:
    return importlib.import_module("torch.jit").is_tracing() or None


def is_traceable_wrapper_subclass(t: object) -> bool:
    protocol = ("__tensor_flatten__", "__tensor_unflatten__")
    return isinstance(t, Tensor) and all(hasattr(t, name) for name in protocol)


class DispatchKeySet(frozenset[object]):
    def __new__(cls, key: object) -> DispatchKeySet:
        return super().__new__(cls, [key])


# Sizes are never symbolic here, so PyTorch's functions of symbols are those of numbers.
sym_int, sym_float, guard = int, float, bool


def sym_max(a: float, b: float) -> float:
    return type(a + b)(max(a, b))


def sym_min(a: float, b: float) -> float:
    return type(a + b)(min(a, b))


def sym_not(a: bool) -> bool:
    return not a


def sym_ite(b: bool, t: Any, f: Any) -> Any:
    return t if b else f


def sym_sum(args: Iterable[int]) -> int:
    return sum(args)
