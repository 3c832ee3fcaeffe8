"""`save`: a pickle and its storages, as a zip archive or in the older sequential format."""

from __future__ import annotations

import contextlib
import os
import pickle
import struct
import sys
import zipfile
from collections.abc import Iterable, Iterator
from typing import IO, Any, TypeAlias

import tcore
from tcore import UntypedStorage
from tcore.serialization import _atomic, _pickler
from tcore.serialization._old_formats import MAGIC_NUMBER, VERSION
from tcore.serialization._records import CHUNK

FileLike: TypeAlias = str | os.PathLike[str] | IO[bytes]
DEFAULT_PROTOCOL = 2
_ALIGNMENT = 64  # of each record in the file, so that a mapped tensor is aligned
_ZIP64_FROM = 2**30


class _Stream:
    """Hides `seek` and `tell`, so that offsets count from where the archive starts."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self.position = file, 0

    def write(self, data: bytes | memoryview) -> int:
        rest = data
        while (count := self._file.write(rest)) is not None and count < len(rest):
            rest = rest[count:]  # an unbuffered file may take only a part
        self.position += len(data)
        return len(data)

    def flush(self) -> None:
        if hasattr(self._file, "flush"):
            self._file.flush()


def _chunks(storage: UntypedStorage, staging: UntypedStorage) -> Iterator[memoryview]:
    """Copied piece by piece: that works from any device, leaves the storage resizable, and keeps
    the checksum right even if another process is writing to the tensor."""
    source, target = storage._flat(), staging._flat()
    for start in range(0, storage.nbytes(), CHUNK):
        piece = source[start : start + CHUNK].cpu()
        target[: len(piece)].copy_(piece)
        yield memoryview(staging)[: len(piece)]


def _write_zip(
    stream: Any, pickled: bytes, storages: list[tuple[UntypedStorage, int]], states_order: bool
) -> None:
    staging = UntypedStorage(CHUNK)
    with zipfile.ZipFile(stream, "w") as archive:

        def add(name: str, size: int, pieces: Iterable[bytes | memoryview]) -> None:
            entry, is_large = zipfile.ZipInfo(f"archive/{name}"), size >= _ZIP64_FROM
            # The fixed header, the name, our padding field's header, and the field of 64-bit sizes.
            padding = -(stream.position + 30 + len(entry.filename) + 4 + 20 * is_large) % _ALIGNMENT
            entry.extra = b"FB" + struct.pack("<H", padding) + bytes(padding)
            with archive.open(entry, "w", force_zip64=is_large) as record:
                for piece in pieces:
                    record.write(piece)
            entry.extra = b""  # the directory needs no padding

        add("data.pkl", len(pickled), [pickled])
        if states_order:
            add("byteorder", len(sys.byteorder), [sys.byteorder.encode()])
        for key, (storage, _) in enumerate(storages):
            add(f"data/{key}", storage.nbytes(), _chunks(storage, staging))
        add("version", 2, [b"3\n"])


def _write_sequence(
    stream: _Stream, pickled: bytes, storages: list[tuple[UntypedStorage, int]]
) -> None:
    machine = {
        "protocol_version": VERSION,
        "little_endian": sys.byteorder == "little",
        "type_sizes": {"short": 2, "int": 4, "long": 4},
    }
    for part in MAGIC_NUMBER, VERSION, machine:
        stream.write(pickle.dumps(part, DEFAULT_PROTOCOL))
    stream.write(pickled)
    stream.write(pickle.dumps([str(key) for key in range(len(storages))], DEFAULT_PROTOCOL))
    staging = UntypedStorage(CHUNK)
    for storage, count in storages:
        stream.write(struct.pack("=q", count))
        for piece in _chunks(storage, staging):
            stream.write(piece)
    stream.flush()


def save(
    obj: object,
    f: FileLike,
    pickle_module: Any = pickle,
    pickle_protocol: int = DEFAULT_PROTOCOL,
    _use_new_zipfile_serialization: bool = True,
    _disable_byteorder_record: bool = False,
) -> None:
    """Write `obj` to a path or a binary file, in the format that PyTorch reads and writes.

    A path is replaced atomically: after an error, a kill or a power cut it holds either the old
    checkpoint or the new one. Tensors that share a storage share it again when loaded.

    >>> import io
    >>> tcore.save({"step": 3, "weight": tcore.ones(2)}, file := io.BytesIO())
    >>> tcore.load(io.BytesIO(file.getvalue()))
    {'step': 3, 'weight': tensor([1., 1.])}
    """
    opened: contextlib.AbstractContextManager[IO[bytes]]
    if isinstance(f, (str, bytes, os.PathLike)):
        opened = _atomic.replacing(os.fsdecode(f))
    elif hasattr(f, "write"):
        opened = contextlib.nullcontext(f)
    else:
        raise AttributeError(f"save: expected a path or a file to write to, not {type(f).__name__}")
    is_old = not _use_new_zipfile_serialization
    pickled, storages = _pickler.dump(obj, pickle_module, pickle_protocol, is_old)
    with opened as file, tcore.overrides.DisableTorchFunction():
        if is_old:
            _write_sequence(_Stream(file), pickled, storages)
        else:
            _write_zip(_Stream(file), pickled, storages, not _disable_byteorder_record)
