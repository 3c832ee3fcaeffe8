"""Calling a `Function` inside transforms: each level handles it, and passes it outward."""

from __future__ import annotations

from typing import Any, NamedTuple

import tcore
from tautograd._transforms.batching import BatchLevel
from tautograd._transforms.forward import ForwardLevel
from tautograd._transforms.kinds import is_inexact
from tautograd._transforms.levels import current, thread
from tautograd._transforms.nests import aligned, leaves_of, map_tensors, refilled, tensors_of
from tautograd._transforms.wrapping import WrappingLevel
from tautograd.function import Function, FunctionCtx
from tcore import Tensor, ops, transforms

Inputs = tuple[Any, ...]


class VmapInfo(NamedTuple):
    """The first argument of a `Function`'s static method `vmap`."""

    batch_size: int
    randomness: str


def _as_tuple(output: Any) -> tuple[Any, ...]:
    return output if isinstance(output, tuple) else (output,)


def _is_among(item: object, tensors: Any) -> bool:
    return any(item is tensor for tensor in tensors)


def _require_setup_context(function: type[Function]) -> None:
    if function.setup_context is Function.setup_context:
        raise RuntimeError(
            f"{function.__name__}: inside a function transform, a Function needs a `forward` that "
            "takes no context and a static method `setup_context`"
        )


