"""Copies and pointwise ops of sparse tensors. All of them keep zeros zero."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import tcore
from tcore import Tensor, sparse_coo
from tcore._widening import HALVES
from tcore.overrides import DisableTorchFunctionSubclass
from tcore.sparse._conversion import attach, coalesced, entries, in_layout, locate, sample
from tcore.sparse._pattern import Pattern
from tcore.sparse._recording import is_tracked, linear
from tcore.sparse._tensor import FUNCTIONS, Contents, SparseTensor, rule, unsupported, wrap

Operand = Tensor | complex

_UNARY = (
    "abs asin asinh atan atanh ceil deg2rad erf erfinv expm1 floor frac isinf isnan isneginf"
    " isposinf log1p nan_to_num rad2deg relu round sgn sign signbit sin sinh sqrt tan tanh trunc"
)

# Copies


@rule("detach", "alias")
def _alias(x: SparseTensor) -> Tensor:
    return SparseTensor._of(x._contents)


@rule("clone", "_to_copy")
def _copy(
    x: SparseTensor,
    dtype: tcore.dtype | None = None,
    device: tcore.device | None = None,
    non_blocking: bool = False,
    memory_format: tcore.memory_format | None = None,
) -> Tensor:
    if memory_format in (tcore.channels_last, tcore.channels_last_3d):
        unsupported("to", f"sparse tensors and {memory_format}")
    if dtype not in (None, x.dtype) and not (dtype.is_floating_point or dtype.is_complex):
        x = coalesced(x)  # rounding does not distribute over a sum
    values = x._values().to(device, dtype, non_blocking, copy=True)
    return wrap(x._pattern.to(values.device, copy=True), values)


@rule("zeros_like", "empty_like")
def _zeros_like(
    x: SparseTensor,
    dtype: tcore.dtype | None = None,
    device: tcore.device | None = None,
    memory_format: tcore.memory_format | None = None,
) -> SparseTensor:
    count = x.sparse_dim()
    values = x._values().new_empty(0, *x.shape[count:], dtype=dtype, device=device)
    places = values.new_empty(count, 0, dtype=tcore.int64)
    return wrap(Pattern.of(places, x.shape, True, x.layout), values)


for _name in ("new_empty", "new_zeros", "new_ones", "new_full"):
    rule(_name)(
        functools.partial(
            lambda name, x, *args, **kwargs: getattr(x._values(), name)(*args, **kwargs), _name
        )
    )


def _become(x: Tensor, result: Tensor, name: str) -> Tensor:
    """The in-place form of an op whose result has a pattern of its own."""
    if not isinstance(x, SparseTensor) or not isinstance(result, SparseTensor):
        unsupported(name, "a mix of sparse and dense tensors")
    if result.shape != x.shape:
        raise RuntimeError(f"a result of shape {list(result.shape)} does not fit {list(x.shape)}")
    if name != "copy_" and not tcore.can_cast(result.dtype, x.dtype):
        raise RuntimeError(f"a result of {result.dtype} cannot be written to {x.dtype}")
    if result.layout is not x.layout:
        result = coalesced(result, x.layout)
    contents: Contents = x._contents
    contents.pattern, contents.values = result._pattern, result._values().to(x.dtype)
    return x


@rule("zero_")
def _zero_(x: SparseTensor) -> Tensor:
    return _become(x, _zeros_like(x), "zero_")


@rule("copy_")
def _copy_(x: Tensor, src: Tensor, non_blocking: bool = False) -> Tensor:
    if isinstance(src, SparseTensor):
        src = _copy(src, x.dtype, x.device, non_blocking)
    return _become(x, src, "copy_")


# One operand


def _unary(name: str, is_linear: bool, input: Any, *args: Any, **kwargs: Any) -> Tensor:
    if not isinstance(input, SparseTensor):
        unsupported(name)
    pattern, values = entries(input, distinct=not is_linear)
    return attach(pattern, getattr(tcore, name)(values, *args, **kwargs))


def _unary_(name: str, is_linear: bool, x: SparseTensor, *args: Any, **kwargs: Any) -> Tensor:
    if not is_linear:
        _become(x, coalesced(x), name)
    getattr(x._values(), name)(*args, **kwargs)
    return x


for _name in (*_UNARY.split(), "neg", "_conj_physical"):
    _is_linear = _name not in _UNARY.split()
    rule(_name, public=not _is_linear)(functools.partial(_unary, _name.lstrip("_"), _is_linear))
    rule(f"{_name}_")(functools.partial(_unary_, f"{_name}_", _is_linear))


@rule("pow", public=True)
def _pow(input: Any, exponent: Any) -> Tensor:
    if not isinstance(exponent, (int, float)) or exponent <= 0:
        unsupported("pow", "a sparse tensor, unless the exponent is a positive number")
    return _unary("pow", False, input, exponent)


@rule("square", public=True)
def _square(input: SparseTensor) -> Tensor:
    return _pow(input, 2)


# Two operands


def _check_alike(x: Tensor, y: Tensor) -> None:
    if x.shape != y.shape:
        raise RuntimeError(
            f"a sparse tensor does not broadcast, and the shapes are {list(x.shape)} and"
            f" {list(y.shape)}"
        )
    both = isinstance(x, SparseTensor) and isinstance(y, SparseTensor)
    if both and x.sparse_dim() != y.sparse_dim():
        raise RuntimeError(
            f"the tensors have {x.sparse_dim()} and {y.sparse_dim()} sparse dimensions"
        )


def _scaled(values: Tensor, alpha: complex, dtype: tcore.dtype) -> Tensor:
    if alpha == 1:
        return values.to(dtype)
    return tcore.zeros_like(values, dtype=dtype).add_(values, alpha=alpha)


def _add_to_dense(x: Tensor, y: SparseTensor, alpha: complex) -> Tensor:
    _check_alike(x, y)
    if not tcore.can_cast(y.dtype, x.dtype):
        raise RuntimeError(f"a result of {y.dtype} cannot be written to {x.dtype}")
    if x.dtype in HALVES or not y.sparse_dim():
        y = coalesced(y)
    places, values = y._pattern.places(), y._values().to(x.dtype)
    if len(places) == 1:
        return x.index_add_(0, places[0], values, alpha=alpha)
    if not len(places):
        return x.add_(values[0], alpha=alpha) if len(values) else x
    return x.index_put_(tuple(places), _scaled(values, alpha, x.dtype), accumulate=True)


@rule("add")
def _add(x: Operand, y: Operand, alpha: complex = 1) -> Tensor:
    if not isinstance(x, Tensor) or not isinstance(y, Tensor):
        unsupported("add", "a sparse tensor and a number")
    _check_alike(x, y)
    dtype = tcore.promote_types(x.dtype, y.dtype)
    if not isinstance(x, SparseTensor):
        assert isinstance(y, SparseTensor)
        return _add_to_dense(x.to(dtype, copy=True), y, alpha)
    if not isinstance(y, SparseTensor):
        return _add_to_dense(_scaled(y, alpha, dtype).clone(), x, 1)
    places = tcore.cat([x._pattern.places(), y._pattern.places()], 1)
    values = tcore.cat([x._values().to(dtype), _scaled(y._values(), alpha, dtype)])
    total = wrap(Pattern.of(places, x.shape), values)
    # Merging keeps a running sum, such as a buffer of momentum, from growing without end.
    return coalesced(total, x.layout)


@rule("add_")
def _add_(x: Tensor, y: Operand, alpha: complex = 1) -> Tensor:
    if isinstance(y, SparseTensor) and not isinstance(x, SparseTensor):
        return _add_to_dense(x, y, alpha)
    if not isinstance(y, SparseTensor):
        raise RuntimeError("only a sparse tensor can be added to a sparse one in place")
    return _become(x, _add(x, y, alpha), "add_")


rule("sub")(lambda x, y, alpha=1: _add(x, y, -alpha))
rule("sub_")(lambda x, y, alpha=1: _add_(x, y, -alpha))


def _is_number(x: Operand) -> bool:
    return not isinstance(x, SparseTensor) and not (isinstance(x, Tensor) and x.ndim)


def _intersect(x: SparseTensor, y: SparseTensor) -> Tensor:
    _check_alike(x, y)
    (left, a), (right, b) = (entries(coalesced(z, sparse_coo)) for z in (x, y))
    if not right.nnz:
        return _zeros_like(x, tcore.promote_types(x.dtype, y.dtype))
    positions, found = locate(right, left)
    pattern = Pattern.of(left.places()[:, found], x.shape, True)
    return in_layout(wrap(pattern, a[found] * b[positions[found]]), x.layout)


@rule("mul")
def _mul(x: Any, y: Any) -> Tensor:
    if not isinstance(x, SparseTensor):
        x, y = y, x
    if isinstance(y, SparseTensor):
        return _intersect(x, y)
    if not _is_number(y):
        if tcore.broadcast_shapes(x.shape, y.shape) != x.shape:
            unsupported("mul", "a sparse tensor that would have to broadcast")
        y = sample(y.expand(x.shape), x._pattern)
    return wrap(x._pattern, x._values() * y)


def _is_tracked_dense(x: Any) -> bool:
    return isinstance(x, Tensor) and not isinstance(x, SparseTensor) and is_tracked(x)


def _as_dense(x: Tensor) -> Tensor:
    """A dense tensor of the same values, whose gradients of every order are dense too."""
    return linear("AsDense", lambda x: x.to_dense().detach(), (x, _as_dense))


def _public_mul(input: Any, other: Any) -> Any:
    """A dense factor's gradient comes out sparse, which the ops that made it could not take."""
    x, y = (other, input) if _is_tracked_dense(input) else (input, other)
    if not _is_tracked_dense(y):
        return NotImplemented
    y = _as_dense(y.view(*[1] * (x.ndim - y.ndim), *y.shape) if y.ndim else y)
    with DisableTorchFunctionSubclass():
        return x * y


def _public_div(input: Any, other: Any, rounding_mode: str | None = None) -> Any:
    if rounding_mode is None and _is_tracked_dense(other) and not other.ndim:
        return input * other.reciprocal()
    return NotImplemented


FUNCTIONS.update(dict.fromkeys(["mul", "multiply"], _public_mul))
FUNCTIONS.update(dict.fromkeys(["div", "divide", "true_divide"], _public_div))


@rule("mul_")
def _mul_(x: Tensor, y: Operand) -> Tensor:
    if isinstance(x, SparseTensor) and _is_number(y):
        x._values().mul_(y)
        return x
    return _become(x, _mul(x, y), "mul_")


def _divide(apply: Callable[..., Tensor], x: Any, y: Any, rounding_mode: Any = None) -> Tensor:
    if not _is_number(y):
        unsupported("div", "a sparse tensor, unless the divisor is a number")
    return apply("div", rounding_mode is None, x, y, rounding_mode=rounding_mode)


rule("div")(functools.partial(_divide, _unary))
rule("div_")(
    functools.partial(_divide, lambda _, *args, **kwargs: _unary_("div_", *args, **kwargs))
)
