"""Seeing Python read a tensor's sizes and values, which no function mode is told about.

While some thread traces, `Tensor` has these attributes in front of those of its native base class.
At all other times it has none, and so a read costs nothing more. The builtin `len` is replaced for
as long, because it would make a plain int of any size that `__len__` gave it.
"""

from __future__ import annotations

import builtins
import contextlib
import functools
import threading
from collections.abc import Callable, Iterator
from typing import Any

import tcore
from tcore import Tensor
from tnn.jit._recorder import Recorder, active, recording

_Hook = Callable[..., Any]


def _all(recorder: Recorder, primitive: str, tensor: Tensor) -> list[Any]:
    return [recorder.primitive(primitive, tensor, dim) for dim in range(tensor.dim())]


def _along(primitive: str, container: Callable[[Any], Any]) -> _Hook:
    def read(recorder: Recorder, usual: Any, tensor: Tensor, dim: int | None = None) -> Any:
        if recorder.has_fixed_shape(tensor):
            return usual
        if dim is None:
            return container(_all(recorder, primitive, tensor))
        return recorder.primitive(primitive, tensor, dim)

    return read


def _count(primitive: str) -> _Hook:
    def read(recorder: Recorder, usual: int, tensor: Tensor) -> Any:
        return usual if recorder.has_fixed_shape(tensor) else recorder.primitive(primitive, tensor)

    return read


def _bytes(recorder: Recorder, usual: int, tensor: Tensor) -> int:
    return tensor.numel() * tensor.element_size()


def _rank(recorder: Recorder, usual: int, tensor: Tensor) -> int:
    recorder.reads_ranks |= not recorder.has_fixed_shape(tensor)
    return usual


def _length(recorder: Recorder, usual: int, tensor: Tensor) -> int:
    if not recorder.has_fixed_shape(tensor):
        recorder.primitive("size", tensor, 0).pin("read by len()")
    return usual


def _value(action: str) -> _Hook:
    def read(recorder: Recorder, usual: Any, tensor: Tensor, *args: Any, **kwargs: Any) -> Any:
        recorder.note_read(action, tensor)
        return usual

    return read


def _data(recorder: Recorder, usual: Tensor, tensor: Tensor) -> Tensor:
    return tensor.detach()


def _detach(recorder: Recorder, usual: Tensor, tensor: Tensor) -> Tensor:
    recorder.bind(tensor, recorder.value_of(tensor.detach()))
    return usual


def _copy(recorder: Recorder, usual: Tensor, tensor: Tensor, memo: dict[Any, Any]) -> Tensor:
    if recorder.is_variable(tensor):
        recorder.bind(usual, recorder.value_of(tensor.detach().clone()))
    return usual


def _silent(recorder: Recorder, usual: Any, tensor: Tensor) -> Any:
    return usual


_HOOKS: dict[str, _Hook] = {
    **dict.fromkeys(["shape", "size"], _along("size", tcore.Size)),
    "stride": _along("stride", tuple),
    **dict.fromkeys(["numel", "nelement"], _count("numel")),
    "nbytes": _bytes,
    "storage_offset": _count("storage_offset"),
    **dict.fromkeys(["dim", "ndim", "ndimension"], _rank),
    "__len__": _length,
    **{name: _value(name) for name in ("item", "tolist", "numpy", "__dlpack__", "apply_")},
    **{f"__{name}__": _value(name) for name in ("bool", "int", "float", "index")},
    "data": _data,
    "detach_": _detach,
    "__deepcopy__": _copy,
    "__repr__": _silent,
}


def _assign_data(usual: Any, tensor: Tensor, source: Tensor) -> None:
    if active.recorder is not None:
        raise NotImplementedError("trace: assigning to `data` cannot be traced; use copy_")
    usual.__set__(tensor, source)


def _watched(name: str) -> Any:
    usual, hook = getattr(Tensor, name), _HOOKS[name]
    read = usual if callable(usual) else usual.__get__

    def method(tensor: Tensor, *args: Any, **kwargs: Any) -> Any:
        recorder = active.recorder
        if recorder is None:
            return read(tensor, *args, **kwargs)
        with recording(None):
            result = read(tensor, *args, **kwargs)
        return hook(recorder, result, tensor, *args, **kwargs)

    if callable(usual):
        return method
    return property(method, functools.partial(_assign_data, usual) if name == "data" else None)


_builtin_len = len


def _len(item: Any, /) -> int:
    if active.recorder is None or type(item) is not Tensor:
        return _builtin_len(item)
    with recording(None):
        _builtin_len(item)  # which raises for a tensor with no dimensions
    return item.size(0)


_lock = threading.Lock()
_traces = 0
_hidden: dict[str, Any] = {}


@contextlib.contextmanager
def watching_reads() -> Iterator[None]:
    global _traces
    with _lock:
        if _traces == 0:
            _hidden.update({name: vars(Tensor).get(name) for name in _HOOKS})
            for name in _HOOKS:
                setattr(Tensor, name, _watched(name))
            builtins.len = _len
        _traces += 1
    try:
        yield
    finally:
        with _lock:
            _traces -= 1
            if _traces == 0:
                builtins.len = _builtin_len
                for name, own in _hidden.items():
                    delattr(Tensor, name) if own is None else setattr(Tensor, name, own)
