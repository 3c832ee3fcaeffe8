"""Less common ops and dtypes at real sizes, so that none is a slow loop or a huge buffer.

python compare.py --workloads long_tail.py ['op/*' | 'layer/*' | 'half/*']
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from workloads import Step, integers, normal, op, seeded

SQUARE, LONG, IMAGES, VOLUMES = (1000, 1000), (1_000_000,), (8, 32, 64, 64), (2, 16, 24, 48, 48)


def indexed(function: Callable[[Tensor, Tensor], Tensor], high: int, *shape: int) -> Step:
    return partial(function, normal(*SQUARE), integers(high, *shape))


def backward(function: Callable[[Tensor], Tensor], x: Tensor) -> Step:
    """Forward and backward; the result is the input's gradient."""
    if isinstance(function, nn.Module):
        seeded(function)
    weights = normal(*function(x).shape, seed=9).to(x.dtype)

    def step() -> Tensor:
        leaf = x.detach().requires_grad_()
        function(leaf).backward(weights)
        return leaf.grad

    return step


def positive_definite(size: int) -> Tensor:
    x = normal(size, size)
    return x @ x.t() / size + torch.eye(size)


def ctc() -> Step:
    rest = integers(39, 16, 40) + 1, [200] * 16, [40] * 16
    return backward(lambda x: F.ctc_loss(x.log_softmax(-1), *rest), normal(200, 16, 40))


def half_linear(dtype: torch.dtype, rows: int) -> Step:
    """A frozen layer, as under a low-rank adapter."""
    weight = (normal(1024, 768, seed=1) / 28).to(dtype)
    return backward(lambda x: F.linear(x, weight), normal(rows, 768).to(dtype))


WORKLOADS: dict[str, Callable[[], Step]] = {
    "op/erfinv": lambda: op(lambda x: (0.9 * x.tanh()).erfinv(), SQUARE),
    "op/lgamma": lambda: op(lambda x: (x.abs() + 0.1).lgamma(), SQUARE),
    "op/atan2": lambda: op(torch.atan2, SQUARE, SQUARE),
    "op/complex-exp": lambda: op(lambda a, b: torch.complex(a, b).exp().real, SQUARE, SQUARE),
    "op/cumprod": lambda: op(lambda x: (1 + x / 100).cumprod(0), SQUARE),
    "op/cummax": lambda: op(lambda x: x.cummax(1).values, SQUARE),
    "op/logcumsumexp": lambda: op(lambda x: x.logcumsumexp(1), SQUARE),
    "op/median": lambda: op(lambda x: x.median(1).values, SQUARE),
    "op/topk": lambda: op(lambda x: x.topk(50).values, (16, 50_000)),
    "op/argmax": lambda: op(lambda x: x.argmax(0), SQUARE),
    "op/var": lambda: op(lambda x: x.var((0, 2, 3)), IMAGES),
    "op/unique": lambda: partial(lambda i: i.unique(return_inverse=True)[1], integers(5000, *LONG)),
    "op/bincount": lambda: partial(torch.bincount, integers(5000, *LONG)),
    "op/searchsorted": lambda: partial(
        torch.searchsorted, normal(10_000).sort().values, normal(*LONG)
    ),
    "op/nonzero": lambda: op(lambda x: (x > 1).nonzero(), SQUARE),
    "op/mask-select": lambda: op(lambda x: x[x > 0], SQUARE),
    "op/index-rows": lambda: indexed(lambda x, i: x[i], 1000, 2000),
    "op/gather": lambda: indexed(lambda x, i: x.gather(1, i), 1000, *SQUARE),
    "op/scatter-max": lambda: indexed(
        lambda x, i: x.scatter_reduce(1, i, -x, "amax"), 1000, *SQUARE
    ),
    "op/index-add": lambda: indexed(lambda x, i: x.index_add(0, i, x), 1000, 1000),
    "op/repeat-interleave": lambda: indexed(lambda x, i: x.repeat_interleave(i, 0), 4, 1000),
    "op/stack-many": lambda: op(lambda x: torch.stack(x.unbind(0), 1), SQUARE),
    "op/einsum": lambda: op(
        partial(torch.einsum, "bhqd,bkhd,hk->bqh"), (8, 8, 64, 64), (8, 96, 8, 64), (8, 96)
    ),
    "op/cdist": lambda: op(torch.cdist, (1000, 128), (1000, 128)),
    "op/rfft": lambda: op(lambda x: torch.fft.rfft(x).abs(), (1000, 1024)),
    "op/cholesky": lambda: partial(torch.linalg.cholesky, positive_definite(512)),
    "op/many-inverses": lambda: op(
        lambda x: torch.linalg.inv(x + 8 * torch.eye(4)), (20_000, 4, 4)
    ),
    "op/slices-backward": lambda: backward(
        lambda x: torch.stack([r * r for r in x]), normal(*SQUARE)
    ),
    "layer/conv1d": lambda: backward(nn.Conv1d(64, 64, 9, dilation=2), normal(8, 64, 2000)),
    "layer/conv3d": lambda: backward(nn.Conv3d(16, 16, 3, padding=1), normal(*VOLUMES)),
    "layer/conv-transposed": lambda: backward(nn.ConvTranspose2d(32, 16, 4, 2, 1), normal(*IMAGES)),
    "layer/conv-grouped": lambda: backward(nn.Conv2d(32, 64, 3, groups=8), normal(*IMAGES)),
    "layer/max-pool3d": lambda: backward(nn.MaxPool3d(2), normal(*VOLUMES)),
    "layer/adaptive-pool": lambda: backward(nn.AdaptiveAvgPool2d(7), normal(*IMAGES)),
    "layer/instance-norm": lambda: backward(nn.InstanceNorm2d(32, affine=True), normal(*IMAGES)),
    "layer/bicubic": lambda: backward(nn.Upsample(size=90, mode="bicubic"), normal(*IMAGES)),
    "layer/grid-sample": lambda: backward(
        partial(F.grid_sample, grid=normal(8, 64, 64, 2) / 2, align_corners=False), normal(*IMAGES)
    ),
    "layer/unfold": lambda: backward(nn.Unfold(3), normal(*IMAGES)),
    "layer/reflection-pad": lambda: backward(nn.ReflectionPad2d(3), normal(*IMAGES)),
    "layer/ctc": ctc,
    "half/bfloat16-linear": lambda: half_linear(torch.bfloat16, 128),
    "half/bfloat16-token": lambda: half_linear(torch.bfloat16, 1),
    "half/float16-linear": lambda: half_linear(torch.float16, 128),
    "half/bfloat16-pointwise": lambda: partial(lambda x: F.silu(x) * x, normal(*SQUARE).bfloat16()),
}
