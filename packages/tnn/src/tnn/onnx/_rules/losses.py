"""The kernels under the losses, for a model that returns its loss."""

from __future__ import annotations

from typing import Any

import tcore
from tnn.onnx._builder import Builder, Sym, fixed
from tnn.onnx._layout import along, reduce, squeeze, unsqueeze
from tnn.onnx._rules.activations import softmax
from tnn.onnx._rules.pointwise import clamp, in_result_dtype
from tnn.onnx._rules.table import Rule, define, rule


def _reduced(losses: Sym, reduction: int, total: Any = None) -> Any:
    """0 is none, 1 the mean and 2 the sum."""
    if reduction == 1 and total is None:
        return reduce("ReduceMean", losses)
    summed = reduce("ReduceSum", losses) if reduction else losses
    return summed / reduce("ReduceSum", total) if reduction == 1 else summed


@rule("nll_loss nll_loss_nd nll_loss2d")
def _nll(
    g: Builder, x: Sym, target: Sym, weight: Any, reduction: int, ignored: Any, even: float = 0
) -> Any:
    dim = min(1, x.rank - 1)
    if target.rank == x.rank:
        target = squeeze(target, 0)
    target = target.to(tcore.int64)
    counts = ~g.equal(target, ignored)
    classes = g.where(counts, target, 0)
    weighted = x if weight is None else x * along(weight, dim, x.rank)
    picked = squeeze(g.op("GatherElements", weighted, unsqueeze(classes, dim), axis=dim), dim)
    if even:
        picked = picked * (1 - even) + reduce("ReduceMean", weighted, dim) * even
    shares = counts.to(x.dtype) * (1 if weight is None else g.op("Gather", weight, classes))
    return _reduced(g.where(counts, -picked, 0), reduction, shares)


@rule("cross_entropy_loss")
def _cross_entropy(
    g: Builder, x: Sym, target: Sym, weight: Any, reduction: int, ignored: Any, smoothing: float
) -> Any:
    dim, smoothing = min(1, x.rank - 1), fixed(smoothing, "label_smoothing")
    logs = softmax(x, dim, "LogSoftmax")
    if not target.dtype.is_floating_point:
        return _nll(g, logs, target, weight, reduction, ignored, smoothing)
    shares = target.to(x.dtype) * (1 - smoothing) + smoothing / g.const(x.size(dim), x.dtype)
    shares = shares if weight is None else shares * along(weight, dim, x.rank)
    return _reduced(-reduce("ReduceSum", logs * shares, dim), reduction)


def _smooth_l1(g: Builder, x: Sym, target: Sym, reduction: int, beta: float) -> Any:
    gap = g.op("Abs", x - target)
    losses = g.where(gap < beta, gap * gap * (0.5 / beta), gap - beta / 2) if beta else gap
    return _reduced(losses, reduction)


def _binary(g: Builder, x: Sym, target: Sym, weight: Any, reduction: int) -> Any:
    hit, miss = (clamp(g, g.op("Log", each), -100) for each in (x, 1 - x))
    losses = -(target * hit + (1 - target) * miss)
    return _reduced(losses * (1 if weight is None else weight), reduction)


def _with_logits(
    g: Builder, x: Sym, target: Sym, weight: Any, positive: Any, reduction: int
) -> Any:
    hits = target * (1 if positive is None else positive) * g.op("Softplus", -x)
    losses = hits + (1 - target) * g.op("Softplus", x)
    return _reduced(losses * (1 if weight is None else weight), reduction)


def _relative_entropy(g: Builder, x: Sym, target: Sym, is_log: bool) -> Any:
    if is_log:
        return g.op("Exp", target) * (target - x)
    return g.where(g.equal(target, 0), 0, target * g.op("Log", target)) - target * x


_FORMULAS: dict[str, Rule] = {
    "mse_loss": lambda g, x, target, reduction: _reduced((x - target) * (x - target), reduction),
    "l1_loss": lambda g, x, target, reduction: _smooth_l1(g, x, target, reduction, 0),
    "smooth_l1_loss": _smooth_l1,
    "huber_loss": lambda g, x, y, reduction, delta: _smooth_l1(g, x, y, reduction, delta) * delta,
    "binary_cross_entropy": _binary,
    "binary_cross_entropy_with_logits": _with_logits,
    "_relative_entropy": _relative_entropy,
}
define({name: in_result_dtype(formula) for name, formula in _FORMULAS.items()})
