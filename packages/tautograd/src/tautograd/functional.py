"""Jacobians, Hessians and their products with a vector, for functions of tensors.

Each takes `inputs` as a tensor or a tuple of them, and nests its results in the same way. With
`create_graph` the results can be differentiated. Where an output does not depend on an input the
result is zeros, or with `strict` an error.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import tautograd
import tcore
from tcore import Tensor

__all__ = ["hessian", "hvp", "jacobian", "jvp", "vhp", "vjp"]

Tensors = tuple[Tensor, ...]
Nest = Tensor | Tensors
Func = Callable[..., Any]
Blocks = Sequence[Sequence[Tensor]]  # by output, then by input


def _like(nest: object, items: Sequence[Any]) -> Any:
    return tuple(items) if isinstance(nest, tuple) else items[0]


class _Call:
    """The steps that all six functions share."""

    def __init__(self, name: str, create_graph: bool, strict: bool) -> None:
        self.name, self.create_graph, self.strict = name, create_graph, strict

    def flatten(self, what: str, nest: object) -> Tensors:
        items = nest if isinstance(nest, tuple) else (nest,)
        for item in items:
            if not isinstance(item, Tensor):
                raise TypeError(
                    f"{self.name}: {what} must be a tensor or a tuple of tensors,"
                    f" but got a {type(item).__name__}"
                )
        return items

    def variables(self, inputs: Nest) -> Tensors:
        """A tensor of its own for each input, so that one passed twice counts as two."""
        return tuple(
            x.view_as(x) if self.create_graph and x.requires_grad else x.detach().requires_grad_()
            for x in self.flatten("inputs", inputs)
        )

    def evaluate(self, func: Func, xs: Tensors) -> tuple[Nest, Tensors]:
        output = func(*xs)
        ys = self.flatten("the result of func", output)
        for i, y in enumerate(ys):
            if self.strict and not y.requires_grad:
                raise self.independent(f"output {i} does not depend on any input")
        return output, ys

    def evaluate_scalar(self, func: Func, xs: Tensors) -> Tensor:
        y, _ = self.evaluate(func, xs)
        if not isinstance(y, Tensor) or y.numel() != 1:
            got = f"shape {tuple(y.shape)}" if isinstance(y, Tensor) else "a tuple"
            raise RuntimeError(f"{self.name}: func must return a single element, but got {got}")
        return y

    def vectors(self, v: Nest | None, models: Tensors) -> Tensors:
        if v is None:
            if len(models) != 1 or models[0].numel() != 1:
                raise RuntimeError(f"{self.name}: v can be left out only if it has one element")
            return (tcore.ones_like(models[0]),)
        vs = self.flatten("v", v)
        got, wanted = ([tuple(t.shape) for t in tensors] for tensors in (vs, models))
        if got != wanted:
            raise RuntimeError(f"{self.name}: v must have the shapes {wanted}, but has {got}")
        return vs

    def independent(self, problem: str) -> RuntimeError:
        return RuntimeError(f"{self.name}: {problem}, which strict=True forbids")

    def pull(
        self, ys: Tensors, xs: Tensors, vs: Sequence[Tensor | None], kind: str, again: bool = False
    ) -> Tensors:
        """The gradients of `ys` for `xs`. With `again` they will be differentiated in turn."""
        used = [(y, v) for y, v in zip(ys, vs, strict=True) if y.requires_grad]
        grads: Sequence[Tensor | None] = [None] * len(xs)
        if used:
            roots, seeds = zip(*used, strict=True)
            records = again or self.create_graph
            grads = tautograd.grad(roots, xs, seeds, True, records, allow_unused=True)
        for i, grad in enumerate(grads):
            if self.strict and grad is None:
                raise self.independent(f"the derivative for {kind} {i} is zero by construction")
            if self.strict and self.create_graph and not (again or _is_tracked(grad)):
                raise self.independent(f"the derivative for {kind} {i} is a constant")
        pairs = zip(xs, grads, strict=True)
        return tuple(tcore.zeros_like(x) if grad is None else grad for x, grad in pairs)

    def push(self, ys: Tensors, xs: Tensors, vs: Tensors) -> Tensors:
        """J v, as the gradient of the linear function u -> v . (u J)."""
        us = tuple(tcore.zeros_like(y, requires_grad=True) for y in ys)
        return self.pull(self.pull(ys, xs, us, "input", again=True), us, vs, "output")

    def gradient(self, y: Tensor, xs: Tensors) -> Tensors:
        grads = self.pull((y,), xs, (None,), "input", again=True)
        for i, grad in enumerate(grads):
            if self.strict and not grad.requires_grad:
                raise self.independent(f"the gradient for input {i} is a constant")
        return grads

    def finish(self, nest: object, tensors: Sequence[Tensor]) -> Any:
        return _like(nest, [t if self.create_graph else t.detach() for t in tensors])


def _is_tracked(tensor: Tensor | None) -> bool:
    return tensor is not None and tensor.requires_grad


@tcore.enable_grad()
def vjp(
    func: Func,
    inputs: Nest,
    v: Nest | None = None,
    create_graph: bool = False,
    strict: bool = False,
) -> tuple[Any, Any]:
    """Return `func(*inputs)`, and the product of `v` with its Jacobian.

    >>> vjp(lambda x: x * x, tcore.tensor([1.0, 2.0]), tcore.tensor([1.0, 10.0]))
    (tensor([1., 4.]), tensor([ 2., 40.]))
    """
    call = _Call("vjp", create_graph, strict)
    xs = call.variables(inputs)
    output, ys = call.evaluate(func, xs)
    products = call.pull(ys, xs, call.vectors(v, ys), "input")
    return call.finish(output, ys), call.finish(inputs, products)


@tcore.enable_grad()
def jvp(
    func: Func,
    inputs: Nest,
    v: Nest | None = None,
    create_graph: bool = False,
    strict: bool = False,
) -> tuple[Any, Any]:
    """Return `func(*inputs)`, and the product of its Jacobian with `v`, by two backward passes.

    >>> jvp(lambda x: x[0] * x[1], tcore.tensor([2.0, 3.0]), tcore.tensor([1.0, 10.0]))
    (tensor(6.), tensor(23.))
    """
    call = _Call("jvp", create_graph, strict)
    xs = call.variables(inputs)
    vs = call.vectors(v, xs)
    output, ys = call.evaluate(func, xs)
    return call.finish(output, ys), call.finish(output, call.push(ys, xs, vs))


@tcore.enable_grad()
def vhp(
    func: Func,
    inputs: Nest,
    v: Nest | None = None,
    create_graph: bool = False,
    strict: bool = False,
) -> tuple[Any, Any]:
    """Return the scalar `func(*inputs)`, and the product of `v` with its Hessian.

    >>> vhp(lambda x: (x**3).sum(), tcore.tensor([1.0, 2.0]), tcore.ones(2))
    (tensor(9.), tensor([ 6., 12.]))
    """
    call = _Call("vhp", create_graph, strict)
    xs = call.variables(inputs)
    vs = call.vectors(v, xs)
    y = call.evaluate_scalar(func, xs)
    products = call.pull(call.gradient(y, xs), xs, vs, "input")
    return call.finish(y, [y]), call.finish(inputs, products)


@tcore.enable_grad()
def hvp(
    func: Func,
    inputs: Nest,
    v: Nest | None = None,
    create_graph: bool = False,
    strict: bool = False,
) -> tuple[Any, Any]:
    """Return the scalar `func(*inputs)`, and the product of its Hessian with `v`.

    Where the Hessian is symmetric, `vhp` gives the same with one pass fewer.

    >>> hvp(lambda x: (x**3).sum(), tcore.tensor([1.0, 2.0]), tcore.ones(2))
    (tensor(9.), tensor([ 6., 12.]))
    """
    call = _Call("hvp", create_graph, strict)
    xs = call.variables(inputs)
    vs = call.vectors(v, xs)
    y = call.evaluate_scalar(func, xs)
    return call.finish(y, [y]), call.finish(inputs, call.push(call.gradient(y, xs), xs, vs))


def _basis(model: Tensor) -> Tensor:
    count = model.numel()
    return tcore.eye(count, dtype=model.dtype, device=model.device).view(count, *model.shape)


def _reverse_blocks(call: _Call, y: Tensor, xs: Tensors, vectorize: bool) -> list[Tensor]:
    if y.numel() == 0 or not y.requires_grad:
        return [x.new_zeros((*y.shape, *x.shape)) for x in xs]
    if vectorize:
        stacked = tautograd.func.vmap(lambda v: call.pull((y,), xs, (v,), "input"))(_basis(y))
    else:
        flat = y.reshape(-1)
        rows = [call.pull((flat[i],), xs, (None,), "input") for i in range(len(flat))]
        stacked = [tcore.stack(column) for column in zip(*rows, strict=True)]
    return [block.reshape((*y.shape, *x.shape)) for block, x in zip(stacked, xs, strict=True)]


def _forward_blocks(call: _Call, func: Func, xs: Tensors) -> tuple[object, Blocks]:
    nests = []

    def flat_func(*args: Tensor) -> Tensors:
        output, ys = call.evaluate(func, args)
        nests.append(() if isinstance(output, tuple) else None)
        return ys

    blocks = tautograd.func.jacfwd(flat_func, tuple(range(len(xs))))(*xs)
    return nests[0], blocks


def _jacobian(call: _Call, func: Func, inputs: Nest, vectorize: bool, strategy: str) -> Any:
    if strategy not in ("reverse-mode", "forward-mode"):
        raise AssertionError(
            f"{call.name}: the strategy must be 'reverse-mode' or 'forward-mode', got {strategy!r}"
        )
    if vectorize and call.strict:
        raise RuntimeError(f"{call.name}: strict=True cannot go with vectorize=True")
    xs = call.variables(inputs)
    output: object
    if strategy == "reverse-mode":
        output, ys = call.evaluate(func, xs)
        blocks: Blocks = [_reverse_blocks(call, y, xs, vectorize) for y in ys]
    elif vectorize:
        output, blocks = _forward_blocks(call, func, xs)
    else:
        raise NotImplementedError(f"{call.name}: the forward-mode strategy needs vectorize=True")
    return _like(output, [call.finish(inputs, row) for row in blocks])


@tcore.enable_grad()
def jacobian(
    func: Func,
    inputs: Nest,
    create_graph: bool = False,
    strict: bool = False,
    vectorize: bool = False,
    strategy: str = "reverse-mode",
) -> Any:
    """Return the Jacobian of each output for each input, with the output's dimensions first.

    It takes a pass for each element of the outputs, or with `vectorize` one batched pass. That
    may use the "forward-mode" `strategy`, which is cheaper when the inputs are the smaller.

    >>> jacobian(lambda x: x * x, tcore.tensor([1.0, 2.0]))
    tensor([[2., 0.],
            [0., 4.]])
    """
    return _jacobian(_Call("jacobian", create_graph, strict), func, inputs, vectorize, strategy)


@tcore.enable_grad()
def hessian(
    func: Func,
    inputs: Nest,
    create_graph: bool = False,
    strict: bool = False,
    vectorize: bool = False,
    outer_jacobian_strategy: str = "reverse-mode",
) -> Any:
    """Return the second derivatives of a scalar function: the `jacobian` of its gradient.

    >>> hessian(lambda x: x[0] * x[0] * x[1], tcore.tensor([1.0, 2.0]))
    tensor([[4., 2.],
            [2., 0.]])
    """
    call = _Call("hessian", create_graph, strict)

    def gradient(*xs: Tensor) -> Any:
        if outer_jacobian_strategy == "reverse-mode":
            return _like(inputs, call.gradient(call.evaluate_scalar(func, xs), xs))
        scalar = lambda *args: call.evaluate_scalar(func, args).reshape(())  # noqa: E731
        return _like(inputs, tautograd.func.grad(scalar, tuple(range(len(xs))))(*xs))

    return _jacobian(call, gradient, inputs, vectorize, outer_jacobian_strategy)
