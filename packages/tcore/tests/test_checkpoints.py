"""What `save` writes and `load` brings back."""

import argparse
import collections
import io
import mmap
import os
import pickle
import signal
import struct
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest

import tcore
from tcore import serialization
from tcore.serialization import _atomic, _save

DTYPES = sorted({v for v in vars(tcore).values() if isinstance(v, tcore.dtype)}, key=str)
FORMATS = pytest.mark.parametrize("zipped", [True, False], ids=["zip", "sequence"])


def dumps(obj, zipped=True, **options):
    tcore.save(obj, file := io.BytesIO(), _use_new_zipfile_serialization=zipped, **options)
    return file.getvalue()


def loads(data, **options):
    return tcore.load(io.BytesIO(data), **options)


class Tagged(tcore.Tensor):
    pass


@FORMATS
@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_every_dtype_keeps_its_bits(dtype, zipped):
    raw = tcore.arange(6 * dtype.itemsize).to(tcore.uint8) % (2 if dtype is tcore.bool else 251)
    loaded = loads(dumps(raw.view(dtype).view(2, 3).t(), zipped))
    assert (loaded.dtype, loaded.shape, loaded.stride()) == (dtype, (3, 2), (1, 3))
    assert loaded.untyped_storage().tolist() == raw.tolist()


@FORMATS
@pytest.mark.parametrize("protocol", [2, 4, 5])
def test_plain_data_loads_without_being_trusted(protocol, zipped):
    data = {
        "numbers": [1, 2**70, -0.5, 1j, True, None],
        ("text", 1): ("é", b"", b"\xff", bytearray(b"a"), {1}, frozenset([2])),
        "mappings": [collections.OrderedDict(a=1), collections.Counter("aab")],
        "ours": [tcore.Size([2]), tcore.int8, tcore.device("cuda:1"), tcore.strided],
    }
    assert repr(loads(dumps(data, zipped, pickle_protocol=protocol))) == repr(data)


@FORMATS
def test_views_identity_and_flags_survive(zipped):
    base = tcore.arange(6.0)
    weight, marked = tcore.Parameter(tcore.ones(2)), tcore.ones(1, requires_grad=True)
    weight.note = marked.note = "kept"
    others = [tcore.empty(0, 3), tcore.tensor(2), tcore.ones(2, 3, device="meta")]
    saved = [base, base, base[2::2], base[:1].expand(4), weight, marked, *others]
    loaded = loads(dumps(saved, zipped))
    assert repr(loaded) == repr(saved)
    assert loaded[0] is loaded[1]
    loaded[0].add_(1)
    assert (loaded[2].tolist(), loaded[3].tolist()) == ([3, 5], [1] * 4)
    assert type(loaded[4]) is tcore.Parameter
    assert loaded[4].note == loaded[5].note == "kept"


def test_subclass_needs_to_be_allowed():
    data = dumps(tcore.ones(2).as_subclass(Tagged))
    with pytest.raises(pickle.UnpicklingError, match="Tagged"):
        loads(data)
    with serialization.safe_globals([Tagged]):
        assert type(loads(data)) is Tagged
    assert serialization.get_safe_globals() == []


@FORMATS
def test_unsafe_globals_are_listed_and_can_be_renamed(zipped):
    data = dumps([argparse.Namespace(a=tcore.ones(1)), {1}], zipped)
    names = serialization.get_unsafe_globals_in_checkpoint(io.BytesIO(data))
    assert names == ["argparse.Namespace"]

    class Options:
        pass

    with serialization.safe_globals([(Options, "argparse.Namespace")]):
        assert type(loads(data)[0]) is Options
    assert type(loads(data, weights_only=False)[0]) is argparse.Namespace


def test_file_names_pytorch_and_not_us():
    data = dumps([tcore.Parameter(tcore.ones(1)), tcore.relu, tcore.float16, tcore.Size([1])])
    assert b"tcore" not in data
    assert b"\x80\x02" in data and b"ctorch._utils\n_rebuild_tensor_v2\n" in data
    assert loads(data, weights_only=False)[1] is tcore.relu


def test_saving_leaves_a_tensor_resizable():
    dumps(x := tcore.ones(2))
    assert x.resize_(1000).numel() == 1000


def test_one_storage_as_two_dtypes_is_refused():
    x = tcore.ones(2)
    with pytest.raises(RuntimeError, match="clone"):
        dumps([x, x.view(tcore.int32)])


@pytest.mark.parametrize("zip64_from", [2**30, 0])
def test_records_are_aligned_and_pass_another_readers_checks(zip64_from, monkeypatch):
    monkeypatch.setattr(_save, "_ZIP64_FROM", zip64_from)
    long = tcore.arange(700_001, dtype=tcore.int32)
    data = dumps([tcore.ones(3, dtype=tcore.int8), long])
    archive = zipfile.ZipFile(io.BytesIO(data))
    assert archive.testzip() is None
    assert archive.read("archive/data/1") == long.numpy().tobytes()
    for entry in archive.infolist():
        lengths = struct.unpack_from("<HH", data, entry.header_offset + 26)
        assert (entry.header_offset + 30 + sum(lengths)) % 64 == 0
    assert tcore.equal(loads(data)[1], long)


