"""The exceptions of this package, and the phrases that its messages share."""

import shlex
import sys
from collections.abc import Iterable


class DistError(RuntimeError):
    """The base of the errors that involve other ranks."""


class DistBackendError(DistError):
    """A collective or a transfer failed, or timed out."""


class DistNetworkError(DistError):
    """The rendezvous could not be opened or reached."""


class DistStoreError(DistError):
    """The ranks did not all reach the rendezvous, or did not agree there."""


def name_ranks(ranks: Iterable[int]) -> str:
    listed = sorted(ranks)
    shown = ", ".join(map(str, listed[:16])) + ", ..." * (len(listed) > 16)
    return f"rank {shown}" if len(listed) == 1 else f"ranks {shown}"


def this_program() -> str:
    return shlex.join(sys.argv if sys.argv[0] not in ("", "-c", "-m") else ["script.py"])


def is_aliased() -> bool:
    return "tcore.compat.finder" in sys.modules


def launcher_command(size: int) -> str:
    flags = "--compat " * is_aliased() + f"--nproc-per-node {size}"
    return f"python -m tcore.distributed.run {flags} {this_program()}"


def mpiexec_command(size: int) -> str:
    start = f"mpiexec -n {size} python"
    return f"{start} {'-m tcore.compat ' * is_aliased()}{this_program()}"
