"""Starting MPI, once for each process, and ending the job when a rank fails."""

from __future__ import annotations

import atexit
import contextlib
import functools
import os
import re
import sys
import threading
import time
import traceback
from multiprocessing import util
from pathlib import Path
from types import TracebackType
from typing import TYPE_CHECKING, Any

from tcore.distributed._bystander import bystander, launcher_variables
from tcore.distributed._errors import DistError, launcher_command, mpiexec_command
from tcore.distributed._placement import Placement, find_placement
from tcore.distributed._progress import Lane, Progress, pause
from tcore.distributed._rendezvous import Meeting

if TYPE_CHECKING:
    from mpi4py import MPI

GOODBYE_TAG, NEW_GROUP_TAG = 0, 1
_REPORT_SECONDS = 1.5  # left to a parent, which knows the failed rank's exit status, to act first
_CLEANUP_SECONDS = 3.0  # left to a program that catches the error
_LINGER_SECONDS = 0.5


@functools.cache
def load_mpi() -> Any:
    """Import `mpi4py.MPI` without starting MPI."""
    try:
        import mpi4py

        settings = mpi4py.rc.initialize, mpi4py.rc.finalize
        mpi4py.rc.initialize = mpi4py.rc.finalize = False
        try:
            from mpi4py import MPI
        finally:
            mpi4py.rc.initialize, mpi4py.rc.finalize = settings
    except (ImportError, RuntimeError) as error:
        raise ModuleNotFoundError(
            f"init_process_group needs mpi4py and an MPI library ({error}). Install tcore's mpi"
            " extra from a checkout of the project: pip install './packages/tcore[mpi]'",
            name="mpi4py",
        ) from error
    return MPI


def _unlink_shared_memory() -> None:
    """MPICH removes its files only when it is finalised, which a killed job never is."""
    with contextlib.suppress(OSError):
        maps = Path("/proc/self/maps").read_text(errors="replace")
        for path in set(re.findall(r"/dev/shm/mpich_\w+$", maps, re.MULTILINE)):
            Path(path).unlink(missing_ok=True)


class World:
    """Every rank of the job. It outlives process groups, since MPI cannot start again."""

    comm: MPI.Intracomm  # for goodbyes, and for making groups

    def __init__(self, placement: Placement) -> None:
        self.mpi = load_mpi()
        self.rank, self.size, self.pid = placement.rank, placement.size, os.getpid()
        self.progress = Progress(self.mpi.Request.Testall)
        self.lane = Lane()  # for making groups
        self.largest_tag = 32767  # the least that MPI allows
        self._needed = True
        self._has_left = self._has_raised = False

    def set_needed(self, needed: bool) -> None:
        """Say whether a process group exists. Without one, ranks do not depend on each other."""
        self._needed = needed

    def _init(self) -> None:
        if bystander.session is not None:
            return
        if self.mpi.Is_finalized():
            raise DistError("init_process_group: the program has already finalised MPI")
        if not self.mpi.Is_initialized():
            self.mpi.Init_thread(self.mpi.THREAD_SERIALIZED)
        if self.mpi.Query_thread() < self.mpi.THREAD_SERIALIZED:
            raise DistError("init_process_group: MPI was started without support for threads")

    def _adopt(self, comm: MPI.Intracomm, advice: str) -> None:
        if (comm.Get_rank(), comm.Get_size()) != (self.rank, self.size):
            raise DistError(
                f"init_process_group: this is rank {self.rank} of {self.size}, but MPI"
                f" ({self.mpi.get_vendor()[0]}) made it rank {comm.Get_rank()} of"
                f" {comm.Get_size()}. {advice}"
            )
        self.comm = comm.Dup()
        self.comm.Set_errhandler(self.mpi.ERRORS_RETURN)
        self.largest_tag = self.comm.Get_attr(self.mpi.TAG_UB) or self.largest_tag

    def _hook_exit(self) -> None:
        previous = sys.excepthook

        def report(
            kind: type[BaseException], error: BaseException, at: TracebackType | None
        ) -> None:
            previous(kind, error, at)
            if os.getpid() == self.pid and not hasattr(sys, "ps1"):
                self._has_raised = True
                self._report(error)

        sys.excepthook = report
        atexit.register(self._exit)
        util.Finalize(None, self._exit, exitpriority=-100)  # a forked Process skips atexit

    def _exit(self) -> None:
        if os.getpid() == self.pid and not self._has_left:
            self._has_left = True
            self.progress.stop()
            self._leave()

    def _report(self, error: BaseException) -> None:
        """Tell the other ranks of an exception that ends this one."""

    def _leave(self) -> None:
        """Tell the other ranks that this one exits."""


class LoneWorld(World):
    """One rank. A larger world can follow it."""

    def __init__(self, placement: Placement) -> None:
        super().__init__(placement)
        if _world is not None:
            self.progress, outer = _world.progress, _world.comm
            with self.progress.lock:
                self._adopt(outer.Create_group(outer.Get_group().Incl([_world.rank])), "")
            return
        started = self.mpi.Is_initialized()
        with launcher_variables():
            self._init()
        self._adopt(self.mpi.COMM_SELF, "")
        self._finalizes = not started
        self._hook_exit()

    def _leave(self) -> None:
        if self._finalizes and not self.mpi.Is_finalized():
            self.mpi.Finalize()


