"""The CTC loss and its gradient."""

from __future__ import annotations

import math
import struct
from collections.abc import Sequence
from itertools import accumulate

import tcore
from tcore import Tensor
from tcuda._kernel import THREADS, Argument, kernel
from tcuda._launchers import provides


def _threads(count: int) -> list[int]:
    return [min(THREADS, math.ceil(count / 32) * 32)]


def _common_arguments(
    log_probs: Tensor,
    targets: Tensor,
    input_lengths: Sequence[int],
    target_lengths: Sequence[int],
    blank: int,
    width: int,
) -> tuple[Argument, ...]:
    """The sizes, samples, targets and scores with which each kernel starts."""
    strides = [targets.shape[1]] * len(targets) if targets.ndim == 2 else target_lengths
    samples = list(zip(input_lengths, target_lengths, accumulate(strides, initial=0), strict=False))
    return (
        struct.pack("5q", *log_probs.shape, width, blank),
        tcore.tensor(samples, dtype=tcore.int64, device=log_probs.device),
        targets.long().contiguous(),
        log_probs.contiguous(),
    )


@provides("_ctc_loss")
def ctc_loss(
    log_probs: Tensor,
    targets: Tensor,
    input_lengths: Sequence[int],
    target_lengths: Sequence[int],
    blank: int,
    _zero_infinity: bool,
    losses: Tensor,
    log_alpha: Tensor,
) -> None:
    batch, _, width = log_alpha.shape
    common = _common_arguments(log_probs, targets, input_lengths, target_lengths, blank, width)
    log_alpha.fill_(-math.inf)
    align = kernel("ctc.cuh", "align", losses.dtype)
    align.launch([batch], _threads(width), *common, log_alpha, losses)


@provides("_ctc_loss_backward")
def ctc_loss_backward(
    grad: Tensor,
    log_probs: Tensor,
    targets: Tensor,
    input_lengths: Sequence[int],
    target_lengths: Sequence[int],
    losses: Tensor,
    log_alpha: Tensor,
    blank: int,
    zero_infinity: bool,
    result: Tensor,
) -> None:
    batch, steps, width = log_alpha.shape
    common = _common_arguments(log_probs, targets, input_lengths, target_lengths, blank, width)
    log_beta = log_alpha.new_empty(log_alpha.shape)
    links = log_alpha.new_empty((batch, width), dtype=tcore.int64)
    align = kernel("ctc.cuh", "align_from_end", result.dtype)
    align.launch([batch], _threads(width), *common, log_beta, links)
    kernel("ctc.cuh", "ctc_gradient", result.dtype).launch(
        [steps * batch],
        _threads(max(width, result.shape[2])),
        *common,
        *(x.contiguous() for x in (log_alpha, log_beta, links, losses, grad)),
        zero_infinity,
        result,
    )
