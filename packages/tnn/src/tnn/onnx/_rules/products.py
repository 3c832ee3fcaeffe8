"""Matrix products, distances and attention."""

from __future__ import annotations

import math
from typing import Any

import tcore
from tnn.onnx._builder import Builder, Sym, fixed
from tnn.onnx._layout import flatten, full, reduce, transpose, unsqueeze
from tnn.onnx._rules.activations import softmax
from tnn.onnx._rules.arranging import repeat_each, triangle
from tnn.onnx._rules.indexing import broadcast
from tnn.onnx._rules.reductions import norm
from tnn.onnx._rules.table import define, rule


@rule("mm bmm mv dot matmul")
def _product(g: Builder, a: Sym, b: Sym, out_dtype: Any = None) -> Any:
    return a.to(g.dtype) @ b.to(g.dtype)


@rule("addmm baddbmm addmv")
def _added_product(g: Builder, x: Sym, a: Sym, b: Sym, *dtype: Any, beta: Any, alpha: Any) -> Any:
    numbers = not isinstance(alpha, Sym) and not isinstance(beta, Sym)
    if numbers and beta and a.rank == b.rank == 2 and a.dtype.is_floating_point and not dtype:
        return g.op("Gemm", a, b, x, alpha=float(alpha), beta=float(beta))
    alpha, beta = (item.to(g.dtype) if isinstance(item, Sym) else item for item in (alpha, beta))
    product = _product(g, a, b) * alpha
    return product if not isinstance(beta, Sym) and beta == 0 else product + x.to(g.dtype) * beta


@rule("linear")
def linear(g: Builder, x: Sym, weight: Sym, bias: Sym | None) -> Any:
    if x.rank == weight.rank == 2 and x.dtype.is_floating_point:
        return g.op("Gemm", x, weight, *([] if bias is None else [bias]), transB=1)
    product = x @ (transpose(weight) if weight.rank == 2 else weight)
    return product if bias is None else product + bias


@rule("bilinear")
def _bilinear(g: Builder, a: Sym, b: Sym, weight: Sym, bias: Sym | None) -> Any:
    product = linear(g, flatten(unsqueeze(a, -1) * unsqueeze(b, -2), -2), flatten(weight, 1), None)
    return product if bias is None else product + bias


@rule("einsum")
def _einsum(g: Builder, equation: str, items: tuple[Sym, ...]) -> Sym:
    operands, arrow, result = equation.replace(" ", "").partition("->")
    terms = operands.split(",")
    if not arrow:
        once = sorted(c for c in operands if c.isalpha() and operands.count(c) == 1)
        result = "..." * ("..." in operands) + "".join(once)
    # ONNX wants each ellipsis to be as long as the others, so they are spelled out.
    spare = [c for c in "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ" if c not in equation]
    spans = [x.rank - len(term.replace("...", "")) for x, term in zip(items, terms, strict=True)]
    batch = "".join(spare[: max(spans)])
    terms = [t.replace("...", batch[len(batch) - n :]) for t, n in zip(terms, spans, strict=True)]
    result = result.replace("...", batch)
    known: dict[str, set[Any]] = {}
    for x, term in zip(items, terms, strict=True):
        for letter, dim in zip(term, x.shape, strict=True):
            known.setdefault(letter, set()).add(dim)
    choices = [known[letter] - {1} or {1} for letter in result]
    dims = [next(iter(each)) if len(each) == 1 else None for each in choices]
    spelled = f"{','.join(terms)}->{result}"
    found = g.op(
        "Einsum", *([x.to(g.dtype) for x in items] if items[1:] else items), equation=spelled
    )
    found.known_shape = None  # its inference does not allow for broadcasting
    return g.refine(found, dims)


@rule("cdist _cdist_forward")
def _cdist(g: Builder, a: Sym, b: Sym, p: float, mode: str = "") -> Any:
    return norm(g, unsqueeze(a, -2) - unsqueeze(b, -3), p, -1, False)


@rule("cosine_similarity")
def _cosine_similarity(g: Builder, a: Sym, b: Sym, dim: int, eps: float) -> Sym:
    both = broadcast(a.to(g.dtype), b.to(g.dtype))
    a, b = (x / g.op("Max", reduce("ReduceL2", x, dim, True), eps) for x in both)
    return reduce("ReduceSum", a * b, dim)


@rule("scaled_dot_product_attention")
def _attention(
    g: Builder,
    query: Sym,
    key: Sym,
    value: Sym,
    mask: Sym | None,
    dropout_p: float,
    is_causal: bool,
    scale: Any,
    enable_gqa: bool,
) -> Any:
    if enable_gqa:
        key, value = (repeat_each(x, -3, query.size(-3) // x.size(-3)) for x in (key, value))
    if scale is None:
        width = query.size(-1)
        is_known = not isinstance(width, Sym)
        scale = 1 / math.sqrt(width or 1) if is_known else 1 / g.op("Sqrt", width.to(tcore.float64))
    scores = (query * g.const(scale, query.dtype)) @ transpose(key)
    bias = None
    if mask is not None:
        zero = g.const(0, query.dtype)
        bias = g.where(mask, zero, -math.inf) if mask.dtype == tcore.bool else mask.to(query.dtype)
    if is_causal:
        seen = triangle(g, query.size(-2), key.size(-2))
        bias = g.where(seen, g.const(0, query.dtype) if bias is None else bias, -math.inf)
    weights = softmax(scores if bias is None else scores + bias, -1)
    if rate := fixed(dropout_p, "rate of dropout"):
        kept = g.op("RandomUniformLike", full(g, weights.sizes(), 0, tcore.float32)) >= rate
        weights = weights * kept.to(weights.dtype) * (1 / (1 - rate) if rate < 1 else 0)
    if mask is None or bias is None:
        return weights @ value
    is_blind = g.equal(reduce("ReduceMax", bias, -1, True), -math.inf)
    return g.where(is_blind, 0, weights @ value)


define({"outer": lambda g, a, b: unsqueeze(a.to(g.dtype), 1) * b.to(g.dtype)})
