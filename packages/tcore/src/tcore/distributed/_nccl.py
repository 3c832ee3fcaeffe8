"""Making NCCL's communicators, whose members learn a shared identity through MPI."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import tcore
from tcore import _plugins
from tcore.distributed._groups import ProcessGroup
from tcore.distributed._progress import Lane, Steps, Work


def library() -> Any:
    return _plugins.require("tcuda", "The nccl backend").nccl


def communicator(group: ProcessGroup, device: tcore.device, members: Sequence[int]) -> Any:
    """The communicator of some of a group's ranks. The first call waits for all of those."""
    from tcore.distributed._communicator import NCCL_TAG

    if (key := (device, tuple(members))) not in group._nccl:
        comm, progress, (first, *rest) = group._mpi.comm, group._world.progress, members
        identity = bytearray(library().unique_id() if group.rank() == first else library().ID_BYTES)

        def share() -> Steps:
            if group.rank() == first:
                yield [comm.Issend(identity, member, NCCL_TAG) for member in rest]
            else:
                yield [comm.Irecv(identity, first, NCCL_TAG)]

        others = [group._ranks[member] for member in members if member != group.rank()]
        work = Work(progress, "NCCL's start", share(), group._seconds, others)
        progress.start(work, Lane(), background=False).wait()
        place = members.index(group.rank())
        group._nccl[key] = library().Communicator(bytes(identity), place, len(members), device)
    return group._nccl[key]
