"""Print the bytes by which a few steps of one workload raise the peak of resident memory.

python [-m tcore.compat] benchmarks/footprint.py model/gpt-train
"""

from __future__ import annotations

import re
import sys
from pathlib import Path

STEPS = 4


def resident_bytes(field: str = "VmRSS") -> int:
    status = Path("/proc/self/status").read_text()
    return 1024 * int(re.findall(rf"{field}:\s*(\d+) kB", status)[0])


def main() -> None:
    import torch
    from workloads import WORKLOADS

    # What a first optimizer imports belongs to the import, not to the workload.
    torch.optim.SGD([torch.zeros(1, requires_grad=True)]).step()
    Path("/proc/self/clear_refs").write_text("5")  # starts the peak again from here
    start = resident_bytes()
    step = WORKLOADS[sys.argv[1]]()
    for _ in range(STEPS):
        step()
    print(resident_bytes("VmHWM") - start)


if __name__ == "__main__":
    main()
