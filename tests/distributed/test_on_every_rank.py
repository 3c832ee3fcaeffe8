"""The modules of ranks/ whose checks every rank of a real job runs."""

import json
import re
import sys

import pytest
from jobs import LAUNCHER, MPIEXEC, RANKS, free_address


def assert_all_passed(output, module, size):
    names = re.findall(r"^def (check_\w+)", (RANKS / f"{module}.py").read_text(), re.MULTILINE)
    assert names and sorted(re.findall(r"passed (\w+)", output)) == sorted(names * size)


@pytest.mark.parametrize("size", [2, 4])
@pytest.mark.parametrize(
    "module", ["collectives", "differentiable", "data_parallel", "sharded", "pipeline", "on_gpus"]
)
def test_under_the_launcher(jobs, module, size):
    command = *LAUNCHER, f"--nproc-per-node={size}", RANKS / "run_checks.py", module
    assert_all_passed(jobs.output(*command, TCUDA_TEST_DEVICE="simulator"), module, size)


def test_collectives_under_mpiexec(jobs):
    output = jobs.output(MPIEXEC, "-n", 2, sys.executable, RANKS / "run_checks.py", "collectives")
    assert_all_passed(output, "collectives", 2)


def test_a_pytorch_script_with_spawn_and_loader_workers(jobs):
    command = sys.executable, "-m", "tcore.compat", RANKS / "pytorch_script.py", "trained.pt"
    distances = json.loads(jobs.output(*command, **free_address()).splitlines()[-1])
    assert distances["moved"] > 0.05
    assert distances["apart"] < 1e-6
