"""The cross entropy of a linear layer, which need not hold all the logits at once."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass

import tcore
from tcore import Tensor, ops
from tcore.overrides import composite
from tnn.functional._reduction import MEAN, NONE, SUM, reduction_code

__all__ = ["linear_cross_entropy"]


@dataclass(frozen=True)
class LinearCrossEntropyOptions:
    """Makes `linear_cross_entropy` work in chunks of samples, whose logits backward recomputes.

    A chunk has `batch_chunk_size` samples. Without that, its logits are about as large as the whole
    input ("auto" or "aspect_ratio"), or an n-th of it ("aspect_ratio:n"); `chunking_method=None`
    makes one chunk. The loss is computed in `acc_dtype`: by default at least float32, or the
    input's dtype if `acc_policy` is "compact". The graph can always be retained, which meets either
    value of `allow_retain_graph`.

    >>> tnn.LinearCrossEntropyOptions(batch_chunk_size=64).batch_chunk_size
    64
    """

    __module__ = "tnn"  # where PyTorch looks for it when it loads a pickle

    allow_retain_graph: bool = False
    batch_chunk_size: int | None = None
    chunking_method: str | None = "auto"
    acc_policy: str = "auto"
    acc_dtype: tcore.dtype | None = None

    def __post_init__(self) -> None:
        size, method = self.batch_chunk_size, self.chunking_method
        if size is not None and not (isinstance(size, int) and size > 0):
            raise ValueError(f"batch_chunk_size must be a positive int or None, got {size!r}")
        if method is not None and not re.fullmatch(r"auto|aspect_ratio(:[1-9]\d*)?", method):
            raise ValueError(
                "chunking_method must be None, 'auto', 'aspect_ratio' or 'aspect_ratio:n', "
                f"got {method!r}"
            )
        if self.acc_policy not in (policies := ("auto", "accurate", "balanced", "compact")):
            raise ValueError(f"acc_policy must be one of {policies}, got {self.acc_policy!r}")

    def _chunk_size(self, input: Tensor, logits: int) -> int:
        if self.batch_chunk_size is not None or self.chunking_method is None:
            return self.batch_chunk_size or max(len(input), 1)
        parts = int(self.chunking_method.partition(":")[2] or 1)
        return max(input.numel() // max(logits * parts, 1), 1)

    def _loss_dtype(self, dtype: tcore.dtype) -> tcore.dtype:
        compact = self.acc_policy == "compact"
        return self.acc_dtype or (dtype if compact else tcore.promote_types(dtype, tcore.float32))


def _check_shapes(input: Tensor, weight: Tensor, bias: Tensor | None) -> None:
    ranks = (1, 2) if weight.dim() == 2 else (2,)
    if weight.dim() < 2 or input.dim() not in ranks or input.shape[-1] != weight.shape[-1]:
        raise RuntimeError(
            "needs an input (batch, features) and a weight (classes, ..., features), "
            f"got {tuple(input.shape)} and {tuple(weight.shape)}"
        )
    if bias is not None and bias.shape != weight.shape[:-1]:
        raise RuntimeError(
            f"linear_bias must have the shape {tuple(weight.shape[:-1])}, got {tuple(bias.shape)}"
        )


def _total_weight(target: Tensor, weight: Tensor | None, ignored: int) -> Tensor | int:
    """What `cross_entropy` divides by for a mean."""
    if target.is_floating_point():
        return len(target) * math.prod(target.shape[2:])
    counted = target != ignored
    return (counted if weight is None else weight[target.long() * counted] * counted).sum()


@composite
def linear_cross_entropy(
    input: Tensor,
    linear_weight: Tensor,
    target: Tensor,
    *,
    linear_bias: Tensor | None = None,
    weight: Tensor | None = None,
    reduction: str = "mean",
    ignore_index: int | None = None,
    label_smoothing: float = 0.0,
    options: LinearCrossEntropyOptions | None = None,
) -> Tensor:
    """`cross_entropy` of `linear(input, linear_weight, linear_bias)`, in chunks with `options`.

    >>> tnn.functional.linear_cross_entropy(tcore.ones(1, 3), tcore.ones(2, 3), tcore.tensor([0]))
    tensor(0.6931)
    """
    code = reduction_code("linear_cross_entropy", None, None, reduction)
    _check_shapes(input, linear_weight, linear_bias)
    if ignore_index is not None and target.is_floating_point():
        raise RuntimeError(f"{ignore_index=} needs class indices as the target, got {target.dtype}")
    ignored = -100 if ignore_index is None else ignore_index
    matrix = linear_weight.flatten(0, -2)
    bias = None if linear_bias is None else linear_bias.flatten()
    dtype = None if options is None else options._loss_dtype(input.dtype)
    if weight is not None and dtype is not None:
        weight = weight.to(dtype)

    def loss(rows: Tensor, targets: Tensor, how: int) -> Tensor:
        logits = ops.linear(rows, matrix, bias).unflatten(-1, linear_weight.shape[:-1])
        logits = logits if dtype is None else logits.to(dtype)
        return ops.cross_entropy_loss(logits, targets, weight, how, ignored, label_smoothing)

    if options is None:
        return loss(input, target, code)
    size = options._chunk_size(input, len(matrix))
    if input.dim() == 1 or size >= len(input) or target.shape[:1] != input.shape[:1]:
        return loss(input, target, code).to(input.dtype)
    from tautograd.checkpoint import checkpoint  # it is slow to import

    parts = [
        checkpoint(loss, *chunk, code and SUM, use_reentrant=False, preserve_rng_state=False)
        for chunk in zip(input.split(size), target.split(size), strict=True)
    ]
    total = ops.cat(parts) if code == NONE else ops.stack(parts).sum()
    return (total / _total_weight(target, weight, ignored) if code == MEAN else total).to(
        input.dtype
    )
