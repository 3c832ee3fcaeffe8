"""Reading the zip format: ``data.pkl``, and a record ``data/<key>`` for each storage."""

from __future__ import annotations

import contextlib
import io
import struct
import zipfile
import zlib
from collections.abc import Iterator
from typing import Any

from tcore import TypedStorage, UntypedStorage
from tcore.serialization import _settings
from tcore.serialization._rebuild import expect
from tcore.serialization._records import Source, dtype_of
from tcore.serialization._unpickling import Reader

_LOCAL_HEADER = struct.Struct("<4s22xHH")  # signature, lengths of the name and the extra fields


class Archive:
    """`zipfile` reads the directory; stored records are read in place, straight into storages."""

    def __init__(self, source: Source) -> None:
        self._source = source
        with self._reporting_damage():
            self._zip = zipfile.ZipFile(source.file)
        entries = self._zip.infolist()
        self._entries = {entry.filename.partition("/")[2]: entry for entry in entries}
        if "constants.pkl" in self._entries:
            raise RuntimeError(
                f"load: {source.name} is a TorchScript archive, which holds a program and not a"
                " checkpoint; in PyTorch, save torch.jit.load(path).state_dict() instead"
            )
        if "data.pkl" not in self._entries:
            names = ", ".join(entry.filename[:60] for entry in entries[:5])
            raise RuntimeError(
                f"load: {source.name} is a zip archive with no data.pkl, so it is corrupted or no"
                f" checkpoint; it starts with: {names}"
            )
        size, expanded = source.end - source.start, sum(entry.file_size for entry in entries)
        if sum(entry.compress_size for entry in entries) > size:
            raise source.corrupted("its records overlap or reach past its end")
        if expanded > max(_settings.MAX_EXPANSION * size, _settings.ALWAYS_EXPANDED_BYTES):
            raise RuntimeError(
                f"load: the {size} bytes of {source.name} expand to {expanded}, which is past the"
                f" limit of {_settings.MAX_EXPANSION} times; if you trust it, store it uncompressed"
            )
        self._has_checksums = any(entry.CRC for entry in entries)  # PyTorch can leave them out

    @contextlib.contextmanager
    def _reporting_damage(self) -> Iterator[None]:
        try:
            yield
        except (zipfile.BadZipFile, zlib.error, struct.error, EOFError, ValueError) as error:
            raise self._source.corrupted(f"its zip structure is damaged ({error})") from None
        except NotImplementedError as error:
            raise self._source.corrupted(f"it claims a zip feature: {error}") from None

    def _fetch(self, name: str, verify: bool = False) -> UntypedStorage:
        entry, source = self._entries[name], self._source
        signature, *lengths = _LOCAL_HEADER.unpack(source.read(entry.header_offset, 30))
        if signature != b"PK\x03\x04" or entry.flag_bits & 1:
            raise source.corrupted(f"the record {name} has a bad header, or is encrypted")
        if entry.compress_type == zipfile.ZIP_DEFLATED:
            with self._reporting_damage(), self._zip.open(entry) as stream:
                return source.fill(stream, entry.file_size, entry.CRC)
        if entry.compress_type != zipfile.ZIP_STORED or entry.compress_size != entry.file_size:
            raise source.corrupted(f"the record {name} is neither stored nor deflated")
        offset, crc = entry.header_offset + 30 + sum(lengths), entry.CRC
        if not verify:
            return source.fetch(offset, entry.file_size, crc if self._has_checksums else None)
        source.check_span(offset, entry.file_size)
        source.file.seek(offset)
        return source.fill(source.file, entry.file_size, crc if self._has_checksums else None)

    def pickled(self, reader: Reader) -> bytes:
        reader.check_size(self._entries["data.pkl"].file_size)
        return bytes(memoryview(self._fetch("data.pkl", verify=True)))

    def _byteorder(self) -> str:
        if "byteorder" not in self._entries:
            return _settings.assumed_byteorder()
        stated = bytes(memoryview(self._fetch("byteorder", verify=True)))
        if stated not in (b"little", b"big"):
            raise self._source.corrupted(f"its byte order is {stated[:20]!r}")
        return stated.decode()

    def load(self, reader: Reader) -> Any:
        byteorder = self._byteorder()

        def resolve(pid: Any) -> TypedStorage:
            _, cls, key, location, count = expect(pid, tuple)
            name, dtype = f"data/{expect(key, str)}", dtype_of(cls)
            if name not in self._entries:
                raise self._source.corrupted(f"it lacks the record {name[:60]}")
            size = self._entries[name].file_size
            if size // dtype.itemsize != expect(count, int):
                raise self._source.corrupted(f"{size} bytes in {name} are not {count} of {dtype}")
            typed, place = None if cls is UntypedStorage else dtype, expect(location, str)
            return self._source.storage(
                key, typed, place, size, byteorder, lambda: self._fetch(name)
            )

        pickled = self.pickled(reader)
        return reader.read(io.BytesIO(pickled), len(pickled), resolve, old=False)
