"""Compiling each kernel once: the cache on disk, keyed by all that decides its machine code."""

from __future__ import annotations

import contextlib
import functools
import hashlib
import os
import re
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

import tcuda
from tcuda import _nvrtc


class Toolchain(Protocol):
    def identity(self) -> str: ...

    def build(
        self, source: str, kernel: str, architecture: int, folders: Sequence[str]
    ) -> tuple[str, bytes]: ...


toolchain: Toolchain = _nvrtc
requests: list[tuple[str, str, str]] = []  # the kernels that this process has loaded

# In the order of the search. An editable install spreads the package over two folders.
_PARTS = ("kernels/standard", "kernels", "shared")
FOLDERS = [str(Path(root, part)) for part in _PARTS for root in tcuda.__path__]
_DIGEST_SIZE = hashlib.sha256().digest_size


def cache_folder() -> Path:
    if given := os.environ.get("TCUDA_CACHE"):
        return Path(given)
    import platformdirs

    return platformdirs.user_cache_path("tcuda")


@functools.cache
def _read(name: str) -> str:
    paths = (Path(folder, name) for folder in FOLDERS)
    return next((path.read_text("utf-8") for path in paths if path.is_file()), "")


@functools.cache
def sources_of(file: str) -> dict[str, str]:
    """The text of a file, and of every file that it includes."""
    texts, waiting = {}, [file]
    while waiting:
        if (name := waiting.pop()) not in texts:
            texts[name] = _read(name)
            waiting += re.findall(r'^#include ["<](.+)[">]', texts[name], re.MULTILINE)
    return texts


def source_of(file: str, definitions: str) -> str:
    return f'#include "{file}"\nnamespace tc {{\n{definitions}\n}}\n'


def _recall(path: Path) -> bytes | None:
    """The driver trusts the code that it is given, so a damaged entry counts as none."""
    with contextlib.suppress(OSError):
        stored = path.read_bytes()
        if hashlib.sha256(stored[_DIGEST_SIZE:]).digest() == stored[:_DIGEST_SIZE]:
            return stored[_DIGEST_SIZE:]
    return None


def _remember(path: Path, entry: bytes) -> None:
    """A cache that cannot be written only costs time."""
    with contextlib.suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as file:
            file.write(hashlib.sha256(entry).digest() + entry)
        Path(file.name).replace(path)


def cached(
    chain: Toolchain, file: str, definitions: str, kernel: str, architecture: int
) -> tuple[str, bytes]:
    """The symbol and the machine code of one instance of a kernel."""
    key = (chain.identity(), architecture, kernel, definitions, *sources_of(file).values())
    path = cache_folder() / hashlib.sha256("\0".join(map(str, key)).encode()).hexdigest()
    if (entry := _recall(path)) is not None:
        name, _, image = entry.partition(b"\0")
        return name.decode(), image
    symbol, image = chain.build(source_of(file, definitions), kernel, architecture, FOLDERS)
    _remember(path, symbol.encode() + b"\0" + image)
    return symbol, image


def compiled(file: str, definitions: str, kernel: str, architecture: int) -> tuple[str, bytes]:
    """What the launch path calls for a kernel that it has not loaded."""
    requests.append((file, definitions, kernel))
    return cached(toolchain, file, definitions, kernel, architecture)
