"""Translate the `expr` of a pointwise entry to C++ that serves both scalars and vectors.

In the C++, `V` is the type of a value, `x` holds the operands and `p` the parameters. The functions
are in tcore's `cpu/scalar/` and `cpu/simd/`. Those of `tcore.special` may have their op's prefix,
as a partial derivative needs.
"""

from __future__ import annotations

import ast
from dataclasses import dataclass

from codegen.entry import names_in
from codegen.signature import Argument, SchemaError


@dataclass(frozen=True)
class Function:
    takes: str  # a letter for each argument: "v" for a value, "m" for a mask
    gives: str = "v"
    vector: bool = True  # whether `simd: true` may use it
    costly: bool = False  # whether threads pay off on fewer elements
    needs_dtype: bool = False  # whether the C++ also takes the dtype that will be stored


def _group(names: str, function: Function) -> dict[str, Function]:
    return dict.fromkeys(names.split(), function)


_SPECIAL_UNARY = """erfcx log_ndtr airy_ai bessel_j0 bessel_j1 bessel_y0 bessel_y1 i0 i1 i0e i1e
    modified_bessel_k0 modified_bessel_k1 scaled_modified_bessel_k0 scaled_modified_bessel_k1"""
_SPECIAL_BINARY = """polygamma zeta igamma igammac hermite_polynomial_h hermite_polynomial_he
    chebyshev_polynomial_t chebyshev_polynomial_u chebyshev_polynomial_v chebyshev_polynomial_w
    laguerre_polynomial_l legendre_polynomial_p"""
# Those of `cpu/scalar/special.h`.
SPECIAL_FUNCTIONS = {*f"{_SPECIAL_UNARY} {_SPECIAL_BINARY} lgamma digamma xlog1py".split()}
FUNCTIONS = {
    "where": Function("mvv"),
    "logical_not": Function("m", "m"),
    "signbit": Function("v", "m", vector=False),
    "pow": Function("vv", costly=True),
    **_group("logical_and logical_or logical_xor", Function("mm", "m")),
    **_group("isnan isinf", Function("v", "m")),
    **_group("abs sign square sqrt floor ceil round trunc zeros_like", Function("v")),
    **_group("maximum minimum copysign", Function("vv")),
    **_group("exp expm1 log log2 log1p sin cos tanh erf erfc sigmoid", Function("v", costly=True)),
    **_group(
        "normal_pdf normal_cdf logit atan erfinv ndtri lgamma digamma", Function("v", costly=True)
    ),
    **_group("atan2 hypot logaddexp", Function("vv", costly=True)),
    **_group("exp2 log10 tan asin acos sinh cosh asinh acosh atanh", Function("v", costly=True)),
    **_group("angle", Function("v", vector=False, costly=True)),
    **_group("fmod remainder floor_divide", Function("vv", vector=False, costly=True)),
    **_group("xlogy xlog1py polar ldexp gcd lcm", Function("vv", vector=False, costly=True)),
    **_group(_SPECIAL_UNARY, Function("v", vector=False, costly=True)),
    **_group(_SPECIAL_BINARY, Function("vv", vector=False, costly=True)),
    "nextafter": Function("vv", vector=False, needs_dtype=True),
    **_group("conj bitwise_not binary_exponent", Function("v", vector=False)),
    **_group("complex bitwise_and bitwise_or bitwise_xor", Function("vv", vector=False)),
    **_group("bitwise_left_shift bitwise_right_shift", Function("vv", vector=False)),
}
_COMPLEX_VECTOR = {"abs", "angle", "sign", "complex", "polar", "exp", "log", "sqrt", "sin", "cos"}
_ARITHMETIC = {ast.Add: "add", ast.Sub: "sub", ast.Mult: "mul", ast.Div: "div"}
_COMPARISONS = {
    ast.Eq: "==",
    ast.NotEq: "!=",
    ast.Lt: "<",
    ast.LtE: "<=",
    ast.Gt: ">",
    ast.GtE: ">=",
}


def operands_of(arguments: tuple[Argument, ...]) -> list[Argument]:
    return [argument for argument in arguments if argument.type.base == "Tensor"]


def parameters_of(arguments: tuple[Argument, ...]) -> list[Argument]:
    return [a for a in arguments if a.type.base in ("Scalar", "float", "int", "bool")]


