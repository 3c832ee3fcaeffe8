"""Reading what PyTorch wrote before 1.6: a sequence of pickles, and before that a tar archive.

Neither has checksums. In both, a storage is its count of elements as 8 bytes, then its data.
"""

from __future__ import annotations

import functools
import io
import struct
import tarfile
from typing import Any, Literal, NamedTuple

import tcore
from tcore import Tensor, TypedStorage, UntypedStorage
from tcore.serialization import _rebuild
from tcore.serialization._rebuild import expect
from tcore.serialization._records import Source, dtype_of
from tcore.serialization._unpickling import Reader, Survey, Window, read_plain

MAGIC_NUMBER = 0x1950A86A20F9469CFC6C
VERSION = 1001


class _Record(NamedTuple):
    offset: int
    size: int
    byteorder: Literal["little", "big"]


def _next_pickle(source: Source) -> Any:
    return read_plain(source.file, source.end - source.file.tell())


def _next_record(source: Source, dtype: tcore.dtype, is_little: bool) -> _Record:
    """Big-endian machines have written both orders; a count read backwards is far too large."""
    start = source.file.tell() + 8
    field = source.read(start - 8, 8)
    little, big = int.from_bytes(field, "little"), int.from_bytes(field, "big")
    if is_little or little <= big:
        record = _Record(start, little * dtype.itemsize, "little")
    else:
        record = _Record(start, big * dtype.itemsize, "big")
    source.check_span(record.offset, record.size)
    source.file.seek(record.offset + record.size)
    return record


def _storage(source: Source, key: object, cls: object, place: object, at: _Record) -> TypedStorage:
    dtype = None if cls is UntypedStorage else dtype_of(cls)
    fetch = functools.partial(source.fetch, at.offset, at.size)
    resume = source.file.tell()
    made = source.storage(key, dtype, expect(place, str), at.size, at.byteorder, fetch)
    source.file.seek(resume)
    return made


def _part(whole: TypedStorage, offset: object, count: object) -> TypedStorage:
    start, length = expect(offset, int), expect(count, int)
    if not 0 <= start <= start + length <= whole.size():
        raise RuntimeError("load: the file is corrupted: a view reaches outside its storage")
    flat = whole._flat()[start : start + length]
    if not flat.is_cpu or not length:
        return flat.clone().storage()
    shared = tcore.from_dlpack(flat.view(tcore.uint8))
    return TypedStorage(wrap_storage=shared.untyped_storage(), dtype=whole.dtype)


def survey_sequence(source: Source) -> tuple[Survey, bool, int]:
    """Pass over the object's pickle. Also gives whether the writer was little-endian, and where
    that pickle starts."""
    if _next_pickle(source) != MAGIC_NUMBER or _next_pickle(source) != VERSION:
        raise source.corrupted("its magic number or its version is wrong")
    is_little = expect(_next_pickle(source), dict).get("little_endian") is not False
    start = source.file.tell()
    survey = Survey(Window(source.file, source.end - start))
    survey.load()
    return survey, is_little, start


def load_sequence(source: Source, reader: Reader) -> Any:
    """The layout: magic number, version, machine, object, list of keys; then those storages.

    Only the object's pickle has the dtypes, and so the storages' sizes. It is read twice, so that
    each tensor has its data, on its device, as soon as it is made.
    """
    survey, is_little, start = survey_sequence(source)
    size = source.file.tell() - start
    pids = [pid for pid in survey.ids if expect(pid, tuple)[:1] != ("module",)]
    if any(len(pid) != 6 for pid in pids):
        raise source.corrupted("a storage is not described by six values")
    described = {expect(pid[2], str): (dtype_of(pid[1]), expect(pid[4], int)) for pid in pids}
    keys = [expect(key, str) for key in expect(_next_pickle(source), list)]
    if sorted(keys) != sorted(described):
        raise source.corrupted("its list of storages is not that of its tensors")
    records = {key: _next_record(source, described[key][0], is_little) for key in keys}
    for key, (dtype, count) in described.items():
        if records[key].size != count * dtype.itemsize:
            raise source.corrupted(f"a storage of {records[key].size} bytes has {count} of {dtype}")
    end = source.file.tell()

    def resolve(pid: Any) -> Any:
        if pid[0] == "module":  # a class, with the text of its source
            return pid[1]
        _, cls, key, location, _, view = pid
        whole = _storage(source, key, cls, location, records[key])
        return whole if view is None else _part(whole, view[1], view[2])

    reader.check_size(size)
    result = reader.read(io.BytesIO(source.read(start, size)), size, resolve, old=True)
    source.file.seek(end)  # another checkpoint may follow
    return result


