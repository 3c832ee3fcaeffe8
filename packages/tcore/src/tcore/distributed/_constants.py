"""The names of reductions and of backends."""

from __future__ import annotations

import enum
from dataclasses import dataclass
from datetime import timedelta
from typing import SupportsFloat

from tcore import _plugins

default_pg_timeout = timedelta(minutes=30)


class ReduceOp(enum.Enum):
    """How ranks' tensors are combined. ``ReduceOp.PREMUL_SUM(factor)`` scales each, then sums."""

    SUM = 0
    AVG = 1
    PRODUCT = 2
    MIN = 3
    MAX = 4
    BAND = 5
    BOR = 6
    BXOR = 7
    PREMUL_SUM = 8

    def __call__(self, factor: SupportsFloat) -> ScaledSum:
        if self is not ReduceOp.PREMUL_SUM:
            raise TypeError(f"{self} takes no factor")
        return ScaledSum(float(factor))


ReduceOp.RedOpType = ReduceOp  # type: ignore[attr-defined]


@dataclass(frozen=True)
class ScaledSum:
    factor: float


def supports_complex(reduceOp: ReduceOp | ScaledSum) -> bool:
    return isinstance(reduceOp, ScaledSum) or reduceOp in (
        ReduceOp.SUM,
        ReduceOp.AVG,
        ReduceOp.PREMUL_SUM,
    )


class Backend(str):
    """``Backend("GLOO")`` is ``"gloo"``. That, like ``"mpi"``, means MPI."""

    UNDEFINED, GLOO, NCCL, MPI, UCC, XCCL = "undefined", "gloo", "nccl", "mpi", "ucc", "xccl"
    backend_list = (UNDEFINED, GLOO, NCCL, MPI)
    default_device_backend_map = {"cpu": GLOO, "cuda": NCCL}  # noqa: RUF012

    def __new__(cls, name: str) -> Backend:
        if not isinstance(name, str):
            raise ValueError(f"Backend: expected a string, not {name!r}")
        return super().__new__(cls, name.lower())


def backend_for_devices(backend: str, op: str) -> dict[str, str]:
    """Expand a backend's name, or a list such as ``"cpu:gloo,cuda:nccl"``."""
    if backend == Backend.UNDEFINED:
        return {"cpu": Backend.GLOO, "cuda": Backend.NCCL if is_nccl_available() else Backend.GLOO}
    if ":" in backend:
        table = dict(pair.strip().partition(":")[::2] for pair in backend.split(","))
    else:
        table = {"cpu": Backend.GLOO if backend == Backend.NCCL else backend, "cuda": backend}
    for device, name in table.items():
        if name not in Backend.backend_list[1:] or (name == Backend.NCCL and device != "cuda"):
            raise ValueError(f"{op}: unknown backend {backend!r}; there are gloo, mpi and nccl")
    return table


def is_available() -> bool:
    """True: the package is always there. `is_mpi_available` says whether a group can start."""
    return True


def is_mpi_available() -> bool:
    """Whether the ``mpi`` extra is installed."""
    from importlib.util import find_spec

    return find_spec("mpi4py") is not None


def is_gloo_available() -> bool:
    return is_mpi_available()


def is_nccl_available() -> bool:
    """Whether tcuda and NVIDIA's NCCL library are installed."""
    nccl = getattr(_plugins.find("tcuda"), "nccl", None)
    return nccl is not None and bool(nccl.is_installed())


def is_ucc_available() -> bool:
    return False


def is_xccl_available() -> bool:
    return False


def is_backend_available(backend: str) -> bool:
    names = {pair.rpartition(":")[2].strip() for pair in backend.lower().split(",")}
    checks = {"gloo": is_gloo_available, "mpi": is_mpi_available, "nccl": is_nccl_available}
    return all(name in checks and checks[name]() for name in names)


def get_default_backend_for_device(device: object) -> str:
    kind = str(device).partition(":")[0]
    if kind not in Backend.default_device_backend_map:
        raise ValueError(f"get_default_backend_for_device: there is no backend for {device}")
    return Backend.default_device_backend_map[kind]
