"""Copies of a module on one process's devices."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, TypeVar

import tcore
from tcore import Tensor
from tnn.modules import Module
from tnn.parallel.scatter_gather import DeviceLike, as_device

__all__ = ["replicate"]

M = TypeVar("M", bound=Module)


def _replica(network: M, device: tcore.device, detach: bool, is_first: bool) -> M:
    moved: dict[Tensor | None, Tensor | None] = {None: None}
    for parameter in network.parameters():
        moved[parameter] = (parameter.detach() if detach else parameter).to(device)
    for buffer in network.buffers():  # only what the first replica writes to them is kept
        moved[buffer] = (buffer.detach() if detach else buffer).to(device, copy=not is_first)
    copies: dict[Module | None, Any] = {m: object.__new__(type(m)) for m in network.modules()}
    for module in network.modules():
        vars(copies[module]).update(
            vars(module),
            _parameters={name: moved[tensor] for name, tensor in module._parameters.items()},
            _buffers={name: moved[tensor] for name, tensor in module._buffers.items()},
            _modules={name: copies.get(child) for name, child in module._modules.items()},
            _is_replica=True,
        )
    replica: M = copies[network]
    return replica


def replicate(network: M, devices: Sequence[DeviceLike], detach: bool = False) -> list[M]:
    """A copy of `network` for each device, whose gradients reach the original unless `detach`.

    >>> layer = tnn.Linear(1, 1)
    >>> for replica in tnn.parallel.replicate(layer, ["cpu", "cpu"]):
    ...     replica(tcore.ones(1)).backward()
    >>> layer.bias.grad
    tensor([2.])
    """
    return [_replica(network, as_device(d), detach, i == 0) for i, d in enumerate(devices)]
