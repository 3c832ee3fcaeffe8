"""What every operation does around its primitives: checking tensors, staging them, starting."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Sequence
from typing import Any

import tcore
from tcore import Tensor
from tcore.distributed import _nccl
from tcore.distributed._constants import Backend
from tcore.distributed._groups import ProcessGroup, resolve
from tcore.distributed._progress import Lane, Steps, Work


def member_of(group: ProcessGroup | None, op: str) -> ProcessGroup | None:
    if (found := resolve(group, op)) is None:
        warnings.warn(f"{op} does nothing on a rank that is not in the group", stacklevel=3)
    return found


def describe(tensor: Tensor) -> str:
    return f"{tensor.numel()} of {tensor.dtype._name}"


def _overlap(a: Tensor, b: Tensor) -> bool:
    starts = a.data_ptr(), b.data_ptr()
    return max(starts) < min(starts[0] + a.nbytes, starts[1] + b.nbytes)


def _done(result: object) -> Steps:
    yield from ()
    return result


class Call:
    """One operation of one group. Name its outputs first, and then its inputs."""

    def __init__(self, name: str, group: ProcessGroup) -> None:
        self.name, self.group = name, group
        self.device: tcore.device | None = None
        self.on_nccl = False
        self.outputs: list[Tensor] = []
        self.finishers: list[Callable[[], object]] = []  # run in order, when the data has arrived
        self._written: list[Tensor] = []
        self._copies: list[tuple[Tensor, Tensor]] = []

    def check(self, tensor: object, name: str) -> Tensor:
        if not isinstance(tensor, Tensor):
            raise TypeError(f"{self.name}: {name} must be a Tensor, not {type(tensor).__name__}")
        if tensor.layout is not tcore.strided:
            raise NotImplementedError(f"{self.name} is not implemented for {tensor.layout} tensors")
        if self.device is None:
            if (backend := self.group._devices.get(tensor.device.type)) is None:
                raise RuntimeError(f"{self.name}: the group has no backend for {tensor.device}")
            self.device, self.on_nccl = tensor.device, backend == Backend.NCCL
        elif tensor.device != self.device:
            raise ValueError(f"{self.name}: got tensors on both {self.device} and {tensor.device}")
        return tensor

    def check_list(self, tensors: object, name: str) -> list[Tensor]:
        """One tensor for each rank."""
        if not isinstance(tensors, list | tuple):
            raise TypeError(f"{self.name}: {name} must be a list, not {type(tensors).__name__}")
        if len(tensors) != self.group.size():
            raise ValueError(
                f"{self.name}: {name} has {len(tensors)} tensors for {self.group.size()} ranks"
            )
        return [self.check(tensor, f"each of {name}") for tensor in tensors]

    def _is_usable(self, tensor: Tensor) -> bool:
        plain = tensor.is_contiguous() and not tensor.is_conj() and not tensor.is_neg()
        return plain and (tensor.is_cpu or self.on_nccl)

    def _staged(self, tensor: Tensor, fill: bool) -> Tensor:
        device = tensor.device if self.on_nccl else "cpu"
        staged = tcore.empty(tensor.shape, dtype=tensor.dtype, device=device)
        return staged.copy_(tensor) if fill else staged

    def output(self, tensor: Tensor, name: str = "tensor", read: bool = False) -> Tensor:
        """The vector to write to: the tensor's own memory, wherever that can be."""
        self.outputs.append(self.check(tensor, name))
        alias = tensor.detach()
        if self._is_usable(alias):
            flat = alias.view(-1)
            if not alias.is_inference():
                flat[:0].zero_()  # counts as a write, for autograd's check of saved tensors
        else:
            if any(n > 1 and not step for n, step in zip(alias.shape, alias.stride(), strict=True)):
                raise RuntimeError(f"{self.name}: elements of {name} share memory; clone() it")
            staged = self._staged(alias, read)
            self._copies.append((alias, staged))
            flat = staged.view(-1)
        flat.data_ptr()  # runs this thread's queued ops, which the progress thread cannot
        self._written.append(flat)
        return flat

    def input(self, tensor: Tensor, name: str = "tensor", may_overlap: bool = False) -> Tensor:
        alias = self.check(tensor, name).detach()
        if not self._is_usable(alias) or (
            not may_overlap and any(_overlap(alias, written) for written in self._written)
        ):
            alias = self._staged(alias, True)
        flat = alias.view(-1)
        flat.data_ptr()
        return flat

    def finish(self) -> list[Tensor]:
        if self.finishers or self._copies:
            with tcore.inference_mode():
                for finisher in self.finishers:
                    finisher()
                for tensor, staged in self._copies:
                    tensor.copy_(staged)
                for tensor in self.outputs:
                    tensor.data_ptr()
        return self.outputs

    def completed(self, result: Sequence[Tensor]) -> Work:
        progress = self.group._world.progress
        return progress.start(Work(progress, self.name, _done(result), 0, ()), Lane(), False)

    def run(
        self,
        detail: str,
        body: Callable[[Any], Steps],
        async_op: bool,
        balance: int = 0,
        seconds: float | None = None,
    ) -> Any:
        """Run `body(communicator)` once all ranks have made a call with the same `detail`."""
        group, progress = self.group, self.group._world.progress
        description = f"{self.name}({detail})" + " with NCCL" * self.on_nccl

        def steps() -> Steps:
            yield from group._mpi.agree(description, balance, group._ranks)
            unanswered.clear()
            if not self.on_nccl:
                yield from body(group._mpi)
                return self.finish()

        work = Work(progress, self.name, steps(), seconds or group._seconds, group._others)
        unanswered = work._is_unanswered
        progress.start(work, group._lane, background=async_op and not self.on_nccl)
        if self.on_nccl:  # the data moves in the order of the current stream, and nobody polls
            work.wait()
            assert self.device is not None
            list(body(_nccl.communicator(group, self.device, range(group.size()))))
            work = self.completed(self.finish())
        if async_op:
            return work
        work.wait()
        return None
