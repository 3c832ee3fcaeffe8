"""Process groups: making them, asking about them and destroying them."""

from __future__ import annotations

import contextlib
import os
from array import array
from collections.abc import Iterable, Sequence
from datetime import timedelta
from operator import index
from typing import TYPE_CHECKING, Any

import tcore
from tcore import _plugins
from tcore.distributed._constants import Backend, backend_for_devices, default_pg_timeout
from tcore.distributed._errors import DistBackendError, DistError
from tcore.distributed._progress import Lane, Steps, Work, seconds_of

if TYPE_CHECKING:
    from tcore.distributed._world import World

_groups: list[ProcessGroup] = []  # the default one first


class ProcessGroup:
    """Ranks that take part in collectives together. See `new_group`."""

    def __init__(self, world: World, ranks: Sequence[int], backend: str, seconds: float) -> None:
        from tcore.distributed._communicator import Communicator

        self._world, self._ranks, self._seconds = world, tuple(ranks), seconds
        self._others = tuple(rank for rank in ranks if rank != world.rank)
        self._backend, self._devices = backend, backend_for_devices(backend, "new_group")
        self._lane = Lane()
        self._nccl: dict[tuple[tcore.device, tuple[int, ...]], Any] = {}  # by device and members
        self._destroyed = False
        self.group_name, self.group_desc = str(len(_groups)), "undefined"
        self.bound_device_id: tcore.device | None = None
        with world.progress.lock:
            members = world.comm.Get_group().Incl(list(ranks))
            self._mpi = Communicator(world.comm.Create_group(members))
            members.Free()
            self._mpi.comm.Set_errhandler(world.mpi.ERRORS_RETURN)

    def rank(self) -> int:
        return self._mpi.rank

    def size(self) -> int:
        return self._mpi.size

    def name(self) -> str:
        return self._backend

    def set_timeout(self, timeout: timedelta) -> None:
        self._seconds = seconds_of(timeout, "set_timeout", self._seconds)

    def __repr__(self) -> str:
        return f"<ProcessGroup of ranks {list(self._ranks)} on {self._backend}>"

    def __reduce__(self) -> Any:
        raise TypeError("cannot pickle a ProcessGroup: it belongs to one process")

    def _close(self) -> None:
        self._destroyed = True
        if self._world.pid != os.getpid():
            return
        progress = self._world.progress
        progress.drive(lambda: not self._lane.queue)
        healthy = self._lane.broken_by is None and progress.failure is None
        for communicator in self._nccl.values():
            communicator.close(abort=not healthy)
        if healthy:
            with progress.lock, contextlib.suppress(self._world.mpi.Exception):
                self._mpi.comm.Free()


class _HasWorld(type):
    @property
    def WORLD(cls) -> ProcessGroup | None:
        return _groups[0] if _groups else None


class group(metaclass=_HasWorld):
    """``group.WORLD`` is the default group, or None."""


class GroupMember(metaclass=_HasWorld):
    """``NON_GROUP_MEMBER`` is what `new_group` gives a rank that is not in the group."""

    NON_GROUP_MEMBER: Any = -100


def resolve(group: ProcessGroup | None, op: str) -> ProcessGroup | None:
    """The group that an argument means, or None if this rank is not in it."""
    if group is None:
        if not _groups:
            raise ValueError(
                f"{op}: the default process group has not been initialized;"
                " call init_process_group first"
            )
        return _groups[0]
    if isinstance(group, ProcessGroup):
        if group._destroyed:
            raise ValueError(f"{op}: the process group has been destroyed")
        return group
    if isinstance(group, int) and group == GroupMember.NON_GROUP_MEMBER:
        return None
    raise TypeError(f"{op}: group must be a ProcessGroup, not {type(group).__name__}")


def own_group(group: ProcessGroup | None, op: str) -> ProcessGroup:
    if (found := resolve(group, op)) is None:
        raise ValueError(f"{op}: this rank is not in the group")
    return found


def _get_default_group() -> ProcessGroup:
    return own_group(None, "the default group")


def _check_backend(backend: str, options: object, op: str) -> str:
    if options is not None:
        raise NotImplementedError(f"{op}: pg_options is not implemented")
    name = Backend(backend)
    if Backend.NCCL in backend_for_devices(name, op).values():
        _plugins.require("tcuda", "The nccl backend").nccl.version()
    return str(name)


