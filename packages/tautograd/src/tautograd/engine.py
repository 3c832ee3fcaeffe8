"""Starting a backward pass."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import tcore
from tautograd import _C
from tcore import Tensor, amp, fusion, spans, transforms

Tensors = Tensor | Iterable[Tensor]
Seeds = Tensor | Iterable[Tensor | None] | None


def _tensors(caller: str, name: str, given: Tensors) -> tuple[Tensor, ...]:
    if isinstance(given, Tensor):
        return (given,)
    tensors = tuple(given.values() if isinstance(given, Mapping) else given)
    if not tensors:
        raise RuntimeError(f"{caller}: `{name}` is empty: pass at least one tensor")
    for item in tensors:
        if not isinstance(item, Tensor):
            raise RuntimeError(f"{caller}: `{name}` must be tensors, not {type(item).__name__}")
    return tensors


def _seeds(given: Seeds, count: int) -> tuple[Tensor | None, ...]:
    if given is None:
        return (None,) * count
    return (given,) if isinstance(given, Tensor) else tuple(given)


def run_pass(*request: Any) -> tuple[Any, ...]:
    """Run the engine with autocast off: each op's backward keeps the dtypes of its forward."""
    if fusion.backward_should_fuse():
        return fusion.run(True, run_pass, *request)
    request = (*request, spans.begin if spans.is_recording() else None)
    if not amp.is_active():
        return _C.run_backward(*request)
    with amp.suspended():
        return _C.run_backward(*request)


def _roots(
    caller: str, roots: tuple[Tensor, ...], inputs: tuple[Tensor, ...]
) -> tuple[Tensor, ...]:
    if not transforms.is_transforming():
        return roots
    from tautograd._transforms.reverse import roots_for

    return roots_for(caller, roots, inputs)


def backward(
    tensors: Tensors,
    grad_tensors: Seeds = None,
    retain_graph: bool | None = None,
    create_graph: bool = False,
    grad_variables: Seeds = None,
    inputs: Tensors | None = None,
) -> None:
    """Add the gradients of `tensors` to the `.grad` of each leaf, or only of `inputs`.

    `grad_tensors` (once called `grad_variables`) weights the elements of each tensor, and can be
    left out for a scalar. The pass frees what the graph saved unless `retain_graph` is true.
    With `create_graph` the gradients can be differentiated in turn.

    >>> x = tcore.tensor([1.0, 2.0], requires_grad=True)
    >>> backward(x * 3, tcore.tensor([1.0, 10.0]))
    >>> x.grad
    tensor([ 3., 30.])
    """
    if grad_variables is not None:
        if grad_tensors is not None:
            raise RuntimeError("backward: got both grad_tensors and grad_variables: pass the first")
        grad_tensors = grad_variables
    roots = _tensors("backward", "tensors", tensors)
    wanted = () if inputs is None else _tensors("backward", "inputs", inputs)
    keep = bool(create_graph if retain_graph is None else retain_graph)
    seeds = _seeds(grad_tensors, len(roots))
    roots = _roots("backward", roots, wanted)
    run_pass("backward", roots, seeds, wanted, keep, bool(create_graph), True, True)


def _for_each_seed(run: Callable[..., tuple[Any, ...]], seeds: tuple[Any, ...]) -> tuple[Any, ...]:
    from tautograd.func import vmap

    if not all(isinstance(seed, Tensor) and seed.ndim for seed in seeds):
        raise RuntimeError("grad: is_grads_batched=True needs a batch of gradients for each output")
    found: list[Any] = []

    def present(seeds: tuple[Any, ...]) -> list[Tensor]:
        found.extend(run(seeds))
        return [grad for grad in found if grad is not None]

    batches = iter(vmap(present)(seeds))
    return tuple(None if grad is None else next(batches) for grad in found)


def grad(
    outputs: Tensors,
    inputs: Tensors,
    grad_outputs: Seeds = None,
    retain_graph: bool | None = None,
    create_graph: bool = False,
    only_inputs: bool = True,
    allow_unused: bool | None = None,
    is_grads_batched: bool = False,
    materialize_grads: bool = False,
) -> tuple[Any, ...]:
    """Return the gradients of `outputs` with respect to `inputs`, leaving `.grad` alone.

    An input that the outputs do not depend on is an error. With `allow_unused` its gradient is
    None, and with `materialize_grads` it is zeros. With `is_grads_batched`, each of `grad_outputs`
    and of the results has a first dimension more. The other arguments are as for `backward`.

    >>> x = tcore.tensor(2.0, requires_grad=True)
    >>> (slope,) = grad(x * x * x, x, create_graph=True)
    >>> grad(slope, x)
    (tensor(12.),)
    """
    if not only_inputs:
        raise NotImplementedError("grad: only_inputs=False is not supported: use backward")
    if materialize_grads and allow_unused is False:
        raise ValueError("grad: materialize_grads=True needs allow_unused to be True or None")
    roots = _tensors("grad", "outputs", outputs)
    wanted = _tensors("grad", "inputs", inputs)
    keep = bool(create_graph if retain_graph is None else retain_graph)
    seeds = _seeds(grad_outputs, len(roots))
    lenient = bool(allow_unused or materialize_grads)

    def run(seeds: tuple[Tensor | None, ...]) -> tuple[Any, ...]:
        return run_pass("grad", roots, seeds, wanted, keep, bool(create_graph), False, lenient)

    roots = _roots("grad", roots, wanted)
    grads = _for_each_seed(run, seeds) if is_grads_batched else run(seeds)
    if not materialize_grads:
        return grads
    return tuple(
        tcore.zeros_like(tensor, requires_grad=bool(create_graph)) if found is None else found
        for tensor, found in zip(wanted, grads, strict=True)
    )


def queue_callback(callback: Callable[[], object]) -> None:
    """From a hook or a custom backward: call `callback` once the running pass has finished.

    >>> x = tcore.tensor(1.0, requires_grad=True)
    >>> handle = x.register_hook(lambda grad: queue_callback(lambda: print(x.grad)))
    >>> (x * 2).backward()
    tensor(2.)
    """
    _C.queue_callback(callback)
