"""``python -m tcore`` describes this installation, for bug reports."""

from __future__ import annotations

import os
import platform
import sys
from collections.abc import Iterator
from importlib import metadata

import tcore
from tcore.backends import cpu

PACKAGES = ("tcore", "tautograd", "tnn", "tdata", "thub", "tcuda")
LIBRARIES = ("numpy", "scipy", "mpi4py", "onnx", "tensorboardX")
VARIABLES = ("TCORE_", "TCUDA_", "OMP_NUM_THREADS", "CUDA_VISIBLE_DEVICES")


def version_of(name: str) -> str:
    found = next(iter(metadata.distributions(name=name)), None)
    if found is None:
        return "not installed"
    is_stand_in = name == "torch" and "tcore.compat" in found.metadata["Summary"]
    return f"{found.version} (tcore's stand-in)" if is_stand_in else found.version


def devices() -> str:
    gpus = range(tcore.cuda.device_count())
    return ", ".join(["cpu", *(f"cuda:{i} ({tcore.cuda.get_device_name(i)})" for i in gpus)])


def facts() -> Iterator[tuple[str, object]]:
    yield "Python", f"{platform.python_version()} ({sys.executable})"
    yield "system", platform.platform()
    yield from ((name, version_of(name)) for name in (*PACKAGES, "torch", *LIBRARIES))
    yield "instruction set", f"{cpu.isa_name()} (of {', '.join(cpu.available_isas())})"
    yield "threads", tcore.get_num_threads()
    yield "devices", devices()
    yield from ((k, repr(v)) for k, v in sorted(os.environ.items()) if k.startswith(VARIABLES))


if __name__ == "__main__":
    for label, value in facts():
        print(f"{label:16} {value}")
