"""The version of tcore, and of the GPU toolkits that the installed packages were built for."""

import tcore
from tcore import _plugins

__all__ = ["__version__", "cuda", "debug", "hip", "rocm", "xpu"]

__version__: str = tcore.__version__
debug = False
cuda: str | None = getattr(_plugins.find("tcuda"), "cuda_version", None)
hip: str | None = None
rocm: str | None = None
xpu: str | None = None
