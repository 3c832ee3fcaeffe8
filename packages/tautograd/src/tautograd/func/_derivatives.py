"""`grad`, `vjp` and `jvp`."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

import tcore
from tautograd._transforms.forward import ForwardLevel
from tautograd._transforms.kinds import is_inexact
from tautograd._transforms.levels import current
from tautograd._transforms.nests import aligned, describe, leaves_of, map_tensors, refilled
from tautograd._transforms.reverse import Trace
from tautograd._transforms.wrapping import ReverseLevel
from tcore import Tensor

Argnums = int | tuple[int, ...]


def tensor_leaves(caller: str, what: str, nest: Any, inexact: bool = True) -> list[Tensor]:
    leaves = leaves_of(nest)
    for leaf in leaves:
        if not isinstance(leaf, Tensor):
            raise RuntimeError(f"{caller}: the {what} must be tensors, not {type(leaf).__name__}")
        if inexact and not is_inexact(leaf):
            raise RuntimeError(
                f"{caller}: the {what} must be floating or complex, not {leaf.dtype}"
            )
    return leaves


def _partners(caller: str, what: str, nest: Any, model: Any) -> list[Tensor]:
    """A tensor of the same shape for each tensor of `model`."""
    found = aligned(nest, model)
    if found is None:
        raise RuntimeError(
            f"{caller}: the {what} have the structure {describe(nest)}, but need {describe(model)}"
        )
    for given, leaf in zip(tensor_leaves(caller, what, found), leaves_of(model), strict=True):
        if given.shape != leaf.shape:
            raise RuntimeError(
                f"{caller}: one of the {what} has shape {tuple(given.shape)}, but needs "
                f"{tuple(leaf.shape)}"
            )
    return found


def _split_aux(caller: str, returned: Any, has_aux: bool) -> tuple[Any, Any]:
    if not has_aux:
        return returned, None
    if not (isinstance(returned, tuple) and len(returned) == 2):
        raise RuntimeError(f"{caller}: with has_aux=True the function must return (output, aux)")
    return returned[0], returned[1]


class Selection:
    """The arguments of a call that `argnums` picks, and the call as a function of those."""

    def __init__(self, caller: str, argnums: Argnums, args: tuple[Any, ...]) -> None:
        numbers = argnums if isinstance(argnums, tuple) else (argnums,)
        if not numbers or not all(isinstance(number, int) for number in numbers):
            raise RuntimeError(f"{caller}: argnums must be an int or ints, not {argnums!r}")
        if not all(-len(args) <= number < len(args) for number in numbers):
            raise RuntimeError(
                f"{caller}: argnums is {argnums}, but there are {len(args)} positional arguments"
            )
        self.positions = [number % len(args) for number in numbers]
        if len(set(self.positions)) < len(numbers):
            raise RuntimeError(f"{caller}: argnums, {argnums}, names an argument twice")
        self.args = args
        self.primals = tuple(args[position] for position in self.positions)
        self._several = isinstance(argnums, tuple)

    def with_primals(self, primals: Sequence[Any]) -> list[Any]:
        given = dict(zip(self.positions, primals, strict=True))
        return [given.get(position, item) for position, item in enumerate(self.args)]

    def result(self, per_primal: tuple[Any, ...]) -> Any:
        return per_primal if self._several else per_primal[0]


class Pullback:
    """One run of a function in reverse mode. `function` gets the level, and the primals."""

    def __init__(
        self, caller: str, function: Callable[..., Any], primals: tuple[Any, ...], has_aux: bool
    ) -> None:
        self.primals, self.inputs = primals, tensor_leaves(caller, "inputs", primals)
        returned: list[Any] = []

        def run(level: ReverseLevel, leaves: list[Tensor]) -> list[Tensor]:
            returned.extend(_split_aux(caller, function(level, refilled(primals, leaves)), has_aux))
            return tensor_leaves(caller, "outputs", returned[0])

        self._trace = Trace(run, self.inputs)
        self.outputs = self._trace.outputs
        self.output = refilled(returned[0], self.outputs)
        self.aux = map_tensors(current, returned[1])

    def pull(
        self,
        cotangents: Sequence[Tensor | None],
        retain_graph: bool = True,
        create_graph: bool | None = None,
    ) -> list[Tensor]:
        grads = self._trace.pull(cotangents, retain_graph, create_graph)
        pairs = zip(grads, self.inputs, strict=True)
        return [tcore.zeros_like(tensor) if grad is None else grad for grad, tensor in pairs]


def pull_back(
    caller: str, func: Callable[..., Any], chosen: Selection, kwargs: dict[str, Any], has_aux: bool
) -> Pullback:
    def run(level: ReverseLevel, primals: tuple[Any, ...]) -> Any:
        args = chosen.with_primals(primals)
        for i, item in enumerate(args):
            if type(item) is Tensor and i not in chosen.positions:
                args[i] = level.admit(item)
        return func(*args, **kwargs)

    return Pullback(caller, run, chosen.primals, has_aux)


def _gradient(caller: str, func: Callable[..., Any], argnums: Argnums, has_aux: bool) -> Any:
    def compute(*args: Any, **kwargs: Any) -> tuple[Any, Pullback]:
        chosen = Selection(caller, argnums, args)
        run = pull_back(caller, func, chosen, kwargs, has_aux)
        if not isinstance(run.output, Tensor):
            raise RuntimeError(
                f"{caller}: the function must return a tensor, not {describe(run.output)}: "
                "use has_aux=True for the rest"
            )
        if run.output.ndim or run.output.is_complex():
            raise RuntimeError(
                f"{caller}: the function must return a real tensor with no dimensions, not "
                f"{run.output.dtype} of shape {tuple(run.output.shape)}: use vjp or jacrev"
            )
        grads = run.pull([tcore.ones_like(run.output)], retain_graph=False)
        return chosen.result(refilled(run.primals, grads)), run

    return compute


def grad(
    func: Callable[..., Any], argnums: Argnums = 0, has_aux: bool = False
) -> Callable[..., Any]:
    """The function that gives the gradient of `func` for the arguments at `argnums`.

    With `has_aux`, `func` returns `(output, aux)` and the new function `(gradient, aux)`.

    >>> grad(grad(lambda x: x**3))(tcore.tensor(2.0))
    tensor(12.)
    """
    compute = _gradient("grad", func, argnums, has_aux)

    @functools.wraps(func, updated=())
    def gradient(*args: Any, **kwargs: Any) -> Any:
        grads, run = compute(*args, **kwargs)
        return (grads, run.aux) if has_aux else grads

    return gradient


def grad_and_value(
    func: Callable[..., Any], argnums: Argnums = 0, has_aux: bool = False
) -> Callable[..., Any]:
    """Like `grad`, but the new function returns the gradient and what `func` returned.

    >>> grad_and_value(lambda x: x * x)(tcore.tensor(3.0))
    (tensor(6.), tensor(9.))
    """
    compute = _gradient("grad_and_value", func, argnums, has_aux)

    @functools.wraps(func, updated=())
    def gradient_and_value(*args: Any, **kwargs: Any) -> Any:
        grads, run = compute(*args, **kwargs)
        return grads, ((run.output, run.aux) if has_aux else run.output)

    return gradient_and_value


def vjp(func: Callable[..., Any], *primals: Any, has_aux: bool = False) -> tuple[Any, ...]:
    """Return `func(*primals)`, and a function from cotangents of that to those of the primals.

    With `has_aux`, `func` returns `(output, aux)`, and `aux` comes third.

    >>> output, pull = vjp(lambda x: x * x, tcore.tensor([1.0, 2.0]))
    >>> pull(tcore.tensor([1.0, 10.0]))
    (tensor([ 2., 40.]),)
    """
    run = Pullback("vjp", lambda level, given: func(*given), primals, has_aux)

    def pull(cotangents: Any, retain_graph: bool = True, create_graph: bool | None = None) -> Any:
        seeds = _partners("vjp", "cotangents", cotangents, run.output)
        return refilled(primals, run.pull(seeds, retain_graph, create_graph))

    return (run.output, pull, run.aux) if has_aux else (run.output, pull)


def push_forward(
    caller: str,
    func: Callable[..., Any],
    primals: tuple[Any, ...],
    tangents: Sequence[Tensor],
    strict: bool,
    has_aux: bool,
) -> tuple[Any, Any, Any]:
    """The output, its tangents and the aux."""
    with ForwardLevel() as level:
        with level.aside():
            duals = list(map(level.alias_with, leaves_of(primals), map(current, tangents)))
        output, aux = _split_aux(caller, func(*refilled(primals, duals)), has_aux)
        outputs = list(map(current, tensor_leaves(caller, "outputs", output, inexact=False)))
        with level.aside():
            found = [level.tangent_of(leaf) for leaf in outputs]
    if not outputs:
        raise RuntimeError(f"{caller}: the function returned no tensor")
    if strict and any(tangent is None for tangent in found):
        raise RuntimeError(f"{caller}: with strict=True, every output must depend on the primals")
    pairs = zip(outputs, found, strict=True)
    filled = (tcore.zeros_like(leaf) if t is None else _dense(t) for leaf, t in pairs)
    return refilled(output, outputs), refilled(output, filled), aux


def _dense(tangent: Tensor) -> Tensor:
    """A tangent that was only broadcast could not be written."""
    return tangent.contiguous() if 0 in tangent.stride() else tangent


def jvp(
    func: Callable[..., Any],
    primals: tuple[Any, ...],
    tangents: tuple[Any, ...],
    *,
    strict: bool = False,
    has_aux: bool = False,
) -> tuple[Any, ...]:
    """Return `func(*primals)` and its derivative in the direction of `tangents`.

    An output that does not depend on the primals has zeros, or with `strict` is an error.
    With `has_aux`, `func` returns `(output, aux)`, and `aux` comes third.

    >>> jvp(lambda x: x * x, (tcore.tensor([1.0, 2.0]),), (tcore.ones(2),))
    (tensor([1., 4.]), tensor([2., 4.]))
    """
    if not isinstance(primals, tuple) or not tensor_leaves("jvp", "primals", primals):
        raise RuntimeError(f"jvp: primals must be a tuple with tensors, not {describe(primals)}")
    directions = _partners("jvp", "tangents", tangents, primals)
    return push_forward("jvp", func, primals, directions, strict, has_aux)[: 2 + bool(has_aux)]
