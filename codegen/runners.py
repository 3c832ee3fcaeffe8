"""Prototypes of hand-written shape rules and kernels, and the runners that call them."""

from __future__ import annotations

from codegen.entry import Entry
from codegen.schema import Schema
from codegen.signature import Signature, Type
from codegen.templating import fill

# For each type: its C++ type, and how to read it from the TcValue `{}`.
_SINGLE = {
    "Tensor": ("const Tensor&", "as_tensor({})"),
    "Scalar": ("Scalar", "Scalar({})"),
    "int": ("int64_t", "{}.integer"),
    "float": ("double", "as_double({})"),
    "bool": ("bool", "bool({}.integer)"),
    "str": ("std::string_view", "std::string_view({0}.text, {0}.size)"),
    "Dtype": ("Dtype", "Dtype({}.integer)"),
    "Device": ("Device", "Device({}.device)"),
    "MemoryFormat": ("MemoryFormat", "MemoryFormat({}.integer)"),
    "Generator": ("Generator*", "static_cast<Generator*>({}.pointer)"),
}
_LISTS = {
    "Tensor": ("TensorSpan", "as_tensors({})"),
    "int": ("IntSpan", "as_ints({})"),
    "bool": ("IntSpan", "as_ints({})"),
    "float": ("Span<double>", "as_doubles({})"),
}
_NULLABLE = ("const Tensor&", "Generator*")


def unbox(kind: Type, value: str) -> tuple[str, str]:
    """The C++ type of an argument, and the expression that reads it from a TcValue."""
    cpp, reader = (_LISTS if kind.is_list else _SINGLE)[kind.base]
    read = reader.format(value)
    if not kind.optional or cpp in _NULLABLE:
        return cpp, read
    cpp = f"std::optional<{cpp}>"
    return cpp, f"{value}.tag == TC_NONE ? {cpp}() : {cpp}({read})"


def _returned(signature: Signature) -> tuple[str, list[str], list[str]]:
    """The type that a rule returns, the kernel's parameters for it, and their values."""
    results = [result for result in signature.results if not result.type.written]
    if not results:
        return "void", [], []
    if results[0].type.is_list:
        return "std::vector<Tensor>", ["TensorSpan results"], ["result"]
    if len(results) == 1:
        return "Tensor", ["const Tensor& result"], ["result"]
    parameters = [f"const Tensor& /*{result.name}*/" for result in results]
    return f"Tensors<{len(results)}>", parameters, [f"result[{i}]" for i in range(len(results))]


def _runner(entry: Entry) -> dict[str, object]:
    signature = entry.op
    unboxed = [unbox(a.type, f"call.arguments[{i}]") for i, a in enumerate(signature.arguments)]
    parameters = [
        f"{cpp} /*{a.name}*/" for (cpp, _), a in zip(unboxed, signature.arguments, strict=True)
    ]
    names = [f"a{i}" for i in range(len(unboxed))]
    returns, result_parameters, results = _returned(signature)
    spans = {"void": "TensorSpan()", "Tensor": "TensorSpan(&result, 1)"}
    several = f"TensorSpan(result.items, {len(results)})" if len(results) > 1 else "result"
    return {
        "signature": signature,
        "unboxed": unboxed,
        "namespace": "composed" if entry.compose else "shapes",
        "rule": entry.compose or entry.view or entry.shape or entry.kernel,
        "kernel": entry.kernel,
        "returns": returns,
        "parameters": ", ".join(parameters),
        "arguments": ", ".join(names),
        "kernel_parameters": ", ".join(parameters + result_parameters),
        "kernel_arguments": ", ".join(names + results),
        "span": spans.get(returns, several),
        "results": [result.replace("result[", "result.items[") for result in results],
    }


def render(schema: Schema) -> dict[str, str]:
    files = {}
    for family, entries in schema.families.items():
        runners = [_runner(e) for e in entries if e.view or e.shape or e.kernel or e.compose]
        if runners:
            for name, template in (
                (f"{family}.h", "prototypes.h"),
                (f"{family}.cpp", "runners.cpp"),
            ):
                files[f"generated/{name}"] = fill(f"{template}.j2", family=family, runners=runners)
    return files