def _tar_members(source: Source) -> dict[str, tuple[int, int]]:
    """Where each member is. Nothing is extracted."""
    members: dict[str, tuple[int, int]] = {}
    try:
        with tarfile.open(fileobj=source.file, mode="r:") as archive:
            while len(members) < 16 and (member := archive.next()):
                members[member.name] = member.offset_data, member.size
    except (tarfile.TarError, ValueError, OverflowError, MemoryError) as error:
        raise source.corrupted(f"its tar structure is damaged ({error})") from None
    if missing := {"storages", "tensors", "pickle"} - set(members):
        raise RuntimeError(
            f"load: {source.name} is a tar archive that lacks {', '.join(sorted(missing))}, so it"
            " is truncated, corrupted or no checkpoint"
        )
    for span in members.values():
        source.check_span(*span)
    return members


def _next_tensor(source: Source, storage: TypedStorage) -> Tensor:
    """The rank as 8 bytes, of which 4 count; then the shape, the strides and the offset."""
    start = source.file.tell()
    field = source.read(start, 8)
    order, rank = "<", int.from_bytes(field[:4], "little")
    if not 0 < rank < 256 and any(field):
        order, rank = ">", field[3] or field[7]
    layout = struct.Struct(f"{order}{2 * rank + 1}q")
    *numbers, offset = layout.unpack(source.read(start + 8, layout.size))
    if not rank:  # there were no scalars yet: this is an empty tensor
        return _rebuild.typed_tensor(storage, 0, [0], [1])
    return _rebuild.typed_tensor(storage, offset, numbers[:rank], numbers[rank:])


def _next_row(source: Source, length: int) -> tuple[Any, ...]:
    return _row(source, _next_pickle(source), length)


def _row(source: Source, row: object, length: int) -> tuple[Any, ...]:
    if not isinstance(row, tuple) or len(row) != length or not isinstance(row[0], (int, str)):
        raise source.corrupted("one of its tables has a malformed row")
    return row


def load_tar(source: Source, reader: Reader) -> Any:
    """``storages`` and ``tensors`` are tables, to whose keys the object in ``pickle`` refers."""
    members, is_little = _tar_members(source), True
    if "sys_info" in members:
        source.file.seek(members["sys_info"][0])
        is_little = expect(_next_pickle(source), dict).get("little_endian") is not False
    objects: dict[str, Any] = {}

    def known(key: object) -> Any:
        if not isinstance(key, (int, str)) or str(key) not in objects:
            raise source.corrupted("it refers to a storage or a tensor that it lacks")
        return objects[str(key)]

    source.file.seek(members["storages"][0])
    for _ in range(expect(_next_pickle(source), int)):
        key, location, cls = _next_row(source, 3)
        record = _next_record(source, dtype_of(cls), is_little)
        objects[str(key)] = _storage(source, key, cls, location, record)
    for view in expect(_next_pickle(source), list):
        key, whole, offset, count = _row(source, view, 4)
        objects[str(key)] = _part(expect(known(whole), TypedStorage), offset, count)
    source.file.seek(members["tensors"][0])
    for _ in range(expect(_next_pickle(source), int)):
        key, storage, _ = _next_row(source, 3)
        objects[str(key)] = _next_tensor(source, known(storage))

    def resolve(pid: Any) -> Any:
        return pid[0] if isinstance(pid, tuple) else known(pid)  # a tuple has a class's source

    start, size = members["pickle"]
    source.file.seek(start)
    return reader.read(source.file, size, resolve, old=True)
