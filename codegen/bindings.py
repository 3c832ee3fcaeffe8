"""The Python modules that give each op its public names, and the text of its docstring."""

from __future__ import annotations

from codegen.schema import Schema
from codegen.templating import fill

# What a namespace holds besides its ops: each name, and the module that defines it.
EXPORTS = {"linalg": {"LinAlgError": "tcore._linalg_error"}}


def function_module(namespace: str) -> str:
    """The module of `tcore` that holds the functions of a namespace."""
    return namespace or "_functions"


def render(schema: Schema) -> dict[str, str]:
    namespaces: dict[str, dict[str, str]] = {"": {}}
    methods: dict[str, tuple[str, bool]] = {}
    for op in schema.ops:
        for namespace, names in op.function_names.items():
            namespaces.setdefault(namespace, {}).update(dict.fromkeys(names, op.signature.name))
        for name in op.public_names:
            if op.is_method:
                methods[name] = op.signature.name, "property" in op.entry.variants
    docs = {op.signature.name: op.entry.doc for op in reversed(schema.ops) if op.entry.doc}
    files = {
        f"python/{function_module(namespace)}.py": fill(
            "functions.py.j2",
            module=f"tcore.{namespace}".rstrip("."),
            functions=functions,
            exports=EXPORTS.get(namespace, {}),
        )
        for namespace, functions in namespaces.items()
    }
    files["python/_methods.py"] = fill("methods.py.j2", methods=methods)
    files["python/_op_docs.py"] = f'"""Generated from the op schema."""\n\nDOCS = {docs!r}\n'
    return files
