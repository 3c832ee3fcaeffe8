"""The table of aliases, merged from every installed package, and how a name is looked up in it."""

from __future__ import annotations

import importlib
from collections.abc import Collection, Mapping
from importlib.metadata import entry_points
from types import ModuleType

from tcore import _plugins


class AliasTable:
    """Maps PyTorch's dotted names to targets, written ``module`` or ``module:attribute``."""

    def __init__(self, aliases: Mapping[str, str], packages: Collection[str]) -> None:
        self._aliases = aliases
        self._packages = packages

    @classmethod
    def from_entry_points(cls) -> AliasTable:
        """Read every ``tcore.aliases`` entry point. Other packages' entries override tcore's."""
        points = [(p.module.partition(".")[0], p) for p in entry_points(group="tcore.aliases")]
        aliases: dict[str, str] = {}
        for _, point in sorted(points, key=lambda pair: (pair[0] != "tcore", pair[0])):
            aliases |= point.load()
        return cls(aliases, {package for package, _ in points})

    def target(self, name: str) -> str:
        """Translate a name by its longest prefix in the table."""
        prefix = name
        while prefix and prefix not in self._aliases:
            prefix = prefix.rpartition(".")[0]
        if not prefix:
            raise ImportError(f"tcore.compat: no installed package has an alias for {name}")
        return self._aliases[prefix] + name.removeprefix(prefix)

    def grafts(self, name: str) -> set[str]:
        """List the attributes of `name` at or under which the table departs from its target."""
        own = self.target(name)
        return {
            alias.removeprefix(f"{name}.").partition(".")[0]
            for alias, target in self._aliases.items()
            if alias.startswith(f"{name}.") and target != own + alias.removeprefix(name)
        }

    def load(self, name: str) -> object | None:
        """Import what a name stands for, or return None if its package has no such module."""
        path, _, attributes = self.target(name).partition(":")
        found: object = self._import(path, name)
        for attribute in attributes.split(".") if attributes else []:
            found = getattr(found, attribute, None)
        return found

    def _import(self, path: str, name: str) -> ModuleType | None:
        package = path.partition(".")[0]
        if package not in self._packages:
            _plugins.require(package, name)
        try:
            return importlib.import_module(path)
        except ModuleNotFoundError as error:
            if f"{path}.".startswith(f"{error.name}."):
                return None
            raise  # the module exists, but something that it imports does not
