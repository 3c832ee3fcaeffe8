"""Every op of the schema, as `ops.<name>` and, for one overload, `ops.<name>.<overload>`.

>>> tcore.ops.add.Tensor(tcore.ones(1), tcore.ones(1), alpha=2)
tensor([3.])
"""

from typing import TYPE_CHECKING

from tcore import _C

if TYPE_CHECKING:
    from tcore._op_types import *  # noqa: F403


def __getattr__(name: str) -> _C.Function:
    overloads = _C.overload_names(name)
    if not overloads:
        raise AttributeError(f"tcore has no op {name!r}")
    packet = _C.bind_op(name, "")
    vars(packet)["overloads"] = overloads.copy
    for overload_name in overloads:
        overload = vars(packet)[overload_name] = _C.bind_op(name, overload_name)
        vars(overload).update(overloadpacket=packet, __name__=f"{name}.{overload_name}")
    # Two threads may get here together, and libraries compare ops by identity.
    kept: _C.Function = globals().setdefault(name, packet)
    return kept


def __dir__() -> list[str]:
    return sorted(_C.op_names())
