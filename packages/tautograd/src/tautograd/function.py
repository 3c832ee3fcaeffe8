"""Operations whose forward and backward are written in Python."""

from __future__ import annotations

import functools
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any, ClassVar

import tcore
from tautograd import _C
from tautograd.graph import Node
from tcore import Tensor, transforms

#: For tracers: while set, it gets `(function, args, run)` and answers for each `Function.apply`.
interceptor: ContextVar[Callable[..., Any] | None] = ContextVar("interceptor", default=None)

__all__ = ["Function", "FunctionCtx", "once_differentiable"]


def _check_tensors(method: str, items: tuple[object, ...], none_allowed: bool = False) -> None:
    for i, item in enumerate(items):
        if not isinstance(item, Tensor) and not (none_allowed and item is None):
            raise TypeError(f"{method}: argument {i} is a {type(item).__name__}, not a tensor")


class FunctionCtx:
    """What one call of a `Function` passes from its forward to its backward.

    Any attribute can be set on it; tensors should go through `save_for_backward`.
    """

    needs_input_grad: tuple[bool, ...] = ()
    _function: type[Function]
    _is_tensor: tuple[bool, ...] = ()
    _link: object = None  # to its node, set by record_function
    _to_save: tuple[Tensor | None, ...] = ()
    _dirty: tuple[Tensor, ...] = ()
    _non_differentiable: tuple[Tensor, ...] = ()
    _materialize = True
    _for_jvp: tuple[Tensor | None, ...] = ()
    _in_jvp = False

    def save_for_backward(self, *tensors: Tensor | None) -> None:
        """Keep tensors for `saved_tensors`, which raises if they have been written since."""
        _check_tensors("save_for_backward", tensors, none_allowed=True)
        self._to_save = tensors

    def save_for_forward(self, *tensors: Tensor | None) -> None:
        """Keep tensors for the `saved_tensors` of `jvp`."""
        _check_tensors("save_for_forward", tensors, none_allowed=True)
        if transforms.watching_twins():  # else no `jvp` will run, to release them
            self._for_jvp = tensors

    @property
    def saved_tensors(self) -> tuple[Any, ...]:
        """What `save_for_backward` was given, or inside `jvp` what `save_for_forward` was."""
        if self._in_jvp:
            return self._for_jvp
        return self._to_save if self._link is None else _C.saved_tensors(self._link)

    @property
    def next_functions(self) -> tuple[tuple[Node | None, int], ...]:
        """As for a node of the graph."""
        node = _C.node_of(self._link)
        return () if node is None else node.next_functions

    def mark_dirty(self, *tensors: Tensor) -> None:
        """Declare the inputs that forward has written in place. It must also return them."""
        _check_tensors("mark_dirty", tensors)
        self._dirty = tensors

    def mark_non_differentiable(self, *tensors: Tensor) -> None:
        """Declare outputs that need no gradient. Backward still takes an argument for each."""
        _check_tensors("mark_non_differentiable", tensors)
        self._non_differentiable = tensors

    def set_materialize_grads(self, value: bool) -> None:
        """Whether backward gets zeros (the default) or None for an output with no gradient."""
        self._materialize = bool(value)


def _run_backward(ctx: FunctionCtx, grads: tuple[Tensor | None, ...]) -> tuple[Tensor | None, ...]:
    """Call the user's backward, and keep the gradients of the inputs that are tensors."""
    function, count = ctx._function, len(ctx._is_tensor)
    method = function.backward if function.vjp is Function.vjp else function.vjp
    returned = method(ctx, *grads)
    given = returned if isinstance(returned, tuple) else (returned,)
    name = f"{function.__name__}.backward"
    if len(given) < count or any(extra is not None for extra in given[count:]):
        raise RuntimeError(
            f"{name} returned {len(given)} gradients, but forward has {count} inputs"
        )
    for i, (is_tensor, grad) in enumerate(zip(ctx._is_tensor, given, strict=False)):
        if grad is not None and not is_tensor:
            raise RuntimeError(f"{name} must return None for input {i}, which is not a tensor")
        if grad is not None and not isinstance(grad, Tensor):
            raise TypeError(f"{name} returned a {type(grad).__name__} for input {i}, not a tensor")
    return tuple(grad for is_tensor, grad in zip(ctx._is_tensor, given, strict=False) if is_tensor)


