"""Starting real jobs from tests, and finding what they leave behind."""

import contextlib
import os
import signal
import socket
import subprocess
import sys
import time
import uuid
from pathlib import Path

RANKS = Path(__file__).resolve().with_name("ranks")
LAUNCHER = [sys.executable, "-m", "tcore.distributed.run"]
MPIEXEC = str(Path(sys.prefix, "bin", "mpiexec"))
SECONDS = 300  # after which a job counts as hung


def free_address():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": free.getsockname()[1]}


class Jobs:
    """Marks each process that it starts, and so their descendants, through the environment."""

    def __init__(self, folder):
        self.folder, self._mark = folder, uuid.uuid4().hex

    def start(self, *command, **variables):
        variables = {"OMP_NUM_THREADS": 1, "TEST_JOB": self._mark} | variables
        return subprocess.Popen(
            list(map(str, command)),
            env=os.environ | {name: str(value) for name, value in variables.items()},
            cwd=self.folder,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )

    @staticmethod
    def finish(process):
        """Its exit status and its output."""
        output, _ = process.communicate(timeout=SECONDS)
        return process.returncode, output

    def output(self, *command, **variables):
        status, output = self.finish(self.start(*command, **variables))
        assert status == 0, output
        return output

    def failure(self, *command, **variables):
        status, output = self.finish(self.start(*command, **variables))
        assert status != 0, output
        return output

    def separately(self, size, *command, **variables):
        """Start each rank as a process of its own, the last first, and finish them all."""
        shared = free_address() | {"WORLD_SIZE": size} | variables
        ranks = [self.start(*command, RANK=rank, **shared) for rank in reversed(range(size))]
        return [self.finish(rank) for rank in reversed(ranks)]

    def survivors(self):
        found = []
        for path in Path("/proc").glob("[0-9]*/environ"):
            with contextlib.suppress(OSError):
                found += [int(path.parent.name)] * (self._mark.encode() in path.read_bytes())
        return found

    def clean_up(self):
        """Kill whatever has not gone by itself, and list it."""
        for _ in range(200):
            if not (left := self.survivors()):
                break
            time.sleep(0.1)
        for pid in left:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        return left
