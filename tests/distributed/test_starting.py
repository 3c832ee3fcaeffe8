"""Every way to start a job gives one world, and a wrong size never gives several."""

import re
import socket
import sys

import pytest
from jobs import LAUNCHER, MPIEXEC, RANKS, free_address

SCENARIO = RANKS / "scenario.py"


def assert_one_world(output, size):
    lines = [f"rank {rank} of {size} has {size * (size + 1) // 2}" for rank in range(size)]
    assert sorted(re.findall(r"rank \d+ of \d+ has \d+", output)) == sorted(lines * 2), output


def output_of(results):
    assert not any(status for status, _ in results), results
    return "".join(output for _, output in results)


@pytest.mark.parametrize("event", ["nothing", "restarts", "imports_mpi"])
@pytest.mark.parametrize("size", [1, 3])
def test_processes_that_were_started_separately(jobs, event, size):
    assert_one_world(output_of(jobs.separately(size, sys.executable, SCENARIO, event)), size)


@pytest.mark.parametrize("scheme", ["tcp", "file"])
def test_init_methods(jobs, scheme, tmp_path):
    urls = {"tcp": "tcp://localhost:{MASTER_PORT}".format(**free_address())}
    options = {"init_method": urls.get(scheme, (tmp_path / "a meeting").as_uri())}
    results = jobs.separately(2, sys.executable, SCENARIO, "nothing", options, MASTER_PORT="")
    assert_one_world(output_of(results), 2)


@pytest.mark.parametrize("event", ["nothing", "restarts", "imports_mpi"])
def test_mpiexec(jobs, event):
    assert_one_world(jobs.output(MPIEXEC, "-n", 3, sys.executable, SCENARIO, event), 3)


def test_the_variables_of_srun_without_an_mpi_plugin(jobs):
    step = {"SLURM_STEP_NUM_TASKS": 2, "SLURM_JOB_ID": 7, "SLURM_STEP_NODELIST": "127.0.0.[1-2]"}
    step["MASTER_PORT"] = free_address()["MASTER_PORT"]
    tasks = [jobs.start(sys.executable, SCENARIO, SLURM_PROCID=rank, **step) for rank in range(2)]
    assert_one_world(output_of([*map(jobs.finish, tasks)]), 2)


def test_forks_of_a_process_that_imported_mpi(jobs):
    output = jobs.output(sys.executable, RANKS / "forks_after_mpi.py", **free_address())
    assert (output.count("of 2 has 3"), output.count("of 1 has 1")) == (4, 1)
    assert "UCX" not in output


def test_such_forks_need_the_port_beforehand(jobs):
    code = "import os, runpy, sys; sys.path.insert(0, os.path.dirname(sys.argv[1]));"
    code += "os.register_at_fork(after_in_child=lambda: os.environ.update(MASTER_PORT='1'));"
    code += "runpy.run_path(sys.argv[1])"
    command = sys.executable, "-c", code, RANKS / "forks_after_mpi.py"
    assert "Set MASTER_PORT before the fork" in jobs.failure(*command, MASTER_ADDR="127.0.0.1")


def test_forks_as_in_a_notebook(jobs):
    code = """if True:
        import multiprocessing, scenario
        options = [repr({"rank": rank, "world_size": 2}) for rank in range(2)]
        fork = multiprocessing.get_context("fork").Process
        for attempt in range(2):
            ranks = [fork(target=scenario.main, args=("nothing", each)) for each in options]
            [rank.start() for rank in ranks], [rank.join() for rank in ranks]
            print("statuses", *(rank.exitcode for rank in ranks), flush=True)
    """
    output = jobs.output(sys.executable, "-c", code, PYTHONPATH=RANKS, **free_address())
    first, second, _ = output.split("statuses 0 0")
    assert_one_world(first, 2)
    assert_one_world(second, 2)


def test_the_launcher_with_compat_a_module_and_older_spellings(jobs, tmp_path):
    (tmp_path / "job.py").write_text("import torch, scenario; scenario.main(); print(torch.Tensor)")
    output = jobs.output(*LAUNCHER, "--nproc_per_node=2", "--compat", "-m", "job", PYTHONPATH=RANKS)
    assert_one_world(output, 2)


def test_the_launcher_under_pytorchs_name(jobs):
    command = sys.executable, "-m", "tcore.compat", "-m", "torch.distributed.run"
    assert_one_world(jobs.output(*command, "--standalone", "--nproc-per-node", 2, SCENARIO), 2)


@pytest.mark.parametrize(
    ("launcher", "advice"),
    [
        ([*LAUNCHER, "--nproc-per-node=2"], "tcore.distributed.run --nproc-per-node 3"),
        ([MPIEXEC, "-n", 2, sys.executable], "mpiexec -n 3 python"),
    ],
    ids=["run", "mpiexec"],
)
def test_another_world_size_raises_with_the_command_that_would_work(jobs, launcher, advice):
    output = jobs.failure(*launcher, SCENARIO, "nothing", {"world_size": 3})
    assert f"{advice} {SCENARIO}" in output
    assert not re.search(r"of \d has", output)


def test_ranks_that_disagree_on_the_size(jobs):
    address = free_address()
    ranks = [
        jobs.start(sys.executable, SCENARIO, RANK=r, WORLD_SIZE=2 + r, **address) for r in (0, 1)
    ]
    for status, output in map(jobs.finish, ranks):
        assert status and "rank 1 has a world size of 3, and rank 0 of 2" in output


def test_no_launcher_at_all(jobs):
    assert "--nproc-per-node 2" in jobs.failure(sys.executable, SCENARIO)


def test_a_port_that_is_taken(jobs):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        address = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": taken.getsockname()[1]}
        output = jobs.failure(sys.executable, SCENARIO, RANK=0, WORLD_SIZE=2, **address)
    assert "the port must be free" in output


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--nproc-per-node=0", SCENARIO], "give 1 or more"),
        (["--nnodes=1:4", SCENARIO], "cannot change size"),
        (["--nnodes=2", "--node-rank=0", SCENARIO], "needs --master-addr"),
        (["--nnodes=2", "--master-addr=localhost", SCENARIO], "needs --node-rank"),
        (["--node-rank=1", SCENARIO], "not below --nnodes 1"),
        (["absent.py"], "no such file"),
        (["--no-python", "absent"], "No such file"),
    ],
)
def test_bad_options(jobs, arguments, message):
    output = jobs.failure(*LAUNCHER, *arguments)
    assert message in output and "Traceback" not in output
