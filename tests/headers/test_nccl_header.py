"""tcuda's description of NCCL agrees with the header and the library in NVIDIA's wheel."""

import ctypes
import re

import pytest

from tcuda import _libraries, nccl

HEADER = _libraries.find(nccl.WHEEL, "nccl.h").read_text()
TYPES = {
    "int*": ctypes.POINTER(ctypes.c_int),
    "ncclUniqueId": nccl.UniqueId,
    "ncclUniqueId*": ctypes.POINTER(nccl.UniqueId),
    "ncclComm_t*": ctypes.POINTER(ctypes.c_void_p),
    "size_t": ctypes.c_size_t,
    **dict.fromkeys(["int", "ncclDataType_t", "ncclRedOp_t"], ctypes.c_int),
    **dict.fromkeys(["void*", "constvoid*", "ncclComm_t", "cudaStream_t"], ctypes.c_void_p),
}


def constant(name):
    return int(re.search(rf"\bnccl{name} *= *(\d+)", HEADER, re.IGNORECASE)[1])


@pytest.mark.parametrize("name", nccl.SIGNATURES)
def test_parameters(name):
    listed = re.search(rf"ncclResult_t +nccl{name}\(([^)]*)\);", HEADER)[1].split(",")
    found = [re.sub(r"\w+$|\s", "", parameter) for parameter in listed]
    assert tuple(TYPES[kind] for kind in found if kind) == nccl.SIGNATURES[name]


def test_constants():
    names = [name.replace("_", "").removesuffix("fn") for name in nccl.TYPES]
    assert [*map(constant, names)] == [*range(len(names))]
    assert [constant(name.removesuffix("UCT")) for name in nccl.OPS] == [0, 1, 2, 3]
    assert f"#define NCCL_UNIQUE_ID_BYTES {nccl.ID_BYTES}\n" in HEADER


def test_the_library_loads_and_gives_its_version():
    assert _libraries.version(nccl.WHEEL).startswith(".".join(map(str, nccl.version())))