class _Run:
    """One `apply`. It notes what `forward` did, which autograd clears from the context."""

    def __init__(self, function: type[Function]) -> None:
        self.function = function
        self.ctx = function._context_class()
        self.dirty: tuple[Tensor, ...] = ()
        self.constant: tuple[Tensor, ...] = ()
        self.computed: Any = None  # what `forward` returned, and autograd may have saved

    def apply(self, inputs: Inputs) -> Any:
        inputs = tuple(current(item) if isinstance(item, Tensor) else item for item in inputs)
        level = thread.top
        if isinstance(level, ForwardLevel):
            with level.aside():
                return self._with_tangents(level, inputs)
        if isinstance(level, WrappingLevel):
            return self._with_wrappers(level, inputs)
        return self.function._record(inputs, self._forward)

    def _forward(self, ctx: FunctionCtx, inputs: Inputs) -> Any:
        return self._note(ctx, self.function._forward(ctx, inputs))

    def _note(self, ctx: FunctionCtx, output: Any) -> Any:
        self.ctx, self.dirty, self.constant = ctx, ctx._dirty, ctx._non_differentiable
        self.computed = output
        return output

    # Reverse mode and vmap

    def _with_wrappers(self, level: WrappingLevel, inputs: Inputs) -> Any:
        if not level.records([item for item in inputs if isinstance(item, Tensor)]):
            return self._note(self.ctx, self._execute(level, inputs))
        _require_setup_context(self.function)
        recording = tcore.enable_grad()

        def forward(ctx: FunctionCtx, lifted: Inputs) -> Any:
            with recording:  # for the levels outside, which `_record` has switched off
                output = self._execute(level, lifted)
            self.function.setup_context(ctx, lifted, output)
            for tensor in ctx._dirty:
                level.check_owned(self.function.__name__, tensor)
            return self._note(ctx, output)

        lifted = tuple(level.lift(item) if isinstance(item, Tensor) else item for item in inputs)
        return self.function._record(lifted, forward)

    def _execute(self, level: WrappingLevel, inputs: Inputs) -> Any:
        inner = _Run(self.function)
        with level.aside():
            values = map_tensors(level.unwrap, inputs)
            if isinstance(level, BatchLevel) and any(map(level.is_batched, tensors_of(inputs))):
                return self._batched(level, inputs, values)
            output = inner.apply(values)
        pairs = zip(tensors_of(values), tensors_of(inputs), strict=True)
        written = {id(value): item for value, item in pairs if _is_among(value, inner.dirty)}
        self.ctx._dirty = tuple(written.values())
        return map_tensors(lambda v: written[id(v)] if id(v) in written else level.wrap(v), output)

    def _batched(self, level: BatchLevel, inputs: Inputs, values: Inputs) -> Any:
        flags = [level.is_batched(leaf) for leaf in leaves_of(inputs)]
        if self.function.vmap is Function.vmap:
            return self._for_each_sample(level, inputs, values, flags)
        in_dims = refilled(inputs, (0 if flag else None for flag in flags))
        returned = self.function.vmap(VmapInfo(level.size, level.randomness), in_dims, *values)
        is_pair = isinstance(returned, tuple) and len(returned) == 2
        out_dims = aligned(returned[1], returned[0], spread=True) if is_pair else None
        if out_dims is None:
            raise RuntimeError(
                f"{self.function.__name__}.vmap must return (output, out_dims), with a dimension "
                "or None for each output"
            )

        def wrap(value: Any, dim: int | None) -> Any:
            if not isinstance(value, Tensor):
                return value
            return level.wrap(value) if dim is None else level.wrap(value.movedim(dim, 0), True)

        return refilled(returned[0], map(wrap, leaves_of(returned[0]), out_dims))

    def _for_each_sample(
        self, level: BatchLevel, inputs: Inputs, values: Inputs, flags: list[bool]
    ) -> Any:
        if not level.size:
            raise NotImplementedError(f"{self.function.__name__}: an empty batch needs its `vmap`")
        outputs = []
        generator = tcore.get_rng_state()
        for i in range(level.size):
            pairs = zip(leaves_of(values), flags, strict=True)
            sample = refilled(values, (value[i] if flag else value for value, flag in pairs))
            run = _Run(self.function)
            if level.randomness == "same":
                tcore.set_rng_state(generator)
            outputs.append(run.apply(sample))
            if run.dirty:
                raise NotImplementedError(
                    f"{self.function.__name__}: it writes to an input, so it needs its own `vmap`"
                )
            if level.randomness == "error" and not generator.equal(tcore.get_rng_state()):
                raise RuntimeError(
                    f"vmap: {self.function.__name__} is random, so say how samples draw: pass "
                    "randomness='different' or randomness='same'"
                )

        def join(*column: Any) -> Any:
            if isinstance(column[0], Tensor):
                return level.wrap(ops.stack(column), True)
            return column[0]

        return refilled(outputs[0], map(join, *map(leaves_of, outputs)))

    # Forward mode

    def _with_tangents(self, level: ForwardLevel, inputs: Inputs) -> Any:
        tangents = [level.tangent_of(item) if is_inexact(item) else None for item in inputs]
        if all(tangent is None for tangent in tangents):
            return self.apply(inputs)
        if level.outer is not None:
            _require_setup_context(self.function)
        output = self.apply(inputs)
        computed = self.computed
        if level.outer is not None:
            ctx = self.function._context_class()
            ctx.needs_input_grad = tuple(getattr(item, "requires_grad", False) for item in inputs)
            self.function.setup_context(ctx, inputs, output)
            self._note(ctx, output)
        marked = _as_tuple(self.computed)
        self.computed = computed
        results = list(_as_tuple(output))
        for i, tangent in enumerate(self._jvp(inputs, tangents, results)):
            result, saved = results[i], _as_tuple(computed)[i]
            if _is_among(marked[i], self.constant):
                tangent = None
            if _is_among(result, self.dirty):
                level.overwrite(result, tangent)
                continue
            if is_inexact(saved) and not _is_among(saved, inputs):
                level.assign(saved, tangent)
            if _is_among(result, inputs) or _is_view(result):
                results[i] = level.alias_with(result, tangent) if is_inexact(result) else result
            elif is_inexact(result):
                level.assign(result, tangent)
        return refilled(output, results) if isinstance(output, tuple) else results[0]

    def _jvp(self, inputs: Inputs, tangents: list[Any], results: list[Any]) -> tuple[Any, ...]:
        ctx, name = self.ctx, f"{self.function.__name__}.jvp"
        for i, item in enumerate(inputs):
            if tangents[i] is None and ctx._materialize and isinstance(item, Tensor):
                tangents[i] = ops.zeros_like(item)
            elif tangents[i] is not None and _is_among(item, self.dirty):
                tangents[i] = tangents[i].clone()  # which `jvp` is meant to write
        ctx._in_jvp = True
        try:
            found = _as_tuple(self.function.jvp(ctx, *tangents))
        finally:
            ctx._in_jvp, ctx._for_jvp = False, ()
        if len(found) != len(results):
            raise RuntimeError(
                f"{name} returned {len(found)} tangents, but forward has {len(results)} outputs"
            )
        for i, (tangent, result) in enumerate(zip(found, results, strict=True)):
            fits = isinstance(tangent, Tensor) and tangent.shape == getattr(result, "shape", None)
            if tangent is not None and not fits:
                raise RuntimeError(f"{name}: tangent {i} must be None or have its output's shape")
        return found


def _is_view(item: object) -> bool:
    return isinstance(item, Tensor) and transforms.base_of(item) is not None


def apply(function: type[Function], inputs: Inputs) -> Any:
    return _Run(function).apply(inputs)
