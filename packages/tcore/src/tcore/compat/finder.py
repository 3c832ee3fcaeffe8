"""The import hook that answers for ``torch`` and every name under it."""

from __future__ import annotations

import importlib
import sys
from collections.abc import Sequence
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from importlib.util import module_from_spec
from types import ModuleType

from tcore.compat.table import AliasTable


class AliasFinder(MetaPathFinder, Loader):
    """Gives a leaf as the very module that it stands for, and a parent as a merged module."""

    def __init__(self, table: AliasTable) -> None:
        self._table = table

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name.partition(".")[0] != "torch":
            return None
        if self._table.grafts(name) or isinstance(self._table.load(name), ModuleType):
            return ModuleSpec(name, self)
        return None

    def exec_module(self, module: ModuleType) -> None:
        # The importer returns whatever `sys.modules` holds afterwards. Swapping the module here,
        # and not in `create_module`, leaves the target's own `__spec__` alone.
        name = module.__name__
        target = None if self._table.grafts(name) else self._table.load(name)
        if isinstance(target, ModuleType):
            self._register(name, target)
        else:
            sys.modules[name] = self.merge(name)

    def merge(self, name: str) -> ModuleType:
        """Build the module for a name whose attributes come from several places.

        It is an ordinary module that holds its target's attributes, so reading one runs no Python
        code. Grafts, and attributes that the target itself loads lazily, arrive on first use.
        """
        base, grafts = self._table.load(name), self._table.grafts(name)
        merged = module_from_spec(ModuleSpec(name, self, is_package=True))
        namespace = vars(merged)

        def fetch(attribute: str) -> object:
            child = f"{name}.{attribute}"
            if attribute in grafts:
                is_module = self.find_spec(child) is not None
                value = importlib.import_module(child) if is_module else self._table.load(child)
                found = value is not None
            else:
                found = _is_inherited(attribute) and hasattr(base, attribute)
                value = getattr(base, attribute) if found else None
            if not found:
                message = f"module {name!r} has no attribute {attribute!r}"
                raise AttributeError(message, name=attribute, obj=merged)
            namespace[attribute] = value
            return value

        inherited = vars(base) if isinstance(base, ModuleType) else {}
        namespace |= {k: v for k, v in inherited.items() if _is_inherited(k) and k not in grafts}
        namespace["__getattr__"] = fetch
        namespace["__dir__"] = lambda: {*namespace, *grafts, *filter(_is_inherited, dir(base))}
        return merged

    def _register(self, name: str, module: ModuleType) -> None:
        """Enter a leaf and its loaded submodules in `sys.modules`.

        The importer would otherwise bind each submodule in its parent again, and so replace a
        function that has its module's name (`gradcheck`).
        """
        sys.modules[name] = module
        for loaded, submodule in list(sys.modules.items()):
            if loaded.startswith(f"{module.__name__}."):
                sys.modules.setdefault(name + loaded.removeprefix(module.__name__), submodule)


def _is_inherited(attribute: str) -> bool:
    """A merged module has its own name, path and hooks."""
    return attribute == "__all__" or not attribute.startswith("__") or not attribute.endswith("__")
