"""An import-linter contract: no package imports or reaches for a private name of another.

The built-in contracts see only modules, so they miss `from tcore import _name` and `tcore._C.x`.
"""

import ast
import importlib.util
from collections.abc import Iterator
from pathlib import Path

from grimp import ImportGraph
from importlinter import Contract, ContractCheck, output


def dotted_names(tree: ast.AST) -> Iterator[tuple[int, str]]:
    """Yield the line and the full name of each absolute import and each chain of attributes."""
    imported = {}
    for node in ast.walk(tree):
        if isinstance(node, ast.Import) or (isinstance(node, ast.ImportFrom) and node.level == 0):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            for alias in node.names:
                imported[alias.asname or alias.name] = prefix + alias.name
                yield node.lineno, prefix + alias.name
    for node in ast.walk(tree):
        if isinstance(node, ast.Attribute):
            head, _, rest = ast.unparse(node).partition(".")
            if all(part.isidentifier() for part in rest.split(".")):
                yield node.lineno, f"{imported.get(head, head)}.{rest}"


def is_private(name: str) -> bool:
    return name.startswith("_") and not name.endswith("__")


def trespasses(package: str, others: set[str]) -> Iterator[str]:
    spec = importlib.util.find_spec(package)
    assert spec is not None and spec.origin is not None
    for path in sorted(Path(spec.origin).parent.rglob("*.py")):
        for line, name in dotted_names(ast.parse(path.read_bytes())):
            owner, *parts = name.split(".")
            # Every op is part of the interface between packages, under ATen's name for it.
            if (
                owner in others
                and not name.startswith("tcore.ops.")
                and any(map(is_private, parts))
            ):
                yield f"{path}:{line}: {name}"


class PrivateNames(Contract):
    def check(self, graph: ImportGraph, verbose: bool) -> ContractCheck:
        packages = set(self.session_options["root_packages"])
        found = [use for name in sorted(packages) for use in trespasses(name, packages - {name})]
        return ContractCheck(kept=not found, metadata={"uses": found})

    def render_broken_contract(self, check: ContractCheck) -> None:
        for use in check.metadata["uses"]:
            output.print_error(use, bold=False)
