"""Time products in float16 and bfloat16, forward and backward, against our own in float32."""

from __future__ import annotations

import statistics
import sys
from collections.abc import Callable

from compare import require_quiet, seconds_for

import tautograd
import tcore
from tnn.functional import linear

LIMIT = 1.2
ROUNDS = 9
ROUND_SECONDS = 0.02

PRODUCTS = {
    "square, 1024": (tcore.matmul, (1024, 1024), (1024, 1024)),
    "square, 256": (tcore.matmul, (256, 256), (256, 256)),
    "square, 64": (tcore.matmul, (64, 64), (64, 64)),
    "odd sizes": (tcore.matmul, (333, 517), (517, 129)),
    "short inner size": (tcore.matmul, (1000, 32), (32, 1000)),
    "long inner size": (tcore.matmul, (64, 8192), (8192, 64)),
    "batched": (tcore.bmm, (96, 128, 64), (96, 64, 128)),
    **{
        f"linear, {rows} rows": (linear, (rows, 768), (3072, 768), (3072,))
        for rows in (1, 8, 32, 128, 1024)
    },
}


def passes(
    function: Callable[..., tcore.Tensor], shapes: list[tuple[int, ...]], dtype: tcore.dtype
) -> dict[str, Callable[[], object]]:
    plain = [tcore.randn(shape).to(dtype) for shape in shapes]
    leaves = [operand.detach().requires_grad_() for operand in plain]
    result = function(*leaves)
    seed = tcore.randn_like(result)
    return {
        "forward": lambda: function(*plain),
        "backward": lambda: tautograd.grad(result, leaves, seed, retain_graph=True),
    }


def time_ratio(step: Callable[[], object], reference: Callable[[], object]) -> float:
    step(), reference()
    calls = int(ROUND_SECONDS / seconds_for(reference, 1)) + 1
    rounds = [seconds_for(step, calls) / seconds_for(reference, calls) for _ in range(ROUNDS)]
    return statistics.median(rounds)


def main() -> int:
    require_quiet()
    print(
        f"{'time over float32':20}{'bfloat16':>10}{'backward':>10}{'float16':>10}{'backward':>10}"
    )
    worst = 0.0
    for name, (function, *shapes) in PRODUCTS.items():
        full = passes(function, shapes, tcore.float32)
        ratios = [
            time_ratio(step, full[direction])
            for dtype in (tcore.bfloat16, tcore.float16)
            for direction, step in passes(function, shapes, dtype).items()
        ]
        print(f"{name:20}" + "".join(f"{ratio:10.2f}" for ratio in ratios), flush=True)
        worst = max(worst, *ratios)
    print(f"halves: at worst {worst:.2f} times float32's time; the limit is {LIMIT}")
    return int(worst > LIMIT)


if __name__ == "__main__":
    sys.exit(main())
