"""tautograd against a tcore of another version, which is simulated by editing the C table."""

import subprocess
import sys

EDIT_VERSION = """
import ctypes, tcore
table = ctypes.pythonapi.PyCapsule_Import
table.restype = ctypes.POINTER(ctypes.c_uint32)
table(b"tcore._C.api", 0)[0] = {}
x = tcore.ones(1, requires_grad=True)
(x * 2).backward()
print(x.grad)
"""


def run_with_table_version(version):
    command = [sys.executable, "-c", EDIT_VERSION.format(version)]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def test_newer_table_is_accepted():
    assert run_with_table_version(1000).stdout == "tensor([2.])\n"


def test_older_table_is_refused_with_both_versions():
    message = run_with_table_version(0).stderr
    assert "ImportError: " in message
    assert "needs version 1 " in message and "has version 0: upgrade tcore" in message
