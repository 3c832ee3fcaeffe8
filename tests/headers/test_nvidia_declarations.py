"""tcuda's declarations of cuBLASLt and cuDNN agree with the headers in NVIDIA's wheels.

The two are compared as text, because NVIDIA's compile only with more of the toolkit.
"""

import re
from importlib import metadata
from pathlib import Path

import pytest

OURS = Path(__file__).resolve().parents[2] / "packages/tcuda/native/libraries/declarations.h"
HEADERS = {
    "nvidia-cuda-runtime": ["library_types.h"],
    "nvidia-cublas": ["cublas_api.h", "cublasLt.h"],
    "nvidia-cudnn-cu13": ["cudnn_graph.h", "cudnn_ops.h", "cudnn_cnn.h"],
}


def code_of(path):
    text = re.sub(r"/\*.*?\*/|//[^\n]*|^\s*#[^\n]*", "", path.read_text(), flags=re.S | re.M)
    return " ".join(re.sub(r"\b(CU\w+WINAPI|CUDNN_DEPRECATED\w*)\b", "", text).split())


ours = code_of(OURS)
theirs = " ".join(
    code_of(Path(file.locate()))
    for wheel, names in HEADERS.items()
    for file in metadata.files(wheel)
    if file.name in names
)
aliases = dict(re.findall(r"using (\w+) = ([^;]+);", ours))
structs = dict(re.findall(r"struct (\w+) \{(.*?)\};", ours))
constants = [
    (kind, *constant)
    for kind, listed in re.findall(r"constexpr (\w+) ([^;]+);", ours)
    for constant in re.findall(r"(\w+) = (\d+)", listed)
]
functions = re.findall(r"(const char\*|\w+_t) (\w+)\(([^)]*)\);", ours)


def their_definition(keyword, name):
    name = {"cudaDataType_t": "cudaDataType"}.get(name, name)
    return re.search(rf"typedef {keyword} ?\w* ?\{{([^{{}}]*)\}} ?{name} ?;", theirs)[1]


def type_of(parameter):
    """Without its name, and without a `const` that binds only the callee."""
    words = re.findall(r"\w+|\*|\[\]", parameter)
    is_array = words[-1] == "[]"
    words = words[: -1 - is_array] + ["*"] * is_array
    return "".join(words if "*" in words else [word for word in words if word != "const"])


def test_every_statement_is_checked():
    fields = sum(body.count(";") for body in structs.values())
    statements = len(aliases) + len(structs) + fields + ours.count("constexpr") + len(functions)
    assert ours.count(";") == statements
    assert ours.count("=") == len(aliases) + len(constants)


@pytest.mark.parametrize(("result", "name", "parameters"), functions, ids=[f[1] for f in functions])
def test_function(result, name, parameters):
    found = re.search(rf"(const char ?\*|\w+_t) ?{name}\(([^)]*)\);", theirs)
    assert found[1].replace(" ", "") == result.replace(" ", "")
    assert list(map(type_of, found[2].split(","))) == parameters.replace(" ", "").split(",")


@pytest.mark.parametrize(("kind", "name", "value"), constants)
def test_constant(kind, name, value):
    assert re.search(rf"\b{name} ?= ?(\d+) ?(,|$)", their_definition("enum", kind))[1] == value


@pytest.mark.parametrize("name", [*structs, *(a for a in aliases if aliases[a] in structs)])
def test_struct(name):
    def fields(body):  # each pass has an enumeration of its own, and all are ints
        return re.sub(r"cudnnConvolution\w+Algo_t", "int", body).split()

    assert fields(their_definition("struct", name)) == fields(structs[aliases.get(name, name)])


@pytest.mark.parametrize("name", [a for a in aliases if aliases[a] in ("int", "void*")])
def test_alias(name):
    if aliases[name] == "int":
        assert their_definition("enum", name)
    else:
        assert re.search(rf"typedef (struct )?\w+ ?\* ?{name} ?;", theirs)


@pytest.mark.parametrize(
    ("which", "prefix"),
    [("forward", "FWD"), ("backward_data", "BWD_DATA"), ("backward_filter", "BWD_FILTER")],
)
def test_the_names_of_algorithms_are_in_cudnns_order(which, prefix):
    from tcore.backends import cudnn

    found = dict(re.findall(rf"CUDNN_CONVOLUTION_{prefix}_ALGO_(\w+) ?= ?(\d+)", theirs))
    names = [*cudnn._ALGORITHMS[which].upper().split(), "COUNT"]
    assert found == {name: str(number) for number, name in enumerate(names)}
