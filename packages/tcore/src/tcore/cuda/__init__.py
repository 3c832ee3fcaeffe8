"""NVIDIA GPUs. Each name is the tcuda package's, or without it acts as on a machine with no GPU.

>>> device = "cuda" if tcore.cuda.is_available() else "cpu"
"""

from types import ModuleType
from typing import TYPE_CHECKING

import tcore
from tcore import _plugins
from tcore._dtype import OLD_CLASS_NAMES
from tcore.cuda import _absent
from tcore.cuda import amp as amp

if TYPE_CHECKING:
    from tcore.cuda._absent import *  # noqa: F403
else:
    __all__ = _absent.__all__

    def __getattr__(name: str) -> object:
        if name in OLD_CLASS_NAMES:
            return tcore._legacy.CUDA_CLASSES[name]
        if name.startswith("_") or not hasattr(_provider(), name):
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        value = globals()[name] = getattr(_provider(), name)
        return value

    def __dir__() -> list[str]:
        return [*_provider().__all__, *OLD_CLASS_NAMES, "amp"]


def _provider() -> ModuleType:
    return _plugins.find("tcuda") or _absent
