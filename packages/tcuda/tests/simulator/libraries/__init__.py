"""Stand-ins for cuBLASLt and cuDNN, over the simulated driver.

They show that tcuda's calls describe the right problem, as NVIDIA's manuals define them. They show
nothing about what the real libraries accept, or how those round.
"""

import ctypes
import os
from importlib import metadata
from pathlib import Path

import simulator

FOLDER = Path(__file__).resolve().parent
NATIVE = FOLDER.parents[2] / "native"


def are_wanted():
    return os.environ.get("TCUDA_TEST_STAND_INS") == "1"


def install():
    """Call this after `simulator.install`, and before any product or convolution."""
    from tcuda import _compiler, libraries

    sources = sorted(FOLDER.glob("*.cpp"))
    headers = FOLDER / "memory.h", NATIVE / "libraries/declarations.h"
    library = _compiler.cache_folder() / f"stand-ins-{simulator.digest((), *headers, *sources)}.so"
    if not library.exists():
        cuda = metadata.distribution("nvidia-cuda-runtime").locate_file("nvidia/cu13/include")
        unfinished = library.with_suffix(f".{os.getpid()}")
        options = *simulator.COMMON, "-isystem", cuda, "-I", NATIVE
        simulator.run_compiler(*sources, *options, "-o", unfinished)
        unfinished.replace(library)
    ctypes.CDLL("libcuda.so.1", ctypes.RTLD_GLOBAL)
    handle = ctypes.CDLL(str(library))._handle
    libraries._open = lambda name: handle
