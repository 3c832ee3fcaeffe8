"""Files that `save` did not write: other formats, damage, and pickles that ask for too much."""

import contextlib
import io
import json
import pickle
import random
import struct
import tarfile
import zipfile

import numpy as np
import pytest
import safetensors.numpy

import tcore

REFUSALS = (RuntimeError, EOFError, pickle.UnpicklingError)


def loads(data, **options):
    return tcore.load(io.BytesIO(data), **options)


def sample(zipped=True):
    base = tcore.arange(12.0)
    state = {"a": base, "b": [base[3:].view(3, 3), tcore.Parameter(tcore.ones(2))], "c": {b"x", 1j}}
    tcore.save(state, file := io.BytesIO(), _use_new_zipfile_serialization=zipped)
    return file.getvalue()


def records_of(data):
    archive = zipfile.ZipFile(io.BytesIO(data))
    return {name.partition("/")[2]: archive.read(name) for name in archive.namelist()}


def zip_of(records, compression=zipfile.ZIP_STORED):
    with zipfile.ZipFile(file := io.BytesIO(), "w", compression) as archive:
        for name, content in records.items():
            archive.writestr(f"model/{name}", content)
    return file.getvalue()


def tar_sample(order="<"):
    """{"w": a 2 by 2 Parameter, "v": a vector on a view of the same storage}"""

    def row(first, second, name):
        return pickle.dumps((first, second), 2)[:-4] + b"ctorch\n" + name + b"\n\x87."

    def plain(value):
        return pickle.dumps(value, 2)

    members = {
        "sys_info": plain({"little_endian": order == "<"}),
        "storages": plain(1)
        + row(1, "cpu", b"FloatStorage")
        + struct.pack(f"{order}q4f", 4, 1, 2, 3, 4)
        + plain([(2, 1, 1, 3)]),
        "tensors": plain(2)
        + row(3, 1, b"FloatTensor")
        + struct.pack(f"{order}i4x5q", 2, 2, 2, 1, 2, 0)
        + row(4, 2, b"FloatTensor")
        + struct.pack(f"{order}i4x3q", 1, 2, 1, 1),
        "pickle": b"\x80\x02}(U\x01wctorch.nn.parameter\nParameter\n)\x81(U\x013QNN\x88\x89tb"
        b"U\x01vU\x014Qu.",
    }
    with tarfile.open(fileobj=(file := io.BytesIO()), mode="w") as archive:
        for name, content in members.items():
            (member := tarfile.TarInfo(name)).size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return file.getvalue().rstrip(b"\0") + bytes(1024)


def safetensors_of(header, data=b""):
    text = json.dumps(header).encode()
    return struct.pack("<Q", len(text)) + text + data


@pytest.mark.parametrize("weights_only", [True, False])
@pytest.mark.parametrize("order", "<>")
def test_tar_format(order, weights_only):
    state = loads(tar_sample(order), weights_only=weights_only)
    assert type(state["w"]) is tcore.Parameter and state["w"].requires_grad
    assert (state["w"].tolist(), state["v"].tolist()) == ([[1, 3], [2, 4]], [3, 4])
    assert state["v"].data_ptr() == state["w"].data_ptr() + 8
    assert loads(tar_sample(order), weights_only=weights_only, map_location="meta")["w"].is_meta


@pytest.mark.parametrize("kind", ["i2", "u2", "u8", "f4", "f8", "c8", "u1"])
def test_big_endian_archive(kind):
    values = np.array([1, 2, 100]).astype(kind) * (1 + 2j if kind == "c8" else 1)
    values = values.astype(kind)
    tcore.save([x := tcore.from_numpy(values), x[1:]], file := io.BytesIO())
    swapped = {"byteorder": b"big", "data/0": values.astype(f">{kind}").tobytes()}
    whole, rest = loads(zip_of(records_of(file.getvalue()) | swapped))
    assert (whole.tolist(), rest.tolist()) == (values.tolist(), values[1:].tolist())


@pytest.mark.parametrize("order", "<>")
def test_sequence_from_a_big_endian_machine(order):
    tcore.save(tcore.zeros(2), file := io.BytesIO(), _use_new_zipfile_serialization=False)
    head = file.getvalue()[:-16].replace(b"little_endianq\x02\x88", b"little_endianq\x02\x89")
    assert loads(head + struct.pack(f"{order}q2f", 2, 1.5, 3)).tolist() == [1.5, 3]


def test_archive_that_was_compressed_afterwards():
    assert repr(loads(zip_of(records_of(sample()), zipfile.ZIP_DEFLATED))) == repr(loads(sample()))


