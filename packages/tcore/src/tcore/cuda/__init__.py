"""NVIDIA GPUs. Each name is the tcuda package's, or without it acts as on a machine with no GPU.

>>> device = "cuda" if tcore.cuda.is_available() else "cpu"
"""

from types import ModuleType
from typing import TYPE_CHECKING

from tcore import _plugins
from tcore.cuda import _absent
from tcore.cuda import amp as amp

if TYPE_CHECKING:
    from tcore.cuda._absent import *  # noqa: F403
else:
    __all__ = _absent.__all__

    def __getattr__(name: str) -> object:
        if name.startswith("_") or not hasattr(_provider(), name):
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        value = globals()[name] = getattr(_provider(), name)
        return value

    def __dir__() -> list[str]:
        return list(_provider().__all__)


def _provider() -> ModuleType:
    return _plugins.find("tcuda") or _absent
