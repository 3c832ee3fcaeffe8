"""tautograd's table for function transforms: each op's kind, and its partials as Python."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Sequence

from codegen.derivatives import Derivative, slots_for_numbers
from codegen.entry import Entry, Op, parse_expression
from codegen.formulas import Capture, Compiler, Step, overloads_by_name
from codegen.partials import fused_partial, product_with_grad
from codegen.schema import Schema
from codegen.templating import fill

_SIGNS = {"Add": "+", "Subtract": "-", "Multiply": "*", "Divide": "/", "Power": "**"}
_SIGNS |= {"Equal": "==", "NotEqual": "!=", "Less": "<", "LessEqual": "<=", "Greater": ">"}
_SIGNS |= {"GreaterEqual": ">="}
_FACTS = {"Value": "", "Shape": ".shape", "Dtype": ".dtype", "Device": ".device", "Ndim": ".ndim"}
# Numbers that scale a term, or (`value`) that are set to zero for the tangent.
_LINEAR_NUMBERS = {"alpha", "beta", "value"}


class _UnprintableError(Exception):
    """A step that the table has no Python for. Its op then takes the general rule."""


def _python(step: Step) -> str:
    """The step as an expression over the arguments `a`, the `result` and the tangent `grad`."""
    if step.kind == "Call" and isinstance(step.operand, Op):
        return _call(step.operand, step.children)
    parts = [_python(child) for child in step.children]
    match step.kind, step.operand:
        case "Constant", value:
            named = step.type.base in ("Dtype", "MemoryFormat")
            return f"tcore.{value}" if named else repr(value)
        case "Saved", Capture(is_result, position, fact) if fact in _FACTS:
            return ("result" if is_result else f"a[{position}]") + _FACTS[fact]
        case "Fact", str(fact) if fact in _FACTS:
            return parts[0] + _FACTS[fact]
        case "Grad", _:
            return "grad"
        case "List", _:
            return f"[{', '.join(parts)}]"
        case "Choose", _:
            return f"({parts[1]} if {parts[0]} else {parts[2]})"
        case "Operator", str(name):
            if name in ("Divide", "Power"):  # Python's own raise where IEEE 754 gives an infinity
                return f"{name.lower()}({parts[0]}, {parts[1]})"
            return f"({parts[0]} {_SIGNS[name]} {parts[1]})"
        case "IsNone", _:
            return f"({parts[0].removesuffix('.ndim')} is None)"
        case "Conjugate", _:
            return f"conjugate({parts[0]})"
        case "Zeros", _:
            return f"tcore.zeros({parts[0]}, dtype={parts[1]}, device={parts[2]})"
    raise _UnprintableError


def _call(op: Op, children: Sequence[Step]) -> str:
    signature, allowed = op.signature, slots_for_numbers(op)
    has_tensor = any(child.type.base == "Tensor" for child in children)
    parts = []
    for i, (slot, child) in enumerate(zip(signature.arguments, children, strict=True)):
        text = _python(child)
        is_operand = slot.type.base == "Tensor" and not slot.type.is_list
        if is_operand and child.type.base != "Tensor" and not (has_tensor and i in allowed):
            text = f"as_tensor({text})"
        parts.append(text)
    return f"op({signature.name!r}, {signature.overload!r})(({', '.join(parts)},))"


def _function(compiler: Compiler, expression: ast.expr) -> str | None:
    try:
        return f"lambda grad, a, result: {_python(compiler.compile(expression))}"
    except _UnprintableError:
        return None


def _kind(entry: Entry) -> str:
    if any(argument.type.base == "Generator" for argument in entry.op.arguments):
        return "random"
    if entry.shape and not (entry.kernel or entry.reduce or entry.view or entry.pointwise):
        return "shape"
    kinds = ("pointwise", "reduce", "view")
    return next((kind for kind in kinds if getattr(entry, kind)), "kernel")


def _is_linear(derivative: Derivative, targets: set[int], read: set[Capture]) -> bool:
    """Whether the Jacobian is the same at every point, and no number adds a constant."""
    arguments, entry = derivative.signature.arguments, derivative.entry
    numbers = {a.name for a in arguments if a.type.base in ("Scalar", "float")}
    overwrites = bool(arguments) and arguments[0].type.written
    flat = any(
        formula.program.kind == "Zeros" and not (overwrites and formula.targets == (0,))
        for formula in derivative.real
    )
    varies = any(capture.is_result or capture.position in targets for capture in read)
    constants = derivative.ignored or not numbers <= _LINEAR_NUMBERS
    return bool(targets) and not (flat or varies or constants or entry.pointwise)


def _fields(op: Op, overloads: dict[str, list[Op]]) -> Iterator[str]:
    entry, derivative = op.entry, Derivative(op, overloads)
    yield repr(_kind(entry))
    if entry.needs_data:
        yield "needs_data=True"
    if not entry.has_gradient:
        yield f"ignored={sorted(derivative.ignored)}"
        return
    arguments = op.signature.arguments
    formulas = derivative.real + derivative.complex
    steps = [step for formula in formulas for step in formula.program.walk()]
    read = {s.operand for s in steps if isinstance(s.operand, Capture)}
    read = {capture for capture in read if capture.fact == "Value"}
    live = [formula for formula in formulas if formula.program.kind != "Zeros"]
    targets = {i for f in derivative.real for i in f.targets if arguments[i].type.base == "Tensor"}
    linear = _is_linear(derivative, targets, read) and _kind(entry) != "random"
    moving = targets if linear else targets & {i for formula in live for i in formula.targets}
    yield f"moving={sorted(moving)}, ignored={sorted(derivative.ignored | targets - moving)}"
    if linear:
        yield "linear=True"
    if Capture(False, 0) in read:
        yield "saves_input=True"
    partials = {
        position: _function(derivative.compiler, product_with_grad(entry, name))
        for position, name in enumerate(derivative.names)
        if name in entry.partials and position in moving
    }
    if partials and all(partials.values()) and set(partials) == moving:
        yield f"partials={{{', '.join(f'{i}: {text}' for i, text in partials.items())}}}"
        yield f"holomorphic={not entry.vjp}"


def render(schema: Schema) -> dict[str, str]:
    overloads = overloads_by_name(schema)
    fused = (fused_partial(entry, name) for entry in schema.entries for name in entry.partials)
    products = {entry.op.name: entry.pointwise["expr"] for entry in fused if entry}
    rows = {}
    for op in schema.ops:
        if op.variant != "plain" or not op.entry.has_runner:
            continue
        with op.entry.blamed():
            fields = list(_fields(op, overloads))
            if op.signature.name in products:
                names = [argument.name for argument in op.signature.arguments]
                compiler = Compiler(overloads, op.signature, names)
                product = parse_expression(products[op.signature.name])
                fields.append(f"unfused={_function(compiler, product)}")
        rows[str(op.signature)] = ", ".join(fields)
    return {"python/_op_kinds.py": fill("op_kinds.py.j2", rows=rows)}
