"""Weights in the layouts of tcore's `cpu/packed.h`, which are the same for every processor."""

from __future__ import annotations

import math

import tcore
from tcore import Tensor

_PANEL = 16

# G of Winograd's F(2x2, 3x3) and F(4x4, 3x3), to go with the kernels' B' and A'.
_SMALL = [[1, 0, 0], [1 / 2, 1 / 2, 1 / 2], [1 / 2, -1 / 2, 1 / 2], [0, 0, 1]]
_A, _B = 5 / 8, 3 / 2
_LARGE = [
    [1 / (_A * _B) ** 2, 0, 0],
    *(
        [x**power / (2 * x * x * (x * x - other * other)) for power in range(3)]
        for x, other in ((_A, _B), (-_A, _B), (_B, _A), (-_B, _A))
    ),
    [0, 0, 1],
]

# In the time of a multiplication: reading a weight from main memory, and transforming one point.
_READ_COST, _TRANSFORM_COST = 16, 24


def _panels(rows: Tensor, groups: int = 1) -> Tensor:
    """From [columns, depth] to [panels, depth, 16]. Each group starts a new panel."""
    grouped = rows.unflatten(0, (groups, -1))
    padded: Tensor = tcore.ops.constant_pad_nd(grouped, (0, 0, 0, -grouped.shape[1] % _PANEL))
    return padded.reshape(-1, _PANEL, rows.shape[1]).transpose(1, 2).contiguous()


def pack(weight: Tensor, groups: int = 1) -> Tensor:
    """The weight of a linear layer or a convolution, in new memory."""
    is_depthwise = weight.shape[:2] == (groups, 1)
    return _panels(weight.movedim(1, -1).flatten(1), 1 if is_depthwise else groups)


def transform(weight: Tensor, result_shape: tuple[int, ...]) -> Tensor | None:
    """Packed 3 by 3 kernels for Winograd's method, if that pays for a result of this shape."""
    filters, channels = weight.shape[:2]
    *batch, _, height, width = result_shape
    if min(filters, channels) < 16 or min(height, width) < 4:
        return None

    def cost(step: int, points: int) -> float:
        """For each pair of a channel and a filter, in multiplications."""
        rows = math.prod(batch) * math.ceil(height / step) * math.ceil(width / step)
        transforms = 0 if step == 1 else _TRANSFORM_COST * (1 / filters + 1 / channels)
        return points * (rows * (1 + transforms) + _READ_COST)

    costs = [(cost(1, 9), None), (cost(2, 16), _SMALL), (cost(4, 36), _LARGE)]
    _, matrix = min(costs, key=lambda pair: pair[0])
    if matrix is None:
        return None
    g = tcore.tensor(matrix, dtype=tcore.float64, device=weight.device)
    points = (tcore.kron(g, g) @ weight.double().flatten(2).transpose(1, 2)).float()
    return _panels(points.flatten(1)) if points.isfinite().all() else None
