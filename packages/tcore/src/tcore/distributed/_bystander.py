"""A world of one that somebody else started, and that is in the way of a job.

Importing `mpi4py.MPI` starts one, and Lightning does so just to learn its size. MPI_Init runs once
in a process, but sessions can follow it. A fork can neither use nor end its parent's MPI, whose
network layer has a thread, so the parent ends its own for the moment of a fork that makes a rank.
"""

from __future__ import annotations

import contextlib
import os
import sys
from collections.abc import Iterator
from typing import Any

from tcore.distributed._errors import DistError

_LAUNCHER_PREFIXES = ("PMI_", "PMIX_", "HYDI_", "MPI_LOCAL")


@contextlib.contextmanager
def launcher_variables(**ours: str) -> Iterator[None]:
    """Show MPI these variables, in place of those of any outer launcher."""
    outer = {k: os.environ.pop(k) for k in list(os.environ) if k.startswith(_LAUNCHER_PREFIXES)}
    os.environ.update(ours)
    try:
        yield
    finally:
        for name in ours:
            del os.environ[name]
        os.environ.update(outer)


class _Bystander:
    def __init__(self) -> None:
        self.is_claimed = False  # by a process group
        self.session: Any = None
        self._is_paused = self._is_inherited = False

    def _running(self) -> Any:
        mpi = sys.modules.get("mpi4py.MPI")
        is_up = mpi is not None and mpi.Is_initialized() and not mpi.Is_finalized()
        return mpi if is_up or self.session is not None else None

    def end(self) -> None:
        if (mpi := self._running()) is None:
            return
        if self._is_inherited:
            raise DistError(
                "init_process_group: this process is a fork of one that had started MPI, as"
                " importing mpi4py.MPI does. Set MASTER_PORT before the fork, or use spawn"
            )
        if self.session is None:
            mpi.Finalize()
        else:
            mpi.COMM_SELF.Free()
            self.session.Finalize()
            self.session = None

    def start_session(self, mpi: Any) -> None:
        """Afterwards the program's `COMM_WORLD` is a world of one again."""
        info = mpi.Info.Create({"thread_level": "MPI_THREAD_MULTIPLE"})
        self.session = mpi.Session.Init(info)
        info.Free()
        mpi.COMM_WORLD = mpi.COMM_SELF = self.communicator(mpi, "mpi://SELF")

    def communicator(self, mpi: Any, name: str) -> Any:
        group = self.session.Create_group(name)
        comm = mpi.Intracomm.Create_from_group(group, name)
        group.Free()
        return comm

    def before_fork(self) -> None:
        is_launched = any(name.startswith(_LAUNCHER_PREFIXES) for name in os.environ)
        if self.is_claimed or self._is_inherited or is_launched or "MASTER_PORT" not in os.environ:
            return
        mpi = self._running()
        if mpi is not None and mpi.COMM_WORLD.Get_size() == 1 and mpi.get_vendor()[0] == "MPICH":
            self.end()
            self._is_paused = True

    def in_parent(self) -> None:
        if self._is_paused:
            self._is_paused = False
            self.start_session(sys.modules["mpi4py.MPI"])

    def in_child(self) -> None:
        self._is_paused, self._is_inherited = False, self._running() is not None


bystander = _Bystander()
os.register_at_fork(
    before=bystander.before_fork,
    after_in_parent=bystander.in_parent,
    after_in_child=bystander.in_child,
)
