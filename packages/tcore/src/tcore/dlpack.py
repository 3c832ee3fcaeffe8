"""Sharing memory with any library that speaks DLPack."""

from __future__ import annotations

from typing import Any

import tcore
from tcore import _C
from tcore._device import DeviceLike
from tcore._tensor import Tensor

__all__ = ["from_dlpack", "to_dlpack"]

_CPU, _CUDA = 1, 2  # DLPack's types of device


def _ready_for_us(array: Any) -> Any:
    """A GPU array is asked for its capsule by our stream, which then waits for its contents."""
    kind, index = array.__dlpack_device__() if hasattr(array, "__dlpack_device__") else (_CPU, 0)
    if kind != _CUDA:
        return array
    stream = tcore.accelerator.backend("from_dlpack").exchange.dlpack_stream(index)
    try:
        return array.__dlpack__(stream=stream, max_version=(1, 0))
    except TypeError:  # a producer from before DLPack 1
        return array.__dlpack__(stream=stream)


def from_dlpack(
    ext_tensor: Any, *, device: DeviceLike | None = None, copy: bool | None = None
) -> Tensor:
    """A tensor on the memory of a DLPack capsule, or of an object with `__dlpack__`.

    >>> import numpy
    >>> tcore.from_dlpack(numpy.arange(3))
    tensor([0, 1, 2])
    """
    ext_tensor = _ready_for_us(ext_tensor)
    try:
        shared = _C.import_array(ext_tensor)
    except TypeError as error:
        if hasattr(ext_tensor, "__dlpack__"):
            ext_tensor.__dlpack__()  # its own refusal says more
        raise RuntimeError(
            f"from_dlpack: cannot share this {type(ext_tensor).__name__}; it takes an unused"
            " DLPack capsule, or an object with __dlpack__, of a dtype that tensors have"
        ) from error
    return tcore.asarray(shared, device=shared.device if device is None else device, copy=copy)


def to_dlpack(tensor: Tensor) -> Any:
    """A capsule, which one consumer can open, on the tensor's memory."""
    return _C.export_array(tensor).__dlpack__()


def device_of(tensor: Tensor) -> tuple[int, int]:
    """`Tensor.__dlpack_device__`."""
    if tensor.is_meta:
        raise ValueError("__dlpack_device__: a meta tensor has no memory to share")
    return (_CUDA, tensor.get_device()) if tensor.is_cuda else (_CPU, 0)


def export(
    tensor: Tensor,
    *,
    stream: int | None = -1,
    max_version: tuple[int, int] | None = None,
    dl_device: tuple[int, int] | None = None,
    copy: bool | None = None,
) -> Any:
    """`Tensor.__dlpack__`. The consumer's `stream` waits for the tensor's contents, unless -1."""
    if dl_device is not None and tuple(dl_device) != device_of(tensor):
        kind, index = dl_device
        if kind not in (_CPU, _CUDA):
            raise BufferError(f"__dlpack__: cannot export to DLPack's device type {kind}")
        if copy is False:
            raise ValueError(f"__dlpack__: copy=False, but the tensor is on {tensor.device}")
        tensor = tensor.to("cpu" if kind == _CPU else index)
    elif copy:
        tensor = tensor.clone()
    if tensor.is_cuda:
        tcore.accelerator.backend("__dlpack__").exchange.hand_over(tensor, stream)
    elif stream not in (None, -1):
        raise AssertionError(f"__dlpack__: a tensor on {tensor.device} takes no stream={stream}")
    return _C.export_array(tensor).__dlpack__(max_version=max_version)
