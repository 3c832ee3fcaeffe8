"""tautograd's table of rules: for each op, what to save and the formulas of its gradients."""

from __future__ import annotations

import ast
import json
import math
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import TypeVar

from codegen.entry import Entry, Op, parse_expression
from codegen.formulas import (
    TENSOR,
    Capture,
    Compiler,
    Step,
    overloads_by_name,
)
from codegen.partials import fused_partial, product_with_grad
from codegen.schema import Schema
from codegen.signature import DTYPES, MEMORY_FORMATS, SchemaError
from codegen.tables import takes_numbers
from codegen.templating import fill

_Key = TypeVar("_Key")
_MOST_CAPTURES = 64
_ZEROS = parse_expression("zeros_like(grad)")


@dataclass(frozen=True)
class Formula:
    targets: tuple[int, ...]  # positions of the arguments whose gradients it gives
    program: Step
    fused: Step | None = None

    def walk(self) -> Iterator[Step]:
        yield from self.program.walk()
        yield from self.fused.walk() if self.fused else ()


def _mask(bits: Iterable[int]) -> int:
    return sum(1 << bit for bit in set(bits))


def _place(table: dict[_Key, int], key: _Key) -> int:
    return table.setdefault(key, len(table))


def _conjugated(product: Step) -> Step:
    """conj(product(conj(grad))), which turns a holomorphic derivative into a gradient."""

    def inside(step: Step) -> Step:
        if step.kind == "Grad":
            return Step("Conjugate", TENSOR, 0, (step,))
        return Step(step.kind, step.type, step.operand, tuple(map(inside, step.children)))

    if not any(step.kind == "Saved" for step in product.walk()):
        return product
    return Step("Conjugate", TENSOR, 0, (inside(product),))


class Derivative:
    """The formulas of one overload, for real and for complex tensors."""

    def __init__(self, op: Op, overloads: dict[str, list[Op]]) -> None:
        self.entry, self.signature = op.entry, op.signature
        self.names = [argument.name for argument in self.entry.op.arguments]
        self.compiler = Compiler(overloads, self.signature, self.names)
        self.real: list[Formula] = []
        self.complex: list[Formula] = []
        self.ignored: set[int] = set()
        if self.entry.has_gradient:
            self._add_formulas()
            return
        self.ignored = set(range(len(self.names)))
        if self.signature.results and self.signature.results[0].type.written:
            self.real = self.complex = [Formula((0,), self.compiler.compile(_ZEROS))]

    def _add_formulas(self) -> None:
        partials = list(self._each(self.entry.partials))
        products = list(self._each(self.entry.vjp))
        for key, targets in partials + products:
            if (key, targets) in partials and not any(f.targets == targets for f in self.real):
                self._add_partial(key, targets, any(targets[0] in t for _, t in products))
            else:
                formula = Formula(targets, self._vjp(key, targets))
                self.complex.append(formula)
                if not any(others[0] in targets for _, others in partials):
                    self.real.append(formula)

    def _each(self, formulas: dict[str, object]) -> Iterator[tuple[str, tuple[int, ...]]]:
        for key, text in formulas.items():
            targets = tuple(self.names.index(name.strip()) for name in key.split(","))
            if text is None:
                self.ignored.update(targets)
            elif any(self.signature.arguments[i].type.base == "Tensor" for i in targets):
                yield key, targets

    def _add_partial(self, name: str, targets: tuple[int, ...], has_vjp: bool) -> None:
        product = self.compiler.compile(product_with_grad(self.entry, name))
        fused, call = fused_partial(self.entry, name), None
        if fused:
            operands = (self.compiler.compile(ast.Name(a.name)) for a in fused.op.arguments)
            call = self.compiler.call(fused.op.name, *operands)
        self.real.append(Formula(targets, product, call))
        if not has_vjp:
            self.complex.append(Formula(targets, _conjugated(product)))

    def _vjp(self, key: str, targets: tuple[int, ...]) -> Step:
        step = self.compiler.compile(parse_expression(self.entry.vjp[key]))
        several = len(targets) > 1 or self.signature.arguments[targets[0]].type.is_list
        if step.type.base != "Tensor" or step.type.is_list != several:
            wanted = "several tensors" if several else "a tensor"
            raise SchemaError(f"the derivative for {key} gives a {step.type}, not {wanted}")
        if len(targets) > 1 and any(self.signature.arguments[i].type.is_list for i in targets):
            raise SchemaError(f"a list of tensors needs a formula of its own, apart from {key}")
        return step


def _constant(step: Step) -> str:
    value = step.operand
    if value is None:
        return "none_value()"
    if step.type.base == "Dtype":
        return f"dtype_value(Dtype({DTYPES.index(value)}))"
    if step.type.base == "MemoryFormat":
        return f"format_value(MemoryFormat({MEMORY_FORMATS.index(value)}))"
    if isinstance(value, float) and not math.isfinite(value):
        return f"double_value({repr(value).replace('inf', 'INFINITY').replace('nan', 'NAN')})"
    maker = {"str": "string", "float": "double"}.get(step.type.base, step.type.base)
    return f"{maker}_value({json.dumps(value)})"


def slots_for_numbers(op: Op) -> list[int]:
    """The tensor arguments that a formula may pass a number for: no mask, which must be bool."""
    arguments = enumerate(op.signature.arguments)
    return [i for i, a in arguments if takes_numbers(op, a) and a.name not in ("condition", "mask")]


