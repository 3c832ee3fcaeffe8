"""`load`: telling the formats apart by their first bytes, and naming what is no checkpoint."""

from __future__ import annotations

import contextlib
import io
import os
import pickle
import re
from collections.abc import Iterator
from mmap import MAP_PRIVATE, MAP_SHARED
from typing import Any

from tcore.serialization import _old_formats, _safetensors
from tcore.serialization._records import MAP_LOCATION, Source
from tcore.serialization._save import FileLike
from tcore.serialization._settings import get_default_mmap_options
from tcore.serialization._unpickling import Reader, Survey, Window, is_safe
from tcore.serialization._zip_format import Archive

_MAGIC = _old_formats.MAGIC_NUMBER
_IMPOSTORS = {
    rb"version https://git-lfs": "a Git LFS pointer; fetch the real file with `git lfs pull`",
    rb"(?i)(\xef\xbb\xbf)?\s*<(!doctype|html|head|body|\?xml|!--|meta|script|title)": (
        "a web page (HTML or XML), such as a sign-in or error page; download the file itself"
    ),
    rb"\x1f\x8b|BZh\d|\xfd7zXZ|\x28\xb5\x2f\xfd": "compressed; decompress it first",
    rb"\x93NUMPY": "a NumPy array; read it with numpy.load",
    rb"GGUF": "a GGUF model, which tcore does not read",
    rb"\x89HDF": "an HDF5 file, which tcore does not read",
    rb"\x80[\x02-\x05]": "a plain pickle, or else truncated or corrupted; `save` did not write it",
    rb"\0+$": "all zeros at its start: it is corrupted, or was never filled in",
}


def _identify(source: Source) -> str:
    head = source.read(source.start, min(512, source.end - source.start))
    source.file.seek(source.start)
    if not head:
        raise EOFError(f"load: {source.name} is empty")
    if head[8:9] == b"{" and head[6:8] == b"\0\0":
        return "safetensors"
    if head.startswith(b"PK\x03\x04"):
        return "zip"
    if _MAGIC.to_bytes(10, "little") in head[:32] or str(_MAGIC).encode() in head[:32]:
        return "sequence"
    if head[257:262] == b"ustar":
        return "tar"
    found = (what for pattern, what in _IMPOSTORS.items() if re.match(pattern, head))
    what = next(found, f"truncated, corrupted or no checkpoint: it starts with {head[:24]!r}")
    raise pickle.UnpicklingError(f"load: {source.name} is {what}")


@contextlib.contextmanager
def _opened(f: Any, map_location: MAP_LOCATION, mode: str = "rb") -> Iterator[Source]:
    with contextlib.ExitStack() as stack:
        if isinstance(f, (str, bytes, os.PathLike)):
            name, f = os.fsdecode(f), stack.enter_context(open(f, mode))
        elif hasattr(f, "read"):
            name = f.name if isinstance(getattr(f, "name", None), str) else "the file"
        else:
            raise AttributeError(f"load: expected a path or a file to read, not {type(f).__name__}")
        if isinstance(f, io.TextIOBase):
            raise TypeError(f"load: {name} is open as text; open it with mode 'rb'")
        can_seek = f.seekable() if hasattr(f, "seekable") else hasattr(f, "seek")
        yield Source(f if can_seek else io.BytesIO(f.read()), name, map_location)


def load(
    f: FileLike,
    map_location: MAP_LOCATION = None,
    pickle_module: Any = None,
    *,
    weights_only: bool | None = None,
    mmap: bool | None = None,
    **pickle_load_args: Any,
) -> Any:
    """Read a checkpoint in any of PyTorch's formats, or a safetensors file.

    It builds only tensors, plain data and what `serialization.safe_globals` allows, unless
    `weights_only=False`, which lets the file run any code. `map_location` is a device, a dict from
    saved devices to others, or a function of a storage and its saved device. With `mmap`, data is
    read when it is first used, and its checksums are not compared.

    >>> import io
    >>> tcore.save([tcore.ones(2)], file := io.BytesIO())
    >>> tcore.load(io.BytesIO(file.getvalue()), map_location="meta")
    [tensor(..., device='meta', size=(2,))]
    """
    forced = os.environ.get("TORCH_FORCE_WEIGHTS_ONLY_LOAD", "").lower() in {
        "1",
        "y",
        "yes",
        "true",
    }
    is_trusted = weights_only is not None and not weights_only and not forced
    if not is_trusted and pickle_module not in (None, pickle):
        raise RuntimeError("load: a pickle_module can run any code, so it needs weights_only=False")
    unknown = set(pickle_load_args) - {"encoding", "errors", "fix_imports"}
    if unknown and pickle_module in (None, pickle):
        raise TypeError(f"load: unexpected argument {min(unknown)!r}")
    is_path = isinstance(f, (str, bytes, os.PathLike))
    if mmap and not is_path:
        raise ValueError(f"load: mmap=True needs a path, not a {type(f).__name__}")
    reader = Reader((pickle_module or pickle) if is_trusted else None, pickle_load_args)
    flags = get_default_mmap_options() if mmap else MAP_PRIVATE
    with _opened(f, map_location, "r+b" if flags == MAP_SHARED else "rb") as source:
        kind = _identify(source)
        if mmap:
            source.map(flags)
        elif mmap is None and kind == "safetensors" and is_path:
            with contextlib.suppress(OSError):  # a pipe, or a file system that maps nothing
                source.map(flags)
        if kind == "safetensors":
            return _safetensors.load(source)
        if kind == "zip":
            return Archive(source).load(reader)
        if kind == "tar":
            return _old_formats.load_tar(source, reader)
        return _old_formats.load_sequence(source, reader)


def get_unsafe_globals_in_checkpoint(f: FileLike) -> list[str]:
    """The classes and functions in a checkpoint that `load` would refuse. Nothing is run.

    >>> import argparse, io
    >>> tcore.save(argparse.Namespace(weight=tcore.ones(2)), file := io.BytesIO())
    >>> tcore.serialization.get_unsafe_globals_in_checkpoint(io.BytesIO(file.getvalue()))
    ['argparse.Namespace']
    """
    with _opened(f, None) as source:
        kind = _identify(source)
        if kind == "safetensors":
            return []
        if kind == "tar":
            raise ValueError(f"{source.name} is in the tar format, which cannot be surveyed")
        if kind == "zip":
            pickled = Archive(source).pickled(Reader(None, {}))
            survey = Survey(Window(io.BytesIO(pickled), len(pickled)))
            survey.load()
        else:
            survey = _old_formats.survey_sequence(source)[0]
    return sorted(name for name in survey.names if not is_safe(name))
