"""The loss for sequences whose alignment with their targets is unknown."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import tcore
from tcore import Tensor, ops
from tcore.overrides import composite

__all__ = ["ctc_loss"]

_REDUCTIONS = ("none", "mean", "sum")


@composite
def ctc_loss(
    log_probs: Tensor,
    targets: Tensor,
    input_lengths: Tensor | Sequence[int],
    target_lengths: Tensor | Sequence[int],
    blank: int = 0,
    reduction: str = "mean",
    zero_infinity: bool = False,
) -> Tensor:
    """Connectionist temporal classification (Graves et al., 2006).

    `log_probs` is a `log_softmax` of shape (steps, [batch,] classes). `targets` is padded to
    (batch, length), or holds the targets end to end. The mean first divides each loss by its
    target's length. A target that cannot fit its input costs inf, or nothing with `zero_infinity`.

    >>> tnn.functional.ctc_loss(tcore.full((2, 1, 2), 0.5).log(), tcore.tensor([[1]]), [2], [1])
    tensor(0.2877)
    """
    if reduction not in _REDUCTIONS:
        raise ValueError(f"ctc_loss: {reduction=} must be one of {_REDUCTIONS}")
    lengths: tuple[Any, Any] = input_lengths, target_lengths
    if isinstance(input_lengths, Tensor) != isinstance(target_lengths, Tensor):
        lengths = tcore.as_tensor(input_lengths), tcore.as_tensor(target_lengths)
    number = _REDUCTIONS.index(reduction)
    return ops.ctc_loss(log_probs, targets, *lengths, blank, number, zero_infinity)
