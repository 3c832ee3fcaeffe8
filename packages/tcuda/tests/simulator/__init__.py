"""A stand-in for NVIDIA's driver, which runs tcuda's real kernel sources on the host.

The host cannot touch its device memory, allocations end at guard pages, and a stream runs only
when something waits for it. It shows nothing about the real driver, its libraries or speed.
"""

import ctypes
import hashlib
import os
import subprocess
import tempfile
from importlib import metadata
from pathlib import Path

FOLDER = Path(__file__).resolve().parent
COMPILER = os.environ.get("CXX", "c++").split()
COMMON = ["-std=c++20", "-shared", "-fPIC", "-pipe", "-O1"]
# The jumps between fibers are to other stacks, which the fortified longjmp refuses.
DRIVER = [*COMMON, "-U_FORTIFY_SOURCE", "-fcf-protection=none", "-Wl,-soname,libcuda.so.1", "-ldl"]
KERNEL = [
    *COMMON,
    *(
        "-nostdinc",
        "-nostdlib",
        "-fvisibility=hidden",
        "-fno-exceptions",
        "-fno-threadsafe-statics",
    ),
    *("-fno-strict-aliasing", "-fwrapv", "-fno-math-errno"),
    *("-fsanitize=alignment", "-fsanitize-undefined-trap-on-error"),
]


def digest(options, *names):
    texts = [(FOLDER / name).read_text() for name in names]
    return hashlib.sha256(repr((COMPILER, options, texts)).encode()).hexdigest()


def run_compiler(*arguments, source=None):
    command = [*COMPILER, *map(str, arguments)]
    done = subprocess.run(command, input=source, text=True, capture_output=True, check=False)
    if done.returncode:
        raise RuntimeError(f"the simulator could not compile:\n{done.stderr[:6000]}")


class HostToolchain:
    """Takes the place of NVRTC, and makes the images that the simulated driver loads."""

    def __init__(self):
        self.digest = digest(KERNEL, "device.h", "machine.h")

    def identity(self):
        return self.digest

    def build(self, source, kernel, architecture, folders):
        entry = f"SimulatedEntry<&{kernel}>::kDescription"
        source += f'extern "C" {{ __device__ SimulatedKernel simulated_kernel = {entry}; }}\n'
        includes = ["-include", FOLDER / "device.h", *(f"-I{folder}" for folder in folders)]
        with tempfile.TemporaryDirectory() as scratch:
            library = Path(scratch, "kernel.so")
            run_compiler(*KERNEL, *includes, "-o", library, "-xc++", "-", "-lgcc", source=source)
            image = library.read_bytes()
        return "simulated_kernel", bytes(ctypes.c_int64(len(image))) + image


def install():
    """Make this process use the simulator. Call it before anything has used a GPU."""
    from tcuda import _compiler, _counting

    sources = sorted(FOLDER.glob("*.cpp"))
    name = digest(DRIVER, "driver.h", "machine.h", "streams.h", *sources)
    library = _compiler.cache_folder() / f"simulator-{name}.so"
    if not library.exists():
        headers = metadata.distribution("nvidia-cuda-runtime").locate_file("nvidia/cu13/include")
        library.parent.mkdir(parents=True, exist_ok=True)
        unfinished = library.with_suffix(f".{os.getpid()}")
        run_compiler(*sources, *DRIVER, "-isystem", headers, "-o", unfinished)
        unfinished.replace(library)
    ctypes.CDLL(str(library))  # from now on, this is what the name libcuda.so.1 finds
    ctypes.CDLL("libm.so.6", ctypes.RTLD_GLOBAL)
    _counting.NVML = str(library)
    _compiler.toolchain = HostToolchain()
    os.environ["TCUDA_NO_LIBRARIES"] = "1"  # cuBLAS and cuDNN need the real driver
