"""Install the packages as a user does, into new environments outside the checkout.

These tests compile everything again, so only `nox -s full` runs them.
"""

import os
import shutil
import subprocess
import sys
import textwrap
import venv
from pathlib import Path

import pytest

PACKAGES = Path(__file__).resolve().parents[2] / "packages"
# As deep as the usual build folder: the compiler then gets the same relative paths, and ccache
# can supply the objects.
BUILD = "build/install-test"


def run(*command, cwd, **variables):
    env = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    env |= {"SKBUILD_BUILD_DIR": BUILD, **variables}
    done = subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture
def python(tmp_path):
    """Run the interpreter of a new, empty environment."""
    venv.create(tmp_path / "env", with_pip=True, symlinks=True)
    return lambda *arguments: run(tmp_path / "env/bin/python", *arguments, cwd=tmp_path)


@pytest.fixture
def wheels(tmp_path):
    """A folder of wheels, each built from its package's sdist alone."""
    build = [sys.executable, "-m", "build", "--no-isolation", "--outdir"]
    for name in sorted(path.name for path in PACKAGES.iterdir()):
        work = tmp_path / "sdists" / name
        run(*build, work, "--sdist", PACKAGES / name, cwd=tmp_path)
        (sdist,) = work.glob("*.tar.gz")
        shutil.unpack_archive(sdist, work)
        (source,) = (path for path in work.iterdir() if path.is_dir())
        run(*build, tmp_path / "dist", "--wheel", source, cwd=tmp_path, CCACHE_BASEDIR=str(source))
    return tmp_path / "dist"


def test_tcore_works_alone_and_names_what_is_missing(python):
    try:
        python("-m", "pip", "install", PACKAGES / "tcore")
    finally:
        shutil.rmtree(PACKAGES / "tcore" / BUILD, ignore_errors=True)
    program = """
        import torch
        x = torch.ones(2, 2)
        print((x @ x).tolist())
        for use in (lambda: x.requires_grad_().sum().backward(), lambda: torch.nn):
            try:
                use()
            except ImportError as error:
                print(repr(error))
    """
    output = python("-m", "tcore.compat", "-c", textwrap.dedent(program))
    product, without_autograd, without_layers = output.splitlines()
    assert product == "[[2.0, 2.0], [2.0, 2.0]]"
    assert "tautograd" in without_autograd
    assert "tnn" in without_layers


def test_wheels_built_from_sdists_install_by_name_and_train(python, wheels):
    python("-m", "pip", "install", "--find-links", wheels, "tcore", "tnn")
    program = """
        import importlib.metadata, pathlib, subprocess, sys, tcore, torch
        layer = torch.nn.Linear(1, 1, bias=False)
        torch.nn.init.ones_(layer.weight)
        layer(torch.tensor([[3.0]])).sum().backward()
        torch.optim.SGD(layer.parameters(), lr=0.5).step()
        print(layer.weight.item(), importlib.metadata.version("torch"))
        print(pathlib.Path(tcore.__file__).with_name("_C.pyi").exists(), flush=True)
        subprocess.run([sys.executable, "-c", "import torch; print(torch.int8)"], check=True)
    """
    output = python("-m", "tcore.compat", "-c", textwrap.dedent(program))
    assert output.split() == ["-0.5", "2.13.0", "True", "torch.int8"]

    python("-m", "pip", "install", "--find-links", wheels, "tdata", "thub", "tcuda")
    program = """
        import tcuda, tdata, thub
        from tcuda import _compiler, _nvrtc
        print(len(tdata.DataLoader(range(6), 2)), thub.search("gpt2")[0].model)
        kernel = "tc::reduce<tc::Sum, tc::float32_t, tc::float32_t, 4>"
        source = _compiler.source_of("special.cuh", "") + _compiler.source_of("reduce.cuh", "")
        print(_nvrtc.build(source, kernel, 90, _compiler.FOLDERS)[1][1:4].decode())
    """
    assert python("-c", textwrap.dedent(program)).split() == ["3", "gpt2", "ELF"]
