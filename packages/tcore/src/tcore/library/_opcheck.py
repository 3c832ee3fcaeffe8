"""Checking that what is registered for a custom op agrees with what its kernel does."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import tcore
from tcore import Tensor
from tcore.library._nests import map_tensors, tensors_of
from tcore.library._operators import OpOverload, shares_memory
from tcore.library._registration import resolve

Bound = tuple[tuple[Any, ...], dict[str, Any]]


class OpCheckError(Exception):
    """A check of `opcheck` failed."""


def _copy(bound: Bound, device: str | None = None) -> Bound:
    def copy(x: Tensor) -> Tensor:
        fresh = tcore.empty_like(x, device=device) if device else x.detach().clone()
        return fresh.requires_grad_(x.requires_grad)

    copied: Bound = map_tensors(copy, bound)
    return copied


def _check_schema(op: OpOverload, bound: Bound, close: dict[str, Any]) -> None:
    args, kwargs = _copy(bound)
    with tcore.no_grad():
        result = op.run(args, kwargs)
    before, after = (*bound[0], *bound[1].values()), (*args, *kwargs.values())
    for argument, old, new in zip(op._schema.arguments, before, after, strict=True):
        for a, b in zip(tensors_of(old), tensors_of(new), strict=True):
            if not argument.is_write and not tcore.allclose(a, b, 0, 0, equal_nan=True):
                raise AssertionError(f"it wrote to {argument.name!r}, and its schema does not")
    may_alias = "Tensor(" in str(op._schema).rpartition("->")[2]
    if not may_alias and shares_memory(tensors_of(result), tensors_of(after)):
        raise AssertionError("a result shares memory with an argument or with another result")


def _check_registration(op: OpOverload, bound: Bound, close: dict[str, Any]) -> None:
    ways = ("backward", "composite", "autograd", "autograd cpu", "autograd cuda")
    if any(x.requires_grad for x in tensors_of(bound)) and not op.rules.keys() & ways:
        raise AssertionError("an argument requires a gradient, but the op has none registered")


def _check_fake(op: OpOverload, bound: Bound, close: dict[str, Any]) -> None:
    def describe(device: str | None) -> list[Any]:
        with tcore.no_grad():
            found = tensors_of(op.run(*_copy(bound, device)))
        steps = ([s for s, n in zip(x.stride(), x.shape, strict=True) if n > 1] for x in found)
        return [(tuple(x.shape), x.dtype, step) for x, step in zip(found, steps, strict=True)]

    if (fake := describe("meta")) != (real := describe(None)):
        raise AssertionError(f"shape, dtype and strides are {real}, but the rule gives {fake}")


def _check_repeatable(op: OpOverload, bound: Bound, close: dict[str, Any]) -> None:
    """Two runs agree, in results and in gradients, which so must fit their arguments."""

    def run() -> list[Tensor]:
        copied = _copy(bound)
        results = tensors_of(op.run(*copied))
        if tracked := [x.sum().real for x in results if x.requires_grad]:
            sum(tracked[1:], tracked[0]).backward()
        return results + tensors_of([x.grad for x in tensors_of(copied)])

    state = tcore.get_rng_state()
    first = run()
    tcore.set_rng_state(state)
    tcore.testing.assert_close(run(), first, equal_nan=True, **close)


_CHECKS: dict[str, Callable[[OpOverload, Bound, dict[str, Any]], None]] = {
    "test_schema": _check_schema,
    "test_autograd_registration": _check_registration,
    "test_faketensor": _check_fake,
    "test_aot_dispatch_dynamic": _check_repeatable,
    "test_aot_dispatch_static": _check_repeatable,
}


def opcheck(
    op: Any,
    args: Sequence[Any],
    kwargs: dict[str, Any] | None = None,
    *,
    test_utils: str | Sequence[str] = tuple(_CHECKS)[:4],
    raise_exception: bool = True,
    atol: float | None = None,
    rtol: float | None = None,
) -> dict[str, Any]:
    """Run an op on copies of the arguments, and compare it with its schema and its shape rule.

    Each check's name maps to "SUCCESS", or to its exception if `raise_exception` is false. The
    values of a gradient are for `tautograd.gradcheck` to check.
    """
    overload = resolve(op)
    names = [test_utils] if isinstance(test_utils, str) else test_utils
    if unknown := set(names) - set(_CHECKS):
        raise ValueError(f"opcheck: {sorted(unknown)} are not among {list(_CHECKS)}")
    bound = overload._schema.bind(args, kwargs or {})
    outcomes: dict[str, Any] = dict.fromkeys(names, "SUCCESS")
    for name in names:
        try:
            _CHECKS[name](overload, bound, {"atol": atol, "rtol": rtol})
        except Exception as error:
            if raise_exception:
                raise OpCheckError(f"opcheck: {overload.name()} fails {name}: {error}") from error
            outcomes[name] = error
    return outcomes
