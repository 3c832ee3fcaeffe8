"""An entry of the schema, and the ops that it stands for."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal

from codegen.signature import Argument, Result, SchemaError, Signature, Type


@dataclass(eq=False)
class Entry:
    """Each field after `where` is the YAML key of that name; docs/adding-an-op.md explains them."""

    family: str  # the file's stem
    where: str  # "file:line"
    op: Signature
    also: list[Signature] = field(default_factory=list)
    doc: str = ""
    variants: list[str] = field(default_factory=list)
    namespace: str = ""
    aliases: list[str] = field(default_factory=list)
    also_in: dict[str, list[str]] = field(default_factory=dict)
    pointwise: dict[str, Any] = field(default_factory=dict)
    reduce: dict[str, Any] = field(default_factory=dict)
    view: str = ""
    shape: str = ""
    kernel: str = ""
    compose: str = ""
    composite: str = ""
    python: dict[str, Any] = field(default_factory=dict)
    widen: bool = False
    autocast: dict[str, Any] = field(default_factory=dict)
    factory: bool = False
    needs_data: bool = False
    mixed_devices: bool = False
    differentiable: bool = True
    partials: dict[str, Any] = field(default_factory=dict)
    vjp: dict[str, Any] = field(default_factory=dict)
    samples: dict[str, Any] = field(default_factory=dict)

    @property
    def is_native(self) -> bool:
        return bool(self.pointwise or self.reduce or self.view or self.shape or self.kernel)

    @property
    def runs_in_python(self) -> bool:
        """Whether it is a primitive, to autograd and to modes, whose work is done in Python."""
        return bool(self.python or (self.composite and self.vjp and not self.is_native))

    @property
    def has_runner(self) -> bool:
        """Whether it runs below the layers of the dispatcher."""
        return self.is_native or self.runs_in_python

    @property
    def decomposes(self) -> bool:
        """Whether autograd sees the ops of its composite instead of the op itself."""
        return bool(self.composite) and not self.runs_in_python

    @property
    def has_gradient(self) -> bool:
        return self.differentiable and self.pointwise.get("result") != "bool"

    @property
    def public_name(self) -> str:
        return self.op.name.removeprefix(f"{self.namespace}_") if self.namespace else self.op.name

    @cached_property
    def ops(self) -> list[Op]:
        """Its overloads, each followed by its in-place and `out=` forms."""
        ops = []
        for signature in (self.op, *self.also):
            plain = Op(self, signature)
            ops.append(plain)
            in_place = {"inplace", "inplace_function", "inplace_op"} & set(self.variants)
            if in_place and signature.arguments[0].type == Type("Tensor"):
                ops.append(Op(self, _in_place_form(signature), "inplace", plain))
            if "out" in self.variants:
                ops.append(Op(self, _out_form(signature, bool(self.also)), "out", plain))
        return ops

    @contextmanager
    def blamed(self) -> Iterator[None]:
        """Give an error raised inside the file, line and name of this entry."""
        try:
            yield
        except SchemaError as error:
            raise SchemaError(f"{self.where}: {self.op.full_name}: {error}") from None


@dataclass(frozen=True, eq=False)
class Op:
    """One `tcore.ops.<name>.<overload>`."""

    entry: Entry
    signature: Signature
    variant: Literal["plain", "inplace", "out"] = "plain"
    plain: Op | None = None

    @property
    def is_function(self) -> bool:
        wanted = "inplace_function" if self.variant == "inplace" else "function"
        return wanted in self.entry.variants

    @property
    def is_method(self) -> bool:
        wanted = {"plain": {"method", "property"}, "inplace": {"inplace"}, "out": set()}
        receiver = self.receiver
        takes_tensor = receiver is not None and receiver.type.base == "Tensor"
        return takes_tensor and bool(wanted[self.variant] & set(self.entry.variants))

    @property
    def receiver(self) -> Argument | None:
        """The argument that `self` fills in a method: `input`, or else the first."""
        arguments = self.signature.arguments
        return next((a for a in arguments if a.name == "input"), next(iter(arguments), None))

    @property
    def public_names(self) -> list[str]:
        suffix = "_" if self.variant == "inplace" else ""
        return [name + suffix for name in (self.entry.public_name, *self.entry.aliases)]

    @property
    def function_names(self) -> dict[str, list[str]]:
        """Its names as a function, in each namespace that has it."""
        if not self.is_function:
            return {}
        others = {} if self.variant == "inplace" else self.entry.also_in
        return {self.entry.namespace: self.public_names} | others


def parse_expression(text: object) -> ast.expr:
    """Parse a formula of the schema. YAML reads a bare number as one, so any value is taken."""
    try:
        return ast.parse(" ".join(str(text).split()), mode="eval").body
    except SyntaxError as error:
        raise SchemaError(f"cannot parse {text!r}: {error.msg}") from None


def names_in(expression: ast.expr) -> set[str]:
    return {node.id for node in ast.walk(expression) if isinstance(node, ast.Name)}


def _in_place_form(signature: Signature) -> Signature:
    first, *rest = signature.arguments
    written = Type("Tensor", "a!")
    arguments = (replace(first, type=written), *rest)
    return Signature(f"{signature.name}_", signature.overload, arguments, (Result("", written),))


def _out_form(signature: Signature, has_siblings: bool) -> Signature:
    written = Type("Tensor", "a!")
    out = Argument("out", replace(written, is_list=len(signature.results) > 1), keyword_only=True)
    # ATen has add.out, but eq.Tensor_out beside eq.Scalar_out.
    plain = signature.overload == "default" or (signature.overload == "Tensor" and not has_siblings)
    overload = "out" if plain else f"{signature.overload}_out"
    results = tuple(replace(result, type=written) for result in signature.results)
    return Signature(signature.name, overload, (*signature.arguments, out), results)
