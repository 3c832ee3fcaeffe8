"""Public functions whose arguments the schema cannot spell, such as any number of tensors."""

from __future__ import annotations

import operator
import warnings
from collections.abc import Callable, Sequence
from typing import Any, cast, overload

import tcore
from tcore._C import Size
from tcore._tensor import Tensor


def broadcast_tensors(*tensors: Tensor) -> tuple[Tensor, ...]:
    """Views of the tensors, all expanded to their common shape.

    >>> [tuple(t.shape) for t in tcore.broadcast_tensors(tcore.ones(2, 1), tcore.ones(3))]
    [(2, 3), (2, 3)]
    """
    return tuple(tcore.ops.broadcast_tensors(tensors))


def meshgrid(
    *tensors: Tensor | Sequence[Tensor], indexing: str | None = None
) -> tuple[Tensor, ...]:
    """For vectors of coordinates, a view of each that covers their whole grid.

    Vector `i` runs along dimension `i`; `indexing="xy"` exchanges the first two.

    >>> tcore.meshgrid(tcore.arange(2), tcore.arange(3), indexing="ij")[0]
    tensor([[0, 0, 0],
            [1, 1, 1]])
    """
    listed = len(tensors) == 1 and isinstance(tensors[0], list | tuple)
    vectors = cast("Sequence[Tensor]", tensors[0] if listed else tensors)
    return tuple(tcore.ops.meshgrid(vectors, indexing="ij" if indexing is None else indexing))


def _for_each(op: Callable[[Tensor], Tensor], given: Sequence[Any]) -> Tensor | tuple[Tensor, ...]:
    if len(given) == 1 and not isinstance(given[0], list | tuple):
        return op(given[0])
    return tuple(map(op, given[0] if len(given) == 1 else given))


@overload
def atleast_1d(tensor: Tensor, /) -> Tensor: ...
@overload
def atleast_1d(tensors: Sequence[Tensor], /) -> tuple[Tensor, ...]: ...
@overload
def atleast_1d(first: Tensor, second: Tensor, /, *rest: Tensor) -> tuple[Tensor, ...]: ...
def atleast_1d(*tensors: Any) -> Tensor | tuple[Tensor, ...]:
    """Each tensor, with a scalar viewed as a vector.

    >>> tuple(tcore.atleast_1d(tcore.tensor(5)).shape)
    (1,)
    """
    return _for_each(tcore.ops.atleast_1d, tensors)


@overload
def atleast_2d(tensor: Tensor, /) -> Tensor: ...
@overload
def atleast_2d(tensors: Sequence[Tensor], /) -> tuple[Tensor, ...]: ...
@overload
def atleast_2d(first: Tensor, second: Tensor, /, *rest: Tensor) -> tuple[Tensor, ...]: ...
def atleast_2d(*tensors: Any) -> Tensor | tuple[Tensor, ...]:
    """Each tensor, with a scalar or a vector viewed as a row.

    >>> tuple(tcore.atleast_2d(tcore.ones(3)).shape)
    (1, 3)
    """
    return _for_each(tcore.ops.atleast_2d, tensors)


@overload
def atleast_3d(tensor: Tensor, /) -> Tensor: ...
@overload
def atleast_3d(tensors: Sequence[Tensor], /) -> tuple[Tensor, ...]: ...
@overload
def atleast_3d(first: Tensor, second: Tensor, /, *rest: Tensor) -> tuple[Tensor, ...]: ...
def atleast_3d(*tensors: Any) -> Tensor | tuple[Tensor, ...]:
    """`atleast_2d` of each tensor, with a matrix then given a last dimension of size 1.

    >>> tuple(tcore.atleast_3d(tcore.ones(3)).shape)
    (1, 3, 1)
    """
    return _for_each(tcore.ops.atleast_3d, tensors)


def broadcast_shapes(*shapes: int | Sequence[int]) -> Size:
    """The shape that tensors of these shapes broadcast to.

    >>> tcore.broadcast_shapes((2, 1), 3)
    tcore.Size([2, 3])
    """
    common: list[int] = []
    for shape in shapes:
        if not isinstance(shape, int | tuple | list):
            raise TypeError(f"broadcast_shapes: a shape is an int or a tuple, not {shape!r}")
        given = [shape] if isinstance(shape, int) else shape
        sizes = [n if isinstance(n, int) else operator.index(n) for n in given]  # keeps traced ones
        common[:0] = [1] * (len(sizes) - len(common))
        for dim, size in enumerate(sizes, -len(sizes)):
            if size < 0:
                raise ValueError(f"broadcast_shapes: the shape {shape} has a negative size")
            # A trace insists on the outcome of each comparison of a traced size, so those go last.
            if type(common[dim]) is int and common[dim] == 1:
                common[dim] = size
            elif (type(size) is int and size == 1) or size in (common[dim], 1):
                continue
            elif common[dim] == 1:
                common[dim] = size
            else:
                raise RuntimeError(
                    f"broadcast_shapes: cannot broadcast {shapes}: dimension {dim} has the sizes "
                    f"{common[dim]} and {size}, which must be equal or 1"
                )
    return Size(common)


