"""A model's parameters as one flat vector."""

from __future__ import annotations

from collections.abc import Iterable

import tcore
from tcore import Tensor

__all__ = ["parameters_to_vector", "vector_to_parameters"]


def _on_one_device(op: str, parameters: Iterable[Tensor]) -> list[Tensor]:
    listed = list(parameters)
    if len(devices := {str(parameter.device) for parameter in listed}) > 1:
        raise TypeError(f"{op}: the parameters must share a device, got {sorted(devices)}")
    return listed


def parameters_to_vector(parameters: Iterable[Tensor]) -> Tensor:
    """Join the flattened parameters. Gradients flow through the result.

    >>> tuple(tnn.utils.parameters_to_vector(tnn.Linear(3, 2).parameters()).shape)
    (8,)
    """
    return tcore.cat([p.reshape(-1) for p in _on_one_device("parameters_to_vector", parameters)])


def vector_to_parameters(vec: Tensor, parameters: Iterable[Tensor]) -> None:
    """Make each parameter's data a view of its part of the vector."""
    if not isinstance(vec, Tensor):
        raise TypeError(f"vector_to_parameters: expected a tensor, got {type(vec).__name__}")
    listed = _on_one_device("vector_to_parameters", parameters)
    sizes = [parameter.numel() for parameter in listed]
    if vec.numel() < sum(sizes):
        raise RuntimeError(
            f"vector_to_parameters: the parameters hold {sum(sizes)} values, "
            f"but the vector has {vec.numel()}"
        )
    start = 0
    for parameter, size in zip(listed, sizes, strict=True):
        parameter.data = vec[start : start + size].view_as(parameter).data
        start += size
