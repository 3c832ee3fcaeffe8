"""The `autocast` key: how mixed precision casts an op's arguments, on each type of device."""

from __future__ import annotations

from codegen.entry import Entry
from codegen.schema import Schema
from codegen.signature import SchemaError
from codegen.templating import fill

DEVICE_TYPES = ("cpu", "cuda")
RULES = ("lower", "float32", "widest", "inner", "refuse")


def rules_of(entry: Entry) -> list[str]:
    """The rule for each of `DEVICE_TYPES`, or "none"."""
    rules = entry.autocast
    if not set(rules) <= set(DEVICE_TYPES) or not all(rule in RULES for rule in rules.values()):
        raise SchemaError(f"`autocast` maps cpu or cuda to one of {', '.join(RULES)}, not {rules}")
    if "inner" in rules.values() and (entry.has_runner or not (entry.composite or entry.compose)):
        raise SchemaError("only a composite can leave its casts to the ops inside it")
    if any(argument.type.written for argument in entry.op.arguments):
        raise SchemaError("an op that writes to an argument cannot be autocast")
    return [rules.get(device, "none") for device in DEVICE_TYPES]


def render(schema: Schema) -> dict[str, str]:
    rows = []
    for entry in schema.entries:
        if entry.autocast:
            with entry.blamed():
                rules = ", ".join(f"CastRule::{rule.title()}" for rule in rules_of(entry))
            rows += [f'"{op.name}", "{op.overload}", {rules}' for op in (entry.op, *entry.also)]
    return {"generated/cast_rules.cpp": fill("cast_rules.cpp.j2", rows=rows)}