class Translator:
    def __init__(
        self,
        arguments: tuple[Argument, ...],
        choices: list[str],
        simd: bool,
        simd_complex: bool = False,
    ) -> None:
        self.arguments = {argument.name: argument for argument in arguments}
        self.operands = {a.name: f"x[{i}]" for i, a in enumerate(operands_of(arguments))}
        self.parameters = {a.name: f"p[{i}]" for i, a in enumerate(parameters_of(arguments))}
        self.choices = choices
        self.simd = simd
        self.simd_complex = simd_complex
        self.costly = False

    def value(self, node: ast.expr) -> str:
        text, kind = self._translate(node)
        return text if kind == "v" else f"from_mask<V>({text})"

    def mask(self, node: ast.expr) -> str:
        text, kind = self._translate(node)
        return text if kind == "m" else f"({text} != constant<V>(0))"

    def _translate(self, node: ast.expr) -> tuple[str, str]:
        match node:
            case ast.Constant(value=int() | float() as number):
                return f"constant<V>({float(number)!r})", "v"
            case ast.Name(id=name) if name in self.operands or name in self.parameters:
                return (self.operands | self.parameters)[name], "v"
            case ast.Name(id="inf"):
                return "constant<V>(__builtin_inf())", "v"
            case ast.Name(id=name):
                known = ", ".join(self.operands | self.parameters)
                raise SchemaError(f"{name!r} is not a numeric argument; those are {known}")
            case ast.UnaryOp(op=ast.USub(), operand=operand):
                return f"neg({self.value(operand)})", "v"
            case ast.BinOp(left=left, op=op, right=right) if type(op) in _ARITHMETIC:
                return f"{_ARITHMETIC[type(op)]}({self.value(left)}, {self.value(right)})", "v"
            case ast.Compare(left=left, ops=[test], comparators=[right]) if (
                type(test) in _COMPARISONS
            ):
                return f"({self.value(left)} {_COMPARISONS[type(test)]} {self.value(right)})", "m"
            case ast.IfExp(test=condition, body=body, orelse=orelse):
                return f"({self._test(condition)} ? {self.value(body)} : {self.value(orelse)})", "v"
            case ast.Call(func=ast.Name(id=name), args=given, keywords=[]):
                return self._call(name.removeprefix("special_"), given)
        raise SchemaError(f"`{ast.unparse(node)}` cannot be part of a kernel")

    def _call(self, name: str, given: list[ast.expr]) -> tuple[str, str]:
        function = FUNCTIONS.get(name)
        if function is None:
            raise SchemaError(
                f"a kernel cannot call {name!r}; it has {', '.join(sorted(FUNCTIONS))}"
            )
        if len(given) != len(function.takes):
            raise SchemaError(f"{name} takes {len(function.takes)} arguments, not {len(given)}")
        if self.simd and not function.vector:
            raise SchemaError(f"{name} has no vector form, so the entry cannot have `simd: true`")
        if self.simd_complex and name not in _COMPLEX_VECTOR:
            raise SchemaError(f"{name} has no vector form for `simd_complex: true`")
        self.costly |= function.costly
        if name == "zeros_like":
            return "constant<V>(0)", "v"
        if name == "pow" and self._is_uniform(given[1]):
            name = "pow_uniform"
        texts = [
            self.value(node) if kind == "v" else self.mask(node)
            for node, kind in zip(given, function.takes, strict=True)
        ]
        texts += ["options.dtype"] * function.needs_dtype
        return f"{name}({', '.join(texts)})", function.gives

    def _is_uniform(self, node: ast.expr) -> bool:
        return not names_in(node) & set(self.operands)

    def _test(self, node: ast.expr) -> str:
        """The condition of `a if condition else b`, which is the same for every element."""
        match node:
            case ast.BoolOp(op=op, values=values):
                joint = " && " if isinstance(op, ast.And) else " || "
                return f"({joint.join(map(self._test, values))})"
            case ast.UnaryOp(op=ast.Not(), operand=operand):
                return f"!{self._test(operand)}"
            case ast.Compare(
                left=ast.Name(id=name), ops=[ast.Is()], comparators=[ast.Constant(value=None)]
            ) if name in self.arguments:
                if self.arguments[name].type.base == "str":
                    return "(options.choice < 0)"
                return f"(options.absent >> {list(self.arguments).index(name)} & 1)"
            case ast.Compare(ops=[ast.Eq()], comparators=[ast.Constant(value=str() as text)]):
                if text not in self.choices:
                    raise SchemaError(f"{text!r} is not among the `choices` {self.choices}")
                return f"(options.choice == {self.choices.index(text)})"
        if not self._is_uniform(node):
            raise SchemaError(f"`{ast.unparse(node)}` differs between elements; use where(...)")
        return f"holds({self.mask(node)})"
