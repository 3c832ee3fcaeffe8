"""Install the packages as a user does, into new environments outside the checkout.

These tests take the files that `nox -s wheels` leaves in dist/, and the last commit. They compile
everything again, so only `nox -s full` runs them.
"""

import json
import os
import shutil
import subprocess
import sys
import textwrap
import venv
import zipfile
from email.parser import BytesParser
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
DIST = ROOT / "dist"
NEEDS = {
    "tcore": [],
    "tautograd": ["tcore"],
    "tnn": ["tcore", "tautograd"],
    "tdata": ["tcore"],
    "thub": ["tcore", "tautograd", "tnn"],
    "tcuda": ["tcore"],
}
USES = {
    "tcore": """
        x = torch.ones(2, 2)
        torch.save(x @ x, "x.pt")
        assert torch.load("x.pt").tolist() == [[2, 2], [2, 2]]
        for missing, use in ("tautograd", x.requires_grad_().sum), ("tnn", lambda: torch.nn):
            try:
                use()
            except ImportError as error:
                assert f"packages/{missing}" in str(error)
            else:
                raise AssertionError(missing)
    """,
    "tautograd": """
        assert torch.func.grad(lambda x: x * x)(torch.tensor(3.0)).item() == 6
    """,
    "tnn": """
        layer = torch.nn.Linear(1, 1, bias=False)
        torch.nn.init.ones_(layer.weight)
        layer(torch.tensor([[3.0]])).sum().backward()
        torch.optim.SGD(layer.parameters(), lr=0.5).step()
        assert torch.jit.trace(layer, torch.ones(1, 1))(torch.tensor([[2.0]])).item() == -1
    """,
    "tdata": """
        loader = torch.utils.data.DataLoader(range(4), 2, num_workers=1)
        assert [batch.tolist() for batch in loader] == [[0, 1], [2, 3]]
    """,
    "thub": """
        import thub
        assert thub.search("gpt2")[0].model == "gpt2"
        assert thub.models.resnet18().eval()(torch.zeros(1, 3, 32, 32)).shape == (1, 1000)
    """,
    "tcuda": """
        from tcuda import _compiler, _nvrtc
        kernel = "tc::reduce<tc::Sum, tc::float32_t, tc::float32_t, 4>"
        source = _compiler.source_of("special.cuh", "") + _compiler.source_of("reduce.cuh", "")
        assert _nvrtc.build(source, kernel, 90, _compiler.FOLDERS)[1][1:4] == b"ELF"
    """,
}


class Environment:
    """A new one, without even pip."""

    def __init__(self, folder, shared):
        venv.create(folder / "env", symlinks=True)
        self.folder, self.python = folder, folder / "env/bin/python"
        self.variables = {k: v for k, v in os.environ.items() if k != "PYTHONPATH"}
        # pip keeps the wheels that it builds, and ccache sees the same relative paths.
        self.variables |= {"PIP_CACHE_DIR": f"{shared}/pip", "CCACHE_BASEDIR": str(shared)}
        self.variables["TMPDIR"] = str(shared)

    def run(self, *command, status=0):
        options = {"cwd": self.folder, "env": self.variables, "capture_output": True, "text": True}
        done = subprocess.run(command, **options)
        assert done.returncode == status, done.stdout + done.stderr
        return done.stderr if status else done.stdout

    def pip(self, *arguments):
        return self.run(sys.executable, "-m", "pip", "--python", self.python, *arguments)

    def installed(self):
        return {entry["name"] for entry in json.loads(self.pip("list", "--format=json"))}


@pytest.fixture(scope="session")
def shared(tmp_path_factory):
    folder = tmp_path_factory.mktemp("s")
    (folder / "sdists").mkdir()
    for sdist in DIST.glob("*.tar.gz"):
        shutil.copy(sdist, folder / "sdists")
    return folder


@pytest.fixture
def environment(tmp_path, shared):
    return Environment(tmp_path, shared)