def _callee(op: Op) -> str:
    arguments = list(enumerate(op.signature.arguments))
    single = [(i, a) for i, a in arguments if a.type.base == "Tensor" and not a.type.is_list]
    required = (i for i, a in arguments if not a.type.optional)
    masks = (_mask(i for i, _ in single), _mask(slots_for_numbers(op)), _mask(required))
    return f"{{{json.dumps(str(op.signature))}, {', '.join(map(str, masks))}}}"


class _Tables:
    """The arrays of the generated file. Rows refer to each other by position."""

    def __init__(self) -> None:
        self.constants: dict[str, int] = {"none_value()": 0}
        self.callees: dict[Op, int] = {}
        self.steps = ["{}"]  # so that position 0 can stand for no program
        self.captures: list[str] = []
        self.formulas: list[str] = []
        self.rules: list[str] = []

    def _program(self, root: Step | None, captures: dict[Capture, int]) -> int:
        if root is None:
            return 0
        start = len(self.steps)
        for step in root.walk():
            operand = step.operand
            if step.kind == "Constant":
                operand = _place(self.constants, _constant(step))
            elif step.kind == "List":
                tags = {"Tensor": "TC_TENSOR_LIST", "float": "TC_DOUBLE_LIST"}
                operand = tags.get(step.type.base, "TC_INT_LIST")
            elif isinstance(operand, Op):
                operand = _place(self.callees, operand)
            elif isinstance(operand, Capture):
                operand = captures[operand]
            elif isinstance(operand, str):
                operand = f"k{operand}"
            length = sum(1 for _ in step.walk())
            self.steps.append(f"{{Step::k{step.kind}, {len(step.children)}, {length}, {operand}}}")
        return start

    def _formulas(self, formulas: list[Formula], captures: dict[Capture, int]) -> str:
        span = f"{{kFormulas + {len(self.formulas)}, {len(formulas)}}}"
        for formula in formulas:
            used = _mask(
                captures[s.operand] for s in formula.walk() if isinstance(s.operand, Capture)
            )
            programs = [self._program(root, captures) for root in (formula.program, formula.fused)]
            targets = f"{len(formula.targets)}, {{{', '.join(map(str, formula.targets))}}}"
            fields = f"{used}u, {_mask(formula.targets)}, {programs[0]}, {programs[1]}, {targets}"
            self.formulas.append(f"{{{fields}}}")
        return span

    def add(self, derivative: Derivative, ops: list[Op], node_name: str) -> None:
        steps = [step for f in derivative.real + derivative.complex for step in f.walk()]
        captures: dict[Capture, int] = {}
        for step in steps:
            if isinstance(step.operand, Capture):
                _place(captures, step.operand)
        if len(captures) > _MOST_CAPTURES:
            raise SchemaError(f"its derivative saves more than {_MOST_CAPTURES} things")
        saved = f"{{kCaptures + {len(self.captures)}, {len(captures)}}}"
        self.captures += [
            f"{{{json.dumps(c.is_result)}, {c.position}, k{c.fact}}}" for c in captures
        ]
        real = self._formulas(derivative.real, captures)
        same = derivative.complex == derivative.real
        for_complex = real if same else self._formulas(derivative.complex, captures)
        arguments = derivative.signature.arguments
        targets = {i for formula in derivative.real for i in formula.targets}
        differentiable = _mask(i for i in targets if arguments[i].type.base == "Tensor")
        graded = _mask(
            [0, *(s.operand for s in steps if s.kind == "Grad" and isinstance(s.operand, int))]
        )
        overwrites = all(f.program.kind == "Zeros" for f in derivative.real if 0 in f.targets)
        for op in ops:
            results = op.signature.results
            flags = json.dumps([bool(results) and results[0].type.written, overwrites])[1:-1]
            self.rules.append(
                f'{{{json.dumps(str(op.signature))}, "{node_name}", {differentiable}, '
                f"{_mask(derivative.ignored)}, {graded}, {flags}, {saved}, {real}, {for_complex}}}"
            )


def _needs_rule(entry: Entry, op: Op) -> bool:
    """Whether tcore hands the op to tautograd, and the entry says what to do with it."""
    if not entry.has_runner:
        return False
    if entry.has_gradient:
        return bool(entry.partials or entry.vjp)
    return any(argument.type.written for argument in op.signature.arguments)


def render(schema: Schema) -> dict[str, str]:
    overloads, tables = overloads_by_name(schema), _Tables()
    numbered: Counter[str] = Counter()
    for entry in schema.entries:
        if (entry.vjp or entry.partials) and (entry.decomposes or entry.compose):
            with entry.blamed():
                raise SchemaError("this op gets its gradient from its composite, not a formula")
        forms: dict[Op, list[Op]] = {}
        for op in entry.ops:
            if op.variant != "out" and _needs_rule(entry, op):
                forms.setdefault(op.plain or op if entry.has_gradient else op, []).append(op)
        if not forms:
            continue
        name = entry.op.name.title().replace("_", "") + "Backward"
        with entry.blamed():
            for model, ops in forms.items():
                tables.add(Derivative(model, overloads), ops, f"{name}{numbered[name]}")
        numbered[name] += 1
    text = fill("rules.cpp.j2", tables=tables, callees=list(map(_callee, tables.callees)))
    return {"generated/rules.cpp": text}
