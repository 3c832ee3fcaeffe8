"""Dividing a batch among one process's devices, and joining the results."""

from __future__ import annotations

from collections.abc import Sequence
from operator import itemgetter
from typing import Any

import tcore
from tcore import Tensor
from tnn.parallel._nests import map_tensors, merged, tensors_in

__all__ = ["gather", "scatter", "scatter_kwargs"]

DeviceLike = int | str | tcore.device


def as_device(device: DeviceLike) -> tcore.device:
    """A number means that GPU, or the CPU if it is -1, and "cuda" the current GPU."""
    if isinstance(device, int):
        return tcore.device("cpu") if device == -1 else tcore.device("cuda", device)
    device = tcore.device(device)
    if device.type == "cuda" and device.index is None:
        return tcore.device("cuda", tcore.cuda.current_device())
    return device


def scatter(inputs: Any, target_gpus: Sequence[DeviceLike], dim: int = 0) -> Any:
    """Cut each tensor in `inputs` along `dim`, and give each device its piece of all of them.

    Other objects go to every device. A small batch may leave the last devices out.

    >>> tnn.parallel.scatter((tcore.arange(3), "mean"), ["cpu", "cpu"])
    [(tensor([0, 1]), 'mean'), (tensor([2]), 'mean')]
    """
    devices = [as_device(device) for device in target_gpus]
    if not devices:
        raise RuntimeError("scatter: needs at least one device, got none")
    pieces = {tensor: tensor.chunk(len(devices), dim) for tensor in tensors_in(inputs)}
    count = min(map(len, pieces.values()), default=len(devices))
    if any(len(parts) != count for parts in pieces.values()):
        sizes = [tensor.size(dim) for tensor in pieces]
        raise RuntimeError(f"scatter: sizes {sizes} along dimension {dim} do not divide alike")
    shares = []
    for device, pick in zip(devices, map(itemgetter, range(count)), strict=False):
        moved = {tensor: pick(parts).to(device) for tensor, parts in pieces.items()}
        shares.append(map_tensors(moved.__getitem__, inputs))
    return tuple(shares) if isinstance(inputs, Tensor) else shares


def scatter_kwargs(
    inputs: tuple[Any, ...],
    kwargs: dict[str, Any] | None,
    target_gpus: Sequence[DeviceLike],
    dim: int = 0,
) -> tuple[tuple[Any, ...], tuple[dict[str, Any], ...]]:
    """`scatter` for a call: the arguments of each device, and then the keywords of each.

    >>> scatter_kwargs((), {"x": tcore.arange(2)}, ["cpu", "cpu"])
    (((), ()), ({'x': tensor([0])}, {'x': tensor([1])}))
    """
    shares = scatter((inputs, kwargs or {}), target_gpus, dim)
    return tuple(args for args, _ in shares), tuple(keywords for _, keywords in shares)


def gather(outputs: Sequence[Any], target_device: DeviceLike, dim: int = 0) -> Any:
    """Join the devices' results along `dim` on one device. Scalars become a vector.

    >>> tnn.parallel.gather([{"y": tcore.zeros(2)}, {"y": tcore.ones(1)}], "cpu")
    {'y': tensor([0., 0., 1.])}
    """
    device = as_device(target_device)

    def join(parts: Sequence[Tensor]) -> Tensor:
        moved = [part.to(device) for part in parts]
        return tcore.cat(moved, dim) if moved[0].dim() else tcore.stack(moved, dim)

    return merged("gather", join, outputs)