@pytest.mark.parametrize("package", NEEDS)
@pytest.mark.parametrize("source", ["wheels", "sdists", "git"])
def test_a_package_works_with_only_what_it_declares(environment, shared, source, package):
    ours = [*NEEDS[package], package]
    if source == "git":
        commit = environment.run("git", "-C", ROOT, "rev-parse", "HEAD").strip()
        url = f"git+{ROOT.as_uri()}@{commit}#subdirectory=packages"
        environment.pip("install", *(f"{name} @ {url}/{name}" for name in ours))
    else:
        folder = DIST if source == "wheels" else shared / "sdists"
        environment.pip("install", "--find-links", folder, f"{package}>=1!0")
    assert environment.installed() & {*NEEDS, "torch"} == set(ours)
    program = f"import torch\n{textwrap.dedent(USES[package])}"
    environment.run(environment.python, "-m", "tcore.compat", "-c", program)


@pytest.mark.parametrize("package", NEEDS)
def test_a_wheel_is_portable_typed_and_licensed(package):
    (path,) = DIST.glob(f"{package}-*.whl")
    with zipfile.ZipFile(path) as wheel:
        names = wheel.namelist()
        (info,) = {name.partition("/")[0] for name in names} - {package, f"{package}.libs"}
        metadata = BytesParser().parsebytes(wheel.read(f"{info}/METADATA"))
        assert wheel.read(f"{info}/licenses/LICENSE") == (ROOT / "LICENSE").read_bytes()
    assert ("manylinux" if any(name.endswith(".so") for name in names) else "any") in path.name
    assert f"{package}/py.typed" in names
    assert metadata["License-Expression"].startswith("MIT")
    assert metadata["Summary"]
    assert metadata.get_payload().strip()


def test_the_cpu_packages_take_at_most_40_megabytes(environment):
    environment.pip("install", "--no-deps", *DIST.glob("t[!c]*.whl"), *DIST.glob("tcore-*.whl"))
    assert environment.installed() == set(NEEDS) - {"tcuda"}
    files = (path for path in (environment.folder / "env/lib").rglob("*") if path.is_file())
    size = sum(path.stat().st_size for path in files)
    print(f"installed, with bytecode: {size / 1e6:.1f} MB")
    assert size <= 40e6


def test_the_stand_in_satisfies_pip_until_it_is_uninstalled(environment):
    environment.pip("install", "--find-links", DIST, "tcore>=1!0", "tnn>=1!0")
    python = environment.python
    for _ in range(2):
        environment.run(python, "-m", "tcore.compat", "--install")
    program = "import torch.nn as nn, tnn; print(nn.Linear is tnn.Linear)"
    assert environment.run(python, "-I", "-c", program) == "True\n"
    assert "stand-in" in environment.run(python, "-m", "tcore")

    plan = json.loads(environment.pip("install", "--dry-run", "--quiet", "--report=-", "peft"))
    names = {entry["metadata"]["name"] for entry in plan["install"]}
    assert "peft" in names
    assert "torch" not in names

    environment.pip("uninstall", "--yes", "torch")
    assert not list((environment.folder / "env").rglob("site-packages/torch*"))
    assert "No module named 'torch'" in environment.run(python, "-c", program, status=1)


@pytest.mark.parametrize("name", ["torch/__init__.py", "torch-2.9.0.dist-info/INSTALLER"])
def test_the_stand_in_does_not_replace_pytorch(environment, name):
    environment.pip("install", "--find-links", DIST, "tcore>=1!0")
    (site,) = environment.folder.glob("env/lib/*/site-packages")
    (site / name).parent.mkdir()
    (site / name).write_text("pip")
    message = environment.run(environment.python, "-m", "tcore.compat", "--install", status=1)
    assert "PyTorch is installed" in message
    assert (site / name).read_text() == "pip"
    assert not (site / "torch.py").exists()
