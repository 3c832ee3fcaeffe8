"""One rank's failure ends the job. The `jobs` fixture checks that no process is left.

Rank 2 sleeps for longer than a job may take, so each of these fails unless it is stopped.
"""

import signal
import sys

import pytest
from jobs import LAUNCHER, MPIEXEC, RANKS

SCENARIO = RANKS / "scenario.py"


@pytest.mark.parametrize(
    ("event", "status", "causes"),
    [
        ("raises", 1, ["KeyError: 'the first cause'", "rank 1 exited with status 1"]),
        ("killed", 137, ["rank 1 was ended by signal 9"]),
        ("exits", 1, ["all_reduce: rank 1 exited without calling it"]),
    ],
)
def test_under_the_launcher(jobs, event, status, causes):
    found, output = jobs.finish(jobs.start(*LAUNCHER, "--nproc-per-node=3", SCENARIO, event))
    assert found == status and all(cause in output for cause in causes), output


@pytest.mark.parametrize(
    ("event", "cause"), [("raises", "KeyError: 'the first cause'"), ("killed", "rank 1 was killed")]
)
def test_with_no_launcher_each_rank_ends_with_the_cause(jobs, event, cause):
    waiting, _, sleeping = jobs.separately(3, sys.executable, SCENARIO, event)
    for status, output in (waiting, sleeping):
        assert status == 1 and cause in output, output


@pytest.mark.parametrize(
    ("event", "cause"),
    [("raises", "the first cause"), ("killed", "signal 9"), ("exits", "rank 1 exited without")],
)
def test_under_mpiexec(jobs, event, cause):
    assert cause in jobs.failure(MPIEXEC, "-n", 3, sys.executable, SCENARIO, event)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_the_ranks_end_with_their_launcher(jobs, number):
    launcher = jobs.start(*LAUNCHER, "--nproc-per-node=2", SCENARIO, "sleeps")
    assert "has 3" in launcher.stdout.readline()
    launcher.send_signal(number)
    assert jobs.finish(launcher)[0] in (128 + number, -number)


def test_a_killed_rank_is_restarted_and_resumes_from_the_last_checkpoint(jobs):
    output = jobs.output(
        *LAUNCHER, "--nproc-per-node=2", "--max-restarts=1", RANKS / "resumable.py", 4
    )
    assert "rank 1 was ended by signal 9 (Killed); restart 1 of 1" in output
    assert output.count("matches one process, from step 4") == 2


def test_restarts_run_out(jobs):
    output = jobs.failure(*LAUNCHER, "--nproc-per-node=2", "--max-restarts=1", SCENARIO, "raises")
    assert output.count("rank 1 exited with status 1") == 2
    assert "the job has been stopped" in output