class Function:
    """Subclass it with static methods `forward` and `backward`, and call it through `apply`.

    Either `forward` takes the context first, or it takes none and
    `setup_context(ctx, inputs, output)` fills that in afterwards.

    >>> class Cube(Function):
    ...     @staticmethod
    ...     def forward(ctx, x):
    ...         ctx.save_for_backward(x)
    ...         return x * x * x
    ...
    ...     @staticmethod
    ...     def backward(ctx, grad):
    ...         (x,) = ctx.saved_tensors
    ...         return grad * 3 * x * x
    >>> x = tcore.tensor(2.0, requires_grad=True)
    >>> Cube.apply(x).backward()
    >>> x.grad
    tensor(12.)
    """

    _context_class: ClassVar[type[FunctionCtx]] = FunctionCtx

    def __init_subclass__(cls, **keywords: Any) -> None:
        super().__init_subclass__(**keywords)
        namespace = {"_function": cls, "__module__": cls.__module__}
        cls._context_class = type(f"{cls.__name__}Backward", (FunctionCtx,), namespace)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        name = type(self).__name__
        raise RuntimeError(f"a Function is not called through an instance: use {name}.apply(...)")

    @staticmethod
    def forward(*args: Any, **kwargs: Any) -> Any:
        """Compute the outputs. Gradients are off while it runs."""
        raise NotImplementedError("a Function needs a static method `forward`")

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Any) -> Any:
        """Fill in the context, for a `forward` that takes none."""
        raise NotImplementedError("this Function has no `setup_context`")

    @staticmethod
    def backward(ctx: Any, *grad_outputs: Any) -> Any:
        """From a gradient for each output, return one for each input (or None)."""
        raise NotImplementedError(
            "a Function needs a static method `backward` to be differentiated"
        )

    vjp = backward

    @staticmethod
    def jvp(ctx: Any, *grad_inputs: Any) -> Any:
        """For forward mode: from a tangent for each input, return one for each output."""
        raise NotImplementedError("a Function needs a static method `jvp` for forward mode")

    @staticmethod
    def vmap(info: Any, in_dims: Any, *args: Any) -> Any:
        """Return `(output, out_dims)` for a batch. Without it, `vmap` loops over the samples."""
        raise NotImplementedError("this Function has no `vmap`")

    @classmethod
    def apply(cls, *args: Any, **kwargs: Any) -> Any:
        """Run `forward`, and record the call if an argument requires a gradient."""
        takes_context = cls.setup_context is Function.setup_context
        if kwargs or not takes_context:
            args = _by_position(cls, takes_context, args, kwargs)
        if transforms.is_transforming() or any(map(transforms.is_marked, args)):
            from tautograd._transforms import custom_functions  # which imports this module

            return custom_functions.apply(cls, args)
        if intercept := interceptor.get():
            return intercept(cls, args, functools.partial(cls._record, args, cls._forward))
        return cls._record(args, cls._forward)

    @classmethod
    def _forward(cls, ctx: FunctionCtx, args: tuple[Any, ...]) -> Any:
        if cls.setup_context is Function.setup_context:
            return cls.forward(ctx, *args)
        output = cls.forward(*args)
        cls.setup_context(ctx, args, output)
        return output

    @classmethod
    def _record(cls, args: tuple[Any, ...], forward: Callable[[FunctionCtx, Any], Any]) -> Any:
        ctx = cls._context_class()
        ctx.needs_input_grad = tuple(isinstance(a, Tensor) and a.requires_grad for a in args)
        with tcore.no_grad():
            output = forward(ctx, args)
        if not (any(ctx.needs_input_grad) and tcore.is_grad_enabled()):
            for tensor in ctx._dirty:
                _C.increment_version(tensor)
            return _untracked(output, ctx._dirty)
        ctx._is_tensor = tuple(isinstance(a, Tensor) for a in args)
        marks = ctx._dirty, ctx._non_differentiable, ctx._to_save
        # An output left on the context would close a cycle through its node.
        ctx._dirty = ctx._non_differentiable = ctx._to_save = ()
        outputs = output if isinstance(output, tuple) else (output,)
        name = type(ctx).__name__
        tracked = _C.record_function(
            ctx, name, _run_backward, args, outputs, *marks, ctx._materialize
        )
        return _like(output, tracked)


def _like(output: Any, items: tuple[Any, ...]) -> Any:
    if not isinstance(output, tuple):
        return items[0]
    return type(output)(*items) if hasattr(output, "_fields") else items


def _untracked(output: Any, dirty: tuple[Tensor, ...]) -> Any:
    """With no node to give them, outputs must not carry a history of their own."""

    def cut(item: Any) -> Any:
        tracked = isinstance(item, Tensor) and item.requires_grad
        return item.detach() if tracked and not any(item is tensor for tensor in dirty) else item

    return _like(output, tuple(map(cut, output if isinstance(output, tuple) else (output,))))


def _by_position(
    function: type[Function], takes_context: bool, args: tuple[Any, ...], kwargs: dict[str, Any]
) -> tuple[Any, ...]:
    """Backward answers for the inputs by position, so keywords are given theirs."""
    import inspect  # slow to import

    context = (None,) * takes_context
    bound = inspect.signature(function.forward).bind(*context, *args, **kwargs)
    bound.apply_defaults()
    if bound.kwargs:
        raise TypeError(
            f"{function.__name__}.apply: forward must take {', '.join(bound.kwargs)} by position"
        )
    return bound.args[takes_context:]


class _NotTwice(Function):
    @staticmethod
    def forward(ctx: Any, *tensors: Any) -> Any:
        return tuple(t.detach() if isinstance(t, Tensor) else t for t in tensors)

    @staticmethod
    def backward(ctx: Any, *grads: Any) -> Any:
        raise RuntimeError("cannot differentiate twice a backward marked @once_differentiable")


def once_differentiable(fn: Callable[..., Any]) -> Callable[..., Any]:
    """Decorate a `backward` that cannot itself be differentiated, so that trying raises.

    >>> class Double(Function):
    ...     forward = staticmethod(lambda ctx, x: 2 * x)
    ...     backward = staticmethod(once_differentiable(lambda ctx, grad: 2 * grad))
    """

    @functools.wraps(fn)
    def wrapper(ctx: Any, *grads: Any) -> Any:
        with tcore.no_grad():
            output = fn(ctx, *grads)
        tracked = any(isinstance(grad, Tensor) and grad.requires_grad for grad in grads)
        if not (tracked and tcore.is_grad_enabled()):
            return output
        items = output if isinstance(output, tuple) else (output,)
        leaves = (t.detach().requires_grad_() if isinstance(t, Tensor) else t for t in items)
        return _like(output, _NotTwice.apply(*leaves))

    return wrapper
