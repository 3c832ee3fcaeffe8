"""What a tensor's methods need for pinned memory, other streams and other libraries' memory."""

from __future__ import annotations

from typing import Any

import tcore
from tcore import Tensor
from tcuda import _C, devices, streams

_TYPE_STRINGS = {
    tcore.bool: "|b1",
    tcore.uint8: "|u1",
    tcore.int8: "|i1",
    tcore.bfloat16: "<V2",
    **{t: f"<i{t.itemsize}" for t in (tcore.int16, tcore.int32, tcore.int64)},
    **{t: f"<u{t.itemsize}" for t in (tcore.uint16, tcore.uint32, tcore.uint64)},
    **{t: f"<f{t.itemsize}" for t in (tcore.float16, tcore.float32, tcore.float64)},
    **{t: f"<c{t.itemsize}" for t in (tcore.complex64, tcore.complex128)},
}
_DTYPES = {text: dtype for dtype, text in _TYPE_STRINGS.items()}


def _over(flat: Tensor, dtype: tcore.dtype, shape: Any, strides: Any) -> Tensor:
    return flat.new_empty(0, dtype=dtype).set_(flat.untyped_storage(), 0, shape, strides)


def is_pinned(tensor: Tensor) -> bool:
    """Whether a tensor is in the pinned memory of this package's allocator."""
    return tensor.is_cpu and _C.is_pinned(tensor.untyped_storage().data_ptr())


def pinned_copy(tensor: Tensor) -> Tensor:
    """A copy of a CPU tensor that a GPU can read while the host goes on."""
    devices.init()
    strides = tensor.stride()
    if not tensor.is_contiguous():
        strides = tcore.empty_like(tensor, device="meta").stride()
    return _over(_C.pinned_bytes(tensor.nbytes), tensor.dtype, tensor.shape, strides).copy_(tensor)


def record_stream(tensor: Tensor, stream: object) -> None:
    """Once the tensor is freed, keep its memory from reuse until the stream has caught up."""
    address = tensor.untyped_storage().data_ptr()
    _C.record_stream(tensor.get_device(), address, *streams.place_of(stream))


def hand_over(tensor: Tensor, stream: int | None) -> None:
    """Make the stream that a DLPack consumer names wait for the tensor's present contents."""
    if stream is not None and not isinstance(stream, int):
        raise TypeError(f"__dlpack__: stream must be an int or None, not {stream!r}")
    if stream in (0, 2):
        raise BufferError(
            f"__dlpack__: stream={stream} is not supported; give 1 or None for the default stream,"
            " -1 for no wait, or the address of a stream"
        )
    if stream != -1:
        consumer = streams.ExternalStream(stream or 0, tensor.device)
        consumer.wait_stream(streams.current_stream(tensor.device))


def dlpack_stream(index: int) -> int:
    """A GPU's current stream, as DLPack names it."""
    return streams.current_stream(index).cuda_stream or 1


def array_interface(tensor: Tensor) -> dict[str, Any]:
    """The `__cuda_array_interface__` of a tensor. In version 2, the consumer does any waiting."""
    if tensor.requires_grad:
        raise RuntimeError("__cuda_array_interface__: the tensor requires grad; detach() it")
    if tensor.dtype not in _TYPE_STRINGS:
        raise TypeError(f"__cuda_array_interface__ has no name for {tensor.dtype}")
    tcore.fusion.note_shared(tensor)
    steps = tuple(step * tensor.itemsize for step in tensor.stride())
    return {
        "typestr": _TYPE_STRINGS[tensor.dtype],
        "shape": tuple(tensor.shape),
        "strides": None if tensor.is_contiguous() else steps,
        "data": (tensor.data_ptr() if tensor.numel() else 0, False),
        "version": 2,
    }


def from_array_interface(array: Any) -> Tensor:
    """A tensor on the memory of an object with `__cuda_array_interface__`, which it keeps alive."""
    given = array.__cuda_array_interface__
    if (dtype := _DTYPES.get(given["typestr"])) is None or given.get("mask") is not None:
        raise TypeError(f"cannot share a masked CUDA array, or one of type {given['typestr']!r}")
    (address, read_only), shape = given["data"], tuple(given["shape"])
    if read_only:
        raise TypeError("cannot share a read-only CUDA array; copy it first")
    model = tcore.empty(shape, dtype=dtype, device="meta")
    if not model.numel():
        return tcore.empty_like(model, device="cuda")
    steps = given.get("strides") or [step * dtype.itemsize for step in model.stride()]
    if any(step < 0 or step % dtype.itemsize for step in steps) or address % dtype.itemsize:
        raise ValueError(f"the strides {steps} are negative, or the array is not aligned; copy it")
    reach = dtype.itemsize + sum((n - 1) * step for n, step in zip(shape, steps, strict=True))
    devices.init()
    if (index := _C.device_of_address(address)) < 0:
        raise ValueError(f"the CUDA array's address {address:#x} is on no GPU")
    if producer := given.get("stream"):
        streams.current_stream(index).wait_stream(streams.ExternalStream(producer, index))
    flat = _C.borrow(index, address, reach, array)
    return _over(flat, dtype, shape, [step // dtype.itemsize for step in steps])
