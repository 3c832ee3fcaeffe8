"""The CTC loss: its forms of arguments and its reductions."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import tcore
from tcore import Tensor, ops
from tcore._widening import wide


def loss(
    log_probs: Tensor,
    targets: Tensor,
    input_lengths: Sequence[int],
    target_lengths: Sequence[int],
    blank: int,
    reduction: int,
    zero_infinity: bool,
) -> Tensor:
    if reduction not in (0, 1, 2):
        raise RuntimeError(f"reduction must be 0 (none), 1 (mean) or 2 (sum), not {reduction}")
    unbatched = log_probs.dim() == 2
    scores = wide(log_probs.unsqueeze(1) if unbatched else log_probs)
    targets = targets.to(scores.device, tcore.int64)
    losses: Tensor
    losses, _ = ops._ctc_loss(scores, targets, input_lengths, target_lengths, blank, zero_infinity)
    if zero_infinity:
        losses = losses.masked_fill(losses == math.inf, 0)
    if reduction == 1:
        losses = (losses / losses.new_tensor([max(n, 1) for n in target_lengths])).mean()
    elif reduction == 2 or unbatched:
        losses = losses.sum()
    return losses.to(log_probs.dtype)


def _listed(name: str, lengths: Tensor) -> Any:
    if lengths.is_floating_point() or lengths.is_complex() or lengths.dtype == tcore.bool:
        raise RuntimeError(f"{name} must be integers, but they are {lengths.dtype}")
    return lengths.reshape(-1).tolist()


def loss_of_tensors(
    log_probs: Tensor, targets: Tensor, input_lengths: Tensor, target_lengths: Tensor, *rest: Any
) -> Tensor:
    lengths = _listed("input_lengths", input_lengths), _listed("target_lengths", target_lengths)
    return loss(log_probs, targets, *lengths, *rest)
