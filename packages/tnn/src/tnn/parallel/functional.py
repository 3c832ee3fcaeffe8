"""Collectives that gradients pass through: PyTorch's `torch.distributed.nn.functional`.

Each is linear, and its backward is another collective, so every rank must also run backward. The
gradients are those of the sum of all ranks' losses.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import tcore
import tcore.distributed as dist
from tautograd import Function
from tcore import Tensor
from tcore.distributed import ReduceOp

_Map = Callable[..., Tensor | tuple[Tensor, ...]]


class _Linear(Function):
    @staticmethod
    def forward(ctx: Any, apply: _Map, adjoint: _Map, *tensors: Tensor) -> Any:
        ctx.maps = adjoint, apply
        return apply(*tensors)

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> Any:
        found = _Linear.apply(*ctx.maps, *grads)
        return None, None, *(found if isinstance(found, tuple) else [found])


def _require_linear(name: str, op: Any, *tensors: Tensor) -> None:
    needs_grad = tcore.is_grad_enabled() and any(tensor.requires_grad for tensor in tensors)
    if needs_grad and op not in (ReduceOp.SUM, ReduceOp.AVG):
        raise NotImplementedError(f"{name}: only SUM and AVG have a gradient, not {op}")


def _zeros(like: Tensor, group: Any) -> tuple[Tensor, ...]:
    return tuple(like.new_zeros(like.shape) for _ in range(dist.get_world_size(group)))


def _broadcast_and_reduce(root: int, op: Any, group: Any) -> tuple[_Map, _Map]:
    def from_root(tensor: Tensor) -> Tensor:
        dist.broadcast(result := tensor.clone(), root, group)
        return result / dist.get_world_size(group) if op == ReduceOp.AVG else result

    def to_root(tensor: Tensor) -> Tensor:
        dist.reduce(result := tensor.clone(), root, op, group)
        return result if dist.get_rank() == root else result.zero_()

    return from_root, to_root


def _scatter_and_gather(root: int, group: Any) -> tuple[_Map, _Map]:
    def from_root(*tensors: Tensor) -> Tensor:
        result = tcore.empty_like(tensors[0])
        dist.scatter(result, tensors if dist.get_rank() == root else None, root, group)
        return result

    def to_root(tensor: Tensor) -> tuple[Tensor, ...]:
        results = _zeros(tensor, group)
        dist.gather(tensor, results if dist.get_rank() == root else None, root, group)
        return results

    return from_root, to_root


def _all_gather_and_reduce_scatter(op: Any, group: Any) -> tuple[_Map, _Map]:
    def gathered(tensor: Tensor) -> tuple[Tensor, ...]:
        results = _zeros(tensor, group)
        dist.all_gather(results, tensor / len(results) if op == ReduceOp.AVG else tensor, group)
        return results

    def reduced(*tensors: Tensor) -> Tensor:
        dist.reduce_scatter(result := tcore.empty_like(tensors[0]), tensors, op, group)
        return result

    return gathered, reduced


def all_reduce(tensor: Tensor, op: Any = ReduceOp.SUM, group: Any = None) -> Any:
    """The reduction of every rank's tensor, on each rank."""

    def reduced(tensor: Tensor) -> Tensor:
        dist.all_reduce(result := tensor.clone(), op, group)
        return result

    _require_linear("all_reduce", op, tensor)
    return _Linear.apply(reduced, reduced, tensor)


def broadcast(tensor: Tensor, src: int, group: Any = None) -> Any:
    """The tensor of rank `src`, on each rank."""
    return _Linear.apply(*_broadcast_and_reduce(src, ReduceOp.SUM, group), tensor)


def reduce(tensor: Tensor, dst: int, op: Any = ReduceOp.SUM, group: Any = None) -> Any:
    """The reduction of every rank's tensor on rank `dst`, and zeros on the others."""
    _require_linear("reduce", op, tensor)
    return _Linear.apply(*_broadcast_and_reduce(dst, op, group)[::-1], tensor)


def scatter(tensors: Sequence[Tensor], src: int = 0, group: Any = None) -> Any:
    """This rank's item of the list on rank `src`. The other lists only give the shapes."""
    return _Linear.apply(*_scatter_and_gather(src, group), *tensors)


def gather(tensor: Tensor, dst: int = 0, group: Any = None) -> Any:
    """A tuple of every rank's tensor on rank `dst`, and of zeros on the others."""
    return _Linear.apply(*_scatter_and_gather(dst, group)[::-1], tensor)


def all_gather(tensor: Tensor, group: Any = None) -> Any:
    """A tuple of every rank's tensor, on each rank."""
    return _Linear.apply(*_all_gather_and_reduce_scatter(ReduceOp.SUM, group), tensor)


def reduce_scatter(
    output: Tensor, input_list: Sequence[Tensor], op: Any = ReduceOp.SUM, group: Any = None
) -> Tensor:
    """Write to `output` the reduction of this rank's item of every rank's list."""
    _require_linear("reduce_scatter", op, *input_list)
    maps = _all_gather_and_reduce_scatter(op, group)[::-1]
    return output.copy_(_Linear.apply(*maps, *input_list))


def all_to_all(
    output_tensor_list: Sequence[Tensor], input_tensor_list: Sequence[Tensor], group: Any = None
) -> tuple[Tensor, ...]:
    """Send each rank its item of the inputs, and write what each sends to the outputs."""

    def into(like: Sequence[Tensor]) -> _Map:
        shapes = [tensor.shape for tensor in like]

        def exchanged(*tensors: Tensor) -> tuple[Tensor, ...]:
            results = tuple(tensors[0].new_empty(shape) for shape in shapes)
            dist.all_to_all(results, tensors, group)
            return results

        return exchanged

    found = _Linear.apply(into(output_tensor_list), into(input_tensor_list), *input_tensor_list)
    return tuple(map(Tensor.copy_, output_tensor_list, found))


def all_to_all_single(
    output: Tensor,
    input: Tensor,
    output_split_sizes: Sequence[int] | None = None,
    input_split_sizes: Sequence[int] | None = None,
    group: Any = None,
) -> Tensor:
    """`all_to_all` on runs of rows, which are equal unless their sizes are given."""

    def into(shape: Sequence[int], received: Any, sent: Any) -> _Map:
        def exchanged(tensor: Tensor) -> Tensor:
            dist.all_to_all_single(result := tensor.new_empty(shape), tensor, received, sent, group)
            return result

        return exchanged

    splits = output_split_sizes, input_split_sizes
    maps = into(output.shape, *splits), into(input.shape, *splits[::-1])
    return output.copy_(_Linear.apply(*maps, input))
