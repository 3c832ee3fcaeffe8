"""The import hook that answers for ``torch`` and every name under it."""

from __future__ import annotations

import importlib
import sys
from collections.abc import Callable, Sequence
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from importlib.util import module_from_spec
from types import CodeType, ModuleType

from tcore.compat.import_only import IMPORT_ONLY
from tcore.compat.table import AliasTable

# The modules of the import-only table, and those that lead to them.
_DECLARED = {name.rsplit(".", up)[0] for name in IMPORT_ONLY for up in range(name.count(".") + 1)}


class AliasFinder(MetaPathFinder, Loader):
    """Gives a leaf as the very module that it stands for, and a parent as a merged module."""

    def __init__(self, table: AliasTable) -> None:
        self._table = table

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name.partition(".")[0] != "torch":
            return None
        is_built = name in _DECLARED or self._table.grafts(name)
        if is_built or isinstance(self._table.load(name), ModuleType):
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

    def get_code(self, name: str) -> CodeType:
        """What ``python -m`` runs for a name."""
        target = self._table.target(name)
        code = f"import runpy; runpy.run_module({target!r}, run_name='__main__', alter_sys=True)"
        # Looking the name up has imported it, which runpy would warn of.
        sys.modules.pop(target, None)
        return compile(code, f"<{name}>", "exec")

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
            if attribute in grafts or child in _DECLARED:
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
        later = grafts | _declared_children(name)
        namespace |= {k: v for k, v in inherited.items() if _is_inherited(k) and k not in later}
        namespace["__getattr__"] = fetch
        namespace["__dir__"] = lambda: {*namespace, *later, *filter(_is_inherited, dir(base))}
        _add_stand_ins(name, merged)
        return merged

    def _register(self, name: str, module: ModuleType) -> None:
        """Enter a leaf and its loaded submodules in `sys.modules`.

        The importer would otherwise bind each submodule in its parent again, and so replace a
        function that has its module's name (`gradcheck`).
        """
        sys.modules[name] = module
        _add_stand_ins(name, module)
        for loaded, submodule in list(sys.modules.items()):
            alias = name + loaded.removeprefix(module.__name__)
            if loaded.startswith(f"{module.__name__}.") and alias not in sys.modules:
                sys.modules[alias] = submodule
                _add_stand_ins(alias, submodule)


def _declared_children(name: str) -> set[str]:
    pairs = (module.rpartition(".") for module in _DECLARED)
    return {child for parent, _, child in pairs if parent == name}


def _add_stand_ins(name: str, module: ModuleType) -> None:
    """Let a module answer for its import-only names, after its own lookup has failed."""
    if name not in _DECLARED:
        return
    namespace, children = vars(module), _declared_children(name)
    builders = IMPORT_ONLY[name].builders() if name in IMPORT_ONLY else {}
    own: Callable[[str], object] | None = namespace.get("__getattr__")

    def fetch(attribute: str) -> object:
        try:
            if own is not None:
                return own(attribute)
            message = f"module {name!r} has no attribute {attribute!r}"
            raise AttributeError(message, name=attribute, obj=module)
        except AttributeError:
            if attribute not in children and attribute not in builders:
                raise
        build = builders.get(attribute, importlib.import_module)
        return namespace.setdefault(attribute, build(f"{name}.{attribute}"))

    namespace["__getattr__"] = fetch
    if children:
        namespace.setdefault("__path__", [])


def _is_inherited(attribute: str) -> bool:
    """A merged module has its own name, path and hooks."""
    return attribute == "__all__" or not attribute.startswith("__") or not attribute.endswith("__")
