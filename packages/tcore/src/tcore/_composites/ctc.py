"""The CTC loss: its forms of arguments, its reductions and a gradient that has a gradient."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import tcore
from tcore import Tensor, ops
from tcore._widening import wide

_NEVER = -1e30  # for -inf, whose logsumexp would have NaN for a gradient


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


def _state_labels(targets: Tensor, lengths: Tensor, states: int, blank: int) -> Tensor:
    """Each target's labels, with blanks before, between and after them."""
    present = ops.arange(states // 2, device=targets.device) < lengths
    values = targets if targets.dim() == 1 else targets[:, : states // 2][present]
    labels = targets.new_full((len(lengths), states), blank)
    labels[:, 1::2] = labels[:, 1::2].masked_scatter(present, values)
    return labels


def _transition(values: Tensor, skips: Tensor, side: int) -> Tensor:
    """Joins each state with the next two on that side, the second only where `skips`."""
    padded = ops.pad(values, (2, 2), value=_NEVER)
    near, far = (padded.narrow(1, 2 + n * side, values.shape[1]) for n in (1, 2))
    joined: Tensor = ops.stack([values, near, far.where(skips, _NEVER)]).logsumexp(0)
    return joined


def backward(
    grad: Tensor,
    log_probs: Tensor,
    targets: Tensor,
    input_lengths: Sequence[int],
    target_lengths: Sequence[int],
    losses: Tensor,
    log_alpha: Tensor,
    blank: int,
    zero_infinity: bool,
) -> Tensor:
    """Runs both recursions again, since what was saved carries no gradient."""
    steps, states = len(log_probs), log_alpha.shape[2]
    if not log_probs.numel():
        return log_probs * 0
    ends, lengths = (targets.new_tensor(x).unsqueeze(1) for x in (input_lengths, target_lengths))
    labels = _state_labels(targets.long(), lengths, states, blank)
    places = ops.arange(states, device=labels.device)
    skips = (places % 2 == 1) & (places > 1) & (labels != labels.roll(2, 1))
    labels = labels.expand(steps, -1, -1)
    emitted = log_probs.gather(2, labels).clamp(min=_NEVER).unbind(0)

    never = log_probs.new_full(skips.shape, _NEVER)
    alphas = [never.masked_fill(places == 0, 0)]
    for emission in emitted:
        alphas.append(_transition(alphas[-1], skips, -1) + emission)
    beta = last = never.masked_fill(places == 2 * lengths, 0)
    paths = []
    for t in reversed(range(steps)):
        leaving = _transition(beta, skips.roll(-2, 1), 1)
        paths.append(alphas[t + 1] + leaving)
        beta = (leaving + emitted[t]).where(t < ends, last)

    shares = ops.stack(paths[::-1]).softmax(2)
    result: Tensor = log_probs.exp().scatter_add(2, labels, -shares) * grad.unsqueeze(1)
    result = result.masked_fill(losses.unsqueeze(1) == math.inf, 0 if zero_infinity else math.nan)
    return result.where(ops.arange(steps, device=ends.device)[:, None, None] < ends, 0)
