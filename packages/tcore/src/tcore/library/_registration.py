"""Defining custom ops, and giving them kernels and rules."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import tcore
from tcore.amp._casting import cast_nested
from tcore.library._operators import OpOverload, OpOverloadPacket, find_overload
from tcore.library._schema import Schema, infer_schema

Rule = Callable[..., Any]
Devices = str | Sequence[str] | None

_DISPATCH_KEYS = {
    **dict.fromkeys(["", "CompositeImplicitAutograd"], "composite"),
    **dict.fromkeys(["CompositeExplicitAutograd", "default"], "default"),
    "Autograd": "autograd",
    **{key: key.lower() for key in ("CPU", "CUDA", "Meta", "cpu", "cuda", "meta")},
    **{f"{a}{b}": f"{a} {b}".lower() for a in ("Autograd", "Autocast") for b in ("CPU", "CUDA")},
}
# A library may bring kernels for these. No tensor is ever on them, so none is ever called.
_ABSENT = ("mps", "xpu", "xla", "hpu", "npu", "mtia", "privateuse1", "quantizedcpu")


def _rule_key(dispatch_key: str) -> str:
    if dispatch_key in _DISPATCH_KEYS:
        return _DISPATCH_KEYS[dispatch_key]
    if dispatch_key.lower().endswith(_ABSENT):
        return dispatch_key.lower()
    known = ", ".join(filter(None, _DISPATCH_KEYS))
    raise NotImplementedError(f"library: the dispatch key {dispatch_key!r} is not one of {known}")


def resolve(op: Any) -> OpOverload:
    if isinstance(op, str):
        return find_overload(op)
    if isinstance(op, OpOverloadPacket):
        return op.default
    if isinstance(op, CustomOpDef):
        return op._opoverload
    if not isinstance(op, OpOverload):
        raise ValueError(f"library: expected a custom op or its name, not {op!r}")
    return op


def _register(op: Any, keys: Iterable[Any], rule: Rule | None, lib: Library | None) -> Any:
    """Store a rule under each key. Without a rule, return a decorator that does."""
    overload, keys = resolve(op), list(keys)

    def store(function: Rule) -> Rule:
        if not callable(function):
            raise TypeError(f"{overload.name()}: expected a function, not {function!r}")
        for key in keys:
            overload.rules[key] = function
            if lib is not None:
                lib._undo.append(functools.partial(overload.rules.pop, key, None))
        overload.function_class = None
        return function

    return store if rule is None else store(rule)


class Library:
    """The older way to add ops to a namespace: a schema first, and then kernels by dispatch key.

    >>> lib = tcore.library.Library("manual", "FRAGMENT")
    >>> name = lib.define("twice(Tensor x) -> Tensor")
    >>> lib.impl(name, lambda x: x + x, "CPU")
    >>> tcore.library.ops.manual.twice(tcore.ones(1))
    tensor([2.])
    """

    def __init__(self, ns: str, kind: str, dispatch_key: str = "") -> None:
        if kind not in ("DEF", "IMPL", "FRAGMENT"):
            raise ValueError(f"Library: kind must be DEF, IMPL or FRAGMENT, not {kind!r}")
        self.ns, self.kind, self.dispatch_key = ns, kind, dispatch_key
        self._undo: list[Callable[[], object]] = []

    def __repr__(self) -> str:
        return f"Library(kind={self.kind}, ns={self.ns}, dispatch_key={self.dispatch_key})"

    def define(self, schema: str, alias_analysis: str = "", *, tags: Any = ()) -> str:
        """Add an op, and return its name."""
        if self.kind == "IMPL":
            raise RuntimeError("define: an IMPL library defines no ops; use DEF or FRAGMENT")
        if alias_analysis not in ("", "FROM_SCHEMA"):
            raise NotImplementedError(f"define: alias_analysis={alias_analysis!r}")
        parsed = Schema(self.ns, schema)
        op = find_overload(f"{parsed.name}.{parsed.overload_name or 'default'}")
        if hasattr(op, "_schema"):
            raise RuntimeError(f"define: {op.name()} is already defined, as {op._schema}")
        op._schema, op.tags = parsed, list(tags) if isinstance(tags, Sequence) else [tags]
        self._undo.append(functools.partial(vars(op).pop, "_schema", None))
        return op.name().partition("::")[2]

    def impl(
        self, op_name: Any, fn: Rule, dispatch_key: str = "", *, allow_override: bool = True
    ) -> None:
        """Give an op its kernel for a dispatch key, by default that of the library."""
        is_bare = isinstance(op_name, str) and "::" not in op_name
        op = resolve(f"{self.ns}::{op_name}" if is_bare else op_name)
        key = _rule_key(dispatch_key or self.dispatch_key)
        if key in op.rules and not allow_override:
            raise RuntimeError(f"impl: {op.name()} already has a kernel for {key}")
        _register(op, [key], fn, self)

    def _destroy(self) -> None:
        while self._undo:
            self._undo.pop()()


def define(qualname: str, schema: str, *, lib: Library | None = None, tags: Any = ()) -> None:
    """Add the op `namespace::name`, with a schema such as `(Tensor x) -> Tensor`."""
    if not schema.lstrip().startswith("("):
        raise ValueError(f"define: the schema must start with its arguments, not {schema!r}")
    (lib or Library(find_overload(qualname).namespace, "FRAGMENT")).define(
        qualname + schema.lstrip(), tags=tags
    )


def impl(qualname: Any, types: Any, func: Any = None, *, lib: Library | None = None) -> Any:
    """Register a kernel for device types or dispatch keys. Also `@impl(lib, name, key)`."""
    if isinstance(qualname, Library):
        name = types if "::" in types else f"{qualname.ns}::{types}"
        return _register(name, [_rule_key(func or qualname.dispatch_key)], None, qualname)
    return register_kernel(qualname, types, func, lib=lib)


def register_kernel(
    op: Any, device_types: Devices, func: Rule | None = None, /, *, lib: Library | None = None
) -> Any:
    """Give an op its kernel for some types of device, or with None for all the others."""
    kinds = [device_types] if isinstance(device_types, str) else device_types or ["default"]
    return _register(op, map(_rule_key, kinds), func, lib)


def register_fake(
    op: Any, func: Rule | None = None, /, *, lib: Library | None = None, allow_override: bool = True
) -> Any:
    """Give an op its shape rule: a function of `meta` tensors that returns empty results."""
    if not allow_override and "fake" in resolve(op).rules:
        raise RuntimeError(f"register_fake: {resolve(op).name()} already has a shape rule")
    return _register(op, ["fake"], func, lib)


def register_autograd(
    op: Any, backward: Rule, /, *, setup_context: Rule | None = None, lib: Library | None = None
) -> None:
    """Give an op `backward(ctx, *grads)`, after `setup_context(ctx, inputs, output)`."""
    overload = resolve(op)
    if hasattr(overload, "_schema") and overload._schema.is_mutable:
        raise RuntimeError(f"register_autograd: {overload.name()} writes to its arguments")
    _register(op, ["backward"], backward, lib)
    overload.rules.pop("setup_context", None)
    if setup_context is not None:
        _register(op, ["setup_context"], setup_context, lib)


def register_vmap(op: Any, func: Rule | None = None, /, *, lib: Library | None = None) -> Any:
    """Give an op `func(info, in_dims, *args) -> (output, out_dims)`. Without it, `vmap` loops."""
    return _register(op, ["vmap"], func, lib)


def register_autocast(
    op: Any, device_type: str, cast_inputs: tcore.dtype, /, *, lib: Library | None = None
) -> None:
    """Under autocast, cast an op's floating tensors to a dtype and run it with autocast off."""
    if device_type not in ("cpu", "cuda"):
        raise ValueError(f"register_autocast: device_type is cpu or cuda, not {device_type!r}")
    overload = resolve(op)

    def casting(*args: Any, **kwargs: Any) -> Any:
        return overload.run(*cast_nested((args, kwargs), device_type, cast_inputs))

    _register(op, [f"autocast {device_type}"], casting, lib)


