"""The fused op, `grad * partial`, that each partial derivative of a pointwise entry gives."""

from __future__ import annotations

import ast
from dataclasses import replace

from codegen.entry import Entry, names_in, parse_expression
from codegen.kernel_expressions import parameters_of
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


def _tensor_operations(node: ast.AST, tensors: set[str]) -> int:
    """How many ops a formula calls at most. Arithmetic on numbers alone calls none."""
    if isinstance(node, ast.IfExp):
        return max(_tensor_operations(branch, tensors) for branch in (node.body, node.orelse))
    is_operation = isinstance(node, ast.BinOp | ast.UnaryOp | ast.Call | ast.Compare)
    own = isinstance(node, ast.expr) and is_operation and bool(names_in(node) & tensors)
    return own + sum(_tensor_operations(child, tensors) for child in ast.iter_child_nodes(node))


def _used_uncompared(node: ast.AST) -> set[str]:
    """The names that are more than a side of a comparison."""
    if isinstance(node, ast.Name):
        return {node.id}
    children = list(ast.iter_child_nodes(node))
    if isinstance(node, ast.Compare):
        children = [child for child in children if not isinstance(child, ast.Name)]
    return set().union(*map(_used_uncompared, children))


def fused_partial(entry: Entry, name: str) -> Entry | None:
    """The op for real floating dtypes, or None where the product is at most one op anyway."""
    if entry.partials[name] is None:
        return None
    product = product_with_grad(entry, name)
    tensor = Type("Tensor")
    known = (Argument("grad", tensor), *entry.op.arguments, Argument("result", tensor))
    if _tensor_operations(product, {a.name for a in known if a.type.base == "Tensor"}) <= 1:
        return None
    used = names_in(product)
    arguments = tuple(replace(a, default=None, keyword_only=False) for a in known if a.name in used)
    label = f"{entry.op.full_name.replace('.', '_')}_grad_{name}"
    operands = {a.name for a in arguments if a.type.base == "Tensor"} - {"grad"}
    only_compares = not operands & _used_uncompared(product) and not parameters_of(arguments)
    rule = {
        "dtypes": ["floating"],
        "expr": ast.unparse(product),
        "simd": entry.pointwise.get("simd", False),
        # As the op does, or as the formula's own comparisons of tensors would.
        "rounds": entry.pointwise.get("rounds", only_compares),
    }
    if any(argument.type.base == "str" for argument in arguments):
        rule["choices"] = entry.pointwise.get("choices", [])
    signature = Signature(label, "default", arguments, (Result("", tensor),))
    return Entry(entry.family, entry.where, signature, pointwise=rule)
