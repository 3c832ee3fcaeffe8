"""The collectives that combine tensors."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import tcore
from tcore import Tensor
from tcore.distributed._call import Call, describe, member_of
from tcore.distributed._constants import ReduceOp, ScaledSum, supports_complex
from tcore.distributed._groups import ProcessGroup, peer_in
from tcore.distributed._progress import Steps

_BITWISE = ReduceOp.BAND, ReduceOp.BOR, ReduceOp.BXOR


class _Reduction:
    """An average or a scaled sum is a sum with a step after or before it."""

    def __init__(self, call: Call, op: ReduceOp | ScaledSum, dtype: tcore.dtype) -> None:
        if not isinstance(op, ReduceOp | ScaledSum) or op is ReduceOp.PREMUL_SUM:
            raise TypeError(f"{call.name}: op must be a ReduceOp or PREMUL_SUM(factor), not {op!r}")
        inexact, scaled = dtype.is_floating_point or dtype.is_complex, isinstance(op, ScaledSum)
        if (
            (dtype.is_complex and not supports_complex(op))
            or (inexact and op in _BITWISE)
            or (scaled and not inexact)
            or (dtype is tcore.bool and op is ReduceOp.AVG)
        ):
            raise ValueError(f"{call.name}: {op} does not apply to {dtype} tensors")
        self._call, self._op = call, op
        self.label = op.name if isinstance(op, ReduceOp) else "PREMUL_SUM"
        self.base = op if isinstance(op, ReduceOp) and op is not ReduceOp.AVG else ReduceOp.SUM

    def source(self, flat: Tensor, in_place: bool) -> Tensor:
        flat = self._real(flat)
        if isinstance(self._op, ScaledSum):
            with tcore.inference_mode():
                flat = flat.mul_(self._op.factor) if in_place else flat * self._op.factor
                flat.data_ptr()
        return flat

    def target(self, flat: Tensor) -> Tensor:
        flat = self._real(flat)
        if self._op is ReduceOp.AVG:
            size, mode = self._call.group.size(), None if flat.is_floating_point() else "trunc"
            self._call.finishers.append(lambda: flat.div_(size, rounding_mode=mode))
        return flat

    @staticmethod
    def _real(flat: Tensor) -> Tensor:
        return tcore.view_as_real(flat).view(-1) if flat.is_complex() else flat


def _all_reduce(call: Call, tensors: Sequence[Tensor], op: Any, async_op: bool) -> Any:
    reductions = [_Reduction(call, op, call.check(tensor, "tensor").dtype) for tensor in tensors]
    flats = [call.output(tensor, read=True) for tensor in tensors]
    flats = [r.target(r.source(flat, True)) for r, flat in zip(reductions, flats, strict=True)]

    def body(communicator: Any) -> Steps:
        for flat in flats:
            yield from communicator.all_reduce(flat, reductions[0].base)

    return call.run(f"{', '.join(map(describe, tensors))}, {reductions[0].label}", body, async_op)


def all_reduce(
    tensor: Tensor,
    op: ReduceOp | ScaledSum = ReduceOp.SUM,
    group: ProcessGroup | None = None,
    async_op: bool = False,
) -> Any:
    """Replace `tensor`, on every rank, with the reduction of them all.

    Like every collective, it returns a `Work` if `async_op` is set, and otherwise None.
    """
    if (group := member_of(group, "all_reduce")) is None:
        return None
    return _all_reduce(Call("all_reduce", group), [tensor], op, async_op)


def all_reduce_coalesced(
    tensors: Sequence[Tensor],
    op: ReduceOp | ScaledSum = ReduceOp.SUM,
    group: ProcessGroup | None = None,
    async_op: bool = False,
) -> Any:
    """`all_reduce` of several tensors. With `async_op`, this returns a future."""
    if (group := member_of(group, "all_reduce_coalesced")) is None:
        return None
    if not (listed := [tensors] if isinstance(tensors, Tensor) else list(tensors)):
        raise ValueError("all_reduce_coalesced: expected at least one tensor")
    work = _all_reduce(Call("all_reduce_coalesced", group), listed, op, async_op)
    return work and work.get_future()


def reduce(
    tensor: Tensor,
    dst: int | None = None,
    op: ReduceOp | ScaledSum = ReduceOp.SUM,
    group: ProcessGroup | None = None,
    async_op: bool = False,
    group_dst: int | None = None,
) -> Any:
    """Replace `tensor` on rank `dst` with the reduction. The other ranks' stay as they are."""
    if (group := member_of(group, "reduce")) is None:
        return None
    call, root = Call("reduce", group), peer_in(group, "reduce", "dst", dst, group_dst)
    reduction = _Reduction(call, op, call.check(tensor, "tensor").dtype)
    if root == group.rank():
        input = reduction.source(call.output(tensor, read=True), True)
        output = reduction.target(input)
    else:
        input, output = reduction.source(call.input(tensor), False), None
        call.outputs.append(tensor)
    detail = f"{describe(tensor)}, {reduction.label}, dst={group._ranks[root]}"
    return call.run(detail, lambda c: c.reduce(output, input, reduction.base, root), async_op)


def _reduce_scatter(
    call: Call, output: Tensor, inputs: Sequence[Tensor], op: Any, async_op: bool
) -> Any:
    rank, reduction = call.group.rank(), _Reduction(call, op, output.dtype)
    if any(part.dtype != output.dtype for part in inputs) or inputs[rank].numel() != output.numel():
        raise ValueError(
            f"{call.name}: the output has {describe(output)}, and this rank's part of the input"
            f" has {describe(inputs[rank])}; all parts must have the output's dtype"
        )
    target = reduction.target(call.output(output, "output"))
    parts = [reduction.source(call.input(part, "input"), False) for part in inputs]

    def body(communicator: Any) -> Steps:
        for root, part in enumerate(parts):
            own = target if root == rank else None
            yield from communicator.reduce(own, part, reduction.base, root)

    sizes = [part.numel() for part in inputs]
    return call.run(f"{reduction.label}, {output.dtype._name}, parts of {sizes}", body, async_op)


def reduce_scatter(
    output: Tensor,
    input_list: Sequence[Tensor],
    op: ReduceOp | ScaledSum = ReduceOp.SUM,
    group: ProcessGroup | None = None,
    async_op: bool = False,
) -> Any:
    """Give rank *i* the reduction of every rank's ``input_list[i]``."""
    if (group := member_of(group, "reduce_scatter")) is None:
        return None
    call = Call("reduce_scatter", group)
    call.check(output, "output")
    return _reduce_scatter(call, output, call.check_list(input_list, "input_list"), op, async_op)


def reduce_scatter_tensor(
    output: Tensor,
    input: Tensor,
    op: ReduceOp | ScaledSum = ReduceOp.SUM,
    group: ProcessGroup | None = None,
    async_op: bool = False,
) -> Any:
    """`reduce_scatter`, with the parts stacked or concatenated along the first dimension."""
    if (group := member_of(group, "reduce_scatter_tensor")) is None:
        return None
    call, size = Call("reduce_scatter_tensor", group), group.size()
    if call.check(input, "input").numel() != size * call.check(output, "output").numel():
        raise RuntimeError(
            f"reduce_scatter_tensor: the input, {list(input.shape)}, must be {size} times the size"
            f" of the output, {list(output.shape)}"
        )
    parts = input.detach().reshape(size, output.numel()).unbind()
    return _reduce_scatter(call, output, parts, op, async_op)
