"""examples/extension, built against the first released headers and run on today's tcore.

Never edit headers_v1: it stands for every extension that was built against version 1.
"""

import importlib
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import tautograd
import tcore

HERE = Path(__file__).parent
FIRST = HERE / "headers_v1"
CURRENT = Path(tcore.get_include())


def build(folder, headers):
    """Install a copy of the example. Headers named in the flags come before tcore's own."""
    source = shutil.copytree(HERE.parents[1] / "examples/extension", folder / "source")
    options = ["--no-build-isolation", "--no-deps", "--no-index", "--target", folder / "site"]
    flags = {"CPPFLAGS": f"-I{headers} -O0 -g0"} if headers else {}
    command = [sys.executable, "-m", "pip", "install", "--quiet", *options, source]
    subprocess.run(command, check=True, env=os.environ | flags)
    return folder / "site"


def run(site, code):
    return subprocess.run([sys.executable, "-c", code], cwd=site, capture_output=True, text=True)


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(build(tmp_path_factory.mktemp("first"), FIRST))
        yield importlib.import_module("snake")


@pytest.mark.parametrize("dtype", [tcore.float32, tcore.float64])
@pytest.mark.parametrize(
    "view", [lambda x: x, lambda x: x.T[1::2], lambda x: x[1, 1], lambda x: x[:0]]
)
def test_values(package, dtype, view):
    x = view(tcore.linspace(-3, 3, 20, dtype=dtype).view(4, 5))
    found, plain = package.snake(x, 1.5), x.double().numpy()
    assert (found.dtype, found.shape) == (dtype, x.shape)
    assert_allclose(found.numpy(), plain + np.sin(1.5 * plain) ** 2 / 1.5, rtol=1e-6)


def test_first_and_second_gradients(package):
    x = tcore.linspace(-2, 2, 7, dtype=tcore.float64, requires_grad=True)
    assert tautograd.gradcheck(package.snake, (x, 0.7))
    assert tautograd.gradgradcheck(package.snake, (x,))


def test_it_is_a_registered_op_with_a_shape_rule(package):
    result = tcore.library.ops.example.snake(tcore.empty(2, 3, device="meta"))
    assert (result.shape, result.is_meta) == ((2, 3), True)
    report = tcore.library.opcheck(package.snake, (tcore.ones(3, requires_grad=True),))
    assert set(report.values()) == {"SUCCESS"}


def test_errors_reach_python(package):
    with pytest.raises(TypeError, match="float32 or float64"):
        package.snake(tcore.arange(3))
    with pytest.raises(ValueError, match="frequency"):
        package.snake(tcore.ones(3), 0.0)
    with pytest.raises(TypeError, match="expected a tensor"):
        package._kernels.value([1.0], 1.0)
    with pytest.raises(RuntimeError, match="no data"):
        package._kernels.value(tcore.eye(2).to_sparse(), 1.0)


def test_it_links_to_no_tcore_symbol(package):
    needed = subprocess.check_output(["nm", "-DCu", package._kernels.__file__], text=True)
    assert "PyCapsule_Import" in needed
    assert not re.search(r"\btc::|tcore|\bTc[A-Z]", needed)


def test_it_builds_against_the_installed_headers(tmp_path):
    code = "import snake, tcore; print(snake.snake(tcore.tensor(2.0).double()).item())"
    assert_allclose(float(run(build(tmp_path, None), code).stdout), 2 + np.sin(2) ** 2)


def test_an_extension_for_a_newer_table_is_refused_with_both_versions(tmp_path):
    table = shutil.copytree(CURRENT, tmp_path / "newer") / "tcore/abi.h"
    line = re.search(r"#define TC_ABI_VERSION (\d+)", table.read_text())
    version = int(line[1])
    table.write_text(table.read_text().replace(line[0], f"#define TC_ABI_VERSION {version + 1}"))
    error = run(build(tmp_path, tmp_path / "newer"), "import snake").stderr.splitlines()[-1]
    assert error == (
        f"ImportError: snake needs version {version + 1} of tcore's C interface, and the installed"
        f" tcore has version {version}: upgrade tcore"
    )


def declarations(folder):
    """The members of each struct and enumeration of abi.h, in order."""
    text = re.sub(r"/\*.*?\*/", "", (folder / "tcore/abi.h").read_text(), flags=re.DOTALL)
    blocks = re.findall(r"(?:struct|enum) (\w+) \{(.*?)\n\}", text, flags=re.DOTALL)
    return {name: "".join(body.split()) for name, body in blocks}


def test_structs_and_enumerations_have_only_grown_at_the_end():
    first, current = declarations(FIRST), declarations(CURRENT)
    assert "TcApi" in first
    assert [name for name in first if not current[name].startswith(first[name])] == []
