"""The tangents of an op's results, from those of its arguments.

`tangents` parallels `arguments`, with None for zeros. The rules run with the level aside.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import tcore
from tautograd._transforms.kinds import Kind, is_inexact, kind_of, updated_statistics
from tautograd._transforms.levels import operands
from tautograd._transforms.nests import leaves_of, refilled
from tautograd._transforms.reverse import Trace
from tcore import Tensor, ops
from tcore.transforms import Arguments, Op

# The two factors of each product, and the term that is added to it.
_BILINEAR: dict[str, tuple[int, int, int | None]] = {
    **dict.fromkeys(["mm", "bmm", "mv", "dot"], (0, 1, None)),
    **dict.fromkeys(["convolution_input_backward", "convolution_weight_backward"], (0, 1, None)),
    **dict.fromkeys(["linear", "convolution"], (0, 1, 2)),
    **dict.fromkeys(["addmm", "baddbmm", "addmv"], (1, 2, 0)),
}
# Linear ops whose derivatives take the input for its shape, or take an argument that is ignored.
_ALSO_LINEAR = {"embedding", "avg_pool2d", "_adaptive_avg_pool2d"}
# Views that would refuse a tangent whose strides differ from those of its tensor.
_FOR_ANY_STRIDES: dict[str, Callable[..., Tensor]] = {
    "view": ops.reshape,
    "_unsafe_view": ops.reshape,
    "view_as_complex": lambda t: ops.view_as_complex(
        t.clone(memory_format=tcore.contiguous_format)
    ),
}


def is_linear(op: Op) -> bool:
    return kind_of(op).linear or op.name in _ALSO_LINEAR


def tangents_of_results(op: Op, arguments: Arguments, tangents: list[Any], results: Any) -> Any:
    """For an op that writes, `arguments` are from before the write."""
    kind = kind_of(op)
    if is_linear(op):
        return _linear(op, kind, arguments, tangents)
    if op.name in _BILINEAR:
        return _bilinear(op, arguments, tangents)
    if op.name in _DIRECT:
        return _DIRECT[op.name](arguments, tangents[0], results)
    if kind.partials:
        tensors = [results, *operands(arguments, op.tensors)]
        if kind.holomorphic or not any(tensor.is_complex() for tensor in tensors):
            return _pointwise(op, kind, arguments, tangents, results)
    if kind.family == "random":
        raise NotImplementedError(f"{op.name}: forward mode is not implemented for this draw")
    return _transposed(op, arguments, tangents, results)


def _or_zeros(value: Any, tangent: Any) -> Any:
    if isinstance(value, tuple):
        return tuple(map(_or_zeros, value, tangent or [None] * len(value)))
    return ops.zeros_like(value) if tangent is None and isinstance(value, Tensor) else tangent


def _linear(op: Op, kind: Kind, arguments: Arguments, tangents: list[Any]) -> Any:
    values = list(arguments)
    for i, name in enumerate(op.argument_names):
        if i in kind.moving:
            values[i] = _or_zeros(values[i], tangents[i])
        elif name == "value" and not isinstance(values[i], Tensor):
            values[i] = 0
    if op.written and tangents[0] is not None:
        values[0] = values[0].clone()
    if op.name in _FOR_ANY_STRIDES:
        return _FOR_ANY_STRIDES[op.name](*values)
    return op(tuple(values))


def _sum(terms: Sequence[Tensor]) -> Tensor:
    return sum(terms[1:], terms[0])


def _bilinear(op: Op, arguments: Arguments, tangents: list[Any]) -> Tensor:
    *factors, addend = _BILINEAR[op.name]
    moved = [i for i in factors if i is not None and tangents[i] is not None]
    terms: list[Tensor] = []
    for i in moved or [_BILINEAR[op.name][0]]:
        values = list(arguments)
        values[i] = _or_zeros(arguments[i], tangents[i])
        if addend is not None:
            values[addend] = _or_zeros(arguments[addend], None if terms else tangents[addend])
        terms.append(op(tuple(values)))
    return _sum(terms)


def _pointwise(
    op: Op, kind: Kind, arguments: Arguments, tangents: list[Any], result: Tensor
) -> Tensor:
    """The Jacobian is diagonal, so the product that backward takes with a gradient serves."""
    values = list(arguments)
    for i in op.tensors:
        if isinstance(values[i], int | float | complex):
            wide = tcore.promote_types(result.dtype, tcore.float64)
            values[i] = tcore.scalar_tensor(values[i], dtype=wide)
    terms = []
    for i, partial in kind.partials.items():
        if (tangent := tangents[i]) is not None:
            tangent = tangent.to(tcore.promote_types(tangent.dtype, result.dtype))
            wide = tangent if tangent.shape == result.shape else tangent.expand(result.shape)
            terms.append(partial(wide, values, result))
    return _sum(terms)


def _softmax(arguments: Arguments, tangent: Tensor, result: Tensor) -> Tensor:
    return result * (tangent - (result * tangent).sum(arguments[1], keepdim=True))


def _log_softmax(arguments: Arguments, tangent: Tensor, result: Tensor) -> Tensor:
    return tangent - (result.exp() * tangent).sum(arguments[1], keepdim=True)


# The next two take the tangent to be Hermitian like the matrix, as PyTorch does, where transposing
# backward would first make it so.


def _cholesky(arguments: Arguments, tangent: Tensor, results: Any) -> tuple[Tensor, None]:
    """dL = L F(inv(L) dA inv(L)^H), where F keeps the lower triangle and halves its diagonal."""
    upper = arguments[1]
    factor = results[0].mH if upper else results[0]
    inner = ops.linalg_solve_triangular(factor, tangent, upper=False)
    inner = ops.linalg_solve_triangular(factor, inner.mH, upper=False).mH
    found = factor @ ((inner.tril() + inner.tril(-1)) / 2)
    return found.mH if upper else found, None


def _eigh(arguments: Arguments, tangent: Tensor, results: Any) -> tuple[Tensor, Tensor]:
    """With P = V^H dA V, dw = diag(P) and dV = V (P[i, j] / (w[j] - w[i])) off the diagonal."""
    values, vectors = results
    inner = vectors.mH @ tangent @ vectors
    same = tcore.eye(values.shape[-1], dtype=tcore.bool, device=values.device)
    gaps = (values.unsqueeze(-2) - values.unsqueeze(-1)).masked_fill(same, 1)
    return inner.diagonal(0, -2, -1).real, vectors @ (inner / gaps).masked_fill(same, 0)


_DIRECT: dict[str, Callable[[Arguments, Tensor, Any], Any]] = {
    "_softmax": _softmax,
    "_log_softmax": _log_softmax,
    "linalg_cholesky_ex": _cholesky,
    "linalg_eigh": _eigh,
}


def _transposed(op: Op, arguments: Arguments, tangents: list[Any], results: Any) -> Any:
    """Backward maps a cotangent u to J^T u, so its own backward maps a tangent t to J t."""
    statistics = updated_statistics(op, arguments)  # the first run has updated them
    values: list[Any] = [None if i in statistics else value for i, value in enumerate(arguments)]
    given = leaves_of([values[i] for i in op.tensors])
    pushed: list[Tensor | None] = []
    for i in op.tensors:
        pushed += (
            leaves_of(tangents[i])
            if tangents[i] is not None
            else [None] * len(leaves_of(values[i]))
        )
    moved = [k for k, tangent in enumerate(pushed) if tangent is not None]

    def forward(level: Any, leaves: list[Tensor]) -> list[Tensor]:
        tracked = dict(zip(moved, leaves, strict=True))
        items = (tracked.get(k, item) for k, item in enumerate(given))
        for i in op.tensors:
            values[i] = refilled(values[i], items)
        if op.written:
            values[0] = values[0].clone()
        return list(filter(is_inexact, leaves_of(op(tuple(values)))))

    first = Trace(forward, [given[k] for k in moved])
    reached: list[int] = []

    def backward(level: Any, cotangents: list[Tensor]) -> list[Tensor]:
        grads = first.pull(cotangents, create_graph=True)
        reached.extend(k for k, grad in zip(moved, grads, strict=True) if grad is not None)
        return [grad for grad in grads if grad is not None]

    second = Trace(backward, [ops.zeros_like(output) for output in first.outputs])
    found = iter(second.pull([pushed[k] for k in reached]))
    return refilled(results, (next(found) if is_inexact(r) else None for r in leaves_of(results)))
