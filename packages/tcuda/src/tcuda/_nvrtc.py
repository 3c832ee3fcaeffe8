"""NVIDIA's run-time compiler, NVRTC."""

from __future__ import annotations

import ctypes
import functools
from collections.abc import Sequence
from typing import Any

from tcuda import _libraries

WHEEL = "nvidia-cuda-nvrtc"
# With -default-device, plain C++ such as tcore's scalar functions is device code. --no-cache keeps
# NVRTC from starting the driver.
OPTIONS = ("-std=c++20", "-default-device", "--no-cache")


@functools.cache
def _library() -> ctypes.CDLL:
    _libraries.load(WHEEL, "libnvrtc-builtins.so.*")  # which NVRTC would look for only on the path
    library = _libraries.load(WHEEL, "libnvrtc.so.*")
    library.nvrtcGetErrorString.restype = ctypes.c_char_p
    return library


def _call(name: str, *arguments: Any) -> None:
    if status := getattr(_library(), name)(*arguments):
        raise RuntimeError(f"{name} failed: {_library().nvrtcGetErrorString(status).decode()}")


def _fetch(program: ctypes.c_void_p, what: str) -> bytes:
    size = ctypes.c_size_t()
    _call(f"nvrtcGet{what}Size", program, ctypes.byref(size))
    buffer = ctypes.create_string_buffer(size.value)
    _call(f"nvrtcGet{what}", program, buffer)
    return buffer.raw


def build(source: str, kernel: str, architecture: int, folders: Sequence[str]) -> tuple[str, bytes]:
    """Compile one instance of a kernel to machine code, and give its symbol and that code."""
    options = [*OPTIONS, f"-arch=sm_{architecture}", *(f"-I{folder}" for folder in folders)]
    array = (ctypes.c_char_p * len(options))(*(option.encode() for option in options))
    program, symbol = ctypes.c_void_p(), ctypes.c_char_p()
    _call("nvrtcCreateProgram", ctypes.byref(program), source.encode(), b"kernel.cu", 0, None, None)
    try:
        _call("nvrtcAddNameExpression", program, kernel.encode())
        if _library().nvrtcCompileProgram(program, len(options), array):
            log = _fetch(program, "ProgramLog").rstrip(b"\0").decode(errors="replace")
            raise RuntimeError(f"NVRTC could not compile {kernel}:\n{log}")
        _call("nvrtcGetLoweredName", program, kernel.encode(), ctypes.byref(symbol))
        return (symbol.value or b"").decode(), _fetch(program, "CUBIN")
    finally:
        _call("nvrtcDestroyProgram", ctypes.byref(program))


@functools.cache
def identity() -> str:
    """All that decides the code that it makes, besides the source and the architecture."""
    return f"{_libraries.version(WHEEL)} {OPTIONS}"
