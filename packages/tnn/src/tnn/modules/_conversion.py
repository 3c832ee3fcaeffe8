"""Changing the dtype, device or memory format of a module's tensors."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import tcore
from tcore import Parameter, Tensor
from tnn.parameter import UninitializedParameter, is_lazy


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
    if data.is_meta == parameter.is_meta:
        parameter.data = data
        if grad is not None and new_grad is not None:
            grad.data = new_grad
    elif is_lazy(parameter):
        parameter = UninitializedParameter(parameter.requires_grad, data.device, data.dtype)
    else:
        parameter = Parameter(data, parameter.requires_grad)
        parameter.grad = new_grad
    return parameter
