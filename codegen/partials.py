"""The fused op, `grad * partial`, that each partial derivative of a pointwise entry gives."""

from __future__ import annotations

import ast
from dataclasses import replace

from codegen.entry import Entry, names_in, parse_expression
from codegen.signature import Argument, Result, Signature, Type


def product_with_grad(entry: Entry, name: str) -> ast.expr:
    """The gradient of one argument. A partial that mentions `grad` is that product already."""
    partial = parse_expression(entry.partials[name])
    if "grad" in names_in(partial):
        return partial
    grad = ast.Name("grad", ast.Load())
    if ast.unparse(partial) == "1":
        return grad
    if ast.unparse(partial) == "-1":
        return ast.UnaryOp(ast.USub(), grad)
    return ast.BinOp(grad, ast.Mult(), partial)


def fused_partial(entry: Entry, name: str) -> Entry | None:
    """The op for real floating dtypes, or None where the product is at most one op anyway."""
    product = product_with_grad(entry, name)
    operations = (ast.BinOp, ast.UnaryOp, ast.Call, ast.Compare, ast.IfExp)
    if sum(isinstance(node, operations) for node in ast.walk(product)) <= 1:
        return None
    tensor = Type("Tensor")
    known = (Argument("grad", tensor), *entry.op.arguments, Argument("result", tensor))
    used = names_in(product)
    arguments = [replace(a, default=None, keyword_only=False) for a in known if a.name in used]
    label = f"{entry.op.full_name.replace('.', '_')}_grad_{name}"
    rule = {"dtypes": ["floating"], "expr": ast.unparse(product)}
    return Entry(
        entry.family,
        entry.where,
        Signature(label, "default", tuple(arguments), (Result("", tensor),)),
        pointwise=rule | {"simd": entry.pointwise.get("simd", False)},
    )