def block_diag(*tensors: Tensor) -> Tensor:
    """A matrix with the tensors along its diagonal, vectors as rows, and zeros elsewhere.

    >>> tcore.block_diag(tcore.tensor([1, 2]), tcore.tensor(3))
    tensor([[1, 2, 0],
            [0, 0, 3]])
    """
    return tcore.ops.block_diag(tensors)


def cartesian_prod(*tensors: Tensor) -> Tensor:
    """A row for each way to take one element of each vector. A lone vector is returned itself.

    >>> tcore.cartesian_prod(tcore.tensor([1, 2]), tcore.tensor([5]))
    tensor([[1, 5],
            [2, 5]])
    """
    return tcore.ops.cartesian_prod(tensors)


def chain_matmul(*matrices: Tensor, out: Tensor | None = None) -> Tensor:
    """Deprecated: `linalg.multi_dot` of the matrices.

    >>> tcore.chain_matmul(tcore.ones(1, 2), tcore.ones(2, 3), tcore.ones(3, 1))
    tensor([[6.]])
    """
    warnings.warn("chain_matmul is deprecated; use linalg.multi_dot", stacklevel=2)
    op = tcore.ops.chain_matmul
    return op(matrices) if out is None else op.out(matrices, out=out)


def tensordot(
    a: Tensor,
    b: Tensor,
    dims: int | Tensor | Sequence[Sequence[int]] = 2,
    out: Tensor | None = None,
) -> Tensor:
    """Sum products over the last `dims` dimensions of `a` and the first of `b`, or over two lists.

    >>> tuple(tcore.tensordot(tcore.ones(2, 3), tcore.ones(4, 2), ([0], [1])).shape)
    (3, 4)
    """
    if isinstance(dims, Tensor):
        dims = int(dims) if dims.numel() == 1 else dims.tolist()
    if isinstance(dims, int):
        if not 0 <= dims <= min(a.ndim, b.ndim):
            raise RuntimeError(
                f"tensordot: dims must be from 0 to {min(a.ndim, b.ndim)} for the shapes "
                f"{tuple(a.shape)} and {tuple(b.shape)}, not {dims}"
            )
        dims = [list(range(-dims, 0)), list(range(dims))]
    if not isinstance(dims, list | tuple):
        raise RuntimeError(f"tensordot: dims must be an int or two lists, not {dims!r}")
    if len(dims) != 2:
        raise ValueError(f"tensordot: dims must have a list for each tensor, but it is {dims}")
    op = tcore.ops.tensordot
    return op(a, b, dims[0], dims[1]) if out is None else op.out(a, b, dims[0], dims[1], out=out)


_SUBSCRIPTS = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"


def _spelled(sublist: Sequence[Any]) -> str:
    if any(item is not ... and item not in range(len(_SUBSCRIPTS)) for item in sublist):
        raise ValueError(f"einsum: a sublist holds ints from 0 to 51 and `...`, not {sublist}")
    return "".join("..." if item is ... else _SUBSCRIPTS[item] for item in sublist)


def einsum(*args: Any) -> Tensor:
    """Multiply tensors whose dimensions are named by letters, and sum over those not in the result.

    `...` stands for any other dimensions, which broadcast. Without `->`, the result has those and
    then, in alphabetical order, the letters used once. In place of an equation, each tensor may be
    followed by a list of numbers, with a last list for the result. Three or more operands are
    multiplied in an order that keeps the intermediate results small.

    >>> x = tcore.tensor([[1, 2], [3, 4]])
    >>> tcore.einsum("ij,ij->i", x, x), tcore.einsum(x, [0, 0])
    (tensor([ 5, 25]), tensor(5))
    """
    if len(args) < 2:
        raise ValueError("einsum: expected an equation and operands, or operands with sublists")
    if not isinstance(args[0], Tensor):
        listed = len(args) == 2 and isinstance(args[1], list | tuple)
        return tcore.ops.einsum(args[0], args[1] if listed else args[1:])
    equation = ",".join(map(_spelled, args[1::2]))
    if len(args) % 2:
        equation += f"->{_spelled(args[-1])}"
    return tcore.ops.einsum(equation, args[:-1:2])
