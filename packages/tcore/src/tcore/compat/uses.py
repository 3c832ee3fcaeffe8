"""Finds the PyTorch names that Python source mentions, without running it."""

from __future__ import annotations

import ast
from collections import ChainMap
from collections.abc import Iterator
from typing import NamedTuple

_SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda, ast.ClassDef)
_COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)

# What each variable stands for: a dotted name, or None for anything of the program's own.
Bindings = ChainMap[str, str | None]


class Use(NamedTuple):
    line: int
    name: str


def torch_uses(tree: ast.Module) -> list[Use]:
    """List each use of a name under ``torch``, spelt in full.

    >>> torch_uses(ast.parse("from torch import nn as layers\\nlayers.Linear(2, 2).weight"))
    [Use(line=1, name='torch.nn'), Use(line=2, name='torch.nn.Linear')]
    """
    found = set(_uses_in(tree, ChainMap()))
    return sorted(use for use in found if use.name.partition(".")[0] == "torch")


def _own_nodes(scope: ast.AST) -> Iterator[ast.AST]:
    """Walk a scope. Inner scopes and chains of attributes are not entered."""
    pending = list(ast.iter_child_nodes(scope))
    while pending:
        yield (node := pending.pop())
        if not isinstance(node, _SCOPES + _COMPREHENSIONS) and _chain(node) is None:
            pending.extend(ast.iter_child_nodes(node))


def _chain(node: ast.AST) -> list[str] | None:
    parts = []
    while isinstance(node, ast.Attribute):
        parts.append(node.attr)
        node = node.value
    return [node.id, *reversed(parts)] if isinstance(node, ast.Name) else None


def _imports(node: ast.AST) -> Iterator[tuple[str, str, Use]]:
    """Yield the variable that an import binds, what that stands for, and what is imported."""
    if isinstance(node, ast.Import):
        for alias in node.names:
            root = alias.name.partition(".")[0]
            meaning = alias.name if alias.asname else root
            yield alias.asname or root, meaning, Use(alias.lineno, alias.name)
    elif isinstance(node, ast.ImportFrom):
        for alias in node.names:
            name = f"{'.' * node.level}{node.module}.{alias.name}".removesuffix(".*")
            yield alias.asname or alias.name, name, Use(alias.lineno, name)


def _bindings(nodes: list[ast.AST]) -> dict[str, str | None]:
    own: dict[str, str | None] = {}
    imported: dict[str, set[str]] = {}
    # `except ImportError: torch = None` does not make the variable the program's own.
    blanked = {
        target
        for node in nodes
        if isinstance(node, ast.Assign) and getattr(node.value, "value", node) is None
        for target in node.targets
    }
    for node in nodes:
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store) and node not in blanked:
            own[node.id] = None
        elif isinstance(node, ast.arg):
            own[node.arg] = None
        elif isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)):
            own[node.name] = None
        for variable, meaning, _ in _imports(node):
            imported.setdefault(variable, set()).add(meaning)
    return {k: v.pop() if len(v) == 1 else None for k, v in imported.items()} | own


def _uses_in(scope: ast.AST, outer: Bindings) -> Iterator[Use]:
    nodes = list(_own_nodes(scope))
    names = outer.new_child(_bindings(nodes))
    for node in nodes:
        if isinstance(node, _SCOPES + _COMPREHENSIONS):
            yield from _uses_in(node, outer if isinstance(scope, ast.ClassDef) else names)
        elif (
            isinstance(node, ast.Attribute)
            and (chain := _chain(node))
            and (meaning := names.get(chain[0])) is not None
        ):
            yield Use(node.lineno, ".".join([meaning, *chain[1:]]))
        yield from (use for _, _, use in _imports(node))