class LaunchedWorld(World):
    """Ranks that mpiexec or srun started. That launcher ends the job if one of them fails."""

    def __init__(self, placement: Placement) -> None:
        super().__init__(placement)
        self._finalizes = not self.mpi.Is_initialized()
        self._init()
        advice = "The launcher belongs to another MPI. Use this one's: "
        self._adopt(self.mpi.COMM_WORLD, advice + mpiexec_command(self.size))
        self.progress.when_idle = self._hear_goodbyes
        self._hook_exit()

    def _hear_goodbyes(self) -> None:
        status = self.mpi.Status()
        while message := self.comm.Improbe(self.mpi.ANY_SOURCE, GOODBYE_TAG, status):
            message.Recv(bytearray())
            self.progress.departed[status.Get_source()] = time.monotonic()

    def _leave(self) -> None:
        if self.mpi.Is_finalized():
            return
        if self._has_raised:
            _unlink_shared_memory()
            if not self._finalizes:  # or mpi4py would wait for the others in MPI_Finalize
                from mpi4py.run import set_abort_status

                set_abort_status(1)
            return
        others = [rank for rank in range(self.size) if rank != self.rank]
        goodbyes = [self.comm.Isend(b"", rank, GOODBYE_TAG) for rank in others]
        start = time.monotonic()
        while not self.mpi.Request.Testall(goodbyes) or len(self.progress.departed) < len(others):
            self._hear_goodbyes()
            pause(time.monotonic() - start)
        if self._finalizes:
            self.mpi.Finalize()


class JoinedWorld(World):
    """Ranks that started separately, and met at the rendezvous.

    They never finalise MPI: that waits for all of them, and a rank must be free to exit.
    """

    def __init__(self, placement: Placement, seconds: float) -> None:
        super().__init__(placement)
        bystander.end()
        self._meeting = Meeting(placement, seconds)
        os.register_at_fork(after_in_child=self._meeting.lifeline.close)
        self._descriptor = self._meeting.connect_mpi()
        threading.Thread(target=self._watch, name="tcore-lifeline", daemon=True).start()
        where = {"PMI_FD": self._descriptor, "PMI_RANK": self.rank, "PMI_SIZE": self.size}
        restart = self.mpi.Is_initialized()
        if restart:
            # MPICH 5.0 keeps the size of the lone world's shared memory, and would abort. Its
            # network layer, UCX, still takes a short way between ranks on one host.
            where["MPIR_CVAR_NOLOCAL"] = 1
        with launcher_variables(**{name: str(value) for name, value in where.items()}):
            comm = self._start_session() if restart else self._start_world()
            advice = "Only MPICH and its relatives can join that way. Start the program with: "
            self._adopt(comm, advice + mpiexec_command(self.size))
        self.comm.Barrier()
        _unlink_shared_memory()
        self._hook_exit()

    def set_needed(self, needed: bool) -> None:
        super().set_needed(needed)
        self._meeting.tell(event="needed", value=needed)

    def _start_world(self) -> MPI.Intracomm:
        self._init()
        comm: MPI.Intracomm = self.mpi.COMM_WORLD
        return comm

    def _start_session(self) -> Any:
        bystander.start_session(self.mpi)
        return bystander.communicator(self.mpi, "mpi://WORLD")

    def _watch(self) -> None:
        while (notice := self._meeting.hear())["event"] not in ("failed", "closed"):
            if notice["event"] == "left":
                self.progress.departed.setdefault(notice["rank"], time.monotonic())
        if notice["event"] == "closed" and 0 in self.progress.departed:
            return  # rank 0's host has finished
        reason = notice.get("text", "the connection to rank 0's host was lost")
        time.sleep(_REPORT_SECONDS)
        self.progress.failure = reason
        time.sleep(_CLEANUP_SECONDS)
        if self._needed and not self._has_left:
            with contextlib.suppress(OSError):
                os.write(2, f"rank {self.rank} stops, because {reason}\n".encode(errors="replace"))
            os._exit(1)

    def _report(self, error: BaseException) -> None:
        if self._needed:
            text = "".join(traceback.format_exception(error))[-4000:].rstrip()
            self._meeting.tell(event="failed", text=f"rank {self.rank} raised:\n{text}")

    def _leave(self) -> None:
        self._meeting.tell(event="leaving")
        start = time.monotonic()
        # What this rank has sent may still be in MPI's buffers.
        while len(self.progress.departed) < self.size and not self._has_raised:
            if (waited := time.monotonic() - start) > _LINGER_SECONDS:
                break
            with self.progress.lock, contextlib.suppress(self.mpi.Exception):
                self.comm.Iprobe()
            pause(waited)


_world: World | None = None


def enter(init_method: str, rank: int, size: int, seconds: float) -> World:
    """The world for a new default group."""
    global _world
    vendor = load_mpi().get_vendor()[0]
    placement = find_placement(init_method, rank, size, vendor)
    if _world is not None and _world.size > 1:
        if _world.pid != os.getpid():
            raise DistError("init_process_group: this process is a fork of a rank; use spawn")
        if placement.size == 1:
            return LoneWorld(placement)
        if (placement.rank, placement.size) != (_world.rank, _world.size):
            raise DistError(
                f"init_process_group: this process was rank {_world.rank} of {_world.size}, and"
                f" cannot become rank {placement.rank} of {placement.size}. Use new_group, or"
                f" start new processes: {launcher_command(placement.size)}"
            )
    elif placement.meeting is not None:
        _world = JoinedWorld(placement, seconds)
    elif placement.size > 1 or (_world is None and "PMI_FD" in os.environ):
        _world = LaunchedWorld(placement)
    elif _world is None or _world.pid != os.getpid():
        _world = None
        _world = LoneWorld(placement)
    bystander.is_claimed = True
    _world.set_needed(True)
    return _world
