"""The suite runs on a GPU where there is one, and on the simulator elsewhere."""

import json
import os
from pathlib import Path

import device_under_test
import pytest

device_under_test.prepare()


def pytest_report_header():
    return f"tcuda runs on {device_under_test.description()}"


@pytest.fixture(autouse=True)
def _finishes_its_own_work():
    """A fault surfaces at the next wait, which should not be in a later test."""
    import tcuda

    yield
    tcuda.synchronize()


def pytest_sessionfinish():
    """Leave what ran for suite.py, which checks that no op and no source was left out."""
    from tcuda import _C, _compiler

    if folder := os.environ.get("TCUDA_TEST_RECORDS"):
        record = {"ops": _C.used_ops(), "kernels": _compiler.requests}
        Path(folder, f"{os.getpid()}.json").write_text(json.dumps(record))
