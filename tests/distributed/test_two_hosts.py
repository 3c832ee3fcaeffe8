"""Two network namespaces, joined by a virtual cable, stand for two hosts."""

import json
import os
import shutil
import subprocess
import time

import pytest
from jobs import LAUNCHER, RANKS

ADDRESSES = "10.213.0.1", "10.213.0.2"


def ip(command):
    return subprocess.run(["ip", *command.split()], check=True, capture_output=True).stdout


def wait_for_cable(host):
    """The kernel can take a second to mark a link as running, and until then MPI ignores it."""
    for _ in range(200):
        if "UP" in {link["operstate"] for link in json.loads(ip(f"-n {host} -json link show"))}:
            return
        time.sleep(0.05)
    pytest.fail(f"the link of {host} never came up")


@pytest.fixture
def hosts():
    names = [f"tcore{os.getpid()}-{number}" for number in range(2)]
    if not shutil.which("ip") or subprocess.run(["ip", "netns", "add", names[0]]).returncode:
        pytest.skip("needs iproute2, and the right to make network namespaces")
    try:
        ip(f"netns add {names[1]}")
        ip(f"link add cable netns {names[0]} type veth peer name cable netns {names[1]}")
        for name, address in zip(names, ADDRESSES, strict=True):
            ip(f"-n {name} address add {address}/24 dev cable")
            ip(f"-n {name} link set cable up")
            ip(f"-n {name} link set lo up")
        for name in names:
            wait_for_cable(name)
        yield names
    finally:
        for name in names:
            subprocess.run(["ip", "netns", "delete", name], check=False)


def train(jobs, hosts, *arguments):
    options = "--nnodes=2", "--nproc-per-node=2", f"--master-addr={ADDRESSES[0]}"
    # Left to itself, MPI's network layer would find that the two share memory after all.
    command = "env", "UCX_TLS=tcp,self", *LAUNCHER, *options
    launchers = [
        jobs.start("ip", "netns", "exec", host, *command, f"--node-rank={number}", *arguments)
        for number, host in enumerate(hosts)
    ]
    results = [*map(jobs.finish, launchers)]
    assert [status for status, _ in results] == [0, 0], results
    return "".join(output for _, output in results)


def test_training_across_the_cable(jobs, hosts):
    output = train(jobs, hosts, RANKS / "resumable.py")
    assert output.count("matches one process, from step 0") == 4
    (cable,) = json.loads(ip(f"-n {hosts[0]} -json -stats link show cable"))
    assert cable["stats64"]["rx"]["bytes"] > 6 * 600 * 600 * 8  # the gradients of each step


def test_both_hosts_restart_when_one_loses_a_rank(jobs, hosts):
    output = train(jobs, hosts, "--max-restarts=1", RANKS / "resumable.py", 3)
    assert output.count("matches one process, from step 3") == 4, output
