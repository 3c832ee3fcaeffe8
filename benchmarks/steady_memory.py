"""Train for 1,000 steps on batches of changing shapes, and check that resident memory stays flat.

python -m tcore.compat benchmarks/steady_memory.py
"""

from __future__ import annotations

import random
import subprocess
import sys

import torch
from footprint import resident_bytes
from workloads import ADAM, SGD, Recurrent, Training, gpt, mlp, resnet18, small_cnn

STEPS = 1000
GROWTH_LIMIT = 1.05  # of the last fifth's peak over the first two fifths'


def tokens(rows: int, columns: int) -> tuple[torch.Tensor, ...]:
    return torch.randint(2048, (2, rows, columns)).unbind()


def labelled(*shape: int) -> tuple[torch.Tensor, ...]:
    return torch.randn(shape), torch.randint(10, shape[:1])


size = random.Random(0).randint
TASKS = {
    "mlp": (lambda: mlp(784, 512, 256, 10), ADAM, lambda: labelled(size(1, 512), 784)),
    "cnn": (small_cnn, ADAM, lambda: labelled(size(1, 32), 1, 28, 28)),
    "resnet18": (resnet18, SGD, lambda: labelled(size(2, 3), 3, size(32, 80), size(32, 80))),
    "gpt": (lambda: gpt(2048, 256, 4), ADAM, lambda: tokens(size(1, 3), size(8, 128))),
    "lstm": (lambda: Recurrent(2048, 256), ADAM, lambda: tokens(size(5, 35), size(1, 20))),
}


def stays_flat(name: str) -> bool:
    model, optimizer, batch = TASKS[name]
    start, used = resident_bytes(), []
    step = Training(model(), *batch(), optimizer)
    for _ in range(STEPS):
        step.x, step.y = batch()
        step()
        used.append((resident_bytes() - start) / 2**20)
    peaks = [max(used[i : i + STEPS // 5]) for i in range(0, STEPS, STEPS // 5)]
    print(f"{name:10}MiB in each fifth:", *(f"{peak:6.1f}" for peak in peaks))
    return peaks[-1] <= GROWTH_LIMIT * max(peaks[:2])


def main() -> int:
    if len(sys.argv) > 1:
        return int(not stays_flat(sys.argv[1]))
    # Apart, so that no model inherits the blocks that another left to the allocator.
    growing = [name for name in TASKS if subprocess.call([sys.executable, __file__, name])]
    return int(bool(growing))


if __name__ == "__main__":
    sys.exit(main())