def test_checkpoint_can_start_anywhere_in_a_file():
    file = io.BytesIO(b"prefix")
    file.seek(6)
    for value, zipped in enumerate([False, False, True]):
        tcore.save(tcore.tensor(value), file, _use_new_zipfile_serialization=zipped)
    file.seek(6)
    assert [tcore.load(file).item() for _ in range(3)] == [0, 1, 2]


def test_pipes_work_both_ways():
    read, write = os.pipe()
    with open(write, "wb", buffering=0) as file:
        tcore.save(tcore.ones(2), file)
    with open(read, "rb") as file:
        assert tcore.load(file).tolist() == [1, 1]


@pytest.mark.parametrize(
    ("rule", "device"),
    [
        ("cpu", "cpu"),
        (tcore.device("meta"), "meta"),
        ({"cuda:7": "cpu"}, "cpu"),
        ({"cuda:7": "meta"}, "meta"),
        (lambda storage, location: storage if location == "cuda:7" else None, "cpu"),
    ],
)
def test_map_location_moves_what_was_saved_on_a_gpu(rule, device):
    data = dumps(tcore.ones(2), False).replace(b"\x03\0\0\0cpu", b"\x06\0\0\0cuda:7")
    assert loads(data, map_location=rule).device.type == device
    with pytest.raises(RuntimeError, match=r"cuda:7.*map_location"):
        loads(data)


@FORMATS
def test_mapped_file_changes_only_if_it_is_shared(zipped, tmp_path):
    tcore.save(tcore.ones(4), path := tmp_path / "x", _use_new_zipfile_serialization=zipped)
    tcore.load(path, mmap=True).zero_()
    mapped = tcore.load(path, mmap=True)
    tcore.save(tcore.full((4,), 2.0), path)
    assert mapped.tolist() == [1] * 4  # the file was replaced, not written over
    with serialization.set_default_mmap_options(mmap.MAP_SHARED):
        tcore.load(path, mmap=True).add_(1)
    assert tcore.load(path, mmap=True).tolist() == [3] * 4


@pytest.mark.parametrize("nameless", [True, False])
def test_save_keeps_links_and_permissions_and_leaves_no_litter(nameless, tmp_path, monkeypatch):
    if not nameless:
        monkeypatch.setattr(_atomic, "_open_nameless", lambda folder: None)
    path, link = tmp_path / "model.pt", tmp_path / "latest.pt"
    tcore.save(1, path)
    path.chmod(0o640)
    link.symlink_to(path)
    tcore.save(2, link)
    assert link.is_symlink() and path.stat().st_mode & 0o777 == 0o640

    def disk_full(descriptor):
        raise OSError("no space")

    monkeypatch.setattr(os, "fsync", disk_full)
    with pytest.raises(OSError, match="no space"):
        tcore.save(3, path)
    assert tcore.load(path) == 2
    assert sorted(os.listdir(tmp_path)) == ["latest.pt", "model.pt"]


def test_kill_during_a_save_leaves_the_old_file_whole(tmp_path):
    tcore.save(tcore.ones(3), path := tmp_path / "model.pt")
    program = f"""if True:
        import resource, signal, tcore, tcore.serialization
        signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_FSIZE, (10**6, 10**6))
        tcore.save(tcore.zeros(10**6), {str(path)!r})"""
    assert subprocess.run([sys.executable, "-c", program]).returncode == -signal.SIGXFSZ
    assert tcore.load(path).tolist() == [1, 1, 1]


@pytest.mark.parametrize(
    ("call", "error"),
    [
        (lambda: tcore.save(1, 3), AttributeError),
        (lambda: tcore.save(1, "/no/such/folder/x.pt"), RuntimeError),
        (lambda: tcore.load(3), AttributeError),
        (lambda: tcore.load("/no/such/file.pt"), FileNotFoundError),
        (lambda: tcore.load(io.StringIO("x")), TypeError),
        (lambda: loads(dumps(1), mmap=True), ValueError),
        (lambda: loads(dumps(1), map_location=1.5), TypeError),
        (lambda: loads(dumps(1), weight_only=True), TypeError),
        (lambda: loads(dumps(1), pickle_module=argparse), RuntimeError),
        (lambda: serialization.add_safe_globals(["os.system"]), TypeError),
    ],
)
def test_bad_arguments_raise(call, error):
    with pytest.raises(error):
        call()


def test_checkpoint_of_the_first_release_still_opens():
    """The file is stored data: never write it again."""
    state = tcore.load(Path(__file__).with_name("fixtures") / "first_format.pt")
    assert state["epoch"] == 3 and state["model"]._metadata == {"": {"version": 1}}
    weight, row = state["model"]["weight"], state["model"]["row"]
    np.testing.assert_array_equal(weight, np.arange(6, dtype=np.float32).reshape(2, 3))
    assert row.data_ptr() == weight[1].data_ptr()
    assert type(state["parameter"]) is tcore.Parameter
    found = {str(x.dtype).partition(".")[2]: x.to(tcore.int64).tolist() for x in state["dtypes"]}
    names = ["int64", "bfloat16", "float16", "bool", "uint16", "float8_e4m3fn"]
    assert found == dict.fromkeys(names, [0, 1])  # noqa: RUF024
