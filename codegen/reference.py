"""The reference pages of the docs, in MyST: one for each family of ops."""

from __future__ import annotations

import re
from collections.abc import Iterator

from codegen.entry import Entry
from codegen.schema import Schema
from codegen.stubs import public_parameters, spell
from codegen.templating import fill

_EXAMPLE = re.compile(r"^>>> .*(?:\n.+)*", re.MULTILINE)  # up to a blank line


def _prefix(entry: Entry) -> str:
    return f"tcore.{entry.namespace}." if entry.namespace else "tcore."


def _spellings(entry: Entry) -> Iterator[str]:
    for op in (op for op in entry.ops if op.variant != "out"):
        name = op.public_names[0]
        as_function, as_method = (
            ", ".join(spell(public_parameters(op, bound), typed=False)) for bound in (False, True)
        )
        if op.is_function:
            yield f"{_prefix(entry)}{name}({as_function})"
        if op.is_method:
            yield f"Tensor.{name}" + ("" if "property" in entry.variants else f"({as_method})")


def _aliases(entry: Entry) -> list[str]:
    others = [f"{space}.{name}" for space, names in entry.also_in.items() for name in names]
    return entry.aliases + others


def _section(entries: list[Entry]) -> dict[str, object]:
    """Describe the entries that are overloads of one name."""
    docs = dict.fromkeys(entry.doc.strip() for entry in entries if entry.doc)
    return {
        "spellings": list(dict.fromkeys(text for entry in entries for text in _spellings(entry))),
        "docs": [_EXAMPLE.sub(r"```pycon\n\g<0>\n```", doc) for doc in docs],
        "aliases": sorted({alias for entry in entries for alias in _aliases(entry)}),
        "overloads": [op.signature.full_name for entry in entries for op in entry.ops],
    }


def render(schema: Schema) -> dict[str, str]:
    by_name: dict[str, list[Entry]] = {}
    for entry in schema.entries:
        if entry.doc or set(entry.variants) - {"inplace_op", "out"}:
            by_name.setdefault(entry.op.name, []).append(entry)
    families: dict[str, dict[str, object]] = {}
    for name, entries in sorted(by_name.items()):
        families.setdefault(entries[0].family, {})[name] = _section(entries)
    pages = {
        f"{family}.md": fill("reference_page.md.j2", family=family, sections=sections)
        for family, sections in families.items()
    }
    return pages | {"index.md": fill("reference_index.md.j2", families=sorted(families))}