def test_safetensors_is_known_by_content_and_mapped_privately(tmp_path):
    kinds = ["?", "u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "f2", "f4", "f8"]
    arrays = {kind: np.arange(6).reshape(2, 3).astype(kind) for kind in kinds}
    arrays |= {"empty": np.zeros((0, 2), "f4"), "scalar": np.array(2.5)}
    safetensors.numpy.save_file(arrays, path := tmp_path / "model.bin", {"format": "np"})
    tcore.load(path)["f4"].zero_()
    for loaded in tcore.load(path), tcore.load(path, mmap=False), loads(path.read_bytes()):
        assert loaded.keys() == arrays.keys()
        for name, array in arrays.items():
            np.testing.assert_array_equal(loaded[name].numpy(), array, strict=True)


def test_safetensors_with_bfloat16_at_an_odd_offset(tmp_path):
    for key in "x", "xx":
        header = {key: {"dtype": "BF16", "shape": [2], "data_offsets": [0, 4]}}
        (path := tmp_path / key).write_bytes(safetensors_of(header, b"\x80\x3f\x00\xc0"))
        loaded = tcore.load(path)[key]
        assert loaded.dtype is tcore.bfloat16 and loaded.tolist() == [1, -2]
        assert loaded.data_ptr() % 2 == 0


def pickled(body):
    return zip_of({"data.pkl": b"\x80\x02" + body + b"."})


def span(begin, end):
    return {"dtype": "U8", "shape": [end - begin], "data_offsets": [begin, end]}


BAD_FILES = {
    "empty": (lambda: b"", "empty"),
    "lfs": (lambda: b"version https://git-lfs.github.com/spec/v1\n", "Git LFS"),
    "html": (lambda: b"\n <HTML><body>", "web page"),
    "pickle": (lambda: pickle.dumps({}), "plain pickle"),
    "script": (lambda: zip_of({"data.pkl": b"", "constants.pkl": b""}), "TorchScript"),
    "other zip": (lambda: zip_of({"photo.png": b""}), r"no data\.pkl.*photo\.png"),
    "cut zip": (lambda: sample()[:-30], "truncated"),
    "cut sequence": (lambda: sample(False)[:-3], "truncated"),
    "cut tar": (lambda: tar_sample()[:2000], "truncated"),
    "cut safetensors": (lambda: safetensors_of({"a": span(0, 4)}, b"123"), "truncated"),
    "flipped bit": (lambda: sample().replace(b"\0\0\x30\x41", b"\0\0\x31\x41"), "checksum"),
    "short record": (lambda: zip_of(records_of(sample()) | {"data/0": bytes(8)}), "8 bytes"),
    "overlap": (lambda: safetensors_of({"a": span(0, 2), "b": span(1, 3)}, b"123"), "overlap"),
    "huge header": (lambda: struct.pack("<Q", 2**40) + b"{}", "limit"),
    "deep header": (lambda: struct.pack("<Q", 10**5 + 5) + b'{"a":' + b"[" * 10**5, "malformed"),
    "deep lists": (lambda: pickled(b"]" * 600 + b"a" * 599), "nesting"),
    "deep tuples": (lambda: pickled(b"})" + b"\x85" * 10**6 + b"Ns"), "nesting"),
    "deep marks": (lambda: pickled(b"(" * 10**6), "nesting"),
    "doubling tuples": (lambda: pickled(b"}N\x85" + b"2\x86" * 60 + b"Ns"), "nested tuples"),
    "long string": (lambda: pickled(b"\x8e" + struct.pack("<Q", 2**40)), "ends early"),
    "long bytearray": (lambda: pickled(b"\x96" + struct.pack("<Q", 2**40)), "ends early"),
    "allocation": (lambda: pickled(b"cbuiltins\nbytearray\nJ\xff\xff\xff\x7f\x85R"), "calls"),
    "huge tensor": (lambda: pickled(b"ctorch\nTensor\nJ\xff\xff\xff\x7f\x85R"), "calls Tensor"),
    "other codec": (lambda: pickled(b"c_codecs\nencode\nU\x01aU\x03zip\x86R"), "calls encode"),
    "changed dtype": (lambda: pickled(b"ctorch\nint8\nN}U\x08itemsizeK\x08s\x86b"), "change"),
    "changed class": (lambda: pickled(b"ctorch\nTensor\nN}U\x01aNs\x86b"), "change"),
    "old call": (lambda: pickled(b"(ios\ngetpid\n"), r"os\.getpid"),
    "copies": (
        lambda: pickled(b"cbuiltins\nset\nq\0(" + b"N" * 10**4 + b"l\x85q\1" + b"h\0h\1R" * 999),
        "copied",
    ),
}


@pytest.mark.parametrize("case", BAD_FILES)
def test_bad_file_is_refused_with_its_cause(case):
    make, cause = BAD_FILES[case]
    with pytest.raises(REFUSALS, match=cause):
        loads(make())


def test_archive_that_claims_to_expand_hugely_is_refused():
    data = bytearray(zip_of({"data.pkl": bytes(1000)}, zipfile.ZIP_DEFLATED))
    struct.pack_into("<I", data, data.index(b"PK\1\2") + 24, 2**31)
    with pytest.raises(RuntimeError, match="limit"):
        loads(bytes(data))


def mutate(data, rng):
    changed = bytearray(data)
    filled = [at for at, byte in enumerate(data) if byte]
    for _ in range(rng.randint(1, 3)):
        at = min(rng.choice(filled) + rng.randrange(2), len(changed) - 1)
        new = rng.choice([b"", b"\xff", b"\xff" * 8, rng.randbytes(1), rng.randbytes(1)])
        changed[at : at + max(len(new), 1)] = new
    return bytes(changed)


def test_fuzzed_archive_is_refused_or_unchanged():
    rng, data = random.Random(0), sample()
    expected = repr(loads(data))
    for _ in range(400):
        with contextlib.suppress(*REFUSALS):
            assert repr(loads(mutate(data, rng))) == expected


@pytest.mark.parametrize("kind", ["pickle", "sequence", "tar", "safetensors"])
def test_fuzzed_file_without_checksums_raises_only_the_documented_errors(kind):
    rng, records, refused = random.Random(0), records_of(sample()), 0
    data = {
        "pickle": records["data.pkl"],
        "sequence": sample(False),
        "tar": tar_sample(),
        "safetensors": safetensors.numpy.save({"a": np.ones((2, 3)), "b": np.ones(2, "i2")}),
    }[kind]
    for _ in range(400):
        damaged = mutate(data, rng)
        try:
            loads(zip_of(records | {"data.pkl": damaged}) if kind == "pickle" else damaged)
        except REFUSALS:
            refused += 1
    assert refused > 200