def init_process_group(
    backend: str | None = None,
    init_method: str | None = None,
    timeout: timedelta | None = None,
    world_size: int = -1,
    rank: int = -1,
    store: object = None,
    group_name: str = "",
    pg_options: object = None,
    device_id: tcore.device | int | None = None,
) -> None:
    """Wait for every rank, and make the default group.

    `init_method` is ``env://`` (the default), ``tcp://HOST:PORT`` or ``file:///PATH``. Under
    ``mpiexec`` no argument is needed. `timeout` bounds this call and the group's operations.
    """
    from tcore.distributed import _world

    op = "init_process_group"
    if _groups:
        raise ValueError(f"{op}: trying to initialize the default process group twice")
    if store is not None:
        raise NotImplementedError(f"{op}: store is not implemented; give init_method")
    seconds = seconds_of(timeout, op, default_pg_timeout.total_seconds())
    device = tcore.device("cuda", device_id) if isinstance(device_id, int) else device_id
    if backend is None:
        has_gpu = _plugins.find("tcuda") is not None and tcore.cuda.is_available()
        backend = Backend.UNDEFINED if has_gpu else Backend.GLOO
    name = _check_backend(backend, pg_options, op)
    world = _world.enter(init_method or "env://", index(rank), index(world_size), seconds)
    try:
        default = _make_group(world, range(world.size), name, seconds, op)
    except Exception:
        world.set_needed(False)
        raise
    default.group_desc, default.bound_device_id = "default_pg", device


def _muster(world: World, ranks: Sequence[int], op: str) -> Steps:
    """The members report to the lowest of them, which checks that they name the same ranks."""
    from tcore.distributed._communicator import digest
    from tcore.distributed._world import NEW_GROUP_TAG

    comm, (leader, *rest) = world.comm, sorted(ranks)
    ours, verdict = array("q", [digest(*ranks)]), array("q", [-1])
    if world.rank == leader:
        theirs = {rank: array("q", [0]) for rank in rest}
        yield [comm.Irecv(theirs[rank], rank, NEW_GROUP_TAG) for rank in rest]
        verdict[0] = next((rank for rank in rest if theirs[rank] != ours), -1)
        yield [comm.Isend(verdict, rank, NEW_GROUP_TAG) for rank in rest]
    else:
        yield [comm.Isend(ours, leader, NEW_GROUP_TAG), comm.Irecv(verdict, leader, NEW_GROUP_TAG)]
    if verdict[0] >= 0:
        raise DistBackendError(
            f"{op}: ranks {leader} and {verdict[0]} gave different lists of ranks"
        )


def _make_group(
    world: World, ranks: Sequence[int], backend: str, seconds: float, op: str
) -> ProcessGroup:
    # MPI's call for this blocks, so first wait, with a timeout, until every member is here.
    others = [rank for rank in ranks if rank != world.rank]
    work = Work(world.progress, op, _muster(world, ranks, op), seconds, others)
    world.progress.start(work, world.lane, background=False).wait()
    try:
        _groups.append(ProcessGroup(world, ranks, backend, seconds))
    except world.mpi.Exception as error:
        raise DistError(f"{op}: MPI cannot make another group: {error}") from None
    return _groups[-1]


def destroy_process_group(group: ProcessGroup | None = None) -> None:
    """Finish a group's collectives and free it. The default group takes all others with it."""
    if (found := resolve(group, "destroy_process_group")) is None:
        return
    is_default = found is _groups[0]
    for doomed in _groups[::-1] if is_default else [found]:
        doomed._close()
        _groups.remove(doomed)
    if is_default:
        found._world.set_needed(False)


def new_group(
    ranks: Iterable[int] | None = None,
    timeout: timedelta | None = None,
    backend: str | None = None,
    pg_options: object = None,
    use_local_synchronization: bool = False,
    group_desc: str | None = None,
    device_id: tcore.device | None = None,
    sort_ranks: bool = True,
) -> ProcessGroup:
    """Make a group of some ranks. Its members wait for each other, and the rest need not call."""
    default = own_group(None, "new_group")
    members = list(default._ranks if ranks is None else map(index, ranks))
    if len(set(members)) != len(members):
        raise ValueError(f"new_group: {members} has a rank twice")
    if not all(0 <= rank < default.size() for rank in members):
        raise ValueError(
            f"new_group: {members} has a rank outside a world of size {default.size()}"
        )
    name = _check_backend(backend or default._backend, pg_options, "new_group")
    seconds = seconds_of(timeout, "new_group", default._seconds)
    if default.rank() not in members:
        return GroupMember.NON_GROUP_MEMBER  # type: ignore[no-any-return]
    ordered = sorted(members) if sort_ranks else members
    made = _make_group(default._world, ordered, name, seconds, "new_group")
    made.group_desc = group_desc or made.group_desc
    made.bound_device_id = device_id or default.bound_device_id
    return made


