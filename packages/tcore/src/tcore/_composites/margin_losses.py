"""Losses that ask one score or distance to beat another by a margin."""

from __future__ import annotations

import math

import tcore
from tcore import Tensor, ops
from tcore._composites.distances import pairwise_distance
from tcore._composites.losses import NONE, reduced
from tcore._slabs import is_large_plain
from tcore._widening import alike, slabbed, wide, widens_itself

_BLOCK_ELEMENTS = 1 << 15


def _shapes(*tensors: Tensor) -> str:
    return ", ".join(str(tuple(tensor.shape)) for tensor in tensors)


@slabbed(lambda x1, x2, target, _, reduction: alike(x1, x2, target, reduction=reduction))
def margin_ranking_loss(
    input1: Tensor, input2: Tensor, target: Tensor, margin: float, reduction: int
) -> Tensor:
    if not input1.ndim == input2.ndim == target.ndim:
        raise RuntimeError(
            "the inputs and the target must have as many dimensions as each other, "
            f"but their shapes are {_shapes(input1, input2, target)}"
        )
    return reduced((margin - target * (input1 - input2)).clamp_min(0), reduction)


def hinge_embedding_loss(input: Tensor, target: Tensor, margin: float, reduction: int) -> Tensor:
    apart = ops.where(target != 1, (margin - input).clamp_min(0), 0)
    return reduced(apart + ops.where(target != -1, input, 0), reduction)


def _cosines(a: Tensor, b: Tensor) -> Tensor:
    """Of each product one factor stays a half, which is less to save for the backward pass."""
    x = wide(a)
    squares = (ops.sum(x * a, -1) + 1e-12) * (ops.sum(wide(b) * b, -1) + 1e-12)
    return ops.sum(x * b, -1) / squares.sqrt()


@widens_itself
def cosine_embedding_loss(
    input1: Tensor, input2: Tensor, target: Tensor, margin: float, reduction: int
) -> Tensor:
    if target.ndim > 1 or not input1.ndim == input2.ndim == target.ndim + 1:
        raise RuntimeError(
            "needs inputs (batch, features) and a target (batch,), or all without the batch, "
            f"but the shapes are {_shapes(input1, input2, target)}"
        )
    is_batch = input1.ndim == 2 and input1.shape == input2.shape
    if is_batch and input1.element_size() == 2 and is_large_plain(input1.detach()):
        cosine = tcore.cat(list(map(_cosines, input1.chunk(16), input2.chunk(16))))
    else:
        cosine = _cosines(input1, input2)
    apart = ops.where(target == -1, (cosine - margin).clamp_min(0), 0)
    return reduced(ops.where(target == 1, 1 - cosine, apart), reduction)


@widens_itself
@slabbed(lambda *args: alike(*args[:3], along=(-1,), reduction=args[-1]))
def triplet_margin_loss(
    anchor: Tensor,
    positive: Tensor,
    negative: Tensor,
    margin: float,
    p: float,
    eps: float,
    swap: bool,
    reduction: int,
) -> Tensor:
    if not anchor.ndim == positive.ndim == negative.ndim:
        raise RuntimeError(
            "anchor, positive and negative must have as many dimensions as each other, "
            f"but their shapes are {_shapes(anchor, positive, negative)}"
        )
    # The body and not the op, which would round each distance between halves.
    near, far = (pairwise_distance(anchor, x, p, eps, False) for x in (positive, negative))
    if swap:
        far = ops.minimum(far, pairwise_distance(positive, negative, p, eps, False))
    return reduced((margin + near - far).clamp_min(0), reduction)


def _score_rows(input: Tensor, target: Tensor) -> Tensor:
    rows = input if input.ndim == 2 else input.reshape(1, input.numel())
    if input.ndim > 2 or rows.shape[1] == 0:
        raise RuntimeError(
            "the input must be (classes,) or (batch, classes) with at least one class, "
            f"but its shape is {tuple(input.shape)}"
        )
    if not input.is_floating_point():
        raise NotImplementedError(f"needs floating scores, not {input.dtype}")
    if target.dtype != tcore.int64:
        raise RuntimeError(f"class indices must be int64, not {target.dtype}: convert with .long()")
    return rows


def _check_classes(target: Tensor, lowest: int, classes: int) -> None:
    message = f"the target {{}} is out of range for {classes} classes"
    ops._check_range(target, lowest, classes - 1, message)


