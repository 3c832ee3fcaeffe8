"""PyTorch's `_foreach_*` functions: an op on each tensor of a list, as optimizers call them.

>>> tcore._foreach_mul([tcore.ones(1), tcore.ones(2)], [2, 3])
(tensor([2.]), tensor([3., 3.]))
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import tcore
from tcore._tensor import Tensor

_WITH_BOTH_FORMS = """
    abs acos add addcdiv addcmul asin atan ceil clamp_max clamp_min cos cosh div erf erfc exp expm1
    floor frac lerp lgamma log log10 log1p log2 maximum minimum mul neg pow reciprocal round rsqrt
    sigmoid sign sin sinh sqrt sub tan tanh trunc
"""
_METHODS = {"maximum": "clamp_min", "minimum": "clamp_max"}  # which also take numbers


def _columns(name: str, operands: Sequence[Any]) -> list[Sequence[Any]]:
    """Each operand as a list with an item for each tensor."""
    lists = [x for x in operands if isinstance(x, (list, tuple))]
    if not lists:
        raise TypeError(f"{name}: needs a list of tensors, got {type(operands[0]).__name__}")
    if not lists[0] or any(len(x) != len(lists[0]) for x in lists):
        lengths = [len(x) for x in lists]
        raise RuntimeError(f"{name}: the lists must have one length, above 0, but have {lengths}")
    return [x if isinstance(x, (list, tuple)) else [x] * len(lists[0]) for x in operands]


def _over_lists(name: str, op: Callable[..., Any]) -> Callable[..., Any]:
    def each(self: Sequence[Tensor], *operands: Any, **options: Any) -> Any:
        positional = 1 + len(operands)
        rows = zip(*_columns(name, [self, *operands, *options.values()]), strict=True)
        results = tuple(
            op(*row[:positional], **dict(zip(options, row[positional:], strict=True)))
            for row in rows
        )
        return self if name.endswith("_") else results

    each.__name__ = each.__qualname__ = name
    return each


def _with_factor(op: Callable[..., Tensor]) -> Callable[..., Tensor]:
    """For `addcmul` and `addcdiv`, whose factor is here positional and may be called `scalars`."""

    def call(
        x: Tensor, tensor1: Tensor, tensor2: Tensor, value: Any = 1, scalars: Any = None
    ) -> Tensor:
        return op(x, tensor1, tensor2, value=value if scalars is None else scalars)

    return call


def _factors_as_lists(each: Callable[..., Any]) -> Callable[..., Any]:
    def listed(x: Any) -> Any:
        return x.tolist() if isinstance(x, Tensor) else x

    return lambda *a, **k: each(*map(listed, a), **{key: listed(x) for key, x in k.items()})


def _define() -> dict[str, Callable[..., Any]]:
    ops = {name: getattr(Tensor, name) for name in ("clone", "copy_", "max", "mm", "zero_")}
    for name in _WITH_BOTH_FORMS.split():
        ops |= {name + end: getattr(Tensor, _METHODS.get(name, name) + end) for end in ("", "_")}
    ops["pow"] = lambda base, exponent: base**exponent
    ops["norm"] = lambda x, ord=2, dtype=None: tcore.linalg.vector_norm(x, ord, dtype=dtype)
    functions = {}
    for short_name, op in ops.items():
        name = f"_foreach_{short_name}"
        if short_name.startswith("addc"):
            functions[name] = _factors_as_lists(_over_lists(name, _with_factor(op)))
        else:
            functions[name] = _over_lists(name, op)
    return functions


FUNCTIONS = _define()
