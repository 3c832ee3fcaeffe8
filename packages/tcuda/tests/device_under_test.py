"""Choosing between a real GPU and the simulator, once for a process and its children."""

import functools
import os
import subprocess
import sys
from pathlib import Path

import simulator
import simulator.libraries

ROOT = Path(__file__).resolve().parents[3]


@functools.cache
def is_simulated():
    if "TCUDA_TEST_DEVICE" not in os.environ:
        # In a process of its own, because one process can load only one driver.
        probe = [sys.executable, "-c", "import tcuda; print(tcuda.is_available())"]
        found = subprocess.check_output(probe, text=True).strip() == "True"
        os.environ["TCUDA_TEST_DEVICE"] = "gpu" if found else "simulator"
    return os.environ["TCUDA_TEST_DEVICE"] == "simulator"


def has_libraries():
    """Whether products and convolutions go to cuBLAS and cuDNN, or to stand-ins for them."""
    return not is_simulated() or simulator.libraries.are_wanted()


def covers_all_dtypes():
    return os.environ.get("TCUDA_TEST_DTYPES") == "all" or not is_simulated()


def prepare():
    """Call this before anything has used a GPU."""
    os.environ.setdefault("TCUDA_CACHE", str(ROOT / "build" / "kernels"))
    if is_simulated():
        simulator.install()
        if simulator.libraries.are_wanted():
            simulator.libraries.install()


def description():
    import tcuda

    return "the driver simulator" if is_simulated() else f"a real GPU, {tcuda.get_device_name()}"


def run_apart(code, **variables):
    """Run Python in a new process on the same device, for what cannot be undone in this one."""
    start = "import device_under_test; device_under_test.prepare(); import tcore, tcuda\n"
    path = os.pathsep.join([str(Path(__file__).parent), *sys.path])
    return subprocess.run(
        [sys.executable, "-c", start + code],
        env=os.environ | {"PYTHONPATH": path} | variables,
        capture_output=True,
        text=True,
        check=False,
    )