def _excess(rows: Tensor, index: Tensor, margin: float) -> Tensor:
    return (rows + (margin - rows.gather(1, index))).scatter_(1, index, 0).clamp_min_(0)


def margin_sums(rows: Tensor, index: Tensor, p: float, margin: float) -> Tensor:
    def sums(scores: Tensor, classes: Tensor) -> Tensor:
        excess = _excess(scores, classes, margin)
        return ops.sum(excess if p == 1 else excess.square_(), 1)

    if not is_large_plain(rows):
        return sums(rows, index)
    return tcore.cat(list(map(sums, rows.chunk(32), index.chunk(32))))


def margin_sums_backward(
    grad: Tensor, rows: Tensor, index: Tensor, p: float, margin: float
) -> Tensor:
    excess = _excess(rows, index, margin)
    slopes = (excess.sign_() if p == 1 else excess).mul_(grad.unsqueeze(1) * p)
    return slopes.scatter_(1, index, -slopes.sum(1, keepdim=True))


def multi_margin_loss(
    input: Tensor, target: Tensor, p: float, margin: float, weight: Tensor | None, reduction: int
) -> Tensor:
    if p not in (1, 2):
        raise RuntimeError(f"p is {p}, but it must be 1 or 2")
    rows = _score_rows(input, target)
    batch, classes = rows.shape
    if target.ndim > 1 or target.numel() != batch:
        raise RuntimeError(
            f"an input of shape {tuple(input.shape)} needs {batch} class indices in a vector, "
            f"not the shape {tuple(target.shape)}"
        )
    if weight is not None and (weight.ndim > 1 or weight.numel() != classes):
        raise RuntimeError(
            f"there are {classes} classes, so the weight needs the shape {(classes,)}, "
            f"not {tuple(weight.shape)}"
        )
    _check_classes(target, 0, classes)
    index = target.reshape(batch, 1)
    losses = ops._margin_sums(rows, index, p, margin) / classes
    if weight is not None:
        losses = losses * weight.reshape(classes).index_select(0, index.view(batch))
    return reduced(losses.view(target.shape), reduction)


def _violations(scores: Tensor, target: Tensor) -> tuple[Tensor, Tensor]:
    """For each class, in how many violated pairs it is the rival, less those it is the label of.

    Also each row's count of such pairs. Sorting finds both without forming the pairs.
    """
    listed = (target < 0).cumsum(1) == 0
    labels = target.clamp_min(0)
    zeros = ops.zeros_like(labels)
    rivals = scores.masked_fill(zeros.scatter_add(1, labels, listed.long()) > 0, -math.inf)
    bars = (scores.gather(1, labels) - 1).masked_fill(~listed, math.inf)
    rivals = rivals.masked_fill(rivals.isnan(), -math.inf)
    bars = bars.masked_fill(bars.isnan(), math.inf)
    as_rival = ops.searchsorted(bars.sort(1).values, rivals)
    as_label = scores.shape[1] - ops.searchsorted(rivals.sort(1).values, bars, right=True)
    return as_rival.scatter_add(1, labels, -as_label).to(scores.dtype), as_rival.sum(1)


def multilabel_margin_loss(input: Tensor, target: Tensor, reduction: int) -> Tensor:
    rows = _score_rows(input, target)
    classes = rows.shape[1]
    if target.shape != input.shape and not (
        input.ndim < 2 and target.ndim < 2 and target.numel() == classes
    ):
        raise RuntimeError(
            f"the target must have the input's shape, {tuple(input.shape)}, "
            f"not {tuple(target.shape)}"
        )
    _check_classes(target, -1, classes)
    # Once the violated pairs are known, the sum of their 1 - label + rival is linear in the scores.
    block = max(_BLOCK_ELEMENTS // classes, 1)
    parts = []
    for scores, labels in zip(
        rows.split(block), target.reshape(rows.shape).split(block), strict=True
    ):
        counts, pairs = _violations(scores.detach(), labels)
        terms = scores.masked_fill(counts == 0, 0).double() * counts  # they largely cancel
        parts.append(((terms.sum(1) + pairs) / classes).to(input.dtype))
    losses = reduced(ops.cat(parts), reduction)
    return losses.view(()) if reduction == NONE and input.ndim < 2 else losses
