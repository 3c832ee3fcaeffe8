"""Running a composite in float32, so that half-precision results are rounded only once."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import tcore
from tcore import Tensor, dtype
from tcore._slabs import is_large_plain, spans

HALVES = (tcore.float16, tcore.bfloat16)
_Result = TypeVar("_Result")
_Body = TypeVar("_Body", bound=Callable[..., Any])
_SLAB_COUNT = 16


class Slabs(NamedTuple):
    """How a call splits into independent ones, along a dimension of its first argument."""

    cut: int  # How many leading arguments are cut. The others go whole to each slab.
    along: tuple[int, ...] = ()  # The dimensions that the op works along, which stay whole.
    reduction: int = 0  # A loss's: 0 (none), 1 (mean) or 2 (sum).


_PLANS: dict[Callable[..., Any], Callable[..., Slabs | None]] = {}
_SELF_WIDENING: set[Callable[..., Any]] = set()


def widens_itself(body: _Body) -> _Body:
    """Gives the body its halves unconverted, so that it holds no float32 copy for long."""
    _SELF_WIDENING.add(body)
    return body


def slabbed(plan: Callable[..., Slabs | None]) -> Callable[[_Body], _Body]:
    """Lets `widened` convert large halves a slab at a time. `plan` gets the body's arguments."""

    def register(body: _Body) -> _Body:
        _PLANS[body] = plan
        return body

    return register


def alike(*tensors: Tensor, along: tuple[int, ...] = (), reduction: int = 0) -> Slabs | None:
    """The plan that cuts all of `tensors`, unless they broadcast."""
    same = all(tensor.shape == tensors[0].shape for tensor in tensors)
    return Slabs(len(tensors), along, reduction) if same else None


def _cast(value: Any, sources: tuple[dtype, ...], target: dtype) -> Any:
    if isinstance(value, Tensor):
        return value.to(target) if value.dtype in sources else value
    if isinstance(value, (tuple, list)):
        return tuple(_cast(item, sources, target) for item in value)
    return value


def wide(tensor: Tensor) -> Tensor:
    """`tensor` in the dtype that arithmetic on it is done in: float32 for halves."""
    return tensor.to(tcore.float32) if tensor.dtype in HALVES else tensor


def _by_slabs(body: Callable[..., Any], args: tuple[Any, ...], half: dtype) -> Any:
    """`body` in float32 with no whole float32 temporary, or None if the call does not split."""
    plan = _PLANS[body](*args)
    if plan is None:
        return None
    shape = args[0].shape
    if not all(-len(shape) <= d < len(shape) for d in plan.along):
        return None
    along = {d % len(shape) for d in plan.along}
    dim = next((d for d, n in enumerate(shape) if d not in along and n >= 2 * _SLAB_COUNT), None)
    if dim is None:
        return None
    size = shape[dim]
    result: Tensor | None = None
    for start, length in spans(size, _SLAB_COUNT):
        slabs = [tensor.narrow(dim, start, length) for tensor in args[: plan.cut]]
        part = body(*_cast((*slabs, *args[plan.cut :]), HALVES, tcore.float32))
        if plan.reduction:
            part = part * (length / size) if plan.reduction == 1 else part
            result = part if result is None else result + part
            continue
        place = dim if part.ndim == len(shape) else dim - sum(d < dim for d in along)
        if result is None:
            result = tcore.empty_permuted(
                (*part.shape[:place], size, *part.shape[place + 1 :]),
                sorted(range(part.ndim), key=lambda d: -part.stride(d)),
                dtype=half if part.dtype == tcore.float32 else part.dtype,
                device=part.device,
            )
        result.narrow(place, start, length).copy_(part)
    return result


def widened(body: Callable[..., _Result]) -> Callable[..., _Result]:
    def run(*args: Any) -> Any:
        tensors = [arg for arg in args if isinstance(arg, Tensor) and arg.is_floating_point()]
        deciding = {tensor.dtype for tensor in [t for t in tensors if t.ndim] or tensors}
        names_dtype = any(isinstance(arg, dtype) for arg in args)
        if len(deciding) != 1 or names_dtype or (half := deciding.pop()) not in HALVES:
            return body(*args)
        result: Any = None
        if body in _PLANS and args[0].dtype == half and is_large_plain(*args):
            result = _by_slabs(body, args, half)
        if result is None:
            result = body(*(args if body in _SELF_WIDENING else _cast(args, HALVES, tcore.float32)))
        return _cast(result, (tcore.float32,), half)

    return run
