"""Read and check the schema."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import MISSING, dataclass, fields
from pathlib import Path
from typing import Any

import yaml

from codegen.entry import Entry, Op
from codegen.partials import fused_partial
from codegen.signature import SchemaError, parse_signature

SCHEMA_FOLDER = Path(__file__).with_name("ops")
VARIANTS = ("function", "method", "property", "inplace", "inplace_function", "inplace_op", "out")

_Loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_KEY_TYPES: dict[str, type] = {"op": str} | {
    item.name: type(item.default if item.default_factory is MISSING else item.default_factory())
    for item in fields(Entry)[3:]
}


@dataclass(frozen=True)
class Schema:
    entries: list[Entry]  # the fused partials too, each after its entry

    @property
    def ops(self) -> list[Op]:
        return [op for entry in self.entries for op in entry.ops]

    @property
    def families(self) -> dict[str, list[Entry]]:
        families: dict[str, list[Entry]] = {}
        for entry in self.entries:
            families.setdefault(entry.family, []).append(entry)
        return families


def _read(path: Path) -> Iterator[tuple[str, Any]]:
    loader = _Loader(path.read_bytes())
    try:
        root = loader.get_single_node()
        if not isinstance(root, yaml.SequenceNode):
            raise SchemaError(f"{path.name}:1: a schema file is a list of entries")
        for node in root.value:
            yield f"{path.name}:{node.start_mark.line + 1}", loader.construct_object(node, True)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise SchemaError(f"{path.name}:{line}: {error.problem}") from None


def _build(family: str, where: str, keys: Any) -> Entry:
    try:
        if not isinstance(keys, dict) or "op" not in keys:
            raise SchemaError("an entry is a mapping with the key `op`")
        for key, value in keys.items():
            if key not in _KEY_TYPES:
                raise SchemaError(f"unknown key {key!r}; the keys are {', '.join(_KEY_TYPES)}")
            if not isinstance(value, _KEY_TYPES[key]):
                raise SchemaError(f"`{key}` must be a {_KEY_TYPES[key].__name__}, not {value!r}")
        also = [parse_signature(text) for text in keys.get("also", [])]
        keys |= {"op": parse_signature(keys["op"]), "also": also}
        return Entry(family, where, **keys)
    except SchemaError as error:
        raise SchemaError(f"{where}: {error}") from None


def _problems(entry: Entry) -> Iterator[str]:
    native = [entry.pointwise, entry.reduce, entry.view, entry.kernel or entry.shape, entry.compose]
    native.append(entry.python)
    if sum(map(bool, native)) > 1 or not (any(native) or entry.composite):
        yield "it needs one of pointwise, reduce, view, kernel, shape, python, compose or composite"
    if entry.python and (set(entry.python) != {"shape", "kernel"} or entry.composite):
        yield "`python` names a `shape` and a `kernel`, and goes without `composite`"
    for variant in set(entry.variants) - set(VARIANTS):
        yield f"unknown variant {variant!r}; the variants are {', '.join(VARIANTS)}"
    if (
        set(entry.variants) - {"inplace_op", "out"}
        and not entry.doc
        and not entry.op.name.endswith("_")
    ):
        yield "a public op needs a `doc`"
    tensors = {a.name for a in entry.op.arguments if a.type.base == "Tensor"}
    for names in (*entry.partials, *entry.vjp):
        for name in {name.strip() for name in names.split(",")} - tensors:
            yield f"it has a derivative for {name!r}, which is not one of its tensor arguments"
    if entry.partials and not entry.pointwise:
        yield "only a pointwise op has `partials`; use `vjp`"
    if entry.widen and not entry.composite:
        yield "only a composite can `widen`"
    if any(len(other.arguments) != len(entry.op.arguments) for other in entry.also):
        yield "each signature under `also` needs as many arguments as `op` has"
    returns_tensors = all(result.type.base == "Tensor" for result in entry.op.results)
    if not returns_tensors and (any(native) or "out" in entry.variants):
        yield "only a composite in Python, with no `out`, can return other things than tensors"


def load_schema(folder: Path = SCHEMA_FOLDER) -> Schema:
    entries: list[Entry] = []
    seen: dict[str, str] = {}
    documented: dict[str, str] = {}
    for path in sorted(folder.glob("*.yaml")):
        for where, keys in _read(path):
            entry = _build(path.stem, where, keys)
            entry.doc = entry.doc or documented.get(entry.op.name, "")
            documented[entry.op.name] = entry.doc
            with entry.blamed():
                for problem in _problems(entry):
                    raise SchemaError(problem)
                for name in (op.signature.full_name for op in entry.ops):
                    if name in seen:
                        raise SchemaError(f"{name} is already defined at {seen[name]}")
                    seen[name] = where
                fused = (fused_partial(entry, name) for name in entry.partials)
                entries += [entry, *filter(None, fused)]
    return Schema(entries)
