"""The layer of the dispatcher on which tautograd builds `grad`, `jvp` and `vmap`.

It lies above autograd. While a thread is transforming, the registered handler gets every op that
the thread calls, composites and factories included. At other times it gets only the calls that
have a marked tensor among their arguments.
"""

from __future__ import annotations

import functools
import importlib
from collections.abc import Callable
from typing import Any, Protocol

from tcore import _C
from tcore._C import exchange_transforming as exchange_transforming
from tcore._C import exchange_watching_twins as exchange_watching_twins
from tcore._C import is_marked as is_marked
from tcore._C import is_transforming as is_transforming
from tcore._C import watching_twins as watching_twins
from tcore._tensor import Tensor

Arguments = tuple[Any, ...]


class Op:
    """One overload. Its methods take every argument by position, defaults included."""

    def __init__(self, index: int) -> None:
        name, overload, signature, names, tensors, written, *rest = _C.describe_op(index)
        self._index = index
        self._plain: int = rest[0]
        self.name: str = name
        self.full_name: str = name if overload == "default" else f"{name}.{overload}"
        self.signature: str = signature
        self.argument_names: tuple[str, ...] = tuple(names)
        #: The positions of the tensors and lists of tensors, and of those that it writes.
        self.tensors = tuple(i for i in range(len(names)) if tensors >> i & 1)
        self.written = tuple(i for i in self.tensors if written >> i & 1)
        self.is_out_form: bool = rest[1]
        self.has_kernel: bool = rest[2]
        self.decomposes: bool = rest[3]

    @property
    def plain(self) -> Op:
        """The op that an in-place or `out=` form derives from; otherwise the op itself."""
        return _op_at(self._plain)

    @property
    def body(self) -> Callable[..., Any] | None:
        """The Python function that it decomposes by, if any, which takes all its arguments."""
        table = importlib.import_module("tcore._composite_table")
        overload = self.full_name.partition(".")[2] or "default"
        return getattr(table, f"{self.name}_{overload}", None) if self.decomposes else None

    def __call__(self, arguments: Arguments) -> Any:
        """Dispatch it from the top, so that the handler may get it."""
        return _C.call_op(self._index, arguments)

    def decompose(self, arguments: Arguments) -> Any:
        """Run its composite, whose ops are dispatched from the top."""
        return _C.decompose_op(self._index, arguments)

    def run(self, arguments: Arguments, stand_in: Callable[[], Any] | None = None) -> Any:
        """Pass it on to autograd. `stand_in` then gives the results in place of the kernel."""
        return _C.run_op(self._index, arguments, stand_in)


class Handler(Protocol):
    """What the dispatcher needs of a package that implements transforms."""

    def call(self, op: Op, arguments: Arguments, /) -> Any:
        """Return the results of the op."""

    def follow_twin(self, tensor: Tensor, twin: Tensor, /) -> None:
        """Autograd saves `twin` for a marked tensor, or for any while twins are watched."""

    def is_batched(self, tensor: Tensor, /) -> bool:
        """Whether a marked tensor stands for many samples."""

    def is_differentiated(self, tensor: Tensor, /) -> bool:
        """Whether a marked tensor has a derivative that its `requires_grad` does not show."""

    def check_readable(self, tensor: Tensor, action: str, /) -> None:
        """Raise if the memory of a marked tensor does not hold its value."""


_op_at = functools.cache(Op)
_handler: Handler | None = None


def _offer(index: int, arguments: Arguments) -> Any:
    if _handler is None:
        raise RuntimeError("no handler of function transforms is registered")
    return _handler.call(_op_at(index), arguments)


@functools.cache
def find_op(name: str, overload: str) -> Op:
    """The overload that is `tcore.ops.<name>.<overload>`.

    >>> find_op("add", "Tensor")((tcore.ones(1), 2, 3))
    tensor([7.])
    """
    return _op_at(_C.op_index(name, overload))


def register(handler: Handler) -> None:
    """Give the layer its handler, for all threads."""
    global _handler
    _handler = handler
    _C.set_transform_handler(handler)


def mark(tensor: Tensor, marked: bool) -> None:
    """Choose whether the handler gets the calls on this tensor at all times."""
    _C.mark_transformed(tensor, marked)


def make_wrapper(value: Tensor, batched: bool) -> Tensor:
    """A marked tensor with no history on the memory of `value`; if `batched`, of `value[0]`."""
    return _C.make_transformed(value, batched)


def take_window(wrapper: Tensor, model: Tensor) -> None:
    """Give a wrapper the storage, shape, strides and offset of `model`."""
    _C.take_window(wrapper, model)


def share_version(tensor: Tensor, model: Tensor) -> None:
    """From now on, count the writes to `tensor` with those to `model`."""
    _C.share_version(tensor, model)


def base_of(tensor: Tensor) -> Tensor | None:
    """The tensor that it is a view of."""
    return tensor._base
