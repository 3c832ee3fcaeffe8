"""Dropout of elements or of whole channels."""

from __future__ import annotations

import warnings

from tcore import Tensor, ops
from tcore.overrides import composite

__all__ = [
    "alpha_dropout",
    "dropout",
    "dropout1d",
    "dropout2d",
    "dropout3d",
    "feature_alpha_dropout",
]


def check_probability(op: str, p: float) -> None:
    if not 0 <= p <= 1:
        raise ValueError(f"{op}: p must be in [0, 1], got {p}")


def _drop_channels(input: Tensor, p: float, training: bool, inplace: bool, batched: bool) -> Tensor:
    batch = input if batched else input.unsqueeze(0)
    if inplace:
        ops.feature_dropout_(batch, p, training)
        return input
    output = ops.feature_dropout(batch, p, training)
    return output if batched else output.squeeze(0)


@composite
def dropout(input: Tensor, p: float = 0.5, training: bool = True, inplace: bool = False) -> Tensor:
    """While training, zero each element with probability `p` and divide the rest by 1 - `p`.

    >>> sorted(set(tnn.functional.dropout(tcore.ones(100)).tolist()))
    [0.0, 2.0]
    """
    check_probability("dropout", p)
    return (ops.dropout_ if inplace else ops.dropout)(input, p, training)


@composite
def dropout1d(
    input: Tensor, p: float = 0.5, training: bool = True, inplace: bool = False
) -> Tensor:
    """`dropout` of whole channels of ([batch,] channels, length).

    >>> _ = tcore.manual_seed(0)
    >>> tnn.functional.dropout1d(tcore.ones(3, 2)).tolist()
    [[0.0, 0.0], [0.0, 0.0], [2.0, 2.0]]
    """
    check_probability("dropout1d", p)
    if input.dim() not in (2, 3):
        raise RuntimeError(f"dropout1d: expected 2 or 3 dimensions, got shape {tuple(input.shape)}")
    return _drop_channels(input, p, training, inplace, input.dim() == 3)


@composite
def dropout2d(
    input: Tensor, p: float = 0.5, training: bool = True, inplace: bool = False
) -> Tensor:
    """`dropout` of whole channels of (batch, channels, height, width).

    >>> _ = tcore.manual_seed(0)
    >>> tnn.functional.dropout2d(tcore.ones(1, 3, 1, 2)).tolist()
    [[[[0.0, 0.0]], [[0.0, 0.0]], [[2.0, 2.0]]]]
    """
    check_probability("dropout2d", p)
    if input.dim() != 4:
        warnings.warn(
            f"dropout2d: expected 4 dimensions, got shape {tuple(input.shape)}; "
            "the first two are taken to be the batch and the channels",
            stacklevel=2,
        )
    return _drop_channels(input, p, training, inplace, batched=True)


@composite
def dropout3d(
    input: Tensor, p: float = 0.5, training: bool = True, inplace: bool = False
) -> Tensor:
    """`dropout` of whole channels of ([batch,] channels, depth, height, width).

    >>> _ = tcore.manual_seed(0)
    >>> tnn.functional.dropout3d(tcore.ones(3, 1, 1, 2)).tolist()
    [[[[0.0, 0.0]]], [[[0.0, 0.0]]], [[[2.0, 2.0]]]]
    """
    check_probability("dropout3d", p)
    if input.dim() not in (4, 5):
        warnings.warn(
            f"dropout3d: expected 4 or 5 dimensions, got shape {tuple(input.shape)}; "
            "the first is taken to be the channels",
            stacklevel=2,
        )
    return _drop_channels(input, p, training, inplace, input.dim() == 5)


@composite
def alpha_dropout(
    input: Tensor, p: float = 0.5, training: bool = False, inplace: bool = False
) -> Tensor:
    """Dropout for `selu` networks, which keeps a mean of 0 and a variance of 1.

    >>> _ = tcore.manual_seed(0)
    >>> tnn.functional.alpha_dropout(tcore.ones(4), training=True)
    tensor([-0.7792, -0.7792,  1.6656, -0.7792])
    """
    check_probability("alpha_dropout", p)
    return (ops.alpha_dropout_ if inplace else ops.alpha_dropout)(input, p, training)


@composite
def feature_alpha_dropout(
    input: Tensor, p: float = 0.5, training: bool = False, inplace: bool = False
) -> Tensor:
    """`alpha_dropout` of whole channels (dimension 1).

    >>> _ = tcore.manual_seed(0)
    >>> tnn.functional.feature_alpha_dropout(tcore.ones(1, 1, 2), training=True)
    tensor([[[-0.7792, -0.7792]]])
    """
    check_probability("feature_alpha_dropout", p)
    return (ops.feature_alpha_dropout_ if inplace else ops.feature_alpha_dropout)(
        input, p, training
    )
