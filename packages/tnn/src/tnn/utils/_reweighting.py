"""What the tools that replace a weight by a function of other tensors share."""

from __future__ import annotations

from typing import Any, TypeVar

import tcore
from tcore import Tensor
from tnn.modules.module import Module
from tnn.parameter import is_lazy

T = TypeVar("T")


def shaped_weight(op: str, module: Module, name: str) -> Tensor:
    weight = getattr(module, name, None)
    if not isinstance(weight, Tensor):
        raise ValueError(f"{op}: {type(module).__name__} has no tensor named {name!r}")
    if is_lazy(weight):
        raise ValueError(f"{op}: {name!r} has no shape yet; call the lazy module once first")
    return weight


def find_hook(module: Module, kind: type[T], name: str) -> tuple[int, T] | None:
    """The forward pre-hook of that class which computes the tensor `name`, with its key."""
    for key, hook in module._forward_pre_hooks.items():
        if isinstance(hook, kind) and name in (vars(hook).get(a) for a in ("name", "_tensor_name")):
            return key, hook
    return None


def remove_hook(op: str, module: Module, kind: type[Any], name: str) -> None:
    found = find_hook(module, kind, name)
    if found is None:
        raise ValueError(f"{op}: there is nothing to remove from {name!r} of {module._get_name()}")
    key, hook = found
    hook.remove(module)
    del module._forward_pre_hooks[key]


def norm_except(weight: Tensor, dim: int) -> Tensor:
    """The norm of each slice along `dim`, shaped to broadcast. -1 gives the norm of the whole."""
    if dim == -1:
        return tcore.linalg.vector_norm(weight)
    weight.size(dim)  # raises if there is no such dimension
    others = [axis for axis in range(weight.dim()) if axis != dim % weight.dim()]
    return tcore.linalg.vector_norm(weight, 2, others, True) if others else weight.abs()


def with_norm(direction: Tensor, norm: Tensor, dim: int) -> Tensor:
    return direction * (norm / norm_except(direction, dim))


def output_dim(module: Module) -> int:
    """The dimension of a layer's weight that counts its outputs."""
    return int(getattr(module, "transposed", False) is True)


def as_matrix(weight: Tensor, dim: int) -> Tensor:
    return weight.movedim(dim, 0).reshape(weight.shape[dim], -1)


def unit(vector: Tensor, eps: float) -> Tensor:
    return vector / tcore.linalg.vector_norm(vector).clamp_min(eps)


def starting_vectors(matrix: Tensor, eps: float) -> tuple[Tensor, Tensor]:
    left, right = (unit(matrix.new_empty(size).normal_(), eps) for size in matrix.shape)
    return left, right


def power_iterate(matrix: Tensor, first: Tensor, second: Tensor, steps: int, eps: float) -> None:
    """Move two vectors, in place and in that order, towards the leading singular pair."""
    with tcore.no_grad():
        for _ in range(steps):
            first.copy_(unit(tcore.mv(matrix, second), eps))
            second.copy_(unit(tcore.mv(matrix.mH, first), eps))


def singular_value(matrix: Tensor, left: Tensor, right: Tensor) -> Tensor:
    # Copies, since another call may update the vectors before this one's backward pass.
    return tcore.vdot(left.clone(), tcore.mv(matrix, right.clone()))


def check_iterations(count: int) -> None:
    if count <= 0:
        raise ValueError(f"spectral_norm: n_power_iterations must be positive, got {count}")
