"""Changing the dtype, device or memory format of a module's tensors."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, Self

import tcore
from tcore import Parameter, Tensor
from tnn.parameter import UninitializedParameter, is_lazy

if TYPE_CHECKING:
    from tnn.modules.module import Module


def converter(*args: Any, **kwargs: Any) -> Callable[[Tensor], Tensor]:
    """Turn the arguments of `Module.to` into what it does to each tensor."""
    device, dtype, non_blocking, memory_format = tcore.parse_to(*args, **kwargs)
    if dtype is not None and not (dtype.is_floating_point or dtype.is_complex):
        raise TypeError(f"Module.to: the dtype must be floating or complex, got {dtype}")

    def convert(tensor: Tensor) -> Tensor:
        if tensor.is_meta and device is not None and device.type != "meta":
            raise NotImplementedError(
                f"Module.to: a meta tensor has no data to move to {device}: use to_empty instead"
            )
        inexact = tensor.is_floating_point() or tensor.is_complex()
        laid_out = memory_format is not None and not is_lazy(tensor) and tensor.dim() in (4, 5)
        return tensor.to(
            device=device or tensor.device,
            dtype=dtype if dtype is not None and inexact else tensor.dtype,
            non_blocking=non_blocking,
            memory_format=memory_format if laid_out else tcore.preserve_format,
        )

    return convert


def convert_parameter(parameter: Parameter, fn: Callable[[Tensor], Tensor]) -> Parameter:
    """Convert a parameter and its gradient, in place where possible: optimizers hold the object."""
    grad = parameter.grad
    with tcore.no_grad():
        data = fn(parameter)
        new_grad = None if grad is None else fn(grad)
    if data is parameter and new_grad is grad:
        return parameter
    if parameter.layout is not tcore.strided:
        if data is not parameter:
            parameter.grad = None
            tcore.swap_tensors(parameter, Parameter(data, parameter.requires_grad))
        parameter.grad = new_grad
    elif data.is_meta == parameter.is_meta:
        parameter.data = data
        if grad is not None and grad.layout is not tcore.strided:
            parameter.grad = new_grad
        elif grad is not None and new_grad is not None:
            grad.data = new_grad
    elif is_lazy(parameter):
        parameter = UninitializedParameter(parameter.requires_grad, data.device, data.dtype)
    else:
        parameter = Parameter(data, parameter.requires_grad)
        parameter.grad = new_grad
    return parameter


class ConversionMethods:
    """The methods of `Module` that convert every tensor of the tree."""

    _parameters: dict[str, Parameter | None]
    _buffers: dict[str, Tensor | None]

    if TYPE_CHECKING:

        def children(self) -> Iterator[Module]: ...

    def _apply(self, fn: Callable[[Tensor], Tensor], recurse: bool = True) -> Self:
        if recurse:
            for child in self.children():
                child._apply(fn)
        for name, parameter in self._parameters.items():
            if parameter is not None:
                self._parameters[name] = convert_parameter(parameter, fn)
        for name, buffer in self._buffers.items():
            if buffer is not None:
                self._buffers[name] = fn(buffer)
        return self

    def to(self, *args: Any, **kwargs: Any) -> Self:
        """Move or cast the tree in place, given what `Tensor.to` takes. Integers keep their dtype.

        >>> tnn.Linear(2, 2).to(tcore.float64).weight.dtype == tcore.float64
        True
        """
        return self._apply(converter(*args, **kwargs))

    def to_empty(self, *, device: tcore.device | str | None, recurse: bool = True) -> Self:
        """Give every tensor uninitialised memory on a device: the way off `meta`."""
        return self._apply(lambda tensor: tcore.empty_like(tensor, device=device), recurse)

    def cpu(self) -> Self:
        """Move the tree to the CPU."""
        return self._apply(lambda tensor: tensor.cpu())

    def cuda(self, device: tcore.device | int | None = None) -> Self:
        """Move the tree to a GPU."""
        return self._apply(lambda tensor: tensor.cuda(device))

    def share_memory(self) -> Self:
        """Move every tensor to shared memory, so that child processes train the same weights."""
        return self._apply(lambda tensor: tensor.share_memory_())

    def type(self, dst_type: Any) -> Self:
        """Cast every tensor, integers included, given a dtype, a tensor class or its name."""
        return self._apply(lambda tensor: tensor.type(dst_type))

    def _cast_floats(self, dtype: tcore.dtype) -> Self:
        return self._apply(lambda t: t.to(dtype) if t.is_floating_point() else t)

    def float(self) -> Self:
        """Cast the floating tensors to float32."""
        return self._cast_floats(tcore.float32)

    def double(self) -> Self:
        """Cast the floating tensors to float64."""
        return self._cast_floats(tcore.float64)

    def half(self) -> Self:
        """Cast the floating tensors to float16."""
        return self._cast_floats(tcore.float16)

    def bfloat16(self) -> Self:
        """Cast the floating tensors to bfloat16."""
        return self._cast_floats(tcore.bfloat16)
