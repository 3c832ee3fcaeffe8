"""Modules and functions whose forward and backward passes each replay a graph."""

from __future__ import annotations

import importlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import tcore
from tcore import Tensor
from tcuda import devices
from tcuda.graphs import CUDAGraph, Pool, capture_stream, graph, graph_pool_handle


def _leaves(nest: Any) -> list[Tensor]:
    if isinstance(nest, Tensor):
        return [nest]
    if not isinstance(nest, (tuple, list, dict)):
        raise TypeError(
            "make_graphed_callables: arguments and results must be tensors, or tuples, lists and"
            f" dicts of them, not {type(nest).__name__}"
        )
    items = nest.values() if isinstance(nest, dict) else nest
    return [leaf for item in items for leaf in _leaves(item)]


def _nested_like(nest: Any, leaves: Iterator[Tensor]) -> Any:
    if isinstance(nest, Tensor):
        return next(leaves)
    if isinstance(nest, dict):
        return type(nest)(**{key: _nested_like(item, leaves) for key, item in nest.items()})
    items = [_nested_like(item, leaves) for item in nest]
    return type(nest)(*items) if hasattr(nest, "_fields") else type(nest)(items)


def _refresh(statics: Iterable[Tensor], values: Iterable[Tensor]) -> None:
    for static, value in zip(statics, values, strict=True):
        if static.data_ptr() != value.data_ptr():
            static.copy_(value)


def _detached(tensors: Iterable[Tensor | None]) -> tuple[Any, ...]:
    return tuple(None if each is None else each.detach() for each in tensors)


class _Graphed:
    """One callable's two graphs, and the tensors that they read and write."""

    def __init__(self, function: Any, samples: tuple[Any, ...], allow_unused: bool) -> None:
        self.autograd: Any = importlib.import_module("tautograd")
        self.function, self.samples, self.allow_unused = function, samples, allow_unused
        self.is_module = hasattr(function, "parameters")
        self.parameters = list(function.parameters()) if self.is_module else []
        self.arguments = _leaves(samples)
        self.forward_graph, self.backward_graph = CUDAGraph(), CUDAGraph()

    def run_forward(self) -> None:
        self.result = self.function(*self.samples)

    def make_seeds(self) -> None:
        self.seeds = [tcore.zeros_like(y) for y in _leaves(self.result) if y.requires_grad]

    def run_backward(self) -> None:
        outputs = [y for y in _leaves(self.result) if y.requires_grad]
        inputs = [*self.arguments, *self.parameters]
        wanted = [x for x in inputs if x.requires_grad and outputs]
        options = {"allow_unused": self.allow_unused}
        found = iter(self.autograd.grad(outputs, wanted, self.seeds, **options) if wanted else ())
        self.grads = [next(found, None) if x.requires_grad else None for x in inputs]

    def finish(self) -> Any:
        """The callable that replays. A module is itself that, while its mode stays the same."""
        outputs = _detached(_leaves(self.result))
        differentiable = [y.requires_grad for y in _leaves(self.result)]
        self.result = _nested_like(self.result, iter(outputs))

        def forward(ctx: Any, *inputs: Tensor) -> tuple[Tensor, ...]:
            _refresh(self.arguments, inputs[: len(self.arguments)])
            self.forward_graph.replay()
            results = _detached(outputs)
            flags = zip(results, differentiable, strict=True)
            ctx.mark_non_differentiable(*(y for y, flag in flags if not flag))
            return results

        def backward(ctx: Any, *grads: Tensor) -> tuple[Tensor | None, ...]:
            _refresh(self.seeds, (g for g, flag in zip(grads, differentiable, strict=True) if flag))
            self.backward_graph.replay()
            return _detached(self.grads)

        once = self.autograd.function.once_differentiable
        methods = {"forward": staticmethod(forward), "backward": staticmethod(once(backward))}
        replayed: Any = type("Graphed", (self.autograd.Function,), methods)

        def call(*arguments: Any) -> Any:
            given = _leaves(arguments)
            if (shapes := [x.shape for x in given]) != (fixed := [x.shape for x in self.arguments]):
                raise RuntimeError(f"the graph was captured for the shapes {fixed}, not {shapes}")
            return _nested_like(self.result, iter(replayed.apply(*given, *self.parameters)))

        if not self.is_module:
            return call
        module, mode, eager = self.function, self.function.training, self.function.forward
        module.forward = lambda *args: (call if module.training == mode else eager)(*args)
        return module


def make_graphed_callables(
    callables: Callable[..., Any] | tuple[Callable[..., Any], ...],
    sample_args: Sequence[Any],
    num_warmup_iters: int = 3,
    allow_unused_input: bool = False,
    pool: Pool | None = None,
) -> Any:
    """Capture a module or function, or a tuple of them that run in that order, with its gradient.

    Later arguments must have the shapes and `requires_grad` of `sample_args`, which they overwrite.
    Results are overwritten by the next call.
    """
    if tcore.is_autocast_enabled() and tcore.is_autocast_cache_enabled():
        raise RuntimeError("make_graphed_callables: autocast needs cache_enabled=False here")
    if not isinstance(callables, tuple):
        options = num_warmup_iters, allow_unused_input, pool
        return make_graphed_callables((callables,), (sample_args,), *options)[0]
    pairs = zip(callables, sample_args, strict=True)
    parts = [_Graphed(function, tuple(samples), allow_unused_input) for function, samples in pairs]
    devices.synchronize()
    with capture_stream(devices.current_device()):
        for part in parts * num_warmup_iters:
            part.run_forward()
            part.make_seeds()
            part.run_backward()
    pool = graph_pool_handle() if pool is None else pool
    for part in parts:
        with graph(part.forward_graph, pool):
            part.run_forward()
    for part in reversed(parts):
        part.make_seeds()
        with graph(part.backward_graph, pool):
            part.run_backward()
    return tuple(part.finish() for part in parts)
