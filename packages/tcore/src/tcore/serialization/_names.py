"""The two-way table between our objects and the names that checkpoints, and PyTorch, give them."""

from __future__ import annotations

import functools
import importlib
import sys
from typing import Any

import tcore
from tcore import _legacy
from tcore._dtype import DTYPES, MEMORY_FORMATS
from tcore.compat.release import Release
from tcore.serialization import _rebuild

# What any file may name. Where an object has two names, the later one is written.
CORE: dict[str, Any] = {
    **{f"torch.cuda.{name}": cls for name, cls in _legacy.CLASSES.items()},
    **{f"torch.{name}": cls for name, cls in _legacy.CLASSES.items()},
    **{f"torch.{constant._name}": constant for constant in (*DTYPES, *MEMORY_FORMATS)},
    "torch.autograd.variable.Variable": tcore.Tensor,
    "torch.Tensor": tcore.Tensor,
    "torch.Size": tcore.Size,
    "torch.device": tcore.device,
    "torch.nn.parameter.Parameter": tcore.Parameter,
    "torch.nn.parameter.Buffer": tcore.Buffer,
    "torch.storage.TypedStorage": tcore.TypedStorage,
    "torch.storage.UntypedStorage": tcore.UntypedStorage,
    "torch.torch_version.TorchVersion": Release,
    "torch.serialization._get_layout": _rebuild.layout,
    "torch._tensor._rebuild_from_type": _rebuild.subclass,
    "torch._tensor._rebuild_from_type_v2": _rebuild.subclass,
    "torch._utils._rebuild_tensor": _rebuild.typed_tensor,
    "torch._utils._rebuild_tensor_v2": _rebuild.typed_tensor,
    "torch._utils._rebuild_tensor_v3": _rebuild.untyped_tensor,
    "torch._utils._rebuild_meta_tensor_no_storage": _rebuild.meta_tensor,
    "torch._utils._rebuild_sparse_tensor": _rebuild.sparse_tensor,
    "torch._utils._rebuild_wrapper_subclass": _rebuild.wrapper,
    "torch._utils._rebuild_parameter": _rebuild.parameter,
    "torch._utils._rebuild_parameter_with_state": _rebuild.parameter_with_state,
}
_CORE_NAMES = {id(value): name for name, value in CORE.items()}
_UNSUPPORTED = {
    "torch._utils._rebuild_nested_tensor": "nested",
    "torch._utils._rebuild_qtensor": "quantised",
}
# Where PyTorch defines what we offer elsewhere.
_MOVED = {"torch._C._nn": "torch.nn.functional", "torch._C._VariableFunctionsClass": "torch"}
_FUNCTION_HOMES = ("torch", "torch.nn.functional")


@functools.cache
def _modules() -> dict[str, str]:
    """PyTorch's modules and ours that stand for them, from each package's entry point."""
    from importlib.metadata import entry_points  # slow, and a state dict has no need of it

    aliases: dict[str, str] = {}
    for point in sorted(entry_points(group="tcore.aliases"), key=lambda p: p.name != "tcore"):
        aliases |= point.load()
    aliases.pop("torch.ops.aten", None)  # which PyTorch cannot import
    return {theirs: ours for theirs, ours in aliases.items() if ":" not in ours}


def _translate(path: str, table: dict[str, str]) -> str | None:
    prefix = path
    while prefix and prefix not in table:
        prefix = prefix.rpartition(".")[0]
    return table[prefix] + path.removeprefix(prefix) if prefix else None


def stored_name(value: Any) -> str | None:
    """PyTorch's dotted name for a class, function or constant of ours; otherwise None."""
    if name := _CORE_NAMES.get(id(value)):
        return name
    module, name = getattr(value, "__module__", None), getattr(value, "__qualname__", None)
    if not module or not name or "." in name or module.split(".")[0] in sys.stdlib_module_names:
        return None
    if getattr(sys.modules.get(module), name, None) is not value:
        return None
    backwards = {ours: theirs for theirs, ours in reversed(_modules().items())}  # the first wins
    if (home := _translate(module, backwards)) is None:
        return None
    # PyTorch has none of our private modules, and ours that hold functions are split differently.
    homes = [home.partition("._")[0]]
    for candidate in homes if isinstance(value, type) else [*_FUNCTION_HOMES, *homes]:
        found = sys.modules.get(_translate(candidate, _modules()) or "")
        if getattr(found, name, None) is value:
            return f"{candidate}.{name}"
    return None


def check_supported(name: str) -> None:
    if kind := _UNSUPPORTED.get(name):
        raise NotImplementedError(f"load: the file holds a {kind} tensor, which tcore lacks")


def resolve(module: str, name: str) -> Any:
    """Import what stands for one of PyTorch's names. Only for a file that is trusted."""
    dotted = f"{module}.{name}"
    check_supported(dotted)
    if dotted in CORE:
        return CORE[dotted]
    if dotted in _MOVED:
        return importlib.import_module(_modules()[_MOVED[dotted]])
    path = _MOVED.get(module, module)
    while path:  # a class may be in another module of the same package
        target = _translate(path, _modules()) or ""
        try:
            return functools.reduce(getattr, name.split("."), importlib.import_module(target))
        except ModuleNotFoundError as error:
            if "." not in (error.name or ""):
                raise  # a whole package is missing
        except AttributeError:
            pass
        path = path.rpartition(".")[0]
    raise AttributeError(f"load: the file needs {dotted}, which no installed package provides")
