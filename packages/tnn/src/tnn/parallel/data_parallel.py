"""Data parallel training on the GPUs of one process."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import chain
from typing import Any, Generic, TypeVar

import tcore
from tnn.modules import Module
from tnn.parallel.parallel_apply import parallel_apply
from tnn.parallel.replicate import replicate
from tnn.parallel.scatter_gather import DeviceLike, as_device, gather, scatter_kwargs

__all__ = ["DataParallel", "data_parallel"]

M = TypeVar("M", bound=Module)


def _gpu_index(device: DeviceLike) -> int:
    found = as_device(device)
    if found.type != "cuda" or found.index is None or found.index >= tcore.cuda.device_count():
        raise ValueError(
            f"DataParallel: expected one of the {tcore.cuda.device_count()} GPUs, got {device!r}"
        )
    return found.index


class DataParallel(Module, Generic[M]):
    """Splits each batch along `dim` among GPUs, runs a copy of `module` on each, and joins results.

    The module must be on the first of `device_ids`, which are all the GPUs by default. With no GPU
    it is simply called. `DistributedDataParallel` is faster, since it has a process for each GPU.

    >>> list(tnn.DataParallel(tnn.Linear(2, 2)).state_dict())
    ['module.weight', 'module.bias']
    """

    def __init__(
        self,
        module: M,
        device_ids: Sequence[DeviceLike] | None = None,
        output_device: DeviceLike | None = None,
        dim: int = 0,
    ) -> None:
        super().__init__()
        self.module = module
        self.dim = dim
        self.device_ids: list[int] = []
        if not tcore.cuda.is_available():
            return
        chosen = range(tcore.cuda.device_count()) if device_ids is None else device_ids
        if not chosen:
            raise RuntimeError("DataParallel: device_ids is empty: leave it out to use every GPU")
        self.device_ids = [_gpu_index(device) for device in chosen]
        output = as_device(chosen[0] if output_device is None else output_device)
        self.output_device = -1 if output.type == "cpu" else _gpu_index(output)
        self.src_device_obj = as_device(self.device_ids[0])
        if len(self.device_ids) == 1:
            module.to(self.src_device_obj)

    def forward(self, *inputs: Any, **kwargs: Any) -> Any:
        if not self.device_ids:
            return self.module(*inputs, **kwargs)
        for name, tensor in chain(self.module.named_parameters(), self.module.named_buffers()):
            if tensor.device != self.src_device_obj:
                raise RuntimeError(
                    f"DataParallel: the module must be on {self.src_device_obj}, the first of "
                    f"device_ids, but {name} is on {tensor.device}"
                )
        arguments, keywords = self.scatter(inputs, kwargs, self.device_ids)
        if len(self.device_ids) == 1:
            return self.module(*arguments[0], **keywords[0])
        replicas = self.replicate(self.module, self.device_ids[: len(arguments)])
        return self.gather(self.parallel_apply(replicas, arguments, keywords), self.output_device)

    def replicate(self, module: M, device_ids: Sequence[DeviceLike]) -> list[M]:
        return replicate(module, device_ids, not tcore.is_grad_enabled())

    def scatter(
        self, inputs: tuple[Any, ...], kwargs: dict[str, Any], device_ids: Sequence[DeviceLike]
    ) -> Any:
        return scatter_kwargs(inputs, kwargs, device_ids, self.dim)

    def parallel_apply(self, replicas: Sequence[M], inputs: Sequence[Any], kwargs: Any) -> Any:
        return parallel_apply(replicas, inputs, kwargs, self.device_ids[: len(replicas)])

    def gather(self, outputs: Sequence[Any], output_device: DeviceLike) -> Any:
        return gather(outputs, output_device, self.dim)


def data_parallel(
    module: Module,
    inputs: Any,
    device_ids: Sequence[DeviceLike] | None = None,
    output_device: DeviceLike | None = None,
    dim: int = 0,
    module_kwargs: dict[str, Any] | None = None,
) -> Any:
    """One call of a `DataParallel`, on a tensor or a tuple of arguments.

    >>> tnn.parallel.data_parallel(tnn.ReLU(), tcore.tensor([-1.0, 2.0])).tolist()
    [0.0, 2.0]
    """
    args = () if inputs is None else inputs if isinstance(inputs, tuple) else (inputs,)
    return DataParallel(module, device_ids, output_device, dim)(*args, **(module_kwargs or {}))
