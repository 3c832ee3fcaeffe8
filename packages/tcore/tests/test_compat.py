"""Compat changes the whole process, so each case runs in a process of its own."""

import subprocess
import sys
import textwrap

import pytest

from tcore.compat.release import VERSION
from tcore.compat.table import AliasTable

COMPAT = ["-m", "tcore.compat"]
REPORT = "import sys, tcore, torch; print(__name__, sys.argv[1:], torch.ones is tcore.ones)"

# A package that brings aliases, as installed: found in the working folder through its metadata.
PLUGIN = {
    "plugin-1.dist-info/METADATA": "Name: plugin\nVersion: 1\n",
    "plugin-1.dist-info/entry_points.txt": "[tcore.aliases]\nplugin = plugin:ALIASES\n",
    "plugin/__init__.py": """
        from plugin.check import check

        ALIASES = {
            "torch.extra": "plugin",
            "torch.utils.late": "plugin.late",
            "torch.utils.check": "plugin:check",
        }
    """,
    "plugin/check.py": "def check(): return 'checked'",
    "plugin/late.py": "VALUE = 7",
    "plugin/broken.py": "import absent_dependency",
}


@pytest.fixture
def python(tmp_path):
    def run(*arguments, files=None, status=0):
        for name, text in (files or {}).items():
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).write_text(textwrap.dedent(text))
        command = [sys.executable, *map(textwrap.dedent, arguments)]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=120)
        assert done.returncode == status, done.stderr
        return (done.stderr if status else done.stdout).strip()

    return run


@pytest.mark.parametrize("program", [["app/report.py"], ["-m", "app.report"], ["-c", REPORT]])
def test_program_gets_its_name_and_arguments(python, program):
    output = python(*COMPAT, *program, "-h", "-m", "3", files={"app/report.py": REPORT})
    assert output == "__main__ ['-h', '-m', '3'] True"


def test_script_imports_its_neighbours_and_sets_the_status(python):
    files = {"app/main.py": "import sibling", "app/sibling.py": "raise SystemExit(5)"}
    assert python(*COMPAT, "app/main.py", files=files, status=5) == ""


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [([], "expected a script"), (["-u", "a.py"], "unknown option -u"), (["a.py"], "'a.py'")],
)
def test_bad_command_line_is_explained(python, arguments, reason):
    assert reason in python(*COMPAT, *arguments, status=2)


def test_names_of_tcore(python):
    code = """
        import importlib.metadata, tcore, tcore.compat
        before = str(tcore.float32)
        tcore.compat.install()
        tcore.compat.install()
        import torch, torch.backends.cudnn
        from torch.utils._python_dispatch import TorchDispatchMode

        assert vars(torch)["ones"] is tcore.ones and torch.cuda.init is tcore.cuda.init
        assert torch.backends.cudnn is tcore.backends.cudnn and torch.ops.aten is tcore.ops
        assert TorchDispatchMode is tcore.modes.TorchDispatchMode
        assert torch.utils.swap_tensors is tcore.swap_tensors
        assert torch._C._nn._parse_to is tcore.parse_to and "utils" in dir(torch)
        assert not hasattr(torch, "absent") and not hasattr(torch.utils, "absent")
        assert torch.Tensor.__module__.startswith("tcore") and not hasattr(tcore, "utils")
        print(before, torch.float32, torch.__version__, importlib.metadata.version("torch"))
    """
    assert python("-c", code) == "tcore.float32 torch.float32 2.13.0 2.13.0"


def test_names_of_another_package(python):
    code = """
        import importlib, sys, plugin, torch
        assert "plugin.late" not in sys.modules
        from torch.extra.check import check
        import torch.extra.late

        assert torch.extra is plugin and plugin.__spec__.name == "plugin"
        assert torch.utils.late is torch.extra.late is sys.modules["plugin.late"]
        assert plugin.check is torch.utils.check is check
        for name in ("torch.extra.absent", "torch.absent", "torch.extra.broken"):
            try:
                importlib.import_module(name)
            except ModuleNotFoundError as error:
                print(error.name)
    """
    missing = python(*COMPAT, "-c", code, files=PLUGIN).split()
    assert missing == ["torch.extra.absent", "torch.absent", "absent_dependency"]


def test_children_inherit_it(python):
    script = """
        import multiprocessing, subprocess, sys

        def describe():
            import torch
            print(torch.float32, flush=True)

        if __name__ == "__main__":
            child = multiprocessing.get_context("spawn").Process(target=describe)
            child.start()
            child.join()
            subprocess.run([sys.executable, "-c", '''if True:
                from importlib.metadata import version
                print(version("torch"))
                import torch.utils.hooks, tcore
                print(torch.utils.hooks is tcore.hooks)
            '''], check=True)
    """
    output = python(*COMPAT, "main.py", files={"main.py": script})
    assert output.split() == ["torch.float32", "2.13.0", "True"]


def test_install_refuses_after_another_torch_was_imported(python):
    code = "import torch, tcore.compat; tcore.compat.install()"
    error = python("-c", code, files={"torch.py": ""}, status=1)
    assert "RuntimeError: tcore.compat.install: PyTorch is already imported" in error


def test_longest_prefix_wins():
    table = AliasTable({"torch": "a", "torch.nn": "b", "torch.nn.x": "c:y"}, ["a", "b", "c"])
    names = ["torch.nnx", "torch.nn.init", "torch.nn.x.z"]
    assert [table.target(name) for name in names] == ["a.nnx", "b.init", "c:y.z"]


def test_prefix_of_a_missing_package_names_it():
    with pytest.raises(ImportError, match="tabsent"):
        AliasTable({"torch": "tcore", "torch.far": "tabsent"}, ["tcore"]).load("torch.far.away")


def test_version_compares_by_number():
    assert all(older < VERSION for older in ["2.2", "2.13.0rc1", (1, 13, 1), "2.9.1+cpu"])
    assert all(newer > VERSION for newer in ["2.13.1", "10", (2, 14)])
    assert VERSION == "2.13" and VERSION != "nightly"
