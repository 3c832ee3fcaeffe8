"""Running a repository's ``hubconf.py``, whose public callables are its entry points."""

from __future__ import annotations

import ast
import contextlib
import importlib
import importlib.util
import sys
import threading
from collections.abc import Callable, Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

_lock = threading.RLock()  # `sys.path` and `sys.modules` belong to the whole process
_imported: dict[str, Path] = {}  # the modules that came from repositories, and from which


def _imports(path: Path, root: Path) -> Iterator[tuple[Path, str]]:
    """Each dotted name that a file imports or lists in `dependencies`, and where it starts."""
    for node in ast.walk(ast.parse(path.read_bytes(), path)):
        if isinstance(node, ast.Import):
            yield from ((root, alias.name) for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.level <= len(path.parents):
            start = path.parents[node.level - 1] if node.level else root
            yield from ((start, f"{node.module or ''}.{a.name}".lstrip(".")) for a in node.names)
        elif isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) == "dependencies":
            listed = (item.value for item in ast.walk(node) if isinstance(item, ast.Constant))
            yield from ((root, name) for name in listed if isinstance(name, str))


def _needs_torch(folder: Path) -> bool:
    """Read and not run, since PyTorch could not be taken back once it was imported."""
    files = [folder / "hubconf.py"]
    for file in files:
        with contextlib.suppress(SyntaxError):  # importing it will say so, if it comes to that
            for start, name in _imports(file, folder):
                parts = name.split(".")
                if start == folder and parts[0] in ("torch", "torchvision", "torchaudio", "timm"):
                    return True
                for count in range(1, len(parts) + 1):
                    stem = start.joinpath(*parts[:count])
                    found = Path(f"{stem}.py"), stem / "__init__.py"
                    files += [path for path in found if path not in files and path.is_file()]
    return False


def _turn_compat_on(name: str) -> None:
    from tcore import compat

    was_imported = "torch" in sys.modules
    try:
        compat.install()
    except RuntimeError:
        raise RuntimeError(
            f"thub: the hubconf.py of {name} imports torch, and the real PyTorch is already"
            " imported, so its model would not be tcore's; run with `python -m tcore.compat`"
        ) from None
    if not was_imported:
        print(
            f"thub: {name} imports torch, so tcore.compat is now on: `import torch` gives tcore",
            file=sys.stderr,
        )


@contextlib.contextmanager
def _importing_from(folder: Path, afresh: bool) -> Iterator[None]:
    """Many repositories have a ``models`` or a ``utils``; each must get its own."""
    for name in [name for name, home in _imported.items() if afresh or home != folder]:
        del _imported[name]
        sys.modules.pop(name, None)
    before = set(sys.modules)
    sys.path.insert(0, str(folder))
    importlib.invalidate_caches()
    try:
        yield
    finally:
        for name in set(sys.modules) - before:
            members = getattr(sys.modules.get(name), "__dict__", {})
            places = [members.get("__file__"), *members.get("__path__", ())]
            top = folder / name.partition(".")[0]
            if any(Path(p).is_relative_to(top) or p == f"{top}.py" for p in places if p):
                _imported[name] = folder
        with contextlib.suppress(ValueError):
            sys.path.remove(str(folder))


@contextlib.contextmanager
def entry_points(folder: Path, name: str, afresh: bool) -> Iterator[dict[str, Callable[..., Any]]]:
    """Run ``hubconf.py``. Within the block, its entry points can import their neighbours."""
    if not (path := folder / "hubconf.py").is_file():
        raise FileNotFoundError(f"thub: {name} has no hubconf.py")
    with _lock:
        if _needs_torch(folder):
            _turn_compat_on(name)
        with _importing_from(folder, afresh):
            module = ModuleType("hubconf")
            module.__file__ = str(path)
            exec(compile(path.read_bytes(), path, "exec", dont_inherit=True), vars(module))
            needed = getattr(module, "dependencies", ())
            missing = [
                n for n in needed if n not in sys.modules and not importlib.util.find_spec(n)
            ]
            if missing:
                raise RuntimeError(f"thub: {name} needs {', '.join(missing)}; install that first")
            yield {k: v for k, v in vars(module).items() if callable(v) and not k.startswith("_")}
