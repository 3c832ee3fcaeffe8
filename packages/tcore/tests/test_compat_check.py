import ast
import json
import subprocess
import sys

import pytest

import tcore
from tcore.compat.uses import torch_uses

CASES = {
    "import torch.nn.functional as F; F.a.b(1).c": {
        "torch.nn.functional",
        "torch.nn.functional.a.b",
    },
    "import torch.fft; torch.a": {"torch.fft", "torch.a"},
    "from torch.a import b, c as d; d.e": {"torch.a.b", "torch.a.c", "torch.a.c.e"},
    "from torch.a import *": {"torch.a"},
    "from .torch import a; import torchaudio; torchaudio.b; a.c": set(),
    "def f():\n import torch as t\n return [t.a for _ in t.b]\nt.c": {
        "torch",
        "torch.a",
        "torch.b",
    },
    "from torch import data\ndef f(data): data.a\n[data.b for data in ()]": {"torch.data"},
    "try: import torch\nexcept ImportError: torch = None\ntorch.a": {"torch", "torch.a"},
    "import torch\nclass A(torch.a):\n @torch.b\n def f(x: torch.c): f'{torch.d}'": {
        "torch",
        *(f"torch.{letter}" for letter in "abcd"),
    },
}


@pytest.mark.parametrize("source", CASES)
def test_uses_follow_imports_and_scopes(source):
    assert {use.name for use in torch_uses(ast.parse(source))} == CASES[source]


def python(folder, *arguments):
    command = [sys.executable, "-m", *arguments]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=120)


def test_check_lists_what_is_missing_with_its_place(tmp_path):
    code = "import torch\nprint('é', torch.ones(1), torch.absent.deeper)\nopen('ran', 'w')\n"
    cells = [
        {"cell_type": "markdown", "source": ["torch.words"]},
        {"cell_type": "code", "source": ["%%bash\n", "ls -l torch.txt"]},
        {"cell_type": "code", "source": ["!pip install x\n", "from torch import Tensor, fx"]},
        {"cell_type": "code", "source": "Tensor.add, Tensor.absent\nfx.symbolic_trace(m)"},
    ]
    files = {
        "app/bom.py": code.replace("\n", "\r\n").encode("utf-8-sig"),
        "app/latin.py": f"# coding: latin-1\n{code}".encode("latin-1"),
        "app/notes.ipynb": json.dumps({"cells": cells}).encode(),
        "app/env/pyvenv.cfg": b"",
        "app/env/library.py": code.encode(),
    }
    for name, content in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(content)
    done = python(tmp_path, "tcore.compat", "--check", "app")
    assert done.stdout.splitlines() == [
        "app/bom.py:2: torch.absent is missing",
        "app/latin.py:3: torch.absent is missing",
        "app/notes.ipynb:cell 4:1: torch.Tensor.absent is missing",
        "app/notes.ipynb:cell 4:2: torch.fx.symbolic_trace can be imported, but raises when called",
    ]
    assert done.returncode == 1
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("path", "status", "message"),
    [
        ("good.py", 0, "files checked: 1; uses of what tcore lacks: 0"),
        (".", 2, "broken.py: not checked: SyntaxError"),
        ("absent", 2, "no such file or folder"),
    ],
)
def test_check_says_what_it_could_read(tmp_path, path, status, message):
    (tmp_path / "good.py").write_text("import torch.linalg\ntorch.float32.itemsize")
    (tmp_path / "broken.py").write_text("print 'old'")
    done = python(tmp_path, "tcore.compat", "--check", path)
    assert (done.returncode, done.stdout) == (status, "")
    assert message in done.stderr


def test_the_package_describes_its_installation(tmp_path):
    facts = {line[:16].strip(): line[17:] for line in python(tmp_path, "tcore").stdout.splitlines()}
    assert facts["tcore"].startswith("1!")
    assert facts["instruction set"].startswith(tcore.backends.cpu.isa_name())
    assert int(facts["threads"]) >= 1
    assert facts["devices"].startswith("cpu")
