"""The nodes of the backward graph, as a tensor's `grad_fn` shows them."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import cache
from typing import Any

from tautograd import _C
from tautograd._hooks import NodePostHooks, NodePreHooks
from tautograd._saved_hooks import disable_saved_tensors_hooks, save_on_cpu, saved_tensors_hooks
from tcore import Tensor
from tcore.hooks import RemovableHandle

__all__ = [
    "Node",
    "disable_saved_tensors_hooks",
    "increment_version",
    "save_on_cpu",
    "saved_tensors_hooks",
]


class Node(_C.NodeBase):
    """One step of backward. Its class is named for the op that it undoes.

    The node of a custom `Function` also has the attributes of its context.

    >>> x = tcore.tensor(1.0, requires_grad=True)
    >>> node = (x * 2).grad_fn
    >>> node.name()
    'MulBackward0'
    >>> node.next_functions[0][0].variable is x
    True
    """

    __slots__ = ("__weakref__",)

    def name(self) -> str:
        """The name of its class."""
        return type(self).__name__

    @property
    def next_functions(self) -> tuple[tuple[Node | None, int], ...]:
        """For each gradient that it gives: the node that takes it, and as which of its own."""
        return tuple(_C.next_functions(self))

    @property
    def metadata(self) -> dict[Any, Any]:
        """A dictionary that lives as long as the node, for the user's own notes."""
        return _C.metadata(self, {})

    def register_prehook(self, hook: Callable[..., Any]) -> RemovableHandle:
        """Call `hook(grad_outputs)` before the node runs. It may return a tuple to use instead."""
        return _C.pre_hooks(self, NodePreHooks()).add(hook)

    def register_hook(self, hook: Callable[..., Any]) -> RemovableHandle:
        """Call `hook(grad_inputs, grad_outputs)` after it runs. It may return new `grad_inputs`."""
        return _C.post_hooks(self, NodePostHooks()).add(hook)

    def __getattr__(self, name: str) -> Any:
        if name == "variable" and (leaf := _C.leaf(self)) is not None:
            return leaf
        if (context := _C.context(self)) is not None:
            return getattr(context, name)
        raise AttributeError(f"{self.name()} has no attribute {name!r}")

    def __repr__(self) -> str:
        return f"<{self.name()} object at {id(self):#x}>"


@cache
def _class_named(name: str) -> type[Node]:
    return type(name, (Node,), {"__slots__": (), "__module__": __name__})


_C.set_node_classes(_class_named)


def increment_version(tensor: Tensor | Iterable[Tensor]) -> None:
    """Declare a write that tcore did not see, such as one through NumPy.

    A backward pass that needs the old values then raises.

    >>> increment_version(tcore.zeros(2))
    """
    for item in (tensor,) if isinstance(tensor, Tensor) else tensor:
        _C.increment_version(item)
