"""Run tcuda's whole suite, check that it left nothing out, and say what it ran on.

Arguments go to pytest, and skip the checks of completeness.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
import zlib
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import device_under_test

from tcuda import _compiler, _nvrtc

sys.path.append(str(device_under_test.ROOT))
from codegen.schema import load_schema

TESTS = Path(__file__).resolve().parent
OLDEST, NEWER = 75, 90  # architectures
CPU_ONLY = {"_packed_linear", "_packed_convolution"}  # `jit.freeze` packs no weight on a GPU


def run_tests(arguments, **variables):
    """Return the names of the ops that ran on the device, and the kernels that they compiled."""
    with tempfile.TemporaryDirectory() as records:
        command = [sys.executable, "-m", "pytest", "-q", "-n", "logical", *arguments]
        env = os.environ | {"TCUDA_TEST_RECORDS": records} | variables
        if subprocess.run(command, env=env, cwd=device_under_test.ROOT, check=False).returncode:
            sys.exit(f"FAILED on {device_under_test.description()}")
        found = [json.loads(path.read_text()) for path in Path(records).iterdir()]
    ops = {name for record in found for name in record["ops"]}
    return ops, sorted({tuple(kernel) for record in found for kernel in record["kernels"]})


def compile_with_nvrtc(kernel):
    """A fixed eighth of the kernels are built for the oldest architecture."""
    is_old = zlib.crc32(repr(kernel).encode()) % 8 == 0
    _compiler.cached(_nvrtc, *kernel, OLDEST if is_old else NEWER)


def left_out(ops, kernels):
    entries = [e for e in load_schema().entries if e.kernel or e.pointwise or e.reduce]
    names = [e.op.full_name for e in entries if not {s.full_name for s in (e.op, *e.also)} & ops]
    reached = {re.match(r"tc::(\w+)", expression)[1] for _, _, expression in kernels}
    sources = [path for folder in _compiler.FOLDERS for path in Path(folder).glob("*.cuh")]
    pattern = r"^__global__\s+void\s+(?:__launch_bounds__\(.*?\)\s+)?(\w+)\("
    defined = {name for path in sources for name in re.findall(pattern, path.read_text(), re.M)}
    return [
        *(f"the op {name}" for name in names if name not in CPU_ONLY),
        *(f"the kernel {name}" for name in defined - reached),
    ]


def main():
    device_under_test.prepare()
    arguments = sys.argv[1:]
    ops, kernels = run_tests(arguments or [TESTS])
    if not arguments and (missing := left_out(ops, kernels)):
        sys.exit(f"no test ran {', '.join(missing)}")
    if device_under_test.is_simulated():
        if not arguments:  # so that an overrun meets a guard page, and not the next block
            run_tests([TESTS, "-m", "not needs_caching"], TCUDA_NO_CACHING="1")
        with ProcessPoolExecutor() as pool:
            list(pool.map(compile_with_nvrtc, kernels))
    print(f"Passed on {device_under_test.description()}; NVRTC compiled {len(kernels)} kernels.")


if __name__ == "__main__":
    main()
