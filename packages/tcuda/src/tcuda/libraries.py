"""cuBLAS and cuDNN, which load on first use. With `TCUDA_NO_LIBRARIES=1`, neither does."""

from __future__ import annotations

import functools
import os
import warnings

from tcuda import _C

__all__ = ["cudnn_version", "library_calls"]

_CUBLAS, _CUDNN = "nvidia-cublas", "nvidia-cudnn-cu13"
_CUBLAS_LT = (_CUBLAS, "libcublasLt.so.13")
# cuDNN opens its parts and the other libraries by name, which finds them only if they are loaded.
_CUDNN_PARTS = (
    *("graph", "ops", "cnn", "heuristic"),
    *("engines_precompiled", "engines_runtime_compiled"),
)
# The last file of each is the library itself.
_FILES = {
    "cuBLAS": [_CUBLAS_LT],
    "cuDNN": [
        _CUBLAS_LT,
        ("nvidia-cuda-nvrtc", "libnvrtc-builtins.so.13*"),
        ("nvidia-cuda-nvrtc", "libnvrtc.so.13"),
        *((_CUDNN, f"libcudnn_{part}.so.9") for part in _CUDNN_PARTS),
        (_CUDNN, "libcudnn.so.9"),
    ],
}


def _are_withheld() -> bool:
    return os.environ.get("TCUDA_NO_LIBRARIES") == "1"


@functools.cache
def _open(name: str) -> int:
    """The handle of a library for native code, or zero if plain kernels must take its place."""
    from tcuda import _libraries

    if _are_withheld():
        return 0
    try:
        return [_libraries.load(*file) for file in _FILES[name]][-1]._handle
    except (OSError, RuntimeError) as error:
        warnings.warn(f"without {name}, slower kernels run. {error}", stacklevel=2)
        return 0


def cudnn_version() -> int | None:
    """The version of the installed cuDNN, such as 91900 for 9.19.0, or None."""
    from tcuda import _libraries

    if _are_withheld() or (version := _libraries.version(_CUDNN)) is None:
        return None
    major, minor, patch = map(int, version.split(".")[:3])
    return 10000 * major + 100 * minor + patch


def library_calls() -> dict[str, int]:
    """How many products cuBLAS has run in this process, and how many convolutions cuDNN has.

    >>> import tcuda
    >>> sorted(tcuda.library_calls())
    ['cublas', 'cudnn']
    """
    return {"cublas": _C.cublas_calls(), "cudnn": _C.cudnn_calls()}
