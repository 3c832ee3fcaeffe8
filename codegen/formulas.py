"""Compile a derivative's formula into the steps that tautograd's interpreter runs.

A formula becomes a tree of steps, with every overload resolved and every default filled in.
packages/tautograd/native/formula.h says what each kind of step does.
"""

from __future__ import annotations

import ast
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from codegen.entry import Op
from codegen.schema import Schema
from codegen.signature import DTYPES, MEMORY_FORMATS, Argument, SchemaError, Signature, Type

TENSOR, SCALAR, INT, FLOAT, BOOL = map(Type, ("Tensor", "Scalar", "int", "float", "bool"))
NONE = Type("None")
INTS = Type("int", is_list=True)
TENSORS = Type("Tensor", is_list=True)
_NUMBERS = ("bool", "int", "float", "Scalar")  # each fits those after it
_FACTS = {
    "shape": INTS,
    "strides": INTS,
    "offset": INT,
    "dtype": Type("Dtype"),
    "device": Type("Device"),
    "ndim": INT,
    "numel": INT,
}
_CONSTANTS = {"pi": math.pi, "inf": math.inf, "nan": math.nan}
# For each operator: its name in the interpreter, and the op that applies it to tensors.
_OPERATORS: dict[type, tuple[str, str]] = {
    ast.Add: ("Add", "add"),
    ast.Sub: ("Subtract", "sub"),
    ast.Mult: ("Multiply", "mul"),
    ast.Div: ("Divide", "div"),
    ast.Pow: ("Power", "pow"),
    ast.Eq: ("Equal", "eq"),
    ast.NotEq: ("NotEqual", "ne"),
    ast.Lt: ("Less", "lt"),
    ast.LtE: ("LessEqual", "le"),
    ast.Gt: ("Greater", "gt"),
    ast.GtE: ("GreaterEqual", "ge"),
}


@dataclass(frozen=True)
class Capture:
    """What a node keeps of one argument or result."""

    is_result: bool
    position: int
    fact: str = "Value"


@dataclass(frozen=True)
class Step:
    kind: str
    type: Type
    operand: object = 0
    children: tuple[Step, ...] = ()

    def walk(self) -> Iterator[Step]:
        yield self
        for child in self.children:
            yield from child.walk()


def constant(value: object, kind: Type | None = None) -> Step:
    if isinstance(value, list):
        assert kind is not None
        return Step("List", kind, 0, tuple(constant(item, Type(kind.base)) for item in value))
    if value is None:
        return Step("Constant", NONE, None)
    if not isinstance(value, bool | int | float | str):
        raise SchemaError(f"a formula cannot hold the constant {value!r}")
    named = kind is not None and kind.base in ("Dtype", "MemoryFormat")
    return Step("Constant", Type(kind.base if kind and named else type(value).__name__), value)


def _is_number(kind: Type) -> bool:
    return kind.base in _NUMBERS and not kind.is_list


def _is_tensor(kind: Type) -> bool:
    return kind.base == "Tensor" and not kind.is_list


def _fit(step: Step, slot: Type, loose: bool) -> Step | None:
    """The step as a value of the type `slot`. When `loose`, a number may stand for a tensor."""
    given = step.type
    if given == NONE:
        return step if slot.optional else None
    if slot.is_list and slot.length and given.base == "int" and not given.is_list:
        if given.optional:
            return Step("Choose", slot, 0, (_is_none(step), step, _repeat(step, slot)))
        return _repeat(step, slot)
    if slot.is_list != given.is_list:
        return None
    if step.kind == "List":
        item = Type(slot.base, optional=slot.optional_items)
        fits = all(_fit(child, item, False) for child in step.children)
        return replace(step, type=slot) if fits else None
    if _is_number(given) and _is_number(slot):
        fits = _NUMBERS.index(given.base) <= _NUMBERS.index(slot.base)
        return step if fits or (loose and slot.base == "float") else None
    fits = given.base == slot.base or (loose and _is_number(given) and _is_tensor(slot))
    return step if fits else None


def _repeat(step: Step, slot: Type) -> Step:
    return Step("List", slot, 0, (step,) * slot.length)


def _is_none(step: Step) -> Step:
    if step.kind == "Saved" and _is_tensor(step.type):
        step = _fact(step, "Ndim", INT)
    return Step("IsNone", BOOL, 0, (step,))


def _fact(step: Step, fact: str, kind: Type) -> Step:
    if isinstance(step.operand, Capture):
        return Step("Saved", kind, replace(step.operand, fact=fact))
    return Step("Fact", kind, fact, (step,))


