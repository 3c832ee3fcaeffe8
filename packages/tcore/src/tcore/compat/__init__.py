"""Run unchanged PyTorch programs: ``import torch`` gives tcore and its sibling packages.

From a shell, ``python -m tcore.compat train.py``. In a notebook, call :func:`install` first.
"""

import os
import sys
from pathlib import Path

from tcore import _C
from tcore.compat.finder import AliasFinder
from tcore.compat.table import AliasTable

__all__ = ["install"]

# Holds a `torch` module that calls `install`, and the metadata of a distribution of that name.
# That is an .egg-info, because the build backend leaves every .dist-info out of a wheel.
SHIM = Path(__file__).resolve().with_name("shim")


def install(*, children: bool = True) -> None:
    """Make ``import torch`` give tcore, here and in every Python process started from here.

    With ``children=False``, the search path is left alone, and only this process is affected. A
    second call changes nothing. Raises ``RuntimeError`` if PyTorch is already imported.
    """
    if not any(isinstance(finder, AliasFinder) for finder in sys.meta_path):
        _alias_torch()
    if children:
        _put_on_path(str(SHIM))


def _alias_torch() -> None:
    if (loaded := sys.modules.get("torch")) is not None:
        raise RuntimeError(
            f"tcore.compat.install: PyTorch is already imported ({loaded!r}); call install()"
            " before the first `import torch`, or start with `python -m tcore.compat`"
        )
    finder = AliasFinder(AliasTable.from_entry_points())
    root = finder.merge("torch")
    root.__file__ = str(SHIM / "torch.py")
    sys.meta_path.insert(0, finder)
    sys.modules["torch"] = root
    _C.set_display_name("torch")


def _put_on_path(folder: str) -> None:
    if folder not in sys.path:
        # Scripts expect to find their own folder first.
        sys.path.insert(0 if sys.flags.safe_path else 1, folder)
    inherited = os.environ.get("PYTHONPATH")
    others = [path for path in inherited.split(os.pathsep) if path != folder] if inherited else []
    os.environ["PYTHONPATH"] = os.pathsep.join([folder, *others])