def register_torch_dispatch(
    op: Any, torch_dispatch_class: type, func: Rule | None = None, /, *, lib: Library | None = None
) -> Any:
    """Have `func(mode, op, types, args, kwargs)` answer for a class of modes or of tensors."""
    return _register(op, [torch_dispatch_class], func, lib)


def get_ctx() -> Any:
    """Raise: a `meta` tensor cannot have a size that depends on data."""
    raise NotImplementedError("get_ctx: a shape rule cannot return a size that depends on data")


class CustomOpDef:
    """What `custom_op` returns. Call it as the function, and register its rules through it."""

    def __init__(self, op: OpOverload, function: Rule) -> None:
        functools.update_wrapper(self, function, updated=())
        self._opoverload = op

    def __repr__(self) -> str:
        return f"<CustomOpDef({self._opoverload.name()})>"

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        return self._opoverload(*args, **kwargs)

    register_kernel = register_kernel
    register_fake = register_fake
    register_autograd = register_autograd
    register_vmap = register_vmap
    register_autocast = register_autocast
    register_torch_dispatch = register_torch_dispatch

    @contextlib.contextmanager
    def set_kernel_enabled(self, device_type: str, enabled: bool = True) -> Iterator[None]:
        """A block in which the kernel for a device is used, or passed over for the default one."""
        rules, keys = self._opoverload.rules, (f"disabled {device_type}", device_type)
        source, target = keys if enabled else keys[::-1]
        if moved := source in rules:
            rules[target] = rules.pop(source)
        try:
            yield
        finally:
            if moved:
                rules[source] = rules.pop(target)


def custom_op(
    name: str,
    fn: Rule | None = None,
    /,
    *,
    mutates_args: str | Iterable[str],
    device_types: Devices = None,
    schema: str | None = None,
    tags: Any = None,
) -> Any:
    """Make a function one op, which autograd and modes do not look into.

    Its annotations give the schema, unless `schema` does. Defining a name again replaces the op.

    >>> @tcore.library.custom_op("manual::cube", mutates_args=())
    ... def cube(x: tcore.Tensor) -> tcore.Tensor:
    ...     return tcore.from_numpy(x.numpy() ** 3)
    >>> cube(tcore.tensor([2.0]))
    tensor([8.])
    """
    mutated = mutates_args if isinstance(mutates_args, str) else tuple(mutates_args)

    def create(function: Rule) -> CustomOpDef:
        op = find_overload(name)
        text = schema or infer_schema(function, mutates_args=mutated)
        written = {x.name for x in Schema(op.namespace, name + text).arguments if x.is_write}
        if mutated != "unknown" and written != set(mutated):
            raise ValueError(
                f"custom_op: the schema writes to {sorted(written)}, but mutates_args is {mutated}"
            )
        if op.is_opaque:
            op.rules.clear()
            vars(op).pop("_schema", None)
        define(name, text, tags=() if tags is None else tags)
        op.is_opaque = True
        register_kernel(op, device_types, function)
        return CustomOpDef(op, function)

    return create if fn is None else create(fn)
