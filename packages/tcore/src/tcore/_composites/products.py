"""Products that reduce to `mm` or to a broadcast multiplication."""

from __future__ import annotations

import math
from collections.abc import Sequence

import tcore
from tcore import Tensor, ops
from tcore._composites.views import wrap_dims
from tcore._slabs import is_large_plain
from tcore._widening import HALVES, Slabs, slabbed, wide


def _shapes(*tensors: Tensor) -> str:
    return " and ".join(str(tuple(tensor.shape)) for tensor in tensors)


def tensordot(a: Tensor, b: Tensor, dims_a: Sequence[int], dims_b: Sequence[int]) -> Tensor:
    if len(dims_a) != len(dims_b):
        raise RuntimeError(f"the lists of dimensions {dims_a} and {dims_b} differ in length")
    if a.dtype != b.dtype:
        raise RuntimeError(f"the tensors must have one dtype, not {a.dtype} and {b.dtype}")
    dims_a, dims_b = wrap_dims(dims_a, a.ndim), wrap_dims(dims_b, b.ndim)
    for i, j in zip(dims_a, dims_b, strict=True):
        if a.size(i) == b.size(j):
            continue
        if a.size(i) == 1:
            b = b.sum(j, keepdim=True, dtype=b.dtype)
        elif b.size(j) == 1:
            a = a.sum(i, keepdim=True, dtype=a.dtype)
        else:
            raise RuntimeError(
                f"cannot pair dimension {i} with {j} for the shapes {_shapes(a, b)}: "
                "the sizes must be equal or 1"
            )
    free_a = [dim for dim in range(a.ndim) if dim not in dims_a]
    free_b = [dim for dim in range(b.ndim) if dim not in dims_b]
    rows, columns = [a.shape[dim] for dim in free_a], [b.shape[dim] for dim in free_b]
    depth = math.prod(a.shape[dim] for dim in dims_a)
    left = a.permute(free_a + dims_a).reshape(math.prod(rows), depth)
    right = b.permute(dims_b + free_b).reshape(depth, math.prod(columns))
    if len(left) == 1 == right.shape[1]:  # one number, which autocast does not lower
        return ops._unsafe_view(ops.dot(left.squeeze(0), right.squeeze(1)), rows + columns)
    return ops._unsafe_view(ops.mm(left, right), rows + columns)


def inner(input: Tensor, other: Tensor) -> Tensor:
    if not input.ndim or not other.ndim:
        return input * other
    if input.shape[-1] != other.shape[-1]:
        raise RuntimeError(f"the shapes {_shapes(input, other)} must end in the same size")
    return tensordot(input, other, [-1], [-1])


def vdot(input: Tensor, other: Tensor) -> Tensor:
    fits = input.ndim == 1 and input.shape == other.shape
    if not (fits and input.is_complex() and is_large_plain(input, other)):
        return ops.dot(ops.conj(input), other)
    pairs = zip(input.chunk(64), other.chunk(64), strict=True)
    return tcore.stack([ops.dot(ops.conj(a), b) for a, b in pairs]).sum()


def chain_matmul(matrices: Sequence[Tensor]) -> Tensor:
    if not matrices or any(matrix.ndim != 2 for matrix in matrices):
        raise RuntimeError(f"expected one or more matrices, but got {_shapes(*matrices) or 'none'}")
    return ops.linalg_multi_dot(matrices) if len(matrices) > 1 else matrices[0].clone()


def kron(input: Tensor, other: Tensor) -> Tensor:
    rank = max(input.ndim, other.ndim)
    blocks, within = ((1,) * (rank - t.ndim) + tuple(t.shape) for t in (input, other))
    # Sizes of 1 are left out, so that the rank need not double.
    pairs = list(zip(blocks, within, strict=True))
    left = [size for m, n in pairs for size in [m] * (m != 1) + [1] * (n != 1)]
    right = [size for m, n in pairs for size in [1] * (m != 1) + [n] * (n != 1)]
    dtype = tcore.result_type(input, other)
    a, b = input.to(dtype).contiguous().view(left), other.to(dtype).contiguous().view(right)
    # Short rows are slow, so the last two dimensions are joined if that leaves the factors small.
    if min(math.prod(blocks[:-1]), math.prod(within[:-1])) >= 8 and min(pairs[-1]) > 1:
        a = a.expand(*left[:-1], within[-1]).flatten(-2)
        b = b.expand(*right[:-2], blocks[-1], -1).flatten(-2)
    return ops._unsafe_view(a * b, [m * n for m, n in pairs])


