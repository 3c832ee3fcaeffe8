"""Padding layers. Widths come in pairs, before and after, starting from the last dimension."""

from __future__ import annotations

from collections.abc import Sequence
from typing import ClassVar

from tcore import Tensor
from tnn import functional as F
from tnn.modules._layer import settings
from tnn.modules.module import Module
from tnn.modules.utils import _ntuple

__all__ = [
    "CircularPad1d",
    "CircularPad2d",
    "CircularPad3d",
    "ConstantPad1d",
    "ConstantPad2d",
    "ConstantPad3d",
    "ReflectionPad1d",
    "ReflectionPad2d",
    "ReflectionPad3d",
    "ReplicationPad1d",
    "ReplicationPad2d",
    "ReplicationPad3d",
    "ZeroPad1d",
    "ZeroPad2d",
    "ZeroPad3d",
]

Widths = int | Sequence[int]


class _PadNd(Module):
    _rank: ClassVar[int]

    def __init__(self, padding: Widths) -> None:
        super().__init__()
        self.padding = _ntuple(2 * self._rank)(padding)

    def extra_repr(self) -> str:
        return str(self.padding)


class _ConstantPadNd(_PadNd):
    def __init__(self, padding: Widths, value: float) -> None:
        super().__init__(padding)
        self.value = value

    def forward(self, input: Tensor) -> Tensor:
        return F.pad(input, self.padding, "constant", self.value)

    def extra_repr(self) -> str:
        return settings(self, "padding", "value")


class _ZeroPadNd(_ConstantPadNd):
    def __init__(self, padding: Widths) -> None:
        super().__init__(padding, 0.0)

    def extra_repr(self) -> str:
        return str(self.padding)


class _ReflectionPadNd(_PadNd):
    def forward(self, input: Tensor) -> Tensor:
        return F.pad(input, self.padding, "reflect")


class _ReplicationPadNd(_PadNd):
    def forward(self, input: Tensor) -> Tensor:
        return F.pad(input, self.padding, "replicate")


class _CircularPadNd(_PadNd):
    def forward(self, input: Tensor) -> Tensor:
        if input.dim() - self._rank not in (1, 2):
            raise ValueError(
                f"{type(self).__name__}: needs {self._rank + 1} dimensions, or {self._rank + 2} "
                f"with a batch, got shape {tuple(input.shape)}"
            )
        return F.pad(input, self.padding, "circular")


class ConstantPad1d(_ConstantPadNd):
    """Pads the last dimension with `value`.

    >>> tnn.ConstantPad1d(2, 9)(tcore.tensor([[1, 2, 3]]))
    tensor([[9, 9, 1, 2, 3, 9, 9]])
    """

    _rank = 1


class ConstantPad2d(_ConstantPadNd):
    """Pads the last two dimensions with `value`.

    >>> tuple(tnn.ConstantPad2d(1, 9)(tcore.ones(1, 2, 2)).shape)
    (1, 4, 4)
    """

    _rank = 2


class ConstantPad3d(_ConstantPadNd):
    """Pads the last three dimensions with `value`.

    >>> tuple(tnn.ConstantPad3d(1, 9)(tcore.ones(1, 2, 2, 2)).shape)
    (1, 4, 4, 4)
    """

    _rank = 3


class ZeroPad1d(_ZeroPadNd, ConstantPad1d):
    """Pads the last dimension with zeros.

    >>> tnn.ZeroPad1d(2)(tcore.tensor([[1, 2, 3]]))
    tensor([[0, 0, 1, 2, 3, 0, 0]])
    """


class ZeroPad2d(_ZeroPadNd, ConstantPad2d):
    """Pads the last two dimensions with zeros.

    >>> tuple(tnn.ZeroPad2d(1)(tcore.ones(1, 2, 2)).shape)
    (1, 4, 4)
    """


class ZeroPad3d(_ZeroPadNd, ConstantPad3d):
    """Pads the last three dimensions with zeros.

    >>> tuple(tnn.ZeroPad3d(1)(tcore.ones(1, 2, 2, 2)).shape)
    (1, 4, 4, 4)
    """


class ReflectionPad1d(_ReflectionPadNd):
    """Pads the last dimension with a mirror image that does not repeat the edge.

    >>> tnn.ReflectionPad1d(2)(tcore.tensor([[1, 2, 3]]))
    tensor([[3, 2, 1, 2, 3, 2, 1]])
    """

    _rank = 1


class ReflectionPad2d(_ReflectionPadNd):
    """Pads the last two dimensions with a mirror image that does not repeat the edge.

    >>> tuple(tnn.ReflectionPad2d(1)(tcore.ones(1, 2, 2)).shape)
    (1, 4, 4)
    """

    _rank = 2


class ReflectionPad3d(_ReflectionPadNd):
    """Pads the last three dimensions with a mirror image that does not repeat the edge.

    >>> tuple(tnn.ReflectionPad3d(1)(tcore.ones(1, 2, 2, 2)).shape)
    (1, 4, 4, 4)
    """

    _rank = 3


class ReplicationPad1d(_ReplicationPadNd):
    """Pads the last dimension with copies of the edge.

    >>> tnn.ReplicationPad1d(2)(tcore.tensor([[1, 2, 3]]))
    tensor([[1, 1, 1, 2, 3, 3, 3]])
    """

    _rank = 1


class ReplicationPad2d(_ReplicationPadNd):
    """Pads the last two dimensions with copies of the edge.

    >>> tuple(tnn.ReplicationPad2d(1)(tcore.ones(1, 2, 2)).shape)
    (1, 4, 4)
    """

    _rank = 2


class ReplicationPad3d(_ReplicationPadNd):
    """Pads the last three dimensions with copies of the edge.

    >>> tuple(tnn.ReplicationPad3d(1)(tcore.ones(1, 2, 2, 2)).shape)
    (1, 4, 4, 4)
    """

    _rank = 3


class CircularPad1d(_CircularPadNd):
    """Pads the last dimension with elements from the opposite side.

    >>> tnn.CircularPad1d(2)(tcore.tensor([[1, 2, 3]]))
    tensor([[2, 3, 1, 2, 3, 1, 2]])
    """

    _rank = 1


class CircularPad2d(_CircularPadNd):
    """Pads the last two dimensions with elements from the opposite side.

    >>> tuple(tnn.CircularPad2d(1)(tcore.ones(1, 2, 2)).shape)
    (1, 4, 4)
    """

    _rank = 2


class CircularPad3d(_CircularPadNd):
    """Pads the last three dimensions with elements from the opposite side.

    >>> tuple(tnn.CircularPad3d(1)(tcore.ones(1, 2, 2, 2)).shape)
    (1, 4, 4, 4)
    """

    _rank = 3