def new_subgroups_by_enumeration(
    ranks_per_subgroup_list: Sequence[Sequence[int]],
    timeout: timedelta | None = None,
    backend: str | None = None,
    pg_options: object = None,
    group_desc: str | None = None,
) -> tuple[ProcessGroup | None, list[ProcessGroup]]:
    """Make disjoint groups. Returns the one that holds this rank, if any, and the list of all."""
    listed = [rank for ranks in ranks_per_subgroup_list or () for rank in ranks]
    if not listed or len(set(listed)) != len(listed):
        raise ValueError(
            "new_subgroups_by_enumeration: expected lists of ranks with no rank in two of them,"
            f" not {ranks_per_subgroup_list}"
        )
    made = [
        new_group(ranks, timeout, backend, pg_options, group_desc=group_desc)
        for ranks in ranks_per_subgroup_list
    ]
    return next((one for one in made if isinstance(one, ProcessGroup)), None), made


def new_subgroups(
    group_size: int | None = None,
    group: ProcessGroup | None = None,
    timeout: timedelta | None = None,
    backend: str | None = None,
    pg_options: object = None,
    group_desc: str | None = None,
) -> tuple[ProcessGroup | None, list[ProcessGroup]]:
    """Cut a group into runs of `group_size` ranks: by default, as many as a host has GPUs."""
    ranks = own_group(group, "new_subgroups")._ranks
    size = tcore.cuda.device_count() if group_size is None else group_size
    if size <= 0 or len(ranks) % size:
        raise ValueError(
            f"new_subgroups: group_size must be a divisor of {len(ranks)}, not {group_size}"
        )
    runs = [ranks[start : start + size] for start in range(0, len(ranks), size)]
    return new_subgroups_by_enumeration(runs, timeout, backend, pg_options, group_desc)


def is_initialized() -> bool:
    return bool(_groups)


def get_pg_count() -> int:
    return len(_groups)


def get_rank(group: ProcessGroup | None = None) -> int:
    """This process's rank within the group, or -1 if it is not a member."""
    return found.rank() if (found := resolve(group, "get_rank")) else -1


def get_world_size(group: ProcessGroup | None = None) -> int:
    """The number of ranks in the group, or -1 if this process is not a member."""
    return found.size() if (found := resolve(group, "get_world_size")) else -1


def get_backend(group: ProcessGroup | None = None) -> str:
    """The backend's name as it was asked for."""
    return own_group(group, "get_backend")._backend


def get_backend_config(group: ProcessGroup | None = None) -> str:
    return ",".join(map(":".join, own_group(group, "get_backend_config")._devices.items()))


def get_process_group_ranks(group: ProcessGroup | None) -> list[int]:
    return list(own_group(group, "get_process_group_ranks")._ranks)


def get_global_rank(group: ProcessGroup | None, group_rank: int) -> int:
    ranks = own_group(group, "get_global_rank")._ranks
    if not 0 <= group_rank < len(ranks):
        raise ValueError(f"get_global_rank: a group of size {len(ranks)} has no rank {group_rank}")
    return ranks[group_rank]


def get_group_rank(group: ProcessGroup | None, global_rank: int) -> int:
    return peer_in(own_group(group, "get_group_rank"), "get_group_rank", "rank", global_rank, None)


def peer_in(
    group: ProcessGroup, op: str, name: str, global_rank: int | None, group_rank: int | None
) -> int:
    """The rank within a group that a pair of arguments, such as `src` and `group_src`, names."""
    if group_rank is not None and global_rank is None:
        if not 0 <= index(group_rank) < group.size():
            raise ValueError(f"{op}: group_{name} is {group_rank} in a group of {group.size()}")
        return index(group_rank)
    if global_rank is None or group_rank is not None:
        raise ValueError(f"{op}: give exactly one of {name} and group_{name}")
    if index(global_rank) not in group._ranks:
        raise ValueError(f"{op}: {name} {global_rank} is not part of {group}")
    return group._ranks.index(index(global_rank))
