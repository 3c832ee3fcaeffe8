"""A whole model learns on the device."""

import pytest
from device_under_test import ROOT, run_apart


@pytest.mark.needs_caching  # the simulator is slow to allocate
def test_the_digits_example_learns():
    done = run_apart(
        "import runpy, sys\n"
        "sys.argv[1:] = ['--device', 'cuda', '--epochs', '2']\n"
        f"runpy.run_path({str(ROOT / 'examples' / 'digits.py')!r}, run_name='__main__')"
    )
    assert done.returncode == 0, done.stderr
    assert float(done.stdout.split()[-1]) >= 0.95
