"""The methods of `Tensor` that need the graph. tcore forwards to these."""

from __future__ import annotations

from collections.abc import Callable

from tautograd import _C, engine
from tautograd._hooks import PostAccumulateHooks, TensorHooks
from tautograd.graph import Node
from tcore import Tensor
from tcore.hooks import RemovableHandle


def _check_requires_grad(method: str, tensor: Tensor) -> None:
    if not tensor.requires_grad:
        raise RuntimeError(f"{method}: the tensor does not require grad, so it never gets one")


def backward(
    tensor: Tensor,
    gradient: Tensor | None = None,
    retain_graph: bool | None = None,
    create_graph: bool = False,
    inputs: engine.Tensors | None = None,
) -> None:
    """`tautograd.backward` for one tensor."""
    engine.backward(tensor, gradient, retain_graph, create_graph, None, inputs)


def grad_fn(tensor: Tensor) -> Node | None:
    """The node that takes the tensor's gradient; None for a leaf."""
    return None if _C.is_leaf_with_grad(tensor) else _C.edge(tensor)[0]


def output_nr(tensor: Tensor) -> int:
    """Which of its op's results the tensor is."""
    return _C.edge(tensor)[1]


def register_hook(tensor: Tensor, hook: Callable[[Tensor], Tensor | None]) -> RemovableHandle:
    """Call `hook(grad)` when the tensor's gradient is ready. It may return one to use instead."""
    _check_requires_grad("register_hook", tensor)
    return _C.tensor_hooks(tensor, TensorHooks()).add(hook)


def register_post_accumulate_grad_hook(
    tensor: Tensor, hook: Callable[[Tensor], None]
) -> RemovableHandle:
    """Call `hook(tensor)` each time that a pass has updated the `.grad` of this leaf."""
    _check_requires_grad("register_post_accumulate_grad_hook", tensor)
    if not _C.is_leaf_with_grad(tensor):
        raise RuntimeError(
            "register_post_accumulate_grad_hook: the tensor is not a leaf: use register_hook"
        )
    return _C.post_accumulate_hooks(tensor, PostAccumulateHooks()).add(hook)


def retain_grad(tensor: Tensor) -> None:
    """Make a tensor that is not a leaf keep its gradient in `.grad` too."""
    _check_requires_grad("retain_grad", tensor)
    _C.retain_grad(tensor)


def retains_grad(tensor: Tensor) -> bool:
    """Whether `retain_grad` is in effect."""
    return _C.retains_grad(tensor)
