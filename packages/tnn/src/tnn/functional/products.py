"""Matrix products for mixtures of experts, and for operands stored with scales."""

from __future__ import annotations

import enum
from collections.abc import Sequence
from itertools import pairwise

import tcore
from tcore import Tensor, ops
from tcore.overrides import composite

__all__ = ["ScalingType", "SwizzleType", "grouped_mm", "scaled_mm"]


class ScalingType(enum.Enum):
    """Which elements of an operand share a scale."""

    TensorWise = 0
    RowWise = 1
    BlockWise1x16 = 2
    BlockWise1x32 = 3
    BlockWise1x128 = 4
    BlockWise128x128 = 5


class SwizzleType(enum.Enum):
    """How scales are laid out in memory."""

    NO_SWIZZLE = 0
    SWIZZLE_32_4_4 = 1


def _group_sizes(offs: Tensor, length: int, groups: int | None) -> list[int]:
    """The size of each group, and then of what is left over."""
    if offs.dim() != 1 or offs.dtype != tcore.int32 or groups not in (None, len(offs)):
        raise RuntimeError(
            f"offs must be an int32 vector with the end of each group, got {offs.dtype} "
            f"of shape {tuple(offs.shape)}" + ("" if groups is None else f" for {groups} groups")
        )
    ends = [0] * len(offs) if offs.is_meta else offs.tolist()
    sizes = [end - start for start, end in pairwise([0, *ends, length])]
    if min(sizes) < 0 or not ends:
        raise RuntimeError(f"offs must rise from 0 to at most {length}, got {ends}")
    return sizes


@composite
def grouped_mm(
    mat_a: Tensor,
    mat_b: Tensor,
    *,
    offs: Tensor | None = None,
    bias: Tensor | None = None,
    out_dtype: tcore.dtype | None = None,
) -> Tensor:
    """One product for each group. An operand is a stack of matrices, or one that `offs` cuts.

    Beside a stack, the rows of `mat_a` or the columns of `mat_b` are cut, and the products joined;
    any after the last group give zeros. Two matrices are cut along their inner dimension.

    >>> experts, ends = tcore.ones(2, 4, 4).cumsum(0), tcore.tensor([1, 3], dtype=tcore.int32)
    >>> tnn.functional.grouped_mm(tcore.ones(3, 4), experts, offs=ends)[:, 0]
    tensor([4., 8., 8.])
    """
    ranks = mat_a.dim(), mat_b.dim()
    if not set(ranks) <= {2, 3} or (offs is None) != (ranks == (3, 3)):
        raise RuntimeError(
            "needs operands of 2 or 3 dimensions, and offs unless both have 3; got "
            f"{tuple(mat_a.shape)} and {tuple(mat_b.shape)} with{'out' * (offs is None)} offs"
        )
    if bias is not None:
        raise NotImplementedError("bias is not implemented: add it to the result")
    if out_dtype not in (None, mat_a.dtype):
        raise RuntimeError(f"out_dtype must be the operands' {mat_a.dtype}, got {out_dtype}")
    if offs is None:
        return ops.bmm(mat_a, mat_b)
    if ranks == (2, 2):
        sizes = _group_sizes(offs, mat_a.shape[1], None)
        pairs = zip(mat_a.split(sizes, 1)[:-1], mat_b.split(sizes)[:-1], strict=True)
        return ops.stack([a @ b for a, b in pairs])
    if ranks == (3, 2):
        return grouped_mm(mat_b.t(), mat_a.mT, offs=offs).t().contiguous()
    *groups, rest = mat_a.split(_group_sizes(offs, len(mat_a), len(mat_b)))
    products = [a @ b for a, b in zip(groups, mat_b.unbind(), strict=True)]
    return ops.cat([*products, rest.new_zeros(len(rest), mat_b.shape[2])])


def _scales(
    matrix: Tensor,
    scale: Tensor,
    recipe: ScalingType,
    swizzle: SwizzleType | None,
    shape: tuple[int, ...],
) -> Tensor:
    if recipe not in (ScalingType.TensorWise, ScalingType.RowWise):
        raise NotImplementedError(f"{recipe} is not implemented: use TensorWise or RowWise")
    if swizzle not in (None, SwizzleType.NO_SWIZZLE):
        raise NotImplementedError(f"{swizzle} is not implemented: use NO_SWIZZLE")
    shape = shape if recipe is ScalingType.RowWise else (1, 1)
    if matrix.dim() != 2 or scale.numel() != shape[0] * shape[1]:
        raise RuntimeError(
            f"{recipe} needs a matrix and scales of shape {shape}, "
            f"got {tuple(matrix.shape)} and {tuple(scale.shape)}"
        )
    return scale.reshape(shape)


@composite
def scaled_mm(
    mat_a: Tensor,
    mat_b: Tensor,
    scale_a: Tensor,
    scale_recipe_a: ScalingType,
    scale_b: Tensor,
    scale_recipe_b: ScalingType,
    swizzle_a: SwizzleType | None = None,
    swizzle_b: SwizzleType | None = None,
    bias: Tensor | None = None,
    output_dtype: tcore.dtype | None = tcore.bfloat16,
    contraction_dim: Sequence[int] = (),
    use_fast_accum: bool = False,
) -> Tensor:
    """The product of two low-precision matrices, times their scales, plus `bias`.

    It is accumulated in float32; `use_fast_accum` only permits less.

    >>> x, scale = tcore.ones(1, 1).half(), tcore.tensor(2.0)
    >>> whole = tnn.functional.ScalingType.TensorWise
    >>> tnn.functional.scaled_mm(x, x, scale, whole, scale, whole).item()
    4.0
    """
    if contraction_dim:
        raise NotImplementedError(f"{contraction_dim=} is not implemented: transpose the operands")
    rows = _scales(mat_a, scale_a, scale_recipe_a, swizzle_a, (mat_a.size(0), 1))
    columns = _scales(mat_b, scale_b, scale_recipe_b, swizzle_b, (1, mat_b.size(-1)))
    product = ops.mm(mat_a.float(), mat_b.float()) * rows * columns
    return (product if bias is None else product + bias).to(output_dtype or mat_a.dtype)