def addbmm(input: Tensor, batch1: Tensor, batch2: Tensor, beta: complex, alpha: complex) -> Tensor:
    if batch1.ndim != 3 or batch2.ndim != 3 or batch1.shape[::2] != batch2.shape[:2]:
        raise RuntimeError(
            f"expected the shapes (b, n, m) and (b, m, p), not {_shapes(batch1, batch2)}"
        )

    def added(total: Tensor, a: Tensor, b: Tensor, factor: complex) -> Tensor:
        return ops.addmm(
            total, a.transpose(0, 1).flatten(1), b.flatten(0, 1), beta=factor, alpha=alpha
        )

    # Joining the matrices copies them, so a batch that outweighs the result goes in parts.
    is_long = len(batch1) > 1 and batch1.shape[0] * batch1.shape[2] > 4 * batch2.shape[2]
    if not (
        is_long
        and input.dtype == batch1.dtype == batch2.dtype
        and is_large_plain(batch1, batch2, input)
    ):
        return added(input, batch1, batch2, beta)
    total = wide(input)
    for i, (a, b) in enumerate(zip(batch1.chunk(64), batch2.chunk(64), strict=True)):
        total = added(total, wide(a), wide(b), 1 if i else beta)
    return total.to(input.dtype)


def _rows_of_addr(input: Tensor, vec1: Tensor, vec2: Tensor, *_: complex) -> Slabs | None:
    whole = vec1.ndim == vec2.ndim == 1 and input.shape == (*vec1.shape, *vec2.shape)
    return Slabs(2, (1,)) if whole else None


@slabbed(_rows_of_addr)
def addr(input: Tensor, vec1: Tensor, vec2: Tensor, beta: complex, alpha: complex) -> Tensor:
    dtype = tcore.promote_types(input.dtype, tcore.promote_types(vec1.dtype, vec2.dtype))
    for name, factor in (("beta", beta), ("alpha", alpha)):
        kind = {bool: tcore.bool, int: tcore.int64, float: tcore.float64}.get(type(factor))
        if kind is tcore.bool:
            fits = dtype == tcore.bool
        else:
            fits = kind is tcore.int64 or tcore.can_cast(kind or tcore.complex128, dtype)
        if not fits:
            raise RuntimeError(f"{name} is {factor}, which does not suit a result of {dtype}")
    product = ops.outer(vec1.to(dtype), vec2.to(dtype))
    input = input.to(dtype).expand(product.shape)
    if dtype == tcore.bool:
        return (input & bool(beta)) | (product & bool(alpha))
    if beta == 0:
        # Masking, unlike leaving it out, still gives `input` its gradient of zero.
        input = input.masked_fill(input.new_ones((), dtype=tcore.bool), 0)
    return ops.add(product if alpha == 1 else product * alpha, input, alpha=beta)


def trace(input: Tensor) -> Tensor:
    if input.ndim != 2:
        raise RuntimeError(f"expected a matrix, but the shape is {tuple(input.shape)}")
    return input.diagonal().sum()


def _factors_in(a: Tensor, b: Tensor, out_dtype: tcore.dtype) -> tuple[Tensor, Tensor]:
    if a.is_cpu:
        raise NotImplementedError("out_dtype is not implemented on the CPU; cast the operands")
    widens = a.dtype in HALVES and out_dtype is tcore.float32
    if a.dtype != b.dtype or not (widens or out_dtype is a.dtype):
        raise RuntimeError(
            f"out_dtype must be the operands' dtype, or float32 for halves, but {a.dtype} and"
            f" {b.dtype} are to give {out_dtype}"
        )
    return a.to(out_dtype), b.to(out_dtype)


def mm_in(a: Tensor, b: Tensor, out_dtype: tcore.dtype) -> Tensor:
    return tcore.mm(*_factors_in(a, b, out_dtype))


def bmm_in(a: Tensor, b: Tensor, out_dtype: tcore.dtype) -> Tensor:
    return tcore.bmm(*_factors_in(a, b, out_dtype))


def addmm_in(
    input: Tensor, a: Tensor, b: Tensor, out_dtype: tcore.dtype, beta: complex, alpha: complex
) -> Tensor:
    return input.to(out_dtype).addmm(*_factors_in(a, b, out_dtype), beta=beta, alpha=alpha)


def baddbmm_in(
    input: Tensor, a: Tensor, b: Tensor, out_dtype: tcore.dtype, beta: complex, alpha: complex
) -> Tensor:
    return input.to(out_dtype).baddbmm(*_factors_in(a, b, out_dtype), beta=beta, alpha=alpha)
