"""Measure the models and kernels in full, check their targets, and write a table and a chart.

Beside each time go the share of the processor's peak, the peak of memory and, for inference, ONNX
Runtime's time. The output is in build/benchmark/; docs/performance.md shows a copy.
"""

from __future__ import annotations

import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from compare import RUNNERS, Runner, Timing, require_quiet, speed_up

HERE = Path(__file__).parent
OUTPUT = HERE.parent / "build" / "benchmark"
ROUNDS = 5
TARGETS = {"model": (1.5, 1.1), "kernel": (1.5, 0.95)}  # the geometric mean, and the least
HEADER = """\
| workload | PyTorch, ms | tcore, ms | speed-up | ONNX Runtime, ms | share of peak | peak MiB |
|---|---|---|---|---|---|---|"""


class Row(NamedTuple):
    name: str
    timing: Timing
    onnxruntime: float | None  # seconds
    operations: int
    memory: tuple[int, int]  # PyTorch's bytes, and ours

    def markdown(self, peak: float) -> str:
        ratio, *times = self.timing
        shares = " / ".join(f"{self.operations / time / peak:.0%}" for time in times)
        cells = [
            f"`{self.name}`",
            *(f"{time * 1e3:.2f}" for time in times),
            f"{ratio:.2f}\N{MULTIPLICATION SIGN}",
            f"{self.onnxruntime * 1e3:.2f}" if self.onnxruntime else "",
            shares if self.operations else "",
            " / ".join(f"{size / 2**20:.0f}" for size in self.memory),
        ]
        return f"| {' | '.join(cells)} |"


def peak_of_one_core() -> float:
    with tempfile.TemporaryDirectory() as folder:
        # The probe is built for this processor alone, and thrown away.
        flags = ["-O2", "-march=native", "-ffp-contract=fast", "-o", f"{folder}/peak"]
        subprocess.run([*os.environ.get("CC", "cc").split(), *flags, HERE / "peak.c"], check=True)
        return float(subprocess.check_output([f"{folder}/peak"]))


def footprint(runner: str, name: str) -> int:
    """The median of several processes, since malloc lays PyTorch's out differently in each."""
    command = [sys.executable, *RUNNERS[runner][0], HERE / "footprint.py", name]
    return statistics.median_low(int(subprocess.check_output(command)) for _ in range(3))


def measure(name: str, pytorch: Runner, onnxruntime: Runner, ours: Runner) -> Row:
    kind = name.partition("/")[0]
    timing = speed_up(name, pytorch, ours, ROUNDS, TARGETS[kind][1])
    operations, exported = ours.ask("operations"), None
    if kind == "model" and not name.endswith("-train"):
        # As a ratio to ours, since the machine's speed drifts between rounds.
        exported = speed_up(name, onnxruntime, ours, ROUNDS, 0).ratio * timing.ours
    memory = footprint("pytorch", name), footprint("tcore", name)
    return Row(name, timing, exported, operations, memory)


def draw(rows: list[Row], path: Path) -> None:
    from matplotlib import rcParams
    from matplotlib.figure import Figure

    rcParams["svg.fonttype"] = "none"
    figure = Figure(figsize=(7, 1 + 0.24 * len(rows)), layout="constrained")
    axes = figure.subplots()
    colours = ["#2b6cb0" if row.name.startswith("model") else "#90b4d8" for row in rows]
    bars = axes.barh([r.name for r in rows], [r.timing.ratio for r in rows], color=colours)
    axes.bar_label(bars, fmt="%.2f", padding=3)
    axes.axvline(1, color="black", linewidth=1)
    axes.set_xlabel("PyTorch's time over tcore's")
    axes.margins(x=0.08, y=0.01)
    axes.invert_yaxis()
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, metadata={"Date": None})


def meets_targets(kind: str, rows: list[Row]) -> bool:
    ratios = [row.timing.ratio for row in rows if row.name.startswith(kind)]
    mean, (wanted, floor) = statistics.geometric_mean(ratios), TARGETS[kind]
    print(f"{kind}: mean {mean:.2f}x (target {wanted}), lowest {min(ratios):.2f}x (target {floor})")
    return mean >= wanted and min(ratios) >= floor


def main() -> int:
    require_quiet()
    pytorch, onnxruntime, ours = runners = [*map(Runner, ["pytorch", "onnxruntime", "tcore"])]
    threads = ours.ask("threads")
    peak = threads * peak_of_one_core()
    print(f"The peak on {threads} threads is {peak / 1e9:.0f} GFLOP/s.\n{HEADER}")
    rows = []
    for name in ours.ask("names"):
        if name.partition("/")[0] in TARGETS:
            rows.append(measure(name, pytorch, onnxruntime, ours))
            print(rows[-1].markdown(peak), flush=True)
    for runner in runners:
        runner.close()

    OUTPUT.mkdir(parents=True, exist_ok=True)
    lines = [HEADER, *(row.markdown(peak) for row in rows), ""]
    (OUTPUT / "table.md").write_text("\n".join(lines), encoding="utf-8")
    draw(rows, OUTPUT / "speed.svg")
    heavy = [r.name for r in rows if r.name.startswith("model") and r.memory[1] > r.memory[0]]
    print("models that take more memory than on PyTorch:", ", ".join(heavy) or "none")
    missed = [kind for kind in TARGETS if not meets_targets(kind, rows)]
    return int(bool(missed or heavy))


if __name__ == "__main__":
    sys.exit(main())
