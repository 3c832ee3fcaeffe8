"""Lists the PyTorch names that a code base uses and that are missing here."""

from __future__ import annotations

import ast
import functools
import importlib
import json
import os
import re
import sys
import warnings
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType

from tcore.compat import install
from tcore.compat.placeholders import refuses_use
from tcore.compat.uses import torch_uses

_MAGIC = re.compile(r"^([ \t]*)(\w+ *= *)?[%!](?![= ]).*", re.MULTILINE)  # `%time` or `!pip`
_PYTHON_CELLS = ("%%time", "%%capture", "%%prun")  # other cell magics hold other languages


def source_files(path: Path) -> Iterator[Path]:
    """Walk a folder, without its hidden folders and virtual environments."""
    if not path.is_dir():
        yield path
    for folder, children, names in os.walk(path):
        children[:] = sorted(
            name
            for name in children
            if not name.startswith(".") and not Path(folder, name, "pyvenv.cfg").exists()
        )
        yield from (Path(folder, n) for n in sorted(names) if n.endswith((".py", ".ipynb")))


def notebook_code(content: bytes) -> tuple[str, list[str]]:
    """Join a notebook's code cells, and say where each line of the result came from."""
    lines, places = [], []
    for number, cell in enumerate(json.loads(content)["cells"], 1):
        code = "".join(cell["source"])
        is_python = not code.startswith("%%") or code.startswith(_PYTHON_CELLS)
        if cell["cell_type"] == "code" and is_python:
            own = _MAGIC.sub(r"\1pass", code).split("\n")
            lines += own
            places += [f"cell {number}:{line}" for line in range(1, len(own) + 1)]
    return "\n".join(lines), places


@functools.cache
def what_is_wrong(name: str) -> str | None:
    """Follow a dotted name through modules and classes, up to the first part that fails."""
    path, *parts = name.split(".")
    found: object = sys.modules[path]
    for part in parts:
        if not isinstance(found, (ModuleType, type)):
            break
        path = f"{path}.{part}"
        if isinstance(found, type) and not hasattr(found, part):
            return f"{path} is missing"
        try:
            found = getattr(found, part) if hasattr(found, part) else importlib.import_module(path)
        except ImportError as error:
            is_absent = isinstance(error, ModuleNotFoundError) and error.name == path
            return f"{path} is missing" if is_absent else f"{path} does not load: {error}"
        if refuses_use(found):
            return f"{path} can be imported, but raises when called"
    return None


def findings(file: Path) -> list[str]:
    content = file.read_bytes()
    code, places = notebook_code(content) if file.suffix == ".ipynb" else (content, [])
    with warnings.catch_warnings(action="ignore"):
        uses = torch_uses(ast.parse(code))
        faults = [(line, fault) for line, name in uses if (fault := what_is_wrong(name))]
    return [
        f"{file}:{places[line - 1] if places else line}: {fault}"
        for line, fault in dict.fromkeys(faults)
    ]


def check(paths: list[Path]) -> int:
    """Print the findings. The status is 1 if there are any, and 2 if a file cannot be read."""
    install(children=False)
    read = found = unread = 0
    for file in (file for path in paths for file in source_files(path)):
        try:
            lines = findings(file)
        except (OSError, SyntaxError, ValueError, LookupError, TypeError, RecursionError) as error:
            print(f"{file}: not checked: {type(error).__name__}: {error}", file=sys.stderr)
            unread += 1
            continue
        read, found = read + 1, found + len(lines)
        sys.stdout.writelines(f"{line}\n" for line in lines)
    print(f"files checked: {read}; uses of what tcore lacks: {found}", file=sys.stderr)
    return 2 if unread else int(found > 0)