def _bind(
    slots: Sequence[Argument], given: Sequence[Step], named: dict[str, Step], loose: bool
) -> tuple[Step, ...] | None:
    positional = [slot.name for slot in slots if not slot.keyword_only]
    values = dict(zip(positional, given, strict=False))
    known = {slot.name for slot in slots} - set(values)
    if len(given) > len(positional) or not known.issuperset(named):
        return None
    values |= named
    bound = []
    for slot in slots:
        if slot.name in values:
            step = _fit(values[slot.name], slot.type, loose)
        else:
            step = None if slot.default is None else constant(slot.default_value, slot.type)
        if step is None:
            return None
        bound.append(step)
    return tuple(bound)


def overloads_by_name(schema: Schema) -> dict[str, list[Op]]:
    """The ops that a formula may call, under both `name` and `name.Overload`."""
    overloads: dict[str, list[Op]] = {}
    for op in schema.ops:
        signature = op.signature
        if op.variant != "out":
            for name in (signature.name, f"{signature.name}.{signature.overload}"):
                overloads.setdefault(name, []).append(op)
    return overloads


class Compiler:
    """Compiles the formulas of one overload. `names` are what they call its arguments."""

    def __init__(
        self, overloads: dict[str, list[Op]], signature: Signature, names: Sequence[str]
    ) -> None:
        self.overloads = overloads
        self.scope = {"needs": Step("Needs", Type("bool", is_list=True))}
        for i, result in enumerate(signature.results):
            labels = ["result"] * (i == 0) + [result.name] * bool(result.name)
            for label in labels:
                self.scope[label] = Step("Saved", result.type, Capture(True, i))
                if result.type.is_list:
                    self.scope["grads"] = Step("Grads", TENSORS)
                else:
                    self.scope[f"grad_{label}"] = Step("Grad", TENSOR, i)
                    self.scope.setdefault("grad", Step("Grad", TENSOR, i))
        for i, (name, argument) in enumerate(zip(names, signature.arguments, strict=True)):
            if argument.type.base != "Generator":
                self.scope[name] = Step("Saved", argument.type, Capture(False, i))

    def call(self, name: str, *given: Step, **named: Step) -> Step:
        if name not in self.overloads:
            raise SchemaError(f"its derivative calls {name}, which is no op of the schema")
        for loose in (False, True):
            for op in self.overloads[name]:
                bound = _bind(op.signature.arguments, given, named, loose)
                results = op.signature.results
                if bound is not None and results:
                    kind = results[0].type if len(results) == 1 else TENSORS
                    return Step("Call", kind, op, bound)
        types = [str(step.type) for step in given] + [f"{k}={s.type}" for k, s in named.items()]
        choices = "; ".join(str(op.signature) for op in self.overloads[name])
        raise SchemaError(f"its derivative calls {name}({', '.join(types)}), but has: {choices}")

    def compile(self, node: ast.expr) -> Step:
        match node:
            case ast.Constant(value):
                return constant(value)
            case ast.Name(name) if name in self.scope:
                return self.scope[name]
            case ast.Name(name) | ast.Attribute(ast.Name("tcore" | "math"), name):
                return self._named_constant(name)
            case ast.Attribute(value, fact):
                return self._attribute(self.compile(value), fact)
            case ast.List(items) | ast.Tuple(items):
                steps = tuple(map(self.compile, items))
                base = next((s.type.base for s in steps if s.type != NONE), "int")
                return Step("List", Type(base, is_list=True), 0, steps)
            case ast.Subscript(value, index):
                return self._item(self.compile(value), self.compile(index))
            case ast.Call(function, arguments, keywords):
                named = {str(item.arg): self.compile(item.value) for item in keywords}
                return self._function(function, [self.compile(a) for a in arguments], named)
            case ast.UnaryOp(ast.USub(), ast.Constant(int() | float() as number)):
                return constant(-number)
            case ast.UnaryOp(ast.USub(), operand):
                step = self.compile(operand)
                if _is_tensor(step.type):
                    return self.call("neg", step)
                return self._operator(ast.Mult, constant(-1), step)
            case ast.UnaryOp(ast.Not(), operand):
                return self._negation(self.compile(operand))
            case ast.Compare(left, [ast.Is() | ast.IsNot() as test], [ast.Constant(None)]):
                step = _is_none(self.compile(left))
                return step if isinstance(test, ast.Is) else self._negation(step)
            case ast.BinOp(left, how, right) if type(how) in _OPERATORS:
                return self._operator(type(how), self.compile(left), self.compile(right))
            case ast.Compare(left, [test], [right]) if type(test) in _OPERATORS:
                return self._operator(type(test), self.compile(left), self.compile(right))
            case ast.BoolOp(joint, [first, *rest]):
                second = rest[0] if len(rest) == 1 else ast.BoolOp(joint, rest)
                return self._logic(joint, self.compile(first), self.compile(second))
            case ast.IfExp(condition, then, otherwise):
                return self._choice(*map(self.compile, (condition, then, otherwise)))
        raise SchemaError(f"a derivative cannot use {ast.unparse(node)!r}")

    def _named_constant(self, name: str) -> Step:
        if name in _CONSTANTS:
            return constant(_CONSTANTS[name])
        if name in DTYPES or name in MEMORY_FORMATS:
            return constant(name, Type("Dtype" if name in DTYPES else "MemoryFormat"))
        raise SchemaError(f"its derivative uses {name!r}; the names are {', '.join(self.scope)}")

    def _attribute(self, step: Step, fact: str) -> Step:
        if fact in _FACTS and (_is_tensor(step.type) or _is_number(step.type)):
            return _fact(step, fact.title(), _FACTS[fact])
        if fact == "ndims" and step.type.base == "Tensor" and step.type.is_list:
            return _fact(step, "Ndims", INTS)
        raise SchemaError(f"its derivative reads .{fact} of a {step.type}")

    def _item(self, items: Step, index: Step) -> Step:
        if not items.type.is_list or index.type.base != "int" or index.type.is_list:
            raise SchemaError(f"its derivative indexes a {items.type} with a {index.type}")
        return Step("Item", Type(items.type.base), 0, (items, index))

    def _function(self, function: ast.expr, given: list[Step], named: dict[str, Step]) -> Step:
        match function, given:
            case ast.Name("len"), [items] if items.type.is_list:
                if items.kind == "Saved" and items.type.base == "Tensor":
                    items = _fact(items, "Ndims", INTS)
                return Step("Length", INT, 0, (items,))
            case ast.Name("conj"), [value] if not value.type.is_list:
                return Step("Conjugate", value.type, 0, (value,))
            case ast.Name("zeros_like"), [Step("Grad" | "Saved") as model] if not named:
                facts = (self._attribute(model, fact) for fact in ("shape", "dtype", "device"))
                return Step("Zeros", TENSOR, 0, tuple(facts))
            case ast.Attribute(value, "sizes"), [dim] if dim.type.base == "int":
                tensors = self.compile(value)
                if tensors.type.base == "Tensor" and tensors.type.is_list:
                    return Step("Sizes", INTS, 0, (_fact(tensors, "Shapes", INTS), dim))
        return self.call(ast.unparse(function), *given, **named)

    def _operator(self, how: type, left: Step, right: Step) -> Step:
        operator, name = _OPERATORS[how]
        if _is_tensor(left.type) or _is_tensor(right.type):
            return self.call(name, left, right)
        numbers = _is_number(left.type) and _is_number(right.type)
        if not numbers and how not in (ast.Eq, ast.NotEq):
            raise SchemaError(f"its derivative applies {name} to {left.type} and {right.type}")
        if issubclass(how, ast.cmpop):
            return Step("Operator", BOOL, operator, (left, right))
        least = "float" if how in (ast.Div, ast.Pow) else "int"
        base = max(least, left.type.base, right.type.base, key=_NUMBERS.index)
        return Step("Operator", Type(base), operator, (left, right))

    def _negation(self, step: Step) -> Step:
        if _is_tensor(step.type):
            return self.call("logical_not", step)
        return Step("Choose", BOOL, 0, (step, constant(False), constant(True)))

    def _logic(self, joint: ast.boolop, left: Step, right: Step) -> Step:
        both = isinstance(joint, ast.And)
        if _is_tensor(left.type):
            return self.call("logical_and" if both else "logical_or", left, right)
        return self._choice(left, right, left) if both else self._choice(left, left, right)

    def _choice(self, condition: Step, then: Step, otherwise: Step) -> Step:
        if _is_tensor(condition.type):
            return self.call("where", condition, then, otherwise)
        for loose in (False, True):
            for wide, narrow in ((then, otherwise), (otherwise, then)):
                kind = replace(wide.type, optional=wide.type.optional or narrow.type == NONE)
                fitted = _fit(narrow, kind, loose) if wide.type != NONE else None
                if fitted:
                    branches = (wide, fitted) if wide is then else (fitted, wide)
                    return Step("Choose", kind, 0, (condition, *branches))
        raise SchemaError(f"its derivative chooses between {then.type} and {otherwise.type}")
