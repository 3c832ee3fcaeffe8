"""Type stubs of the generated modules: every function, method and `tcore.ops` overload."""

from __future__ import annotations

import keyword
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace

from codegen.bindings import EXPORTS, function_module
from codegen.entry import Op
from codegen.schema import Schema
from codegen.signature import Argument, Result, Type, python_name
from codegen.templating import fill

# Ops are named `bool`, `float` and `tuple` too, so a stub spells the builtins with an underscore.
_ARGUMENT_TYPES = {
    "Tensor": "_Tensor",
    "Scalar": "_complex | _Tensor",
    "int": "_int",
    "float": "_float",
    "bool": "_bool",
    "str": "_str",
    "Dtype": "_dtype",
    "Device": "_device | _str | _int",
    "MemoryFormat": "_memory_format",
    "Generator": "_Generator",
}
_RESULT_TYPES = _ARGUMENT_TYPES | {"Scalar": "_Any", "Device": "_device"}


@dataclass(frozen=True)
class Parameter:
    name: str  # with a star for varargs
    annotation: str
    default: str | None = None
    keyword_only: bool = False


_FACTORY_PARAMETERS = [
    Parameter("layout", "_layout | None", "None", True),
    Parameter("pin_memory", "_bool", "False", True),
    Parameter("requires_grad", "_bool", "False", True),
]


def _annotation(kind: Type, takes_number: bool) -> str:
    text = _ARGUMENT_TYPES[kind.base]
    if kind.is_list:
        single = f"{text} | " if kind.length else ""
        text = f"{single}_Sequence[{text}{' | None' * kind.optional_items}]"
    elif kind.base == "Tensor" and takes_number and not kind.written:
        text += " | _complex"
    return text + " | None" * kind.optional


def _parameter(argument: Argument, op: Op) -> Parameter:
    default = argument.default
    if default != "None" and default and argument.type.base in ("Dtype", "MemoryFormat"):
        default = f"tcore.{default}"
    annotation = _annotation(argument.type, takes_number=bool(op.entry.pointwise))
    return Parameter(python_name(argument.name), annotation, default, argument.keyword_only)


def public_parameters(op: Op, as_method: bool) -> list[Parameter]:
    """What a function, or a method after `self`, takes. `out=` joins the plain form."""
    receiver = op.receiver if as_method else None
    parameters = [_parameter(a, op) for a in op.signature.arguments if a is not receiver]
    if "out" in op.entry.variants and op.variant == "plain" and not as_method:
        kind = Type("Tensor", "a!", is_list=len(op.signature.results) > 1, optional=True)
        parameters.append(Parameter("out", _annotation(kind, False), "None", True))
    return parameters + _FACTORY_PARAMETERS * op.entry.factory


def spell(parameters: list[Parameter], typed: bool) -> list[str]:
    """Write a parameter list as Python does."""
    positional = [parameter for parameter in parameters if not parameter.keyword_only]
    required = max((i for i, p in enumerate(positional) if p.default is None), default=-1)
    texts = []
    for index, parameter in enumerate(parameters):
        text = f"{parameter.name}: {parameter.annotation}" if typed else parameter.name
        if parameter.default is not None and index > required:
            text += " = ..." if typed else f"={parameter.default}"
        texts.append(text)
    if len(positional) < len(parameters) and not any(p.name[0] == "*" for p in positional):
        texts.insert(len(positional), "*")
    return texts


def _result_type(result: Result) -> str:
    text = _RESULT_TYPES[result.type.base]
    return f"_tuple[{text}, ...]" if result.type.is_list else text


class _Stub:
    """One file's declarations. Each is a map from names to their overloads."""

    def __init__(self) -> None:
        self.named_tuples: dict[str, dict[str, str]] = {}

    def returns(self, op: Op) -> str:
        results = op.signature.results
        types = [_result_type(result) for result in results]
        if len(results) < 2:
            return types[0] if types else "None"
        if not all(result.name for result in results):
            return f"_tuple[{', '.join(types)}]"
        name = "_" + "_and_".join(result.name for result in results)
        self.named_tuples[name] = {r.name: text for r, text in zip(results, types, strict=True)}
        return name

    def signature(self, op: Op, parameters: list[Parameter], bound: bool) -> str:
        listed = ["_self", "/"] * bound + spell(parameters, typed=True)
        return f"({', '.join(listed)}) -> {self.returns(op)}"

    def public_signatures(self, op: Op, as_method: bool) -> Iterator[str]:
        parameters = public_parameters(op, as_method)
        yield self.signature(op, parameters, as_method)
        positional = [parameter for parameter in parameters if not parameter.keyword_only]
        if len(positional) == 1 and "_Sequence[_int]" in positional[0].annotation:
            varargs = replace(positional[0], name=f"*{positional[0].name}", annotation="_int")
            yield self.signature(op, [replace(varargs, default=None), *parameters[1:]], as_method)

    def text(self, **declarations: object) -> str:
        empty: dict[str, object] = {"functions": {}, "methods": None, "packets": {}, "exports": {}}
        return fill("stub.pyi.j2", named_tuples=self.named_tuples, **empty | declarations)


def _public_overloads(
    stub: _Stub, names: dict[Op, list[str]], as_method: bool
) -> dict[str, list[str]]:
    overloads: dict[str, list[str]] = defaultdict(list)
    for op in names:
        for name in names[op]:
            overloads[name] += stub.public_signatures(op, as_method)
    return overloads


def _functions_stub(namespace: str, names: dict[Op, list[str]]) -> str:
    stub = _Stub()
    functions = _public_overloads(stub, names, as_method=False)
    return stub.text(functions=functions, exports=EXPORTS.get(namespace, {}))


def _methods_stub(ops: list[Op]) -> str:
    stub = _Stub()
    properties = {n for op in ops if "property" in op.entry.variants for n in op.public_names}
    methods = _public_overloads(stub, {op: op.public_names for op in ops}, as_method=True)
    return stub.text(methods=methods, properties=properties)


def _ops_stub(ops: list[Op]) -> str:
    stub = _Stub()
    packets: dict[str, dict[str, str]] = defaultdict(dict)
    for op in ops:
        parameters = [_parameter(argument, op) for argument in op.signature.arguments]
        packets[op.signature.name][op.signature.overload] = stub.signature(op, parameters, True)
    return stub.text(packets=packets, keywords=keyword.kwlist)


def render(schema: Schema, folder: str = "python") -> dict[str, str]:
    functions: dict[str, dict[Op, list[str]]] = {"": {}}
    for op in schema.ops:
        for namespace, names in op.function_names.items():
            if op.variant != "out":
                functions.setdefault(namespace, {})[op] = names
    stubs = {
        function_module(space): _functions_stub(space, ops) for space, ops in functions.items()
    }
    stubs["_methods"] = _methods_stub([op for op in schema.ops if op.is_method])
    stubs["_op_types"] = _ops_stub(schema.ops)
    stubs["_op_docs"] = "DOCS: dict[str, str]\n"
    return {f"{folder}/{module}.pyi": text for module, text in stubs.items()}
